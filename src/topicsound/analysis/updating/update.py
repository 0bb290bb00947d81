"""The creation of a study from an earlier one and more records."""

import warnings
from pathlib import Path
from typing import Any

from topicsound._internal.parallel import ProgressCallback
from topicsound.analysis.alignment import compute_topic_cosines
from topicsound.analysis.selected_run import SelectedRun
from topicsound.analysis.updating.study_files import convert_filter, copy_curation, copy_options
from topicsound.analysis.updating.training import ModelUpdate
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.models.fit import Fit
from topicsound.models.updating.model import UpdatedModel
from topicsound.options import FilterOptions, SourceOptions
from topicsound.readers.extension import extend_corpus
from topicsound.storage.marker import check_study_directory
from topicsound.storage.store import Store
from topicsound.tuning.filters import apply_filter_options

_MIN_UNCHANGED_COSINE = 0.7


def check_update_directory(earlier_path: Path, path: Path) -> None:
    """Raise unless `path` is free, or holds an interrupted update."""
    if path.resolve().is_relative_to(earlier_path.resolve()):
        message = Message("{param:output} is in the earlier study, which is never changed. Specify a new directory.")
        raise InputError(message, parameter="output")
    if check_study_directory(path) is not None:
        store = Store(path)
        models = [record.model for record in store.list_configurations(of_any_filter=True)]
        if store.state.selection_path.exists() or not all(isinstance(model, UpdatedModel) for model in models):
            message = Message("{param:output} is {path}, which is a study already. Specify a new directory.", path=path)
            raise InputError(message, parameter="output")


def update_study(
    earlier: Store,
    selected_run: SelectedRun,
    source: Any,
    options: SourceOptions,
    path: Path,
    jobs: int | None,
    on_progress: ProgressCallback | None,
) -> None:
    """Create the study at `path`. Its selection is saved last, and marks it as complete."""
    curated = selected_run.curated
    corpus = extend_corpus(earlier.prepared_corpus, source, options)
    store = Store.create(path, corpus)
    with store.lock_runs(on_progress):
        store = apply_filter_options(store.with_filter(convert_filter(earlier, corpus)), FilterOptions(), jobs)
        store.save_filter()
        copy_options(earlier, store)
        update = ModelUpdate(selected_run.delivered, store, curated.state.next_topic_number, jobs)
        delivered = update.train_runs(on_progress)
        copy_curation(earlier, curated, store, delivered)
        store.state.save_selection(delivered.run_name)
    _warn_about_changed_topics(selected_run.base_fit, delivered.fit)


def _warn_about_changed_topics(earlier: Fit, updated: Fit) -> None:
    cosines = compute_topic_cosines(earlier, updated).diagonal()
    pairs = zip(earlier.topic_numbers, cosines, strict=True)
    if topics := [str(topic) for topic, cosine in pairs if cosine < _MIN_UNCHANGED_COSINE]:
        template = "The words of these topics have changed much, so check their names and labels: {topics}."
        warnings.warn(Diagnostic("topics_changed", template, topics=", ".join(topics)), stacklevel=3)
