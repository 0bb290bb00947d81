"""`Study` loads its selected run once, and reloads it when the study's files change."""

import inspect

import numpy as np
import pandas as pd
import pytest

import topicsound as ts
from topicsound.storage.store import Store


def test_getters_load_selected_run_once(study, monkeypatch):
    expected = study.topics()
    study.similar("battery")
    monkeypatch.setattr(Store, "load_run", None)
    assert study.topics().equals(expected)
    assert study.fit().top_words(1)[0][0] == expected["top_words"][0].split(", ")[0]


def test_getters_see_changes_by_another_study_object(study):
    assert (study.fit().model.n_topics, study.fit().names) == (8, {})
    other = ts.Study(study.path)
    other.topics({1: "Second"})
    assert study.fit().names == {1: "Second"}
    other.choose(n_topics=3)
    assert study.fit().model.n_topics == 3
    other.choose()
    other.sweep(topics=8, alpha_sum=[1, 5], seeds=5, iterations=150)
    assert study.topics()["found_in_other_seeds"].max() == 4


def test_modifying_returned_fit_changes_no_later_result(study):
    expected = study.fit().doc_topic.copy()
    study.fit().doc_topic[:] = 0
    assert np.array_equal(study.fit().doc_topic, expected)


@pytest.mark.parametrize(
    "model",
    [
        ts.GSM(5, iterations=2),
        ts.ETM(5, iterations=2, embeddings="scratch"),
        ts.GLDAW(5, iterations=5),
        ts.LDA(5, iterations=5),
    ],
    ids=repr,
)
def test_choose_accepts_any_trained_model_instance(model, study):
    study.sweep(model, seeds=1)
    assert study.choose(model).model.describe().items() >= {"model": model.name, "n_topics": 5}.items()
    with pytest.raises(ts.InputError, match="iterations=99"):
        study.choose(model.replace(iterations=99))


def test_choose_matches_absent_hyperparameter_with_none(study):
    study.sweep("gsm", topics=5, iterations=2, seeds=1)
    assert study.choose(alpha_sum=None).model.name == "gsm"


@pytest.mark.parametrize(
    ("function", "parameter"),
    [(ts.read, "min_docs"), (ts.Study.sweep, "budget"), (ts.Study.score, "min_share"), (ts.Study.report, "weight")],
)
def test_options_appear_in_signature_and_docstring(function, parameter):
    assert parameter in inspect.signature(function).parameters
    parameters_section = inspect.getdoc(function).partition("Returns\n")[0]
    assert f"\n{parameter}\n    " in parameters_section


def test_unknown_option_raises_type_error(study):
    with pytest.raises(TypeError, match="min_shares"):
        study.score(min_shares=0.1)


def test_fit_accepts_model_name(scored_study):
    assert scored_study.fit("LDA").model == scored_study.recommend().model


@pytest.mark.parametrize(
    "names",
    [["a", None, "c"], pd.Series({0: "a", 2: "c"}), {np.int64(0): "a", "2": "c"}],
    ids=["list", "series", "dict"],
)
def test_topics_accepts_sequences_and_mappings_of_names(names, study):
    assert study.topics(names)["name"].to_list()[:4] == ["a", None, "c", None]


@pytest.mark.parametrize(
    ("call", "parameter"),
    [
        (lambda study: ts.Study(study.corpus), "path"),
        (lambda study: study.fit(8), "model"),
        (lambda study: study.fit(seed=[1]), "seed"),
        (lambda study: study.choose(seed="best"), "seed"),
        (lambda study: study.topics("Climate"), "names"),
        (lambda study: study.topics({0: ["a"]}), "names"),
        (lambda study: study.export(None), "output_directory"),
        (lambda study: study.infer({"text": ["battery"]}, True), "output"),
        (lambda study: study.similar(["battery"]), "query"),
        (lambda study: study.sweep(scoring="keywords"), "scoring"),
        (lambda study: study.corpus.pipeline.apply("bronze axes"), "texts"),
        (lambda study: study.corpus.pipeline.apply([["bronze"]]), "texts"),
    ],
)
def test_wrong_argument_type_raises_input_error(call, parameter, scored_study):
    with pytest.raises(ts.InputError, match=f"`{parameter}` is") as error_info:
        call(scored_study)
    assert error_info.value.parameter == parameter


def test_pipeline_accepts_series_with_missing_text(corpus):
    assert corpus.pipeline.apply(pd.Series(["The batteries", None])) == [["battery"], []]
