"""The correspondence between the topics of runs with different numbers of topics."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsound.corpus.corpus import Corpus
from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.models.fit import Fit
from topicsound.models.labels import format_series_label, is_same_family

_MAX_LEVELS = 4
_MAX_TOPICS_PER_LEVEL = 200
_MAX_SAMPLED_TOKENS = 50_000


class TopicSplits(NamedTuple):
    """Runs in ascending order of their number of topics. Each run is one level."""

    labels: list[list[str]]
    """The labels of each level's topics."""
    flows: list[NDArray[np.float64]]
    """The result of `compute_token_flows`."""
    selected_level: int


def select_split_levels(
    selected: ConfigurationScores, results: Sequence[ConfigurationScores]
) -> list[ConfigurationScores]:
    """Select `selected` and the same-class configurations with the nearest numbers of topics, in ascending order.

    The list is empty if there is no other number of topics, or if `selected` has too many topics to draw.
    """
    models = [result.model for result in results]
    selected_series = format_series_label(selected.model, models)
    n_topics = selected.model.n_topics

    def get_priority(result: ConfigurationScores) -> tuple[bool, int]:
        return format_series_label(result.model, models) == selected_series, len(result.seeds)

    same_class = sorted(
        (result for result in results if is_same_family(result.model, selected.model)), key=get_priority
    )
    # For each number of topics, the last configuration has the highest priority.
    results_by_topic_count = {
        result.model.n_topics: result
        for result in (*same_class, selected)
        if result.model.n_topics <= _MAX_TOPICS_PER_LEVEL
    }
    nearest_counts = sorted(results_by_topic_count, key=lambda count: abs(np.log(count / n_topics)))[:_MAX_LEVELS]
    if len(nearest_counts) < 2 or n_topics not in nearest_counts:
        return []
    return [results_by_topic_count[count] for count in sorted(nearest_counts)]


def compute_token_flows(fits: Sequence[Fit]) -> list[NDArray[np.float64]]:
    """For each run and the next, estimate the fraction of the corpus's tokens that each pair of topics has in common.

    Each matrix has shape (topics of the run, topics of the next run).
    """
    # A plain run models the generic words too. The smallest training corpus has the tokens that all runs model.
    corpus = min((fit.training_corpus for fit in fits), key=lambda corpus: corpus.n_tokens)
    posteriors = (_compute_token_topic_posterior(fit, corpus) for fit in fits)
    return [coarse.T @ fine / len(coarse) for coarse, fine in pairwise(posteriors)]


def _compute_token_topic_posterior(fit: Fit, corpus: Corpus) -> NDArray[np.float64]:
    """Compute P(topic | word, document) for evenly spaced tokens, with shape (tokens, topics)."""
    token_indices = np.linspace(0, corpus.n_tokens - 1, min(_MAX_SAMPLED_TOKENS, corpus.n_tokens)).astype(np.int64)
    document_indices = np.searchsorted(corpus.offsets, token_indices, "right") - 1
    joint_probabilities = fit.doc_topic[document_indices] * fit.topic_word.T[corpus.tokens[token_indices]]
    return joint_probabilities / joint_probabilities.sum(axis=1, keepdims=True).clip(1e-300)
