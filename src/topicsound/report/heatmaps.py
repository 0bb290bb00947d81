"""Heat maps of the topics or themes by year or by group."""

import numpy as np
from numpy.typing import NDArray

from topicsound.analysis.findings import Findings
from topicsound.analysis.levels import TopicLevel
from topicsound.analysis.trends import Trend
from topicsound.report.figures import (
    Figure,
    HeatmapCell,
    HeatmapRow,
    HeatmapTable,
    PlotlyJson,
    build_layout,
    count_lines,
    wrap_label,
)
from topicsound.report.prevalence_plots import (
    MAX_PLOTTED_GROUPS,
    format_facet_notes,
    lay_out_rows,
    omit_sparse_years,
    select_estimates,
)

_MAX_ROWS = 150
_ROW_LABEL_LINE_LENGTH = 44
_COLUMN_LABEL_LINE_LENGTH = 30
# The colour scale, by the base-2 logarithm of the ratio to the overall prevalence.
_SCALE_LABELS = {-2: "¼ or less", -1: "½", 0: "no clear difference", 1: "2", 2: "4 or more"}
_SCALE_COLOURS = {-2: (140, 184, 220), 0: (245, 247, 249), 2: (232, 133, 66)}


def build_prevalence_heatmaps(findings: Findings, weight_column: str | None) -> list[Figure]:
    return [_build_heatmap(omit_sparse_years(trend), findings.level, weight_column) for trend in findings.trends]


def _build_heatmap(trend: Trend, level: TopicLevel, weight_column: str | None) -> Figure:
    """Show the ratio of each row's prevalence in each year or group to its overall prevalence."""
    facet = trend.facet
    title = f"{level.kind.capitalize()}s by {facet.column}"
    group_count = len(facet.labels) if facet.is_year else min(len(facet.labels), MAX_PLOTTED_GROUPS)
    rows = np.argsort(-trend.overall_prevalence, kind="stable")[:_MAX_ROWS]
    if facet.is_year:
        prevalences = trend.prevalence[:, rows].clip(1e-12)
        rows = rows[np.argsort(facet.labels @ (prevalences / prevalences.sum(axis=0)), kind="stable")]
    notes = format_facet_notes(facet, group_count, weight_column)
    is_significant = trend.differs_from_overall[:group_count, rows].T
    if not is_significant.any():
        return Figure(title, f"No {level.kind} differs clearly from its overall share. {notes}", None)

    ratios = trend.activity_index[:group_count, rows].T
    log_ratios = np.where(is_significant, np.log2(ratios.clip(1e-9)), 0).round(2)
    column_labels = [
        str(label) if facet.is_year else f"{label} ({count:,})"
        for label, count in zip(facet.labels[:group_count], facet.record_counts, strict=False)
    ]

    def build_row(position: int, index: int) -> HeatmapRow:
        intervals = select_estimates(trend, slice(group_count), index).format_intervals()
        cells = []
        for group, (ratio, log_ratio) in enumerate(zip(ratios[position], log_ratios[position], strict=True)):
            description = f"{facet.labels[group]}: {intervals[group]} of {facet.record_counts[group]:,} records"
            text = f"{ratio:.1f}" if log_ratio and not facet.is_year else ""
            cells.append(HeatmapCell(text, description, _interpolate_colour(log_ratio) if log_ratio else None))
        return HeatmapRow(level.numbers[index], level.labels[index], cells)

    table = HeatmapTable(
        level.kind,
        facet.is_year,
        column_labels,
        [build_row(position, index) for position, index in enumerate(rows.tolist())],
        [(label, _interpolate_colour(log_ratio)) for log_ratio, label in _SCALE_LABELS.items()],
    )
    caption = [
        f"A cell is the {level.kind}'s share of the {'year' if facet.is_year else 'group'}'s records, divided by its "
        f"share of all records{'' if facet.is_year else ' (the activity index)'}. It is coloured only if the 95% "
        "interval excludes 1, which happens by chance in one cell in twenty.",
        *([] if facet.is_year else ["The numbers of records are in parentheses."]),
        *([f"These are the {_MAX_ROWS} largest {level.kind}s."] if len(level.numbers) > _MAX_ROWS else []),
        notes,
    ]
    return _build_figure(title, " ".join(caption), table, log_ratios)


def _interpolate_colour(log_ratio: float) -> str:
    channels = zip(*_SCALE_COLOURS.values(), strict=True)
    return "#" + bytes(round(np.interp(log_ratio, list(_SCALE_COLOURS), channel)) for channel in channels).hex()


def _build_figure(title: str, caption: str, table: HeatmapTable, log_ratios: NDArray[np.float64]) -> Figure:
    """Add the plot of `table`, for saved images."""
    y_axis, row_edges = lay_out_rows([row.label for row in table.rows], _ROW_LABEL_LINE_LENGTH)
    column_labels = [wrap_label(label, _COLUMN_LABEL_LINE_LENGTH) for label in table.column_labels]
    x_axis = {"tickvals": [*range(len(column_labels))], "ticktext": column_labels, "side": "top", "tickangle": -90}
    trace: PlotlyJson = {
        "type": "heatmap",
        "y": row_edges.tolist(),
        "z": log_ratios.tolist(),
        "zmin": min(_SCALE_COLOURS),
        "zmax": max(_SCALE_COLOURS),
        "colorscale": [[index / 2, _interpolate_colour(value)] for index, value in enumerate(_SCALE_COLOURS)],
        "colorbar": {
            "tickvals": list(_SCALE_LABELS),
            "ticktext": list(_SCALE_LABELS.values()),
            "thickness": 10,
            "len": min(1, 12 / len(table.rows)),
            "y": 1,
            "yanchor": "top",
        },
        "xgap": 1,
        "ygap": 1,
    }
    hidden_grid = {"showgrid": False, "ticks": ""}
    plot = {"data": [trace], "layout": build_layout(x_axis=x_axis | hidden_grid, y_axis=y_axis | hidden_grid)}
    width = 480 + (4 + 16 * max(map(count_lines, column_labels))) * max(len(column_labels), 10)
    header_height = 7 * min(_COLUMN_LABEL_LINE_LENGTH, max(map(len, table.column_labels)))
    return Figure(title, caption, plot, width, 40 + header_height + max(int(row_edges[-1]), 120), heatmap=table)
