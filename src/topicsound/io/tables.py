"""Writing tables that are safe to open in a spreadsheet."""

from itertools import chain
from pathlib import Path
from typing import IO

import polars as pl
lazy import xlsxwriter

from topicsound.errors import InputError
from topicsound.io.atomic import open_atomic, open_atomic_buffered

TABLE_FORMATS = ("csv", "parquet", "xlsx")
# A prefix that a spreadsheet would evaluate. Quotes among its spaces match too, so removing one leading quote always
# undoes the escape, even if a reader has stripped the cell.
_FORMULA_PREFIX = r"('*[\t\r]|['\s]*[=+\-@＝＋－＠])"
_MAX_WORKSHEET_ROWS = 1_048_575
_MAX_WORKSHEET_COLUMNS = 16_384
_MAX_CELL_LENGTH = 32_767


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Write in the format of the path's suffix. In CSV, text that would be a formula gets a leading quote."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        with open_atomic_buffered(path) as file:
            table.write_parquet(file)
    elif suffix == ".xlsx":
        if not fits_in_worksheet(table):
            raise InputError(
                f"{path} would exceed a worksheet's limits on rows, columns or cell length. Write it as CSV or Parquet."
            )
        with open_atomic_buffered(path) as file:
            _write_worksheet(table, file)
    else:
        with open_atomic(path) as file:
            write_csv(table, file)


def write_csv(table: pl.DataFrame, file: IO[bytes]) -> None:
    _escape_formulas(table).write_csv(file, include_bom=True)  # without the BOM, Excel decodes as cp1252


def _escape_formulas(table: pl.DataFrame) -> pl.DataFrame:
    # Searching a column is several times faster than replacing in it, and most columns have no match.
    matching_columns = [
        column for column in table.select(pl.col(pl.String)) if column.str.contains(f"^{_FORMULA_PREFIX}").any()
    ]
    escaped = table.with_columns(column.str.replace(f"^{_FORMULA_PREFIX}", "'${1}") for column in matching_columns)
    escaped.columns = pl.Series(table.columns).str.replace(f"^{_FORMULA_PREFIX}", "'${1}").to_list()
    return escaped


def unescape_formulas(table: pl.DataFrame) -> pl.DataFrame:
    """Remove the quotes that `write_table` added to the cells of a CSV file."""
    return table.with_columns(pl.col(pl.String).str.replace(f"^'{_FORMULA_PREFIX}", "${1}"))


def _write_worksheet(table: pl.DataFrame, file: IO[bytes]) -> None:
    options = {"nan_inf_to_errors": True, "constant_memory": True, "use_zip64": True}
    try:
        with xlsxwriter.Workbook(file, options) as workbook:
            worksheet = workbook.add_worksheet()
            # By default, xlsxwriter converts some strings to formulas or links.
            worksheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            worksheet.freeze_panes(1, 1)
            for row_index, row in enumerate(chain([table.columns], _cast_for_worksheet(table).iter_rows())):
                worksheet.write_row(row_index, 0, row)
    except xlsxwriter.exceptions.FileCreateError as error:  # there was no disk space for its temporary files
        raise OSError(str(error)) from None


def _cast_for_worksheet(table: pl.DataFrame) -> pl.DataFrame:
    """Convert dates, and integers longer than a cell's 15 digits, to strings."""
    return pl.DataFrame(
        [
            column.cast(pl.String)
            if column.dtype.is_temporal() or (column.dtype.is_integer() and (column.cast(float).abs() >= 1e15).any())
            else column
            for column in table
        ]
    )


def fits_in_worksheet(table: pl.DataFrame) -> bool:
    has_long_cell = any((column.str.len_chars() > _MAX_CELL_LENGTH).any() for column in table.select(pl.col(pl.String)))
    return table.height <= _MAX_WORKSHEET_ROWS and table.width <= _MAX_WORKSHEET_COLUMNS and not has_long_cell
