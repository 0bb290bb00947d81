"""The scikit-learn transformer."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import topicsound as ts
from topicsound.sklearn import TopicTransformer

WORD_COUNTS = np.array([[2, 1, 0], [0, 1, 3]])
TOKEN_LISTS = [["axe", "axe", "adze"], ["adze", "kiln", "kiln", "kiln"]]


@pytest.mark.parametrize("preprocessors", [[], [CountVectorizer(stop_words="english")]], ids=["texts", "counts"])
def test_supervised_grid_search_selects_true_topic_count(preprocessors, records, scored_study):
    labels = scored_study.fit().doc_topic.argmax(axis=1)
    pipeline = make_pipeline(*preprocessors, TopicTransformer(iterations=100), KNeighborsClassifier())
    search = GridSearchCV(pipeline, {"topictransformer__n_topics": [2, 8]}, cv=2, error_score="raise")
    search.fit(records["abstract"].to_list(), labels)
    assert search.best_params_ == {"topictransformer__n_topics": 8}
    assert search.best_score_ > 0.8


def test_unsupervised_grid_search_selects_true_topic_count(corpus):
    search = GridSearchCV(TopicTransformer(iterations=100), {"n_topics": [2, 8]}, cv=2, error_score="raise")
    assert search.fit(corpus.token_lists()).best_params_ == {"n_topics": 8}


@pytest.mark.parametrize("model", ["lda", "gldaw", "gsm"])
def test_transform_keeps_missing_and_duplicate_rows_and_survives_pickling(model, records):
    frame = pd.DataFrame({"text": [*records["abstract"], None, records["abstract"][0]]})
    transformer = make_column_transformer((clone(TopicTransformer(3, model=model, iterations=10)), ["text"]))
    doc_topic = transformer.set_output(transform="pandas").fit_transform(frame)
    assert doc_topic.shape == (302, 3)
    assert doc_topic.sum(axis=1).to_numpy() == pytest.approx(1)
    assert np.array_equal(pickle.loads(pickle.dumps(transformer)).transform(frame), doc_topic)


def test_fit_rejects_tfidf_weights(records):
    with pytest.raises(ts.InputError, match=r"X has .*fractional values"):
        make_pipeline(TfidfVectorizer(), TopicTransformer()).fit(records["abstract"])


def test_fit_rejects_counts_if_model_requires_token_order():
    with pytest.raises(ts.InputError, match=r"X .*counts.*GLDA"):
        TopicTransformer(2, model="glda").fit(WORD_COUNTS)


def test_transform_rejects_counts_with_other_vocabulary_size():
    transformer = TopicTransformer(2, iterations=3).fit(WORD_COUNTS)
    with pytest.raises(ts.InputError, match=r"X has 2 features.* expecting 3"):
        transformer.transform(WORD_COUNTS[:, :2])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_transformer_passes_check_estimator_without_expected_failures():
    estimator_checks.check_estimator(TopicTransformer(3, iterations=3))


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_transformer_passes_data_frame_checks(check):
    check("TopicTransformer", TopicTransformer(3, iterations=3))


@pytest.mark.parametrize("fit_kind", ["texts", "token lists", "counts"])
def test_transform_rejects_other_input_kind(fit_kind, records):
    inputs = {"texts": records["abstract"], "token lists": TOKEN_LISTS, "counts": WORD_COUNTS}
    transformer = TopicTransformer(2, iterations=3).fit(inputs.pop(fit_kind))
    for kind, documents in inputs.items():
        with pytest.raises(ts.InputError, match=f"X contains {kind}, .* fitted on {fit_kind}"):
            transformer.transform(documents)


def test_transform_rejects_other_text_column(records):
    transformer = TopicTransformer(2, iterations=3).fit(records.select("abstract"))
    with pytest.raises(ts.InputError, match=r"(?s)feature names.*title"):
        transformer.transform(records.select("title"))


def test_refit_replaces_feature_names():
    transformer = TopicTransformer(2, iterations=3).fit(pd.DataFrame(WORD_COUNTS, columns=["axe", "adze", "kiln"]))
    assert transformer.fit_.vocabulary == ["axe", "adze", "kiln"]
    transformer.fit(TOKEN_LISTS)
    assert transformer.n_features_in_ == 1
    assert not hasattr(transformer, "feature_names_in_")


def test_fit_transform_consumes_iterator_once():
    transformer = TopicTransformer(2, iterations=3)
    documents = [*TOKEN_LISTS, None]
    assert np.array_equal(transformer.fit_transform(iter(documents)), transformer.fit_transform(documents))


def test_text_columns_are_joined(records):
    transformer = TopicTransformer(2, iterations=3)
    columns = records.select("title", "abstract")
    expected = transformer.fit_transform(columns.select(pl.concat_str(pl.all(), separator="\n")))
    assert np.array_equal(transformer.fit_transform(columns), expected)
    assert np.array_equal(transformer.fit_transform(columns.to_numpy()), expected)


def test_column_of_missing_values_gets_prior_mean():
    transformer = TopicTransformer(2, iterations=3).fit(TOKEN_LISTS)
    assert np.array_equal(transformer.transform(pd.Series([np.nan])), transformer.transform([[]]))


@pytest.mark.parametrize(
    "documents",
    [None, "axe", [], [None], ["axe", ["axe"]], ["axe", 1.5], -WORD_COUNTS, pd.DataFrame({"text": ["axe"], "year": 1})],
)
def test_fit_rejects_invalid_documents(documents):
    with pytest.raises(ts.InputError):
        TopicTransformer(2, iterations=3).fit(documents)
