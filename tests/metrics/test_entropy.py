import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicsound as ts
from topicsound import metrics

SEEDS = st.integers(0, 10**6)


def compute_local_entropy(topic, n_topics):
    above_uniform = topic[topic > 1 / len(topic)]
    density = len(above_uniform) / len(topic) / n_topics
    return (-math.log(above_uniform.sum() / n_topics) + n_topics * math.log(density)) / (n_topics - 1)


def test_renyi_entropy_matches_worked_example():
    topic_word = [[0.5, 0.3, 0.1, 0.1], [0.1, 0.1, 0.2, 0.6], [0.25, 0.4, 0.3, 0.05]]
    assert metrics.renyi_entropy(topic_word) == pytest.approx(1.4915405780, abs=1e-9)


@given(seed=SEEDS, n_topics=st.integers(2, 9))
def test_renyi_entropy_matches_q_deformed_formula(seed, n_topics):
    topic_word = np.random.default_rng(seed).dirichlet(np.full(25, 0.3), n_topics)
    above_uniform = [probability for topic in topic_word for probability in topic if probability > 1 / 25]
    q = 1 / n_topics
    expected = math.log(len(above_uniform) / topic_word.size * (sum(above_uniform) / n_topics) ** q) / (q - 1)
    assert metrics.renyi_entropy(topic_word) == pytest.approx(expected)


@pytest.mark.parametrize(("topic_word", "pattern"), [([[0.2, 0.8]], "two topics"), ([[0.5, 0.5]] * 2, "uniform")])
def test_renyi_entropy_is_undefined_for_single_or_uniform_topics(topic_word, pattern):
    with pytest.raises(ts.UndefinedScoreError, match=pattern):
        metrics.renyi_entropy(topic_word)


@given(seed=SEEDS, n_topics=st.integers(2, 8), beta=st.sampled_from([0, 0.1]))
def test_renormalised_entropy_matches_explicit_merging(seed, n_topics, beta):
    counts = np.random.default_rng(seed).gamma(0.3, 20, (n_topics, 40))
    merged_counts = list(counts)
    expected = {}
    while len(merged_counts) > 1:
        topic_word = [(row + beta) / (row + beta).sum() for row in merged_counts]
        expected[len(topic_word)] = metrics.renyi_entropy(topic_word)
        first, second, *others = np.argsort([compute_local_entropy(topic, len(topic_word)) for topic in topic_word])
        merged_counts = [merged_counts[first] + merged_counts[second], *(merged_counts[topic] for topic in others)]
    assert metrics.renormalised_entropy(counts, beta) == pytest.approx(expected)


def test_renormalised_entropy_has_minimum_near_planted_topic_count(planted):
    fit = ts.LDA(20, alpha_sum=0.5, iterations=200, plain=True).fit(planted.corpus)
    entropies = metrics.renormalised_entropy(fit.topic_word_counts, fit.beta)
    assert entropies[20] == pytest.approx(metrics.renyi_entropy(fit.topic_word))
    assert 3 <= min(entropies, key=entropies.get) <= 8
