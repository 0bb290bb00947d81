"""The commands that reproduce a study."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from topicsound.analysis.selected_run import SelectedRun
from topicsound.command_syntax import format_flags, get_flag_values
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.ingestion_report import EXCLUDED
from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.models.base import Model
from topicsound.models.seed_words import get_seed_words
from topicsound.models.trainable import TrainableModel
from topicsound.models.updating.model import UpdatedModel
from topicsound.options import ReportOptions, ScoreOptions, SweepOptions
from topicsound.readers.read import IN_MEMORY_FILE_NAME
from topicsound.storage.state import CURATION_FILE

_STUDY_DIRECTORY = "study"
_UPDATE_COMMAND = ["update", "EARLIER_STUDY", "NEW_EXPORTS", "-o", _STUDY_DIRECTORY]


def build_reproduction_commands(
    selected_run: SelectedRun, score_options: ScoreOptions, report_options: ReportOptions
) -> list[str]:
    """Build the commands for a POSIX shell whose working directory holds the input files."""
    results = selected_run.scores.settings
    corpus = selected_run.base_fit.corpus
    words = corpus.word_filter
    filter_flags = {
        "generic_words": words.keeps_generic_words and "keep",
        "keep_words": ",".join(corpus.vocabulary[word] for word in words.kept) or None,
        "exclude": "exclude.txt" if EXCLUDED in corpus.summary()["dropped"] else None,
    }
    stop_word_flags = format_flags({"stop_words": "added-stop-words.txt" if words.removed else None})
    is_update = any(isinstance(result.model, UpdatedModel) for result in results)
    commands = [
        _UPDATE_COMMAND if is_update else [*_build_prepare_command(corpus), *format_flags(filter_flags)],
        *([*command, *stop_word_flags] for command in _build_sweep_commands(results)),
        *_build_import_commands(results),  # after the sweeps, since a run belongs to the filter at its import
        _build_command("score", get_flag_values(score_options)),
    ]
    if not selected_run.is_recommended:
        commands.append(_build_choose_command(selected_run))
    if selected_run.curation.edits:
        commands.append(_build_command("curate", {"file": CURATION_FILE}))
    if selected_run.load_validation():
        commands.append(_build_command("validate", {}))
    commands.append(_build_command("report", get_flag_values(report_options)))
    return [shlex.join(["topicsound", *arguments]) for arguments in commands]


def _build_command(name: str, flag_values: Mapping[str, Any], positional_arguments: Sequence[str] = ()) -> list[str]:
    return [name, _STUDY_DIRECTORY, *positional_arguments, *format_flags(flag_values)]


def _build_prepare_command(corpus: Corpus) -> list[str]:
    flag_values = dict(corpus.account.origin)
    file_names = flag_values.pop("source", [IN_MEMORY_FILE_NAME])
    paths = [f"./{name}" if name.startswith("-") else name for name in file_names]
    return ["prepare", *paths, "-o", _STUDY_DIRECTORY, *format_flags(flag_values)]


def _build_import_commands(results: Sequence[ConfigurationScores]) -> Iterator[list[str]]:
    for result in results:
        if not isinstance(result.model, TrainableModel | UpdatedModel):
            flag_values = {"name": result.model.label, "alpha_sum": result.model.describe()["alpha_sum"]}
            yield _build_command("import", flag_values, [f"RUN_{seed + 1}" for seed in result.seeds])


def _build_sweep_commands(results: Sequence[ConfigurationScores]) -> Iterator[list[str]]:
    """Build one command for each set of configurations that differ only in their number of topics."""
    topic_counts_by_flags: dict[tuple[str, ...], set[int]] = {}
    # Seed words stay in force for later sweeps, so the unseeded configurations come first.
    for result in sorted(results, key=lambda result: bool(get_seed_words(result.model))):
        model = result.model
        if isinstance(model, TrainableModel):
            flag_values = {
                **get_flag_values(SweepOptions(models=(model.name,))),
                **_get_hyperparameter_flag_values(model),
                **get_flag_values(SweepOptions(seeds=tuple(result.seeds))),
            }
            topic_counts_by_flags.setdefault(tuple(format_flags(flag_values)), set()).add(model.n_topics)
    for flags, topic_counts in topic_counts_by_flags.items():
        yield [*_build_command("sweep", get_flag_values(SweepOptions(topics=tuple(sorted(topic_counts))))), *flags]


def _get_hyperparameter_flag_values(model: TrainableModel) -> dict[str, Any]:
    """Get the hyperparameters that a sweep would set to another value, or to several, by default."""
    parameters = model.get_parameters()
    defaults = type(model)(model.n_topics, plain=model.plain).get_parameters()  # some defaults depend on `plain`
    flag_values: dict[str, Any] = {}
    for name, field in model.get_hyperparameters().items():
        value = parameters.get(name)
        if isinstance(value, bool):
            flag_values[field.flag_name] = value is not field.default
        elif value is not None and (value != defaults.get(name) or name in model.default_grid):
            flag_values[name] = field.option.format(value) if field.option.format else value
    return flag_values


def _build_choose_command(selected_run: SelectedRun) -> list[str]:
    """Identify the selected run by the parameters in which any configuration of the same model differs from it."""
    model = selected_run.configuration.model
    results = selected_run.scores.settings
    same_class_parameters = [_get_criteria(result.model) for result in results if result.model.name == model.name]
    conditions = []
    for name, value in _get_criteria(model).items():
        # Each condition excludes further configurations, so a digest is used only if the name before it is ambiguous.
        if any(parameters.get(name, value) != value for parameters in same_class_parameters):
            conditions.append(f"{name}={value}")
            same_class_parameters = [other for other in same_class_parameters if other.get(name, value) == value]
    return _build_command("choose", {"model": model.name, "where": conditions, "seed": selected_run.seed})


def _get_criteria(model: Model) -> dict[str, Any]:
    """Get the values by which the command `choose` can identify a configuration."""
    description = model.describe()
    return model.get_parameters() | {name: description.get(name, "none") for name in ("seed_words", "training_sample")}
