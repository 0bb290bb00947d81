"""Figures of the topics that grow and decline, and of their prevalence in two corpora."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from topicsound.analysis.comparison import PrevalenceComparison
from topicsound.analysis.findings import Findings
from topicsound.report.figures import Figure
from topicsound.report.prevalence_plots import (
    TimeSeries,
    build_dot_figure,
    build_line_plot,
    omit_sparse_years,
    select_estimates,
)

_MAX_TRENDING_TOPICS = 4
_MAX_TOPIC_ROWS = 150
_MAX_COMPARED_TIME_SERIES = 24
_STUDY_SERIES_LABEL = "study's records"
_NEW_SERIES_LABEL = "new records"


def build_trending_topic_figures(findings: Findings) -> list[Figure]:
    """Plot the topics with the fastest significant growth, and those that decline fastest."""
    indicators = findings.indicators.with_row_index("index").sort(pl.col("growth_rate").abs(), descending=True)
    figures = []
    for direction in ("growing", "declining"):
        if topics := indicators.filter(trend=direction)["index"].head(_MAX_TRENDING_TOPICS).to_list():
            trend = omit_sparse_years(next(trend for trend in findings.trends if trend.facet.is_year))
            plot = build_line_plot([TimeSeries(findings.level.labels[topic], trend, topic) for topic in topics])
            caption = f"These are the fastest of the significantly {direction} topics. Bands are 95% intervals."
            figures.append(Figure(f"{direction.capitalize()} topics", caption, plot, width=700, height=420))
    return figures


def build_corpus_difference_figure(comparison: PrevalenceComparison, topic_labels: Sequence[str]) -> Figure:
    """Plot each topic's prevalence in both corpora. If there are many topics, omit those in the middle of the order."""
    topics = np.argsort(-comparison.differences, kind="stable")
    if len(topics) > _MAX_TOPIC_ROWS:
        topics = np.concatenate([topics[: _MAX_TOPIC_ROWS // 2], topics[-_MAX_TOPIC_ROWS // 2 :]])
    estimates_by_series = {
        _STUDY_SERIES_LABEL: select_estimates(comparison.study.overall, 0, topics),
        _NEW_SERIES_LABEL: select_estimates(comparison.new.overall, 0, topics),
    }
    caption = "Topics that are more prevalent in the new records come first. Bars are 95% intervals."
    labels = [topic_labels[topic] for topic in topics]
    return build_dot_figure("Topic prevalence in both corpora", caption, labels, estimates_by_series)._replace(
        width=800
    )


def build_corpus_time_series_figures(comparison: PrevalenceComparison, topic_labels: Sequence[str]) -> list[Figure]:
    """Plot the prevalence by year of the topics that differ most. The list is empty unless both corpora have years."""
    if comparison.study.by_year is None or comparison.new.by_year is None:
        return []
    trends = {
        _STUDY_SERIES_LABEL: omit_sparse_years(comparison.study.by_year),
        _NEW_SERIES_LABEL: omit_sparse_years(comparison.new.by_year),
    }
    figures = []
    for topic in np.argsort(-np.abs(comparison.differences), kind="stable")[:_MAX_COMPARED_TIME_SERIES]:
        plot = build_line_plot([TimeSeries(label, trend, topic) for label, trend in trends.items()])
        figures.append(Figure(topic_labels[topic], "", plot, height=260))
    return figures
