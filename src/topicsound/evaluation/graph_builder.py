"""The semantic graphs of runs. Graphs on nearly the same documents are extracted from one larger graph."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound._internal.parallel import WorkCallback
from topicsound._internal.task_pool import map_tasks
from topicsound.corpus.sampling import sample_document_indices
from topicsound.errors import UndefinedScoreError
from topicsound.metrics import semantic_graph
from topicsound.metrics.edge_budget import compute_edge_budget, compute_max_edge_count
from topicsound.metrics.inputs import Graph
from topicsound.models.fit import Fit

_MAX_SHARED_GRAPH_BYTES = 256_000_000
_EDGE_BYTES = 12
_MAX_UNION_RATIO = 1.15  # of the documents in all graphs to those in the smallest one
_EDGE_MARGIN = 1.03  # a subgraph may be less dense than the entire graph
_MIN_WEIGHT_GAP = 1e-11  # exceeds the tolerance within which `semantic_graph` takes weights for ties


@dataclass(frozen=True, eq=False)
class GraphBuilder:
    """Builds the semantic graphs of all runs on the same documents.

    `supergraphs` has graphs of the runs on a superset of the documents, whose rows `supergraph_rows` are this builder's
    documents. If that is None, they are this builder's own graphs.
    """

    document_indices: NDArray[np.int64]
    edges_per_node: float
    min_share: float = 0.0
    jobs: int | None = None
    device: str = "cpu"
    supergraphs: Mapping[Fit, Graph | None] = field(default_factory=dict)
    supergraph_rows: NDArray[np.int64] | None = None

    @property
    def edge_budget(self) -> int:
        return compute_edge_budget(len(self.document_indices), self.edges_per_node)

    def build_graph(self, fit: Fit) -> Graph:
        graph = self.supergraphs.get(fit)
        if graph is not None and self.supergraph_rows is not None:
            graph = extract_strongest_edges(graph, self.supergraph_rows, self.edge_budget)
        if graph is not None:
            return graph
        doc_topic = fit.compute_doc_topic_rows(self.document_indices)
        return semantic_graph(
            doc_topic, self.edges_per_node, min_share=self.min_share, jobs=self.jobs, device=self.device
        )


def share_graphs(builders: Sequence[GraphBuilder], fits: Sequence[Fit], on_work: WorkCallback) -> list[GraphBuilder]:
    """Return builders with the same results, which search each run's pairs only once if that saves time.

    `builders` may differ in their density and their documents, which are results of `sample_document_indices`.
    """
    corpus = fits[0].corpus
    mask = np.isin(np.arange(len(corpus)), np.concatenate([builder.document_indices for builder in builders]))
    union = sample_document_indices(corpus, mask, None)
    ratios = [len(union) / len(builder.document_indices) for builder in builders]
    edges_per_node = max(builder.edges_per_node * ratio for builder, ratio in zip(builders, ratios, strict=True))
    are_equal = max(ratios) == 1 and all(builder.edges_per_node == edges_per_node for builder in builders)
    union_builder = replace(
        builders[0], document_indices=union, edges_per_node=edges_per_node * (1 if are_equal else _EDGE_MARGIN)
    )
    byte_count = _EDGE_BYTES * union_builder.edge_budget * len(fits)
    if len(builders) < 2 or max(ratios) > _MAX_UNION_RATIO or byte_count > _MAX_SHARED_GRAPH_BYTES:
        return list(builders)

    def build_supergraph(fit: Fit) -> Graph | None:
        graph = None
        with suppress(UndefinedScoreError):  # each builder then reports its own error
            graph = union_builder.build_graph(fit)
        on_work(1)
        return graph

    supergraphs = dict(zip(fits, map_tasks(build_supergraph, fits), strict=True))
    return [
        replace(
            builder,
            supergraphs=supergraphs,
            supergraph_rows=None if are_equal else np.flatnonzero(np.isin(union, builder.document_indices)),
        )
        for builder in builders
    ]


def extract_strongest_edges(graph: Graph, rows: NDArray[np.int64], edge_budget: int) -> Graph | None:
    """Extract the `semantic_graph` of the documents at the ascending indices `rows` from that of all documents.

    Return None unless `graph` is certain to have the `edge_budget` strongest edges among them, and all their ties.
    """
    new_indices = np.full(graph.shape[0], -1, np.int32)
    new_indices[rows] = np.arange(len(rows))
    columns = new_indices.take(graph.indices)
    weights = graph.data * ((columns >= 0) & np.repeat(new_indices >= 0, np.diff(graph.indptr)))
    if not 0 < edge_budget < graph.nnz <= compute_max_edge_count(edge_budget):
        return None
    sorted_weights = np.partition(weights, -edge_budget)
    min_weight, weaker_weights = sorted_weights[-edge_budget], sorted_weights[:-edge_budget]
    next_weight = max(graph.data.min(), weaker_weights.max(where=weaker_weights < min_weight, initial=0))
    if min_weight - next_weight < _MIN_WEIGHT_GAP:
        return None
    (edges,) = np.nonzero(weights >= min_weight)
    row_offsets = np.searchsorted(edges, graph.indptr[np.append(rows, graph.shape[0])]).astype(np.int32)
    return sparse.csr_array((weights.take(edges), columns.take(edges), row_offsets), (len(rows), len(rows)))
