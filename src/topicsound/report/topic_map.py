"""The map of the topics, in which similar topics are adjacent."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from topicsound.analysis.layout import compute_isomap_layout, compute_repulsion
from topicsound.analysis.topics import TopicSummary
from topicsound.report.figures import (
    TEXT_COLOUR,
    Figure,
    PlotlyJson,
    build_layout,
    build_ring_trace,
    escape_label,
    get_colour,
    wrap_label,
)

_MAX_TOPICS = 300
_MAX_TOPICS_WITH_LARGE_FONT = 60
_SIDE_PIXELS = 520
_PIXELS_PER_CHARACTER = 6.5
_HOVER_LINE_LENGTH = 40
_REPULSION_ITERATIONS = 200

# The map is the unit square.
_MAX_TOTAL_MARKER_AREA = 0.3
_MAX_MEAN_MARKER_AREA = 0.05
_MIN_MARKER_RADIUS = 0.016
_MARKER_GAP = 0.008


def build_topic_map(topics: Sequence[TopicSummary], similarities: NDArray[np.float64]) -> Figure:
    """Draw the most prevalent topics as circles. `similarities` has the cosine of each pair of topics."""
    topics = topics[:_MAX_TOPICS]
    total_area = min(_MAX_TOTAL_MARKER_AREA, _MAX_MEAN_MARKER_AREA * len(topics))
    areas = total_area * np.array([topic.token_prevalence for topic in topics])
    radii = np.sqrt(areas / np.pi).clip(_MIN_MARKER_RADIUS)
    coordinates = compute_isomap_layout(similarities[: len(topics), : len(topics)])
    x, y = _position_markers(coordinates, radii).round(4).T.tolist()
    sizes = (2 * _SIDE_PIXELS * radii).round(1).tolist()
    trace = {
        "x": x,
        "y": y,
        "mode": "markers+text",
        "text": [_format_marker_label(topic, radius) for topic, radius in zip(topics, radii, strict=True)],
        "textfont": {"size": 11 if len(topics) <= _MAX_TOPICS_WITH_LARGE_FONT else 9, "color": TEXT_COLOUR},
        "hovertext": [
            f"{wrap_label(topic.label, _HOVER_LINE_LENGTH)}<br>{topic.token_prevalence:.1%}" for topic in topics
        ],
        "customdata": [f"topic-{topic.number}" for topic in topics],
        "hoverinfo": "text",
        "marker": {
            "size": sizes,
            "opacity": 0.9,
            "line": {"color": "#55606e", "width": 0.5},
            **_build_marker_fill(topics),
        },
    }
    axis = {"visible": False, "range": [-0.02, 1.02], "constrain": "domain"}
    layout = build_layout(x_axis=axis, y_axis={**axis, "scaleanchor": "x"}, show_legend=False)
    caption = (
        "Adjacent topics have similar word distributions; long distances are not meaningful. "
        "A circle's area is proportional to the topic's prevalence by tokens."
    )
    plot = {"data": [trace], "layout": layout}
    highlights = {
        topic.number: [build_ring_trace(x[index], y[index], sizes[index])] for index, topic in enumerate(topics)
    }
    return Figure("Map of the topics", caption, plot, _SIDE_PIXELS + 40, _SIDE_PIXELS + 90, highlights)


def _build_marker_fill(topics: Sequence[TopicSummary]) -> PlotlyJson:
    supports = [topic.support for topic in topics]
    if None in supports:
        return {"color": get_colour(0, 0.35)}
    return {
        "color": supports,
        "cmin": 0,
        "cmax": 1,
        "colorscale": [[0, "#f0a860"], [0.5, "#e6e3d8"], [1, "#7db8dd"]],
        "colorbar": {
            "orientation": "h",
            "thickness": 8,
            "len": 0.6,
            "y": 0,
            "yanchor": "top",
            "tickformat": ".1f",
            "title": {"text": "support", "side": "top"},
        },
    }


def _format_marker_label(topic: TopicSummary, radius: float) -> str:
    """Add the name or the top word to the number, if it fits in the circle."""
    word = topic.name or topic.top_words[0].replace("_", " ")
    if len(word) * _PIXELS_PER_CHARACTER > 2 * radius * _SIDE_PIXELS:
        return str(topic.number)
    return f"{topic.number}<br>{escape_label(word)}"


def _position_markers(coordinates: NDArray[np.float64], radii: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scale the coordinates to the unit square, and move overlapping circles apart."""
    margins = radii[:, None]
    midpoint = (coordinates.max(axis=0) + coordinates.min(axis=0)) / 2
    centred = (coordinates - midpoint) / np.ptp(coordinates, axis=0).clip(1e-3)
    jitter = np.random.default_rng(0).normal(0, 1e-3, coordinates.shape)  # separates coincident points
    positions = 0.5 + centred * (1 - 2 * margins) + jitter
    for _ in range(_REPULSION_ITERATIONS):
        positions = (positions + compute_repulsion(positions, margins + radii + _MARKER_GAP)).clip(margins, 1 - margins)
    return positions
