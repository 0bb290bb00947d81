"""The sparse kernel samples LDA's posterior, and is selected for many topics."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from chains import (
    ASYMMETRIC_ALPHA,
    DOCUMENT_LISTS,
    SIX_TOKEN_DOCUMENTS,
    assert_counts_match_assignments,
    list_scheduled_tokens,
)
from hypothesis import given
from hypothesis import strategies as st
from oracles import compute_enumeration_p_value, compute_log_joint
from scipy import sparse, stats
from scipy.special import softmax

import topicsound as ts
from topicsound.models.gibbs.chain import Chain
from topicsound.models.gibbs.seeding import SeededChain


def test_chain_samples_enumerated_posterior():
    corpus = ts.Corpus.from_tokens(SIX_TOKEN_DOCUMENTS)
    chain = Chain(corpus, np.array(ASYMMETRIC_ALPHA), 0.4, seed=0, is_sparse=True)
    assert compute_enumeration_p_value(chain, *list_scheduled_tokens(chain), corpus.n_words) > 1e-3


def test_first_iteration_draws_each_topic_given_earlier_tokens():
    corpus = ts.Corpus.from_tokens([["a", "b"], ["a", "b"]])
    alpha, beta = np.array(ASYMMETRIC_ALPHA), 0.4
    chains = [Chain(corpus, alpha, beta, seed, is_sparse=True) for seed in range(1500)]
    rows, words = list_scheduled_tokens(chains[0])
    counts = Counter()
    for chain in chains:
        chain.run_iteration()
        counts[tuple(chain.state.topics)] += 1

    def compute_probability(topics):
        probability = 1
        for token, topic in enumerate(topics):
            prefixes = ([*topics[:token], candidate] for candidate in range(3))
            log_joints = [
                compute_log_joint(rows[: token + 1], words[: token + 1], prefix, alpha, beta, 2) for prefix in prefixes
            ]
            probability *= softmax(log_joints)[topic]
        return probability

    states = list(product(range(3), repeat=4))
    expected = [len(chains) * compute_probability(state) for state in states]
    assert stats.chisquare([counts[state] for state in states], expected).pvalue > 1e-3


@pytest.mark.parametrize("document_length", [1, 17, 120])
def test_draws_of_one_token_follow_its_conditional_distribution(document_length):
    # The longest document's list has four chunks.
    corpus = ts.Corpus.from_tokens([["a"] + ["b"] * (document_length - 1), ["c"], *[["a"]] * 40])
    alpha, beta = np.linspace(0.05, 0.5, 70), 0.3
    chain = Chain(corpus, alpha, beta, seed=0, is_sparse=True)
    chain.run_iteration()
    rows, words = map(np.array, list_scheduled_tokens(chain))
    token = np.flatnonzero((rows == chain.doc_rows[0]) & (words == corpus.tokens[0]))[0]
    other_topics, other_rows, other_words = (np.delete(array, token) for array in (chain.state.topics, rows, words))
    doc_counts = np.bincount(other_topics[other_rows == rows[token]], minlength=70)
    word_counts = np.bincount(other_topics[other_words == words[token]], minlength=70)
    totals = np.bincount(other_topics, minlength=70)
    weights = (doc_counts + alpha) * (word_counts + beta) / (totals + corpus.n_words * beta)
    chain.schedule = chain.schedule._replace(block_starts=np.array([token, token + 1]))
    draws = []
    for _ in range(20_000):
        chain.run_iteration()
        draws.append(chain.state.topics[token])
    assert stats.chisquare(np.bincount(draws, minlength=70), len(draws) * weights / weights.sum()).pvalue > 1e-3


@given(DOCUMENT_LISTS, st.integers(2, 70), st.sampled_from([1e-8, 0.01, 1e6]), st.integers(0, 99))
def test_counts_match_assignments_after_each_iteration(documents, n_topics, prior, seed):
    chain = Chain(ts.Corpus.from_tokens(documents), np.full(n_topics, prior), prior, seed, is_sparse=True)
    for _ in range(3):
        chain.run_iteration()
        assert_counts_match_assignments(chain)


def test_pseudo_counts_attract_their_word():
    corpus = ts.Corpus.from_tokens([["a"], ["b"]] * 50)
    pseudo_counts = sparse.coo_array([[10_000], [0]])
    chain = SeededChain(corpus, np.full(2, 0.1), 0.01, 0, pseudo_counts=pseudo_counts, is_sparse=True)
    for _ in range(10):
        chain.run_iteration()
    assert chain.copy_counts().word_topic.toarray() == pytest.approx(np.diag([50, 50]), abs=2)


@pytest.mark.parametrize(
    ("model", "document_length", "expected"),
    [
        (ts.LDA(100), 60, False),
        (ts.LDA(300), 60, True),
        (ts.LDA(300, plain=True), 60, True),
        (ts.LDA(300, algorithm=2), 60, False),
        (ts.LDA(300, beta=1e-8), 60, False),
        (ts.LDA(300), 5000, False),
        (ts.LDA(5000, plain=True), 70_000, False),
    ],
)
def test_sparse_kernel_is_selected_for_many_topics_and_short_documents(model, document_length, expected):
    corpus = ts.Corpus.from_tokens([["a", "b"] * (document_length // 2)] * 3)
    assert model._create_chain(corpus, np.ones(2), 0).is_sparse is expected


def test_refined_run_reaches_likelihood_of_dense_kernel(planted):
    sparse_fit, dense_fit = (ts.LDA(300, iterations=80, algorithm=version).fit(planted.corpus) for version in (3, 2))
    assert 0 < sparse_fit.log_likelihood - dense_fit.log_likelihood < 0.3
