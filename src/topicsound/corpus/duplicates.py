"""Deduplication: grouping the records that describe one work, and the works that have one text."""

import hashlib
import re
from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.corpus.citations import extract_doi, normalize_titles
from topicsound.corpus.components import label_components
from topicsound.corpus.frames import find_column, has_value
from topicsound.text.words import WordSequences

_MIN_TITLE_CHARS = 15  # shorter titles, such as "Editorial" and "Introduction", do not identify a work
_MAX_BLOCK_WORKS = 8  # with one DOI, title or text; larger blocks are not compared approximately
_IDENTIFIER_COLUMNS = ("doi", "own_id")
_WORD_PATTERN = re.compile(r"[^\W\u3040-\u9fff]+|\w")  # each Chinese or Japanese character is a word
_SHINGLE_LENGTH = 3
_MIN_SHORTER_TEXT_OVERLAP = 0.75
_MIN_LONGER_TEXT_OVERLAP = 0.15


class RecordGroups(NamedTuple):
    """The representatives of each record. Each member of the tuple has one element per record."""

    work_rows: NDArray[np.int64]
    """The row of the record that represents the same work."""
    text_rows: NDArray[np.int64]
    """The row of the record whose text is trained on, among the works with the same text or patent family."""
    text_digests: pl.Series
    """The digest of the record's words and numbers, or null if it has none."""

    @property
    def is_work_representative(self) -> NDArray[np.bool_]:
        return self.work_rows == np.arange(len(self.work_rows))

    @property
    def is_text_representative(self) -> NDArray[np.bool_]:
        return self.text_rows == np.arange(len(self.text_rows))


def group_records(
    fields: pl.DataFrame, metadata: pl.DataFrame, words: WordSequences, earlier_count: int = 0
) -> RecordGroups:
    """Group the records by work and by text.

    A group's representative has the longest text, among the first `earlier_count` records if it has any of those.
    """
    table = _build_match_table(fields, metadata, words)
    priority_order = table.sort("word_count", "digest", "row", descending=[True, False, False])["row"].to_numpy()
    priority_order = priority_order[np.argsort(priority_order >= earlier_count, kind="stable")]
    work_rows = _select_representatives(_label_works(table, metadata), priority_order)
    works = table.filter(work_rows == np.arange(table.height), pl.col("digest").is_not_null())
    text_edges = np.concatenate([_link_equal_rows(works, "digest"), _link_equal_rows(works, "family")])
    text_rows = _select_representatives(label_components(table.height, text_edges), priority_order)[work_rows]
    return RecordGroups(work_rows, text_rows, table["digest"])


def _build_match_table(fields: pl.DataFrame, metadata: pl.DataFrame, words: WordSequences) -> pl.DataFrame:
    """Add to `fields` the normalised columns by which records are matched."""
    words = words.remove_punctuation()
    digests = [
        hashlib.sha256(words.codes[start:end].data).digest() if end > start else None
        for start, end in pairwise(words.offsets.tolist())
    ]
    # Databases append a translation or the original title in brackets.
    titles = fields["title"].str.replace(r"(\w)[.;]? *\[[^\]]*\]\.?$", "${1}").str.replace_all("<[^<>]*>", "")
    titles = normalize_titles(titles)
    return fields.with_row_index("row").with_columns(
        digest=pl.Series(digests, dtype=pl.Binary),
        word_count=np.diff(words.offsets),
        doi=extract_doi(_get_string_column(metadata, "doi", fields.height)),
        title=pl.when(titles != "").then(titles),
        long_title=pl.when(titles.str.len_chars() >= _MIN_TITLE_CHARS).then(titles),
        family=_get_string_column(metadata, "docdb family id", fields.height).replace("0", None),
        origin=pl.coalesce("database", "file"),
    )


def _get_string_column(metadata: pl.DataFrame, name: str, n_rows: int) -> pl.Series:
    """Get a column as strings, or `n_rows` nulls if it is missing, nested or binary."""
    column_name = find_column(metadata.columns, [name])
    if column_name and not metadata[column_name].dtype.is_nested() and metadata[column_name].dtype != pl.Binary:
        return metadata[column_name].cast(pl.String)
    return pl.repeat(None, n_rows, dtype=pl.String, eager=True)


def _label_works(table: pl.DataFrame, metadata: pl.DataFrame) -> NDArray[np.int32]:
    """Label each record with its work.

    An id, a DOI and a title only select candidates, whose texts must then match: the chapters of a book have one DOI,
    the paragraphs of a report have one id and one title, and two files may both number their records from 1.
    """
    edges = [_link_equal_rows(table, identifier, "digest") for identifier in _IDENTIFIER_COLUMNS]
    # Records without ids are duplicates if their texts and all their metadata are equal.
    records_without_ids = table.filter(pl.col("own_id").is_null(), pl.col("digest").is_duplicated())
    if records_without_ids.height:
        metadata_hashes = metadata[records_without_ids["row"]].hash_rows() if metadata.width else pl.lit(0)
        hashed_records = records_without_ids.with_columns(metadata_hash=metadata_hashes)
        edges.append(_link_equal_rows(hashed_records, "digest", "metadata_hash"))
    for match_records in (_match_by_id_and_title, _match_across_origins, _match_missing_texts):
        labeled_table = table.with_columns(work=label_components(table.height, np.concatenate(edges)))
        edges.append(np.array(list(match_records(labeled_table)), np.int64).reshape(-1, 2))
    return label_components(table.height, np.concatenate(edges))


def _link_equal_rows(table: pl.DataFrame, *key_columns: str) -> NDArray[np.int64]:
    """Return edges, of shape (n_edges, 2), from each row to the first row with the same non-null keys."""
    edges = table.drop_nulls(key_columns).select("row", first_row=pl.col("row").first().over(key_columns))
    return edges.filter(pl.col("row") != pl.col("first_row")).to_numpy().astype(np.int64)


def _select_representatives(labels: NDArray[np.int32], priority_order: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return for each row the first row in `priority_order` that has the same label."""
    first_indices = np.unique(labels[priority_order], return_index=True)[1]
    return priority_order[first_indices][labels].astype(np.int64)


def _match_by_id_and_title(table: pl.DataFrame) -> Iterator[tuple[int, int]]:
    """Yield the pairs of rows that have one identifier, one title, and versions of one text."""
    for identifier in _IDENTIFIER_COLUMNS:
        keys = [identifier, "long_title"]
        blocks = table.drop_nulls([*keys, "text"]).filter(_has_comparable_work_count(keys))
        # A database has one record per work, so two exports describe the same work even if their abstracts differ.
        is_one_work = pl.col("database").is_not_null().all().over(keys) & _has_one_work_per("file", keys)
        yield from _link_equal_rows(blocks.filter(is_one_work), *keys).tolist()
        yield from _match_similar_texts(blocks.filter(~is_one_work), keys)


def _match_across_origins(table: pl.DataFrame) -> Iterator[tuple[int, int]]:
    """Yield the pairs of rows from different databases or files that describe one work.

    Each database has its own ids and its own version of the text, so records are blocked by DOI, title or digest, and
    the texts within a block are compared approximately.
    """
    if table["origin"].n_unique() <= 1:
        return
    for key in ("doi", "title", "digest"):
        candidates = table if key == "doi" else table.drop_nulls("database")
        blocks = candidates.drop_nulls([key, "text"]).filter(
            _has_comparable_work_count([key]),
            # Several works from one origin are distinct, such as the renewals of a grant or the chapters of a book.
            _has_one_work_per("origin", [key]),
            pl.col("doi").drop_nulls().n_unique().over(key) <= 1,
        )
        yield from _match_similar_texts(blocks, [key])


def _match_missing_texts(table: pl.DataFrame) -> Iterator[tuple[int, int]]:
    """Yield the pairs of rows that join each record without a text to the only work with its identifier and title."""
    for identifier in _IDENTIFIER_COLUMNS:
        keys = [identifier, "long_title"]
        candidates = table.drop_nulls(keys).filter(pl.col("text").is_null().any().over(keys))
        work_count = pl.col("work").filter(pl.col("text").is_not_null()).n_unique().over(keys)
        yield from _link_equal_rows(candidates.filter(work_count <= 1), *keys).tolist()


def _has_comparable_work_count(keys: list[str]) -> pl.Expr:
    return pl.col("work").n_unique().over(keys).is_between(2, _MAX_BLOCK_WORKS)


def _has_one_work_per(column: str, keys: list[str]) -> pl.Expr:
    return pl.col("work").n_unique().over(*keys, column).max().over(keys) == 1


def _match_similar_texts(table: pl.DataFrame, keys: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the pairs of rows that have the same `keys` and nearly the same text. One row stands for each work."""
    works = table.sort("word_count", "digest", descending=True).unique([*keys, "work"], keep="first")
    for rows, texts in works.group_by(keys).agg("row", "text").select("row", "text").iter_rows():
        shingle_sets = [_extract_shingles(text) for text in texts]
        for first, second in combinations(range(len(rows)), 2):
            if _is_near_duplicate(shingle_sets[first], shingle_sets[second]):
                yield rows[first], rows[second]


def _extract_shingles(text: str) -> set[tuple[str, ...]]:
    """Extract the word n-grams of a text. Different texts on one subject share words, but few n-grams."""
    words = _WORD_PATTERN.findall(text.lower())
    return set(zip(*(words[start:] for start in range(_SHINGLE_LENGTH)), strict=False)) or {tuple(words)}


def _is_near_duplicate(first: set[tuple[str, ...]], second: set[tuple[str, ...]]) -> bool:
    """Return whether two texts' shingles match, allowing for truncation or an added copyright notice."""
    shorter_size, longer_size = sorted([len(first), len(second)])
    return len(first & second) >= max(_MIN_SHORTER_TEXT_OVERLAP * shorter_size, _MIN_LONGER_TEXT_OVERLAP * longer_size)


def merge_metadata(metadata: pl.DataFrame, work_rows: NDArray[np.int64], outdated_count: int = 0) -> pl.DataFrame:
    """Fill each missing value of a work's representative from the first record of the work that has a value.

    The values of the first `outdated_count` records count as missing, unless no later record of the work has one.
    """
    rows = np.arange(len(work_rows))
    if (work_rows == rows).all() or not metadata.width:
        return metadata
    columns = []
    for column in metadata:
        is_present = has_value(column).to_numpy() & (rows >= outdated_count)
        representatives, first_indices = np.unique(work_rows[is_present], return_index=True)
        fallback_rows = rows.copy()
        fallback_rows[representatives] = rows[is_present][first_indices]
        columns.append(column.gather(np.where(is_present, rows, fallback_rows)))
    return pl.DataFrame(columns)


def find_conflicting_columns(metadata: pl.DataFrame, work_rows: NDArray[np.int64], files: pl.Series) -> list[str]:
    """Find the columns in which one file has different values for one work.

    Differences between files are not conflicts, because the files may have been exported at different times.
    """
    duplicated_rows = np.flatnonzero(np.bincount(work_rows)[work_rows] > 1)
    if not (len(duplicated_rows) and metadata.width):
        return []
    keys = pl.DataFrame({"work": work_rows[duplicated_rows], "file": files[duplicated_rows]})
    conflicting_columns = []
    for column in metadata[duplicated_rows]:
        values = keys.with_columns(value=column).filter(has_value(column))
        if values.n_unique() > values.n_unique(["work", "file"]):
            conflicting_columns.append(column.name)
    return conflicting_columns
