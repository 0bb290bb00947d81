"""The unit of scoring: one group of metrics for one configuration, which is also one entry of the score cache."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from topicsound._internal.parallel import WorkCallback
from topicsound._internal.task_pool import map_tasks
from topicsound.errors import UndefinedScoreError
from topicsound.evaluation.graph_builder import GraphBuilder, share_graphs
from topicsound.evaluation.references import Reference
from topicsound.evaluation.registry import METRICS
from topicsound.evaluation.run_set import RunSet
from topicsound.evaluation.score import Score
from topicsound.evaluation.spec import MetricGroup, ScoreDetails
from topicsound.models.fit import Fit
from topicsound.storage.records import ConfigurationRecord

_FIRST_VERSION = 1


@dataclass(frozen=True)
class TaskResult:
    """Scores by metric name, with the version of each metric that computed them."""

    scores: dict[str, Score]
    versions: dict[str, int]
    details: ScoreDetails

    def merge(self, newer: TaskResult) -> TaskResult:
        return TaskResult(self.scores | newer.scores, self.versions | newer.versions, self.details | newer.details)

    def to_json(self) -> dict[str, Any]:
        scores = {name: score.to_json() for name, score in self.scores.items()}
        return {"scores": scores, "versions": self.versions, **self.details}

    @classmethod
    def from_json(cls, entry: dict[str, Any] | None) -> TaskResult:
        """Load a cache entry, which may be missing, without the scores of other metric versions."""
        details = dict(entry or {})
        stored_versions = details.pop("versions", {})
        scores = {
            name: Score.from_json(score)
            for name, score in details.pop("scores", {}).items()
            if name in METRICS and stored_versions.get(name, _FIRST_VERSION) == METRICS[name].version
        }
        return cls(scores, {name: METRICS[name].version for name in scores}, cast(ScoreDetails, details))


@dataclass(eq=False)
class ScoringTask:
    """`result` starts with the cached scores, and receives the missing ones."""

    record: ConfigurationRecord
    group: MetricGroup
    reference_name: str | None
    cache_key: list[Any]
    result: TaskResult

    def list_missing_metrics(self) -> list[str]:
        return [name for name, spec in METRICS.items() if spec.group is self.group and name not in self.result.scores]


class MetricRequest(NamedTuple):
    """The missing metrics of one `ScoringTask`, and their inputs other than the runs."""

    metric_names: list[str]
    graph_builder: GraphBuilder
    reference: Reference | None


def batch_tasks(tasks: Sequence[ScoringTask]) -> list[list[ScoringTask]]:
    """Combine the tasks that need the graphs of the same runs. Every other task is a batch by itself."""
    batches: dict[object, list[ScoringTask]] = {}
    for task in tasks:
        needs_graphs = task.group in (MetricGroup.GRAPHS, MetricGroup.REFERENCE)
        batches.setdefault((task.record.key, task.record.trained_seeds) if needs_graphs else task, []).append(task)
    return list(batches.values())


def compute_metrics(fits: list[Fit], requests: list[MetricRequest], on_work: WorkCallback) -> list[TaskResult]:
    """Compute a batch on an executor. The work that it reports sums to the number of runs."""
    remaining_work = float(len(fits))
    lock = threading.Lock()

    def report_work(work: float) -> None:
        nonlocal remaining_work
        with lock:
            work = min(work, remaining_work)
            remaining_work -= work
            on_work(work)

    def report_graph(work: float) -> None:
        report_work(work / len(requests))

    def evaluate_request(index: int) -> TaskResult:
        runs = RunSet(fits, builders[index], requests[index].reference, report_graph)
        return _evaluate_metrics(requests[index].metric_names, runs)

    builders = share_graphs([request.graph_builder for request in requests], fits, report_graph)
    results = map_tasks(evaluate_request, range(len(requests)))
    report_work(remaining_work)
    return results


def _evaluate_metrics(metric_names: list[str], runs: RunSet) -> TaskResult:
    specs = [METRICS[name] for name in metric_names]
    # The memory estimate of the other groups allows for only one metric's graphs or models at a time.
    max_threads = None if specs[0].group is MetricGroup.RUNS else 1
    results = map_tasks(lambda spec: spec.evaluate(runs), specs, max_threads=max_threads)
    scores = dict(zip(metric_names, results, strict=True))
    details: ScoreDetails = {}
    if specs[0].group is MetricGroup.RUNS:
        fits = runs.fits
        details = {"traces": [fit.trace.tolist() for fit in fits], "converged": all(fit.converged for fit in fits)}
    for spec in specs:
        if spec.compute_details:
            with suppress(UndefinedScoreError):
                details |= spec.compute_details(runs)
    return TaskResult(scores, {spec.name: spec.version for spec in specs}, details)
