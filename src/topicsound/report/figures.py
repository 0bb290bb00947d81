"""The figure record, the palette and the default layout of the report's plots."""

import html
import re
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

type PlotlyJson = dict[str, Any]
"""A plot, a trace, a layout or a part of one, in Plotly's JSON schema."""

SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross")
TEXT_COLOUR = "#1c2430"
LEGEND_LINE_LENGTH = 36  # the characters that fit on a phone
# No palette of this size is distinct for every reader, so a theme's colour never appears without its label.
THEME_COLOURS = (
    *("#3572b0", "#e0802b", "#3a9a6b", "#c8484f", "#8465b8", "#2aa7b8", "#c9a227", "#d273ab", "#8a5f44", "#86a83a"),
    *("#24406e", "#f09a8a", "#1d6158", "#8f2d62", "#7fb2e5", "#6c7683", "#b49ddb", "#7a7420", "#78c9a4", "#a8450f"),
)

# The palette of Okabe and Ito, whose colours remain distinct under every colour vision deficiency.
_PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_MAX_FILE_STEM_LENGTH = 80
_TITLE_PIXELS_PER_CHARACTER = 8
_TITLE_HEIGHT_PIXELS = 44


class HeatmapCell(NamedTuple):
    text: str
    description: str
    colour: str | None


class HeatmapRow(NamedTuple):
    number: int
    label: str
    cells: list[HeatmapCell]


class HeatmapTable(NamedTuple):
    """A heat map as an HTML table, whose headers stay in view when it scrolls and repeat when it is printed."""

    kind: str
    """Whether the rows are topics or themes."""
    is_year: bool
    column_labels: list[str]
    rows: list[HeatmapRow]
    legend: list[tuple[str, str]]
    """Labels and their colours."""


class Figure(NamedTuple):
    """A plot with its title and caption. `width` applies to saved images; the page usually sets its own."""

    title: str
    caption: str
    plot: PlotlyJson | None
    """None if there is nothing to draw. The caption then gives the reason."""
    width: int = 560
    height: int = 340
    highlights: Mapping[int, list[PlotlyJson]] = {}
    """By topic number, the traces that the page adds while that topic or its theme is open."""
    heatmap: HeatmapTable | None = None
    """If given, the page shows it instead of `plot`."""

    @property
    def file_stem(self) -> str:
        return re.sub(r"[\W_]+", "-", self.title.lower())[:_MAX_FILE_STEM_LENGTH].strip("-")

    @property
    def saved_size(self) -> dict[str, int]:
        """The size of a saved image. It has room for the title on one line, since Plotly clips one of several lines."""
        title_width = _TITLE_PIXELS_PER_CHARACTER * len(self.title)
        return {"width": max(self.width, title_width), "height": self.height + _TITLE_HEIGHT_PIXELS}

    def build_title_layout(self) -> PlotlyJson:
        """Build the properties that add the title to a saved image's layout. In the page, it is a heading."""
        position = {"x": 0, "xref": "container", "yref": "container", "pad": {"l": 10, "t": 20, "b": 8}}
        return {"title": {"text": escape_label(self.title), "font": {"size": 14}, "automargin": True, **position}}

    def to_json(self) -> dict[str, Any]:
        """Convert the figure to the form that ``scripts/plots.js`` reads."""
        fields = {name: getattr(self, name) for name in ("title", "caption", "plot", "width", "height", "highlights")}
        saved = {"fileStem": self.file_stem, "savedSize": self.saved_size, "titleLayout": self.build_title_layout()}
        return fields | saved


def escape_label(value: object) -> str:
    """Escape a label. Plotly interprets tags in labels, and "%{...}" in hover templates."""
    return html.escape(" ".join(str(value).split()), quote=False).replace("%", "&#37;")


def wrap_label(value: object, line_length: int) -> str:
    """Escape a label, and break it into lines of at most `line_length` characters."""
    return "<br>".join(map(escape_label, textwrap.wrap(" ".join(str(value).split()), line_length)))


def count_lines(wrapped_label: str) -> int:
    return 1 + wrapped_label.count("<br>")


def get_theme_colour(index: int) -> str:
    return THEME_COLOURS[index % len(THEME_COLOURS)]


def get_colour(index: int, opacity: float = 1) -> str:
    """Get a colour of the palette, which repeats, in CSS notation."""
    red, green, blue = bytes.fromhex(_PALETTE[index % len(_PALETTE)][1:])
    return f"rgba({red},{green},{blue},{opacity})"


def build_layout(
    x_title: str = "",
    y_title: str = "",
    *,
    x_axis: PlotlyJson | None = None,
    y_axis: PlotlyJson | None = None,
    show_legend: bool = True,
) -> PlotlyJson:
    """Build the default layout. `x_axis` and `y_axis` override properties of the axes."""
    default_axis = {"zeroline": False, "automargin": True, "gridcolor": "#e8ecf1", "exponentformat": "none"}
    return {
        "xaxis": {"title": {"text": x_title}, **default_axis, **(x_axis or {})},
        "yaxis": {"title": {"text": y_title}, **default_axis, **(y_axis or {})},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "tracegroupgap": 0},
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
        "font": {"family": "system-ui, Helvetica, Arial, sans-serif", "size": 12},
        "showlegend": show_legend,
        "hovermode": "closest",
        "dragmode": False,  # so that a touch gesture on a plot scrolls the page
    }


def build_coordinates(points: Iterable[tuple[Any, Any]]) -> PlotlyJson:
    """Convert (x, y) pairs to a trace's coordinates. The pair (None, None) interrupts a line."""
    point_list = list(points)
    return {"x": [x for x, _ in point_list], "y": [y for _, y in point_list]}


def build_ring_trace(x: float, y: float, size: float) -> PlotlyJson:
    """Build the outline that marks an open topic. `size` is its diameter in pixels."""
    marker = {"symbol": "circle-open", "size": size, "color": TEXT_COLOUR, "line": {"width": 2.5}}
    return {"x": [x], "y": [y], "mode": "markers", "marker": marker, "hoverinfo": "skip", "name": "open topic"}
