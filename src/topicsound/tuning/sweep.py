"""A sweep: a grid or a search, trained or only estimated."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace

from topicsound._internal.parallel import ProgressCallback
from topicsound.corpus.generic_words import list_generic_words
from topicsound.evaluation.references import ReferenceBuilder
from topicsound.execution.budget import Budget
from topicsound.execution.factory import create_executor
from topicsound.models.seed_terms import check_seed_words, warn_about_unknown_entries
from topicsound.options import ExecutionOptions, FilterOptions, ScoreOptions, SweepOptions
from topicsound.storage.seed_words import load_seed_words
from topicsound.storage.store import Store
from topicsound.tuning.dry_run import estimate_sweep
from topicsound.tuning.filters import apply_filter_options
from topicsound.tuning.grid import Grid, find_continued_algorithms
from topicsound.tuning.results import SweepResult
from topicsound.tuning.search import Search
from topicsound.tuning.seed_words import update_seed_words
from topicsound.tuning.trainer import Trainer


def run_sweep(
    store: Store,
    options: SweepOptions,
    *,
    filter_options: FilterOptions,
    score_options: ScoreOptions,
    execution: ExecutionOptions,
    get_reference_builder: Callable[[Store], ReferenceBuilder],
    on_progress: ProgressCallback | None,
) -> SweepResult:
    """Train the missing runs of a sweep. A search compares its configurations under `score_options`."""
    budget = Budget(options.budget or math.inf)
    executor = create_executor(execution, on_progress)
    grid = Grid(
        options,
        execution.device,
        is_local=executor.is_local,
        saved_random_state=store.state.load_random_state(),
        saved_seed_words=load_seed_words(store.path),
        saved_algorithms=find_continued_algorithms(store),
    )
    executor.check_device()

    def save_options() -> None:
        store.save_filter()
        store.state.save_random_state(grid.random_state)
        update_seed_words(store, grid.seed_words)

    with executor.connect() as executor, nullcontext() if options.dry_run else store.lock_runs(on_progress):
        store = apply_filter_options(store, filter_options, execution.jobs if executor.is_local else None)
        check_seed_words(store.corpus, grid.seed_words)
        warn_about_unknown_entries(store.corpus, grid.seed_words)
        if grid.specifies_configurations and not options.dry_run:
            device, jobs = (executor.device, execution.jobs) if executor.is_local else ("cpu", None)
            for source in grid.list_embedding_sources(store.corpus):
                store.embeddings.documents.encode_documents(store.prepared_corpus, source, device, jobs, on_progress)
        if grid.requires_search(store):
            search = Search(
                store,
                grid,
                score_options,
                reference_builder=get_reference_builder(store),
                executor=executor,
                budget=budget,
                on_progress=on_progress,
            )
            if options.dry_run:
                return _add_generic_words(search.estimate_resources(), store)
            save_options()
            return _add_generic_words(search.run(), store)
        records = grid.plan_records(store)
        if options.dry_run:
            return _add_generic_words(estimate_sweep(store.corpus, records, executor, budget), store)
        save_options()
        trainer = Trainer(store, executor, budget, on_progress)
        trainer.train_missing_runs(records)
        return _add_generic_words(trainer.get_result(), store)


def _add_generic_words(result: SweepResult, store: Store) -> SweepResult:
    if all(model.get_training_corpus(store.corpus) is store.corpus for model in result.settings):
        return result
    table = list_generic_words(store.corpus)
    return replace(result, generic_words=table.filter(~table["kept"])["word"].to_list())
