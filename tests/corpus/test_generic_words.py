"""The detection of generic words, and their removal from the models."""

from dataclasses import replace

import numpy as np
import pytest
from phrasing import PHRASING_WORDS, SUBJECT_COUNT, generate_phrasing_corpus

import topicsound as ts
from topicsound.models.registry import MODELS
from topicsound.sklearn import TopicTransformer


@pytest.fixture(scope="module")
def phrasing_corpus():
    return generate_phrasing_corpus()


def test_planted_phrasing_is_generic_and_subjects_are_not(phrasing_corpus):
    table = ts.list_generic_words(phrasing_corpus)
    assert sorted(table["word"]) == sorted(PHRASING_WORDS)
    assert table["tokens"].sum() == 12 * len(phrasing_corpus)
    assert not table["kept"].any()


def test_specificity_is_mean_cosine_of_distinct_documents():
    """With as many latent dimensions as a dense SVD keeps, up to the error of the randomised one."""
    corpus = generate_phrasing_corpus(240)
    counts = corpus.build_count_matrix().toarray()
    weights = np.log1p(counts) * np.log((len(corpus) + 1) / (counts > 0).sum(axis=0))
    left, singular_values, _ = np.linalg.svd(weights / np.linalg.norm(weights, axis=1, keepdims=True))
    vectors = left[:, :60] * singular_values[:60]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors -= np.average(vectors, axis=0, weights=corpus.lengths)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    table = ts.list_generic_words(corpus)
    assert table.height > 30
    for word, specificity in table.select("word", "specificity").iter_rows():
        documents = np.repeat(np.arange(len(corpus)), counts[:, corpus.vocabulary.index(word)])
        cosines = vectors[documents] @ vectors[documents].T
        assert specificity == pytest.approx(cosines[documents[:, None] != documents].mean(), abs=0.004)


@pytest.mark.parametrize("seed", range(3))
def test_corpus_without_phrasing_loses_no_word(seed):
    corpus = ts.synthetic_corpus(400, n_topics=4 + 5 * seed, n_words=500, beta=0.05, lengths=(40, 80), seed=seed).corpus
    assert ts.list_generic_words(corpus).is_empty()


@pytest.mark.parametrize(("n_topics", "n_words", "alpha_per_topic"), [(3, 100, 0.3), (5, 300, 0.5), (10, 500, 0.5)])
def test_subject_words_that_occur_in_most_documents_are_not_generic(n_topics, n_words, alpha_per_topic):
    corpus = ts.synthetic_corpus(
        500, n_topics=n_topics, n_words=n_words, alpha_per_topic=alpha_per_topic, beta=0.05
    ).corpus
    assert (corpus.build_count_matrix() > 0).sum(axis=0).max() > 0.8 * len(corpus)
    assert ts.list_generic_words(corpus).is_empty()


def test_shuffled_tokens_leave_words_to_model(phrasing_corpus):
    shuffled = replace(phrasing_corpus, tokens=np.random.default_rng(0).permutation(phrasing_corpus.tokens))
    assert ts.list_generic_words(shuffled)["tokens"].sum() < shuffled.n_tokens / 2


def test_order_of_documents_changes_nothing(phrasing_corpus):
    reordered = phrasing_corpus.select(np.random.default_rng(0).permutation(len(phrasing_corpus)))
    assert ts.list_generic_words(reordered).equals(ts.list_generic_words(phrasing_corpus))


@pytest.mark.filterwarnings("ignore:.*unused or duplicate")
@pytest.mark.parametrize("model_name", MODELS)
def test_generic_words_shape_neither_topics_nor_inference(phrasing_corpus, model_name):
    is_neural = "device" in MODELS[model_name].__dataclass_fields__
    if is_neural:
        pytest.importorskip("torch")
    fit = MODELS[model_name](SUBJECT_COUNT, iterations=8 if is_neural else 60).fit(phrasing_corpus)
    assert sorted(fit.ignored_words) == sorted(PHRASING_WORDS)
    assert not set(PHRASING_WORDS) & {word for words in fit.top_words(40) for word in words}
    assert np.allclose(fit.topic_word.sum(axis=1), 1)
    with_phrasing, without_phrasing = fit.transform([["s0w1", "s0w2", *PHRASING_WORDS], ["s0w1", "s0w2"]])
    assert np.allclose(with_phrasing, without_phrasing)


def test_default_fit_equals_fit_on_tokens_without_generic_words(phrasing_corpus):
    is_phrasing = np.isin(np.array(phrasing_corpus.vocabulary)[phrasing_corpus.tokens], PHRASING_WORDS)
    reduced = ts.filter_corpus(phrasing_corpus.filter_tokens(~is_phrasing), generic_words="keep")
    model = ts.LDA(SUBJECT_COUNT, iterations=60)
    assert np.array_equal(model.fit(phrasing_corpus).doc_topic, model.fit(reduced).doc_topic)


def test_words_can_be_kept_singly_or_together(phrasing_corpus):
    model = ts.LDA(SUBJECT_COUNT, iterations=20)
    fit = model.fit(ts.filter_corpus(phrasing_corpus, keep_words=["Phrasing3"]))
    assert set(PHRASING_WORDS) - set(fit.ignored_words) == {"phrasing3"}
    assert fit.topic_word_counts.sum() == pytest.approx(fit.training_corpus.n_tokens)
    for fit in (
        model.fit(ts.filter_corpus(phrasing_corpus, generic_words="keep")),
        model.replace(plain=True).fit(phrasing_corpus),
        TopicTransformer(3, iterations=20, generic_words="keep").fit(phrasing_corpus).fit_,
    ):
        assert fit.ignored_words == []
        assert fit.topic_word_counts.sum() == pytest.approx(phrasing_corpus.n_tokens)
    with pytest.raises(ts.InputError, match="not in the vocabulary: absent"):
        ts.filter_corpus(phrasing_corpus, keep_words=["absent"])


def test_transformer_scores_only_modelled_words(phrasing_corpus):
    transformer = TopicTransformer(SUBJECT_COUNT, iterations=100).fit(phrasing_corpus)
    assert transformer.score(phrasing_corpus) == pytest.approx(-np.log(60), abs=0.3)
