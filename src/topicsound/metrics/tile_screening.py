"""Screens for the sparse graphs of large corpora. They have more false positives than those that multiply every topic
and word, but take a fraction of their time if each document has few topics.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.simd import allocate_aligned_zeros
from topicsound.metrics.byte_tiles import (
    BLOCK_SIZE,
    MAX_SUM,
    BlockTiles,
    Candidates,
    ColumnFeatures,
    refine_candidates,
    screen_columns,
)
from topicsound.metrics.hybrid import HYBRID_WEIGHTS, HybridSimilarity
from topicsound.metrics.hybrid_screening import HybridWeights
from topicsound.metrics.pair_similarity import IndexPairs
from topicsound.metrics.semantic import TopicSimilarity
from topicsound.metrics.tile_features import build_topic_tiles, build_word_lists, build_word_tiles, sparsify_topics

_CHUNK_SIZE = 2**18  # candidates
_SAMPLED_BLOCK_COUNT = 8
_TOLERANCE = 1e-6  # exceeds the rounding errors of a weight's bound
_SCALE_QUANTILE = 0.5  # the fraction of the documents whose threshold is below `MAX_SUM`
_MIN_COSINE_RANGE = 0.05
_FLOAT32_EPSILON = 2.0**-23
_BREAK_EVEN_TOPIC_COUNT = 24  # `QuantizedScreen` multiplies this many topics in the time of a tile screen


class TileScreen(ABC):
    """A `PairScreen` that applies `screen_columns`, and then `refine_candidates`."""

    block_size = BLOCK_SIZE
    _features: ColumnFeatures
    _term_weights: HybridWeights
    _cosine_units: NDArray[np.float64]
    _saved_nanoseconds: float
    """The estimated time that the tiles save on one pair."""
    _candidate_nanoseconds: float
    """The estimated time for a refined candidate, as far as the other screen has fewer of them."""

    def __init__(self, topics: TopicSimilarity) -> None:
        self._n_documents = topics.n_documents
        self._root_proportions = topics.root_proportions
        self._single_precision_roots = allocate_aligned_zeros(topics.root_proportions.shape, np.float32)
        self._single_precision_roots[:] = topics.root_proportions
        self._row_norms = np.sqrt(np.einsum("ij,ij->i", topics.root_proportions, topics.root_proportions))
        self._max_norm = float(self._row_norms.max())
        self._thresholds: dict[float, NDArray[np.uint8]] = {}

    def find_candidates(self, first_row: int, min_weight: float) -> Iterator[IndexPairs]:
        for candidates in self._screen_block(first_row, min_weight):
            count = self._refine_candidates(candidates, min_weight)
            yield candidates.rows[:count], candidates.columns[:count]

    def is_selective(self, min_weight: float) -> bool:
        """Estimate on a sample of blocks whether the false positives cost less time than this screen saves."""
        n_documents = self._n_documents
        first_rows = range(0, n_documents, BLOCK_SIZE * math.ceil(n_documents / BLOCK_SIZE / _SAMPLED_BLOCK_COUNT))
        pair_count = sum(BLOCK_SIZE * (n_documents - first_row) for first_row in first_rows)
        saved_nanoseconds = pair_count * self._saved_nanoseconds
        refinement_nanoseconds = 5 + 0.06 * self._root_proportions.shape[1]
        for first_row in first_rows:
            for candidates in self._screen_block(first_row, min_weight):
                saved_nanoseconds -= len(candidates.rows) * refinement_nanoseconds
                saved_nanoseconds -= self._refine_candidates(candidates, min_weight) * self._candidate_nanoseconds
                if saved_nanoseconds < 0:
                    return False
        return True

    def _refine_candidates(self, candidates: Candidates, min_weight: float) -> int:
        roots = self._single_precision_roots
        tolerance = _TOLERANCE + _FLOAT32_EPSILON * roots.shape[1]
        return refine_candidates(candidates, roots, self._cosine_units, self._term_weights, min_weight - tolerance)

    def _screen_block(self, first_row: int, min_weight: float) -> Iterator[Candidates]:
        if min_weight not in self._thresholds:
            min_sums = self._compute_min_sums(min_weight - _TOLERANCE)
            self._thresholds[min_weight] = np.ceil(min_sums).clip(0, MAX_SUM).astype(np.uint8)
        topic_tiles = build_topic_tiles(self._root_proportions[first_row : first_row + BLOCK_SIZE])
        block = BlockTiles(first_row, *self._build_word_tiles(first_row), topic_tiles)
        output = Candidates._make(np.empty(_CHUNK_SIZE, dtype) for dtype in (np.int32, np.int32, np.uint8))
        next_column = first_row + 1
        while next_column < self._n_documents:
            count, next_column = screen_columns(
                self._features, block, self._thresholds[min_weight], next_column, output
            )
            yield Candidates._make(array[:count] for array in output)

    @abstractmethod
    def _compute_min_sums(self, min_weight: float) -> NDArray[np.float64]:
        """Compute for each column a lower bound on the sum of its tiles in a pair that reaches `min_weight`."""

    @abstractmethod
    def _build_word_tiles(self, first_row: int) -> tuple[NDArray[np.uint32], NDArray[np.int16]]: ...


class TopicTileScreen(TileScreen):
    """Screens the Bhattacharyya coefficient on each column's largest topics.

    A row's angle with the column's sparse approximation is at most its angle with the column, which the minimum weight
    limits, plus the angle between the column and that approximation.
    """

    _term_weights = HybridWeights(squared_cosine=0.0, cosine=0.0, bhattacharyya=1.0)
    _candidate_nanoseconds = 0.0

    def __init__(self, topics: TopicSimilarity) -> None:
        super().__init__(topics)
        self._saved_nanoseconds = 0.009 * (topics.n_topics - _BREAK_EVEN_TOPIC_COUNT)
        self._cosine_units = np.zeros(topics.n_documents)
        self._sparse = sparsify_topics(topics.root_proportions, np.full(topics.n_documents, float(MAX_SUM)))
        self._features = ColumnFeatures(np.zeros(0, np.int64), np.zeros(0, np.uint32), self._sparse.tile_offsets)

    def _compute_min_sums(self, min_weight: float) -> NDArray[np.float64]:
        norms = self._sparse.norms
        error_angles = np.arccos((self._sparse.products / (norms.clip(1) * MAX_SUM * self._row_norms)).clip(0, 1))
        pair_angles = np.arccos((min_weight / (self._row_norms * self._max_norm)).clip(0, 1))
        return norms * self._max_norm * np.cos(error_angles + pair_angles)

    def _build_word_tiles(self, first_row: int) -> tuple[NDArray[np.uint32], NDArray[np.int16]]:
        return np.zeros(0, np.uint32), np.zeros((0, 0), np.int16)


class HybridTileScreen(TileScreen):
    """Screens the hybrid weight on ``cosine + slope * bhattacharyya``, which is a single dot product.

    The cosine that a pair needs is concave in its Bhattacharyya coefficient, so a chord is a lower bound on it. The
    slope and the scale of the bytes are chosen for `expected_min_weight`, but the screen is valid for any weight.
    """

    _term_weights = HYBRID_WEIGHTS
    _saved_nanoseconds = 1.6
    _candidate_nanoseconds = 80.0

    def __init__(self, similarity: HybridSimilarity, expected_min_weight: float) -> None:
        super().__init__(similarity.topics)
        self._lexical = similarity.lexical
        self._words = build_word_lists(self._lexical)
        max_coefficient, min_cosine, max_cosine = self._compute_chord(max(expected_min_weight, _TOLERANCE))
        self._slope = (max_cosine - min_cosine) / max_coefficient
        typical_scale = float(np.quantile(self._words.scales, _SCALE_QUANTILE))
        self._tile_scale = MAX_SUM / (max(max_cosine, _MIN_COSINE_RANGE) * typical_scale)
        self._column_scales = self._tile_scale * self._words.scales
        self._cosine_units = 1 / self._column_scales
        self._sparse = sparsify_topics(self._root_proportions, self._slope * self._column_scales)
        self._features = ColumnFeatures(self._words.offsets, self._words.words, self._sparse.tile_offsets)

    def _compute_chord(self, min_weight: float) -> tuple[float, float, float]:
        """Compute the highest coefficient that a pair may need, the cosine that it then needs, and that for 0."""
        quadratic, linear, topic_weight = HYBRID_WEIGHTS
        max_coefficient = min(self._max_norm**2, min_weight / topic_weight)
        min_cosine, max_cosine = (
            (math.sqrt(linear**2 + 4 * quadratic * (min_weight - topic_weight * coefficient)) - linear) / quadratic / 2
            for coefficient in (max_coefficient, 0)
        )
        return max_coefficient, min_cosine, max_cosine

    def _compute_min_sums(self, min_weight: float) -> NDArray[np.float64]:
        max_coefficient, min_cosine, max_cosine = self._compute_chord(max(min_weight, 0))
        min_product = min(max_cosine, min_cosine + self._slope * max_coefficient)
        return self._column_scales * min_product - self._sparse.residual_norms * self._max_norm

    def _build_word_tiles(self, first_row: int) -> tuple[NDArray[np.uint32], NDArray[np.int16]]:
        return build_word_tiles(self._lexical, self._words.word_ranks, self._tile_scale, first_row)

    def find_candidates(self, first_row: int, min_weight: float) -> Iterator[IndexPairs]:
        for rows, columns in super().find_candidates(first_row, min_weight):
            # `LexicalSimilarity` is fastest if equal rows are adjacent. A block's rows differ in their lowest byte.
            indices = np.argsort(rows.astype(np.uint8), kind="stable")
            yield rows[indices], columns[indices]
