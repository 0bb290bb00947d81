"""Exact nearest-neighbour search over word vectors, by cosine similarity."""

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.jit import compile_kernel
from topicsound.embeddings.word_vectors import WordVectors

_BLOCK_ELEMENTS = 1 << 22
_MIN_BLOCK_ROWS = 256
_FLOAT32_EPSILON = 2.0**-23
_UNSET_COSINE = -2.0  # lower than any cosine


def find_nearest_words(vectors: WordVectors, count: int, excluded: tuple[int, ...] = ()) -> NDArray[np.int64]:
    """Find the indices of each word's nearest other words, in shape (words, count), padded with -1.

    Each row is in descending order of similarity, with ties in ascending order of index. A word that has no vector
    or is `excluded` has no neighbours, and is no word's neighbour. The result is cached on `vectors`, so concurrent
    runs search once.
    """
    cache = vectors.neighbour_cache
    with cache.lock:
        if cache.indices is None or cache.indices.shape[1] < count or cache.excluded != excluded:
            cache.indices = _search_neighbours(vectors, count, excluded)
            cache.excluded = excluded
        return cache.indices[:, :count].copy()


def _search_neighbours(vectors: WordVectors, count: int, excluded: tuple[int, ...]) -> NDArray[np.int64]:
    covered_words = np.setdiff1d(np.flatnonzero(vectors.matrix.any(axis=1)), excluded)
    unit_vectors = vectors.compute_unit_vectors()[covered_words]
    float32_vectors = unit_vectors.astype(np.float32)
    neighbours = np.full((len(covered_words), count), -1)
    block_size = max(_MIN_BLOCK_ROWS, _BLOCK_ELEMENTS // max(1, len(covered_words)))
    for first_word in range(0, len(covered_words), block_size):
        block = slice(first_word, first_word + block_size)
        _select_neighbours(float32_vectors[block] @ float32_vectors.T, unit_vectors, first_word, neighbours[block])
    indices = np.full((len(vectors.words), count), -1)
    indices[covered_words] = np.where(neighbours >= 0, covered_words[neighbours], -1)
    return indices


@compile_kernel
def _select_neighbours(
    approximate_cosines: NDArray[np.float32],
    unit_vectors: NDArray[np.float64],
    first_word: int,
    neighbours: NDArray[np.int64],
) -> None:
    """Fill `neighbours` for a block of words by insertion sort.

    The rounding of `approximate_cosines` depends on the machine, so they only exclude candidates. The ranking uses
    float64 cosines with a fixed order of summation.
    """
    count = neighbours.shape[1]
    dimension = unit_vectors.shape[1]
    tolerance = (dimension + 2) * _FLOAT32_EPSILON
    for row in range(len(approximate_cosines)):
        word = first_word + row
        best_cosines = np.full(count, _UNSET_COSINE)
        min_cosine = np.float32(_UNSET_COSINE)
        for candidate in range(approximate_cosines.shape[1]):
            if approximate_cosines[row, candidate] < min_cosine or candidate == word:
                continue
            cosine = 0.0
            for axis in range(dimension):
                cosine += unit_vectors[word, axis] * unit_vectors[candidate, axis]
            rank = count
            while rank and best_cosines[rank - 1] < cosine:
                if rank < count:
                    best_cosines[rank] = best_cosines[rank - 1]
                    neighbours[row, rank] = neighbours[row, rank - 1]
                rank -= 1
            if rank < count:
                best_cosines[rank] = cosine
                neighbours[row, rank] = candidate
                min_cosine = np.float32(best_cosines[-1] - tolerance)
