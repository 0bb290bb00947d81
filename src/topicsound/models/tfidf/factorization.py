"""Non-negative matrix factorisation with a squared error, by alternating coordinate descent.

Both factors have one row per document or word, and one column per topic. A row's update depends on no other row of its
factor, so 16 rows are updated in the lanes of a vector.
"""

import numpy as np
from numpy import float32
from numpy.typing import NDArray
from scipy import sparse

from topicsound._internal.jit import compile_kernel
from topicsound._internal.simd import (
    LANE_COUNT,
    allocate_aligned_zeros,
    fma,
    get_pointer,
    load,
    select_lanes,
    splat,
    store,
    sum_lanes,
)
from topicsound.models.tfidf.training import scale_to_unit_norm

type Factor = NDArray[float32]

# Each step is this multiple of the exact minimiser's. Any value below 2 reduces the error.
_OVERRELAXATION = 1.7
_INFERENCE_PASSES = 40
_BLOCK_WIDTH = 2 * LANE_COUNT  # the columns whose sums are held in registers
_GRAM_BLOCK_ROWS = 128


class Factorization:
    """Minimises the squared distance between `matrix` and ``doc_factor @ word_factor.T``.

    The initial topics are the sums of random groups of documents.
    """

    _word_gram: Factor
    _doc_factor: Factor

    def __init__(self, matrix: sparse.csr_array, n_topics: int, generator: np.random.Generator) -> None:
        self._matrix = matrix.astype(float32)
        self._transpose = self._matrix.T.tocsr()
        self._squared_norm = float(np.square(matrix.data).sum())
        indices = np.arange(matrix.shape[0])
        groups = (generator.permutation(indices) % n_topics, indices)
        assignments = sparse.csr_array((np.ones(len(indices), float32), groups), shape=(n_topics, len(indices)))
        self.restart((assignments @ self._matrix).toarray())

    @property
    def word_factor(self) -> Factor:
        return self._word_factor[: self._matrix.shape[1], : self._n_topics]

    def run_iteration(self) -> float:
        """Update the documents and then the words, and return the explained fraction of the matrix's squared norm."""
        _update_factor(self._matrix, self._word_factor, self._word_gram, self._doc_factor, 1, _OVERRELAXATION)
        doc_gram = _compute_gram(self._doc_factor, self._n_topics)
        product = _update_factor(self._transpose, self._doc_factor, doc_gram, self._word_factor, 1, _OVERRELAXATION)
        self._word_gram = _compute_gram(self._word_factor, self._n_topics)
        return (2 * product - float((doc_gram.astype(np.float64) * self._word_gram).sum())) / self._squared_norm

    def compute_topic_vectors(self) -> NDArray[np.float64]:
        doc_gram = _compute_gram(self._doc_factor, self._n_topics)
        squared_norms = (doc_gram.diagonal().astype(np.float64) * self._word_gram.diagonal())[: self._n_topics]
        return scale_to_unit_norm(self.word_factor.T.astype(np.float64)) * squared_norms[:, None]

    def restart(self, topic_vectors: NDArray[np.floating]) -> None:
        self._n_topics = len(topic_vectors)
        self._word_factor = _pad_factor(scale_to_unit_norm(topic_vectors).T)
        self._word_gram = _compute_gram(self._word_factor, self._n_topics)
        self._doc_factor = _pad_factor(solve_doc_factor(self._matrix, self.word_factor, pass_count=2))


def solve_doc_factor(matrix: sparse.csr_array, word_factor: Factor, pass_count: int = _INFERENCE_PASSES) -> Factor:
    """Solve the non-negative least squares problem of each row of `matrix` independently."""
    document_count, n_topics = matrix.shape[0], word_factor.shape[1]
    word_factor = _pad_factor(word_factor)
    doc_factor = _pad_factor(np.zeros((document_count, n_topics), float32))
    gram = _compute_gram(word_factor, n_topics)
    _update_factor(matrix.astype(float32, copy=False), word_factor, gram, doc_factor, pass_count, 1.0)
    return doc_factor[:document_count, :n_topics]


def _pad_factor(factor: NDArray[np.floating]) -> Factor:
    """Append zeros to fill the last tile of rows and the last block of columns."""
    row_count, column_count = factor.shape
    shape = (row_count + -row_count % LANE_COUNT, column_count + -column_count % _BLOCK_WIDTH)
    padded = allocate_aligned_zeros(shape, float32)
    padded[:row_count, :column_count] = factor
    return padded


def _update_factor(
    matrix: sparse.csr_array, fixed: Factor, gram: Factor, factor: Factor, pass_count: int, step_size: float
) -> float:
    row_starts, columns = matrix.indptr.astype(np.int32, copy=False), matrix.indices.astype(np.int32, copy=False)
    diagonal = gram.diagonal()
    step_sizes = np.divide(
        step_size, diagonal, out=np.zeros_like(diagonal), where=diagonal > np.finfo(float32).eps ** 3
    )
    workspace = allocate_aligned_zeros((3, factor.shape[1], LANE_COUNT), float32)
    return _descend_coordinates(
        row_starts, columns, matrix.data, fixed, gram, step_sizes, factor, pass_count, workspace
    )


def _compute_gram(factor: Factor, n_topics: int) -> Factor:
    """Compute ``factor.T @ factor``, with a size that is `n_topics` rounded up to an even number."""
    size = n_topics + n_topics % 2
    lower = np.tril(_sum_outer_products(factor, size)[:, :size])
    return (lower + np.tril(lower, -1).T).astype(float32)


@compile_kernel
def _sum_outer_products(factor: Factor, size: int) -> NDArray[np.float64]:
    """Compute at least the lower triangle of the first `size` rows of ``factor.T @ factor``."""
    width = factor.shape[1]
    gram = np.zeros((size, width))
    sums = np.empty((2, _BLOCK_WIDTH), float32)
    for first_row in range(0, len(factor), _GRAM_BLOCK_ROWS):
        for topic in range(0, size, 2):
            for block in range(0, topic + 2, _BLOCK_WIDTH):
                first_low = first_high = second_low = second_high = splat(float32(0))
                for row in range(first_row, min(first_row + _GRAM_BLOCK_ROWS, len(factor))):
                    values = get_pointer(factor, row * width)
                    low, high = load(values, block), load(values, block + LANE_COUNT)
                    first, second = splat(values[topic]), splat(values[topic + 1])
                    first_low, first_high = fma(first, low, first_low), fma(first, high, first_high)
                    second_low, second_high = fma(second, low, second_low), fma(second, high, second_high)
                store(sums, 0, first_low)
                store(sums, LANE_COUNT, first_high)
                store(sums, 2 * LANE_COUNT, second_low)
                store(sums, 3 * LANE_COUNT, second_high)
                for column in range(_BLOCK_WIDTH):
                    gram[topic, block + column] += sums[0, column]
                    gram[topic + 1, block + column] += sums[1, column]
    return gram


@compile_kernel
def _descend_coordinates(
    row_starts: NDArray[np.int32],
    columns: NDArray[np.int32],
    values: NDArray[float32],
    fixed: Factor,
    gram: Factor,
    step_sizes: NDArray[float32],
    factor: Factor,
    pass_count: int,
    workspace: NDArray[float32],
) -> float:
    """Update `factor` in place. Return the inner product of the matrix with its new approximation."""
    size, width, row_count = len(gram), factor.shape[1], len(row_starts) - 1
    # Both tiles have one vector for each topic, with one lane for each of 16 rows.
    targets, tile = get_pointer(workspace, 0), get_pointer(workspace, width * LANE_COUNT)
    row_target = get_pointer(workspace, 2 * width * LANE_COUNT)
    zero = splat(float32(0))
    inner_product = 0.0
    for first_row in range(0, row_count, LANE_COUNT):
        for lane in range(LANE_COUNT):
            row = first_row + lane
            start, end = row_starts[min(row, row_count)], row_starts[min(row + 1, row_count)]
            for block in range(0, width, _BLOCK_WIDTH):
                low = high = zero
                for entry in range(np.uint32(start), np.uint32(end)):
                    value, offset = splat(values[entry]), columns[entry] * width + block
                    low = fma(value, load(fixed, offset), low)
                    high = fma(value, load(fixed, offset + LANE_COUNT), high)
                store(row_target, block, low)
                store(row_target, block + LANE_COUNT, high)
            factor_row = get_pointer(factor, row * width)
            for topic in range(size):
                targets[topic * LANE_COUNT + lane] = row_target[topic]
                tile[topic * LANE_COUNT + lane] = factor_row[topic]

        products = zero
        for _ in range(pass_count):
            products = zero
            for topic in range(size):
                gram_row = get_pointer(gram, topic * size)
                even = odd = zero
                for other in range(0, size, 2):
                    even = fma(splat(gram_row[other]), load(tile, other * LANE_COUNT), even)
                    odd = fma(splat(gram_row[other + 1]), load(tile, (other + 1) * LANE_COUNT), odd)
                target = load(targets, topic * LANE_COUNT)
                updated = fma(splat(step_sizes[topic]), target - (even + odd), load(tile, topic * LANE_COUNT))
                updated = select_lanes(updated < zero, zero, updated)
                store(tile, topic * LANE_COUNT, updated)
                products = fma(updated, target, products)
        inner_product += sum_lanes(products)

        for lane in range(LANE_COUNT):
            factor_row = get_pointer(factor, (first_row + lane) * width)
            for topic in range(size):
                factor_row[topic] = tile[topic * LANE_COUNT + lane]
    return inner_product
