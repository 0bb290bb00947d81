"""The edges of an overlap graph with too many overlapping pairs to list."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.metrics.document_groups import (
    DocumentGroups,
    build_inverted_index,
    group_identical_rows,
    separate_hubs,
)
from topicsound.metrics.inputs import Graph, validate_graph
from topicsound.metrics.overlaps import (
    NO_PREFIX,
    RADIX_BITS,
    compute_pair_weights,
    compute_weight_histogram,
    list_group_pairs,
)
from topicsound.metrics.pair_weighting import PairWeighting
from topicsound.metrics.reference_graph import ReferenceGraph


class GroupedOverlaps(ReferenceGraph):
    """A graph that stores groups of identical documents and a weight threshold, so any number of pairs may tie."""

    def __init__(self, doc_item: Any, weighting: PairWeighting, edge_budget: int) -> None:
        self.n_documents = doc_item.shape[0]

        # An item that occurs in a single document is in no overlap.
        document_frequencies = np.bincount(doc_item.indices, minlength=doc_item.shape[1])
        doc_item = doc_item[:, np.flatnonzero(document_frequencies > 1)]
        self._item_count: int = doc_item.shape[1]
        groups, self._group_indices = group_identical_rows(doc_item, weighting, np.ones(self.n_documents, np.int64))
        # Visiting every pair with a hub in common would take quadratic time. Those pairs are counted between
        # coarse groups, as if they had only hubs in common, and the few that have other items too are corrected.
        self._groups, self._coarse_grouping = separate_hubs(groups, self._item_count)

        # Radix selection on the float32 weights: the first pass finds the upper 16 bits of the threshold, and
        # the second pass the lower 16 bits.
        upper_histogram = self._compute_histogram(NO_PREFIX)
        upper_bits = _find_threshold_bin(upper_histogram[:, 0], edge_budget)
        totals_above = upper_histogram[upper_bits + 1 :].sum(axis=0)
        lower_histogram = self._compute_histogram(upper_bits)
        lower_bits = _find_threshold_bin(lower_histogram[:, 0], edge_budget - totals_above[0])
        self._threshold = float(np.uint32(upper_bits << RADIX_BITS | lower_bits).view(np.float32))

        edge_count, weight_sum, squared_weight_sum = totals_above + lower_histogram[lower_bits:].sum(axis=0)
        self.n_edges = int(edge_count)
        self.weight_sum = float(weight_sum)
        self.norm = math.sqrt(squared_weight_sum)

    def compute_edge_weights(self, graph: Graph) -> NDArray[np.float64]:
        """Compute the weights on the edges of `graph`, which is canonical and has the same documents."""
        row_offsets = graph.indptr.astype(np.int64)
        columns = graph.indices.astype(np.uint32)
        return compute_pair_weights(
            self._groups, self._group_indices, self._item_count, self._threshold, row_offsets, columns
        )

    def compute_inner_product(self, graph: Graph) -> float:
        return float((graph.data * self.compute_edge_weights(graph)).sum())

    def to_sparse(self) -> Graph:
        graph = self._build_document_graph(self._groups, self._group_indices)
        if self._groups.hub_weights.size:
            coarse_groups, coarse_indices = self._coarse_grouping
            graph = graph.maximum(self._build_document_graph(coarse_groups, coarse_indices[self._group_indices]))
        return validate_graph("graph", graph)

    def _build_document_graph(self, groups: DocumentGroups, group_indices: NDArray[np.uint32]) -> Any:
        """List the edges between `groups`, and expand them to edges between their documents."""
        index = build_inverted_index(groups, self._item_count)
        rows, columns, weights = list_group_pairs(groups, index, self._threshold, self.n_edges)
        group_count = len(groups.document_counts)
        group_graph = sparse.csr_array((weights, (rows, columns)), shape=(group_count, group_count))
        if group_count == self.n_documents:  # group i is then document i
            return group_graph
        membership = sparse.csr_array(
            (np.ones(self.n_documents), (np.arange(self.n_documents), group_indices)),
            shape=(self.n_documents, group_count),
        )
        return membership @ (group_graph + sparse.triu(group_graph, k=1).T) @ membership.T

    def _compute_histogram(self, prefix: int) -> NDArray[np.float64]:
        fine_histogram, coarse_histogram = (
            compute_weight_histogram(groups, build_inverted_index(groups, self._item_count), prefix)
            for groups in (self._groups, self._coarse_grouping.groups)
        )
        histogram = fine_histogram + coarse_histogram
        return np.where(histogram[:, :1] > 0, histogram, 0)  # removes the rounding residue of empty bins


def _find_threshold_bin(pair_counts: NDArray[np.float64], required_count: float) -> int:
    """Find the highest bin that, with the bins above it, holds `required_count` pairs. Return 0 if there is none."""
    return max(int((np.cumsum(pair_counts[::-1]) >= required_count).sum()) - 1, 0)
