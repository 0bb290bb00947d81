"""A fast upper bound on the hybrid weight, which excludes the pairs that cannot reach a minimum weight."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import float32, int16, uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound._internal.simd import (
    LANE_COUNT,
    allocate_aligned_zeros,
    convert_to_float32,
    fma,
    get_pointer,
    load,
    pack_mask_bits,
    prefetch,
    splat,
)
from topicsound.metrics.pair_similarity import IndexPairs
from topicsound.metrics.screening import MIN_INT16, TILE_SIZE, QuantizedRows, accumulate_tile, load_tile, quantize_rows
from topicsound.metrics.tfidf import LexicalSimilarity

_BLOCK_SIZE = 2 * TILE_SIZE  # an int16 lane holds one byte of a row in each tile
_MAX_ROW_CANDIDATES = 1024  # per yielded chunk
_FLOAT32_TOLERANCE = 1e-6
_PREFETCH_DISTANCE_WORDS = 24
# For each byte, the operands of `accumulate_tile` that multiply it by the low and by the high byte of a lane.
_BYTE_MULTIPLIERS = np.outer(np.arange(128), [0x00010001, 0x01000100]).astype(np.int32)


class _QuantizedWords(NamedTuple):
    """TF-IDF vectors rounded up to bytes, in CSR format. The other arrays are padded to whole blocks of documents."""

    offsets: NDArray[np.int64]
    words: NDArray[np.uint32]
    weights: NDArray[np.uint8]
    inverse_scales: NDArray[np.float32]
    """The value of one unit of each document's bytes."""
    margins: NDArray[np.float32]
    """0, or infinity for a document with so many words that its 16-bit sums could overflow."""


class _RowBlock(NamedTuple):
    """The dense form of `_BLOCK_SIZE` consecutive documents."""

    first_row: int
    tile_indices: NDArray[np.uint32]
    """The index of each word in `word_tiles`. A word that the block lacks has the index 0, whose tile is all zeros."""
    word_tiles: NDArray[np.int16]
    """Shape (words of the block + 1, `TILE_SIZE`). Lane i has the bytes of rows i and i + `TILE_SIZE`."""
    lexical_scales: NDArray[np.float32]
    thresholds: NDArray[np.float32]


class HybridWeights(NamedTuple):
    """The coefficients of the terms of a hybrid weight. None is negative, and the first is positive."""

    squared_cosine: float
    cosine: float
    bhattacharyya: float


class HybridScreen:
    """A `PairScreen` for the sum of the terms of `HybridWeights`.

    The rows of a block are the SIMD lanes, and the later documents are multiplied with them one word at a time.
    """

    block_size = _BLOCK_SIZE

    def __init__(self, lexical: LexicalSimilarity, topics: QuantizedRows, term_weights: HybridWeights) -> None:
        self._n_words = lexical.n_words
        self._topics = topics
        self._term_weights = term_weights
        byte_weights = np.empty(len(lexical.weights), np.uint8)
        inverse_scales, margins = np.zeros((2, len(topics.row_biases)), np.float32)
        # Numbering the words by frequency keeps the most used tiles and tile indices on few cache lines.
        word_ranks = np.argsort(np.argsort(-np.bincount(lexical.words))).astype(np.uint32)
        self._words = _QuantizedWords(lexical.offsets, word_ranks[lexical.words], byte_weights, inverse_scales, margins)
        _quantize_weights(lexical.weights, self._words)

    def find_candidates(self, first_row: int, min_weight: float) -> Iterator[IndexPairs]:
        block = self._build_row_block(first_row, min_weight)
        columns = np.empty((_BLOCK_SIZE, _MAX_ROW_CANDIDATES), np.int32)
        rows = np.arange(first_row, first_row + _BLOCK_SIZE, dtype=np.int32)
        next_column = first_row + 1
        while next_column < len(self._words.offsets) - 1:
            row_lengths = np.zeros(_BLOCK_SIZE, np.int64)
            next_column = _screen_columns(
                self._words, self._topics, self._term_weights, block, next_column, columns, row_lengths
            )
            yield rows.repeat(row_lengths), columns[np.arange(_MAX_ROW_CANDIDATES) < row_lengths[:, None]]

    def _build_row_block(self, first_row: int, min_weight: float) -> _RowBlock:
        quantized = self._words
        offsets = quantized.offsets[first_row : first_row + _BLOCK_SIZE + 1]
        entries = slice(offsets[0], offsets[-1])
        distinct_words = np.unique(quantized.words[entries])
        tile_indices = np.zeros(self._n_words, np.uint32)
        tile_indices[distinct_words] = np.arange(1, len(distinct_words) + 1)
        byte_indices, lanes = np.divmod(np.arange(len(offsets) - 1).repeat(np.diff(offsets)), TILE_SIZE)
        word_tiles = allocate_aligned_zeros((len(distinct_words) + 1, TILE_SIZE, 2), np.uint8)
        word_tiles[tile_indices[quantized.words[entries]], lanes, byte_indices] = quantized.weights[entries]
        rows = slice(first_row, first_row + _BLOCK_SIZE)
        return _RowBlock(
            first_row,
            tile_indices,
            word_tiles.view(np.int16).reshape(-1, TILE_SIZE),
            lexical_scales=quantized.inverse_scales[rows] * float32(math.sqrt(self._term_weights.squared_cosine)),
            thresholds=float32(min_weight - _FLOAT32_TOLERANCE) - quantized.margins[rows],
        )


class CosineScreen(HybridScreen):
    """A `PairScreen` for the cosine alone."""

    def __init__(self, lexical: LexicalSimilarity) -> None:
        super().__init__(lexical, quantize_rows(np.zeros((lexical.n_documents, 2)), 2), HybridWeights(1.0, 0.0, 0.0))

    def find_candidates(self, first_row: int, min_weight: float) -> Iterator[IndexPairs]:
        return super().find_candidates(first_row, min_weight**2)


@compile_kernel
def _quantize_weights(weights: NDArray[np.float64], quantized: _QuantizedWords) -> None:
    """Fill the last three arrays of `quantized`. The bytes are below 128, and a document's have a norm below 256."""
    for document in range(len(quantized.offsets) - 1):
        start, end = quantized.offsets[document], quantized.offsets[document + 1]
        max_weight = 1e-6
        for entry in range(start, end):
            max_weight = max(max_weight, weights[entry])
        # Rounding up adds at most 1 to each byte, and therefore at most sqrt(words) to the norm.
        scale = min(126.99 / max_weight, 255 - math.sqrt(end - start))
        if scale < 1:
            scale = 1.0
            quantized.margins[document] = np.inf
        quantized.inverse_scales[document] = 1 / scale
        for entry in range(start, end):
            quantized.weights[entry] = math.ceil(scale * weights[entry])


@compile_inline
def _test_lanes(word_sums: Any, topic_sums: Any, lexical_scales: Any, thresholds: Any, terms: Any, lane: int) -> Any:
    """Get the bit mask of the 16 rows, starting at `lane`, whose upper bound reaches the threshold."""
    inverse_scale, cosine_offset, topic_scale, bias = terms
    unsigned_topic_sums = topic_sums ^ splat(int16(MIN_INT16))
    topic_terms = fma(convert_to_float32(unsigned_topic_sums), splat(topic_scale), splat(bias))
    cosines = convert_to_float32(word_sums) * load(lexical_scales, lane) * splat(inverse_scale)
    return pack_mask_bits(fma(cosines, cosines + splat(cosine_offset), topic_terms) >= load(thresholds, lane))


@compile_inline
def _test_tile(word_sums: Any, topic_sums: Any, lexical_scales: Any, thresholds: Any, terms: Any, lane: int) -> Any:
    """Apply `_test_lanes` to four vectors."""
    first = _test_lanes(word_sums[0], topic_sums[0], lexical_scales, thresholds, terms, lane)
    second = _test_lanes(word_sums[1], topic_sums[1], lexical_scales, thresholds, terms, lane + LANE_COUNT)
    third = _test_lanes(word_sums[2], topic_sums[2], lexical_scales, thresholds, terms, lane + 2 * LANE_COUNT)
    fourth = _test_lanes(word_sums[3], topic_sums[3], lexical_scales, thresholds, terms, lane + 3 * LANE_COUNT)
    shift = uint64(LANE_COUNT)
    return first | (second | (third | fourth << shift) << shift) << shift


@compile_kernel
def _screen_columns(
    quantized: _QuantizedWords,
    topics: QuantizedRows,
    term_weights: HybridWeights,
    block: _RowBlock,
    first_column: int,
    columns: NDArray[np.int32],
    row_lengths: NDArray[np.int64],
) -> int:
    """Append each row's candidates to its row of `columns`, until one of those is full. Return the next column."""
    offsets, words, weights, inverse_scales, margins = quantized
    row_pairs, column_tiles, column_biases, row_biases, product_scale = topics
    first_row, tile_indices, word_tiles, lexical_scales, thresholds = block
    topic_pair_count = row_pairs.shape[1]
    low_topics = get_pointer(column_tiles, first_row * topic_pair_count)
    high_topics = get_pointer(column_tiles, (first_row + TILE_SIZE) * topic_pair_count)
    topic_weight = term_weights.bhattacharyya
    topic_scale = float32(topic_weight / product_scale)
    # The lexical scales include the square root of the squared cosine's coefficient.
    cosine_offset = float32(term_weights.cosine / math.sqrt(term_weights.squared_cosine))
    zeros = splat(int16(0))
    last_entry = uint64(len(words) - 1)
    for column in range(first_column, len(offsets) - 1):
        low_word_sums = high_word_sums = (zeros, zeros, zeros, zeros)
        for entry in range(uint64(offsets[column]), uint64(offsets[column + 1])):
            prefetched_tile = tile_indices[words[min(entry + uint64(_PREFETCH_DISTANCE_WORDS), last_entry)]]
            prefetch(word_tiles, prefetched_tile * TILE_SIZE)
            prefetch(word_tiles, prefetched_tile * TILE_SIZE + TILE_SIZE // 2)
            tile = load_tile(get_pointer(word_tiles, tile_indices[words[entry]] * TILE_SIZE), 0)
            low_word_sums = accumulate_tile(low_word_sums, tile, _BYTE_MULTIPLIERS[weights[entry], 0])
            high_word_sums = accumulate_tile(high_word_sums, tile, _BYTE_MULTIPLIERS[weights[entry], 1])

        low_topic_sums = load_tile(column_biases, first_row)
        high_topic_sums = load_tile(column_biases, first_row + TILE_SIZE)
        column_pairs = get_pointer(row_pairs, column * topic_pair_count)
        for topic_pair in range(topic_pair_count):
            offset = topic_pair * TILE_SIZE
            pair = column_pairs[topic_pair]
            low_topic_sums = accumulate_tile(low_topic_sums, load_tile(low_topics, offset), pair)
            high_topic_sums = accumulate_tile(high_topic_sums, load_tile(high_topics, offset), pair)

        bias = float32(topic_weight * row_biases[column] + margins[column])
        terms = inverse_scales[column], cosine_offset, topic_scale, bias
        low_mask = _test_tile(low_word_sums, low_topic_sums, lexical_scales, thresholds, terms, 0)
        high_mask = _test_tile(high_word_sums, high_topic_sums, lexical_scales, thresholds, terms, TILE_SIZE)
        is_full = False
        for first_lane, mask in ((0, low_mask), (TILE_SIZE, high_mask)):
            while mask:
                lane = first_lane + np.int64(trailing_zeros(mask))
                mask &= mask - uint64(1)
                columns[lane, row_lengths[lane]] = column
                row_lengths[lane] += first_row + lane < column
                is_full |= row_lengths[lane] == _MAX_ROW_CANDIDATES
        if is_full:
            return column + 1
    return len(offsets) - 1
