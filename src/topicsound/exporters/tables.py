"""The layout of the exported tables of records."""

import json

import polars as pl

from topicsound.corpus.frames import deduplicate_names

# Numbers that survive conversion: no leading or trailing zero, and at most 15 digits on each side of the point.
_INTEGER_PATTERN = r"-?(?:0|[1-9][0-9]{0,14})"
_DECIMAL_PATTERN = rf"{_INTEGER_PATTERN}(?:\.[0-9]{{0,14}}[1-9])?"


def build_metadata_table(ids: pl.Series, metadata: pl.DataFrame) -> pl.DataFrame:
    """Put `ids` before the metadata, with flat types and unique column names."""
    columns = [ids, *map(_flatten_column, metadata)]
    names = deduplicate_names(column.name for column in columns)
    return pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])


def _flatten_column(column: pl.Series) -> pl.Series:
    """Join the items of a list with semicolons, and serialise other values that CSV cannot hold as JSON."""
    if isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
        return column.cast(pl.List(pl.String)).list.join("; ")
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        cells = [
            None if cell is None else json.dumps(cell, ensure_ascii=False, default=str) for cell in column.to_list()
        ]
        return pl.Series(column.name, cells, pl.String)
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    return column


def cast_numeric_columns(metadata_table: pl.DataFrame) -> pl.DataFrame:
    """Convert the string columns that hold only numbers, except the ids. Text files are read without types."""
    for column in metadata_table.select(pl.col(pl.String)).get_columns()[1:]:
        for pattern, dtype in ((_INTEGER_PATTERN, pl.Int64), (_DECIMAL_PATTERN, pl.Float64)):
            if column.count() and column.str.contains(f"^{pattern}$").all():
                metadata_table = metadata_table.with_columns(column.cast(dtype))
                break
    return metadata_table
