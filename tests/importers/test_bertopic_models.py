"""Import of BERTopic's models, with precomputed embeddings. `topics_` and `get_topic` are the oracle."""

import copy
import importlib.util
import warnings
from itertools import product

import numpy as np
import pytest
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.decomposition import PCA

import topicsound as ts

pytestmark = [
    pytest.mark.skipif(not importlib.util.find_spec("bertopic"), reason="requires BERTopic"),
    pytest.mark.filterwarnings("ignore"),
]


@pytest.fixture(scope="module")
def bertopic():
    with warnings.catch_warnings():  # the import changes the warning filters
        module = importlib.import_module("bertopic")
    with pytest.MonkeyPatch.context() as patch:
        # This is False for scikit-learn's clusterers, but raises TypeError without the hdbscan package.
        patch.setattr(module._bertopic, "is_supported_hdbscan", lambda _: False)
        yield module


@pytest.fixture(scope="module")
def texts(corpus):
    return [" ".join(words) for words in corpus.token_lists()]


@pytest.fixture(scope="module")
def fit_model(bertopic, texts, native_fit):
    """A function that fits a model. The embeddings cluster by `native_fit`'s top topic, and label "3" is topic 3."""
    embeddings = np.eye(8)[native_fit.doc_topic.argmax(axis=1)] + 0.1 * native_fit.doc_topic - 0.1
    outlier_rows = np.argsort(native_fit.doc_topic.max(axis=1))[:30]
    embeddings[outlier_rows] += np.random.default_rng(0).normal(size=(30, 8))

    class LabelEmbedder(bertopic.backend.BaseEmbedder):
        def embed(self, documents, verbose=False):
            return np.eye(8)[list(map(int, documents))] - 0.1

    def fit_model(rows=slice(None), **options):
        defaults = {"umap_model": PCA(7), "hdbscan_model": HDBSCAN(min_cluster_size=15, copy=True)}
        model = bertopic.BERTopic(embedding_model=LabelEmbedder(), **defaults | options)
        return model.fit(texts[rows], embeddings=embeddings[rows])

    return fit_model


@pytest.fixture(scope="module")
def base_models(fit_model):
    zero_shot = {"zeroshot_topic_list": ["5", "2"], "zeroshot_min_similarity": 0.9, "calculate_probabilities": True}
    models = {
        "outliers": fit_model(),
        "no_outliers": fit_model(hdbscan_model=KMeans(6, random_state=0)),
        "zero_shot_outliers": fit_model(**zero_shot),
        "zero_shot_no_outliers": fit_model(hdbscan_model=KMeans(4, random_state=0), **zero_shot),
    }
    assert [-1 in model.topics_ for model in models.values()] == [True, False, True, False]
    return models


def edit_model(model, operation, texts):
    model = copy.deepcopy(model)
    if operation == "reduce_topics":
        model.reduce_topics(texts, nr_topics=5)
    elif operation == "merge_topics":
        model.merge_topics(texts, [2, 3])
    elif operation == "delete_topics":
        model.delete_topics([2])
    elif operation == "reduce_outliers":
        model.update_topics(texts, topics=model.reduce_outliers(texts, model.topics_, strategy="c-tf-idf"))
    return model


def assert_matches_assignments(run, model):
    """Each topic has its highest mean proportion in the documents that BERTopic assigned to it."""
    assignments = np.array(model.topics_)
    assert run.topics == sorted(set(model.topics_) - {-1})
    mean_proportions = np.array([run.doc_topic[assignments == topic].mean(axis=0) for topic in run.topics])
    assert mean_proportions.argmax(axis=0).tolist() == list(range(len(run.topics)))


def assert_matches_words(run, model):
    if "import_topic_word_estimated" not in run.warning_codes:
        run.assert_has_top_words({topic: model.get_topic(topic) for topic in run.topics})
    for topic, probabilities in zip(run.topics, run.word_probabilities, strict=True):
        masses = {other: sum(probabilities[word] for word, _ in model.get_topic(other)) for other in run.topics}
        assert masses[topic] > 0.9 * max(masses.values())


@pytest.mark.parametrize(
    ("variant", "operation"),
    [
        *product(["outliers", "no_outliers"], ["none", "reduce_topics", "merge_topics", "delete_topics"]),
        *product(["zero_shot_outliers", "zero_shot_no_outliers"], ["none", "reduce_topics"]),
        *product(["outliers", "zero_shot_outliers"], ["reduce_outliers"]),
    ],
)
def test_edited_model_keeps_its_topics(variant, operation, base_models, corpus, texts, import_model):
    model = edit_model(base_models[variant], operation, texts)
    run = import_model(model, ids=corpus.ids)
    assert_matches_assignments(run, model)
    assert_matches_words(run, model)
    assert ("import_topic_word_estimated" in run.warning_codes) == (operation == "delete_topics")


def test_documents_give_approximate_distributions(base_models, corpus, texts, import_model):
    model = base_models["outliers"]
    run = import_model(model, ids=corpus.ids, documents=texts)
    assert run.warning_codes == []
    assert run.doc_topic[:20] == pytest.approx(
        model.approximate_distribution(texts[:20], min_similarity=0)[0], abs=1e-6
    )
    assert_matches_assignments(run, model)


def test_zero_shot_outlier_column_is_dropped(base_models, corpus, import_model):
    model = base_models["zero_shot_outliers"]
    run = import_model(model, ids=corpus.ids)
    assert model.probabilities_.min() < 0
    assert run.warning_codes == []
    assert run.doc_topic.argmax(axis=1).tolist() == model.probabilities_[:, 1:].argmax(axis=1).tolist()


@pytest.mark.parametrize("has_c_tf_idf", [True, False])
def test_model_reloaded_from_safetensors(has_c_tf_idf, bertopic, base_models, corpus, texts, import_model, tmp_path):
    base_models["outliers"].save(
        tmp_path / "model", "safetensors", save_embedding_model=False, save_ctfidf=has_c_tf_idf
    )
    model = bertopic.BERTopic.load(tmp_path / "model")
    run = import_model(model, ids=corpus.ids, documents=texts)
    expected_codes = ["import_hard_assignments", "import_topic_word_estimated", "import_documents_inferred"]
    assert run.warning_codes == ([] if has_c_tf_idf else expected_codes)
    assert_matches_assignments(run, model)
    assert_matches_words(run, model)


def test_merged_model_can_be_scored(bertopic, fit_model, corpus, import_model, empty_study):
    halves = [fit_model(rows, hdbscan_model=KMeans(5, random_state=0)) for rows in (slice(150), slice(150, None))]
    model = bertopic.BERTopic.merge_models(halves, min_similarity=0.9)
    run = import_model(model, ids=corpus.ids)
    assert run.doc_topic.argmax(axis=1).tolist() == model.topics_
    assert_matches_words(run, model)
    assert len(empty_study.score("keywords").settings) == 1


def test_model_without_topics_is_rejected(bertopic, fit_model, corpus, empty_study):
    with pytest.raises(ts.InputError, match="not fitted"):
        empty_study.import_run(bertopic.BERTopic(), ids=corpus.ids)
    with pytest.raises(ts.InputError, match="is 1; the minimum is 2"):
        empty_study.import_run(fit_model(hdbscan_model=KMeans(1)), ids=corpus.ids)
