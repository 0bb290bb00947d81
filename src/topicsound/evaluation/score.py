"""The value of one metric for one configuration."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from topicsound.diagnostics import deserialize_message, serialize_message


@dataclass(frozen=True)
class Score:
    """A value with its standard error over seeds, or the `reason` why the metric is undefined."""

    value: float | None = None
    by_seed: list[float] | None = None
    standard_error: float = 0.0
    reason: str | None = None

    @classmethod
    def from_seed_values(cls, values: Iterable[float], runs_per_term: int = 1) -> Score:
        """Average one value per seed.

        If each value is itself a mean over pairs or triples of runs, the standard error is `runs_per_term` (2 or 3)
        times larger, as for a U-statistic.
        """
        by_seed = [float(value) for value in values]
        standard_deviation = statistics.stdev(by_seed) if len(by_seed) > 1 else 0.0
        return cls(statistics.fmean(by_seed), by_seed, runs_per_term * standard_deviation / math.sqrt(len(by_seed)))

    def to_json(self) -> dict[str, Any]:
        reason = None if self.reason is None else serialize_message(self.reason)
        return {"value": self.value, "by_seed": self.by_seed, "standard_error": self.standard_error, "reason": reason}

    @classmethod
    def from_json(cls, contents: dict[str, Any]) -> Score:
        reason = None if contents["reason"] is None else deserialize_message(contents["reason"])
        return cls(contents["value"], contents["by_seed"], contents["standard_error"], reason)
