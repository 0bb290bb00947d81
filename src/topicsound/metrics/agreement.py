"""The agreement between a semantic graph and a reference graph."""

import math

from topicsound.errors import UndefinedScoreError
from topicsound.metrics.inputs import Graph, validate_graph
from topicsound.metrics.reference_graph import ReferenceGraph, compute_norm, to_reference_graph


def reference_similarity(graph: Graph, reference: Graph | ReferenceGraph) -> float:
    """Compute the reference graph similarity (RGS) of Vázquez et al. (2022).

    Parameters
    ----------
    graph
        A run's `semantic_graph`, of shape (documents, documents).
    reference
        A graph on the same documents, from `jaccard_graph`, `dot_graph`, or `semantic_graph` of the true topic
        proportions.

    Returns
    -------
    float
        The cosine similarity of the two graphs' edge weights, from 0 to 1. Higher is better.

    Raises
    ------
    InputError
        If a graph is not square, or the graphs differ in size.
    UndefinedScoreError
        If either graph has no edges.
    """
    graph = validate_graph("graph", graph)
    reference = to_reference_graph(reference)
    norm_product = _compute_norm_product(graph, reference)
    return float(reference.compute_inner_product(graph) / norm_product)


def shuffled_similarity(graph: Graph, reference: Graph | ReferenceGraph) -> float:
    """Compute the permutation baseline of `reference_similarity`.

    Parameters
    ----------
    graph, reference
        As in `reference_similarity`.

    Returns
    -------
    float
        The exact mean of `reference_similarity` over all permutations of the reference's documents.

    Raises
    ------
    InputError
        If a graph is not square, or the graphs differ in size.
    UndefinedScoreError
        If either graph has no edges.
    """
    graph = validate_graph("graph", graph)
    reference = to_reference_graph(reference)
    norm_product = _compute_norm_product(graph, reference)
    return float(graph.data.sum() * reference.weight_sum / math.comb(graph.shape[0], 2) / norm_product)


def _compute_norm_product(graph: Graph, reference: ReferenceGraph) -> float:
    """Compute the denominator of the cosine similarity, and raise if the graphs cannot be compared."""
    reference.check_same_size(graph)
    norm_product = reference.norm * compute_norm(graph)
    if not norm_product:
        empty_graph_name = "graph" if reference.norm else "reference"
        raise UndefinedScoreError(f"The {empty_graph_name} has no edges, so the cosine similarity is undefined.")
    return norm_product
