"""Kernels that bound dot products by adding precomputed tiles of bytes, without a multiplication per feature.

A tile has one byte for each row of a block: that row's value of one feature, scaled and rounded up. A column lists the
tiles of its own features, and their saturating sum is compared with its threshold.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic
from numpy import float32, int16, uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound._internal.simd import LANE_COUNT, fma, get_pointer, load, splat, store, sum_lanes
from topicsound.metrics.hybrid_screening import HybridWeights
from topicsound.metrics.screening import TILE_SIZE, load_tile

BLOCK_SIZE = 2 * TILE_SIZE  # the rows of a block: a tile is `TILE_SIZE` int16 values of two bytes
MAX_SUM = 255
WORD_LIST_ALIGNMENT = 2
_MULTIPLIER_NUMERATOR, _MULTIPLIER_SHIFT = 203, 7
REPEATED_WORD_MULTIPLIER = _MULTIPLIER_NUMERATOR / 2**_MULTIPLIER_SHIFT
"""Just above log2(3), the TF-IDF weight of two occurrences of a word relative to that of one."""
_VECTOR_BYTES = 2 * LANE_COUNT
_BYTE_VECTOR = ir.VectorType(ir.IntType(8), _VECTOR_BYTES)
_WIDENED_VECTOR = ir.VectorType(ir.IntType(16), _VECTOR_BYTES)


class ColumnFeatures(NamedTuple):
    """The tiles that each document adds when it is a column."""

    word_offsets: NDArray[np.int64]
    """Two lists in `words` for each document. The first one's sum is multiplied by `REPEATED_WORD_MULTIPLIER`."""
    words: NDArray[np.uint32]
    """Each list is padded with zeros to a multiple of `WORD_LIST_ALIGNMENT`."""
    topic_tile_offsets: NDArray[np.uint32]
    """Shape (documents, screened topics): offsets in `BlockTiles.topic_tiles`."""


class BlockTiles(NamedTuple):
    """The tiles of `BLOCK_SIZE` consecutive rows. In both arrays of tiles, the first is all zeros."""

    first_row: int
    word_tile_offsets: NDArray[np.uint32]
    """The offset in `word_tiles` of each value of `ColumnFeatures.words`."""
    word_tiles: NDArray[np.int16]
    topic_tiles: NDArray[np.int16]


class Candidates(NamedTuple):
    """The pairs whose sum reaches the column's threshold, in ascending order of column."""

    rows: NDArray[np.int32]
    columns: NDArray[np.int32]
    word_sums: NDArray[np.uint8]
    """The saturating sum of the word tiles alone."""


def _emit_binary_call(builder: Any, name: str, operands: list[Any]) -> Any:
    vector_type = operands[0].type
    function_type = ir.FunctionType(vector_type, [vector_type, vector_type])
    full_name = f"llvm.{name}.v{vector_type.count}i{vector_type.element.width}"
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, full_name), operands)


@intrinsic
def _add_bytes(_: Any, left: Any, right: Any) -> Any:
    """Add the unsigned bytes of two int16 vectors, with saturation."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = _emit_binary_call(builder, "uadd.sat", [builder.bitcast(vector, _BYTE_VECTOR) for vector in args])
        return builder.bitcast(sums, args[0].type)

    return left(left, right), generate_code


@intrinsic
def _multiply_bytes(_: Any, vector: Any) -> Any:
    """Multiply the unsigned bytes of an int16 vector by `REPEATED_WORD_MULTIPLIER`, round up and saturate."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        numerator, rounding_offset, shift, maximum = (
            ir.Constant(_WIDENED_VECTOR, [value] * _VECTOR_BYTES)
            for value in (_MULTIPLIER_NUMERATOR, 2**_MULTIPLIER_SHIFT - 1, _MULTIPLIER_SHIFT, MAX_SUM)
        )
        widened = builder.zext(builder.bitcast(args[0], _BYTE_VECTOR), _WIDENED_VECTOR)
        products = builder.lshr(builder.add(builder.mul(widened, numerator), rounding_offset), shift)
        saturated = _emit_binary_call(builder, "umin", [products, maximum])
        return builder.bitcast(builder.trunc(saturated, _BYTE_VECTOR), args[0].type)

    return vector(vector), generate_code


@intrinsic
def _compare_bytes(_: Any, left: Any, right: Any) -> Any:
    """Compute the bit mask of ``left >= right`` for the unsigned bytes of two int16 vectors."""

    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mask = builder.icmp_unsigned(">=", *(builder.bitcast(vector, _BYTE_VECTOR) for vector in args))
        return builder.zext(builder.bitcast(mask, ir.IntType(_VECTOR_BYTES)), ir.IntType(64))

    return types.uint64(left, right), generate_code


@compile_inline
def _add_tile(sums: Any, tiles: Any, offset: Any) -> Any:
    tile = load_tile(get_pointer(tiles, offset), 0)
    return (
        _add_bytes(sums[0], tile[0]),
        _add_bytes(sums[1], tile[1]),
        _add_bytes(sums[2], tile[2]),
        _add_bytes(sums[3], tile[3]),
    )


@compile_inline
def _add_word_tiles(sums: Any, features: ColumnFeatures, block: BlockTiles, list_index: Any) -> Any:
    entry, end = uint64(features.word_offsets[list_index]), uint64(features.word_offsets[list_index + uint64(1)])
    while entry < end:
        sums = _add_tile(sums, block.word_tiles, block.word_tile_offsets[features.words[entry]])
        sums = _add_tile(sums, block.word_tiles, block.word_tile_offsets[features.words[entry + uint64(1)]])
        entry += uint64(WORD_LIST_ALIGNMENT)
    return sums


@compile_kernel
def screen_columns(
    features: ColumnFeatures, block: BlockTiles, thresholds: NDArray[np.uint8], first_column: int, output: Candidates
) -> tuple[int, int]:
    """Write candidates to `output` until it could overflow. Return their count and the next column."""
    rows, columns, word_sums = output
    stored_sums = np.zeros(TILE_SIZE, np.int16)
    stored_bytes = stored_sums.view(np.uint8)
    zeros = splat(int16(0))
    shift = uint64(_VECTOR_BYTES)
    pair_count = 0
    for column in range(first_column, len(thresholds)):
        if pair_count + BLOCK_SIZE > len(rows):
            return pair_count, column
        sums = (zeros, zeros, zeros, zeros)
        if len(features.words):
            sums = _add_word_tiles(sums, features, block, uint64(2 * column))
            first, second, third, fourth = sums
            sums = (_multiply_bytes(first), _multiply_bytes(second), _multiply_bytes(third), _multiply_bytes(fourth))
            sums = _add_word_tiles(sums, features, block, uint64(2 * column + 1))
            for vector in range(4):
                store(stored_sums, vector * LANE_COUNT, sums[vector])
        for index in range(features.topic_tile_offsets.shape[1]):
            sums = _add_tile(sums, block.topic_tiles, features.topic_tile_offsets[uint64(column), uint64(index)])

        threshold = splat(int16(thresholds[uint64(column)] * 0x101))
        low_mask = _compare_bytes(sums[0], threshold) | _compare_bytes(sums[1], threshold) << shift
        high_mask = _compare_bytes(sums[2], threshold) | _compare_bytes(sums[3], threshold) << shift
        if not low_mask | high_mask:
            continue
        for first_lane, mask in ((0, low_mask), (TILE_SIZE, high_mask)):
            while mask:
                lane = first_lane + np.int64(trailing_zeros(mask))
                mask &= mask - uint64(1)
                rows[uint64(pair_count)] = block.first_row + lane
                columns[uint64(pair_count)] = column
                word_sums[uint64(pair_count)] = stored_bytes[uint64(lane)]
                pair_count += int(block.first_row + lane < column)
    return pair_count, len(thresholds)


@compile_kernel
def refine_candidates(
    candidates: Candidates,
    root_proportions: NDArray[np.float32],
    cosine_units: NDArray[np.float64],
    term_weights: HybridWeights,
    min_weight: float,
) -> int:
    """Move to the front the pairs that may reach `min_weight` given all their topics, and return their count.

    `cosine_units` has the cosine that one unit of a word sum stands for in each column.
    """
    rows, columns, word_sums = candidates
    width = root_proportions.shape[1]
    kept_count = uint64(0)
    for pair in range(len(rows)):
        row, column = rows[pair], columns[pair]
        row_values = get_pointer(root_proportions, row * width)
        column_values = get_pointer(root_proportions, column * width)
        products = splat(float32(0))
        for topic in range(0, width, LANE_COUNT):
            products = fma(load(row_values, topic), load(column_values, topic), products)
        cosine = word_sums[pair] * cosine_units[uint64(column)]
        weight = cosine * (term_weights.squared_cosine * cosine + term_weights.cosine)
        weight += term_weights.bhattacharyya * sum_lanes(products)
        # Writing unconditionally avoids a branch that would be mispredicted.
        rows[kept_count], columns[kept_count] = row, column
        kept_count += uint64((weight >= min_weight) | (word_sums[pair] == MAX_SUM))
    return int(kept_count)
