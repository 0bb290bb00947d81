"""The interface of the graphs that a semantic graph is compared with."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_kernel
from topicsound.errors import InputError
from topicsound.metrics.inputs import Graph, validate_graph


class ReferenceGraph(ABC):
    """A weighted graph of documents, for `reference_similarity` and `shuffled_similarity`.

    Construct a `JaccardGraph` or a `DotProductGraph`, or call `dot_graph`.

    Attributes
    ----------
    n_documents, n_edges
        The numbers of nodes and of edges, including ties.
    weight_sum, norm
        The sum and the Euclidean norm of the edge weights.
    """

    n_documents: int
    n_edges: int
    weight_sum: float
    norm: float

    @abstractmethod
    def compute_inner_product(self, graph: Graph) -> float:
        """Compute the sum, over all document pairs, of the product of the two graphs' weights.

        Parameters
        ----------
        graph
            A sparse upper triangle of shape (documents, documents), such as `semantic_graph` returns.

        Returns
        -------
        float
            The numerator of `reference_similarity`.
        """

    @abstractmethod
    def to_sparse(self) -> Graph:
        """Convert the graph to a sparse array.

        Returns
        -------
        scipy.sparse.csr_array
            The strict upper triangle, of shape (documents, documents).

        Raises
        ------
        UndefinedScoreError
            If ties produce too many edges to store.
        """

    def check_same_size(self, graph: Graph) -> None:
        """Check that another graph has as many documents as this one.

        Parameters
        ----------
        graph
            A square matrix.

        Raises
        ------
        InputError
            If the numbers of documents differ.
        """
        if graph.shape[0] != self.n_documents:
            raise InputError(
                f"graph has {graph.shape[0]:,} documents, but reference has {self.n_documents:,}. "
                "Build both on the same documents."
            )


class SparseReferenceGraph(ReferenceGraph):
    """A reference graph whose edges are stored in a sparse array."""

    def __init__(self, graph: Graph) -> None:
        self._graph = validate_graph("reference", graph)
        self.n_documents = self._graph.shape[0]
        self.n_edges = self._graph.nnz
        self.weight_sum = float(self._graph.data.sum())
        self.norm = compute_norm(self._graph)

    def compute_edge_weights(self, graph: Graph) -> NDArray[np.float64]:
        """Compute the weights on the edges of `graph`, which is canonical and has the same documents."""
        return self._graph[graph.tocoo().coords] if graph.nnz else np.zeros(0)

    def compute_inner_product(self, graph: Graph) -> float:
        self.check_same_size(graph)
        reference = self._graph
        return _compute_inner_product(
            graph.indptr, graph.indices, graph.data, reference.indptr, reference.indices, reference.data
        )

    def to_sparse(self) -> Graph:
        return self._graph


def to_reference_graph(reference: Graph | ReferenceGraph) -> ReferenceGraph:
    """Wrap a sparse or dense matrix as a `ReferenceGraph`. A `ReferenceGraph` is returned unchanged."""
    return reference if isinstance(reference, ReferenceGraph) else SparseReferenceGraph(reference)


def compute_norm(graph: Graph) -> float:
    """Compute the Euclidean norm of the edge weights, without a temporary array or a threaded BLAS call."""
    return math.sqrt(np.einsum("i,i->", graph.data, graph.data))


@compile_kernel
def _compute_inner_product(
    row_offsets: NDArray[Any],
    columns: NDArray[Any],
    weights: NDArray[np.float64],
    other_row_offsets: NDArray[Any],
    other_columns: NDArray[Any],
    other_weights: NDArray[np.float64],
) -> float:
    """Sum the elementwise products of two square CSR matrices without duplicate entries."""
    dense_row = np.zeros(len(row_offsets))
    total = 0.0
    for row in range(len(row_offsets) - 1):
        other_start, other_end = uint64(other_row_offsets[row]), uint64(other_row_offsets[row + 1])
        for edge in range(other_start, other_end):
            dense_row[uint64(other_columns[edge])] = other_weights[edge]
        row_total = 0.0
        for edge in range(uint64(row_offsets[row]), uint64(row_offsets[row + 1])):
            row_total += weights[edge] * dense_row[uint64(columns[edge])]
        total += row_total
        for edge in range(other_start, other_end):
            dense_row[uint64(other_columns[edge])] = 0
    return total
