"""The configurations that a sweep trains: every combination of the requested values."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from topicsound.corpus.corpus import Corpus
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.evaluation.selection import CANDIDATE_TOPIC_COUNTS, get_base_topic_count
from topicsound.models.alpha import ALPHA_PARAMETERS, AMBIGUOUS_ALPHA_MESSAGE
from topicsound.models.base import Model
from topicsound.models.document_embeddings import validate_embedding_source
from topicsound.models.registry import MODELS, get_model_class
from topicsound.models.seed_terms import check_seed_words
from topicsound.models.seed_words import SeedWords, get_seed_words
from topicsound.models.trainable import TrainableModel
from topicsound.options import SEEDS_PER_RANDOM_STATE, SweepOptions, require_values, resolve_seeds
from topicsound.storage.records import ConfigurationRecord
from topicsound.storage.seed_words import drop_other_seedings
from topicsound.storage.store import Store
from topicsound.tuning.corpus_size import check_corpus_size
from topicsound.tuning.seed_words import SEED_WORDS_PARAMETER, accepts_seed_words, resolve_seed_words
from topicsound.tuning.templates import MIN_TOPICS, ModelTemplate

DEFAULT_SEEDS = tuple(range(8))
MAX_RUNS = 100_000
_DEFAULT_MODEL = "lda"
_INITIAL_TOPIC_COUNTS = {5000: (15, 30), 1000: (12, 30), 200: (3, 8, 20), 0: (2, 4, 8)}  # by minimum corpus size
_MAX_INITIAL_TOPICS = 100
_DOCUMENTS_PER_LARGEST_INITIAL_TOPIC = 20


class Grid:
    """The values of a sweep's options.

    `options.models` holds model names and model instances. An instance is trained as it is; a name is combined with
    those hyperparameters that its class takes. Unless `is_local`, other machines train the models.
    `seeds` are as requested, before `shift_seeds`.
    """

    def __init__(
        self,
        options: SweepOptions,
        device: str | None = None,
        *,
        is_local: bool = True,
        saved_random_state: int = 0,
        saved_seed_words: SeedWords = (),
        saved_algorithms: Mapping[type[Model], int] | None = None,
    ) -> None:
        _check_hyperparameter_names(options)
        entries = options.models or [_DEFAULT_MODEL]
        self.seeds = options.seeds
        self.random_state = saved_random_state if options.random_state is None else options.random_state
        self._has_new_random_state = self.random_state != saved_random_state
        self._saved_algorithms = saved_algorithms or {}
        self._instances = [self._assign_algorithm(entry) for entry in entries if isinstance(entry, Model)]
        self._classes = [get_model_class(str(entry)) for entry in entries if not isinstance(entry, Model)]
        self._topic_counts = options.topics or ()
        self._values = {
            name: _list_values(name, values)
            for name, values in options.hyperparameters.items()
            if values is not None and values is not False and name != SEED_WORDS_PARAMETER
        }
        seed_source = options.hyperparameters.get(SEED_WORDS_PARAMETER)
        self.seed_words = resolve_seed_words(seed_source, self._classes, self._instances, saved_seed_words)
        self._device = device
        self._is_local = is_local
        self.specifies_configurations = bool(
            options.models or options.topics or self._values or (seed_source is not None and self.seed_words)
        )

    def requires_search(self, store: Store) -> bool:
        """Whether the numbers of topics are to be found by a search."""
        if self.specifies_configurations:
            return not self._topic_counts and not self._instances
        if store.state.has_unfinished_search() or not (records := _list_continued_records(store, self.seed_words)):
            return True
        if not store.state.has_finished_search():
            return False
        plain_values = {bool(stored.hyperparameters.get("plain")) for stored in store.state.load_search().templates}
        return self._has_new_random_state or any(
            record.key != store.get_configuration(record.model).key
            for record in records
            if _require_trainable(record.model).plain in plain_values
        )

    def shift_seeds(self, seeds: Iterable[int]) -> tuple[int, ...]:
        """Apply the random state."""
        return tuple(resolve_seeds([seed + SEEDS_PER_RANDOM_STATE * self.random_state for seed in seeds]))

    def list_templates(self, corpus: Corpus) -> list[ModelTemplate]:
        """List the distinct templates that a search chooses among, after validating its initial configurations."""
        self.list_models(corpus)
        templates = map(self.assign_device, self._iterate_templates(is_search=True))
        # Two topic counts are needed to tell alpha_sum from an alpha_per_topic that coincides with it at one.
        topic_counts = (self.min_topic_count, self.min_topic_count + 1)
        return list({tuple(map(template.create_model, topic_counts)): template for template in templates}.values())

    @property
    def min_topic_count(self) -> int:
        return max(MIN_TOPICS, len(self.seed_words))

    def list_initial_topic_counts(self, corpus: Corpus) -> tuple[int, ...]:
        """List the numbers of topics with which a search starts. They leave room for the seeded topics."""
        return tuple(sorted({max(count, self.min_topic_count) for count in get_initial_topic_counts(corpus)}))

    def assign_study_settings(self, template: ModelTemplate) -> ModelTemplate:
        """Apply the seed words, and the algorithm version of the study's runs."""
        if algorithm := self._saved_algorithms.get(template.model_class):
            template = template.update_hyperparameters(algorithm=algorithm)
        if self.seed_words and accepts_seed_words(template.model_class):
            return template.update_hyperparameters(seed_words=self.seed_words)
        return template

    def assign_device(self, template: ModelTemplate) -> ModelTemplate:
        return template.update_hyperparameters(**self._get_device_argument(template.model_class))

    def list_models(self, corpus: Corpus) -> list[TrainableModel]:
        """List every configuration, after checking that the corpus is large enough and that it can be trained here."""
        check_corpus_size(corpus)
        topic_counts = self._topic_counts or self.list_initial_topic_counts(corpus)
        self._check_run_count(len(topic_counts))
        templates = list(self._iterate_templates())
        self._check_options_are_used(templates)
        models = [
            *map(_require_trainable, self._instances),
            *(template.create_model(n_topics) for n_topics in topic_counts for template in templates),
        ]
        if (max_topics := max(model.n_topics for model in models)) > len(corpus):
            message = Message(
                "{param:topics} includes {max_topics:,}, but the corpus has only {document_count:,} documents. "
                "Request fewer topics.",
                max_topics=max_topics,
                document_count=len(corpus),
            )
            raise InputError(message, parameter="topics")
        if any(map(get_seed_words, models)):
            check_seed_words(corpus, self.seed_words)
        models = [self._move_to_device(model) for model in dict.fromkeys(models)]
        if self._is_local:
            for model in models:
                model.check_runnable()
        return models

    def list_embedding_sources(self, corpus: Corpus) -> list[Any]:
        """List the distinct values of `document_embeddings`, after validating every configuration."""
        sources = (getattr(model, "document_embeddings", None) for model in self.list_models(corpus))
        return list(dict.fromkeys(filter(None, sources)))

    def plan_records(self, store: Store) -> list[ConfigurationRecord]:
        """List the grid's configurations with its seeds. A grid without any continues the study's configurations."""
        if self.specifies_configurations:
            models = store.load_sources(self.list_models(store.corpus))
            seeds = self.shift_seeds(self.seeds or DEFAULT_SEEDS)
            return [replace(store.get_configuration(model), planned_seeds=seeds) for model in models]
        records = []
        for stored in _list_continued_records(store, self.seed_words):
            model = self._move_to_device(_require_trainable(stored.model))
            seeds = stored.planned_seeds
            if self.seeds or self._has_new_random_state:
                seeds = self.shift_seeds(self.seeds or sorted({seed % SEEDS_PER_RANDOM_STATE for seed in seeds}))
            record = replace(store.get_configuration(model), planned_seeds=seeds)
            if record.missing_seeds and model.is_outdated:
                # Seeds of different algorithm versions never mix, so the current version trains all of them.
                model = model.replace(algorithm=model.current_algorithm)
                record = replace(store.get_configuration(model), planned_seeds=record.planned_seeds)
            if record.missing_seeds and self._is_local:
                model.check_runnable()
            records.append(record)
        return merge_records([*records, *self.plan_chosen_records(store)])

    def plan_chosen_records(self, store: Store) -> list[ConfigurationRecord]:
        """List the configuration that was chosen under another filter, if any, so that the choice has runs again."""
        try:
            chosen, chosen_seed = store.find_run(store.state.load_selection() or "")
        except KeyError, InputError:  # there is no choice, or `load_selection` reports its error later
            return []
        if not isinstance(chosen.model, TrainableModel) or chosen.model.is_outdated:
            return []
        record = store.get_configuration(self._move_to_device(chosen.model))
        if record.key == chosen.key:
            return []
        seeds = set(self.shift_seeds(self.seeds) if self.seeds else chosen.planned_seeds)
        if chosen_seed is not None:
            seeds.add(chosen_seed)
        return [replace(record, planned_seeds=tuple(sorted(seeds)))]

    def _assign_algorithm(self, model: Model) -> Model:
        algorithm = self._saved_algorithms.get(type(model))
        return model.replace(algorithm=algorithm) if algorithm and not model.is_outdated else model

    def _get_device_argument(self, model_class: type[Model]) -> dict[str, str]:
        return {"device": self._device} if self._device and "device" in model_class.__dataclass_fields__ else {}

    def _move_to_device(self, model: TrainableModel) -> TrainableModel:
        return model.replace(**self._get_device_argument(type(model)))

    def _list_axes(self, model_class: type[TrainableModel], *, is_search: bool = False) -> list[list[tuple[str, Any]]]:
        """List the choices of each hyperparameter, as pairs of name and value. Both forms of alpha share one axis."""
        requested = {name: values for name, values in self._values.items() if name in model_class.get_hyperparameters()}
        defaults = {**model_class.default_grid, **(model_class.search_grid if is_search else {})}
        if "alpha_per_topic" in requested:
            defaults.pop("alpha_sum", None)
        axes: dict[str, list[tuple[str, Any]]] = {}
        for name, values in (defaults | requested).items():
            axes.setdefault("alpha" if name in ALPHA_PARAMETERS else name, []).extend((name, value) for value in values)
        return list(axes.values())

    def _iterate_templates(self, *, is_search: bool = False) -> Iterator[ModelTemplate]:
        for model_class in dict.fromkeys(self._classes):
            for combination in product(*self._list_axes(model_class, is_search=is_search)):
                hyperparameters = model_class.drop_unused_hyperparameters(dict(combination))
                yield self.assign_study_settings(ModelTemplate(model_class, hyperparameters))

    def _check_run_count(self, topic_count_choices: int) -> None:
        template_count = sum(math.prod(map(len, self._list_axes(model_class))) for model_class in self._classes)
        configuration_count = len(self._instances) + topic_count_choices * template_count
        if (run_count := configuration_count * len(self.seeds or DEFAULT_SEEDS)) > MAX_RUNS:
            raise InputError(f"This grid has {run_count:,} runs, but the limit is {MAX_RUNS:,}. Specify fewer values.")

    def _check_options_are_used(self, templates: list[ModelTemplate]) -> None:
        if self._instances and self._classes and not self._topic_counts:
            message = Message(
                "{param:models} mixes model names with model instances, but {param:topics} is not set. "
                "Pass {param:topics} for the names, or sweep the instances separately."
            )
            raise InputError(message, parameter="topics")
        if self._topic_counts and not self._classes:
            message = Message(
                "{param:topics} is {values}, but cannot be applied because {param:models} contains only model "
                "instances. Pass model names, as in {param:models='lda'}, or omit {param:topics}.",
                values=list(self._topic_counts),
            )
            raise InputError(message, parameter="topics")
        if unused := self._values.keys() - {name for template in templates for name in template.hyperparameters}:
            name = min(unused)
            message = Message(
                "None of the requested configurations uses {param:{name}}, which is a hyperparameter of {models}. "
                "Add such a model to {param:models}, or omit {param:{name}}.",
                name=name,
                models=", ".join(model.name for model in MODELS.values() if name in model.get_hyperparameters()),
            )
            raise InputError(message, parameter=name)


def find_continued_algorithms(store: Store) -> dict[type[Model], int]:
    """Find the earlier algorithm versions that the study's runs have, and that can still train.

    A sweep continues with them, so that it reuses those runs instead of training each configuration a second time.
    """
    with suppress(InputError):  # repeating the sweep repairs a corrupt configuration
        models = [record.model for record in store.list_configurations(of_any_filter=True)]
        return {
            type(model): model.algorithm
            for model in models
            if model.algorithm < model.current_algorithm and not model.is_outdated
        }
    return {}


def merge_records(records: Iterable[ConfigurationRecord]) -> list[ConfigurationRecord]:
    """Combine the records of each configuration into one, with all of their planned seeds."""
    merged: dict[str, ConfigurationRecord] = {}
    for record in records:
        seeds = {*merged.get(record.key, record).planned_seeds, *record.planned_seeds}
        merged[record.key] = replace(record, planned_seeds=tuple(sorted(seeds)))
    return list(merged.values())


def _list_values(name: str, values: Any) -> tuple[Any, ...]:
    """A matrix of embeddings is one value, although it is iterable."""
    if name == "document_embeddings":
        is_several = isinstance(values, list | tuple) and not all(np.ndim(value) == 1 for value in values)
        return tuple(map(validate_embedding_source, values if is_several else [values]))
    return require_values(name, values) or ()


def _list_continued_records(store: Store, seed_words: SeedWords) -> list[ConfigurationRecord]:
    """List the trainable configurations of the study's filter, or those of other filters if it has none yet.

    Plain configurations do not depend on the generic words, so they are considered separately.
    """

    def select_records(records: list[ConfigurationRecord], *, plain: bool) -> list[ConfigurationRecord]:
        records = drop_other_seedings(records, seed_words)
        return [record for record in records if getattr(record.model, "plain", None) is plain]

    current_records, all_records = store.list_configurations(), store.list_configurations(of_any_filter=True)
    return [
        record
        for plain in (False, True)
        for record in select_records(current_records, plain=plain) or select_records(all_records, plain=plain)
    ]


def get_initial_topic_counts(corpus: Corpus) -> tuple[int, ...]:
    """Get the numbers of topics with which a search starts."""
    counts = next(counts for min_size, counts in _INITIAL_TOPIC_COUNTS.items() if len(corpus) >= min_size)
    # Small topics are found only with many topics, and only then does a definite number of them show.
    limit = max(counts[-1], min(_MAX_INITIAL_TOPICS, len(corpus) // _DOCUMENTS_PER_LARGEST_INITIAL_TOPIC))
    largest_count = max(count for count in CANDIDATE_TOPIC_COUNTS if count <= limit)
    return tuple(sorted({*counts, get_base_topic_count(len(corpus)), largest_count}))


def _check_hyperparameter_names(options: SweepOptions) -> None:
    if "alpha" in options.hyperparameters:
        raise InputError(AMBIGUOUS_ALPHA_MESSAGE, parameter="alpha")
    valid_names = {name for model_class in MODELS.values() for name in model_class.get_hyperparameters()}
    if unknown_names := options.hyperparameters.keys() - valid_names:
        message = Message(
            "No model has a hyperparameter {name!r}. Pass {param:topics}, or one of: {valid_names}.",
            name=min(unknown_names),
            valid_names=", ".join(sorted(valid_names)),
        )
        raise InputError(message, parameter=min(unknown_names))


def _require_trainable(model: Model) -> TrainableModel:
    if not isinstance(model, TrainableModel):
        message = Message(
            "{param:models} contains {model!r}, which only {tool} can train.", model=model, tool=model.label
        )
        raise InputError(message, parameter="models")
    return model
