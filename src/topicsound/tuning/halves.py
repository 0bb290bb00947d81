"""Training a delivered model's configuration on two disjoint halves of the documents."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count, islice

import numpy as np

from topicsound._internal.parallel import ProgressCallback
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.generic_words import get_word_specificity
from topicsound.corpus.ingestion_report import IngestionReport
from topicsound.diagnostics import Message
from topicsound.embeddings.learned import LEARNED_SOURCE
from topicsound.errors import InputError, TrainingError
from topicsound.evaluation.delivery import DeliveredModel
from topicsound.execution.budget import Budget
from topicsound.execution.executor import Executor
from topicsound.execution.factory import create_executor
from topicsound.models.base import Model
from topicsound.models.consensus_fit import ConsensusFit
from topicsound.models.fit import Fit
from topicsound.models.trainable import TrainableModel
from topicsound.models.updating.model import UpdatedModel
from topicsound.options import SEEDS_PER_RANDOM_STATE, ExecutionOptions, SweepOptions
from topicsound.storage.store import Store
from topicsound.storage.validation import open_half_store
from topicsound.tuning.corpus_size import MIN_DOCUMENTS
from topicsound.tuning.grid import DEFAULT_SEEDS, Grid
from topicsound.tuning.trainer import Trainer

_MIN_CONSENSUS_RUNS = 2


def fit_halves(store: Store, fit: Fit, execution: ExecutionOptions, on_progress: ProgressCallback | None) -> list[Fit]:
    """Fit the configuration of `fit` on each half of the study's documents. Stored runs and checkpoints are reused.

    Each half gets a consensus if `fit` is one, and a single run otherwise. The caller holds the lock on the runs.
    """
    model = _reset_learned_vectors(_require_trainable(fit.model))
    delivered_seeds = _list_seeds(fit)
    # The seeds carry the random state also into a study that the report's commands reproduce.
    random_state = max(delivered_seeds) // SEEDS_PER_RANDOM_STATE
    halves = split_documents(store.corpus, random_state)
    _check_half_sizes(halves, model)
    run_count = _count_runs_per_half(model, store.corpus, halves, len(delivered_seeds))
    # A seed fixes the initial topics of some models, so fits with a common seed could agree without evidence.
    unused_seeds = (seed for seed in count(random_state * SEEDS_PER_RANDOM_STATE) if seed not in delivered_seeds)
    seeds = tuple(islice(unused_seeds, len(halves) * run_count))

    executor = create_executor(execution, on_progress)
    executor.check_device()
    fits = []
    with executor.connect() as executor:
        for index, half in enumerate(halves):
            options = SweepOptions(models=(model,), seeds=seeds[index :: len(halves)])
            grid = Grid(options, execution.device, is_local=executor.is_local)
            stage_suffix = f" on half {index + 1} of the documents"
            fits.append(_fit_half(open_half_store(store.path, half), grid, executor, on_progress, stage_suffix))
    return fits


def split_documents(corpus: Corpus, random_state: int) -> list[Corpus]:
    """Split the documents that have tokens into two random halves, which ignore the same words as `corpus`.

    The halves do not depend on the order of the documents. Those with the same bag of words are in the same half.
    """
    indices = np.flatnonzero(corpus.lengths)
    _, group_indices, group_sizes = np.unique(corpus.content_keys[indices], return_inverse=True, return_counts=True)
    group_order = np.argsort(np.random.SFC64(random_state).random_raw(len(group_sizes)), kind="stable")
    group_midpoints = np.cumsum(group_sizes[group_order]) - group_sizes[group_order] / 2
    is_first_half = np.isin(group_indices, group_order[group_midpoints < len(indices) / 2])

    word_filter = corpus.word_filter
    if not word_filter.keeps_generic_words:
        word_filter = replace(word_filter, specificity=get_word_specificity(corpus))
    halves = (corpus.select(indices[mask]) for mask in (is_first_half, ~is_first_half))
    return [
        replace(half, word_filter=word_filter, account=IngestionReport.create_without_drops(len(half)))
        for half in halves
    ]


def _fit_half(
    store: Store, grid: Grid, executor: Executor, on_progress: ProgressCallback | None, stage_suffix: str
) -> Fit:
    with store.lock_runs(on_progress):
        (record,) = grid.plan_records(store)
        trainer = Trainer(store, executor, Budget(), on_progress)
        trainer.train_missing_runs([record], stage_suffix)
    if failures := trainer.get_result().failures:
        message = Message(
            "A run{location} failed, with seed {seed}: {error}. Repeat {command:validate} to retry it; finished runs "
            "are kept.",
            location=stage_suffix,
            seed=failures[0].seed,
            error=failures[0].error.rstrip("."),
        )
        raise TrainingError(message)
    seeds = record.planned_seeds
    return DeliveredModel(store, replace(record, trained_seeds=seeds), seeds[0] if len(seeds) == 1 else None).fit


def _require_trainable(model: Model) -> TrainableModel:
    if isinstance(model, UpdatedModel):
        return model.lda
    if not isinstance(model, TrainableModel):
        message = Message(
            "The selected model was imported from {tool}, so topicsound cannot train it on halves of the documents. "
            "Train a model with {command:sweep}, and select it with {command:choose}.",
            tool=model.label,
        )
        raise InputError(message)
    if model.is_outdated:
        message = Message(
            "The selected model has the outdated algorithm version {version}, which this release cannot train on "
            "halves of the documents. Train its configuration again with {command:sweep}, and select the new one with "
            "{command:choose}.",
            version=model.algorithm,
        )
        raise InputError(message)
    return model


def _reset_learned_vectors(model: TrainableModel) -> TrainableModel:
    """Replace the vectors that were learned from all documents by their source, so that each half learns its own."""
    vectors = model.word_vectors
    return model.replace(vectors=LEARNED_SOURCE) if vectors and vectors.name == LEARNED_SOURCE else model


def _list_seeds(fit: Fit) -> list[int]:
    runs = fit.members if isinstance(fit, ConsensusFit) else [fit]
    return [run.seed for run in runs if run.seed is not None]


def _check_half_sizes(halves: Sequence[Corpus], model: Model) -> None:
    min_size = max(MIN_DOCUMENTS, model.n_topics)
    if (size := min(map(len, halves))) < min_size:
        hint = "Add records, or select a model with fewer topics" if size >= MIN_DOCUMENTS else "Add records"
        raise InputError(
            f"The corpus is too small to validate: a half has {size:,} documents with text, and a model with "
            f"{model.n_topics:,} topics needs {min_size:,}. {hint}."
        )


def _count_runs_per_half(model: TrainableModel, corpus: Corpus, halves: Sequence[Corpus], delivered_count: int) -> int:
    """Count the runs whose estimated time on both halves equals that of the delivered runs.

    That is `delivered_count` if the time is proportional to the tokens. More than the default number add little.
    """
    whole_seconds, *half_seconds = (
        model.estimate_training_seconds(model.get_training_corpus(part)) for part in (corpus, *halves)
    )
    affordable_count = round(delivered_count * whole_seconds / sum(half_seconds))
    return min(max(affordable_count, _MIN_CONSENSUS_RUNS), delivered_count, len(DEFAULT_SEEDS))
