"""Parsers of the files that MALLET's ``train-topics`` command writes. `path` is used only in error messages."""

import io
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from topicsound.errors import InputError
from topicsound.importers.records import MIN_ALPHA, DocTopicData, TopicWordData
from topicsound.importers.tables import parse_numeric_column
from topicsound.models.base import MAX_TOPICS

TOOL_NAME = "MALLET"

_DEFAULT_BETA = 0.01  # MALLET's default
_NUMBER_PATTERN = r"[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?"
_TOPIC_INDEX_PATTERN = r"^[0-9]{1,4}$"
_UNUSED_SEPARATOR = "\x1f"  # makes the CSV reader return each line as one field


def is_doc_topics_format(text: str) -> bool:
    return re.match(rf"#doc|0\t[^\t\n]+\t{_NUMBER_PATTERN}\t", text) is not None


def parse_doc_topics(text: str, path: Path) -> DocTopicData:
    """Parse the output of ``--output-doc-topics``.

    A line has a document's index and name, followed by every topic's proportion (the dense layout) or by pairs of a
    topic index and a proportion (the sparse layout).
    """
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    fields = pl.Series(lines, dtype=pl.String).str.strip_chars_end().str.split("\t")
    ids = fields.list.get(1, null_on_oob=True).fill_null("").to_list()
    cells = pl.DataFrame({"text": fields.list.slice(2)}).with_row_index("row").explode("text").drop_nulls()
    if cells.is_empty():
        raise InputError(f"{path} contains no topic proportions. Write it again with MALLET.")
    values = parse_numeric_column(cells["text"], path).to_numpy()
    row_indices = cells["row"].to_numpy()
    row_lengths = np.bincount(row_indices, minlength=len(ids))

    has_even_rows = not (row_lengths % 2).any()
    if has_even_rows and cells["text"].gather_every(2).str.contains(_TOPIC_INDEX_PATTERN).all():
        topic_indices = values[::2].astype(int)
        shape = (len(ids), int(topic_indices.max()) + 1)
        return DocTopicData(ids, sparse.coo_array((values[1::2], (row_indices[::2], topic_indices)), shape).toarray())

    is_ragged = row_lengths != row_lengths[0]
    if is_ragged.any():
        row_index = int(is_ragged.argmax())
        raise InputError(
            f"In {path}, the number of values is {row_lengths[row_index]} for document {row_index} and "
            f"{row_lengths[0]} for document 0, so a line is truncated. Write the file again with MALLET."
        )
    return DocTopicData(ids, values.reshape(len(ids), -1))


def parse_topics(text: str, path: Path, min_topic_count: int) -> TopicWordData | None:
    """Parse a state, word weights or word-topic counts file. Return None if `text` has none of these formats.

    A counts file omits unused topics, so its matrix is padded to `min_topic_count` rows.
    """
    if text.startswith("#doc source pos"):
        return _parse_state(text, path)
    if re.match(rf"0\t[^\t\n]+\t{_NUMBER_PATTERN}\r?\n", text):
        return _parse_word_weights(text, path)
    if re.match(r"0 \S+ [0-9]+:[0-9]+", text):
        return _parse_word_topic_counts(text, path, min_topic_count)
    return None


def _parse_state(text: str, path: Path) -> TopicWordData:
    """Parse the output of ``--output-state``: a header, and one line per token that ends with its word and topic."""
    header = re.match(r"#doc.*\n#alpha : (?P<alpha>.*)\n#beta : (?P<beta>.*)\n", text)
    if not header:
        raise InputError(f"{path} has no #alpha and #beta header lines. Write the state file again with MALLET.")
    alpha = _parse_prior(header["alpha"], path)
    beta = _parse_prior(header["beta"], path)
    lines = _parse_delimited(text[header.end() :], path, _UNUSED_SEPARATOR, {"line": pl.String})["line"]
    assignments = lines.str.extract_groups(r"(?<word>\S+) (?<topic>\S+)\s*$").struct.unnest()
    entries = assignments.group_by("word", "topic").len("weight")
    counts = _pivot_entries(entries, path, min_topic_count=len(alpha))
    return TopicWordData(counts.vocabulary, counts.topic_word + beta[:1], alpha.clip(MIN_ALPHA))


def _parse_word_weights(text: str, path: Path) -> TopicWordData:
    """Parse the output of ``--topic-word-weights-file``: one line per topic and word, whose weight includes beta."""
    entries = _parse_delimited(text, path, "\t", {"topic": pl.Int64, "word": pl.String, "weight": pl.String})
    return _pivot_entries(entries, path)


def _parse_word_topic_counts(text: str, path: Path, min_topic_count: int) -> TopicWordData:
    """Parse the output of ``--word-topic-counts-file``: lines of an index, a word and ``topic:count`` pairs."""
    line = pl.col("line")
    entries = (
        pl.DataFrame({"line": text.strip().splitlines()})
        .select(word=line.str.extract(r"^\S+ (\S+)"), pair=line.str.replace(r"^\S+ \S+", "").str.extract_all(r"\S+"))
        .explode("pair")
        .drop_nulls()
        .with_columns(pl.col("pair").str.split_exact(":", 1).struct.rename_fields(["topic", "weight"]))
        .unnest("pair")
    )
    counts = _pivot_entries(entries, path, min_topic_count)
    return TopicWordData(counts.vocabulary, counts.topic_word + _DEFAULT_BETA)  # the file does not record beta


def _parse_prior(text: str, path: Path) -> NDArray[np.float64]:
    return parse_numeric_column(pl.Series(text.split(), dtype=pl.String), path).to_numpy()


def _parse_delimited(text: str, path: Path, separator: str, schema: Mapping[str, type[pl.DataType]]) -> pl.DataFrame:
    try:
        return pl.read_csv(
            io.StringIO(text.strip()), has_header=False, separator=separator, quote_char=None, schema=schema
        )
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{path} is corrupt ({str(error).splitlines()[0]}). Write it again with MALLET.") from None


def _pivot_entries(entries: pl.DataFrame, path: Path, min_topic_count: int = 0) -> TopicWordData:
    """Convert the columns "topic", "word" and "weight" to a dense matrix, with the words in sorted order."""
    weights = parse_numeric_column(entries["weight"], path).to_numpy()
    topics = parse_numeric_column(entries["topic"], path)
    if entries["word"].has_nulls() or not topics.is_between(0, MAX_TOPICS - 1).all():
        raise InputError(
            f"{path} has a line without a word, or with a topic index outside 0 to {MAX_TOPICS - 1}. "
            "Write it again with MALLET."
        )
    vocabulary = entries["word"].unique().sort()
    topic_indices = topics.to_numpy().astype(int)
    word_indices = entries["word"].cast(pl.Enum(vocabulary)).to_physical().to_numpy()
    shape = (max(min_topic_count, topic_indices.max() + 1), len(vocabulary))
    topic_word = sparse.coo_array((weights, (topic_indices, word_indices)), shape).toarray()
    return TopicWordData(vocabulary.to_list(), topic_word)
