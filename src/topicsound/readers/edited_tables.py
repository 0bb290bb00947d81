"""Tables that topicsound wrote and a user edited in a spreadsheet."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from topicsound.corpus.frames import normalize_column_name
from topicsound.errors import InputError
from topicsound.io.tables import unescape_formulas
from topicsound.readers.decoding import recommend_utf8
from topicsound.readers.files import read_tables
from topicsound.readers.sources import iterate_sources


def read_edited_table(path: Path, expected_columns: Sequence[str]) -> pl.DataFrame:
    """Read the first table of a file, whose header has some of `expected_columns`."""
    files = read_tables(iterate_sources(path), set(map(normalize_column_name, expected_columns)), None)
    for note in recommend_utf8(files.notes):
        warnings.warn(note, stacklevel=2)
    if not files.tables:
        raise InputError(f"{path} contains no table. Save it as CSV, Parquet or XLSX.")
    frame = files.tables[0].frame
    return frame if path.suffix.lower() in (".parquet", ".xlsx") else unescape_formulas(frame)
