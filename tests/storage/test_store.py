"""A study trains only what is missing, and overwrites nothing."""

import json

import numpy as np
import pytest
from small_grid import SMALL_GRID

import topicsound as ts
from topicsound.command_syntax import render_for_command_line


def snapshot_files(directory):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in directory.rglob("*") if path.is_file()}


def test_larger_grid_trains_only_new_runs(empty_study):
    assert empty_study.sweep(**SMALL_GRID).trained == 4
    runs_before = {path: state for path, state in snapshot_files(empty_study.path).items() if path.suffix == ".npz"}
    result = empty_study.sweep(**SMALL_GRID | {"topics": [3, 5, 7], "seeds": 3})
    assert (result.trained, result.reused) == (5, 4)
    assert runs_before.items() <= snapshot_files(empty_study.path).items()
    assert empty_study.sweep(seeds=4).trained == 3
    assert empty_study.sweep().trained == 0


def test_reopened_study_has_same_corpus(scored_study, corpus):
    reopened = ts.Study(scored_study.path).corpus
    assert reopened.token_lists() == corpus.token_lists()
    for name in ("ids", "titles", "account", "pipeline"):
        assert getattr(reopened, name) == getattr(corpus, name)
    assert reopened.metadata.equals(corpus.metadata)


def test_reopened_study_keeps_codes_and_parameters_of_notes(scored_study, corpus):
    notes = ts.Study(scored_study.path).corpus.account.notes
    assert [note.code for note in notes] == [note.code for note in corpus.account.notes]
    assert "--text" not in notes[0]
    assert "--text" in render_for_command_line(notes[0])


def test_stored_run_equals_direct_fit(scored_study, corpus):
    model = ts.LDA(8, alpha_sum=5, iterations=150)
    assert np.array_equal(scored_study.fit(model, 2).doc_topic, model.fit(corpus, 2).doc_topic)
    with pytest.raises(ts.InputError, match="seed 99"):
        scored_study.fit(model, 99)


def test_directory_with_other_files_is_not_modified(corpus, tmp_path):
    (tmp_path / "thesis.tex").write_text("a draft")
    files_before = snapshot_files(tmp_path)
    with pytest.raises(ts.InputError, match="not a topicsound study"):
        ts.Study(tmp_path, corpus)
    assert snapshot_files(tmp_path) == files_before


def test_study_of_another_corpus_is_not_modified(scored_study, planted):
    files_before = snapshot_files(scored_study.path)
    with pytest.raises(ts.InputError, match="another corpus"):
        ts.Study(scored_study.path, planted.corpus)
    assert snapshot_files(scored_study.path) == files_before


def test_later_format_version_is_rejected(tmp_path):
    (tmp_path / "topicsound.json").write_text(json.dumps({"format": 99, "corpus": ""}))
    with pytest.raises(ts.InputError, match="format 99"):
        ts.Study(tmp_path)


def test_preparing_again_keeps_earlier_metadata(records, corpus, tmp_path):
    ts.Study(tmp_path, corpus)
    ts.Study(tmp_path, ts.read(records.drop("keywords").with_columns(group=1)))
    assert {"keywords", "group"} <= set(ts.Study(tmp_path).corpus.metadata.columns)


@pytest.mark.parametrize("corruption", ["truncated", "empty", "flipped bit", "other run", "truncated record"])
def test_sweep_repairs_corrupt_file(corruption, empty_study, baseline_scores):
    empty_study.sweep(**SMALL_GRID)
    empty_study.score()
    is_record = corruption == "truncated record"
    path = next(empty_study.path.glob("runs/*/setting.json" if is_record else "runs/*/seed-1.npz"))
    data = path.read_bytes()
    match corruption:
        case "empty":
            path.write_bytes(b"")
        case "flipped bit":
            path.write_bytes(data[:900] + bytes([data[900] ^ 1]) + data[901:])
        case "other run":
            path.write_bytes(path.with_name("seed-0.npz").read_bytes())
        case _:
            path.write_bytes(data[:50])
    assert empty_study.sweep(**SMALL_GRID).trained == (0 if is_record else 1)
    assert empty_study.score().to_dict() == baseline_scores
