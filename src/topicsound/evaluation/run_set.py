"""The input of a metric: the runs of one configuration, and the means to build their graphs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from topicsound._internal.cache import SharedCache
from topicsound._internal.parallel import WorkCallback
from topicsound._internal.task_pool import iterate_tasks
from topicsound.corpus.corpus import Corpus
from topicsound.errors import UndefinedScoreError
from topicsound.evaluation.graph_builder import GraphBuilder
from topicsound.evaluation.references import Reference
from topicsound.metrics.inputs import Graph
from topicsound.models.base import Model
from topicsound.models.fit import Fit, map_fits

_PEAK_BYTES_PER_EDGE = 50


@dataclass(frozen=True, eq=False)
class RunSet:
    """The runs of one configuration, in order of seed.

    `reference` is set for the metrics that compare with one; the graphs are then built on its documents. `on_work`
    receives progress in units of runs.
    """

    fits: list[Fit]
    graph_builder: GraphBuilder
    reference: Reference | None = None
    on_work: WorkCallback = lambda work: None
    _shared_results: SharedCache = field(default_factory=SharedCache)

    @property
    def corpus(self) -> Corpus:
        return self.fits[0].corpus

    @property
    def model(self) -> Model:
        return self.fits[0].model

    def map_runs[Result](self, function: Callable[[Fit], Result]) -> list[Result]:
        """Call `function` with each run, in parallel."""
        return list(map_fits(function, self.fits))

    def map_graphs[Result](self, function: Callable[[Graph], Result]) -> Iterator[Result]:
        """Call `function` with each run's semantic graph, in parallel. Only a few graphs exist at a time."""
        builder = self.graph_builder
        task_bytes = _PEAK_BYTES_PER_EDGE * builder.edge_budget
        for result in iterate_tasks(lambda fit: function(builder.build_graph(fit)), self.fits, task_bytes):
            self.on_work(1)
            yield result

    def iterate_graphs(self) -> Iterator[Graph]:
        """Build the runs' semantic graphs a few at a time."""
        return self.map_graphs(lambda graph: graph)

    def compute_once[Result](self, compute: Callable[[RunSet], Result]) -> Result:
        """Memoise an intermediate result that several metrics share, or its `UndefinedScoreError`."""

        def compute_or_capture_error() -> Result | UndefinedScoreError:
            try:
                return compute(self)
            except UndefinedScoreError as error:
                return error

        result = self._shared_results.get_or_compute(compute, compute_or_capture_error)
        if isinstance(result, UndefinedScoreError):
            raise result
        return result
