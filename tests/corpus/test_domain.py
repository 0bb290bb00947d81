import pickle
from collections import Counter
from math import log1p

import numpy as np
import pytest
from fields_of_study import generate_field_records
from hypothesis import given
from hypothesis import strategies as st

import topicsound as ts
from topicsound.corpus.domain import get_domain_check
from topicsound.corpus.new_documents import encode_documents, encode_texts


def compute_pass_rate(corpus, records):
    documents = encode_texts(corpus, records["abstract"], records.get_column("title", default=None))
    return get_domain_check(corpus).score_documents(documents).is_in_domain.mean()


@pytest.fixture(scope="module")
def field_corpus():
    return ts.read(generate_field_records(600, field=0, seed=0))


@pytest.mark.parametrize("has_texts", [True, False])
def test_unseen_documents_pass_and_another_field_fails(field_corpus, has_texts):
    corpus = field_corpus if has_texts else pickle.loads(pickle.dumps(field_corpus.select(slice(None))))
    other_field = generate_field_records(300, field=1, seed=2)
    documents = encode_texts(corpus, other_field["abstract"])

    assert get_domain_check(corpus).counts_unknown_terms == has_texts
    assert 0.945 < compute_pass_rate(corpus, generate_field_records(1000, field=0, seed=1)) < 0.99
    assert len(documents.tokens) > 0.4 * documents.n_terms.sum()  # twice what a record needs
    assert compute_pass_rate(corpus, other_field) < 0.05


def test_threshold_depends_on_length(field_corpus):
    records = generate_field_records(1000, field=0, seed=1)
    assert compute_pass_rate(field_corpus, records.select(abstract="title")) > 0.94


def test_calibration_is_out_of_sample():
    """Each document repeats words of its own, which would give it a high score if they counted as known."""
    generator = np.random.default_rng(0)
    documents = [[f"own-{index}"] * 8 + [f"w{word}" for word in generator.zipf(1.3, 30) % 200] for index in range(1200)]
    corpus = ts.Corpus.from_tokens(documents[:200])
    scores = get_domain_check(corpus).score_documents(encode_documents(corpus, documents[200:]))
    assert 0.92 < scores.is_in_domain.mean() < 0.998
    assert np.median(scores.scores) == pytest.approx(1, abs=0.1)


def test_weights_match_their_formula(field_corpus):
    documents = field_corpus.token_lists()
    tokens = Counter(word for words in documents for word in words)
    frequencies = Counter(word for words in documents for word in set(words))
    leading = Counter(word for words in documents for word in words[:8])
    expected = np.array(
        [
            log1p(2e4 * frequencies[word] / frequencies.total())
            * ((leading[word] * tokens.total() / leading.total() + 10) / (tokens[word] + 10)) ** 1.5
            * ((tokens[word] * frequencies.total() / tokens.total() + 5) / (frequencies[word] + 5)) ** 2
            * (4 if "_" in word else 1)
            for word in field_corpus.vocabulary
        ]
    )
    weights = get_domain_check(field_corpus).word_weights
    assert weights / weights.sum() == pytest.approx(expected / expected.sum(), rel=1e-5)


def test_check_ignores_the_order_of_documents(field_corpus):
    expected = get_domain_check(field_corpus)
    check = get_domain_check(field_corpus.select(np.arange(len(field_corpus))[::-1]))
    assert np.array_equal(check.word_weights, expected.word_weights)
    assert np.array_equal(check.thresholds, expected.thresholds)


def test_small_corpus_has_no_check(field_corpus):
    assert get_domain_check(field_corpus.select(slice(49))) is None


@given(st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=12), min_size=1, max_size=6), st.integers(0, 70))
def test_scores_are_finite_and_independent_of_the_batch(documents, unique_count):
    corpus = ts.Corpus.from_tokens([*documents * 30, *([f"u{index}"] for index in range(unique_count)), ["a"]])
    if check := get_domain_check(corpus):
        batch = check.score_documents(encode_documents(corpus, [[], ["unknown"], *documents]))
        single = check.score_documents(encode_documents(corpus, documents[-1:]))
        assert np.isfinite(batch.scores).all()
        assert not batch.is_in_domain[:2].any()
        assert (batch.scores[-1], batch.is_in_domain[-1]) == (single.scores[0], single.is_in_domain[0])
