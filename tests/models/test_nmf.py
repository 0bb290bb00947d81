"""NMF against scikit-learn's solver and SciPy's non-negative least squares."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse
from sklearn.decomposition import NMF

import topicsound as ts
from topicsound.metrics.cohesion import compute_cooccurrence_z_scores
from topicsound.models.tfidf.factorization import Factorization, solve_doc_factor
from topicsound.models.tfidf.training import merge_vectors


def compute_reference_tfidf(corpus):
    counts = corpus.build_count_matrix().toarray()
    weights = np.log1p(counts) * np.log((len(counts) + 1) / (counts > 0).sum(axis=0).clip(1))
    return weights / np.linalg.norm(weights, axis=1, keepdims=True)


@pytest.mark.parametrize("plain", [False, True])
def test_nmf_reaches_the_loss_of_scikit_learn(planted, plain):
    matrix = compute_reference_tfidf(planted.corpus)
    expected_loss = NMF(5, init="nndsvda", tol=1e-6, max_iter=1000).fit(matrix).reconstruction_err_ ** 2
    fit = ts.NMF(5, plain=plain).fit(planted.corpus)
    word_factor = fit.arrays["word_factor"].astype(float)
    solutions = [optimize.nnls(word_factor, row) for row in matrix]
    loss = sum(residual**2 for _, residual in solutions)
    assert loss == pytest.approx(expected_loss, rel=1e-4)
    assert fit.log_likelihood == pytest.approx(1 - loss / len(matrix), rel=1e-4)
    assert fit.converged is not plain
    weights = np.array([solution for solution, _ in solutions])
    assert fit.doc_topic == pytest.approx(weights / weights.sum(axis=1, keepdims=True), abs=0.003)


@given(st.integers(1, 40), st.integers(1, 70), st.integers(0, 10))
def test_doc_factor_solves_least_squares_for_any_padding(document_count, n_topics, seed):
    generator = np.random.default_rng(seed)
    matrix = sparse.random_array((document_count, 400), density=0.2, rng=generator, format="csr")
    word_factor = sparse.random_array((400, n_topics), density=0.1, rng=generator).toarray().astype(np.float32)
    expected = [optimize.nnls(word_factor, row)[0] for row in matrix.toarray()]
    assert solve_doc_factor(matrix, word_factor) == pytest.approx(np.array(expected), abs=1e-4)


@given(st.integers(2, 40), st.integers(2, 40), st.integers(2, 35), st.integers(0, 10))
def test_iterations_never_increase_the_error(document_count, word_count, n_topics, seed):
    generator = np.random.default_rng(seed)
    matrix = sparse.random_array((document_count, word_count), density=0.4, rng=generator, format="csr")
    factorization = Factorization(matrix, n_topics, generator)
    explained_fractions = [factorization.run_iteration() for _ in range(15)]
    assert (np.diff(explained_fractions) > -1e-5).all()
    assert 0 < explained_fractions[-1] < 1 + 1e-5
    assert (factorization.word_factor >= 0).all()


def test_merge_vectors_sums_the_pair_that_loses_the_least_norm():
    vectors = np.random.default_rng(0).normal(size=(12, 5))
    expected = list(vectors)
    while len(expected) > 4:
        first, second = min(
            combinations(range(len(expected)), 2),
            key=lambda pair: (
                sum(np.linalg.norm(expected[index]) for index in pair)
                - np.linalg.norm(expected[pair[0]] + expected[pair[1]])
            ),
        )
        expected[first] = expected[first] + expected.pop(second)
    assert merge_vectors(vectors, 4) == pytest.approx(np.array(expected))


def test_cooccurrence_z_scores_ignore_document_length():
    generator = np.random.default_rng(0)
    lengths = generator.choice([5, 200], 3000)
    counts = generator.poisson(np.outer(lengths, np.full(60, 1 / 60)) * np.repeat([0.2, 1.8], 30))
    counts[:, :3] += generator.random((3000, 1)) < 0.15
    scores = compute_cooccurrence_z_scores(sparse.csr_array(counts), np.arange(30).reshape(10, 3))
    assert scores[0] > 3
    assert np.abs(scores[1:]).max() < 2


def test_topics_of_shuffled_tokens_are_not_reproducible(tmp_path):
    corpus = ts.synthetic_corpus(800, n_topics=10, n_words=400, beta=0.05, lengths=20, seed=0).corpus
    shuffled_corpus = replace(corpus, tokens=np.random.default_rng(0).permutation(corpus.tokens))
    study = ts.Study(tmp_path, shuffled_corpus)
    study.sweep("nmf", topics=30, seeds=3)
    runs = [study.fit("nmf", seed) for seed in range(3)]
    doc_topics, topic_words = [run.doc_topic for run in runs], [run.topic_word for run in runs]
    assert ts.metrics.reproducible_topics(doc_topics, topic_words) > 5  # the seeds agree on the noise
    assert study.recommend().clear_structure is False
    assert "core" not in study.topics()["status"]
