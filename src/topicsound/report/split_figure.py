"""The flow diagram of how topics split as their number increases."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.analysis.splits import TopicSplits
from topicsound.report.figures import (
    TEXT_COLOUR,
    Figure,
    PlotlyJson,
    build_coordinates,
    build_layout,
    build_ring_trace,
    count_lines,
    get_colour,
    wrap_label,
)

_MIN_DRAWN_FLOW_FRACTION = 0.2  # of the target topic's tokens
_MIN_TABULATED_FLOW = 1e-4  # of all tokens
_POINTS_PER_CURVE = 9
_MAX_LINE_WIDTH_PIXELS = 12
_LABEL_LINE_LENGTH = 30  # so that four columns fit in the page
_PIXELS_PER_CHARACTER = 6
_LABEL_PADDING_PIXELS = 24
_FLOW_PIXELS = 70
_LINE_HEIGHT_PIXELS = 17
_RING_PIXELS = 14
_MUTED_TEXT_COLOUR = "#667085"


class _Column(NamedTuple):
    """The topics of one run. Positions are in rows, from the top."""

    prevalences: NDArray[np.float64]
    positions: NDArray[np.float64]


class _Flow(NamedTuple):
    level: int
    source: int
    target: int
    points: list[tuple[float, float]]
    width: int


def build_split_figure(splits: TopicSplits, topic_numbers: Sequence[int]) -> Figure:
    """Draw each run as a column of topics, with lines for the flows of tokens between adjacent columns.

    `topic_numbers` are those of the selected run. The x axis is in pixels, so that every label has enough space.
    """
    labels = _list_visible_labels(splits)
    line_counts = [
        np.array([count_lines(wrap_label(label, _LABEL_LINE_LENGTH)) for label in level]) for level in labels
    ]
    row_count = max(int(counts.sum()) for counts in line_counts)
    columns = _lay_out_columns(splits.flows, line_counts, row_count)
    label_lengths = np.array([min(_LABEL_LINE_LENGTH, max(map(len, column))) for column in labels])
    column_widths = _PIXELS_PER_CHARACTER * label_lengths + _LABEL_PADDING_PIXELS + _FLOW_PIXELS
    column_starts = [0, *np.cumsum(column_widths).tolist()]
    flows = list(_iterate_drawn_flows(splits.flows, columns, column_starts, row_count))
    traces = _build_flow_traces(flows, get_colour(5, 0.5))
    headers = []
    selected_level = splits.selected_level
    for level, column in enumerate(columns):
        is_selected = level == selected_level
        traces.append(_build_column_trace(column_starts[level], column, labels[level], row_count, is_selected))
        headers.append(f"{len(labels[level])} topics{' (selected)' if is_selected else ''}")
        if is_selected:
            traces[-1]["customdata"] = [f"topic-{number}" for number in topic_numbers]
    x_range = [-_RING_PIXELS, column_starts[-1] - _FLOW_PIXELS]
    x_axis = {"tickvals": [start + 50 for start in column_starts[:-1]], "ticktext": headers, "side": "top"}
    y_axis = {"visible": False, "range": [row_count, 0]}
    layout = build_layout(x_axis=x_axis | {"showgrid": False, "range": x_range}, y_axis=y_axis, show_legend=False)

    def build_highlight(topic: int) -> list[PlotlyJson]:
        ends = ((flow, [(flow.level, flow.source), (flow.level + 1, flow.target)]) for flow in flows)
        own_flows = [flow for flow, flow_ends in ends if (selected_level, topic) in flow_ends]
        ring = build_ring_trace(column_starts[selected_level], columns[selected_level].positions[topic], _RING_PIXELS)
        return [*_build_flow_traces(own_flows, get_colour(1)), ring]

    caption = (
        "Each column is an independently trained model. A line joins two topics to which the same tokens are "
        "assigned, and its width increases with the number of those tokens. A topic that never splits is robust "
        "to the number of topics. The lines of the open topic or theme are orange."
    )
    return Figure(
        "How topics split",
        caption,
        {"data": traces, "layout": layout},
        width=x_range[1] - x_range[0] + 20,
        height=60 + _LINE_HEIGHT_PIXELS * max(row_count, 6),
        highlights={number: build_highlight(topic) for topic, number in enumerate(topic_numbers)},
    )


def tabulate_splits(splits: TopicSplits) -> pl.DataFrame:
    """List the fraction of all tokens that each pair of topics in adjacent runs has in common, unless it is tiny."""
    labels = _list_visible_labels(splits)
    rows = [
        (len(flow), labels[level][source], flow.shape[1], labels[level + 1][target], round(flow[source, target], 5))
        for level, flow in enumerate(splits.flows)
        for source, target in np.argwhere(flow >= _MIN_TABULATED_FLOW)
    ]
    columns = ["source_n_topics", "source_topic", "target_n_topics", "target_topic", "token_fraction"]
    return pl.DataFrame(rows, columns, orient="row")


def _list_visible_labels(splits: TopicSplits) -> list[list[str]]:
    """Only the selected run's labels keep their topic numbers, since the rest of the report refers to those."""
    return [
        labels if level == splits.selected_level else [label.partition(" ")[2].replace("_", " ") for label in labels]
        for level, labels in enumerate(splits.labels)
    ]


def _lay_out_columns(
    flows: Sequence[NDArray[np.float64]], line_counts: Sequence[NDArray[np.int64]], row_count: int
) -> list[_Column]:
    """Order each column's topics by the position of the topic from which they receive the most tokens."""
    columns = [_stack_topics(np.arange(len(flows[0])), flows[0].sum(axis=1), line_counts[0], row_count)]
    for flow, counts in zip(flows, line_counts[1:], strict=True):
        source_positions = columns[-1].positions[flow.argmax(axis=0)]
        columns.append(_stack_topics(np.argsort(source_positions, kind="stable"), flow.sum(axis=0), counts, row_count))
    return columns


def _stack_topics(
    order: NDArray[np.int64], prevalences: NDArray[np.float64], line_counts: NDArray[np.int64], row_count: int
) -> _Column:
    """Give each topic one row per line of its label, and distribute the remaining rows in proportion to prevalence."""
    heights = line_counts[order] + (row_count - line_counts.sum()) * prevalences[order] / prevalences.sum()
    centres = np.cumsum(heights) - heights / 2
    return _Column(prevalences, centres[np.argsort(order)])


def _iterate_drawn_flows(
    flows: Sequence[NDArray[np.float64]], columns: Sequence[_Column], column_starts: Sequence[int], row_count: int
) -> Iterator[_Flow]:
    """Yield the large flows, and the largest flow into and out of each topic."""
    easing = (1 - np.cos(np.linspace(0, np.pi, _POINTS_PER_CURVE))) / 2
    for level, flow in enumerate(flows):
        is_large = flow >= _MIN_DRAWN_FLOW_FRACTION * columns[level + 1].prevalences
        is_largest = (flow == flow.max(axis=0)) | (flow == flow.max(axis=1, keepdims=True))
        x = (column_starts[level + 1] + np.linspace(-_FLOW_PIXELS, 0, _POINTS_PER_CURVE)).round(1).tolist()
        for source, target in np.argwhere(is_large | is_largest).tolist():
            start = columns[level].positions[source]
            y = (start + (columns[level + 1].positions[target] - start) * easing).round(3).tolist()
            width = int(np.clip(round(3 * row_count * flow[source, target]), 1, _MAX_LINE_WIDTH_PIXELS))
            yield _Flow(level, source, target, list(zip(x, y, strict=True)), width)


def _build_flow_traces(flows: Iterable[_Flow], colour: str) -> list[PlotlyJson]:
    """Build one trace for each line width."""
    points_by_width: dict[int, list[tuple[float | None, float | None]]] = defaultdict(list)
    for flow in flows:
        points_by_width[flow.width] += [*flow.points, (None, None)]
    return [
        {**build_coordinates(points), "mode": "lines", "hoverinfo": "skip", "line": {"width": width, "color": colour}}
        for width, points in points_by_width.items()
    ]


def _build_column_trace(
    x: int, column: _Column, labels: Sequence[str], row_count: int, is_selected: bool
) -> PlotlyJson:
    return {
        "x": [x] * len(labels),
        "y": column.positions.round(3).tolist(),
        "mode": "markers+text",
        "text": [wrap_label(label, _LABEL_LINE_LENGTH) for label in labels],
        "textposition": "middle right",
        "textfont": {"size": 11, "color": TEXT_COLOUR if is_selected else _MUTED_TEXT_COLOUR},
        "hovertext": [f"{prevalence:.1%} of the tokens" for prevalence in column.prevalences],
        "hoverinfo": "text",
        "marker": {
            "color": get_colour(0) if is_selected else _MUTED_TEXT_COLOUR,
            "size": (4 + 4 * np.sqrt(row_count * column.prevalences)).clip(0, 16).round(1).tolist(),
        },
    }
