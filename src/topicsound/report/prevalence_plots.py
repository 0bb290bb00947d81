"""Line plots and dot plots of topic prevalence, with its intervals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topicsound._internal.formatting import format_count
from topicsound.analysis.facets import Facet
from topicsound.analysis.trends import Trend
from topicsound.report.figures import (
    LEGEND_LINE_LENGTH,
    Figure,
    PlotlyJson,
    build_layout,
    count_lines,
    get_colour,
    wrap_label,
)

MAX_PLOTTED_GROUPS = 20
MIN_RECORDS_PER_YEAR = 20
_MAX_OMITTED_RECORD_FRACTION = 0.05
_MAX_YEAR_SPAN_WITH_ANNUAL_TICKS = 6
_NAMED_OMITTED_GROUP_COUNT = 3
_ROW_LABEL_LINE_LENGTH = 26
_LINE_PIXELS = 16
_ROW_PADDING_PIXELS = 5
_SERIES_OFFSET_PIXELS = 7
_DOT_PLOT_MARGIN_PIXELS = 70
_LEGEND_PIXELS = 50
_MAX_RELATIVE_BOUND = 1.2
_PREVALENCE_AXIS_TITLE = "share"
_PERCENT_AXIS = {"tickformat": ".1~%", "rangemode": "tozero"}


class Estimates(NamedTuple):
    """Prevalences and the bounds of their intervals, as one-dimensional arrays."""

    prevalence: NDArray[np.float64]
    lower_bound: NDArray[np.float64]
    upper_bound: NDArray[np.float64]

    def format_intervals(self) -> list[str]:
        return [f"{value:.1%} ({lower:.1%} to {upper:.1%})" for value, lower, upper in zip(*self, strict=True)]


class TimeSeries(NamedTuple):
    label: str
    trend: Trend
    topic: int


def select_estimates(
    trend: Trend, groups: int | slice | NDArray[np.int64], topics: int | NDArray[np.int64]
) -> Estimates:
    """Select several groups of one topic, or several topics of one group."""
    index = (groups, topics)
    return Estimates(trend.prevalence[index], trend.lower_bound[index], trend.upper_bound[index])


def omit_sparse_years(trend: Trend) -> Trend:
    """Omit the years with few records, whose wide intervals would dominate a plot, unless together they have many."""
    record_counts = trend.facet.record_counts
    is_sparse = record_counts < MIN_RECORDS_PER_YEAR
    if not trend.facet.is_year or record_counts[is_sparse].sum() > _MAX_OMITTED_RECORD_FRACTION * record_counts.sum():
        return trend
    return trend.select_groups(np.flatnonzero(~is_sparse))


def format_facet_notes(facet: Facet, plotted_group_count: int, weight_column: str | None) -> str:
    """State how the records are weighted, and which groups and records a figure omits."""
    sentences = [f"Records are weighted by {weight_column}." if weight_column else "All records have the same weight."]
    if not facet.is_year and facet.record_counts.sum() > facet.fractional_record_counts.sum() + 0.5:
        sentences.append("A record in several groups is divided between them.")
    if omitted_count := facet.total_group_count - plotted_group_count:
        if facet.is_year:
            omitted = f"{format_count(omitted_count, 'year')} with fewer than {MIN_RECORDS_PER_YEAR} records"
        else:
            names = ", ".join(map(str, facet.labels[plotted_group_count:][:_NAMED_OMITTED_GROUP_COUNT]))
            others = " and smaller ones" if omitted_count > _NAMED_OMITTED_GROUP_COUNT else ""
            omitted = f"{omitted_count:,} of {facet.total_group_count:,} groups ({names}{others})"
        sentences.append(f"The figure omits {omitted}; see the exported table.")
    if facet.excluded_record_count:
        lacking = "a value or a weight" if weight_column else "a value"
        sentences.append(f"It excludes {format_count(facet.excluded_record_count, 'record')} without {lacking}.")
    return " ".join(sentences)


def build_topic_figure(trend: Trend, topic: int, title: str, weight_column: str | None) -> Figure:
    """Plot one column's prevalence by year, or in the largest groups in descending order of prevalence."""
    facet = trend.facet
    if facet.is_year:
        caption = f"The band is the 95% interval. {format_facet_notes(facet, len(facet.labels), weight_column)}"
        return Figure(title, caption, build_line_plot([TimeSeries("", trend, topic)], show_legend=False), height=260)
    groups = np.argsort(-trend.prevalence[:MAX_PLOTTED_GROUPS, topic], kind="stable")
    labels = [f"{facet.labels[group]} ({facet.record_counts[group]:,})" for group in groups]
    notes = format_facet_notes(facet, len(groups), weight_column)
    caption = f"Bars are 95% intervals, and the numbers of records are in parentheses. {notes}"
    return build_dot_figure(title, caption, labels, {"": select_estimates(trend, groups, topic)})


def lay_out_rows(labels: Sequence[str], line_length: int) -> tuple[PlotlyJson, NDArray[np.float64]]:
    """Build a y axis, in pixels, whose rows are as tall as their wrapped labels. Also return the rows' edges."""
    wrapped_labels = [wrap_label(label, line_length) for label in labels]
    edges = np.cumsum([0.0, *(_ROW_PADDING_PIXELS + _LINE_PIXELS * count_lines(label) for label in wrapped_labels)])
    centres = ((edges[:-1] + edges[1:]) / 2).tolist()
    return {
        "tickvals": centres,
        "ticktext": wrapped_labels,
        "range": [float(edges[-1]), 0],
        "ticklabelstandoff": 6,
    }, edges


def build_dot_figure(
    title: str, caption: str, row_labels: Sequence[str], estimates_by_series: Mapping[str, Estimates]
) -> Figure:
    """Draw a point with an error bar for each row and series."""
    y_axis, edges = lay_out_rows(row_labels, _ROW_LABEL_LINE_LENGTH)
    traces = []
    for series_index, (name, estimates) in enumerate(estimates_by_series.items()):
        row_offset = _SERIES_OFFSET_PIXELS * (series_index - (len(estimates_by_series) - 1) / 2)
        intervals = estimates.format_intervals()
        traces.append(
            {
                "x": _round_to_list(estimates.prevalence),
                "y": [centre + row_offset for centre in y_axis["tickvals"]],
                "error_x": {
                    "array": _round_to_list(estimates.upper_bound - estimates.prevalence),
                    "arrayminus": _round_to_list(estimates.prevalence - estimates.lower_bound),
                    "width": 0,
                    "thickness": 1.5,
                },
                "text": [
                    f"{label}<br>{interval}" for label, interval in zip(y_axis["ticktext"], intervals, strict=True)
                ],
                "hoverinfo": "text",
                "mode": "markers",
                "cliponaxis": False,
                "name": name,
                "marker": {"color": get_colour(series_index), "size": 7},
            }
        )
    layout = build_layout(_PREVALENCE_AXIS_TITLE, x_axis=_PERCENT_AXIS, y_axis=y_axis, show_legend=len(traces) > 1)
    layout["legend"]["y"] = 1  # the default offset is relative to the height, and these plots can be tall
    height = int(edges[-1]) + _DOT_PLOT_MARGIN_PIXELS + (_LEGEND_PIXELS if len(traces) > 1 else 0)
    return Figure(title, caption, {"data": traces, "layout": layout}, height=height)


def build_line_plot(all_series: Sequence[TimeSeries], *, show_legend: bool = True) -> PlotlyJson:
    """Draw a line with a band for each series. The intervals of years with few records may exceed the axis."""
    traces = []
    y_max = 0.0
    for series_index, series in enumerate(all_series):
        estimates = select_estimates(series.trend, slice(None), series.topic)
        traces += _build_line_traces(series_index, series, estimates)
        record_counts = series.trend.facet.record_counts
        has_enough_records = record_counts >= min(MIN_RECORDS_PER_YEAR, np.median(record_counts))
        max_bound = estimates.upper_bound[has_enough_records].max()
        if len(all_series) > 2:  # the lines must stay distinguishable
            max_bound = min(max_bound, _MAX_RELATIVE_BOUND * estimates.prevalence.max())
        y_max = max(y_max, max_bound, estimates.prevalence.max())
    x_axis: PlotlyJson = {"tickformat": "d"}
    years = [year for series in all_series for year in series.trend.facet.labels]
    if max(years) - min(years) <= _MAX_YEAR_SPAN_WITH_ANNUAL_TICKS:
        x_axis["dtick"] = 1
    y_axis = {**_PERCENT_AXIS, "range": [0, 1.05 * y_max]}
    layout = build_layout("", _PREVALENCE_AXIS_TITLE, x_axis=x_axis, y_axis=y_axis, show_legend=show_legend)
    return {"data": traces, "layout": layout}


def _build_line_traces(series_index: int, series: TimeSeries, estimates: Estimates) -> list[PlotlyJson]:
    years = series.trend.facet.labels
    points = zip(years, estimates.format_intervals(), series.trend.facet.record_counts, strict=True)
    legend_entry = {"name": wrap_label(series.label, LEGEND_LINE_LENGTH), "legendgroup": str(series_index)}
    band = {
        **legend_entry,
        "x": [*years, *reversed(years)],
        "y": _round_to_list([*estimates.upper_bound, *estimates.lower_bound[::-1]]),
        "fill": "toself",
        "fillcolor": get_colour(series_index, 0.12),
        "mode": "none",
        "hoverinfo": "skip",
        "showlegend": False,
    }
    line = {
        **legend_entry,
        "x": years,
        "y": _round_to_list(estimates.prevalence),
        "text": [f"{year}: {interval}<br>records: {record_count:,}" for year, interval, record_count in points],
        "hoverinfo": "text",
        "mode": "lines+markers",
        "marker": {"color": get_colour(series_index), "size": 4},
    }
    return [band, line]


def _round_to_list(values: ArrayLike) -> list[float]:
    return np.asarray(values).round(5).tolist()
