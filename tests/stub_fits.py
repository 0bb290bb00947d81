"""Stand-ins for a fit, with topics that a test chooses."""

from types import SimpleNamespace

import numpy as np


def create_stub_fit(doc_topic, topic_word=None, corpus=None):
    """By default, a topic's words are those of its documents in `corpus`."""
    if topic_word is None:
        topic_word = (corpus.build_count_matrix().T @ doc_topic).T + 0.01
        topic_word /= topic_word.sum(axis=1, keepdims=True)
    return SimpleNamespace(
        doc_topic=doc_topic,
        topic_word=topic_word,
        topic_shares=doc_topic.mean(axis=0),
        corpus=corpus,
        training_corpus=corpus,
        n_topics=len(topic_word),
        topic_numbers=list(range(len(topic_word))),
    )


def create_two_level_fit(themes, seed=0, *, word_overlap=0.2, theme_concentration=10, document_count=1500):
    """The topics with equal elements of `themes` share words, and occur in the same documents."""
    rng = np.random.default_rng(seed)
    themes = np.asarray(themes)
    topic_word, theme_word = (rng.dirichlet(np.full(1000, 0.05), count) for count in (len(themes), themes.max() + 1))
    priors = np.where(themes == rng.choice(themes, (document_count, 1)), theme_concentration, 1)
    weights = rng.gamma(2 * priors / priors.sum(axis=1, keepdims=True)) + 1e-9
    doc_topic = weights / weights.sum(axis=1, keepdims=True)
    return create_stub_fit(doc_topic, (1 - word_overlap) * topic_word + word_overlap * theme_word[themes])
