"""The declaration of a metric."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, TypedDict

from topicsound.errors import UndefinedScoreError
from topicsound.evaluation.run_set import RunSet
from topicsound.evaluation.score import Score


class MetricGroup(StrEnum):
    """The inputs that a metric depends on. A configuration's metrics of one group are computed in one task.

    The values are part of the cache keys.
    """

    RUNS = "topics"
    """The runs alone."""
    GRAPHS = "variability"
    """The runs' semantic graphs."""
    REFERENCE = "rgs"
    """The runs' graphs and a reference graph. It is computed once for each reference."""
    RETRAINING = "perplexity"
    """New runs on a part of the corpus. It is computed only on request."""
    DERIVED = "derived"
    """The configuration's other scores. The evaluator derives it whenever it collects them."""


class ScoreDetails(TypedDict, total=False):
    """JSON values that accompany the scores. `ConfigurationScores` describes them."""

    traces: list[list[list[float]]]
    converged: bool
    entropy_curve: list[tuple[int, float]]
    edges: list[int] | None
    shuffled: float | None


@dataclass(frozen=True, kw_only=True)
class MetricSpec:
    """Everything that the evaluator, the terminal, the JSON output, the exports and the report need of a metric.

    Attributes
    ----------
    name
        The key in JSON and the column in exported tables.
    label, description
        The title and the caption of its figure in the report.
    direction
        Whether higher or lower values are better.
    compute
        A module-level function. It raises `UndefinedScoreError` where the metric has no value. A derived metric
        has none.
    version
        Increment it when `compute` or `compute_details` would give another value. Only this metric is recomputed.
    short_label, format
        Its column in the table of scores, and the format specification of its values. Without a short label, the
        table omits it.
    ranks_configurations
        Whether to report which configuration this metric alone would select.
    depends_on_seed_count
        Whether its values are comparable only between configurations with equally many seeds.
    compute_details
        Further results that the report shows. They are omitted if it raises `UndefinedScoreError`.
    """

    name: str
    label: str
    description: str
    direction: Literal["higher", "lower"]
    compute: Callable[[RunSet], Score] | None
    version: int = 1
    group: MetricGroup = MetricGroup.RUNS
    short_label: str | None = None
    format: str = ".3f"
    ranks_configurations: bool = True
    depends_on_seed_count: bool = False
    compute_details: Callable[[RunSet], ScoreDetails] | None = None

    def evaluate(self, runs: RunSet) -> Score:
        """Compute the score, or a score that holds the reason why there is none."""
        assert self.compute
        try:
            return self.compute(runs)
        except UndefinedScoreError as error:
            return Score(reason=error.message)
