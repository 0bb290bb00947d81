"""The topics of a fit as vectors, by which all comparisons between runs match them."""

import numpy as np
from numpy.typing import NDArray

from topicsound.corpus.sampling import sample_document_indices
from topicsound.metrics.cohesion import compute_cooccurrence_z_scores
from topicsound.metrics.reproducibility import TopicDirections, find_distinct_topics
from topicsound.models.fit import Fit, top_k_indices
from topicsound.models.seed_words import NOT_FOUND_SUFFIX, name_seeded_topics
from topicsound.options import DEFAULT_GRAPH_SAMPLE

_TOP_WORD_COUNT = 10
_MIN_COOCCURRENCE_Z_SCORE = 1.25  # about the highest value of NMF's topics on shuffled tokens
_COUNT_MATRIX_KEY = "count_matrix"


def describe_topic_directions(fit: Fit, topic_word: NDArray[np.float64] | None = None) -> TopicDirections:
    """Compute the directions of a fit's topics, with the proportions of a fixed sample of documents.

    `topic_word` is that of `fit`, if the caller has computed it.
    """
    document_indices = sample_document_indices(fit.corpus, None, DEFAULT_GRAPH_SAMPLE)
    topic_word = fit.compute_topic_word() if topic_word is None else topic_word
    topics = find_distinct_topics(fit.compute_doc_topic_rows(document_indices), topic_word)
    # The prior makes every run repeat a seeded topic, even if the corpus lacks its subject. One that was found is
    # concentrated in its words' documents, although the test for background would reject it for its small size.
    for column, name in name_seeded_topics(fit.model, fit.arrays).items():
        if name.endswith(NOT_FOUND_SUFFIX):
            topics.is_distinct[column] = False
        elif topics.is_background[column]:
            topics.is_distinct[column], topics.is_background[column] = True, False
    if not fit.model.reproduces_noise or fit.corpus.n_words < _TOP_WORD_COUNT:
        return topics
    return topics._replace(is_distinct=topics.is_distinct & _find_cohesive_topics(fit, topic_word))


def _find_cohesive_topics(fit: Fit, topic_word: NDArray[np.float64]) -> NDArray[np.bool_]:
    """A topic of noise has one word, and those that occur with it by chance. Those do not occur with each other."""
    corpus = fit.training_corpus
    counts = corpus.cache.get_or_compute(_COUNT_MATRIX_KEY, corpus.build_count_matrix)
    word_sets = np.array([top_k_indices(weights, _TOP_WORD_COUNT)[1:] for weights in topic_word])
    return compute_cooccurrence_z_scores(counts, word_sets) >= _MIN_COOCCURRENCE_Z_SCORE
