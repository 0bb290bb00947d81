"""Topic merging, and the refined training plan."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicsound as ts
from topicsound.models.gibbs import plan
from topicsound.models.gibbs.chain import Chain, compute_log_likelihood
from topicsound.models.gibbs.merging import compute_merge_gains, compute_merge_mapping


def compute_variability(fits):
    return ts.metrics.variability(ts.metrics.semantic_graph(fit.doc_topic, 10) for fit in fits)


@given(st.integers(0, 10**6), st.permutations(range(5)))
def test_merge_gain_equals_change_in_log_joint(planted, seed, topic_order):
    source_topic, target_topic = topic_order[:2]
    chain = Chain(planted.corpus, np.full(5, 0.3), 0.05, seed)
    chain.run_iteration()
    gains = compute_merge_gains(chain.copy_counts(), 0.3, 0.05)
    initial_log_likelihood = compute_log_likelihood(chain.copy_counts(), chain.alpha, 0.05)
    chain.assign_topics(np.where(chain.state.topics == source_topic, target_topic, chain.state.topics), chain.alpha)
    merged_log_likelihood = compute_log_likelihood(chain.copy_counts(), chain.alpha, 0.05)
    expected_gain = (merged_log_likelihood - initial_log_likelihood) * planted.corpus.n_tokens
    assert gains[source_topic, target_topic] == pytest.approx(expected_gain, abs=1e-6)


def test_merge_mapping_removes_empty_topics_first():
    is_populated = np.array([1, 1, 1, 0, 0, 0, 0])
    mapping = compute_merge_mapping(-100.0 * np.outer(is_populated, is_populated), 4)
    assert len(set(mapping[:3])) == 3


def test_refined_fit_recovers_all_topics_and_varies_less_than_plain():
    truth = ts.synthetic_corpus(600, n_topics=20, n_words=600, lengths=(60, 100))
    plain_fits = ts.LDA(20, plain=True).fit_many(truth.corpus, 3)
    refined_fits = ts.LDA(20).fit_many(truth.corpus, 3)
    for fit in refined_fits:
        assert (np.sqrt(truth.topic_word) @ np.sqrt(fit.topic_word).T).max(axis=1).min() > 0.95
        assert fit.converged
        assert fit.trace[-1, 0] < 1000
    assert compute_variability(plain_fits) > 3 * compute_variability(refined_fits)
    assert not any(fit.converged for fit in plain_fits)


@pytest.mark.parametrize("iterations", [1, 2, 27, 49, 50, 60, 100, 300])
@pytest.mark.parametrize("learn_priors", [False, True])
def test_refined_fit_respects_iteration_limit(iterations, learn_priors, planted, monkeypatch):
    calls = []
    run_iteration = Chain.run_iteration
    monkeypatch.setattr(Chain, "run_iteration", lambda chain: calls.append(run_iteration(chain)))
    fit = ts.LDA(5, iterations=iterations, learn_priors=learn_priors).fit(planted.corpus)
    assert iterations / 2 < len(calls) == fit.trace[-1, 0] <= iterations
    assert fit.topic_word_counts.sum() == pytest.approx(planted.corpus.n_tokens)
    assert not fit.converged


@pytest.mark.parametrize(
    ("token_count", "iterations", "expected"),
    [(5_000_000, 100, 8), (5_000_001, 1000, 7), (10_000_000, 1000, 4), (10**9, 1000, 3), (15_000_000, 3000, 8)],
)
def test_batch_size_shrinks_above_five_million_tokens(token_count, iterations, expected):
    assert plan.choose_batch_size(token_count, iterations) == expected


def test_run_on_large_corpus_is_shorter_and_still_tests_convergence(planted, monkeypatch):
    monkeypatch.setattr(plan, "_FULL_PLAN_TOKENS_PER_ITERATION", 0)
    short_fit, full_fit = (ts.LDA(8, algorithm=version).fit(planted.corpus) for version in (3, 2))
    assert short_fit.converged
    assert (short_fit.trace[5, 0], short_fit.arrays["samples"]) == (37 + 30 + 18 + 6 * 27, 48)
    assert (full_fit.trace[15, 0], full_fit.arrays["samples"]) == (662, 128)
