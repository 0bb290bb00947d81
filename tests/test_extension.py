"""A new model and a new metric each take one file and one registry entry. The tests patch a copy of the package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import topicsound as ts

TOY_MODEL = '''
from typing import Annotated

import numpy as np

from topicsound.models.base import normalize_rows
from topicsound.models.trainable import TrainableModel
from topicsound.option_fields import Option
from topicsound.validation import Range, define_validated_dataclass


@define_validated_dataclass
class Toy(TrainableModel):
    """Assigns each document to a random topic."""

    name = "toy"
    current_algorithm = 1

    pseudo_count: Annotated[float, Range(0, 1), Option("Added to every count.", "LIST", arity="list")] = 0.5

    def train(self, corpus, seed, on_work):
        memberships = np.eye(self.n_topics)[np.random.default_rng(seed).integers(self.n_topics, size=len(corpus))]
        on_work(self.estimate_training_seconds(corpus))
        return {
            "memberships": memberships,
            "counts": memberships.T @ corpus.build_count_matrix(),
            "topic_shares": corpus.lengths @ memberships / corpus.n_tokens,
            "beta": np.array(self.pseudo_count),
            "trace": np.array([[1.0, -1.0]]),
        }

    def compute_doc_topic(self, arrays):
        return normalize_rows(arrays["memberships"].copy(), self.pseudo_count)

    def compute_topic_word_counts(self, arrays):
        return arrays["counts"].copy()
'''

TOY_METRIC = """
from topicsound.evaluation.score import Score
from topicsound.evaluation.spec import MetricSpec


def compute_peak_proportion(runs):
    return Score.from_seed_values(fit.doc_topic.max() for fit in runs.fits)


PEAK = MetricSpec(
    name="peak_proportion",
    label="Peak topic proportion",
    description="The largest topic proportion of any document.",
    direction="higher",
    compute=compute_peak_proportion,
    short_label="peak",
)
"""


def add_registry_entry(path, import_line, last_entry, new_entry):
    docstring, _, code = path.read_text("utf-8").partition("\n\n")
    assert code.count(last_entry) == 1
    path.write_text(f"{docstring}\n{import_line}\n{code.replace(last_entry, last_entry + new_entry)}", "utf-8")


@pytest.fixture(scope="module")
def run_extended_cli(records, tmp_path_factory):
    directory = tmp_path_factory.mktemp("extended")
    package = shutil.copytree(Path(ts.__file__).parent, directory / "topicsound")
    (package / "models" / "toy.py").write_text(TOY_MODEL)
    add_registry_entry(
        package / "models" / "registry.py",
        "from topicsound.models.toy import Toy",
        "WTMGMM.name: WTMGMM,\n",
        "Toy.name: Toy,",
    )
    (package / "evaluation" / "definitions" / "peak.py").write_text(TOY_METRIC)
    add_registry_entry(
        package / "evaluation" / "registry.py",
        "from topicsound.evaluation.definitions import peak",
        "perplexity.PERPLEXITY,\n",
        "peak.PEAK,",
    )
    records.write_parquet(directory / "papers.parquet")

    def run_extended_cli(*arguments):
        environment = os.environ | {"PYTHONPATH": str(directory), "COLUMNS": "200"}
        command = [sys.executable, "-m", "topicsound", *map(str, arguments)]
        return subprocess.check_output(command, cwd=directory, env=environment, text=True)

    return run_extended_cli


@pytest.fixture(scope="module")
def toy_result(run_extended_cli, tmp_path_factory):
    grid = ["--models", "toy", "--topics", "3", "--pseudo-count", "0.25,1", "--seeds", "2"]
    return json.loads(run_extended_cli("run", "papers.parquet", "-o", tmp_path_factory.mktemp("toy"), *grid, "--json"))


def test_new_hyperparameter_appears_in_help(run_extended_cli):
    lines = run_extended_cli("sweep", "--help").splitlines()
    assert "toy: Added to every count. Default: 0.5." in next(line for line in lines if "--pseudo-count" in line)
    assert "wtm-gmm, toy, " in next(line for line in lines if "--models" in line)


def test_new_model_and_metric_appear_in_json(toy_result):
    rows = [(row["model"], row["pseudo_count"], row["peak_proportion"]) for row in toy_result["settings"]]
    assert rows == [("toy", 0.25, pytest.approx(1.25 / 1.75)), ("toy", 1, pytest.approx(2 / 4))]
    assert toy_result["recommended"]["alone"]["peak_proportion"]["pseudo_count"] == 0.25


def test_new_model_and_metric_appear_in_terminal_and_export(toy_result, run_extended_cli, tmp_path):
    study_path = Path(toy_result["report"]).parent
    header, first_row, *_ = run_extended_cli("score", study_path).splitlines()
    assert header.split()[-1] == "peak"
    assert "pseudo count 0.25" in first_row
    assert "0.714" in first_row
    run_extended_cli("export", study_path, "-o", tmp_path, "--only", "scores")
    assert pl.read_csv(tmp_path / "scores.csv")["peak_proportion"][1] == 0.5


def test_new_model_and_metric_appear_in_report(toy_result):
    page = Path(toy_result["report"]).read_text("utf-8")
    assert "TOY with 3 topics" in page
    assert "Peak topic proportion" in page
    assert "The largest topic proportion of any document. Higher is better." in page
    assert "--models toy --pseudo-count 0.25 " in page
