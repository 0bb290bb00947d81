"""A reproducible sample of the document pairs that tie with a graph's weakest edge."""

import threading

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound._internal.parallel import WorkCallback, map_threads
from topicsound.metrics.inputs import Graph
from topicsound.metrics.pair_similarity import PairScreen, PairSimilarity

_Indices = NDArray[np.int32]
_Hashes = NDArray[np.uint64]


class _PairSample:
    """The `size` pairs with the lowest hashes among those added so far. Threads may add pairs concurrently."""

    def __init__(self, size: int) -> None:
        self.max_hash = np.uint64(2**64 - 1)
        self._size = size
        self._chunks = [(np.empty(0, np.uint64), np.empty(0, np.int32), np.empty(0, np.int32))]
        self._pair_count = 0
        self._lock = threading.Lock()

    def add_pairs(self, hashes: _Hashes, rows: _Indices, columns: _Indices) -> None:
        with self._lock:
            self._chunks.append((hashes, rows, columns))
            self._pair_count += len(hashes)
            if self._pair_count > 2 * self._size:
                self.select_pairs()

    def select_pairs(self) -> tuple[_Indices, _Indices]:
        """Discard the excess pairs, and return the rows and the columns of the others."""
        hashes, rows, columns = map(np.concatenate, zip(*self._chunks, strict=True))
        self._chunks.clear()
        if len(hashes) > self._size:
            self.max_hash = np.partition(hashes, self._size - 1)[self._size - 1]
            is_kept = hashes <= self.max_hash
            hashes, rows, columns = hashes[is_kept], rows[is_kept], columns[is_kept]
        self._chunks.append((hashes, rows, columns))
        self._pair_count = len(hashes)
        return rows, columns


def sample_tied_edges(
    similarity: PairSimilarity,
    screen: PairScreen,
    weight_range: tuple[float, float],
    edge_count: int,
    document_ranks: NDArray[np.int64],
    jobs: int | None,
) -> Graph:
    """Build the graph of `edge_count` pairs whose weights are in the half-open `weight_range`.

    It keeps the pairs with the lowest hashes of their `document_ranks`, which must be distinct. The memory that it
    needs is proportional to `edge_count`, and not to the number of pairs in the range.
    """
    n_documents = similarity.n_documents
    min_weight, max_weight = weight_range
    ranks = document_ranks.astype(np.uint64)
    sample = _PairSample(edge_count)

    def sample_block(first_row: int, on_work: WorkCallback) -> None:
        for candidate_rows, candidate_columns in screen.find_candidates(first_row, min_weight):
            hashes = _hash_pairs(ranks[candidate_rows], ranks[candidate_columns])
            indices = np.flatnonzero(hashes <= sample.max_hash)
            rows, columns = candidate_rows[indices], candidate_columns[indices]
            weights = similarity.compute_weights(rows, columns)
            is_tied = (weights >= min_weight) & (weights < max_weight)
            sample.add_pairs(hashes[indices[is_tied]], rows[is_tied], columns[is_tied])
            on_work(0)  # raises if the search was cancelled

    map_threads(sample_block, range(0, n_documents, screen.block_size), jobs)
    rows, columns = sample.select_pairs()
    weights = similarity.compute_weights(rows, columns)
    return sparse.csr_array((weights, (rows, columns)), (n_documents, n_documents))


def _hash_pairs(first_ranks: _Hashes, second_ranks: _Hashes) -> _Hashes:
    """Hash unordered pairs with the finaliser of SplitMix64. It is a bijection, so no two pairs collide."""
    hashes = np.minimum(first_ranks, second_ranks) << np.uint64(32) | np.maximum(first_ranks, second_ranks)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        hashes ^= hashes >> np.uint64(shift)
        hashes *= np.uint64(multiplier)
    return hashes ^ (hashes >> np.uint64(31))
