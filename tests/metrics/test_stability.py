import itertools

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicsound import metrics
from topicsound.metrics.run_comparison import compute_coefficients, compute_divergences
from topicsound.metrics.stability import match_topics

SEEDS = st.integers(0, 10**6)


def generate_perturbed_runs(seed, run_count, n_topics=5):
    """Generate runs that permute the same topics and add a random amount of noise to each topic."""
    rng = np.random.default_rng(seed)
    topic_word = rng.dirichlet(np.ones(30), n_topics)
    runs = []
    for _ in range(run_count):
        noise_fractions = rng.uniform(0, 0.5, (n_topics, 1))
        noise = rng.dirichlet(np.ones(30), n_topics)
        runs.append(rng.permutation((1 - noise_fractions) * topic_word + noise_fractions * noise))
    return runs


@given(seed=SEEDS, run_count=st.integers(2, 4))
def test_stable_topics_matches_exhaustive_assignment(seed, run_count):
    runs = generate_perturbed_runs(seed, run_count)
    is_matched = [oracles.find_matched_topics(runs[0], other_run) for other_run in runs[1:]]
    assert metrics.stable_topics(runs) == np.all(is_matched, axis=0).sum()


@given(seed=SEEDS, run_count=st.integers(2, 4))
def test_matched_hellinger_matches_exhaustive_assignment(seed, run_count):
    runs = generate_perturbed_runs(seed, run_count)
    distances = [oracles.compute_matched_hellinger(*pair) for pair in itertools.combinations(runs, 2)]
    assert metrics.matched_hellinger(runs) == pytest.approx(np.mean(distances))


@given(seed=SEEDS)
def test_stable_topic_counts_equal_mean_over_triples(seed):
    runs = generate_perturbed_runs(seed, 5)
    expected = np.mean([metrics.stable_topics(triple) for triple in itertools.permutations(runs, 3)])
    assert match_topics(runs).stable_topic_counts.mean() == pytest.approx(expected)


def test_stable_topics_counts_duplicate_topic_once():
    topics = np.eye(3)
    assert metrics.stable_topics([topics, topics[[2, 0, 1]], topics[[1, 2, 0]]]) == 3
    assert metrics.stable_topics([topics[[0, 0, 2]], topics, topics]) == 2


def test_run_comparisons_match_definitions_across_blocks_and_zero_probabilities():
    counts = np.random.default_rng(0).poisson(0.2, (3, 4, 5000)) + np.array([0.01, 0, 0.1])[:, None, None]
    runs = counts / counts.sum(axis=2, keepdims=True)
    clipped = runs.clip(1e-12) / runs.clip(1e-12).sum(axis=2, keepdims=True)
    pairs = [(0, 1), (0, 2), (1, 2)]
    comparisons = compute_divergences(list(runs), pairs), compute_coefficients(list(runs), pairs)
    for (first, second), divergences, coefficients in zip(pairs, *comparisons, strict=True):
        left, right = clipped[first][:, None], clipped[second]
        assert divergences == pytest.approx(((left - right) * np.log(left / right)).sum(axis=2))
        assert coefficients == pytest.approx(np.sqrt(runs[first][:, None] * runs[second]).sum(axis=2))
