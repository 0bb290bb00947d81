"""Files of document embeddings."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs

from topicsound.corpus.frames import find_column, normalize_column_name
from topicsound.corpus.numbers import parse_numbers, strip_zero_fractions
from topicsound.errors import InputError
from topicsound.readers.edited_tables import read_edited_table
from topicsound.readers.layouts import ID_COLUMNS

_LAYOUT_HINT = "Provide a column id, and either one column of vectors or numbered columns such as dim_0 and dim_1."


class EmbeddingFile(NamedTuple):
    ids: list[Any] | None
    """None for a NumPy file, whose rows are in the order of the documents."""
    matrix: Any


def read_embedding_file(path: Path) -> EmbeddingFile:
    """Read a NumPy array, or a table with ids."""
    if path.suffix.lower() == ".npy":
        try:
            return EmbeddingFile(None, np.load(path, allow_pickle=False))
        except (ValueError, EOFError) as error:
            raise InputError(f"{path} is not an array of numbers ({error}). Save it again with numpy.save.") from None
    table = read_edited_table(path, [*ID_COLUMNS, "embedding"])
    id_column = find_column(table.columns, ID_COLUMNS)
    if id_column is None:
        raise InputError(f"{path} has no column of ids. {_LAYOUT_HINT}", parameter="document_embeddings")
    ids = strip_zero_fractions(table[id_column].cast(pl.String).str.strip_chars()).to_list()
    return EmbeddingFile(ids, _extract_matrix(table.drop(id_column), path))


def _extract_matrix(table: pl.DataFrame, path: Path) -> Any:
    vector_columns = table.select(cs.list(cs.float()) | cs.array(cs.float()))
    if vector_columns.width == 1:
        return list(vector_columns.to_series().cast(pl.List(pl.Float32)).to_numpy())
    if len(names := _find_dimension_columns(table.columns)) < 2:
        raise InputError(f"{path} has no columns of embeddings. {_LAYOUT_HINT}", parameter="document_embeddings")
    numbers = [parse_numbers(table[name]) for name in names]
    for name, column in zip(names, numbers, strict=True):
        if column.has_nulls():
            row = column.is_null().arg_true()[0]
            raise InputError(
                f"In {path}, record {row + 1:,} has {table[name][row] or ''!r:.40} in the column {name!r:.40}; "
                "expected a number. Save the embeddings again, preferably as Parquet.",
                parameter="document_embeddings",
            )
    return pl.DataFrame(numbers).to_numpy()


def _find_dimension_columns(columns: Sequence[str]) -> list[str]:
    """Find the longest series of numbered columns, in order of number. Others, such as a year, are metadata."""
    series: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for name in columns:
        if match := re.fullmatch(r"(\D*)([0-9]{1,9})", normalize_column_name(name)):
            series[match[1]].append((int(match[2]), name))
    longest: list[tuple[int, str]] = max(series.values(), key=len, default=[])
    return [name for _, name in sorted(longest)]
