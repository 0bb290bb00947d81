"""After any fault, no finished run is lost, and repeating the sweep gives the result of a sweep without faults."""

import errno
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from small_grid import SMALL_GRID, SMALL_GRID_FLAGS

import topicsound as ts
from topicsound.models.gibbs.chain import Chain
from topicsound.tuning import trainer

FILE_SIZE_LIMIT_SCRIPT = """
import resource, sys, topicsound as ts
study = ts.Study(sys.argv[1])
study.export("before_limit", format="parquet", only="doc_topic")
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
for format in ("csv", "parquet", "xlsx", None):
    try:
        study.export(format, format=format, only="doc_topic") if format else ts.Study("new", study.corpus)
    except OSError:
        print("OSError")
"""


def test_interrupted_run_resumes_from_checkpoint(empty_study, baseline_scores, monkeypatch):
    iteration_count = 0
    run_iteration = Chain.run_iteration

    def interrupt_once(chain):
        nonlocal iteration_count
        iteration_count += 1
        if iteration_count == 40:
            raise KeyboardInterrupt
        run_iteration(chain)

    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(Chain, "run_iteration", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        empty_study.sweep(**SMALL_GRID | {"topics": 5, "seeds": 1})
    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_SECONDS", 100)
    empty_study.sweep()
    assert iteration_count == empty_study.fit(ts.LDA(5, alpha_sum=1, iterations=60)).trace[-1, 0] + 1
    empty_study.sweep(**SMALL_GRID)
    assert empty_study.score().to_dict() == baseline_scores
    assert not list(empty_study.path.rglob("*.paused"))


def test_failed_run_is_recorded_and_retried(run_cli, empty_study, baseline_scores, monkeypatch):
    resume_training = ts.LDA.resume_training

    def fail_one_run(model, corpus, seed, **arguments):
        if (model.n_topics, seed) == (5, 1):
            raise MemoryError("allocation failed")
        return resume_training(model, corpus, seed, **arguments)

    with monkeypatch.context() as patch:
        patch.setattr(ts.LDA, "resume_training", fail_one_run)
        result = empty_study.sweep(**SMALL_GRID)
    assert (result.trained, [failure.error for failure in result.failures]) == (3, ["MemoryError: allocation failed"])
    assert "seed-1 will be trained again: MemoryError: allocation failed" in run_cli("status", empty_study.path)[1]
    (note,) = empty_study.score().notes
    assert (note.code, note.values["count"]) == ("missing_runs", 1)
    assert empty_study.sweep().trained == 1
    assert (empty_study.status()["failures"], empty_study.score().to_dict()) == ({}, baseline_scores)


def test_full_disk_leaves_no_partial_file(run_cli, empty_study, baseline_scores, monkeypatch):
    empty_study.filter()  # saves its files now, so that the sweep writes two records, two runs and a timing first
    call_count = 0
    fsync = os.fsync

    def fail_after_five_calls(descriptor):
        nonlocal call_count
        call_count += 1
        if call_count > 5:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail_after_five_calls)
        exit_code, _, stderr = run_cli("sweep", empty_study.path, *SMALL_GRID_FLAGS, "--jobs", 1)
    assert exit_code == 1
    assert "No space left" in stderr
    assert not list(empty_study.path.rglob("*.part"))
    assert empty_study.sweep().reused == 2
    assert empty_study.score().to_dict() == baseline_scores


def test_concurrent_processes_train_each_run_once(records, baseline_scores, tmp_path):
    records.write_parquet(tmp_path / "papers.parquet")
    command = [
        sys.executable,
        "-m",
        "topicsound",
        "run",
        "papers.parquet",
        "-o",
        "étude 1",
        *SMALL_GRID_FLAGS,
        "--json",
    ]
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: json.loads(subprocess.check_output(command, cwd=tmp_path)), range(2)))
    assert sorted(result["sweep"]["trained"] for result in results) == [0, 4]
    assert all(result["settings"] == baseline_scores["settings"] for result in results)


@pytest.mark.skipif(os.name == "nt", reason="sets a POSIX resource limit")
def test_failed_write_raises_os_error_in_every_format(scored_study, tmp_path):
    command = [sys.executable, "-c", FILE_SIZE_LIMIT_SCRIPT, scored_study.path]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (process.stdout.split(), process.returncode) == (["OSError"] * 4, 0)
    assert not list(tmp_path.rglob("*.part"))
