"""Captioned tables for print, and their XLSX form."""

import io
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

lazy import xlsxwriter

_WRAPPED_COLUMN_CHARACTERS = 34
_LINE_HEIGHT_POINTS = 14
_MAX_ROW_HEIGHT_POINTS = 409
_CREATION_DATE = datetime(2000, 1, 1)  # A fixed date gives the same bytes for the same tables.


class PrintedColumn(NamedTuple):
    """A column of strings, or of numbers that are printed with `decimals` places. None is an empty cell."""

    header: str
    values: Sequence[Any]
    decimals: int | None = None
    stretch: float = 0
    """If positive, the text wraps, and the column gets this weight in the division of the remaining width."""
    minimum: float | None = None
    """A lower number is printed as "<minimum"."""

    def format_cells(self) -> list[str]:
        return [self._format_value(value) for value in self.values]

    def count_characters(self) -> int:
        """Count the characters of the longest cell, or of the header's longest word."""
        return max(map(len, [*self.format_cells(), *self.header.split()]))

    def _format_value(self, value: Any) -> str:
        if value is None or self.decimals is None:
            return value or ""
        if self.minimum is not None and value < self.minimum:
            return f"<{self.minimum}"
        return format_number(value, self.decimals)


class PrintedTable(NamedTuple):
    """`name` identifies the table in a file. It has at most 31 ASCII letters, digits and spaces."""

    name: str
    caption: str
    columns: Sequence[PrintedColumn]
    note: str


def format_number(value: float, decimals: int) -> str:
    """Round to `decimals` places, with a typographic minus sign and no negative zero."""
    return f"{value:z.{decimals}f}".replace("-", "−")


def render_workbook(tables: Sequence[PrintedTable]) -> bytes:
    """Render one sheet per table. Numbers are rounded and stay numbers; strings are never formulas or links."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": _CREATION_DATE})
        for number, table in enumerate(tables, 1):
            _write_sheet(workbook, table, number)
    return buffer.getvalue()


def _write_sheet(workbook: Any, table: PrintedTable, number: int) -> None:
    """Write the caption in the first row, the header in the second, and the note below the last."""
    sheet = workbook.add_worksheet(table.name)
    widths = [column.stretch * _WRAPPED_COLUMN_CHARACTERS or column.count_characters() + 3 for column in table.columns]
    last_row = len(table.columns[0].values) + 1
    for index, (column, width) in enumerate(zip(table.columns, widths, strict=True)):
        sheet.set_column(index, index, width)
        style = {"align": "left" if column.stretch else "right", "indent": 1, "text_wrap": True, "valign": "top"}
        header_style = style | {"bold": True, "top": 2, "bottom": 1, "valign": "bottom"}
        sheet.write_string(1, index, column.header, workbook.add_format(header_style))
        style["num_format"] = _build_number_format(column)
        body_format, last_format = workbook.add_format(style), workbook.add_format(style | {"bottom": 2})
        for row, value in enumerate(column.values, 2):
            cell_format = last_format if row == last_row else body_format
            if value is None:
                sheet.write_blank(row, index, None, cell_format)
            elif column.decimals is None:
                sheet.write_string(row, index, value, cell_format)
            else:
                is_below_minimum = column.minimum is not None and value < column.minimum
                sheet.write_number(
                    row, index, value if is_below_minimum else round(value, column.decimals), cell_format
                )

    paragraphs: list[tuple[int, str, dict[str, Any]]] = [
        (0, f"Table {number}. {table.caption}", {"bold": True}),
        (last_row + 1, table.note, {"font_size": 9}),
    ]
    for row, text, font in paragraphs:
        cell_format = workbook.add_format({"text_wrap": True, "valign": "top", **font})
        sheet.merge_range(row, 0, row, len(widths) - 1, "", cell_format)
        sheet.write_string(row, 0, text, cell_format)
        # Spreadsheets do not fit the height of merged cells.
        sheet.set_row(row, min(_MAX_ROW_HEIGHT_POINTS, _LINE_HEIGHT_POINTS * (len(text) // sum(widths) + 1.5)))
    sheet.hide_gridlines(2)
    sheet.freeze_panes(2, 0)
    sheet.repeat_rows(1)
    sheet.fit_to_pages(1, 0)


def _build_number_format(column: PrintedColumn) -> str:
    if column.decimals is None:
        return "@"  # A text cell stays text when it is edited.
    digits = f"{0:.{column.decimals}f}"
    return digits if column.minimum is None else f'[<{column.minimum}]"<{column.minimum}";{digits}'
