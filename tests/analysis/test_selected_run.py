"""The selection of a run, and the reuse of one `SelectedRun` for several analyses."""

import numpy as np
import polars as pl
import pytest

import topicsound as ts


def run_analyses(open_study, records, output_directory):
    """Run every analysis on the study that `open_study` returns, and return the results as comparable values."""
    inference = open_study().infer(records.head(50), compare=True)
    return {
        "inference": inference.table().rows(),
        "comparison": inference.comparison.rows(),
        "report": open_study().report(group="country").read_text("utf-8"),
        "topics": open_study().topics().rows(),
        "trends": open_study().trends().rows(),
        "periods": open_study().periods().rows(),
        "similar": open_study().similar("lithium batteries").rows(),
        "export": {path.name: path.read_bytes() for path in open_study().export(output_directory)},
    }


def test_choice_persists_until_reset(study, tmp_path):
    recommended_model = study.fit().model
    assert study.choose("LDA", n_topics=3).model.n_topics == 3
    study.score("keywords")

    (path,) = ts.Study(study.path).export(tmp_path / "out", only="doc_topic")

    assert pl.read_csv(path).width == 4
    assert "Chosen by the analyst: LDA with 3 topics" in study.report().read_text("utf-8")
    assert study.choose(recommended_model, seed=2).seed == 2
    assert study.choose().model == study.recommend().model


def test_choose_rejects_untrained_configuration(study):
    with pytest.raises(ts.InputError, match="has n_topics 5"):
        study.choose(n_topics=5)


def test_reused_selected_run_gives_same_results_as_new_ones(study, records, tmp_path):
    study.topics({0: "First"})
    expected_results = run_analyses(lambda: ts.Study(study.path), records, tmp_path / "out")
    selected_run = study._load_selected_run()

    for _ in range(2):
        assert run_analyses(lambda: study, records, tmp_path / "out") == expected_results
    assert study._load_selected_run() is selected_run


def test_analyses_do_not_write_to_cached_arrays(study, records, tmp_path):
    study.topics()  # it creates names.csv, which would reload the run later
    selected_run = study._load_selected_run()
    fit = selected_run.cached_fit
    consensus = selected_run.consensus
    cached_arrays = [fit.doc_topic, fit.topic_word, consensus.certainty, consensus.recurrence]
    cached_arrays += [array for run in (fit, *consensus.others) for array in run.arrays.values()]
    expected_arrays = [array.copy() for array in cached_arrays]

    run_analyses(lambda: study, records, tmp_path / "out")

    assert study._load_selected_run() is selected_run
    assert all(map(np.array_equal, cached_arrays, expected_arrays, strict=True))


def test_modifying_returned_fit_does_not_affect_study(study):
    expected_table = study.topics({0: "First"})

    fit = study.fit()
    for array in (fit.doc_topic, fit.topic_word, fit.topic_shares):
        array.fill(0)
    fit.names.clear()

    assert study.topics().equals(expected_table)


def test_successive_name_changes_accumulate_on_one_selected_run(study):
    selected_run = study._load_selected_run()

    selected_run.save_topic_names({0: "First", 2: "Third"})
    selected_run.save_topic_names({1: "Second", 2: None})

    assert selected_run.topic_names == ts.Study(study.path).fit().names == {0: "First", 1: "Second"}
