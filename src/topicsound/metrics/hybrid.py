"""The graphs of the document pairs with the most similar words, alone or combined with their topic proportions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topicsound.errors import InputError
from topicsound.metrics.hybrid_screening import CosineScreen, HybridScreen, HybridWeights
from topicsound.metrics.inputs import Graph
from topicsound.metrics.screening import quantize_rows
from topicsound.metrics.semantic import TopicSimilarity
from topicsound.metrics.strongest_edges import build_graph_with_ties
from topicsound.metrics.tfidf import LexicalSimilarity

HYBRID_WEIGHTS = HybridWeights(squared_cosine=0.84, cosine=0.085, bhattacharyya=0.075)
"""See benchmarks/hybrid_graph.py."""
_TIES_HINT = "Many documents have identical words. Remove duplicate or very short documents."


def combine_similarities(coefficients: NDArray[np.float64], cosines: NDArray[np.float64]) -> NDArray[np.float64]:
    """Compute hybrid weights from Bhattacharyya `coefficients` and TF-IDF `cosines`. `HybridScreen` bounds them."""
    weights = HYBRID_WEIGHTS
    return cosines * (weights.squared_cosine * cosines + weights.cosine) + weights.bhattacharyya * coefficients


class HybridSimilarity:
    """The `PairSimilarity` of `hybrid_graph`."""

    def __init__(self, topics: TopicSimilarity, lexical: LexicalSimilarity) -> None:
        self.topics = topics
        self.lexical = lexical
        self.n_documents = self.topics.n_documents
        if self.lexical.n_documents != self.n_documents:
            raise InputError(
                f"counts has {self.lexical.n_documents:,} rows, but doc_topic has {self.n_documents:,}. "
                "Pass one row per document in both.",
                parameter="counts",
            )

    def compute_weights(self, rows: NDArray[np.int32], columns: NDArray[np.int32]) -> NDArray[np.float64]:
        coefficients = self.topics.compute_weights(rows, columns)
        return combine_similarities(coefficients, self.lexical.compute_weights(rows, columns))

    def create_screen(self) -> HybridScreen:
        quantized_topics = quantize_rows(self.topics.root_proportions, self.topics.n_topics)
        return HybridScreen(self.lexical, quantized_topics, HYBRID_WEIGHTS)


def hybrid_graph(
    doc_topic: ArrayLike, counts: Any, edges_per_node: float = 100, *, min_share: float = 0, jobs: int | None = None
) -> Graph:
    """Build the graph of the documents that are most similar in their words and their topic proportions.

    The weight of a pair is ``0.84 * cosine ** 2 + 0.085 * cosine + 0.075 * bhattacharyya``, from its weights in
    `tfidf_graph` and in `semantic_graph`. The result is exact, and no dense array of shape (documents, documents) is
    allocated.

    Parameters
    ----------
    doc_topic
        Shape (documents, topics), with rows that sum to 1.
    counts
        The word counts, sparse or dense, of shape (documents, words), such as `Corpus.build_count_matrix` returns.
    edges_per_node, min_share, jobs
        As in `semantic_graph`.

    Returns
    -------
    scipy.sparse.csr_array
        The strict upper triangle, of shape (documents, documents).

    Raises
    ------
    InputError
        If the rows of `doc_topic` are not probability distributions, a count is negative or not finite, the matrices
        differ in their numbers of rows, or an option is out of range.
    UndefinedScoreError
        If ties produce too many edges to store.
    """
    similarity = HybridSimilarity(TopicSimilarity(doc_topic, min_share), LexicalSimilarity(counts))
    return build_graph_with_ties(similarity, similarity.create_screen(), edges_per_node, jobs, _TIES_HINT)


def tfidf_graph(counts: Any, edges_per_node: float = 100, *, jobs: int | None = None) -> Graph:
    """Build the graph of the highest cosines between the documents' TF-IDF vectors, a baseline without a model.

    A word's weight is ``log(1 + count) * log((documents + 1) / document frequency)``. The result is exact.

    Parameters
    ----------
    counts
        The word counts, sparse or dense, of shape (documents, words), such as `Corpus.build_count_matrix` returns.
    edges_per_node, jobs
        As in `semantic_graph`.

    Returns
    -------
    scipy.sparse.csr_array
        The strict upper triangle, of shape (documents, documents).

    Raises
    ------
    InputError
        If a count is negative or not finite, or an option is out of range.
    UndefinedScoreError
        If ties produce too many edges to store.
    """
    similarity = LexicalSimilarity(counts)
    return build_graph_with_ties(similarity, CosineScreen(similarity), edges_per_node, jobs, _TIES_HINT)
