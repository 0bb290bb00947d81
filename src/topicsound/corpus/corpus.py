"""The corpus: documents as sequences of word indices, with their ids and metadata."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, TypedDict

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from topicsound._internal.cache import SharedCache
from topicsound._internal.html import render_html_table
from topicsound.corpus.arguments import convert_ids, convert_row_indices
from topicsound.corpus.coverage import count_values_by_column
from topicsound.corpus.frames import find_column, require_column, select_rows, to_frame
from topicsound.corpus.ingestion_report import IngestionReport
from topicsound.corpus.texts import DocumentTexts
from topicsound.corpus.tokens import count_words, encode_token_lists, validate_token_lists
from topicsound.corpus.word_filter import WordFilter
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.text.pipeline import Pipeline
from topicsound.text.ragged import compute_offsets, concatenate_ranges, filter_offsets, split_segments

MAX_TOKENS = 2**31 - 1  # counts are 32-bit integers
_DEFAULT_TITLE_WORDS = 12


class CorpusSummary(TypedDict):
    """The result of `Corpus.summary`. `IngestionReport` describes the keys that it shares."""

    records: int
    with_abstract: int
    with_references: int
    documents: int
    dropped: dict[str, int]
    """The number of records dropped for each reason."""
    vocabulary: int
    tokens: int
    language: str | None
    """None if the corpus was created from tokens."""
    coverage: dict[str, int]
    abstracts_by: dict[str, Mapping[str, Sequence[int]]]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class DuplicateRecords:
    """Records that are excluded from training, and receive the topic proportions of the documents at `rows`."""

    ids: Sequence[str] = ()
    rows: Sequence[int] = ()
    metadata: pl.DataFrame = field(default_factory=pl.DataFrame)

    def remap_rows(self, new_rows: NDArray[np.int64]) -> DuplicateRecords:
        """Replace each document's row with its element of `new_rows`, and omit the records for which that is -1."""
        rows = new_rows[np.asarray(self.rows, np.int64)]
        indices = np.flatnonzero(rows >= 0)
        ids = [self.ids[index] for index in indices.tolist()]
        return DuplicateRecords(ids, rows[indices].tolist(), select_rows(self.metadata, indices))


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Tokenised documents. Create a corpus with `topicsound.read` or `Corpus.from_tokens`.

    Attributes
    ----------
    tokens, offsets
        Document ``d`` is ``tokens[offsets[d]:offsets[d + 1]]``, as indices into `vocabulary`.
    vocabulary
        The words, in the order of the columns of a fit's ``topic_word``.
    ids, titles
        One per document, in the order of the rows of a fit's ``doc_topic``. If a record has no title, the start of
        its text is used.
    account
        The ingestion report: the records that were read, and those that were dropped.
    metadata
        The records' other columns, with one row per document. It has no columns if the records had no others.
    pipeline
        The fitted preprocessing pipeline, or None if the corpus was created from tokens.
    copies
        Distinct records with the same text as a document, such as the renewals of a grant.
    word_filter
        The words that models ignore. `topicsound.filter_corpus` sets it.
    texts
        The raw texts, for sentence-transformers. A corpus from tokens or from a pickle has none.
    """

    tokens: NDArray[np.int32]
    offsets: NDArray[np.int64]
    vocabulary: list[str]
    ids: list[str]
    titles: list[str]
    account: IngestionReport
    metadata: pl.DataFrame = field(default_factory=pl.DataFrame)
    pipeline: Pipeline | None = None
    copies: DuplicateRecords = field(default_factory=DuplicateRecords)
    word_filter: WordFilter = field(default_factory=WordFilter)
    texts: DocumentTexts = field(default_factory=DocumentTexts)

    def __post_init__(self) -> None:
        # The kernels have no bounds checks, so the arrays must be consistent and read-only.
        if self.n_tokens > MAX_TOKENS:
            raise InputError(
                f"The corpus has {self.n_tokens:,} tokens; the maximum is {MAX_TOKENS:,}. Model a sample of it."
            )
        for name, dtype in (("tokens", np.int32), ("offsets", np.int64)):
            view = np.ascontiguousarray(getattr(self, name), dtype).view()
            view.flags.writeable = False
            object.__setattr__(self, name, view)
        if self.offsets[0] != 0 or self.offsets[-1] != self.n_tokens or (self.lengths < 0).any():
            message = f"offsets must be non-decreasing, from 0 to the number of tokens ({self.n_tokens:,})."
            raise InputError(message, parameter="offsets")
        if self.n_tokens and not 0 <= self.tokens.min() <= self.tokens.max() < self.n_words:
            message = f"tokens must be indices into the vocabulary, which has {self.n_words:,} words."
            raise InputError(message, parameter="tokens")
        unique_id_count = len(set(self.ids))
        if not len(self.ids) == unique_id_count == len(self):
            message = (
                f"ids has {len(self.ids):,} values, of which {unique_id_count:,} are distinct; "
                f"expected a distinct id for each of the {len(self):,} documents."
            )
            raise InputError(message, parameter="ids")
        if self.metadata.width and self.metadata.height != len(self):
            message = f"metadata has {self.metadata.height:,} rows; expected one for each of {len(self):,} documents."
            raise InputError(message, parameter="metadata")

    @classmethod
    def from_tokens(
        cls, documents: Iterable[Sequence[str]], *, ids: Iterable[object] | None = None, metadata: Any = None
    ) -> Corpus:
        """Create a corpus from lists of words, without dropping or reordering any word or document.

        Parameters
        ----------
        documents
            The words of each document.
        ids
            A unique id for each document, which is converted to a string. Default: "0", "1", and so on.
        metadata
            A pandas or Polars data frame, or a dict of columns, with one row per document.

        Returns
        -------
        Corpus
            A corpus with a sorted vocabulary and no `pipeline`.

        Raises
        ------
        InputError
            If a document is not a list of strings, or if `ids` or `metadata` does not match the documents.
        """
        token_lists = validate_token_lists(documents)
        vocabulary = sorted(map(str, set(chain.from_iterable(token_lists))))
        tokens, offsets = encode_token_lists(token_lists, vocabulary)
        return cls(
            tokens=tokens,
            offsets=offsets,
            vocabulary=vocabulary,
            ids=convert_ids(range(len(token_lists)) if ids is None else ids),
            titles=[" ".join(words[:_DEFAULT_TITLE_WORDS]) for words in token_lists],
            account=IngestionReport.create_without_drops(len(token_lists)),
            metadata=pl.DataFrame() if metadata is None else to_frame(metadata),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return f"Corpus({len(self):,} documents, {self.n_words:,} words, {self.n_tokens:,} tokens)"

    def _repr_html_(self) -> str:
        counts = {
            "records read": self.account.records,
            **{f"dropped: {reason}": count for reason, count in self.account.count_dropped_by_reason().items()},
            "documents": len(self),
            "distinct words": self.n_words,
            "tokens": self.n_tokens,
        }
        return render_html_table("Corpus", ("", "count"), ((label, f"{count:,}") for label, count in counts.items()))

    @property
    def n_words(self) -> int:
        """The size of the vocabulary."""
        return len(self.vocabulary)

    @property
    def n_tokens(self) -> int:
        """The total number of tokens."""
        return len(self.tokens)

    @property
    def kept_record_count(self) -> int:
        """The number of records that receive topic proportions: the documents and their `copies`."""
        return len(self) + len(self.copies.ids)

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The number of tokens in each document."""
        return np.diff(self.offsets)

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 digest of the vocabulary, the ids and the tokens. It does not depend on the metadata."""
        digest = hashlib.sha256(json.dumps([self.vocabulary, self.ids]).encode())
        digest.update(self.tokens.data)
        digest.update(self.offsets.data)
        return digest.hexdigest()

    @cached_property
    def metadata_digest(self) -> str:
        """The SHA-256 digest of the metadata. It depends on the Polars version, as Polars's row hashes do."""
        report = self.account
        header = [pl.__version__, str(self.metadata.schema), report.renamed, report.derived, report.advice]
        row_hashes = self.metadata.hash_rows().to_numpy().tobytes() if self.metadata.width else b""
        return hashlib.sha256(json.dumps(header).encode() + row_hashes).hexdigest()

    @cached_property
    def content_keys(self) -> NDArray[np.uint64]:
        """A hash of each document's bag of words. Sorting by it is a shuffle that is independent of the input order."""
        word_keys = np.random.SFC64(0).random_raw(self.n_words)
        prefix_sums = np.zeros(self.n_tokens + 1, np.uint64)
        np.cumsum(word_keys[self.tokens], out=prefix_sums[1:])
        return np.diff(prefix_sums[self.offsets])

    @cached_property
    def cache(self) -> SharedCache:
        """Values that higher layers derive from this corpus, such as learned word vectors, by a key of theirs."""
        return SharedCache()

    def token_lists(self) -> list[list[str]]:
        """Decode the documents, for example as input to another library.

        Returns
        -------
        list of list of str
            The words of each document.
        """
        return split_segments(np.array(self.vocabulary, object)[self.tokens].tolist(), self.offsets)

    def build_count_matrix(self) -> sparse.csr_array:
        """Count the words of each document.

        Returns
        -------
        scipy.sparse.csr_array of shape (n_documents, n_words)
        """
        return count_words(self.tokens, self.offsets, self.n_words)

    def select(self, rows: ArrayLike | slice) -> Corpus:
        """Select a subset of the documents.

        Parameters
        ----------
        rows
            The indices of the documents, a slice, or a boolean mask of shape (n_documents,).

        Returns
        -------
        Corpus
            The selected documents, with their `copies` and the same vocabulary and pipeline. The other documents
            are added to ``account.dropped``, with the reason "not selected".

        Raises
        ------
        InputError
            If `rows` has another type or shape, or an index that is repeated or out of range.
        """
        indices = convert_row_indices(rows, len(self))
        new_rows = np.full(len(self), -1, np.int64)
        new_rows[indices] = np.arange(len(indices))
        metadata = select_rows(self.metadata, indices)
        report = self.account
        if excluded_ids := [self.ids[index] for index in np.flatnonzero(new_rows < 0)]:
            report = report.exclude_documents(excluded_ids, count_values_by_column(metadata) if report.coverage else {})
        lengths = self.lengths[indices]
        return replace(
            self,
            tokens=self.tokens[concatenate_ranges(self.offsets[indices], lengths)],
            offsets=compute_offsets(lengths),
            ids=[self.ids[index] for index in indices],
            titles=[self.titles[index] for index in indices],
            metadata=metadata,
            account=report,
            copies=self.copies.remap_rows(new_rows),
        )

    def resolve_column(self, name: str, parameter: str) -> str:
        """Find a metadata column by its name, or by the name that it had in the database's export.

        Parameters
        ----------
        name
            The column's name. Letter case, underscores and spacing are ignored.
        parameter
            The name of the Python parameter that supplied `name`, for the error message.

        Returns
        -------
        str
            The column's name in `metadata`.

        Raises
        ------
        InputError
            If no column matches.
        """
        name = str(name)  # pandas permits integers as column names
        columns = self.metadata.columns
        if not find_column(columns, [name]) and (original_name := find_column(list(self.account.renamed), [name])):
            name = self.account.renamed[original_name]
        return require_column(columns, name, parameter, "The corpus's metadata")

    def with_copies(self) -> tuple[list[str], NDArray[np.int64], pl.DataFrame]:
        """List the records that receive topic proportions: each document, followed by its `copies`.

        Returns
        -------
        ids : list of str
        rows : ndarray of shape (n_records,)
            The index of each record's document.
        metadata : polars.DataFrame
            One row per record. A column that `copies` lacks has the value of the record's document.
        """
        ids, rows, metadata = self.cache.get_or_compute("with_copies", self._list_records)
        return ids.copy(), rows.copy(), metadata.clone()

    def _list_records(self) -> tuple[list[str], NDArray[np.int64], pl.DataFrame]:
        ids = [*self.ids, *self.copies.ids]
        rows = np.array([*range(len(self)), *self.copies.rows], np.int64)
        order = np.argsort(rows, kind="stable")
        metadata = self.metadata
        if metadata.width and self.copies.ids:
            inherited_columns = metadata[list(self.copies.rows)].drop(self.copies.metadata.columns)
            duplicate_metadata = pl.DataFrame([*self.copies.metadata, *inherited_columns]).select(metadata.columns)
            metadata = pl.concat([metadata, duplicate_metadata])[order]
        return [ids[index] for index in order], rows[order], metadata

    def split_alternating_tokens(self) -> tuple[Corpus, Corpus]:
        """Split every document into two halves.

        Returns
        -------
        even, odd : Corpus
            The same documents, with their tokens at even and at odd positions, counted from 0.
        """
        is_odd = (np.arange(self.n_tokens) - np.repeat(self.offsets[:-1], self.lengths)) % 2 == 1
        return self.filter_tokens(~is_odd), self.filter_tokens(is_odd)

    def filter_tokens(self, mask: NDArray[np.bool_]) -> Corpus:
        """Remove some tokens, and keep every document.

        Parameters
        ----------
        mask
            Whether to keep each token, with shape (n_tokens,).

        Returns
        -------
        Corpus
            A corpus with the same vocabulary.
        """
        return replace(self, tokens=self.tokens[mask], offsets=filter_offsets(mask, self.offsets))

    def summary(self) -> CorpusSummary:
        """Summarise the size of the corpus and its ingestion report.

        Returns
        -------
        CorpusSummary
            A JSON-serialisable dict.
        """
        return CorpusSummary(
            records=self.account.records,
            with_abstract=self.account.with_abstract,
            with_references=self.account.with_references,
            documents=len(self),
            dropped=self.account.count_dropped_by_reason(),
            vocabulary=self.n_words,
            tokens=self.n_tokens,
            language=self.pipeline.language if self.pipeline else None,
            coverage=dict(self.account.coverage),
            abstracts_by=dict(self.account.abstracts_by),
            notes=list(self.account.notes),
        )


def validate_corpus(corpus: object) -> Corpus:
    """Return the argument `corpus`, or raise an `InputError` if it has another type."""
    if not isinstance(corpus, Corpus):
        message = Message(
            "{param:corpus} is a {type_name}; expected a Corpus. Use topicsound.read or Corpus.from_tokens.",
            type_name=type(corpus).__name__,
        )
        raise InputError(message, parameter="corpus")
    return corpus
