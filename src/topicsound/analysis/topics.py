"""The summary of each topic of a run, for the report and the table of topics."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound._internal.task_pool import map_tasks, run_concurrently
from topicsound.analysis.half_matches import HalfMatches, TopicMatches
from topicsound.analysis.levels import TopicLevel
from topicsound.analysis.relevance import rank_words_by_frex
from topicsound.evaluation.definitions.coherence import C_NPMI, TOP_WORD_COUNT
from topicsound.evaluation.support import TopicStatus
from topicsound.metrics import coherence
from topicsound.metrics.reproducibility import compute_topic_directions
from topicsound.models.fit import Fit, top_k_indices

TOPIC_COHERENCE_METRIC = C_NPMI
_TOP_DOCUMENT_COUNT = 10
_EXPORTED_DOCUMENT_COUNT = 3
_LABEL_WORD_COUNT = 3


@dataclass(frozen=True)
class TopicSummary:
    """One topic or theme.

    Attributes
    ----------
    label
        The name, or else the generated label.
    token_prevalence
        The fraction of the modelled tokens that belong to the topic.
    record_prevalence
        The mean of the records' proportions, as in trends, so long and short documents have the same weight.
    coherence
        The value of `TOPIC_COHERENCE_METRIC` for `top_words`.
    support, status, other_run_count
        As in `TopicSupport`.
    top_documents
        The index and the topic proportion of each document in which the proportion is highest, in descending order.
    half_matches
        The topic's matches in two halves of the documents, or None if the model has not been validated.
    """

    number: int
    name: str | None
    label: str
    token_prevalence: float
    record_prevalence: float
    top_words: list[str]
    coherence: float
    support: float | None
    status: TopicStatus | None
    other_run_count: int | None
    top_documents: dict[int, float]
    half_matches: TopicMatches | None = None


def format_word_labels(fit: Fit) -> list[str]:
    """Label each topic with its number and its top words."""
    top_words = fit.top_words(_LABEL_WORD_COUNT)
    return [f"{number} {', '.join(words)}" for number, words in zip(fit.topic_numbers, top_words, strict=True)]


def summarize_topics(level: TopicLevel, half_matches: HalfMatches | None) -> list[TopicSummary]:
    fit, support = level.fit, level.support
    corpus = fit.corpus
    top_words, doc_topic = fit.top_words(TOP_WORD_COUNT), fit.doc_topic
    labels, coherences, top_documents = run_concurrently(
        lambda: level.labels,
        lambda: coherence(top_words, fit.base_fit.corpus, TOPIC_COHERENCE_METRIC.name),
        lambda: map_tasks(_find_top_documents, doc_topic.T),
    )
    records_per_document = 1 + np.bincount(np.array(corpus.copies.rows, np.int64), minlength=len(corpus))
    record_prevalences = records_per_document @ doc_topic / records_per_document.sum()
    return [
        TopicSummary(
            number=number,
            name=level.names.get(number),
            label=labels[column],
            token_prevalence=float(fit.topic_shares[column]),
            record_prevalence=float(record_prevalences[column]),
            top_words=top_words[column],
            coherence=float(coherences[column]),
            support=support.support[column],
            status=support.statuses[column],
            other_run_count=support.other_run_counts[column],
            top_documents=top_documents[column],
            half_matches=half_matches.topics[column] if half_matches else None,
        )
        for column, number in enumerate(level.numbers)
    ]


def _find_top_documents(proportions: NDArray[np.float64]) -> dict[int, float]:
    proportions = np.ascontiguousarray(proportions)
    return {index: float(proportions[index]) for index in top_k_indices(proportions, _TOP_DOCUMENT_COUNT).tolist()}


def tabulate_topics(topics: Sequence[TopicSummary], level: TopicLevel) -> pl.DataFrame:
    corpus = level.fit.corpus
    rows = [
        {
            level.kind: topic.number,
            "name": topic.name,
            "word_share": topic.token_prevalence,
            "record_share": topic.record_prevalence,
            "top_words": ", ".join(topic.top_words),
            TOPIC_COHERENCE_METRIC.name: topic.coherence,
            "found_in_other_seeds": topic.other_run_count,
            "reproducibility": topic.support,
            "typical_ids": "; ".join(corpus.ids[index] for index in [*topic.top_documents][:_EXPORTED_DOCUMENT_COUNT]),
            "support": topic.support,
            "status": topic.status,
            "label": topic.label,
            "frex_words": ", ".join(corpus.vocabulary[word] for word in frex_words),
        }
        for topic, frex_words in zip(topics, rank_words_by_frex(level.fit, TOP_WORD_COUNT), strict=True)
    ]
    nullable_types = {
        "name": pl.String,
        "found_in_other_seeds": pl.Int64,
        "reproducibility": pl.Float64,
        "support": pl.Float64,
        "status": pl.String,
    }
    return pl.DataFrame(rows, schema_overrides=nullable_types)


def compute_topic_similarities(fit: Fit, other: Fit | None = None) -> NDArray[np.float64]:
    """Compute the cosine between each topic of `fit` and each topic of `other`, which defaults to `fit`.

    Topics are compared by their deviation from the corpus's word distribution, as for reproducible topics.
    """
    directions, _ = compute_topic_directions(fit.topic_word, fit.topic_shares)
    if other is None:
        return directions @ directions.T
    other_directions, _ = compute_topic_directions(other.topic_word, other.topic_shares)
    return directions @ other_directions.T
