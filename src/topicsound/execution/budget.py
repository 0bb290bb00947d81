"""A time limit on training."""

import math
import time
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Budget:
    """A duration that starts when the object is created."""

    seconds: float = math.inf
    start_time: float = field(default_factory=time.monotonic)

    @property
    def is_limited(self) -> bool:
        return math.isfinite(self.seconds)

    def can_afford(self, work: float, completed_work: float) -> bool:
        """Whether `work` would end within the budget, at the throughput with which `completed_work` was done."""
        if not completed_work:
            return True
        elapsed_seconds = time.monotonic() - self.start_time
        return elapsed_seconds * (1 + work / completed_work) <= self.seconds
