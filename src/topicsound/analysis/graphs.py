"""The graphs of all documents of a corpus, with a bounded number of edges."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.corpus.corpus import Corpus
from topicsound.metrics.document_order import restore_document_order, sort_by_topics
from topicsound.metrics.edge_budget import compute_bounded_edge_count, compute_edge_budget
from topicsound.metrics.hybrid import HybridSimilarity
from topicsound.metrics.inputs import Graph
from topicsound.metrics.pair_similarity import PairScreen
from topicsound.metrics.semantic import TopicSimilarity
from topicsound.metrics.strongest_edges import (
    SubgraphScreen,
    WeightSample,
    build_bounded_graph,
    estimate_pair_fraction,
    sample_pair_weights,
)
from topicsound.metrics.tfidf import LexicalSimilarity
from topicsound.models.fit import Fit
lazy from topicsound.metrics.tile_screening import HybridTileScreen, TopicTileScreen

_MAX_CANDIDATE_FRACTION = 0.03  # an exact weight takes as long as screening about 30 pairs on all topics
_MIN_SORTED_DOCUMENT_COUNT = 30_000  # for fewer, sorting and the tile screens cost more time than they save


class _SearchOrder:
    """The order of the documents during a search. Only a large corpus is sorted, and has `indices`."""

    def __init__(self, corpus: Corpus, doc_topic: NDArray[np.float64]) -> None:
        self.indices = sort_by_topics(doc_topic) if len(corpus) >= _MIN_SORTED_DOCUMENT_COUNT else None
        self.document_ranks = self.sort_rows(_rank_documents(corpus))

    def sort_rows(self, array: Any) -> Any:
        return array if self.indices is None else array[self.indices]

    def restore_graph(self, graph: Graph) -> Graph:
        return graph if self.indices is None else restore_document_order(graph, self.indices)


def build_document_graph(
    corpus: Corpus, doc_topic: NDArray[np.float64], edges_per_node: float, min_share: float = 0
) -> Graph:
    """Build the semantic graph."""
    order = _SearchOrder(corpus, doc_topic)
    similarity = TopicSimilarity(doc_topic, min_share, order.indices)
    sample = sample_pair_weights(similarity, edges_per_node)
    screen = _create_topic_screen(similarity, sample)
    return order.restore_graph(build_bounded_graph(similarity, screen, sample, edges_per_node, order.document_ranks))


def build_mean_graph(
    corpus: Corpus, concatenated: NDArray[np.float64], merged: NDArray[np.float64], edges_per_node: float
) -> Graph:
    """Build the semantic graph of the `concatenated` topics of several runs. `merged` sums their matching columns.

    Merging topics lowers no Bhattacharyya coefficient, so the fewer columns of `merged` can screen the pairs. That
    bound is tight only if the runs agree.
    """
    order = _SearchOrder(corpus, merged)
    similarity, upper_bound = (TopicSimilarity(matrix, order=order.indices) for matrix in (concatenated, merged))
    sample = sample_pair_weights(similarity, edges_per_node)
    if estimate_pair_fraction(upper_bound, sample.estimate_min_weight()) < _MAX_CANDIDATE_FRACTION:
        screen = _create_topic_screen(upper_bound, sample)
    else:
        screen = similarity.create_screen()
    del upper_bound  # frees its memory before the search
    return order.restore_graph(build_bounded_graph(similarity, screen, sample, edges_per_node, order.document_ranks))


class HybridGraphBuilder:
    """Builds the hybrid graph at several densities. Only the densest so far requires a search of all pairs."""

    def __init__(self, fit: Fit, min_share: float = 0) -> None:
        self._fit = fit
        self._corpus = fit.corpus
        self._min_share = min_share
        self._graphs: dict[float, Graph] = {}  # in the order of the search

    @cached_property
    def _order(self) -> _SearchOrder:
        return _SearchOrder(self._corpus, self._fit.doc_topic)

    @cached_property
    def _similarity(self) -> HybridSimilarity:
        return HybridSimilarity(
            TopicSimilarity(self._fit.doc_topic, self._min_share, self._order.indices),
            LexicalSimilarity(self._order.sort_rows(self._corpus.build_count_matrix())),
        )

    def build_graph(self, edges_per_node: float) -> Graph:
        if edges_per_node not in self._graphs:
            screen, sample = self._plan_search(edges_per_node)
            self._graphs[edges_per_node] = build_bounded_graph(
                self._similarity, screen, sample, edges_per_node, self._order.document_ranks
            )
        return self._order.restore_graph(self._graphs[edges_per_node])

    def _plan_search(self, edges_per_node: float) -> tuple[PairScreen, WeightSample]:
        # A graph with more edges than the new one may keep contains it, because samples of the same ties are nested.
        max_edge_count = compute_bounded_edge_count(compute_edge_budget(len(self._corpus), edges_per_node))
        for graph in self._graphs.values():
            if graph.nnz > max_edge_count:
                subgraph_screen = SubgraphScreen(graph)
                return subgraph_screen, subgraph_screen.sample_weights(edges_per_node)
        sample = sample_pair_weights(self._similarity, edges_per_node)
        if len(self._corpus) >= _MIN_SORTED_DOCUMENT_COUNT:
            min_weight = sample.estimate_min_weight()
            if (screen := HybridTileScreen(self._similarity, min_weight)).is_selective(min_weight):
                return screen, sample
        return self._similarity.create_screen(), sample


def _create_topic_screen(similarity: TopicSimilarity, sample: WeightSample) -> PairScreen:
    is_large = similarity.n_documents >= _MIN_SORTED_DOCUMENT_COUNT
    if is_large and (screen := TopicTileScreen(similarity)).is_selective(sample.estimate_min_weight()):
        return screen
    return similarity.create_screen()


def _rank_documents(corpus: Corpus) -> NDArray[np.int64]:
    """Rank the documents by their words and ids, so that the sample of excess ties does not depend on their order."""
    keys = pl.DataFrame({"content": corpus.content_keys, "id": corpus.ids})
    return np.argsort(keys.select(pl.arg_sort_by("content", "id")).to_series().to_numpy())
