"""Aggregation of grants that an export repeats once per funder."""

from collections.abc import Sequence

import polars as pl

from topicsound.corpus.frames import find_column
from topicsound.corpus.quantities import parse_amounts
from topicsound.errors import InputError
from topicsound.readers.join_keys import normalize_ids
from topicsound.readers.table import PrimaryTable, Table

_ID_COLUMN = "\0id"  # A name that no input column has.


def aggregate_funders_across_tables(primary_tables: Sequence[PrimaryTable]) -> list[PrimaryTable]:
    """Apply `aggregate_funders` to all tables of a layout together, since a grant's rows may be in several files."""
    tables = list(primary_tables)
    for layout in dict.fromkeys(primary.layout for primary in tables):
        if not layout or not layout.funder_columns:
            continue
        frames_by_index = {
            index: frame
            for index, primary in enumerate(tables)
            if primary.layout is layout
            and (frame := _select_funding(primary.table, layout.columns["id"], layout.funder_columns)) is not None
        }
        if len(frames_by_index) < 2:
            continue
        rows = pl.concat(frames_by_index.values(), how="diagonal_relaxed")
        rows = aggregate_funders(rows.drop(_ID_COLUMN), rows[_ID_COLUMN], layout.funder_columns)
        offset = 0
        for index in frames_by_index:
            table = tables[index].table
            segment = rows.slice(offset, table.frame.height)
            columns = [
                column.alias(find_column(table.frame.columns, [column.name]) or column.name) for column in segment
            ]
            tables[index] = PrimaryTable(table._replace(frame=table.frame.with_columns(columns)), layout)
            offset += table.frame.height
    return tables


def _select_funding(table: Table, id_columns: Sequence[str], funder_columns: Sequence[str]) -> pl.DataFrame | None:
    """Select the ids, the funders and the parsed amounts, or return None if `table` has no ids or no funders."""
    frame = table.frame
    id_column = find_column(frame.columns, id_columns)
    funder_column = find_column(frame.columns, funder_columns[:1])
    if not id_column or not funder_column or frame[funder_column].dtype != pl.String:
        return None
    columns = {_ID_COLUMN: normalize_ids(frame[id_column], table.name), funder_columns[0]: frame[funder_column]}
    for name in funder_columns[1:]:
        if amount_column := find_column(frame.columns, [name]):
            columns[name] = _try_parse_amounts(frame[amount_column])
    return pl.DataFrame(columns)


def aggregate_funders(frame: pl.DataFrame, ids: pl.Series, funder_columns: Sequence[str]) -> pl.DataFrame:
    """Give each row all funders of its grant, weighted by the first numeric amount, and the sum of each amount.

    `funder_columns` are the name of the funder column, followed by the names of the amount columns.
    """
    funder_column = find_column(frame.columns, funder_columns[:1])
    if not funder_column or frame[funder_column].dtype != pl.String:
        return frame
    amount_columns = [column for name in funder_columns[1:] if (column := find_column(frame.columns, [name]))]
    amounts = {name: _try_parse_amounts(frame[name]) for name in amount_columns}
    numeric_columns = [name for name, column in amounts.items() if column.dtype.is_numeric()]

    # Each row without an id is a separate grant, with a negative index.
    grant_index = pl.when(ids.is_null()).then(-1 - pl.int_range(pl.len())).otherwise(ids.rank("dense"))
    funders = frame[funder_column].str.strip_chars().replace("", None)
    rows = pl.DataFrame({"item": funders, **amounts}).with_columns(grant=grant_index)
    amount = pl.col(numeric_columns[0]).fill_null(0) if numeric_columns else pl.col("grant") * 0.0
    contributions = rows.unique(["grant", "item"], keep="first", maintain_order=True).with_columns(
        weight=pl.when(amount.sum().over("grant") > 0).then(amount).otherwise(1.0)
    )
    grants = contributions.group_by("grant").agg(
        pl.struct("item", "weight").filter(pl.col("item").is_not_null()).alias(funder_column),
        *(pl.when(pl.col(name).count() > 0).then(pl.col(name).sum()) for name in numeric_columns),
        *(pl.col(name).str.join("; ") for name in amounts if name not in numeric_columns),
    )
    return frame.with_columns(rows.select("grant").join(grants, "grant", maintain_order="left").drop("grant"))


def _try_parse_amounts(column: pl.Series) -> pl.Series:
    """Parse a column of amounts. If it has an invalid cell, it stays text and raises only when used as a weight."""
    try:
        return pl.Series(parse_amounts(column), nan_to_null=True)
    except InputError:
        return column.cast(pl.String)
