"""The user's selection of a run, in place of the recommended one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.delivery import get_default_seed
from topicsound.evaluation.results import Scores
from topicsound.evaluation.selection import select_configuration
from topicsound.io.corruption import translate_read_errors
from topicsound.models.base import Model
from topicsound.models.labels import format_configuration_label, format_full_label
from topicsound.models.registry import get_model_class
from topicsound.models.trainable import TrainableModel
from topicsound.storage.curation import CurationFile
from topicsound.storage.marker import read_study_id
from topicsound.storage.store import Store
from topicsound.storage.topic_names import TopicNameFiles

_MAX_LISTED_CONFIGURATIONS = 40
_NAMED_RUN_NOTE = Diagnostic(
    "named_run_kept",
    "This run is used because its topics were named in an earlier version of topicsound. "
    "{command:choose} without options switches to the recommended model, and transfers the names that match.",
)
_CURATED_RUN_NOTE = Diagnostic(
    "curated_run_kept",
    "This model is used instead of the recommended one because it has been curated. "
    "{command:choose} without options switches to the recommended model, and transfers the edits that match.",
)
_UNTRAINED_CHOICE_NOTE = Diagnostic(
    "choice_not_trained",
    "The chosen model has no runs with the study's current words and records, so the recommended one is used. "
    "Restore the earlier filter, train it with {command:sweep} unless it was imported or updated, or select another "
    "with {command:choose}.",
)


class Selection(NamedTuple):
    configuration: ConfigurationScores
    seed: int | None
    """None for the consensus of the configuration's runs."""
    notes: Sequence[Diagnostic] = ()


def load_selection(store: Store, scores: Scores) -> Selection:
    """Get the model that the user selected, or else the recommended one."""
    recommended = scores.recommended.configuration
    run_name = store.state.load_selection()
    notes = []
    if not store.state.selection_path.exists():
        if (run_name := _find_curated_run(store)) is not None:
            if store.find_run(run_name)[0].model != recommended.model:
                notes.append(_CURATED_RUN_NOTE)
        elif run_name := _find_named_run(store):
            notes.append(_NAMED_RUN_NOTE)
    if run_name is None:
        return Selection(recommended, get_default_seed(recommended))
    with translate_read_errors(store.state.selection_path, store.state.selection_hint):
        record, seed = store.find_run(run_name)
    # After a change of filter, the choice applies to the same configuration's new runs.
    configuration = next((result for result in scores.settings if result.model == record.model), None)
    if configuration is None or seed not in (None, *configuration.seeds):
        return Selection(recommended, get_default_seed(recommended), [_UNTRAINED_CHOICE_NOTE])
    return Selection(configuration, get_default_seed(configuration) if seed is None else seed, notes)


def _find_curated_run(store: Store) -> str | None:
    """Find the model that curation.toml edits. An invalid file is reported when its edits are applied."""
    with suppress(InputError):
        curation = CurationFile(store.path).load_curation()
        if curation.edits and curation.run_name and store.has_run(curation.run_name):
            return curation.run_name
    return None


def _find_named_run(store: Store) -> str | None:
    """Find the run last shown by a study in format 1, if its topics have names that another model might not receive."""
    files = TopicNameFiles(store.path)
    if read_study_id(store.path) is not None or (shown_run := files.load_shown_run()) is None:
        return None
    run_name = shown_run.run_name
    has_names = any(row.name and row.run_name in (None, run_name) for row in files.load_table().list_rows())
    return run_name if has_names and store.runs.has_run(run_name) else None


def find_configuration(store: Store, scores: Scores, criteria: Model | Mapping[str, Any]) -> ConfigurationScores:
    """Find the best configuration that equals a model, or that has some hyperparameter values."""
    if isinstance(criteria, Model):
        record = store.find_trained_configuration(criteria)
        matches = [result for result in scores.settings if record and result.model == record.model]
        description = f"equals {criteria!r}"
    else:
        matches = [
            result
            for result in scores.settings
            if all(_has_value(result.model, name, value) for name, value in criteria.items())
        ]
        description = "has " + ", ".join(f"{name} {value}" for name, value in criteria.items())
    if not matches:
        models = [result.model for result in scores.settings]
        message = Message(
            "No trained configuration {description}. Train it with {command:sweep}, or choose among: {labels}.",
            description=description,
            labels="; ".join(
                format_configuration_label(model, models) for model in models[:_MAX_LISTED_CONFIGURATIONS]
            ),
        )
        raise InputError(message)

    return select_configuration(matches)


def save_selection(store: Store, selected: ConfigurationScores, seed: int | None) -> None:
    """Select a run of a configuration: that of `seed`. Without a seed, select the consensus or the most typical run."""
    if seed is not None and seed not in selected.seeds:
        message = Message(
            "{param:seed} is {seed}, but {label} has the seeds {seeds}. Pass one of them, or omit it.",
            seed=seed,
            label=format_full_label(selected.model),
            seeds=selected.seeds,
        )
        raise InputError(message, parameter="seed")
    selected_record = store.get_configuration(selected.model)
    seed = get_default_seed(selected) if seed is None and len(selected.seeds) > 1 else seed
    store.state.save_selection(selected_record.key if seed is None else selected_record.format_run_name(seed))


def _has_value(model: Model, name: str, expected: Any) -> bool:
    """Compare a hyperparameter with a value, which may be its text from the command line."""
    if name == "model":
        return _has_name(model, str(expected))
    actual = {**model.describe(), "algorithm": model.algorithm}.get(name)
    if actual is None or expected is None:
        return str(expected).casefold() == str(actual).casefold()
    try:
        return abs(float(expected) - actual) <= 1e-9 * abs(actual)
    except TypeError, ValueError:
        return str(expected).casefold() == str(actual).casefold()


def _has_name(model: Model, name: str) -> bool:
    if not isinstance(model, TrainableModel):
        return name.casefold() in (model.name, model.label.casefold())
    try:
        return get_model_class(name) is type(model)
    except InputError:  # it may be the name of imported runs
        return False
