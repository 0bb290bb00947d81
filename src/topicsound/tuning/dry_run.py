"""Estimates of the time, memory and disk space that a sweep needs."""

import time
from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import suppress

from topicsound._internal.resources import get_available_memory
from topicsound.corpus.corpus import Corpus
from topicsound.evaluation.cost import estimate_peak_bytes
from topicsound.execution.budget import Budget
from topicsound.execution.executor import Executor
from topicsound.execution.resources import estimate_shared_bytes
from topicsound.models.trainable import TrainableModel
from topicsound.storage.records import ConfigurationRecord
from topicsound.tuning.results import SweepResult, compute_vector_coverages
from topicsound.tuning.runs import list_missing_runs

_CALIBRATION_SECONDS = 0.5


def estimate_sweep(
    corpus: Corpus,
    records: list[ConfigurationRecord],
    executor: Executor,
    budget: Budget,
    additional_runs: Sequence[TrainableModel] = (),
) -> SweepResult:
    """Estimate the resources for the missing runs of `records`, and for one run of each of `additional_runs`."""
    models = [record.model for record in records]
    runs = [*(run.model for run in list_missing_runs(records)), *additional_runs]
    total_seconds = 0.0
    for name in {model.name for model in runs}:
        same_class = sorted((model for model in runs if model.name == name), key=lambda model: model.n_topics)
        slowdown = _measure_slowdown(same_class[len(same_class) // 2], corpus)
        total_seconds += slowdown * sum(
            model.estimate_training_seconds(model.get_training_corpus(corpus)) for model in same_class
        )

    task_bytes = max(estimate_peak_bytes(corpus, record.model, len(record.planned_seeds)) for record in records)
    memory_limit = get_available_memory() // task_bytes if executor.is_local else len(runs)
    concurrency = max(1, min(executor.count_cores(), len(runs), memory_limit))
    tasks_per_machine = concurrency if executor.is_local else 1
    return SweepResult(
        settings=models,
        to_train=len(runs),
        trained=0,
        reused=sum(len(record.planned_seeds) - len(record.missing_seeds) for record in records),
        failures=[],
        vectors=compute_vector_coverages(models, corpus),
        estimated_seconds=min(total_seconds / concurrency, budget.seconds),
        estimated_memory_bytes=estimate_shared_bytes(corpus, models) + task_bytes * tasks_per_machine,
        estimated_disk_bytes=sum(model.estimate_resources(corpus).disk_bytes for model in runs),
    )


def _measure_slowdown(model: TrainableModel, corpus: Corpus) -> float:
    """Measure this machine's seconds per estimated second, on the start of a run that is then discarded."""
    # A dry run embeds no texts, so the default embeddings stand in for those that are not stored yet.
    model = model.with_document_embeddings(lambda source: model.loaded_embeddings)
    timestamps: list[float] = []
    work_amounts: list[float] = []

    def record_work(work: float) -> None:
        timestamps.append(time.perf_counter())
        work_amounts.append(work)
        if len(timestamps) > 2 and timestamps[-1] - timestamps[0] > _CALIBRATION_SECONDS:
            raise CancelledError

    with suppress(CancelledError):
        model.train(model.get_training_corpus(corpus), 0, record_work)
    # The first callback follows compilation, so it only starts the clock.
    timed_work = sum(work_amounts[1:])
    return (timestamps[-1] - timestamps[0]) / timed_work if timed_work else 1.0
