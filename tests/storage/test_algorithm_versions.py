"""Runs of an earlier algorithm version stay readable, are labelled, and never count as seeds of a later version."""

import json

import numpy as np
import pytest

import topicsound as ts

GRID = {"topics": [4, 8], "alpha_sum": 1, "iterations": 60, "seeds": 3}
OLD_VERSION = ts.LDA.current_algorithm


def create_model(n_topics):
    return ts.LDA(n_topics, alpha_sum=1, iterations=60)


@pytest.fixture
def release_new_version(monkeypatch):
    return lambda: monkeypatch.setattr(ts.LDA, "current_algorithm", OLD_VERSION + 1)


@pytest.fixture
def outdated_study(empty_study, release_new_version):
    empty_study.sweep(**GRID)
    empty_study.topics({0: "First"})
    release_new_version()
    return ts.Study(empty_study.path)


def test_outdated_runs_keep_their_arrays_and_scores(empty_study, release_new_version):
    empty_study.sweep(**GRID)
    expected_doc_topic = empty_study.fit().doc_topic
    expected_table = empty_study.score().table()
    release_new_version()

    study = ts.Study(empty_study.path)
    assert np.array_equal(study.fit().doc_topic, expected_doc_topic)
    assert np.array_equal(study.fit(create_model(8), study.fit().seed).doc_topic, expected_doc_topic)
    assert study.score().table().drop("algorithm").equals(expected_table)
    assert study.sweep().trained == 0


def test_outdated_runs_are_labelled(outdated_study, run_cli):
    label = f"outdated algorithm version {OLD_VERSION}"
    recommendation = outdated_study.recommend()
    assert label in recommendation.headline
    assert "outdated_algorithm" in [caution.code for caution in recommendation.cautions]
    assert label in outdated_study.report().read_text("utf-8")
    status = json.loads(run_cli("status", outdated_study.path, "--json")[1])
    assert [configuration["algorithm"] for configuration in status["settings"]] == [OLD_VERSION] * 2
    assert outdated_study.fit().names == {0: "First"}


def test_new_version_trains_its_own_seeds_and_wins_a_tie_with_old_version(outdated_study):
    result = outdated_study.sweep(**GRID | {"topics": 8})
    assert (result.trained, result.reused) == (3, 0)
    scores = outdated_study.score()
    versions = [(result.model.n_topics, result.model.algorithm, len(result.seeds)) for result in scores.settings]
    assert versions == [(4, OLD_VERSION, 3), (8, OLD_VERSION + 1, 3), (8, OLD_VERSION, 3)]
    assert scores.recommended.model == create_model(8)
    assert outdated_study.choose(n_topics=8, algorithm=OLD_VERSION).model.is_outdated


def test_unfinished_outdated_configuration_is_retrained_in_full(outdated_study):
    next(outdated_study.path.glob("runs/lda-8-*/seed-2.npz")).unlink()
    assert outdated_study.status()["missing"] == 1
    assert outdated_study.sweep().trained == 3
    assert (outdated_study.status()["missing"], outdated_study.status()["trained"]) == (0, 8)
    assert outdated_study.sweep().trained == 0


def test_perplexity_of_outdated_runs_is_undefined(outdated_study):
    score = outdated_study.score(perplexity=True).settings[0].scores["perplexity"]
    assert score.value is None
    assert "outdated" in score.reason


def test_runs_of_later_algorithm_version_are_rejected(outdated_study, monkeypatch):
    outdated_study.sweep(**GRID | {"topics": 8, "seeds": 1})
    monkeypatch.setattr(ts.LDA, "current_algorithm", OLD_VERSION)
    with pytest.raises(ts.InputError, match=f"version {OLD_VERSION + 1}.*Upgrade"):
        ts.Study(outdated_study.path).score()
