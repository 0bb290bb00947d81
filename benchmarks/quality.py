"""Quality metrics for runs on a corpus that has a metadata column named label."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import normalized_mutual_info_score

import topicsound as ts
from topicsound.corpus.sampling import sample_document_indices
from topicsound.evaluation.graph_density import get_default_edges_per_node
from topicsound.metrics.stability import match_topics

COLUMNS = ("c_npmi", "distinct top words", "stable topics", "Hellinger", "V", "scale-free V", "NMI")

_TOP_WORD_COUNT = 10
_MIN_LABEL_FRACTION = 0.01
_MAX_GRAPH_DOCUMENTS = 20_000


def count_frequent_labels(corpus: ts.Corpus) -> int:
    """Count the labels that at least 1% of the labelled documents have."""
    fractions = corpus.metadata["label"].drop_nulls().value_counts(normalize=True)["proportion"]
    return int((fractions >= _MIN_LABEL_FRACTION).sum())


def compute_nmi(corpus: ts.Corpus, doc_topic: ArrayLike) -> float:
    """Compute the normalised mutual information between the documents' labels and their dominant topics."""
    labels = corpus.metadata["label"]
    return normalized_mutual_info_score(labels.drop_nulls(), np.argmax(doc_topic, axis=1)[labels.is_not_null()])


def compute_c_npmi(corpus: ts.Corpus, topic_word: ArrayLike) -> float:
    """Compute the mean c_npmi coherence of the topics."""
    top_word_indices = np.argsort(-np.asarray(topic_word), axis=1, kind="stable")[:, :_TOP_WORD_COUNT]
    return ts.metrics.coherence(np.array(corpus.vocabulary, object)[top_word_indices], corpus).mean()


def compute_topic_diversity(fit: ts.Fit) -> float:
    """Compute the fraction of distinct words among the top words of all topics."""
    top_words = fit.top_words(_TOP_WORD_COUNT)
    return len(np.unique(top_words)) / np.size(top_words)


def compute_cells(fits: list[ts.Fit]) -> list[str]:
    """Compute and format the values of `COLUMNS` for the runs of one configuration."""
    corpus = fits[0].corpus
    document_indices = sample_document_indices(corpus, None, _MAX_GRAPH_DOCUMENTS)
    edges_per_node = get_default_edges_per_node(len(document_indices))
    graphs = [ts.metrics.semantic_graph(fit.doc_topic[document_indices], edges_per_node) for fit in fits]
    matches = match_topics(fit.topic_word for fit in fits)
    return [
        f"{np.mean([compute_c_npmi(corpus, fit.topic_word) for fit in fits]):.3f}",
        f"{np.mean([compute_topic_diversity(fit) for fit in fits]):.0%}",
        f"{matches.stable_topic_counts.mean():.1f}",
        f"{matches.mean_hellinger_distances.mean():.2f}",
        f"{ts.metrics.variability(graphs):.4f}",
        f"{ts.metrics.scale_free_variability(graphs):.2f}",
        f"{np.mean([compute_nmi(corpus, fit.doc_topic) for fit in fits]):.3f}",
    ]
