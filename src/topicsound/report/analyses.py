"""The analyses that the report shows, computed concurrently.

A lazy attribute is not locked, so a value that several concurrent sections use is computed before they start.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.task_pool import run_concurrently
from topicsound.analysis.findings import Findings
from topicsound.analysis.periods import PeriodScores
from topicsound.analysis.relevance import WordRelevance
from topicsound.analysis.selected_run import SelectedRun
from topicsound.analysis.splits import TopicSplits
from topicsound.analysis.topics import TopicSummary, compute_topic_similarities
from topicsound.models.fit import Fit
from topicsound.options import ReportOptions
from topicsound.report.documents import build_document_data, build_search_data, rank_documents, select_documents
from topicsound.report.topic_words import MatchedTopic, build_word_data, list_matched_topics


class Analyses(NamedTuple):
    """`document_indices` are those of the listed documents, and the two lists of documents have rows among them."""

    document_indices: NDArray[np.int64]
    topics: list[TopicSummary]
    splits: TopicSplits | None
    periods: list[PeriodScores]
    topic_findings: Findings
    theme_findings: Findings
    document_data: dict[str, Any]
    word_data: list[dict[str, Any]]
    search_data: dict[str, Any]
    matched_topics: list[list[MatchedTopic]]
    similarities: NDArray[np.float64]
    topic_documents: list[dict[str, list[int]]]
    theme_documents: list[dict[str, list[int]]]


def compute_analyses(selected_run: SelectedRun, options: ReportOptions) -> Analyses:
    fit = selected_run.topics.fit
    _cache_matrices(fit.base_fit)
    _cache_matrices(fit)
    theme_fit = selected_run.themes.fit
    document_indices, relevance, _ = run_concurrently(
        lambda: select_documents(fit), lambda: WordRelevance(fit), lambda: _cache_matrices(theme_fit)
    )

    def summarize_topics() -> tuple[list[TopicSummary], TopicSplits | None]:
        return selected_run.summarize_topics(), selected_run.trace_topic_splits()  # both need the labels

    def estimate_findings() -> tuple[Findings, Findings]:
        topic_findings = Findings(selected_run, selected_run.topics, options)
        theme_findings = Findings(selected_run, selected_run.themes, options, topic_findings)
        topic_findings.compute_estimates()
        theme_findings.compute_estimates()
        return topic_findings, theme_findings

    summaries, findings, periods, *results, _ = run_concurrently(
        summarize_topics,
        estimate_findings,
        lambda: selected_run.score_periods(options.year),
        lambda: build_document_data(selected_run, document_indices, options.year),
        lambda: build_word_data(fit, relevance),
        lambda: build_search_data(fit, relevance),
        lambda: list_matched_topics(selected_run),
        lambda: compute_topic_similarities(fit),
        lambda: rank_documents(fit, document_indices),
        lambda: rank_documents(theme_fit, document_indices),
        lambda: selected_run.consensus and selected_run.consensus.certainty,  # for a template
    )
    return Analyses._make((document_indices, *summaries, periods, *findings, *results))


def _cache_matrices(fit: Fit) -> None:
    run_concurrently(lambda: fit.doc_topic, lambda: fit.topic_word)
