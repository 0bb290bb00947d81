"""Scoring a study's configurations, computing only the scores that are not cached."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

from topicsound._internal.parallel import ProgressCallback, WorkCallback, map_threads
from topicsound._internal.task_pool import TaskPool, map_tasks, run_concurrently, use_cores
from topicsound.corpus.sampling import sample_document_indices
from topicsound.diagnostics import Diagnostic, Message, deserialize_message, serialize_message
from topicsound.errors import InputError
from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.cost import estimate_scoring_bytes, estimate_seconds_per_run
from topicsound.evaluation.delivery import DeliveredModel, get_default_seed
from topicsound.evaluation.explanation import recommend_configuration
from topicsound.evaluation.families import compare_families
from topicsound.evaluation.graph_builder import GraphBuilder
from topicsound.evaluation.graph_density import get_default_edges_per_node
from topicsound.evaluation.references import Reference, ReferenceBuilder, ReferenceSummary, compute_tfidf_baseline
from topicsound.evaluation.registry import METRICS
from topicsound.evaluation.results import GraphSummary, Scores
from topicsound.evaluation.score import Score
from topicsound.evaluation.selection import add_selection_score
from topicsound.evaluation.spec import MetricGroup, ScoreDetails
from topicsound.evaluation.support import TopicSupport
from topicsound.evaluation.tasks import MetricRequest, ScoringTask, TaskResult, batch_tasks, compute_metrics
from topicsound.execution.executor import Executor
from topicsound.models.labels import format_full_label
from topicsound.options import ScoreOptions
from topicsound.storage.records import ConfigurationRecord
from topicsound.storage.seed_words import drop_other_seedings, load_seed_words
from topicsound.storage.store import Store

_TFIDF_BASELINE_VERSION = 1
_MEMORY_HINT = Message("Lower {param:sample} or {param:edges_per_node}, or use a machine with more memory.")
_UNSCORED_REASONS = {
    MetricGroup.REFERENCE: "The study was scored without a reference.",
    MetricGroup.RETRAINING: Message("It requires retraining. Call {command:score} with {param:perplexity=True}."),
}


class ReferenceCatalog(NamedTuple):
    """What the cache holds about the references: their summaries, their digests by name, and diagnostics."""

    summaries: list[ReferenceSummary]
    digests: dict[str, str]
    diagnostics: list[str]

    @property
    def document_count(self) -> int:
        """The size of the first reference's graph, or 0 without a reference."""
        return self.summaries[0]["documents"] if self.summaries else 0


class Evaluator:
    """Scores configurations of one study with one set of options.

    Unless `allow_retraining` is true, metrics that need new runs are only read from the cache.
    """

    def __init__(
        self,
        store: Store,
        reference_builder: ReferenceBuilder,
        options: ScoreOptions,
        executor: Executor,
        *,
        on_progress: ProgressCallback | None = None,
        allow_retraining: bool = False,
    ) -> None:
        self._store = store
        self._reference_builder = reference_builder
        self._options = options
        self._executor = executor
        self._on_progress = on_progress
        self._allow_retraining = allow_retraining
        self._core_count = executor.count_cores() if executor.is_local else 1
        document_indices = sample_document_indices(store.corpus, None, options.sample)
        edges_per_node = options.edges_per_node or get_default_edges_per_node(len(document_indices))
        self._graph_builder = GraphBuilder(document_indices, edges_per_node, options.min_share, device=executor.device)

    def score_study(self) -> Scores:
        """Score every configuration that has runs, and recommend one."""
        with use_cores(self._core_count):
            return self._score_study()

    def _score_study(self) -> Scores:
        store = self._store
        store.runs.verify_runs()
        records = drop_other_seedings(store.list_configurations(), load_seed_words(store.path))
        if not any(record.trained_seeds for record in records):
            template = "{path} has no trained runs. Train some with {command:sweep {path}}."
            if any(record.trained_seeds for record in store.list_configurations(of_any_filter=True)):
                template = (
                    "{path} has no trained runs with its current words and records. Train them with "
                    "{command:sweep {path}}. The earlier runs are kept, and return when their filter does."
                )
            raise InputError(Message(template, path=store.path))
        results = self.score_configurations([record for record in records if record.trained_seeds])
        record_by_model = {record.model: record for record in records}

        def load_support(result: ConfigurationScores) -> TopicSupport:
            return DeliveredModel(store, record_by_model[result.model], get_default_seed(result)).support

        recommendation, references = run_concurrently(
            lambda: recommend_configuration(results, len(store.corpus), load_support),
            self._describe_references_with_baselines,
        )
        graph = GraphSummary(
            documents=len(self._graph_builder.document_indices),
            edges_per_node=self._graph_builder.edges_per_node,
            min_share=self._options.min_share,
        )
        notes = [*self.references.diagnostics, *self._diagnose_unfinished_training(records)]
        return Scores(results, recommendation, graph, references, notes, compare_families(store, results))

    def score_configurations(self, records: Sequence[ConfigurationRecord]) -> list[ConfigurationScores]:
        """Score the trained seeds of each record."""
        with use_cores(self._core_count):
            run_digests = self._store.runs.verify_runs()
        tasks_by_record = [list(self._plan_tasks(record, run_digests)) for record in records]
        pending_tasks = [
            task
            for tasks in reversed(tasks_by_record)  # the largest models first
            for task in tasks
            if task.list_missing_metrics() and (self._allow_retraining or task.group is not MetricGroup.RETRAINING)
        ]
        if pending_tasks:
            self._run_tasks(pending_tasks)
        return [self._collect_scores(tasks) for tasks in tasks_by_record]

    @cached_property
    def references(self) -> ReferenceCatalog:
        """Cached, since parsing a million citations takes seconds and is needed only to score new runs."""

        def describe_references() -> dict[str, Any]:
            references, diagnostics = self._select_references()
            return {
                "summaries": [reference.describe() for reference in references],
                "digests": {reference.name: reference.digest for reference in references},
                "diagnostics": list(map(serialize_message, diagnostics)),
            }

        options = self._options
        inputs = [self._store.corpus.metadata_digest, options.reference, options.sample, options.edges_per_node]
        if self._store.corpus_digest != self._store.fingerprint:  # the sample of documents depends on their tokens
            inputs.append(self._store.corpus_digest)
        versions = [spec.version for spec in METRICS.values() if spec.group is MetricGroup.REFERENCE]
        entry = self._store.score_cache.load_or_compute(["reference_catalog", versions, *inputs], describe_references)
        diagnostics = list(map(deserialize_message, entry["diagnostics"]))
        return ReferenceCatalog(entry["summaries"], entry["digests"], diagnostics)

    def _describe_references_with_baselines(self) -> list[ReferenceSummary]:
        """Add the TF-IDF baselines to the summaries. They are not in `references`, because a search needs none."""
        if not self.references.summaries:
            return []

        def compute_baselines() -> list[float | None]:
            references, _ = self._select_references()
            return map_tasks(partial(compute_tfidf_baseline, self._store.corpus, jobs=self._core_count), references)

        digests = list(self.references.digests.items())
        key = ["tfidf_baselines", _TFIDF_BASELINE_VERSION, self._store.corpus_digest, digests]
        baselines = self._store.score_cache.load_or_compute(key, compute_baselines)
        summaries = zip(self.references.summaries, baselines, strict=True)
        return [{**summary, "rgs_tfidf": baseline} for summary, baseline in summaries]

    def _select_references(self) -> tuple[list[Reference], list[Diagnostic]]:
        options = self._options
        with use_cores(self._core_count):
            return self._reference_builder.select_references(options.reference, options.sample, options.edges_per_node)

    def _plan_tasks(self, record: ConfigurationRecord, run_digests: dict[str, str]) -> Iterator[ScoringTask]:
        digests = [run_digests.get(record.format_run_name(seed)) for seed in record.trained_seeds]

        def make_task(group: MetricGroup, *inputs: Any, reference_name: str | None = None) -> ScoringTask:
            cache_key = [record.key, digests, group, *inputs]
            result = TaskResult.from_json(self._store.score_cache.load_entry(cache_key))
            return ScoringTask(record, group, reference_name, cache_key, result)

        builder = self._graph_builder
        graph_options = {"edges_per_node": builder.edges_per_node, "min_share": builder.min_share}
        yield make_task(MetricGroup.RUNS)
        yield make_task(MetricGroup.GRAPHS, len(builder.document_indices), graph_options)
        if self._options.perplexity:
            yield make_task(MetricGroup.RETRAINING)
        for name, digest in self.references.digests.items():
            yield make_task(MetricGroup.REFERENCE, digest, builder.min_share, reference_name=name)

    def _run_tasks(self, tasks: list[ScoringTask]) -> None:
        executor = self._executor
        executor.check_device()
        references: dict[str | None, Reference] = {}
        if any(task.group is MetricGroup.REFERENCE for task in tasks):
            references = {reference.name: reference for reference in self._select_references()[0]}
        largest_task = max(tasks, key=self._estimate_bytes)
        description = f"Scoring {format_full_label(largest_task.record.model)}"
        concurrency = executor.compute_max_concurrency(self._estimate_bytes(largest_task), description, _MEMORY_HINT)
        # With a cluster, this process's threads only wait for their batches.
        pool = TaskPool(self._core_count if executor.is_local else concurrency)

        def run_batch(batch: list[ScoringTask], on_work: WorkCallback) -> None:
            requests = [self._create_request(task, references.get(task.reference_name)) for task in batch]
            record = batch[0].record
            seconds_per_run = sum(map(self._estimate_seconds, batch)) / len(record.trained_seeds)
            with pool.acquire_core():
                results = executor.run_task(
                    compute_metrics,
                    *(self._store.load_runs(record, record.trained_seeds), requests),
                    on_work=lambda run_count: on_work(run_count * seconds_per_run),
                )
            for task, result in zip(batch, results, strict=True):
                task.result = task.result.merge(result)
                self._store.score_cache.save_entry(task.cache_key, task.result.to_json())

        total_seconds = sum(map(self._estimate_seconds, tasks))

        def report_progress(completed_seconds: float) -> None:
            if self._on_progress:
                self._on_progress("Scoring", completed_seconds / total_seconds)

        with pool:
            map_threads(run_batch, batch_tasks(tasks), concurrency, report_progress)

    def _create_request(self, task: ScoringTask, reference: Reference | None) -> MetricRequest:
        builder = replace(self._graph_builder, jobs=self._core_count)
        if reference:
            self._executor.broadcast(reference)
            builder = replace(
                builder, document_indices=reference.document_indices, edges_per_node=reference.edges_per_node
            )
        return MetricRequest(task.list_missing_metrics(), builder, reference)

    def _estimate_seconds(self, task: ScoringTask) -> float:
        document_count = len(self._graph_builder.document_indices)
        seconds_per_run = estimate_seconds_per_run(task.group, self._store.corpus, task.record.model, document_count)
        return seconds_per_run * len(task.record.trained_seeds)

    def _estimate_bytes(self, task: ScoringTask) -> int:
        corpus = self._store.corpus
        model = task.record.model
        builder = self._graph_builder
        byte_count = estimate_scoring_bytes(
            corpus, model, len(task.record.trained_seeds), len(builder.document_indices), builder.edges_per_node
        )
        if task.group is MetricGroup.RETRAINING:
            byte_count += model.estimate_resources(corpus).training_bytes
        return byte_count

    def _collect_scores(self, tasks: list[ScoringTask]) -> ConfigurationScores:
        """Combine one configuration's tasks. A metric of several references takes its value from the first."""
        scores: dict[str, Score] = {}
        details: ScoreDetails = {}
        for task in reversed(tasks):
            scores |= task.result.scores
            details |= task.result.details
        groups = {task.group for task in tasks} | {MetricGroup.REFERENCE}
        by_reference = {task.reference_name: task.result for task in tasks if task.reference_name is not None}
        result = ConfigurationScores(
            model=tasks[0].record.model,
            seeds=list(tasks[0].record.trained_seeds),
            scores={
                name: scores.get(name) or Score(reason=_UNSCORED_REASONS[spec.group])
                for name, spec in METRICS.items()
                if spec.group in groups
            },
            rgs_by_reference={name: result.scores["rgs"] for name, result in by_reference.items()},
            shuffled_by_reference={name: result.details.get("shuffled") for name, result in by_reference.items()},
            traces=details["traces"],
            converged=details["converged"],
            edge_counts=details.get("edges"),
            entropy_curve=dict(details.get("entropy_curve", ())),
        )
        return add_selection_score(result, len(self._store.corpus), self.references.document_count)

    def _diagnose_unfinished_training(self, records: list[ConfigurationRecord]) -> list[Diagnostic]:
        if missing_count := sum(len(record.missing_seeds) for record in records):
            template = "The scores omit planned runs that are not trained yet: {count:,}. {command:sweep} trains them."
            return [Diagnostic("missing_runs", template, count=missing_count)]
        if self._store.state.has_unfinished_search():
            return [Diagnostic("unfinished_search", "The search is not finished. {command:sweep} continues it.")]
        return []
