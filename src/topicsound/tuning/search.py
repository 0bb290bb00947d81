"""An adaptive search for the best configuration: coarse to fine, with two seeds until a configuration leads.

On a large corpus, the Gibbs models are compared on a sample, and only each family's leader is trained on all documents.
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from topicsound._internal.parallel import ProgressCallback
from topicsound.evaluation.comparison import has_structure
from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.evaluator import Evaluator
from topicsound.evaluation.references import ReferenceBuilder
from topicsound.evaluation.selection import (
    find_challenger,
    get_base_topic_count,
    select_configuration,
    select_family_leaders,
)
from topicsound.execution.budget import Budget
from topicsound.execution.executor import Executor
from topicsound.models.base import Model
from topicsound.models.trainable import TrainableModel
from topicsound.options import ScoreOptions
from topicsound.storage.records import ConfigurationRecord
from topicsound.storage.state import SearchState
from topicsound.storage.store import Store
from topicsound.tuning.dry_run import estimate_sweep
from topicsound.tuning.grid import DEFAULT_SEEDS, Grid, merge_records
from topicsound.tuning.proposals import propose_topic_counts
from topicsound.tuning.results import SweepResult
from topicsound.tuning.search_sample import assign_sample
from topicsound.tuning.templates import ModelTemplate, deserialize_template, serialize_template
from topicsound.tuning.trainer import Trainer

_INITIAL_SEED_COUNT = 2
_MAX_CONFIGURATIONS_PER_MODEL = 20
_MIN_DOCUMENTS_PER_TOPIC = 5
_TYPICAL_REFINEMENT_COUNT = 2


class Candidate(NamedTuple):
    template: ModelTemplate
    model: TrainableModel

    @classmethod
    def create(cls, template: ModelTemplate, n_topics: int) -> Candidate:
        return cls(template, template.create_model(n_topics))


class Search:
    """Every decision depends only on the search's own runs, so a resumed search repeats the same decisions."""

    def __init__(
        self,
        store: Store,
        grid: Grid,
        score_options: ScoreOptions,
        *,
        reference_builder: ReferenceBuilder,
        executor: Executor,
        budget: Budget,
        on_progress: ProgressCallback | None,
    ) -> None:
        self._store = store
        self._executor = executor
        self._budget = budget
        self._score_options = replace(score_options, perplexity=False)
        is_unfinished = store.state.has_unfinished_search()
        if not grid.specifies_configurations and (is_unfinished or store.state.has_finished_search()):
            state = store.state.load_search()
            templates = (deserialize_template(stored, store) for stored in state.templates)
            self._templates = [grid.assign_study_settings(grid.assign_device(template)) for template in templates]
            self._requested_seeds = grid.seeds or state.seeds
            if is_unfinished:
                self._score_options = state.score_options
        else:
            self._templates = [template.load_sources(store) for template in grid.list_templates(store.corpus)]
            self._requested_seeds = grid.seeds
        self._requested_templates = self._templates
        self._templates = [assign_sample(template, store.corpus) for template in self._templates]
        self._sampled_templates = [
            template for template in self._templates if template not in self._requested_templates
        ]
        self._initial_seeds = grid.shift_seeds(self._requested_seeds or range(_INITIAL_SEED_COUNT))
        self._final_seeds = grid.shift_seeds(self._requested_seeds or DEFAULT_SEEDS)
        self._initial_topic_counts = grid.list_initial_topic_counts(store.corpus)
        self._min_topic_count = grid.min_topic_count
        self._plan_chosen_records = partial(grid.plan_chosen_records, store)
        self._trainer = Trainer(store, executor, budget, on_progress)
        self._evaluator = Evaluator(store, reference_builder, self._score_options, executor)
        self._tried: dict[Model, Candidate] = {}
        self._results: dict[Model, ConfigurationScores] = {}
        self._is_truncated = False

    def estimate_resources(self) -> SweepResult:
        """Estimate a typical search: the initial configurations, and more runs with the base number of topics."""
        records = []
        additional_runs = []
        base_count = max(self._min_topic_count, get_base_topic_count(len(self._store.corpus)))
        for template in self._get_initial_templates():
            models = map(template.create_model, self._initial_topic_counts)
            records += [self._plan_record(model, self._initial_seeds) for model in models]
            if records[-1].missing_seeds:
                candidate = Candidate.create(template, base_count)
                extra_step_count = _TYPICAL_REFINEMENT_COUNT - (template not in self._sampled_templates)
                additional_runs += [candidate.model] * (extra_step_count * len(self._initial_seeds))
                additional_runs += [self._get_final_model(candidate)] * len(self._final_seeds)
        records = merge_records([*records, *self._plan_chosen_records()])
        result = estimate_sweep(self._store.corpus, records, self._executor, self._budget, additional_runs)
        return replace(result, searched=True)

    def run(self) -> SweepResult:
        stored_templates = [serialize_template(template, self._store) for template in self._requested_templates]
        self._store.state.save_search(SearchState(stored_templates, self._requested_seeds, self._score_options))
        templates = self._get_initial_templates()
        self._try_candidates(
            [Candidate.create(template, n_topics) for n_topics in self._initial_topic_counts for template in templates]
        )
        for template in templates:
            self._refine_model_class(template.model_class, vary_hyperparameters=False)

        # More seeds may change a leader, whose neighbourhood is then searched in turn. Other hyperparameters are
        # tried only against a leader with all seeds, so that the noise of two seeds rarely changes them.
        finished_models: set[Model] = set()
        while finalists := [model for model in self._list_finalists() if model not in finished_models]:
            finished_models.update(finalists)
            models = [model for model in finalists if self._tried[model].template not in self._sampled_templates]
            self._train_and_score([self._plan_record(model, self._final_seeds) for model in models])
            for template in templates:
                self._refine_model_class(template.model_class, vary_hyperparameters=True)

        leaders = [self._tried[result.model] for result in select_family_leaders(list(self._results.values()))]
        models = [self._get_final_model(leader) for leader in leaders if leader.template in self._sampled_templates]
        records = [self._plan_record(model, self._final_seeds) for model in models]
        self._trainer.train_missing_runs(records, " on all documents")
        self._trainer.train_missing_runs(self._plan_chosen_records())
        result = self._trainer.get_result()
        result = replace(result, searched=True, out_of_time=result.out_of_time or self._is_truncated)
        if not result.failures and not result.out_of_time:
            self._store.state.finish_search()
        return result

    def _refine_model_class(self, model_class: type[Model], *, vary_hyperparameters: bool) -> None:
        while sum(type(model) is model_class for model in self._tried) < _MAX_CONFIGURATIONS_PER_MODEL:
            if not (candidates := self._propose_candidates(model_class, vary_hyperparameters=vary_hyperparameters)):
                return
            if not self._can_afford(candidates):
                self._is_truncated = True
                return
            self._try_candidates(candidates)

    def _get_initial_templates(self) -> list[ModelTemplate]:
        """Get the last template of each model class."""
        return list({template.model_class: template for template in self._templates}.values())

    def _list_finalists(self) -> list[TrainableModel]:
        """Fewer seeds lower a selection score, so each family's leader and its challenger need all of them."""
        results = list(self._results.values())
        leaders = select_family_leaders(results)
        challengers = filter(None, (find_challenger(results, leader) for leader in leaders))
        return [self._tried[result.model].model for result in (*leaders, *challengers)]

    def _get_final_model(self, candidate: Candidate) -> TrainableModel:
        """Get the model that receives all seeds if the candidate leads."""
        is_sampled = candidate.template in self._sampled_templates
        return candidate.model.replace(training_sample=None) if is_sampled else candidate.model

    def _propose_candidates(self, model_class: type[Model], *, vary_hyperparameters: bool) -> list[Candidate]:
        results = [result for model, result in self._results.items() if type(model) is model_class]
        if not results or (has_structure(results) is False and min(result.model.n_topics for result in results) <= 3):
            return []
        leader = select_configuration(results)
        leader_template = self._tried[leader.model].template

        # Where the leader's template has not been tried at a number of topics, another template's scores stand in.
        by_topic_count = {result.model.n_topics: result for result in results} | {
            result.model.n_topics: result for result in results if self._tried[result.model].template is leader_template
        }
        max_topics = max(self._initial_topic_counts[-1], len(self._store.corpus) // _MIN_DOCUMENTS_PER_TOPIC)
        topic_counts = propose_topic_counts(list(by_topic_count.values()), leader, max_topics, self._min_topic_count)
        if candidates := self._list_untried([leader_template], topic_counts):
            return candidates

        templates = [template for template in self._templates if template.model_class is model_class]
        return self._list_untried(templates, [leader.model.n_topics]) if vary_hyperparameters else []

    def _list_untried(self, templates: list[ModelTemplate], topic_counts: list[int]) -> list[Candidate]:
        candidates = (
            Candidate.create(template, count) for count in dict.fromkeys(topic_counts) for template in templates
        )
        return [candidate for candidate in candidates if candidate.model not in self._tried]

    def _can_afford(self, candidates: list[Candidate]) -> bool:
        """Whether the budget covers the candidates, with time reserved for the leader's remaining seeds."""
        if not any(self._plan_record(candidate.model, self._initial_seeds).missing_seeds for candidate in candidates):
            return True

        def estimate_work(model: TrainableModel) -> float:
            return model.estimate_training_seconds(model.get_training_corpus(self._store.corpus))

        work_per_seed = math.fsum(estimate_work(candidate.model) for candidate in candidates)
        leader = self._get_final_model(self._tried[select_configuration(list(self._results.values())).model])
        reserved_work = len(self._plan_record(leader, self._final_seeds).missing_seeds) * estimate_work(leader)
        return self._trainer.can_afford(len(self._initial_seeds) * work_per_seed + reserved_work)

    def _plan_record(self, model: Model, seeds: tuple[int, ...]) -> ConfigurationRecord:
        return replace(self._store.get_configuration(model), planned_seeds=seeds)

    def _try_candidates(self, candidates: list[Candidate]) -> None:
        by_model: dict[Model, Candidate] = {candidate.model: candidate for candidate in candidates}
        self._tried |= by_model
        self._train_and_score([self._plan_record(model, self._initial_seeds) for model in by_model])

    def _train_and_score(self, records: list[ConfigurationRecord]) -> None:
        topic_counts = ", ".join(map(str, dict.fromkeys(record.model.n_topics for record in records)))
        self._trainer.train_missing_runs(records, f" of {topic_counts} topics", lambda: self._evaluator.references)
        trained_records = []
        for record in records:
            # Seeds that other sweeps trained are ignored, so that they cannot change the search's decisions.
            stored_seeds = self._store.get_configuration(record.model).trained_seeds
            if seeds := tuple(seed for seed in stored_seeds if seed in record.planned_seeds):
                trained_records.append(replace(record, trained_seeds=seeds))
        self._results |= {result.model: result for result in self._evaluator.score_configurations(trained_records)}
