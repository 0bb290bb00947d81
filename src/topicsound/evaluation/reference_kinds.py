"""The registry of reference kinds. A kind defines the edge weights of a reference graph.

To add a kind, subclass `topicsound.metrics.overlap_graph.OverlapGraph` and add an entry to `REFERENCE_KINDS`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from numpy.typing import NDArray
from scipy import sparse

from topicsound.errors import InputError
from topicsound.evaluation.reference_columns import ColumnType
from topicsound.metrics.edge_budget import compute_edge_budget, compute_max_edge_count
from topicsound.metrics.inputs import validate_distributions
from topicsound.metrics.metadata_graphs import DotProductGraph, JaccardGraph
from topicsound.metrics.overlap_graph import OverlapGraph
from topicsound.metrics.reference_graph import ReferenceGraph, SparseReferenceGraph
from topicsound.metrics.semantic import semantic_graph

_UNIFORMITY_TOLERANCE = 1e-9
_MIN_MEAN_ITEM_COUNT = 10


class GraphBuildResult(NamedTuple):
    graph: ReferenceGraph
    input_arrays: list[NDArray[Any]]
    """The arrays that determine the graph. Their bytes are part of the reference's digest."""
    is_uniform: bool = False
    """Whether every pair of documents was detected to have the same weight."""


@dataclass(frozen=True)
class ReferenceKind:
    """One definition of a reference graph's edge weights.

    Attributes
    ----------
    name
        The value of ``"kind"`` in a study's results, and the suffix that requests it, as in ``keywords:dot``.
    description
        A noun phrase that completes "edges weighted by ...".
    build_graph
        Takes the column's name, its matrix on the sampled documents, and the number of edges per node.
    default_for
        The column types that have this kind unless a suffix requests another.
    selectable_for
        The column types for which the suffix selects this kind. If it is empty, the name is not a valid suffix.
    """

    name: str
    description: str
    build_graph: Callable[[str, Any, float], GraphBuildResult]
    default_for: tuple[ColumnType, ...] = ()
    selectable_for: tuple[ColumnType, ...] = ()


def _build_overlap_graph(
    graph_class: type[OverlapGraph], column: str, doc_item: Any, edges_per_node: float
) -> GraphBuildResult:
    graph = graph_class(doc_item, edges_per_node)
    # By the Cauchy-Schwarz inequality, the two sides are equal only if all pairs have the same weight.
    pair_count = math.comb(graph.n_documents, 2)
    is_uniform = graph.weight_sum**2 >= (1 - _UNIFORMITY_TOLERANCE) * graph.norm**2 * pair_count
    matrix = sparse.csr_array(doc_item)
    max_edge_count = compute_max_edge_count(compute_edge_budget(graph.n_documents, edges_per_node))
    # Without stored edges, each comparison with a run's graph would intersect the items of all the pairs in it.
    stores_edges = matrix.nnz >= _MIN_MEAN_ITEM_COUNT * graph.n_documents and graph.n_edges <= max_edge_count
    reference = SparseReferenceGraph(graph.to_sparse()) if stores_edges else graph
    return GraphBuildResult(reference, [matrix.indptr, matrix.indices, matrix.data], is_uniform)


def _build_bhattacharyya_graph(column: str, doc_topic: Any, edges_per_node: float) -> GraphBuildResult:
    graph = semantic_graph(validate_distributions(f"column {column!r}", doc_topic), edges_per_node)
    return GraphBuildResult(SparseReferenceGraph(graph), [doc_topic])


REFERENCE_KINDS = {
    kind.name: kind
    for kind in (
        ReferenceKind(
            "jaccard",
            "the Jaccard index",
            partial(_build_overlap_graph, JaccardGraph),
            default_for=("sets",),
            selectable_for=("sets", "classes"),
        ),
        ReferenceKind(
            "dot",
            "the dot product",
            partial(_build_overlap_graph, DotProductGraph),
            default_for=("classes",),
            selectable_for=("sets", "classes", "vectors"),
        ),
        ReferenceKind("theta", "the Bhattacharyya coefficient", _build_bhattacharyya_graph, default_for=("vectors",)),
    )
}


class ReferenceName(NamedTuple):
    column: str
    requested_kind: ReferenceKind | None


def parse_reference_name(name: str) -> ReferenceName:
    """Split a name such as ``keywords`` or ``keywords:dot`` into its column and the kind that it requests."""
    column, separator, suffix = name.rpartition(":")
    kind = REFERENCE_KINDS.get(suffix)
    if separator and kind and kind.selectable_for:
        return ReferenceName(column, kind)
    return ReferenceName(name, None)


def resolve_reference_kind(column: str, column_type: ColumnType, requested_kind: ReferenceKind | None) -> ReferenceKind:
    """Return `requested_kind`, or by default the kind of `column_type`. Raise an `InputError` if it does not apply."""
    default_kind = next(kind for kind in REFERENCE_KINDS.values() if column_type in kind.default_for)
    if requested_kind and column_type not in requested_kind.selectable_for:
        raise InputError(
            f"Column {column!r} contains {column_type}, for which {requested_kind.description} is undefined. "
            f"Remove the suffix ':{requested_kind.name}' to use {default_kind.description}.",
            parameter="reference",
        )
    return requested_kind or default_kind
