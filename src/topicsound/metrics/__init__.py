"""Evaluation metrics for topic models. They take plain arrays, so they can score any library's models."""

from topicsound.metrics.agreement import reference_similarity, shuffled_similarity
from topicsound.metrics.cooccurrence import coherence
from topicsound.metrics.entropy import renormalised_entropy, renyi_entropy
from topicsound.metrics.graph_variability import scale_free_variability, variability
from topicsound.metrics.held_out_perplexity import perplexity
from topicsound.metrics.hybrid import hybrid_graph, tfidf_graph
from topicsound.metrics.metadata_graphs import DotProductGraph, JaccardGraph, dot_graph, jaccard_graph
from topicsound.metrics.reference_graph import ReferenceGraph
from topicsound.metrics.reproducibility import reproducible_topics
from topicsound.metrics.semantic import semantic_graph
from topicsound.metrics.stability import matched_hellinger, stable_topics

__all__ = [
    "DotProductGraph",
    "JaccardGraph",
    "ReferenceGraph",
    "coherence",
    "dot_graph",
    "hybrid_graph",
    "jaccard_graph",
    "matched_hellinger",
    "perplexity",
    "reference_similarity",
    "renormalised_entropy",
    "renyi_entropy",
    "reproducible_topics",
    "scale_free_variability",
    "semantic_graph",
    "shuffled_similarity",
    "stable_topics",
    "tfidf_graph",
    "variability",
]
