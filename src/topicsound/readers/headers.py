"""Scoring of candidate header rows, for delimited files and workbooks that have titles or notes above the header."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from topicsound.corpus.frames import deduplicate_names, normalize_column_name
from topicsound.diagnostics import Diagnostic

MAX_HEADER_SEARCH_ROWS = 100
_MAX_COLUMN_NAME_CHARACTERS = 150


class HeaderScore(NamedTuple):
    """A sort key. The candidate with the highest score is the header."""

    expected_name_count: int
    """Capped at 2, so that the earliest row with two expected names wins."""
    is_tabular: bool
    negated_row_index: int
    filled_cell_count: int


def has_expected_name(cells: Sequence[str], expected_names: Collection[str]) -> bool:
    """Return whether a row has one of the normalized `expected_names`, and no cell that is too long for a name."""
    if any(len(cell) > _MAX_COLUMN_NAME_CHARACTERS for cell in cells):
        return False
    return any(normalize_column_name(cell) in expected_names for cell in cells)


def score_header(
    cells: Sequence[str], expected_names: Collection[str], row_index: int, *, matches_next_row: bool
) -> HeaderScore:
    """Score a candidate header. `matches_next_row` is whether the next row has the same number of cells."""
    expected_name_count = 0
    if has_expected_name(cells, expected_names):
        expected_name_count = len(set(map(normalize_column_name, cells)).intersection(expected_names))
    filled_cell_count = sum(bool(cell.strip()) for cell in cells)
    return HeaderScore(
        expected_name_count=min(expected_name_count, 2),
        is_tabular=filled_cell_count > 1 and (expected_name_count > 0 or matches_next_row),
        negated_row_index=-row_index,
        filled_cell_count=filled_cell_count,
    )


def apply_header(header_cells: Sequence[str], columns: Sequence[pl.Series]) -> pl.DataFrame:
    """Name the columns after the header's cells, and drop those that have neither a name nor a value."""
    names = deduplicate_names(cell.strip() or f"column {number}" for number, cell in enumerate(header_cells, 1))
    return pl.DataFrame(
        [
            column.alias(name)
            for column, name, cell in zip(columns, names, header_cells, strict=True)
            if cell.strip() or column.count()
        ]
    )


def diagnose_preamble(table_name: str, line_count: int) -> list[Diagnostic]:
    """Report the `line_count` non-blank lines above the header, if there are any."""
    if not line_count:
        return []
    template = "{table}: lines above the header were skipped ({line_count:,})."
    return [Diagnostic("preamble_skipped", template, severity="info", table=table_name, line_count=line_count)]
