"""A resumable runner for the papers' experiments.

A trial trains one configuration on one corpus with several seeds, and adds one row to a results table. Each row is
saved immediately, and an unfinished trial keeps its study, so an interrupted command resumes where it stopped.
"""

import argparse
import hashlib
import shutil
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from harness import create_parser, measure_wall_time

import topicsound as ts
from topicsound._internal.parallel import WorkCallback, map_threads
from topicsound.io.atomic import write_text
from topicsound.io.locks import acquire_lock
from topicsound.models.base import Model

SCORE_COLUMNS = (
    "variability", "scale_free_variability", "rgs", "rgs_shuffled", "stable_topics", "reproducible_topics",
    "matched_hellinger", "c_npmi", "c_v", "u_mass", "renyi", "collapsed_topics",
)  # fmt: skip

_SIGNIFICANT_DIGITS = 5
_GENSIM_TOP_WORDS = 20


class TrialKey(NamedTuple):
    """The columns of the results table that identify a trial."""

    corpus: str
    label: str
    n_topics: int
    alpha_sum: float
    """0 for a model without this prior."""
    iterations: int
    plain: bool
    vectors: str | None
    seeds: int


class Trial(NamedTuple):
    corpus_name: str
    label: str
    """The model's name, and every hyperparameter that distinguishes it but is not a field of `TrialKey`."""
    model: Model
    seed_count: int

    @property
    def key(self) -> TrialKey:
        description = self.model.describe()
        return TrialKey(
            corpus=self.corpus_name,
            label=self.label,
            n_topics=description["n_topics"],
            alpha_sum=round(float(description["alpha_sum"] or 0), 6),
            iterations=description["iterations"],
            plain=description["plain"],
            vectors=description.get("vectors"),
            seeds=self.seed_count,
        )


class Experiment(NamedTuple):
    """The parts of a paper's experiment that the runner calls."""

    trials: Iterable[Trial]
    load_corpus: Callable[[str], ts.Corpus]
    """Takes a trial's corpus name."""
    get_score_options: Callable[[str], dict[str, Any]]
    """Takes a trial's corpus name, and returns keyword arguments for `Study.score`."""
    compute_extra_metrics: Callable[[list[ts.Fit]], dict[str, float]]
    """Takes a trial's runs, and returns the columns that follow `SCORE_COLUMNS`."""


def create_experiment_parser(description: str | None, default_results_path: Path) -> argparse.ArgumentParser:
    parser = create_parser(description)
    parser.add_argument(
        "--size", choices=("smoke", "usual", "full"), default="usual", help="the grid's size; full is the paper's grid"
    )
    parser.add_argument("--results", type=Path, default=default_results_path, help="the CSV file to add rows to")
    parser.add_argument("--jobs", type=int, help="the number of concurrent trials; by default one per core")
    return parser


def run_experiment(experiment: Experiment, results_path: Path, jobs: int | None) -> None:
    """Run the trials that have no row in `results_path`, and add their rows."""
    with _lock_studies_directory(results_path) as studies_directory:
        rows = pl.read_csv(results_path, infer_schema_length=None).to_dicts() if results_path.exists() else []
        finished_keys = {TrialKey(*(row[column] for column in TrialKey._fields)) for row in rows}
        pending_trials = {trial.key: trial for trial in experiment.trials if trial.key not in finished_keys}
        corpus_names = dict.fromkeys(trial.corpus_name for trial in pending_trials.values())
        corpora = {name: experiment.load_corpus(name) for name in corpus_names}
        total_row_count = len(rows) + len(pending_trials)
        rows_lock = threading.Lock()
        load_vectors = cache(ts.word_vectors)
        warnings.filterwarnings("ignore", module="topicsound")  # collapsed topics are recorded in a column

        def run_trial(trial: Trial, on_work: WorkCallback) -> None:
            key_columns = trial.key._asdict()
            study_path = studies_directory / hashlib.sha256(repr(key_columns).encode()).hexdigest()[:12]
            corpus = corpora[trial.corpus_name]
            # `on_work` raises if another trial has failed or the user has pressed Ctrl-C.
            study = ts.Study(study_path, corpus, jobs=1, progress=lambda *_: on_work(0))
            model = trial.model.with_vectors(partial(load_vectors, corpus))
            seconds_per_run = _train_runs(study, model, trial)
            metrics = _score_runs(study, experiment, trial) | {"seconds": seconds_per_run}
            with rows_lock:
                rows.append(key_columns | {column: _round_metric(value) for column, value in metrics.items()})
                table = pl.DataFrame(rows, infer_schema_length=None).sort(TrialKey._fields)
                write_text(results_path, table.write_csv())
                print(f"{len(rows)} of {total_row_count}:", *trial.key, flush=True)
            shutil.rmtree(study_path)

        map_threads(run_trial, pending_trials.values(), jobs)


def compute_paper_coherence(fits: list[ts.Fit], metric: str) -> float:
    """Compute the mean coherence with gensim's windows and its default of 20 top words, as both papers would have."""
    topics = [words for fit in fits for words in fit.top_words(_GENSIM_TOP_WORDS)]
    return float(np.mean(ts.metrics.coherence(topics, fits[0].corpus, metric, windows="gensim")))


@contextmanager
def _lock_studies_directory(results_path: Path) -> Iterator[Path]:
    """Yield the directory for unfinished studies, and delete it on success.

    A second process with the same `results_path` waits for the first.
    """
    studies_directory = results_path.with_suffix(".studies")
    studies_directory.mkdir(parents=True, exist_ok=True)
    with acquire_lock(results_path.with_suffix(".lock")):
        yield studies_directory
        shutil.rmtree(studies_directory, ignore_errors=True)


def _train_runs(study: ts.Study, model: Model, trial: Trial) -> float | None:
    """Train the missing runs. Return the seconds per run, or None if an earlier process did part of the training."""
    is_resumed = study.status()["trained"] > 0 or any(study.path.rglob("*.paused"))
    seconds, sweep_result = measure_wall_time(study.sweep, [model], seeds=trial.seed_count)
    if study.status()["missing"]:
        raise SystemExit(f"{trial.key} failed: {sweep_result}")
    return None if is_resumed else seconds / trial.seed_count


def _score_runs(study: ts.Study, experiment: Experiment, trial: Trial) -> dict[str, float | None]:
    configuration = study.score(**experiment.get_score_options(trial.corpus_name)).settings[0]
    fits = [study.fit(configuration.model, seed) for seed in configuration.seeds]
    score_row = configuration.to_row()
    return {
        **{column: score_row[column] for column in SCORE_COLUMNS},
        **experiment.compute_extra_metrics(fits),
        "rgs_error": configuration.scores["rgs"].standard_error,
    }


def _round_metric(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.{_SIGNIFICANT_DIGITS}g}")
