"""Figures of the details that accompany the scores: training traces and entropy curves."""

from collections.abc import Sequence

from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.definitions.entropy import RENYI
from topicsound.evaluation.results import Scores
from topicsound.models.trainable import TrainableModel
from topicsound.report.figures import (
    LEGEND_LINE_LENGTH,
    Figure,
    PlotlyJson,
    build_coordinates,
    build_layout,
    get_colour,
    wrap_label,
)
from topicsound.report.score_figures import TOPIC_COUNT_AXIS_TITLE, group_by_series


def build_entropy_curve_figures(scores: Scores) -> list[Figure]:
    """Plot the longest entropy curve of each series. The list is empty if no curve has two points."""
    curves = {
        label: max((result.entropy_curve for result in results), key=len)
        for label, results in group_by_series(scores).items()
    }
    if all(len(curve) < 2 for curve in curves.values()):
        return []
    traces = [
        {
            **build_coordinates(curve.items()),
            "name": wrap_label(label, LEGEND_LINE_LENGTH),
            "mode": "lines",
            "line": {"color": get_colour(series_index), "dash": "dot"},
        }
        for series_index, (label, curve) in enumerate(curves.items())
    ]
    caption = (
        "This approximation merges the topics of the largest runs, one pair at a time. Models trained with these "
        "numbers of topics would differ, so confirm a minimum with a sweep."
    )
    layout = build_layout(TOPIC_COUNT_AXIS_TITLE, RENYI.label)
    return [Figure(f"{RENYI.label} by renormalisation", caption, {"data": traces, "layout": layout})]


def build_convergence_figures(scores: Scores) -> list[Figure]:
    """Plot the log-likelihood of every run during training, with one figure for each series of trained models."""
    return [
        _build_convergence_figure(label, results)
        for label, results in group_by_series(scores).items()
        if isinstance(results[0].model, TrainableModel)
    ]


def _build_convergence_figure(label: str, results: Sequence[ConfigurationScores]) -> Figure:
    if unconverged_counts := [str(result.model.n_topics) for result in results if result.still_rising]:
        convergence = f"Training had not converged with {', '.join(unconverged_counts)} topics (dashed)."
    else:
        convergence = "All configurations converged."
    plot = {
        "data": [_build_likelihood_trace(index, result) for index, result in enumerate(results)],
        "layout": build_layout("iteration", "log-likelihood per token"),
    }
    return Figure(f"Training: {label}", f"Each line is one seed. {convergence}", plot)


def _build_likelihood_trace(colour_index: int, result: ConfigurationScores) -> PlotlyJson:
    points: list[tuple[float | None, float | None]] = []
    for run_trace in result.traces:
        points += [(iteration, round(log_likelihood, 5)) for iteration, log_likelihood in run_trace]
        points.append((None, None))
    return {
        **build_coordinates(points),
        "name": f"{result.model.n_topics} topics",
        "mode": "lines" if all(len(run_trace) > 1 for run_trace in result.traces) else "markers",
        "line": {"color": get_colour(colour_index), "width": 1, "dash": "dash" if result.still_rising else "solid"},
    }
