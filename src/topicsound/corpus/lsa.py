"""Latent semantic analysis: a randomised truncated SVD of TF-IDF."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from threadpoolctl import threadpool_limits

from topicsound._internal.task_pool import map_row_blocks, map_tasks
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.tfidf import compute_idf, compute_tfidf

_OVERSAMPLING_DIMENSIONS = 16  # additional directions, so that the last retained ones also converge
_POWER_ITERATION_COUNT = 3


class LatentSpace(NamedTuple):
    """The counts and the weighted matrix, with documents sorted by content, and the leading right singular vectors."""

    counts: sparse.csr_array
    doc_word: sparse.csr_array
    document_frequencies: NDArray[np.int64]
    word_directions: NDArray[np.float64]
    """Shape (words, dimensions)."""
    squared_singular_values: NDArray[np.float64]


def compute_latent_space(corpus: Corpus, max_dimension: int) -> LatentSpace:
    """Factorise the corpus, with each document scaled to a norm of 1.

    The random initialisation is fixed and the documents are sorted by content, so their order changes no result.
    """
    counts = corpus.build_count_matrix()[np.argsort(corpus.content_keys, kind="stable")]
    doc_word = compute_tfidf(counts, compute_idf(counts))
    document_frequencies = np.bincount(counts.indices, minlength=corpus.n_words)

    basis_size = min(max_dimension + _OVERSAMPLING_DIMENSIONS, *doc_word.shape)
    # Retaining nearly every direction of a small corpus would make all words orthogonal.
    dimension = min(max_dimension, max(1, min(doc_word.shape) // 4))
    basis = np.random.SFC64(0).random_raw((corpus.n_words, basis_size)) / 2.0**63 - 1
    multiply, multiply_transposed = map_tasks(_create_multiplier, (doc_word, doc_word.T))
    with threadpool_limits(1):  # fixes the order of summation
        for _ in range(_POWER_ITERATION_COUNT):
            basis = np.linalg.qr(multiply_transposed(multiply(basis))).Q
        projected = multiply(basis)
        eigenvalues, eigenvectors = np.linalg.eigh(projected.T @ projected)
        largest = slice(-1, -1 - dimension, -1)
        word_directions = basis @ eigenvectors[:, largest]
    return LatentSpace(counts, doc_word, document_frequencies, word_directions, np.maximum(eigenvalues[largest], 0))


def _create_multiplier(matrix: sparse.sparray) -> Callable[[NDArray[np.float64]], NDArray[np.float64]]:
    """Create a function that multiplies `matrix` with a dense one, in parallel blocks of rows."""
    by_row = matrix.tocsr()
    blocks = map_row_blocks(by_row.__getitem__, by_row.shape[0])

    def multiply(dense: NDArray[np.float64]) -> NDArray[np.float64]:
        contiguous = np.ascontiguousarray(dense)
        return np.concatenate(map_tasks(lambda block: block @ contiguous, blocks))

    return multiply
