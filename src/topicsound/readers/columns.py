"""Conversion of columns to strings, and detection of the text column in a table that has no known layout."""

from collections.abc import Sequence

import polars as pl

from topicsound.corpus.frames import find_column, format_column_list, normalize_column_name
from topicsound.corpus.items import CLASS_COLUMNS, KEYWORD_COLUMNS, REFERENCE_COLUMNS
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.readers.layouts import BODY_COLUMNS, TITLE_COLUMNS
from topicsound.readers.nested_fields import has_objects
from topicsound.readers.table import Table
from topicsound.text.boilerplate import has_text

_MIN_PROSE_WORDS = 8  # The mean number of words per cell.
_MIN_WORDS_PER_LIST_SEPARATOR = 15
_MIN_LENGTH_RATIO = 2.5  # The longest prose column's mean length over that of the second longest.
_MAX_SAMPLE_ROWS = 2000
_PLACEHOLDER_PREFIX_CHARACTERS = 100
_MAX_PADDING_BYTES = 10


def cast_to_string(column: pl.Series, table_name: str) -> pl.Series:
    """Convert a column of scalars or string lists to strings. Raise an `InputError` for any other type."""
    if column.dtype == pl.List(pl.String):
        return column.list.join(" ")
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise InputError(f"{table_name}: column {column.name!r} has type {column.dtype}; expected a column of text.")
    if column.dtype.is_float():  # pandas converts an integer column to floats if a value is missing.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def nullify_placeholders(texts: pl.Series) -> pl.Series:
    """Replace blank cells and placeholders such as "[No abstract available]" with null."""
    # has_text copies its input to trim it, but examines only the start. A prefix is equivalent unless it is padded.
    prefixes = texts.str.head(_PLACEHOLDER_PREFIX_CHARACTERS)
    is_padded = prefixes.str.len_bytes() - prefixes.str.strip_chars().str.len_bytes() > _MAX_PADDING_BYTES
    return pl.select(pl.when(has_text(texts.zip_with(is_padded, prefixes))).then(texts)).to_series()


def has_text_column(frame: pl.DataFrame, text_columns: Sequence[str] = ()) -> bool:
    """Return whether `frame` has the last of `text_columns`, a column named like an abstract, or a prose column."""
    return bool(find_column(frame.columns, [*text_columns[-1:], *BODY_COLUMNS]) or _measure_prose_columns(frame))


def detect_text_column(table: Table) -> str:
    """Return the column that is named like an abstract, or else the prose column that is by far the longest.

    Raise an `InputError` that lists the candidates if there is no such column.
    """
    columns = table.frame.columns
    if table.has_file_ids:  # A side table may have added a column that is named like an abstract.
        return "text"
    if body_column := find_column(columns, BODY_COLUMNS):
        return body_column
    mean_lengths = _measure_prose_columns(table.frame)
    if not mean_lengths:
        title_hint = " To model only the titles, pass their column." if find_column(columns, TITLE_COLUMNS) else ""
        message = Message(
            "{table} has no column named abstract or text.{title_hint} Pass one as {param:text}: {columns}.",
            table=table.name,
            title_hint=title_hint,
            columns=format_column_list(columns),
        )
        raise InputError(message, parameter="text")

    longest_column, *other_columns = mean_lengths
    if other_columns and mean_lengths[longest_column] < _MIN_LENGTH_RATIO * mean_lengths[other_columns[0]]:
        message = Message(
            "{table} has several columns of text. Pass one or more as {param:text}: {candidates}.",
            table=table.name,
            candidates=", ".join(f"{name[:40]} (about {length:.0f} words)" for name, length in mean_lengths.items()),
        )
        raise InputError(message, parameter="text")
    if len(longest_column.split()) >= _MIN_PROSE_WORDS:
        raise InputError(f"{table.name} has no header row. Add a first line that names the columns, one of them text.")
    return longest_column


def _measure_prose_columns(frame: pl.DataFrame) -> dict[str, float]:
    """Return the mean word count of each column of prose, in descending order. Titles, lists and JSON are not."""
    mean_lengths = {}
    for column in frame.gather_every(frame.height // _MAX_SAMPLE_ROWS + 1):
        name = normalize_column_name(column.name)
        is_list = name in (*REFERENCE_COLUMNS, *KEYWORD_COLUMNS, *CLASS_COLUMNS)
        if column.dtype != pl.String or is_list or "title" in name or has_objects(column.drop_nulls().head(1)):
            continue
        word_count = int(column.str.count_matches(r"\p{L}{2,}\s|\p{Han}{2}").sum())
        separator_count = int(column.str.count_matches(r"[;|]").sum())
        is_long = word_count >= _MIN_PROSE_WORDS * max(1, column.count())
        if is_long and separator_count < word_count / _MIN_WORDS_PER_LIST_SEPARATOR:
            mean_lengths[column.name] = word_count / len(column)
    return dict(sorted(mean_lengths.items(), key=lambda item: -item[1]))
