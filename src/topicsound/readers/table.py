"""The table that every parser returns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from topicsound.corpus.frames import normalize_column_name, to_frame
from topicsound.diagnostics import Diagnostic
from topicsound.errors import InputError
from topicsound.readers.layouts import Layout

MAX_COLUMNS = 10_000
MAX_CELLS = 500_000_000


class Table(NamedTuple):
    """A parsed file, a workbook's sheet or a data frame."""

    name: str
    frame: pl.DataFrame
    notes: Sequence[Diagnostic] = ()
    is_optional: bool = False
    """Whether it was found in a directory, an archive or a workbook, so that it is skipped if it cannot be used."""

    @property
    def has_file_ids(self) -> bool:
        """Whether each row is a plain text file, with its path in the column ``id`` and its content in ``text``."""
        return any(note.code == "files_as_documents" for note in self.notes)


class PrimaryTable(NamedTuple):
    """A table whose rows are records, and its layout if that is known."""

    table: Table
    layout: Layout | None


def validate_shape(table_name: str, row_count: int, column_count: int) -> None:
    """Raise an `InputError` if a table exceeds `MAX_COLUMNS` or `MAX_CELLS`."""
    if column_count > MAX_COLUMNS:
        raise InputError(f"{table_name} has over {MAX_COLUMNS:,} columns or keys. Export only the required fields.")
    if row_count * column_count > MAX_CELLS:
        raise InputError(f"{table_name} has over {MAX_CELLS:,} cells. Split it, or export only the required fields.")


def build_frame(file_name: str, records: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    """Build a frame with one row per record. Keys with the same normalized name share a column."""
    records = list(records)
    if not records:
        raise InputError(f"{file_name} is empty. Export it again, with the records.")
    names_by_normalized_key: dict[str, str] = {}
    names_by_key = {
        key: names_by_normalized_key.setdefault(normalize_column_name(key), key)
        for key in dict.fromkeys(key for record in records for key in record)
    }
    column_names = list(names_by_normalized_key.values()) or ["text"]
    validate_shape(file_name, len(records), len(column_names))
    columns: dict[str, list[Any]] = {name: [None] * len(records) for name in column_names}
    for row_index, record in enumerate(records):
        for key, value in record.items():
            cells = columns[names_by_key[key]]
            if cells[row_index] is not None:
                raise InputError(
                    f"{file_name}, record {row_index + 1}: the key {key!r} differs from another only in letter case "
                    "or spacing. Rename one of them."
                )
            cells[row_index] = value
    return to_frame(columns)
