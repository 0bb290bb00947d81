"""The arguments that all libraries' models and plain matrices share."""

import numpy as np
import pandas as pd
import pytest

import topicsound as ts


@pytest.mark.parametrize("vocabulary", [{"pot": 1, "axe": 0}, {1: "pot", 0: "axe"}])
def test_vocabulary_dict_is_ordered_by_index(vocabulary, tmp_path):
    study = ts.Study(tmp_path, ts.Corpus.from_tokens([["axe", "axe"], ["pot"]]))
    matrix = [[0.9, 0.1], [0.1, 0.9]]
    study.import_run(matrix, ids=study.corpus.ids, topic_word=matrix, vocabulary=vocabulary)
    assert study.fit().top_words(1) == [["axe"], ["pot"]]


@pytest.mark.parametrize(
    "arguments",
    [{"ids": 5}, {"vocabulary": "axe"}, {"vocabulary": {"axe": 3}}, {"vocabulary": {"axe"}}, {"name": ["a"]}],
)
def test_import_run_rejects_wrong_type(arguments, empty_study):
    doc_topic = np.full((len(empty_study.corpus), 2), 0.5)
    with pytest.raises(ts.InputError) as error_info:
        empty_study.import_run(doc_topic, **{"ids": empty_study.corpus.ids, **arguments})
    assert error_info.value.parameter in arguments


def test_data_frame_columns_are_the_vocabulary(empty_study, native_fit):
    topic_word = pd.DataFrame(native_fit.topic_word, columns=native_fit.vocabulary).iloc[:, ::-1]
    empty_study.import_run(pd.DataFrame(native_fit.doc_topic), ids=native_fit.corpus.ids, topic_word=topic_word)
    assert empty_study.fit().top_words() == native_fit.top_words()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("unit", ["fraction", "percentage", "count", "factor"])
def test_only_matrix_factors_are_rescaled_by_word_weights(unit, empty_study, native_fit):
    topic_scales = np.geomspace(20, 2000, 8)
    token_counts = native_fit.doc_topic * native_fit.corpus.lengths[:, None]
    weights_by_unit = {
        "fraction": native_fit.doc_topic,
        "percentage": 100 * native_fit.doc_topic,
        "count": token_counts,
        "factor": token_counts / topic_scales,
    }
    topic_word = native_fit.topic_word * topic_scales[:, None]
    run = empty_study.import_run(weights_by_unit[unit], ids=native_fit.corpus.ids, topic_word=topic_word)
    assert [warning.code for warning in run.warnings] == (["import_factors_rescaled"] if unit == "factor" else [])
    assert empty_study.fit().doc_topic == pytest.approx(native_fit.doc_topic, rel=1e-5)


def test_sparse_run_passes_likelihood_check(empty_study, native_fit):
    """Most words of each document have a probability of 0, because it has one topic and each topic has few words."""
    doc_topic = np.eye(8)[native_fit.doc_topic.argmax(axis=1)]
    topic_word = native_fit.topic_word * (native_fit.topic_word == native_fit.topic_word.max(axis=0))
    empty_study.import_run(doc_topic, ids=native_fit.corpus.ids, topic_word=topic_word)
    with pytest.raises(ts.InputError, match="log-likelihood"):
        empty_study.import_run(doc_topic, ids=native_fit.corpus.ids[::-1], topic_word=topic_word)


def test_wrong_ids_without_word_weights_are_reported(empty_study, native_fit):
    with pytest.warns(UserWarning, match="the matrix"):
        run = empty_study.import_run(native_fit.doc_topic, ids=native_fit.corpus.ids[::-1])
    assert "import_rows_uninformative" in [warning.code for warning in run.warnings]
