import numpy as np
import pytest

from topicsound.metrics import reproducible_topics

N_DOCUMENTS = 500
N_TOPICS = 6
N_WORDS = 400
RNG = np.random.default_rng(0)
DOC_TOPIC = RNG.dirichlet(np.full(N_TOPICS, 0.2), N_DOCUMENTS)
TOPIC_WORD = RNG.dirichlet(np.full(N_WORDS, 0.03), N_TOPICS)


def score_identical_runs(doc_topic, topic_word, run_count=2):
    return reproducible_topics([doc_topic] * run_count, [topic_word] * run_count)


def test_reproducible_topics_is_independent_of_topic_order():
    assert reproducible_topics([DOC_TOPIC, DOC_TOPIC[:, ::-1]], [TOPIC_WORD, TOPIC_WORD[::-1]]) == N_TOPICS


def test_reproducible_topics_is_independent_of_run_count():
    assert score_identical_runs(DOC_TOPIC, TOPIC_WORD, run_count=5) == N_TOPICS


def test_reproducible_topics_excludes_unmatched_topics():
    unrelated_topics = np.random.default_rng(1).dirichlet(np.full(N_WORDS, 0.03), 2)
    other_topic_word = np.vstack([TOPIC_WORD[:4], unrelated_topics])
    assert reproducible_topics([DOC_TOPIC, DOC_TOPIC], [TOPIC_WORD, other_topic_word]) == 4


@pytest.mark.parametrize("has_disjoint_words", [False, True])
def test_reproducible_topics_counts_split_topic_once(has_disjoint_words):
    doc_topic = np.column_stack([DOC_TOPIC[:, 1:], 0.6 * DOC_TOPIC[:, 0], 0.4 * DOC_TOPIC[:, 0]])
    subtopics = TOPIC_WORD[[0, 0]]
    if has_disjoint_words:
        subtopics[0, 1::2] = 0
        subtopics[1, ::2] = 0
    topic_word = np.vstack([TOPIC_WORD[1:], subtopics / subtopics.sum(axis=1, keepdims=True)])
    assert score_identical_runs(doc_topic, topic_word) == N_TOPICS


def test_reproducible_topics_is_zero_for_uniform_proportions():
    doc_topic = np.full((N_DOCUMENTS, N_TOPICS), 1 / N_TOPICS)
    assert score_identical_runs(doc_topic, np.tile(TOPIC_WORD.mean(axis=0), (N_TOPICS, 1))) == 0


def test_reproducible_topics_excludes_background_topic():
    background_topic = np.random.default_rng(2).dirichlet(np.ones(N_WORDS))
    doc_topic = np.column_stack([0.8 * DOC_TOPIC, np.full(N_DOCUMENTS, 0.2)])
    assert score_identical_runs(doc_topic, np.vstack([TOPIC_WORD, background_topic])) == N_TOPICS
