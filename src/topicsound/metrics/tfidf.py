"""The cosines of documents' TF-IDF vectors."""

from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_kernel
from topicsound._internal.simd import prefetch
from topicsound.corpus.tfidf import compute_idf, compute_tfidf
from topicsound.errors import InputError
from topicsound.metrics.inputs import convert_to_matrix, validate_sparse_weights

_PREFETCH_DISTANCE_PAIRS = 2
_WEIGHTS_PER_CACHE_LINE = 8


class LexicalSimilarity:
    """The `PairSimilarity` of the cosines of TF-IDF vectors, stored in CSR format. It validates `counts`."""

    def __init__(self, counts: Any) -> None:
        counts = validate_sparse_weights("word counts", convert_to_matrix("counts", counts))
        if not counts.shape[0]:
            raise InputError("counts has no rows; expected one row per document.", parameter="counts")
        self.idf = compute_idf(counts)
        doc_word = compute_tfidf(counts, self.idf)
        self.n_documents: int = doc_word.shape[0]
        self.n_words: int = doc_word.shape[1]
        self.offsets: NDArray[np.int64] = doc_word.indptr.astype(np.int64)
        self.words: NDArray[np.uint32] = doc_word.indices.astype(np.uint32)
        self.weights: NDArray[np.float64] = doc_word.data

    def compute_weights(self, rows: NDArray[np.int32], columns: NDArray[np.int32]) -> NDArray[np.float64]:
        return _compute_sparse_dot_products(self.offsets, self.words, self.weights, self.n_words, rows, columns)


@compile_kernel
def _compute_sparse_dot_products(
    offsets: NDArray[np.int64],
    words: NDArray[np.uint32],
    weights: NDArray[np.float64],
    n_words: int,
    rows: NDArray[np.int32],
    columns: NDArray[np.int32],
) -> NDArray[np.float64]:
    """Compute the dot product of each pair. It is fastest if equal `rows` are adjacent.

    The products are summed in ascending order of word, so the result does not depend on which document is the row.
    """
    pair_count = len(rows)
    dots = np.empty(pair_count)
    dense_row = np.zeros(n_words)
    row_start = row_end = 0
    for pair in range(pair_count):
        if pair == 0 or rows[pair] != rows[pair - 1]:
            for entry in range(row_start, row_end):
                dense_row[words[uint64(entry)]] = 0
            row_start, row_end = offsets[rows[pair]], offsets[rows[pair] + 1]
            for entry in range(row_start, row_end):
                dense_row[words[uint64(entry)]] = weights[uint64(entry)]
        prefetched = columns[min(pair + _PREFETCH_DISTANCE_PAIRS, pair_count - 1)]
        for entry in range(offsets[prefetched], offsets[prefetched + 1], _WEIGHTS_PER_CACHE_LINE):
            prefetch(words, entry)
            prefetch(weights, entry)
        dot = 0.0
        for entry in range(offsets[columns[pair]], offsets[columns[pair] + 1]):
            dot += dense_row[words[uint64(entry)]] * weights[uint64(entry)]
        dots[pair] = dot
    return dots
