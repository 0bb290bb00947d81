"""LDA's estimates, and its fixed and learned priors."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import topicsound as ts
from topicsound.models.gibbs.chain import Chain, compute_log_likelihood
from topicsound.models.gibbs.hyperparameters import estimate_beta


def test_plain_estimates_are_smoothed_counts_of_one_sample(corpus):
    fit = ts.LDA(4, alpha_sum=2, beta=0.5, iterations=20, plain=True).fit(corpus)
    doc_counts = fit.doc_topic * (corpus.lengths[:, None] + 2) - 0.5
    assert np.allclose(doc_counts, doc_counts.round())
    topic_totals = doc_counts.sum(axis=0)
    word_counts = fit.topic_word * (topic_totals[:, None] + 0.5 * corpus.n_words) - 0.5
    assert np.allclose(word_counts, word_counts.round())
    assert np.allclose(word_counts.sum(axis=0), np.bincount(corpus.tokens))
    assert np.allclose(fit.topic_shares, np.sort(topic_totals)[::-1] / corpus.n_tokens)


def test_refined_fit_estimates_proportions_better_than_plain(planted):
    def compute_mean_squared_error(plain):
        fit = ts.LDA(5, alpha_per_topic=0.1, iterations=200, plain=plain).fit(planted.corpus)
        matched_topics = (planted.topic_word @ fit.topic_word.T).argmax(axis=1)
        return np.square(fit.doc_topic[:, matched_topics] - planted.doc_topic).mean()

    assert compute_mean_squared_error(plain=False) < compute_mean_squared_error(plain=True)


def test_priors_are_fixed_by_default(planted):
    fit = ts.LDA(5, alpha_sum=5, iterations=60).fit(planted.corpus)
    assert fit.arrays["alpha"].tolist() == [1] * 5
    assert fit.arrays["beta"] == 0.01


def test_learn_priors_recovers_asymmetric_alpha():
    generator = np.random.default_rng(0)
    true_alpha = [0.8, 0.3, 0.1]
    documents = [
        [f"{topic}-{generator.integers(20)}" for topic in generator.choice(3, 40, p=proportions)]
        for proportions in generator.dirichlet(true_alpha, 1500)
    ]
    fits = ts.LDA(3, alpha_sum=3, iterations=600, learn_priors=True).fit_many(ts.Corpus.from_tokens(documents), 3)
    best_fit = max(fits, key=lambda fit: fit.log_likelihood)
    assert best_fit.arrays["alpha"] == pytest.approx(true_alpha, rel=0.15)


def test_estimate_beta_maximises_likelihood(planted):
    chain = Chain(planted.corpus, np.full(5, 0.1), 0.01, seed=0)
    for _ in range(50):
        chain.run_iteration()
    counts = chain.copy_counts()
    optimum = minimize_scalar(lambda beta: -compute_log_likelihood(counts, chain.alpha, beta), bounds=(1e-3, 1))
    assert estimate_beta(counts, 0.01) == pytest.approx(optimum.x, rel=1e-2)
