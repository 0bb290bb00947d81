"""A fast upper bound on the dot products of rows, which excludes the pairs that cannot reach a minimum weight."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound._internal.simd import (
    LANE_COUNT,
    accumulate_byte_dot_products,
    allocate_aligned_zeros,
    get_pointer,
    load,
    pack_mask_bits,
    splat,
)
from topicsound.metrics.pair_similarity import IndexPairs

TILE_SIZE = 4 * LANE_COUNT  # the number of columns that are screened together
MIN_INT16 = -(2**15)  # sums start at this value, so that they use all 16 bits
_MAX_INT16 = 2**15 - 1


class QuantizedRows(NamedTuple):
    """8-bit approximations of a matrix's rows, whose products are an upper bound on those of the rows.

    With m the vector of each topic's minimum, r·c = (r - m)·(c - m) + m·r + m·c - m·m. The residuals r - m are
    rounded up to bytes. With s the sum of a column's bias and its byte products with a row, r·c is at most
    ``(s - MIN_INT16) / product_scale + row_bias``.
    """

    row_pairs: NDArray[np.int32]
    """Shape (padded documents, topic pairs): two bytes, repeated in both halves of each element."""
    column_tiles: NDArray[np.int16]
    """Shape (tiles, topic pairs, `TILE_SIZE`): the same two bytes."""
    column_biases: NDArray[np.int16]
    row_biases: NDArray[np.float64]
    product_scale: float


def quantize_rows(root_proportions: NDArray[np.float64], n_topics: int) -> QuantizedRows:
    """Quantise the first `n_topics` columns, and pad the documents to an even number of tiles."""
    tile_count = 2 * math.ceil(len(root_proportions) / (2 * TILE_SIZE))
    topic_pair_count = -(-n_topics // 2)
    root_proportions = root_proportions[:, : 2 * topic_pair_count]
    minima = root_proportions.min(axis=0)
    projections, max_residual, max_squared_norm = _compute_residual_statistics(root_proportions, minima)

    # Rounding up adds at most 1 to each byte, and therefore at most sqrt(topics) to the norm of a row.
    max_norm = math.sqrt(max_squared_norm + np.ptp(projections))
    scale_for_sums = (255 - math.sqrt(2 * topic_pair_count)) / max(max_norm, 1e-6)
    scale_for_bytes = 126.99 / max(max_residual, 1e-6)
    scale = min(scale_for_sums, scale_for_bytes)
    residuals = np.zeros((tile_count * TILE_SIZE, 2 * topic_pair_count), np.uint8)
    _quantize_residuals(root_proportions, minima, scale, residuals)

    byte_pairs = residuals.view(np.int16)
    column_tiles = allocate_aligned_zeros((tile_count, topic_pair_count, TILE_SIZE), np.int16)
    column_tiles[:] = byte_pairs.reshape(tile_count, TILE_SIZE, topic_pair_count).transpose(0, 2, 1)
    projections = np.pad(projections, (0, len(byte_pairs) - len(projections)), "minimum")
    column_biases = np.ceil(scale**2 * (projections - projections.min())) + MIN_INT16
    return QuantizedRows(
        row_pairs=byte_pairs * np.int32(0x10001),
        column_tiles=column_tiles,
        column_biases=column_biases.astype(np.int16),
        row_biases=projections + projections.min() - minima @ minima,
        product_scale=scale**2,
    )


class QuantizedScreen:
    """A `PairScreen` that multiplies `QuantizedRows`."""

    block_size = 1024

    def __init__(self, root_proportions: NDArray[np.float64], n_topics: int) -> None:
        self._n_documents = len(root_proportions)
        self._quantized = quantize_rows(root_proportions, n_topics)

    def find_candidates(self, first_row: int, min_weight: float) -> Iterator[IndexPairs]:
        quantized = self._quantized
        row_biases = quantized.row_biases[first_row : first_row + self.block_size]
        thresholds = np.floor(quantized.product_scale * (min_weight - row_biases) - 1 + MIN_INT16)
        thresholds = thresholds.clip(MIN_INT16, _MAX_INT16).astype(np.int16)
        rows, columns = np.empty((2, 2 * len(thresholds) * TILE_SIZE), np.int32)
        next_tile = first_row // TILE_SIZE
        while next_tile < len(quantized.column_tiles):
            pair_count, next_tile = _screen_tiles(
                quantized.row_pairs,
                quantized.column_tiles,
                quantized.column_biases,
                thresholds,
                first_row,
                next_tile,
                self._n_documents,
                rows,
                columns,
            )
            yield rows[:pair_count], columns[:pair_count]


@compile_kernel
def _compute_residual_statistics(
    matrix: NDArray[np.float64], minima: NDArray[np.float64]
) -> tuple[NDArray[np.float64], float, float]:
    """Compute m·r for each row r, the maximum residual, and the maximum squared norm of a row's residuals."""
    projections = np.zeros(len(matrix))
    max_residual = 0.0
    max_squared_norm = 0.0
    for row in range(len(matrix)):
        projection = 0.0
        squared_norm = 0.0
        for topic in range(len(minima)):
            residual = matrix[row, topic] - minima[topic]
            projection += minima[topic] * matrix[row, topic]
            squared_norm += residual**2
            max_residual = max(max_residual, residual)
        projections[row] = projection
        max_squared_norm = max(max_squared_norm, squared_norm)
    return projections, max_residual, max_squared_norm


@compile_kernel
def _quantize_residuals(
    matrix: NDArray[np.float64], minima: NDArray[np.float64], scale: float, residuals: NDArray[np.uint8]
) -> None:
    for row in range(len(matrix)):
        for topic in range(len(minima)):
            residuals[row, topic] = np.ceil(scale * (matrix[row, topic] - minima[topic]))


@compile_inline
def load_tile(array: Any, offset: int) -> Any:
    """Load `TILE_SIZE` values as four vectors."""
    return (
        load(array, offset),
        load(array, offset + LANE_COUNT),
        load(array, offset + 2 * LANE_COUNT),
        load(array, offset + 3 * LANE_COUNT),
    )


@compile_inline
def accumulate_tile(sums: Any, tile: Any, row_pair: Any) -> Any:
    """Apply `accumulate_byte_dot_products` to four vectors."""
    return (
        accumulate_byte_dot_products(sums[0], tile[0], row_pair),
        accumulate_byte_dot_products(sums[1], tile[1], row_pair),
        accumulate_byte_dot_products(sums[2], tile[2], row_pair),
        accumulate_byte_dot_products(sums[3], tile[3], row_pair),
    )


@compile_inline
def _append_hit(sums: Any, thresholds: Any, block_row: int, hit_masks: Any, hit_rows: Any, hit_count: Any) -> Any:
    """Append the row and the bit mask of the columns that pass, if there are any, and return the new `hit_count`.

    Writing unconditionally avoids a branch that would be mispredicted.
    """
    threshold = splat(thresholds[uint64(block_row)])
    low_mask = pack_mask_bits(sums[0] >= threshold) | pack_mask_bits(sums[1] >= threshold) << uint64(LANE_COUNT)
    high_mask = pack_mask_bits(sums[2] >= threshold) | pack_mask_bits(sums[3] >= threshold) << uint64(LANE_COUNT)
    mask = low_mask | high_mask << uint64(2 * LANE_COUNT)
    hit_masks[hit_count] = mask
    hit_rows[hit_count] = block_row
    return hit_count + uint64(mask != 0)


@compile_kernel
def _screen_tiles(
    row_pairs: NDArray[np.int32],
    column_tiles: NDArray[np.int16],
    column_biases: NDArray[np.int16],
    thresholds: NDArray[np.int16],
    first_row: int,
    first_tile: int,
    n_documents: int,
    rows: NDArray[np.int32],
    columns: NDArray[np.int32],
) -> tuple[int, int]:
    """Screen two rows against one tile at a time, and write the candidates to `rows` and `columns`.

    Stops before a tile that could overflow those arrays. Returns the number of candidates and the next tile.
    """
    topic_pair_count = row_pairs.shape[1]
    row_count = len(thresholds)
    hit_masks = np.empty(row_count + 1, np.uint64)
    hit_rows = np.empty(row_count + 1, np.int64)
    pair_count = 0
    for tile in range(first_tile, len(column_tiles)):
        if pair_count + row_count * TILE_SIZE > len(rows):
            return pair_count, tile
        first_column = tile * TILE_SIZE
        tile_values = get_pointer(column_tiles, tile * topic_pair_count * TILE_SIZE)
        hit_count = uint64(0)
        for block_row in range(0, min(row_count, first_column + TILE_SIZE - first_row), 2):
            row_values = get_pointer(row_pairs, (first_row + block_row) * topic_pair_count)
            even_sums = odd_sums = load_tile(column_biases, first_column)
            for topic_pair in range(topic_pair_count):
                column_values = load_tile(tile_values, topic_pair * TILE_SIZE)
                even_sums = accumulate_tile(even_sums, column_values, row_values[topic_pair])
                odd_sums = accumulate_tile(odd_sums, column_values, row_values[topic_pair_count + topic_pair])
            hit_count = _append_hit(even_sums, thresholds, block_row, hit_masks, hit_rows, hit_count)
            hit_count = _append_hit(odd_sums, thresholds, block_row + 1, hit_masks, hit_rows, hit_count)
        for hit in range(hit_count):
            row = first_row + hit_rows[hit]
            mask = hit_masks[hit]
            while mask:
                column = first_column + np.int64(trailing_zeros(mask))
                mask &= mask - uint64(1)
                rows[uint64(pair_count)] = row
                columns[uint64(pair_count)] = column
                pair_count += (row < column) & (column < n_documents)
    return pair_count, len(column_tiles)
