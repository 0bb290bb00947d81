"""The behaviour that every registered model must have."""

import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

import topicsound as ts
from topicsound.models.fit import REQUIRED_ARRAY_KEYS
from topicsound.models.neural.base import NeuralModel
from topicsound.models.registry import MODELS

pytestmark = pytest.mark.filterwarnings("ignore:.*topics are unused")
TRUE_TOPICS = np.arange(400) % 4


@pytest.fixture(params=MODELS.values(), ids=MODELS, scope="module")
def model_class(request):
    return request.param


@pytest.fixture(scope="module")
def separable_corpus():
    """Four disjoint topics of 25 words, with 10% noise. The last two documents have one token and none."""
    generator = np.random.default_rng(0)
    assignments = [np.where(generator.random(40) < 0.9, topic, generator.integers(4, size=40)) for topic in TRUE_TOPICS]
    documents = [[f"{topic}-{generator.integers(25)}" for topic in topics] for topics in assignments]
    return ts.Corpus.from_tokens([*documents, ["0-0"], []])


@pytest.fixture(scope="module")
def fit(model_class, separable_corpus):
    return model_class(4).fit(separable_corpus)


def test_fit_returns_distributions_sorted_by_prevalence(fit):
    assert fit.doc_topic.shape == (402, 4)
    assert fit.topic_word.shape == (4, 100)
    for table in (fit.doc_topic, fit.topic_word, fit.topic_shares[None]):
        assert table.min() > 0
        assert table.sum(axis=1) == pytest.approx(1, abs=1e-12)
    assert np.all(np.diff(fit.topic_shares) <= 0)


def test_fit_has_required_arrays(fit):
    assert fit.arrays.keys() >= set(REQUIRED_ARRAY_KEYS)


def test_fit_recovers_planted_topics(fit):
    dominant_topics = fit.doc_topic[:400].argmax(axis=1)
    assert normalized_mutual_info_score(TRUE_TOPICS, dominant_topics) > 0.95
    for true_topic in range(4):
        assert {word[0] for word in fit.top_words(20)[dominant_topics[true_topic]]} == {str(true_topic)}
    assert fit.collapsed_topics == []


def test_fit_handles_empty_and_one_token_documents(fit):
    assert fit.doc_topic[-1] == pytest.approx(0.25)
    assert fit.doc_topic[-2].argmax() == fit.doc_topic[0].argmax()


def test_transform_infers_each_document_independently(fit):
    documents = [[f"2-{word}" for word in range(20)], "1-1 1-2 1-3 unknown", ["3-3"], ["unknown"], []]
    doc_topic = fit.transform(documents)
    assert doc_topic[:3].argmax(axis=1).tolist() == fit.doc_topic[[2, 1, 3]].argmax(axis=1).tolist()
    assert doc_topic[3:] == pytest.approx(0.25)
    assert np.vstack([fit.transform([document]) for document in documents]) == pytest.approx(doc_topic, abs=1e-12)
    assert fit.transform([]).shape == (0, 4)


def test_transform_of_training_corpus_approximates_doc_topic(fit):
    assert np.abs(fit.transform(fit.corpus) - fit.doc_topic)[:400].mean() < 0.05


@pytest.mark.parametrize("plain", [False, True])
def test_run_depends_on_seed_and_not_on_concurrent_runs(model_class, plain, corpus):
    model = model_class(5, iterations=4, plain=plain)
    single_fit = model.fit(corpus, seed=3)
    other_seed_fit, concurrent_fit = model.fit_many(corpus, [8, 3], jobs=2)
    assert np.array_equal(concurrent_fit.doc_topic, single_fit.doc_topic)
    assert np.array_equal(concurrent_fit.topic_word, single_fit.topic_word)
    assert not np.array_equal(other_seed_fit.doc_topic, single_fit.doc_topic)


def test_run_is_invariant_to_document_order(model_class, corpus):
    order = np.random.default_rng(0).permutation(len(corpus))
    model = model_class(5, iterations=4)
    original_fit = model.fit(corpus)
    shuffled_fit = model.fit(corpus.select(order))
    assert np.array_equal(shuffled_fit.topic_word, original_fit.topic_word)
    assert shuffled_fit.doc_topic == pytest.approx(original_fit.doc_topic[order], abs=1e-7)


def test_stored_run_equals_direct_fit(model_class, corpus, tmp_path):
    model = model_class(5, iterations=4)
    assert ts.Study(tmp_path, corpus).sweep(model, seeds=[3]).trained == 1
    stored_fit = ts.Study(tmp_path).fit()
    direct_fit = model.fit(corpus, seed=3)
    assert stored_fit.model == direct_fit.model == ts.Study(tmp_path).fit(model).model
    assert np.array_equal(stored_fit.doc_topic, direct_fit.doc_topic)
    assert np.array_equal(stored_fit.topic_word, direct_fit.topic_word)
    texts = ["A galaxy of tumours"]
    assert np.array_equal(stored_fit.transform(texts), direct_fit.transform(texts))


def test_train_reports_progress_evenly(fit):
    model = fit.model.replace(iterations=20)
    amounts = []
    model.train(fit.corpus, 0, amounts.append)
    fractions = np.array(amounts) / model.estimate_training_seconds(fit.corpus)
    # The last call reports whatever is left of the estimate, so it is large if the steps report too little.
    assert 0 <= fractions.min() <= fractions.max() < 0.1
    assert fractions[: len(fractions) // 2].sum() == pytest.approx(0.5, abs=0.05)


def test_outdated_model_reads_runs_but_does_not_train(fit):
    outdated_model = fit.model.replace(
        algorithm=min((fit.model.current_algorithm, *fit.model.continued_algorithms)) - 1
    )
    outdated_fit = ts.Fit(outdated_model, fit.seed, fit.corpus, fit.arrays)
    assert np.array_equal(outdated_fit.doc_topic, fit.doc_topic)
    assert np.array_equal(outdated_fit.transform([["3-3"]]), fit.transform([["3-3"]]))
    with pytest.raises(ts.InputError, match=f"algorithm version {outdated_model.algorithm}"):
        outdated_model.fit(fit.corpus)


def test_fit_accepts_two_one_token_documents(model_class):
    fit = model_class(2, iterations=3).fit(ts.Corpus.from_tokens([["a"], ["b"]]))
    assert fit.doc_topic.sum(axis=1) == pytest.approx(1)


def test_train_allocates_no_dense_document_word_matrix(model_class):
    """Such a matrix would have 100 million cells here. NumPy's allocations are traced, and PyTorch's are profiled."""
    from torch.profiler import profile

    corpus = ts.Corpus.from_tokens([[f"w{doc}", f"w{doc * 7 % 10_000}", f"w{doc % 50}"] for doc in range(10_000)])
    vectors = ts.WordVectors(corpus.vocabulary[::4], np.random.default_rng(0).normal(size=(2500, 4)))
    model = model_class(3, iterations=1).with_vectors(lambda source: vectors.align_to_corpus(corpus))
    model.train(corpus.select(slice(200)), 0, lambda work: None)  # excludes the memory of compilation
    with profile(profile_memory=True) as profiler:
        tracemalloc.start()
        model.train(corpus, 0, lambda work: None)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak_bytes < 60e6
    # The raw events have the size of each allocation. Building `profiler.events()` from them takes seconds.
    sizes = [event.nbytes() for event in profiler.profiler.kineto_results.events()]
    assert max(sizes, default=0) < 40e6
    assert any(sizes) == isinstance(model, NeuralModel)
