"""The exact graph of the document pairs with the highest weights, for any formula of those weights."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.metrics.edge_blocks import EdgeBlock, assemble_graph, count_edges, find_edges, find_kth_largest_weight
from topicsound.metrics.edge_budget import (
    build_excess_ties_error,
    compute_bounded_edge_count,
    compute_edge_budget,
    compute_max_edge_count,
)
from topicsound.metrics.inputs import Graph
from topicsound.metrics.pair_similarity import IndexPairs, PairScreen, PairSimilarity
from topicsound.metrics.tie_sampling import sample_tied_edges

_TIE_TOLERANCE = 1e-12  # weights this close differ only by rounding
_MIN_WEIGHT = 1e-300  # excludes pairs of weight 0
_TARGET_SAMPLED_EDGE_COUNT = 1000  # the expected number of sampled pairs above the threshold
_FRACTION_SAMPLE_SIZE = 20_000


class _StrongestEdges(NamedTuple):
    """The result of a search for the highest weights."""

    blocks: list[EdgeBlock]
    min_weight: float
    """The weight of the weakest edge within the budget, minus the tolerance for ties."""
    has_ties: bool
    """Whether `blocks` has the pairs that tie with the weakest edge. If not, it has only the stronger ones."""


class WeightSample(NamedTuple):
    """The weights of a uniform sample of pairs. They affect only the speed of a search."""

    weights: NDArray[np.float64]
    """In descending order. The lowest may be omitted."""
    expected_rank: float
    """The expected number of sampled pairs among the graph's edges."""

    def estimate_min_weight(self) -> float:
        """Estimate the weight of the weakest edge, or return 0 if the sample is too small."""
        return _get_lower_bound(self.weights, int(self.expected_rank))


class SubgraphScreen:
    """A `PairScreen` whose candidates are the edges of a denser graph with the same weights."""

    block_size = 1024

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def find_candidates(self, first_row: int, min_weight: float) -> Iterator[IndexPairs]:
        edges = self._graph[first_row : first_row + self.block_size].tocoo()
        is_candidate = edges.data >= min_weight
        yield (edges.row[is_candidate] + first_row).astype(np.int32), edges.col[is_candidate].astype(np.int32)

    def sample_weights(self, edges_per_node: float) -> WeightSample:
        """Replace `sample_pair_weights` with a sample of the stored weights."""
        edge_budget = compute_edge_budget(self._graph.shape[0], edges_per_node)
        stride = max(1, edge_budget // _TARGET_SAMPLED_EDGE_COUNT)
        return WeightSample(np.sort(self._graph.data[::stride])[::-1], edge_budget / stride)


def build_graph_with_ties(
    similarity: PairSimilarity, screen: PairScreen, edges_per_node: float, jobs: int | None, ties_hint: str
) -> Graph:
    """Build the graph of the highest weights and all their ties. If those are too many, raise with `ties_hint`."""
    n_documents = similarity.n_documents
    edge_budget = compute_edge_budget(n_documents, edges_per_node)
    if not edge_budget:
        return sparse.csr_array((n_documents, n_documents))
    sample = sample_pair_weights(similarity, edges_per_node)
    edges = _find_strongest_edges(similarity, screen, sample, edge_budget, compute_max_edge_count(edge_budget), jobs)
    if not edges.has_ties:
        raise build_excess_ties_error(edge_budget, ties_hint)
    return assemble_graph(edges.blocks, edges.min_weight, n_documents, jobs)


def build_bounded_graph(
    similarity: PairSimilarity,
    screen: PairScreen,
    sample: WeightSample,
    edges_per_node: float,
    document_ranks: NDArray[np.int64],
    jobs: int | None = None,
) -> Graph:
    """Build the graph of the highest weights and their ties, unless those exceed `compute_bounded_edge_count`.

    In that case, a sample of the tied pairs fills the budget exactly. `document_ranks`, which is a permutation of the
    row indices, determines the sample.
    """
    n_documents = similarity.n_documents
    edge_budget = compute_edge_budget(n_documents, edges_per_node)
    if not edge_budget:
        return sparse.csr_array((n_documents, n_documents))
    max_edge_count = compute_bounded_edge_count(edge_budget)
    blocks, min_weight, has_ties = _find_strongest_edges(
        similarity, screen, sample, edge_budget, 2 * max_edge_count, jobs
    )
    if has_ties and sum(np.count_nonzero(block.weights >= min_weight) for block in blocks) <= max_edge_count:
        return assemble_graph(blocks, min_weight, n_documents, jobs)
    tie_range = (max(min_weight, _MIN_WEIGHT), min_weight + 3 * _TIE_TOLERANCE)
    stronger_edges = assemble_graph(blocks, tie_range[1], n_documents, jobs)
    del blocks  # frees their memory before the next search
    tied_count = edge_budget - stronger_edges.nnz
    return stronger_edges + sample_tied_edges(similarity, screen, tie_range, tied_count, document_ranks, jobs)


def estimate_pair_fraction(similarity: PairSimilarity, min_weight: float) -> float:
    """Estimate the fraction of all pairs whose weight reaches `min_weight`."""
    if min_weight <= 0:
        return 1.0
    sample_size = min(_FRACTION_SAMPLE_SIZE, similarity.n_documents**2)
    return float(np.mean(_compute_random_weights(similarity, sample_size) >= min_weight))


def sample_pair_weights(similarity: PairSimilarity, edges_per_node: float) -> WeightSample:
    """Compute the weights of random pairs. The sample is empty if the graph keeps at least a quarter of all pairs."""
    n_documents = similarity.n_documents
    edge_budget = compute_edge_budget(n_documents, edges_per_node)
    pair_count = math.comb(n_documents, 2)
    if pair_count <= 4 * edge_budget:
        return WeightSample(np.empty(0), 0.0)
    target_size = _TARGET_SAMPLED_EDGE_COUNT * pair_count // edge_budget
    sample_size = min(target_size, pair_count // 100, 20 * n_documents + 1_000_000)
    weights = np.sort(_compute_random_weights(similarity, sample_size))[::-1]
    return WeightSample(weights, sample_size * edge_budget / pair_count)


def _find_strongest_edges(
    similarity: PairSimilarity,
    screen: PairScreen,
    weight_sample: WeightSample,
    edge_budget: int,
    max_edge_count: int,
    jobs: int | None,
) -> _StrongestEdges:
    """Find the `edge_budget` highest weights, and their ties unless the total exceeds `max_edge_count`.

    A random sample of pairs gives bounds on the weakest edge's weight, four standard deviations to either side.
    The pairs above the lower bound are collected, and the bound is adjusted if there are too few or too many.
    """
    sample, expected_rank = weight_sample
    rank_margin = 4 * math.sqrt(expected_rank)
    upper_bound = sample[max(0, int(expected_rank - rank_margin))] if len(sample) > expected_rank else np.inf
    lower_rank = int(expected_rank + rank_margin)
    lower_bound = _get_lower_bound(sample, lower_rank)
    has_excess_ties = False
    while True:
        blocks = find_edges(similarity, screen, max(lower_bound, _MIN_WEIGHT), max_edge_count, jobs)
        edge_count = count_edges(blocks)
        if edge_count > max_edge_count:
            # The collected edges give a higher bound. If it ties with the current one, search only above the tie.
            kth_weight = find_kth_largest_weight(blocks, edge_budget, np.inf)
            has_excess_ties = kth_weight <= lower_bound + 3 * _TIE_TOLERANCE
            lower_bound = kth_weight + 2 * _TIE_TOLERANCE if has_excess_ties else kth_weight - _TIE_TOLERANCE
        elif edge_count > edge_budget:
            threshold = find_kth_largest_weight(blocks, edge_budget, upper_bound) - _TIE_TOLERANCE
            return _StrongestEdges(blocks, threshold, has_ties=True)
        elif edge_count == edge_budget or lower_bound <= 0:
            return _StrongestEdges(blocks, 0.0, has_ties=True)
        elif has_excess_ties:
            return _StrongestEdges(blocks, lower_bound - 3 * _TIE_TOLERANCE, has_ties=False)
        else:
            lower_rank = 4 * lower_rank + 1
            lower_bound = _get_lower_bound(sample, lower_rank)
        del blocks  # frees their memory before the next search


def _get_lower_bound(sample: NDArray[np.float64], rank: int) -> float:
    """Get a bound just below the sampled weight of this rank and its ties, or 0 if the sample is too small."""
    return sample[rank] - 2 * _TIE_TOLERANCE if rank < len(sample) else 0.0


def _compute_random_weights(similarity: PairSimilarity, sample_size: int) -> NDArray[np.float64]:
    n_documents = similarity.n_documents
    rng = np.random.default_rng(0)
    rows = np.sort(rng.integers(n_documents, size=sample_size, dtype=np.int32))
    columns = (rows + rng.integers(1, n_documents, size=sample_size, dtype=np.int32)) % np.int32(n_documents)
    return similarity.compute_weights(rows, columns)
