"""Alignment, validation and storage of imported matrices."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import topicsound as ts

FORMAT_1_STUDY_PATH = Path(__file__).parents[1] / "fixtures" / "format_1" / "study"


def test_permuted_native_runs_get_native_scores(study, native_fit):
    rng = np.random.default_rng(0)
    corpus = study.corpus
    for seed in range(4):
        fit = study.fit(native_fit.model, seed)
        document_order = rng.permutation(len(corpus))
        topic_order = rng.permutation(8)
        word_order = rng.permutation(corpus.n_words)
        run = study.import_run(
            fit.doc_topic[document_order][:, topic_order],
            ids=np.array(corpus.ids)[document_order],
            topic_word=fit.topic_word[topic_order][:, word_order],
            vocabulary=np.array(fit.vocabulary)[word_order],
            name="external",
        )
    results_by_model = {result.model: result for result in study.score(perplexity=True).settings}
    native_result = results_by_model[native_fit.model]
    imported_result = results_by_model[run.model]
    assert "only external can" in imported_result.scores["perplexity"].reason
    for metric in native_result.scores.keys() - {"perplexity"}:
        assert imported_result[metric] == pytest.approx(native_result[metric], rel=1e-4), metric
    study.choose("External")
    assert "trained by external" in study.report().read_text("utf-8")
    assert study.sweep(seeds=4).trained == 0


def test_format_1_run_is_recognised_and_its_arrays_are_reproduced(tmp_path):
    stored_study = ts.Study(shutil.copytree(FORMAT_1_STUDY_PATH, tmp_path / "stored"))
    new_study = ts.Study(tmp_path / "new", stored_study.corpus)
    fit = ts.LDA(3, iterations=50, plain=True).fit(stored_study.corpus, seed=7)  # as in the fixture's generate.py
    arguments = {"ids": fit.corpus.ids, "topic_word": fit.topic_word, "name": "external"}

    stored_run = stored_study.import_run(fit.doc_topic, **arguments)
    new_run = new_study.import_run(fit.doc_topic, **arguments)

    assert (stored_run.seed, stored_run.is_new) == (0, False)
    expected_arrays = stored_study.fit(stored_run.model, 0).arrays
    actual_arrays = new_study.fit(new_run.model, 0).arrays
    assert actual_arrays.keys() == expected_arrays.keys()
    assert actual_arrays["digest"] == expected_arrays["digest"]
    for key in expected_arrays.keys() - {"digest"}:
        np.testing.assert_allclose(actual_arrays[key], expected_arrays[key], rtol=1e-6, strict=True, err_msg=key)


def test_truncated_and_missing_rows_are_corrected_with_warnings(empty_study, native_fit, compute_agreement):
    truncated_doc_topic = np.where(native_fit.doc_topic > 0.05, native_fit.doc_topic, 0)
    with pytest.warns(UserWarning, match="the matrix") as python_warnings:
        run = empty_study.import_run(truncated_doc_topic[3:], ids=native_fit.corpus.ids[3:])
    assert [warning.code for warning in run.warnings] == [
        "import_proportions_truncated",
        "import_topic_word_estimated",
        "import_documents_inferred",
    ]
    assert run.warnings[2].values["documents"] == "3 documents"
    assert [str(warning.message) for warning in python_warnings] == run.warnings
    assert empty_study.fit().doc_topic.sum(axis=1) == pytest.approx(1)
    assert compute_agreement(run) > 0.97


def test_unmatched_rows_and_words_are_dropped_with_warnings(empty_study, native_fit):
    with pytest.warns(UserWarning, match="the matrix"):
        run = empty_study.import_run(
            np.vstack([native_fit.doc_topic, native_fit.doc_topic[:1]]),
            ids=[*native_fit.corpus.ids, "unknown id"],
            topic_word=np.column_stack([native_fit.topic_word, np.full(8, 0.25)]),
            vocabulary=[*native_fit.vocabulary, "xyzzy"],
        )
    row_warning, word_warning = run.warnings
    assert (row_warning.code, row_warning.values["rows"]) == ("import_rows_unmatched", "1 row")
    assert word_warning.code == "import_words_unmatched"
    assert word_warning.values["unmatched_mass"] == pytest.approx(0.2)
    assert json.loads(json.dumps(run.to_dict()))["warnings"] == run.warnings
    assert empty_study.fit().doc_topic == pytest.approx(native_fit.doc_topic, rel=1e-6)
    assert empty_study.fit().topic_word == pytest.approx(native_fit.topic_word, rel=1e-6)


@pytest.mark.parametrize(
    ("build_overrides", "expected_pattern"),
    [
        pytest.param(lambda fit: {"ids": None}, "`ids` is required", id="no_ids"),
        pytest.param(lambda fit: {"ids": range(300)}, "300 of the study's 300 documents", id="unknown_ids"),
        pytest.param(lambda fit: {"ids": ["a"] * 300}, "id 'a' occurs more than once", id="duplicate_ids"),
        pytest.param(lambda fit: {"model": fit.doc_topic.T}, "`ids` has length 300.* 8 rows", id="transposed_rows"),
        pytest.param(lambda fit: {"model": -fit.doc_topic}, "topic proportions .* negative", id="negative_values"),
        pytest.param(lambda fit: {"model": "model.pkl"}, "`model` has type str", id="unsupported_type"),
        pytest.param(
            lambda fit: {"topic_word": fit.topic_word.T},
            r"word weights .* shape \(\d+, 8\); expected \(8, \d+\)",
            id="transposed_word_weights",
        ),
        pytest.param(
            lambda fit: {"topic_word": np.ones((8, 2)), "vocabulary": ["x1", "x2"]}, "Only 0%", id="unknown_words"
        ),
        pytest.param(
            lambda fit: {"ids": fit.corpus.ids[::-1], "topic_word": fit.topic_word}, "log-likelihood", id="reversed_ids"
        ),
        pytest.param(lambda fit: {"topic_word": fit.topic_word[::-1]}, "log-likelihood", id="reversed_topics"),
    ],
)
def test_invalid_run_raises_and_stores_nothing(build_overrides, expected_pattern, empty_study, native_fit):
    arguments = {"model": native_fit.doc_topic, "ids": native_fit.corpus.ids} | build_overrides(native_fit)
    with pytest.raises(ts.InputError, match=expected_pattern):
        empty_study.import_run(**arguments)
    assert not empty_study.status()["settings"]


def test_zero_based_ids_are_rejected_for_one_based_corpus(records, native_fit, tmp_path):
    study = ts.Study(tmp_path, ts.read(records.drop("id")))
    with pytest.raises(ts.InputError, match="numbered from 0"):
        study.import_run(native_fit.doc_topic, ids=range(300))
