"""Detection of document-term count matrices, and their conversion to corpora."""

from collections.abc import Iterable, Sequence
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.corpus.corpus import MAX_TOKENS, Corpus
from topicsound.corpus.frames import normalize_value
from topicsound.corpus.ingestion_report import IngestionReport
from topicsound.errors import InputError


def is_numeric_input(data: Any) -> bool:
    """Return whether `data` is a sparse matrix, or an array or nested list whose first present value is a number."""
    if sparse.issparse(data):
        return True
    values: Iterable[Any]
    if hasattr(data, "__array__"):
        array = np.asarray(data)
        if not array.size:
            return array.ndim == 2 and array.dtype.kind in "biufc"
        values = array.flat
    elif isinstance(data, list | tuple):
        values = (cell for row in data if isinstance(row, list | tuple | np.ndarray) for cell in row)
    else:
        return False
    first_value = next((value for value in map(normalize_value, values) if value is not None), None)
    return isinstance(first_value, Number)


def convert_count_matrix(X: Any, words: Sequence[str] | None) -> Corpus:
    """Convert a matrix of finite, non-negative numbers. Without `words`, the columns are named x0, x1, and so on."""
    matrix = sparse.csr_array(X).sorted_indices()
    if (matrix.data % 1 != 0).any():
        raise InputError(
            "X has fractional values; expected word counts. Use CountVectorizer, not TfidfVectorizer.", parameter="X"
        )
    if (token_count := matrix.data.sum(dtype=np.float64)) > MAX_TOKENS:
        message = f"X counts {token_count:,.0f} tokens; the maximum is {MAX_TOKENS:,}. Pass fewer rows."
        raise InputError(message, parameter="X")
    counts = matrix.data.astype(np.int64)
    offsets = np.concatenate([[0], np.cumsum(counts)])[matrix.indptr]
    vocabulary = [f"x{column}" for column in range(matrix.shape[1])] if words is None else list(words)
    return build_encoded_corpus(np.repeat(matrix.indices, counts), offsets, vocabulary)


def build_encoded_corpus(tokens: NDArray[np.int32], offsets: NDArray[np.int64], vocabulary: list[str]) -> Corpus:
    """Build a corpus whose ids and titles are the documents' indices."""
    ids = [str(index) for index in range(len(offsets) - 1)]
    return Corpus(tokens, offsets, vocabulary, ids, ids, IngestionReport.create_without_drops(len(ids)))
