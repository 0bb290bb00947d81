"""Import of scikit-learn's decompositions and pipelines."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, LatentDirichletAllocation, MiniBatchNMF, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

import topicsound as ts

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SMALL_NMF = NMF(8, random_state=0, max_iter=50)
SMALL_LDA = LatentDirichletAllocation(8, random_state=0, max_iter=2, max_doc_update_iter=10)


@pytest.fixture(scope="module")
def texts(corpus):
    return [" ".join(words) for words in corpus.token_lists()]


def assert_matches_model(run, model, features, words):
    """The proportions are LDA's own, or each topic's fraction of a factorisation's reconstruction."""
    run.assert_has_top_words({topic: list(zip(words, row, strict=True)) for topic, row in enumerate(model.components_)})
    parts = np.asarray(model.transform(features))
    if not isinstance(model, LatentDirichletAllocation):
        parts = np.einsum("dk,kw->dk", parts, model.components_)
    assert run.doc_topic == pytest.approx(parts / parts.sum(axis=1, keepdims=True), abs=1e-4)


@pytest.mark.parametrize(
    ("template", "container"),
    [(SMALL_NMF, "pandas"), (SMALL_NMF, "polars"), (MiniBatchNMF(8, max_iter=20), "default"), (SMALL_LDA, "pandas")],
)
def test_output_container_does_not_matter(template, container, corpus, texts, import_model):
    vectorizer = CountVectorizer()
    counts = vectorizer.fit_transform(texts[::-1])
    model = clone(template).set_params(random_state=0).set_output(transform=container).fit(counts)
    run = import_model(model, documents=counts, ids=corpus.ids[::-1], vocabulary=vectorizer.vocabulary_)
    assert_matches_model(run, model, counts[::-1], vectorizer.get_feature_names_out())
    assert run.warning_codes == []


@pytest.mark.parametrize("source", ["features", "texts", "vectorizer", "vocabulary_"])
def test_nmf_is_applied_to_tfidf_weights(source, corpus, texts, import_model):
    vectorizer = TfidfVectorizer(sublinear_tf=source != "vocabulary_", vocabulary=corpus.vocabulary[::-1])
    features = vectorizer.fit_transform(texts)
    model = clone(SMALL_NMF).fit(features)
    arguments_by_source = {
        "features": {"documents": features, "ids": corpus.ids, "vocabulary": vectorizer},
        "texts": {"documents": texts, "ids": corpus.ids, "vocabulary": vectorizer},
        "vectorizer": {"vocabulary": vectorizer},
        "vocabulary_": {"vocabulary": vectorizer.vocabulary_},
    }
    run = import_model(model, **arguments_by_source[source])
    assert_matches_model(run, model, features, vectorizer.get_feature_names_out())
    assert run.warning_codes == []


def test_unknown_term_weights_are_reported(corpus, import_model):
    model = clone(SMALL_NMF).fit(corpus.build_count_matrix().astype(float).log1p())
    assert import_model(model).warning_codes == ["import_weighting_assumed"]


@pytest.mark.parametrize("has_documents", [True, False])
def test_pipeline_supplies_words_and_weights(has_documents, corpus, texts, import_model):
    features_pipeline = make_pipeline(CountVectorizer(), TfidfTransformer())
    model = clone(SMALL_NMF)
    pipeline = make_pipeline(features_pipeline, model, Normalizer(), KMeans(2, random_state=0)).fit(texts)
    run = import_model(pipeline, **({"documents": texts, "ids": corpus.ids} if has_documents else {}))
    assert_matches_model(run, model, features_pipeline.transform(texts), features_pipeline.get_feature_names_out())


def test_training_data_frame_supplies_words(corpus, import_model):
    counts = pd.DataFrame(corpus.build_count_matrix().toarray(), columns=corpus.vocabulary).iloc[:, ::-1]
    model = clone(SMALL_NMF).fit(counts)
    assert_matches_model(import_model(model), model, counts, counts.columns)


def test_model_of_raw_texts_is_aligned_with_lemmas(empty_study, records, compute_agreement):
    vectorizer = CountVectorizer(stop_words="english")
    counts = vectorizer.fit_transform(records["abstract"])
    model = clone(SMALL_NMF).fit(counts)
    run = empty_study.import_run(model, documents=counts, ids=records["id"], vocabulary=vectorizer)
    assert compute_agreement(run) > 0.8


def test_documents_with_zero_weights_are_inferred(corpus, import_model):
    counts = corpus.build_count_matrix().toarray().astype(np.float32)
    counts[:30] = 0
    run = import_model(clone(SMALL_NMF).fit(counts), documents=counts, ids=corpus.ids)
    assert run.warning_codes == ["import_documents_inferred"]
    assert run.doc_topic[:30].max(axis=1).min() > 0.2


def test_empty_components_are_dropped(corpus, import_model):
    counts = corpus.build_count_matrix()
    model = clone(SMALL_NMF).fit(counts)
    model.components_[2] = 0
    run = import_model(model, documents=counts, ids=corpus.ids)
    assert (run.topics, run.warning_codes) == ([0, 1, 3, 4, 5, 6, 7], ["import_topics_empty"])


def test_imported_seeds_have_a_consensus(empty_study, corpus, texts, native_fit):
    for seed in range(4):
        pipeline = make_pipeline(TfidfVectorizer(), NMF(8, init="random", max_iter=10, random_state=seed))
        assert empty_study.import_run(pipeline.fit(texts)).seed == seed
    fit = empty_study.fit()
    assert fit.seed is None
    correlations = np.corrcoef(native_fit.doc_topic.T, fit.doc_topic.T)[:8, 8:]
    assert np.median(correlations.max(axis=1)) > 0.9


def test_invalid_arguments_name_the_remedy(corpus, texts, empty_study):
    vectorizer = CountVectorizer()
    counts = vectorizer.fit_transform(texts)
    model = clone(SMALL_NMF).fit(counts)
    for estimator, arguments, expected_pattern in [
        (TruncatedSVD(3).fit(counts), {}, "TruncatedSVD.*negative.*Train NMF"),
        (NMF(3), {}, "expected a fitted"),
        (model, {"vocabulary": list(vectorizer.vocabulary_)}, "another order"),
        (model, {"vocabulary": corpus.vocabulary[1:]}, "has 209 words, but the model has 210"),
        (model, {"vocabulary": CountVectorizer()}, "not fitted"),
        (model, {"documents": texts, "ids": corpus.ids}, "NMF could not transform"),
        (model, {"topic_word": model.components_}, "applies only to a matrix"),
    ]:
        with pytest.raises(ts.InputError, match=expected_pattern):
            empty_study.import_run(estimator, **arguments)
