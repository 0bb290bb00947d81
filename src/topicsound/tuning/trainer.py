"""Training and storing the runs that a study lacks."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from threadpoolctl import threadpool_limits

from topicsound._internal.cores import CorePool
from topicsound._internal.formatting import format_count
from topicsound._internal.parallel import ProgressCallback, WorkCallback, map_threads
from topicsound._internal.task_pool import use_cores
from topicsound.corpus.corpus import Corpus
from topicsound.diagnostics import Message
from topicsound.evaluation.cost import estimate_peak_bytes
from topicsound.execution.budget import Budget
from topicsound.execution.executor import Executor
from topicsound.execution.resources import check_disk_space
from topicsound.models.base import Model
from topicsound.models.labels import format_full_label
from topicsound.models.trainable import Checkpoint, TrainableModel, TrainingResult
from topicsound.storage.records import ConfigurationRecord
from topicsound.storage.store import Store
from topicsound.tuning.results import RunFailure, SweepResult, compute_vector_coverages
from topicsound.tuning.runs import PlannedRun, list_missing_runs

CHECKPOINT_INTERVAL_SECONDS = 120
_MIN_RUNS_DESPITE_BUDGET = 2  # so that there is something to score
_MEMORY_HINT = Message("Request fewer topics or seeds, raise {param:min_docs}, or use a machine with more memory.")


class Trainer:
    """Trains batches of runs within one budget, and counts them for the `SweepResult`."""

    def __init__(self, store: Store, executor: Executor, budget: Budget, on_progress: ProgressCallback | None) -> None:
        self._store = store
        self._executor = executor
        self._budget = budget
        self._on_progress = on_progress
        self._lock = threading.Lock()
        self._requested_runs: dict[tuple[Model, int], None] = {}  # an ordered set
        self._failures: list[RunFailure] = []
        self._missing_count = 0
        self._trained_count = 0
        self._skipped_count = 0
        self._completed_work = 0.0

    def can_afford(self, work: float) -> bool:
        """Whether `work`, in estimated seconds, fits in the budget at the throughput so far."""
        return self._budget.can_afford(work, self._completed_work)

    def train_missing_runs(
        self, records: list[ConfigurationRecord], stage_suffix: str = "", side_task: Callable[[], object] | None = None
    ) -> None:
        """Train and store each missing run. A run that fails is recorded, and the others continue.

        `side_task` runs at the same time if there are more cores than runs, and otherwise not at all.
        """
        self._requested_runs |= dict.fromkeys(
            (record.model, seed) for record in records for seed in record.planned_seeds
        )
        runs = self._schedule_runs(records)
        self._missing_count += len(runs)
        if not runs:
            self._save_records(records)
            return
        concurrency = self._check_resources(runs)
        self._save_records(records)
        total_work = sum(map(self._estimate_work, runs))
        cores = CorePool.create(self._executor.count_cores() if self._executor.is_local else 1)
        stage = f"Training {format_count(len(runs), 'run')}{stage_suffix}"

        def report_progress(completed_work: float) -> None:
            if self._on_progress:
                self._on_progress(stage, completed_work / total_work)

        tasks: list[Callable[[WorkCallback], None]] = [
            partial(self._train_run, concurrency, cores, run) for run in runs
        ]
        blas_limit: AbstractContextManager[object] = nullcontext()
        if side_task and self._executor.is_local and concurrency > len(runs):
            tasks.insert(0, partial(_run_side_task, side_task, cores, math.ceil(concurrency / (len(runs) + 1))))
            blas_limit = threadpool_limits(1)  # the side task would otherwise restore a higher limit during a run
        with blas_limit:
            map_threads(lambda task, on_work: task(on_work), tasks, concurrency, report_progress)

    def get_result(self) -> SweepResult:
        models = list(dict.fromkeys(model for model, _ in self._requested_runs))
        return SweepResult(
            settings=models,
            to_train=self._missing_count,
            trained=self._trained_count,
            reused=len(self._requested_runs) - self._missing_count,
            failures=sorted(self._failures, key=lambda failure: (models.index(failure.model), failure.seed)),
            vectors=compute_vector_coverages(models, self._store.corpus),
            out_of_time=self._skipped_count > 0,
        )

    def _estimate_work(self, run: PlannedRun) -> float:
        return run.model.estimate_training_seconds(run.model.get_training_corpus(self._store.corpus))

    def _schedule_runs(self, records: list[ConfigurationRecord]) -> list[PlannedRun]:
        """Order the missing runs that have not failed in this sweep."""
        failed = {(failure.model, failure.seed) for failure in self._failures}
        runs = [run for run in list_missing_runs(records) if (run.model, run.seed) not in failed]
        if self._budget.is_limited:
            # Two seeds of every configuration come first, so that they can be compared when the budget ends.
            return sorted(
                runs, key=lambda run: (run.record.planned_seeds.index(run.seed) // 2, self._estimate_work(run))
            )
        return sorted(runs, key=lambda run: -self._estimate_work(run))  # the cores then finish at about the same time

    def _check_resources(self, runs: list[PlannedRun]) -> int:
        """Raise an `InputError` if a run could not be trained, stored or scored; else return the concurrency."""
        corpus = self._store.corpus
        seed_counts = {run.model: len(run.record.planned_seeds) for run in runs}
        peak_bytes = {model: estimate_peak_bytes(corpus, model, count) for model, count in seed_counts.items()}
        estimates = {model: model.estimate_resources(corpus) for model in seed_counts}
        largest = max(peak_bytes, key=peak_bytes.__getitem__)
        label = format_full_label(largest)
        self._executor.compute_max_concurrency(peak_bytes[largest], label, _MEMORY_HINT)
        stored_models = [largest] if self._budget.is_limited else [run.model for run in runs]
        check_disk_space(self._store.path, sum(estimates[model].disk_bytes for model in stored_models))
        training_bytes = max(estimate.training_bytes for estimate in estimates.values())
        return self._executor.compute_max_concurrency(training_bytes, label, _MEMORY_HINT)

    def _save_records(self, records: list[ConfigurationRecord]) -> None:
        """Save the attachments and the newly planned seeds, so that a later sweep can continue them."""
        for record in records:
            self._store.embeddings.save_attachments(record.model)
            stored_seeds = set(self._store.get_configuration(record.model).planned_seeds)
            if not stored_seeds.issuperset(record.planned_seeds):
                all_seeds = tuple(sorted(stored_seeds.union(record.planned_seeds)))
                self._store.save_configuration(replace(record, planned_seeds=all_seeds))

    def _train_run(self, concurrency: int, cores: CorePool, run: PlannedRun, on_work: WorkCallback) -> None:
        work = self._estimate_work(run)
        if self._trained_count >= _MIN_RUNS_DESPITE_BUDGET and not self.can_afford(work * concurrency):
            with self._lock:
                self._skipped_count += 1
            on_work(work)
            return
        run_files = self._store.runs
        run_name = run.record.format_run_name(run.seed)
        outcome: Checkpoint | TrainingResult | None = run_files.load_checkpoint(run_name)
        seconds: float | None = 0.0
        if isinstance(outcome, Checkpoint):
            seconds = run_files.load_training_seconds(run_name)
            on_work(work - outcome.remaining_work)
            work = outcome.remaining_work
        while not isinstance(outcome, TrainingResult):
            arguments = run.model, self._store.corpus, run.seed, outcome, CHECKPOINT_INTERVAL_SECONDS
            try:
                with cores.acquire_lease() as lease:
                    outcome, task_seconds = self._executor.run_task(_time_training_task, *arguments, on_work=on_work)
            except CancelledError, ConnectionError:
                raise
            except Exception as error:
                failure = RunFailure(run.model, run.seed, f"{type(error).__name__}: {error}")
                self._failures.append(failure)
                run_files.record_failure(run_name, failure.error)
                return
            if isinstance(outcome, Checkpoint):
                run_files.save_checkpoint(run_name, outcome)
            else:
                run_files.save_run(run_name, outcome.arrays)
            if seconds is not None:
                seconds += task_seconds + lease.worker_seconds
                run_files.save_training_seconds(run_name, seconds)
        with self._lock:
            self._trained_count += 1
            self._completed_work += work


def _run_side_task(task: Callable[[], object], cores: CorePool, core_count: int, _on_work: WorkCallback) -> None:
    with cores.acquire_lease(), use_cores(core_count):
        task()


def _time_training_task(*arguments: Any, **keywords: Any) -> tuple[Checkpoint | TrainingResult, float]:
    """Call `run_training_task`, and measure the CPU time of its own thread."""
    start = time.thread_time()
    return run_training_task(*arguments, **keywords), time.thread_time() - start


def run_training_task(
    model: TrainableModel,
    corpus: Corpus,
    seed: int,
    checkpoint: Checkpoint | None,
    timeout_seconds: float,
    on_work: WorkCallback,
) -> Checkpoint | TrainingResult:
    """Train on an executor, until the run ends or `timeout_seconds` have passed."""
    model.check_runnable()
    corpus = model.get_training_corpus(corpus)
    return model.resume_training(corpus, seed, checkpoint=checkpoint, timeout_seconds=timeout_seconds, on_work=on_work)
