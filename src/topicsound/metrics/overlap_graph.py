"""The base class of the reference graphs that are defined by the items that documents have in common."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsound.metrics.edge_budget import build_excess_ties_error, compute_edge_budget, compute_max_edge_count
from topicsound.metrics.grouped_overlaps import GroupedOverlaps
from topicsound.metrics.inputs import Graph, validate_graph, validate_sparse_weights
from topicsound.metrics.listed_overlaps import count_item_pairs, list_strongest_overlaps
from topicsound.metrics.pair_weighting import PairWeighting
from topicsound.metrics.reference_graph import ReferenceGraph, SparseReferenceGraph

_MAX_LISTED_PAIRS = 20_000_000


class OverlapGraph(ReferenceGraph):
    """A graph that stores its edges if few pairs overlap, and otherwise the documents' items and a weight threshold.

    Class labels tie on a large fraction of all pairs, so the edges may not fit in memory. A subclass defines the
    edge weights by implementing `_prepare_weighting`.
    """

    def __init__(self, doc_item: Any, edges_per_node: float = 100) -> None:
        doc_item = validate_sparse_weights("item weights", doc_item)
        self.n_documents = doc_item.shape[0]
        self._edge_budget = compute_edge_budget(self.n_documents, edges_per_node)
        weighting = self._prepare_weighting(doc_item)
        self._edges: SparseReferenceGraph | GroupedOverlaps
        if count_item_pairs(doc_item) < _MAX_LISTED_PAIRS:
            self._edges = SparseReferenceGraph(list_strongest_overlaps(doc_item, weighting, self._edge_budget))
        else:
            self._edges = GroupedOverlaps(doc_item, weighting, self._edge_budget)
        self.n_edges = self._edges.n_edges
        self.weight_sum = self._edges.weight_sum
        self.norm = self._edges.norm

    @abstractmethod
    def _prepare_weighting(self, doc_item: Any) -> PairWeighting:
        """Return the weighting of the rows of `doc_item`, a CSR array whose values may be modified in place."""

    def compute_edge_weights(self, graph: Graph) -> NDArray[np.float64]:
        """Compute this graph's weights on the edges of another graph.

        Parameters
        ----------
        graph
            A square matrix on the same documents. Only its strict upper triangle is used.

        Returns
        -------
        numpy.ndarray
            Shape (edges of `graph`,), sorted by row and then by column. It is 0 where this graph has no edge.

        Raises
        ------
        InputError
            If `graph` is not square or has a different number of documents.
        """
        graph = validate_graph("graph", graph)
        self.check_same_size(graph)
        return self._edges.compute_edge_weights(graph)

    def compute_inner_product(self, graph: Graph) -> float:
        graph = validate_graph("graph", graph)
        self.check_same_size(graph)
        return self._edges.compute_inner_product(graph)

    def to_sparse(self) -> Graph:
        if self.n_edges > compute_max_edge_count(self._edge_budget):
            hint = f"Pass a {type(self).__name__} to reference_similarity instead; it does not store its edges."
            raise build_excess_ties_error(self._edge_budget, hint)
        return self._edges.to_sparse().copy()
