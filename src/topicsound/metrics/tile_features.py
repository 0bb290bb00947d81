"""The topics and the words of documents in the form that `screen_columns` adds: as columns, and as rows of tiles."""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound._internal.simd import allocate_aligned_zeros
from topicsound.metrics.byte_tiles import BLOCK_SIZE, MAX_SUM, REPEATED_WORD_MULTIPLIER, WORD_LIST_ALIGNMENT
from topicsound.metrics.screening import TILE_SIZE
from topicsound.metrics.tfidf import LexicalSimilarity

_SCREENED_TOPIC_COUNT = 12
_LEVEL_COUNT = 16
_LEVEL_STEP = 16  # a topic has one tile for each multiple of this value
_MULTIPLE_TOLERANCE = 1e-9


class SparseTopics(NamedTuple):
    """An approximation q of each scaled row v: its largest values, rounded to multiples of `_LEVEL_STEP`."""

    tile_offsets: NDArray[np.uint32]
    norms: NDArray[np.float64]
    """The norm of q."""
    products: NDArray[np.float64]
    """The dot product of q and v."""
    residual_norms: NDArray[np.float64]
    """The norm of the positive part of v - q."""


class WordLists(NamedTuple):
    """An upper bound on each TF-IDF vector, as a list of words that may repeat.

    A word's weight times the document's `scale` is at most its IDF times the sum of its multipliers in the lists.
    """

    offsets: NDArray[np.int64]
    words: NDArray[np.uint32]
    """The values of `word_ranks`, in the layout of `ColumnFeatures`."""
    scales: NDArray[np.float64]
    word_ranks: NDArray[np.uint32]
    """From 1, in descending order of frequency, which keeps the most used tile offsets on few cache lines."""


def sparsify_topics(root_proportions: NDArray[np.float64], scales: NDArray[np.float64]) -> SparseTopics:
    """Approximate each row times its element of `scales`."""
    tile_offsets = np.zeros((len(scales), _SCREENED_TOPIC_COUNT), np.uint32)
    topics = SparseTopics(tile_offsets, *np.zeros((3, len(scales))))
    _fill_sparse_topics(root_proportions, scales, topics)
    return topics


def build_topic_tiles(block_root_proportions: NDArray[np.float64]) -> NDArray[np.int16]:
    """Build the tile of each topic and level, for the rows of one block."""
    tiles = allocate_aligned_zeros((1 + block_root_proportions.shape[1] * _LEVEL_COUNT, BLOCK_SIZE), np.uint8)
    _fill_topic_tiles(block_root_proportions, tiles)
    return tiles.view(np.int16)


def build_word_lists(lexical: LexicalSimilarity) -> WordLists:
    word_ranks = np.argsort(np.argsort(np.where(lexical.idf, lexical.idf, np.inf))).astype(np.uint32) + 1
    return WordLists(*_list_words(lexical.offsets, lexical.words, lexical.weights, lexical.idf, word_ranks), word_ranks)


def build_word_tiles(
    lexical: LexicalSimilarity, word_ranks: NDArray[np.uint32], scale: float, first_row: int
) -> tuple[NDArray[np.uint32], NDArray[np.int16]]:
    """Build the word fields of `BlockTiles`. A byte is the row's weight times the word's IDF and `scale`."""
    offsets = lexical.offsets[first_row : first_row + BLOCK_SIZE + 1]
    tile_offsets, tile_count = _assign_word_tiles(lexical.words[offsets[0] : offsets[-1]], word_ranks)
    tiles = allocate_aligned_zeros((tile_count, BLOCK_SIZE), np.uint8)
    _fill_word_tiles(offsets, lexical.words, lexical.weights, lexical.idf, scale, word_ranks, tile_offsets, tiles)
    return tile_offsets, tiles.view(np.int16)


@compile_kernel
def _fill_sparse_topics(
    root_proportions: NDArray[np.float64], scales: NDArray[np.float64], topics: SparseTopics
) -> None:
    for row in range(len(scales)):
        residuals = scales[row] * root_proportions[row]
        squared_norm = squared_residual_norm = 0.0
        for index in range(_SCREENED_TOPIC_COUNT):
            topic = residuals.argmax()
            level = min(round(residuals[topic] / _LEVEL_STEP), _LEVEL_COUNT)
            if not level:
                break
            topics.tile_offsets[row, index] = (topic * _LEVEL_COUNT + level) * TILE_SIZE
            squared_norm += (level * _LEVEL_STEP) ** 2
            topics.products[row] += level * _LEVEL_STEP * residuals[topic]
            squared_residual_norm += max(residuals[topic] - level * _LEVEL_STEP, 0) ** 2
            residuals[topic] = 0
        topics.norms[row] = math.sqrt(squared_norm)
        topics.residual_norms[row] = math.sqrt(squared_residual_norm + np.square(residuals).sum())


@compile_kernel
def _fill_topic_tiles(root_proportions: NDArray[np.float64], tiles: NDArray[np.uint8]) -> None:
    for topic in range(root_proportions.shape[1]):
        values = root_proportions[:, topic].copy()
        for level in range(1, _LEVEL_COUNT + 1):
            tile = tiles[topic * _LEVEL_COUNT + level]
            for lane in range(len(values)):
                tile[lane] = np.int32(min(np.ceil(level * _LEVEL_STEP * values[lane]), MAX_SUM))


@compile_inline
def _count_list_entries(multiple: float) -> tuple[int, int]:
    """Count a word's entries in the two lists, so that their multipliers exceed `multiple` as little as possible."""
    plain_count = math.ceil(multiple - _MULTIPLE_TOLERANCE)
    remaining_count = max(math.ceil(multiple - REPEATED_WORD_MULTIPLIER), 0)
    return (1, remaining_count) if REPEATED_WORD_MULTIPLIER + remaining_count < plain_count else (0, plain_count)


@compile_kernel
def _list_words(
    offsets: NDArray[np.int64],
    words: NDArray[np.uint32],
    weights: NDArray[np.float64],
    idf: NDArray[np.float64],
    word_ranks: NDArray[np.uint32],
) -> tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.float64]]:
    """Compute the first three fields of `WordLists`. The words with a document's lowest count get one entry each."""
    n_documents = len(offsets) - 1
    scales = np.empty(n_documents)
    entry_counts = np.empty((2, len(words)), np.uint8)
    list_offsets = np.zeros(2 * n_documents + 1, np.int64)
    for document in range(n_documents):
        start, end = uint64(offsets[document]), uint64(offsets[document + 1])
        scales[document] = start == end  # the maximum must be attained, or a multiple could overflow its count
        for entry in range(start, end):
            scales[document] = max(scales[document], idf[words[entry]] / weights[entry])
        for entry in range(start, end):
            multiple = weights[entry] * scales[document] / idf[words[entry]]
            entry_counts[0, entry], entry_counts[1, entry] = _count_list_entries(multiple)
        for kind in range(2):
            length = math.ceil(entry_counts[kind, start:end].sum() / WORD_LIST_ALIGNMENT) * WORD_LIST_ALIGNMENT
            list_offsets[2 * document + kind + 1] = list_offsets[2 * document + kind] + length

    list_words = np.zeros(list_offsets[-1], np.uint32)
    for list_index in range(2 * n_documents):
        document, kind = divmod(list_index, 2)
        index = list_offsets[list_index]
        for entry in range(uint64(offsets[document]), uint64(offsets[document + 1])):
            for _ in range(entry_counts[kind, entry]):
                list_words[index] = word_ranks[words[entry]]
                index += 1
    return list_offsets, list_words, scales


@compile_kernel
def _assign_word_tiles(
    block_words: NDArray[np.uint32], word_ranks: NDArray[np.uint32]
) -> tuple[NDArray[np.uint32], int]:
    """Compute the offset of each rank's tile, which is 0 if `block_words` lacks the word, and the number of tiles."""
    tile_offsets = np.zeros(len(word_ranks) + 1, np.uint32)
    tile_count = 1
    for word in block_words:
        if not tile_offsets[word_ranks[word]]:
            tile_offsets[word_ranks[word]] = tile_count * TILE_SIZE
            tile_count += 1
    return tile_offsets, tile_count


@compile_kernel
def _fill_word_tiles(
    offsets: NDArray[np.int64],
    words: NDArray[np.uint32],
    weights: NDArray[np.float64],
    idf: NDArray[np.float64],
    scale: float,
    word_ranks: NDArray[np.uint32],
    tile_offsets: NDArray[np.uint32],
    tiles: NDArray[np.uint8],
) -> None:
    for lane in range(len(offsets) - 1):
        for entry in range(offsets[lane], offsets[lane + 1]):
            tile = tile_offsets[word_ranks[words[entry]]] // TILE_SIZE
            tiles[tile, lane] = min(math.ceil(scale * idf[words[entry]] * weights[entry]), MAX_SUM)
