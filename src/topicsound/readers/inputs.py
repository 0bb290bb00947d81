"""Loading of the tables in a list of paths and in-memory tables."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from topicsound.readers.file_keys import is_file_list
from topicsound.readers.files import ParsedFiles, read_tables
from topicsound.readers.input_names import compute_input_names, find_common_directory
from topicsound.readers.python_objects import convert_to_tables
from topicsound.readers.sources import Source, iterate_sources
from topicsound.readers.table import Table
from topicsound.readers.wrapped_records import unwrap_records


def load_tables(inputs: Sequence[Any], expected_names: Collection[str], encoding: str | None) -> ParsedFiles:
    """Convert the in-memory tables in `inputs`, which `list_inputs` returned, followed by the tables of its files."""
    frame_tables = convert_to_tables(inputs, expected_names)
    paths = [item for item in inputs if isinstance(item, Path)]
    names = compute_input_names(paths)

    def iterate_files() -> Iterator[Source]:
        return (file for path in paths for file in iterate_sources(path, names[path]))

    files = read_tables(iterate_files(), expected_names, encoding)
    if files.skipped_files and any(is_file_list(table, pl.Series(files.skipped_files)) for table in files.tables):
        # The plain text files were skipped as the READMEs of an export, but they are the table's documents.
        skipped_names = set(files.skipped_files)
        texts = read_tables((file for file in iterate_files() if file.name in skipped_names), expected_names, encoding)
        files = ParsedFiles([*files.tables, *texts.tables], texts.skipped_files, [*files.notes, *texts.notes])
    tables = [_shorten_file_ids(table, set(names.values())) if table.has_file_ids else table for table in files.tables]
    return files._replace(tables=[unwrap_records(table) for table in [*frame_tables, *tables]])


def _shorten_file_ids(table: Table, input_names: set[str]) -> Table:
    """Remove the common directory from the ids of text files that were passed one by one.

    The ids, and therefore the corpus's fingerprint, then do not depend on the location of a side table.
    """
    ids = table.frame["id"]
    if not input_names.issuperset(ids):
        return table
    prefix = find_common_directory(map(Path, ids)).as_posix() + "/"
    return table._replace(frame=table.frame.with_columns(ids.str.strip_prefix(prefix)))
