"""Excel and OpenDocument workbooks."""

from collections.abc import Collection

import fastexcel
import polars as pl

from topicsound.diagnostics import Diagnostic
from topicsound.errors import InputError
from topicsound.readers.headers import MAX_HEADER_SEARCH_ROWS, apply_header, diagnose_preamble, score_header
from topicsound.readers.sheet_bounds import compact_workbook
from topicsound.readers.sources import ARCHIVE_ERRORS
from topicsound.readers.table import Table, validate_shape


def parse_workbook(data: bytes, file_name: str, expected_names: Collection[str]) -> list[Table]:
    """Return a table for each visible, non-empty sheet."""
    grids = read_sheet_grids(data, file_name)
    if not grids:
        raise InputError(f"{file_name} is empty. Export it again, with a header row and the records.")
    if len(grids) == 1:
        return [_parse_sheet(grid, file_name, expected_names) for grid in grids.values()]
    return [
        _parse_sheet(grid, f"{file_name} [{sheet_name}]", expected_names)._replace(is_optional=True)
        for sheet_name, grid in grids.items()
    ]


def read_sheet_grids(data: bytes, file_name: str) -> dict[str, pl.DataFrame]:
    """Read the cells of each visible, non-empty sheet as strings, by the sheet's name."""
    try:
        workbook = fastexcel.read_excel(compact_workbook(data, file_name))
        sheets = [workbook.load_sheet(name, header_row=None, dtypes="string") for name in workbook.sheet_names]
        return {sheet.name: sheet.to_polars() for sheet in sheets if sheet.visible == "visible" and sheet.height}
    except InputError:
        raise
    except (fastexcel.FastExcelError, *ARCHIVE_ERRORS) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{file_name} cannot be read as a workbook ({cause}). Save it again as XLSX or CSV.") from None


def _parse_sheet(grid: pl.DataFrame, table_name: str, expected_names: Collection[str]) -> Table:
    """Find the header in a grid of string cells, and drop blank rows and repetitions of the header."""
    validate_shape(table_name, *grid.shape)
    grid = grid.select(pl.when(pl.all().str.strip_chars() != "").then(pl.all()).name.keep())
    grid = grid.filter(pl.any_horizontal(pl.all().is_not_null()))
    candidates = [[cell or "" for cell in row] for row in grid.head(MAX_HEADER_SEARCH_ROWS).iter_rows()]
    candidates = candidates or [[""] * grid.width]
    scores = [score_header(row, expected_names, index, matches_next_row=True) for index, row in enumerate(candidates)]
    header_index = scores.index(max(scores))
    header_cells = candidates[header_index]
    is_header = pl.all_horizontal(
        pl.col(name).eq_missing(cell or None) for name, cell in zip(grid.columns, header_cells, strict=True)
    )
    rows = grid.slice(header_index + 1).filter(~is_header)
    is_stray = _find_stray_rows(rows, header_cells)
    notes = diagnose_preamble(table_name, header_index)
    if is_stray.any():
        template = "{table}: rows with values only outside the named columns were skipped ({row_count:,})."
        notes.append(Diagnostic("stray_cells_skipped", template, table=table_name, row_count=int(is_stray.sum())))
    return Table(table_name, apply_header(header_cells, rows.filter(~is_stray).get_columns()), notes)


def _find_stray_rows(rows: pl.DataFrame, header_cells: list[str]) -> pl.Series:
    """Find the rows with values only in unnamed columns in which no row of the table has a value."""
    named_columns = [name for name, cell in zip(rows.columns, header_cells, strict=True) if cell]
    if not named_columns:
        return pl.repeat(False, rows.height, eager=True)
    records = rows.filter(pl.any_horizontal(pl.col(named_columns).is_not_null()))
    table_columns = {*named_columns, *(column.name for column in records if column.count())}
    return rows.select(pl.all_horizontal(pl.col(table_columns).is_null())).to_series()
