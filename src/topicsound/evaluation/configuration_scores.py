"""All scores of one configuration."""

import statistics
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from topicsound.evaluation.score import Score
from topicsound.models.base import Model
from topicsound.models.trainable import TrainableModel

MAX_CONVERGED_GAIN = 0.001  # relative gain in log-likelihood over the last quarter of a plain run's iterations


class SelectionTerms(NamedTuple):
    """The parts of the selection score that are not metrics themselves."""

    cost: float
    base_topic_count: int
    """The number of topics up to which each one has the lower cost."""
    lift: float | None
    """RGS divided by its permutation baseline, or None if the score has no such factor."""


@dataclass(frozen=True)
class ConfigurationScores:
    """The scores of one configuration. ``result["c_npmi"]`` is a metric's value, or None if it is undefined.

    Attributes
    ----------
    seeds
        The order of every list that has one item per seed.
    scores
        By metric name. "rgs" is against the first reference.
    rgs_by_reference, shuffled_by_reference
        RGS and its permutation baseline, by reference name.
    traces
        For each seed, pairs of iteration and log-likelihood per token.
    converged
        Whether every run met its stopping criterion. Plain runs have none.
    exceeds_baseline
        Whether RGS against the first reference is clearly above that of shuffled metadata.
    edge_counts
        The size of each seed's graph, including ties.
    entropy_curve
        An approximation of the Rényi entropy at each smaller number of topics, from merging the runs' topics.
    """

    model: Model
    seeds: list[int]
    scores: dict[str, Score]
    rgs_by_reference: dict[str, Score]
    shuffled_by_reference: dict[str, float | None]
    traces: list[list[list[float]]]
    converged: bool = False
    exceeds_baseline: bool = False
    selection_terms: SelectionTerms | None = None
    edge_counts: list[int] | None = None
    entropy_curve: dict[int, float] = field(default_factory=dict)

    def __getitem__(self, metric: str) -> float | None:
        return self.scores[metric].value

    def has_score(self, metric: str) -> bool:
        return metric in self.scores and self[metric] is not None

    def get_score(self, metric: str) -> float:
        """Get the value of a metric that is known to be defined."""
        value = self[metric]
        assert value is not None
        return value

    @property
    def permutation_baseline(self) -> float | None:
        """The expected RGS against the first reference if its metadata were shuffled."""
        return next(iter(self.shuffled_by_reference.values()), None)

    @property
    def medoid_seed(self) -> int:
        """The seed whose graph is closest to those of the other seeds. Two seeds are equidistant, so then the first."""
        distances = self.scores["scale_free_variability"].by_seed or []
        return self.seeds[distances.index(min(distances))] if len(distances) > 2 else self.seeds[0]

    @property
    def final_gain(self) -> float | None:
        """The mean relative gain in log-likelihood over the last quarter of the iterations, if they were traced."""
        if any(len(trace) < 2 for trace in self.traces):
            return None
        return statistics.fmean(map(_compute_final_gain, self.traces))

    @property
    def still_rising(self) -> bool:
        """Whether training had not converged. A plain run has no stopping criterion, so its trace decides."""
        if not isinstance(self.model, TrainableModel) or self.converged:
            return False
        return not self.model.plain or self.final_gain is None or self.final_gain > MAX_CONVERGED_GAIN

    def to_row(self) -> dict[str, Any]:
        """Get the hyperparameters and one number for each metric."""
        return {
            **self.model.describe(),
            "seeds": len(self.seeds),
            **{name: score.value for name, score in self.scores.items()},
            "rgs_shuffled": self.permutation_baseline,
            "log_likelihood": statistics.fmean(trace[-1][1] for trace in self.traces),
            "still_rising": self.still_rising,
        }

    def to_dict(self) -> dict[str, Any]:
        """Get `to_row`, the values by seed and by reference, and the reasons for undefined scores, as JSON values."""
        by_seed = {name: score.by_seed for name, score in self.scores.items() if score.by_seed}
        return {
            **self.to_row(),
            **{f"{name}_reason": score.reason for name, score in self.scores.items() if score.reason},
            "rgs_by_reference": {name: score.value for name, score in self.rgs_by_reference.items()},
            "rgs_shuffled_by_reference": self.shuffled_by_reference,
            "renyi_approximation": {str(n_topics): value for n_topics, value in self.entropy_curve.items()},
            "by_seed": {"seed": self.seeds, **by_seed, "edges": self.edge_counts},
        }


def _compute_final_gain(trace: list[list[float]]) -> float:
    last_iteration, last_value = trace[-1]
    _, earlier_value = min(trace[:-1], key=lambda point: abs(point[0] - 0.75 * last_iteration))
    return (last_value - earlier_value) / abs(last_value)
