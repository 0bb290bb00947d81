"""Figures of each metric, against the number of topics and by period."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence

from topicsound.analysis.periods import PeriodScores
from topicsound.command_syntax import render_for_command_line
from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.definitions.graphs import RGS, SCALE_FREE_VARIABILITY
from topicsound.evaluation.references import ReferenceSummary
from topicsound.evaluation.registry import METRICS
from topicsound.evaluation.results import Scores
from topicsound.evaluation.score import Score
from topicsound.evaluation.spec import MetricSpec
from topicsound.models.base import Model
from topicsound.models.labels import format_series_label
from topicsound.report.figures import (
    LEGEND_LINE_LENGTH,
    SYMBOLS,
    Figure,
    PlotlyJson,
    build_coordinates,
    build_layout,
    get_colour,
    wrap_label,
)

TOPIC_COUNT_AXIS_TITLE = "number of topics"
_MEAN_MARKER = {"size": 7}
_SEED_MARKER = {"size": 5, "opacity": 0.4}
_RECOMMENDED_MARKER = {"symbol": "circle-open", "size": 17, "color": "#000", "line": {"width": 2}}
_BASELINE_TRACE = {"name": "shuffled metadata", "mode": "lines", "line": {"color": "#777", "dash": "dot"}}
_BASELINE_CAPTION = "The dotted line is the expected value for shuffled metadata."
_TFIDF_TRACE = {
    "name": "TF-IDF",
    "mode": "lines+markers",  # a line of one point would be invisible
    "line": {"color": "#444", "dash": "dash"},
    "marker": {"symbol": "line-ew-open", "size": 10},
}
_TFIDF_CAPTION = "The dashed line is the value for the graph of TF-IDF cosines, which needs no model."
_MIN_LOG_AXIS_RATIO = 5
_AXIS_TITLE_LINE_LENGTH = 28
_LEGEND_ROW_PIXELS = 29
_MAX_EXTRA_LEGEND_ROWS = 10
_MAX_LABELLED_TOPIC_COUNTS = 12


def group_by_series(scores: Scores) -> dict[str, list[ConfigurationScores]]:
    """Group the configurations that differ only in their number of topics, by their common label."""
    models = [result.model for result in scores.settings]
    series = defaultdict(list)
    for result in scores.settings:
        series[format_series_label(result.model, models)].append(result)
    return series


def build_metric_figures(scores: Scores, metric_names: Iterable[str]) -> list[Figure]:
    """Plot each scored metric against the number of topics. RGS has one figure for each reference."""
    figures = []
    for name in metric_names:
        metric = METRICS[name]
        if metric is RGS and scores.references:
            figures += [_build_reference_figure(scores, reference) for reference in scores.references]
        elif name in scores.settings[0].scores:
            for title, results in _group_comparable_results(metric, scores.settings).items():
                scores_by_model = {result.model: result.scores[name] for result in results}
                figures.append(_build_metric_figure(scores, title, _format_caption(metric), scores_by_model))
    return figures


def _group_comparable_results(
    metric: MetricSpec, results: Sequence[ConfigurationScores]
) -> dict[str, Sequence[ConfigurationScores]]:
    """Divide the configurations among figures, by title, so that each figure has only comparable values."""
    seed_counts = sorted({len(result.seeds) for result in results if result.has_score(metric.name)})
    if not metric.depends_on_seed_count or len(seed_counts) < 2:
        return {metric.label: results}
    return {
        f"{metric.label} with {count} seeds": [result for result in results if len(result.seeds) == count]
        for count in seed_counts
    }


def _format_caption(metric: MetricSpec) -> str:
    return f"{render_for_command_line(metric.description)} {_format_direction(metric)}"


def _format_direction(metric: MetricSpec) -> str:
    return f"{metric.direction.capitalize()} is better."


def _build_reference_figure(scores: Scores, reference: ReferenceSummary) -> Figure:
    reference_name = reference["name"]
    baselines_by_topic_count = defaultdict(list)
    for result in scores.settings:
        if (baseline := result.shuffled_by_reference[reference_name]) is not None:
            baselines_by_topic_count[result.model.n_topics].append(baseline)
    points = sorted((count, statistics.fmean(baselines)) for count, baselines in baselines_by_topic_count.items())
    caption = f"{_format_caption(RGS)} {_BASELINE_CAPTION}"
    baseline_traces = [_BASELINE_TRACE | build_coordinates(points)]
    if (tfidf_rgs := reference.get("rgs_tfidf")) is not None:
        caption += f" {_TFIDF_CAPTION}"
        baseline_traces.append(_TFIDF_TRACE | build_coordinates([(count, tfidf_rgs) for count, _ in points]))
    return _build_metric_figure(
        scores,
        f"Agreement with {reference_name} (RGS)",
        caption,
        {result.model: result.rgs_by_reference[reference_name] for result in scores.settings},
        extra_traces=baseline_traces,
    )


def _build_metric_figure(
    scores: Scores,
    title: str,
    caption: str,
    scores_by_model: dict[Model, Score],
    extra_traces: Sequence[PlotlyJson] = (),
) -> Figure:
    reasons = (render_for_command_line(score.reason) for score in scores_by_model.values() if score.reason)
    reason_text = " ".join(dict.fromkeys(reasons))
    if all(score.value is None for score in scores_by_model.values()):
        return Figure(title, f"This metric has no value. {reason_text}", None)
    if reason_text:
        caption += f" Some configurations have no value. {reason_text}"

    traces = []
    series = group_by_series(scores)
    for series_index, (label, results) in enumerate(series.items()):
        if plotted := [result for result in results if result.model in scores_by_model]:
            traces += _build_series_traces(series_index, label, plotted, scores_by_model)
    recommended = scores.recommended.model
    recommended_point = build_coordinates([(recommended.n_topics, scores_by_model.get(recommended, Score()).value)])
    recommended_trace = {**recommended_point, "name": "recommended", "mode": "markers", "marker": _RECOMMENDED_MARKER}
    layout = build_layout(
        TOPIC_COUNT_AXIS_TITLE,
        wrap_label(title, _AXIS_TITLE_LINE_LENGTH),
        x_axis=_build_topic_count_axis({model.n_topics for model in scores_by_model}),
        y_axis=_build_score_axis(scores_by_model.values()),
    )
    figure = Figure(title, caption, {"data": [*traces, *extra_traces, recommended_trace], "layout": layout})
    extra_legend_rows = min(max(0, len(series) - 2), _MAX_EXTRA_LEGEND_ROWS)
    return figure._replace(height=figure.height + _LEGEND_ROW_PIXELS * extra_legend_rows)


def _build_series_traces(
    series_index: int, label: str, results: Sequence[ConfigurationScores], scores_by_model: dict[Model, Score]
) -> list[PlotlyJson]:
    """Build a trace with one point per seed, and a line through the configurations' values."""
    seed_points = []
    seed_labels = []
    for result in results:
        if values_by_seed := scores_by_model[result.model].by_seed:
            seed_points += [(result.model.n_topics, value) for value in values_by_seed]
            seed_labels += [f"seed {seed}" for seed in result.seeds]
    mean_points = [(result.model.n_topics, scores_by_model[result.model].value) for result in results]
    legend_entry = {"legendgroup": str(series_index), "name": wrap_label(label, LEGEND_LINE_LENGTH)}
    marker = {"color": get_colour(series_index), "symbol": SYMBOLS[series_index % len(SYMBOLS)]}
    seed_trace = {
        **legend_entry,
        **build_coordinates(seed_points),
        "text": seed_labels,
        "mode": "markers",
        "marker": marker | _SEED_MARKER,
        "showlegend": False,
    }
    mean_trace = {
        **legend_entry,
        **build_coordinates(mean_points),
        "mode": "lines+markers",
        "marker": marker | _MEAN_MARKER,
    }
    return [seed_trace, mean_trace]


def _build_score_axis(scores: Iterable[Score]) -> PlotlyJson:
    """Keep the axis from magnifying rounding errors if all values are equal."""
    values = [value for score in scores for value in (score.value, *(score.by_seed or ())) if value is not None]
    if not any(values):
        return {"range": [-0.05, 1]}
    return {"rangemode": "tozero"} if math.isclose(min(values), max(values)) else {}


def _build_topic_count_axis(topic_counts: set[int]) -> PlotlyJson:
    axis: PlotlyJson = {}
    if max(topic_counts) >= _MIN_LOG_AXIS_RATIO * min(topic_counts):
        axis["type"] = "log"
    if len(topic_counts) <= _MAX_LABELLED_TOPIC_COUNTS:
        axis["tickvals"] = sorted(topic_counts)
    return axis


def build_period_figures(periods: Sequence[PeriodScores]) -> list[Figure]:
    """Plot each metric that has values by period."""
    baseline_points = [(period.label, period.permutation_baseline) for period in periods]
    figures = [
        _build_period_figure(
            RGS,
            {period.label: period.rgs for period in periods},
            baseline_trace=_BASELINE_TRACE | build_coordinates(baseline_points),
        ),
        _build_period_figure(
            SCALE_FREE_VARIABILITY, {period.label: period.scale_free_variability for period in periods}
        ),
    ]
    return [figure for figure in figures if figure is not None]


def _build_period_figure(
    metric: MetricSpec, scores_by_period: dict[str, Score], baseline_trace: PlotlyJson | None = None
) -> Figure | None:
    seed_points = [(label, value) for label, score in scores_by_period.items() for value in score.by_seed or ()]
    if not seed_points:
        return None
    mean_points = [(label, score.value) for label, score in scores_by_period.items()]
    marker = {"color": get_colour(0)}
    traces = [
        {**build_coordinates(mean_points), "name": "mean", "marker": marker | _MEAN_MARKER},
        {**build_coordinates(seed_points), "name": "single seed", "mode": "markers", "marker": marker | _SEED_MARKER},
    ]
    caption = _format_direction(metric)
    if baseline_trace:
        traces.append(baseline_trace)
        caption += f" {_BASELINE_CAPTION}"
    layout = build_layout("", metric.label, x_axis={"type": "category"}, y_axis={"rangemode": "tozero"})
    return Figure(f"{metric.label} by period", caption, {"data": traces, "layout": layout})
