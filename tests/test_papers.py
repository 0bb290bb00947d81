"""The scripts that replicate the papers: their smoke grids, resumption and figures."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest

BENCHMARKS_DIRECTORY = Path(__file__).parents[1] / "benchmarks"


class Paper(NamedTuple):
    name: str
    corpus_name: str
    extra_arguments: list[str]
    expected_labels: set[str]


class SmokeRun(NamedTuple):
    paper: Paper
    corpus_directory: Path
    results_path: Path
    output_lines: list[str]


PAPERS = [
    Paper("vazquez", "nih_nhlbi", [], {"plain", "learned priors", "refined"}),
    Paper("koltcov", "wos46985_sample1k", ["--english", "corpus", "--others"], {"GLDAW", "frozen ETM", "GSM, timed"}),
]


def run_script(name, *arguments):
    """Run a benchmark script, assert that it succeeds, and return the lines of its standard output."""
    command = [sys.executable, BENCHMARKS_DIRECTORY / f"{name}.py", *arguments]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process.stdout.splitlines()


def run_smoke_grid(paper, corpus_directory, results_path):
    return run_script(
        paper.name, corpus_directory, "--size", "smoke", "--results", results_path, *paper.extra_arguments
    )


@pytest.fixture(scope="module", params=PAPERS, ids=lambda paper: paper.name)
def smoke_run(request, records, tmp_path_factory):
    """A finished smoke grid on the demo records. Tests must not modify its files."""
    paper = request.param
    directory = tmp_path_factory.mktemp(paper.name)
    labelled_records = records.select("keywords", text="abstract", label=pl.col("keywords").list.first())
    labelled_records.write_parquet(directory / f"{paper.corpus_name}.parquet")
    results_path = directory / f"{paper.name}.csv"
    return SmokeRun(paper, directory, results_path, run_smoke_grid(paper, directory, results_path))


@pytest.mark.extended
def test_smoke_grid_writes_one_scored_row_per_trial(smoke_run):
    results = pl.read_csv(smoke_run.results_path)
    assert results.height == len(smoke_run.output_lines)
    assert smoke_run.paper.expected_labels <= set(results["label"])
    assert results["rgs"].is_between(0, 1).all()
    assert results["paper_coherence"].is_finite().all()


@pytest.mark.extended
def test_rerun_computes_only_missing_trial(smoke_run, tmp_path):
    expected = pl.read_csv(smoke_run.results_path)
    results_path = tmp_path / "results.csv"
    expected.tail(-1).write_csv(results_path)

    output_lines = run_smoke_grid(smoke_run.paper, smoke_run.corpus_directory, results_path)

    assert len(output_lines) == 1
    assert pl.read_csv(results_path).drop("seconds").equals(expected.drop("seconds"))
    assert not results_path.with_suffix(".studies").exists()


@pytest.mark.skipif(shutil.which("chromium") is None, reason="rendering SVG files requires chromium on PATH")
@pytest.mark.extended
def test_figures_contain_corpus_and_metric_titles(smoke_run, tmp_path):
    run_script("paper_figures", smoke_run.results_path.parent, tmp_path / "figures")
    svg_text = "".join(path.read_text("utf-8") for path in (tmp_path / "figures").glob("*.svg"))
    assert smoke_run.paper.corpus_name in svg_text
    assert "Scale-free V" in svg_text


@pytest.mark.parametrize("paper_name", [paper.name for paper in PAPERS])
def test_published_results_contain_every_default_trial(paper_name, tmp_path):
    results_path = shutil.copy(BENCHMARKS_DIRECTORY / "results" / f"{paper_name}.csv", tmp_path)
    # The script prints one line per trial that it runs, and fails if a trial needs a corpus file.
    assert run_script(paper_name, tmp_path, "--results", results_path) == []
