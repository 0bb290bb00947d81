"""Readers of document-topic and topic-word tables, in any table format."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.corpus.frames import find_column, normalize_column_name
from topicsound.corpus.numbers import parse_numbers
from topicsound.errors import InputError
from topicsound.importers.records import DocTopicData, TopicWordData
from topicsound.io.tables import unescape_formulas
from topicsound.readers.decoding import convert_to_utf8
from topicsound.readers.delimited import parse_delimited
from topicsound.readers.edited_tables import read_edited_table
from topicsound.readers.layouts import ID_COLUMNS
from topicsound.readers.sources import iterate_sources

_WORD_COLUMNS = ("word", "term", "token", "vocabulary", "vocab")
_FIRST_TOPIC_COLUMNS = ("topic_0", "topic_1")  # these help the table reader to detect the header row
_TOPIC_INDEX_COLUMNS = ("topic", "column 1", "index", "id")  # "column 1" is the reader's name for an unnamed column
_TOPIC_COLUMN_PATTERNS = (r"(?:topic[ .]?)?[0-9]+", r"[vx][0-9]+")  # R generates the names topic.1, V1 and X1
_PLAIN_TEXT_COLUMNS = ["text"]  # of the table with one document per line
_MAX_DISPLAYED_CELL_LENGTH = 40


def read_doc_topic_table(path: Path) -> DocTopicData:
    """Read a table with one row per document, an id column, and one column per topic."""
    table = _read_table(path, [*ID_COLUMNS, *_FIRST_TOPIC_COLUMNS])
    id_column = _find_label_column(table, ID_COLUMNS)
    return DocTopicData(_parse_labels(table[id_column]), _parse_topic_columns(table.drop(id_column), path))


def read_topic_word_table(path: Path, n_topics: int) -> TopicWordData:
    """Read a table with one row per word, or one row per topic. The table's shape determines its orientation."""
    table = _read_table(path, [*_WORD_COLUMNS, *_FIRST_TOPIC_COLUMNS])
    has_topic_rows = table.height == n_topics and table.width > n_topics + 1
    if has_topic_rows:
        if normalize_column_name(table.columns[0]) in _TOPIC_INDEX_COLUMNS:
            table = table.drop(table.columns[0])
        return TopicWordData(table.columns, _parse_matrix(table, path))
    word_column = _find_label_column(table, _WORD_COLUMNS)
    return TopicWordData(_parse_labels(table[word_column]), _parse_topic_columns(table.drop(word_column), path).T)


def parse_numeric_column(column: pl.Series, path: Path) -> pl.Series:
    """Convert a column of the file at `path` to Float64. Raise `InputError` if a cell is not a number."""
    numbers = parse_numbers(column)
    if numbers.has_nulls():
        invalid_cell = column.filter(numbers.is_null())[0]
        cell_text = "" if invalid_cell is None else str(invalid_cell)[:_MAX_DISPLAYED_CELL_LENGTH]
        raise InputError(
            f"{path} contains {cell_text!r} where a number is expected. Keep only the ids or words, and the numbers."
        )
    return numbers


def _read_table(path: Path, expected_columns: Sequence[str]) -> pl.DataFrame:
    """Read a table. A file that the readers detect as plain text is parsed as delimited text, as a CSV file is."""
    table = read_edited_table(path, expected_columns)
    if table.columns != _PLAIN_TEXT_COLUMNS:
        return table
    source = next(iterate_sources(path))
    data = convert_to_utf8(source.data, source.name, None).data
    expected_names = set(map(normalize_column_name, expected_columns))
    return unescape_formulas(parse_delimited(data, source.name, expected_names).frame)


def _find_label_column(table: pl.DataFrame, candidate_names: Sequence[str]) -> str:
    """Find the column of ids or words by name. The default is the first column."""
    return find_column(table.columns, candidate_names) or table.columns[0]


def _parse_labels(column: pl.Series) -> list[str]:
    return column.cast(pl.String).fill_null("").str.strip_chars().to_list()


def _parse_topic_columns(table: pl.DataFrame, path: Path) -> NDArray[np.float64]:
    """Parse a table, without its label column, to a matrix of shape (rows, topics). A blank row becomes zeros.

    If at least two columns have names such as "topic_3", "V3" or "3", only those are used, in numerical order.
    """
    for pattern in _TOPIC_COLUMN_PATTERNS:
        numbered_columns = [name for name in table.columns if re.fullmatch(pattern, normalize_column_name(name))]
        if len(numbered_columns) > 1:
            table = table.select(sorted(numbered_columns, key=lambda name: int(re.sub(r"\D", "", name))))
            break
    if table.width < 2:
        raise InputError(
            f"{path} has fewer than 2 topic columns. It needs a header row, a column of ids or words, and one column "
            "per topic."
        )
    table = table.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    is_blank = table.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()
    matrix = np.zeros(table.shape)
    matrix[~is_blank] = _parse_matrix(table.filter(~is_blank), path)
    return matrix


def _parse_matrix(table: pl.DataFrame, path: Path) -> NDArray[np.float64]:
    return np.column_stack([parse_numeric_column(column, path).to_numpy() for column in table])
