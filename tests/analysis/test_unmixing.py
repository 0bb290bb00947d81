import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import topicsound as ts
from topicsound.analysis.unmixing import Unmixer, compute_word_scores, regress_word_topic
from topicsound.analysis.weighted_means import project_onto_simplex


def unmix_corpus(fit):
    unmixer = Unmixer(fit, None)
    return unmixer.compute_doc_topic(unmixer.compute_word_frequencies(fit.corpus.tokens, fit.corpus.offsets))


@given(st.integers(0, 1000), st.integers(2, 8))
def test_scores_match_generalized_least_squares(seed, topic_count):
    generator = np.random.default_rng(seed)
    topic_word = generator.dirichlet(np.full(60, 0.3), topic_count)
    sizes = generator.dirichlet(np.full(topic_count, 5))
    frequencies = generator.dirichlet(np.ones(60), 4)
    scales = np.sqrt(sizes @ topic_word)
    expected = np.linalg.lstsq((topic_word / scales).T, (frequencies / scales).T)[0].T

    scores, offsets = compute_word_scores(topic_word.T * sizes * 1e6)

    assert frequencies @ scores + offsets == pytest.approx(expected, abs=1e-4)


def test_duplicate_topics_share_their_total_and_empty_topic_stays_empty():
    word_topic = np.array([[30.0, 10, 0, 0], [30, 10, 20, 0], [0, 0, 80, 0], [0, 0, 0, 0]])

    scores, offsets = compute_word_scores(word_topic)

    assert np.array([[0.5, 0.5, 0, 0]]) @ scores + offsets == pytest.approx(np.array([[0.75, 0.25, 0, 0]]))


def test_regression_recovers_counts_of_exact_mixtures():
    generator = np.random.default_rng(0)
    doc_counts = generator.dirichlet(np.ones(3), 20) * generator.integers(5, 50, (20, 1))
    topic_word = generator.dirichlet(np.ones(7), 3)

    word_topic = regress_word_topic(sparse.csr_array(doc_counts @ topic_word), doc_counts / doc_counts.sum(1)[:, None])

    assert word_topic == pytest.approx(topic_word.T * doc_counts.sum(axis=0))


def test_document_without_tokens_gets_topic_sizes(planted):
    fit = ts.LDA(5, iterations=20).fit(planted.corpus)
    unmixer = Unmixer(fit, None)

    frequencies = unmixer.compute_word_frequencies(np.array([0], np.int32), np.array([0, 0, 1]))

    assert unmixer.compute_doc_topic(frequencies)[0] == pytest.approx(fit.topic_shares)


def test_prior_bias_points_from_topic_size_to_prior_mean(planted):
    weak, strong = (ts.LDA(4, alpha_sum=alpha_sum, iterations=30).fit(planted.corpus) for alpha_sum in (0.1, 20))

    weak_bias, strong_bias = (Unmixer(fit, None).estimate_prior_bias() for fit in (weak, strong))

    assert strong_bias[0] < weak_bias[0] < 0 < weak_bias[-1] < strong_bias[-1]


def test_curation_merges_splits_and_drops_unmixed_topics(study):
    study.choose(n_topics=8, alpha_sum=1)
    original = unmix_corpus(study.fit())

    study.curate(merge=[[0, 1]])
    assert unmix_corpus(study.fit()) == pytest.approx(np.column_stack([original[:, :2].sum(axis=1), original[:, 2:]]))

    study.curate(split=[2], drop=[7])
    fit = study.fit()
    curated = unmix_corpus(fit)
    assert curated.sum(axis=1) == pytest.approx(1)
    kept_shares = original.mean(axis=0) / (1 - original[:, 7].mean())
    shares = dict(zip(fit.topic_numbers, curated.mean(axis=0), strict=True))
    assert [shares[topic] for topic in range(3, 7)] == pytest.approx(kept_shares[3:7], abs=0.005)
    assert study.indicators()["topic"].to_list() == fit.topic_numbers


@given(st.lists(st.floats(-2, 2), min_size=2, max_size=8), st.integers(0, 100))
def test_projection_is_nearest_point_of_simplex(values, seed):
    (projection,) = project_onto_simplex(np.array([values]))

    assert projection.min() >= 0
    assert projection.sum() == pytest.approx(1)
    alternatives = np.random.default_rng(seed).dirichlet(np.full(len(values), 0.3), 200)
    assert np.linalg.norm(projection - values) <= np.linalg.norm(alternatives - values, axis=1).min() + 1e-9
