"""The timer of `steps.py`, which measures a step's Python call, its command and its peer."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from harness import format_speed_up, measure_cli_command, measure_wall_time

from topicsound.models.trainable import TrainableModel

N_TOPICS = 50
SEED_COUNT = 3

_MIN_REPEATED_SECONDS = 0.2


class Peer(NamedTuple):
    name: str
    function: Callable[[], Any]


class StepResults(NamedTuple):
    """The return values of a step's Python call and of its peer."""

    result: Any
    peer_result: Any


@dataclass(frozen=True)
class StepTimer:
    """Times the steps on one input file."""

    directory: Path
    iterations: int
    is_warm_up: bool
    cells: dict[tuple[str, str], str] = field(default_factory=dict)
    """The formatted timings, by the names of the step and of its peer."""

    @property
    def records_path(self) -> Path:
        return self.directory / "records.csv"

    @property
    def new_records_path(self) -> Path:
        return self.directory / "new_records.csv"

    def copy_study(self, path: Path) -> Path:
        """Copy a study, so that a call and a command do not reuse each other's work."""
        return shutil.copytree(path, Path(tempfile.mkdtemp(dir=self.directory), "study"))

    def time_step(
        self,
        name: str,
        function: Callable[[], Any],
        *command: object,
        peer: Peer | None = None,
        is_stateless: bool = False,
    ) -> StepResults:
        """Time `function`, `command` and `peer`. If `is_stateless`, the fastest of repeated calls counts."""
        seconds, result = _measure_fastest_call(function, is_stateless)
        parts = [f"{seconds:.2g}" if seconds < 1 else f"{seconds:.1f}"]
        if command and not self.is_warm_up:
            parts.append(f"{measure_cli_command(*command).seconds:.1f}")
        cell = " / ".join(parts)
        peer_result = None
        if peer:
            peer_seconds, peer_result = _measure_fastest_call(peer.function, is_stateless)
            cell += f", {format_speed_up(seconds, peer_seconds)}"
        self.cells[name, peer.name if peer else ""] = cell
        return StepResults(result, peer_result)


def build_sweep_command(study_path: Path, model: TrainableModel, seed_count: int) -> Sequence[object]:
    command = ["sweep", study_path, "--models", model.name, "--topics", model.n_topics]
    command += ["--iterations", model.iterations, "--seeds", seed_count]
    if hasattr(model, "alpha_sum"):
        command += ["--alpha-sum", model.alpha_sum]
    return [*command, "--plain"] if model.plain else command


def _measure_fastest_call(function: Callable[[], Any], is_stateless: bool) -> tuple[float, Any]:
    seconds, result = measure_wall_time(function)
    total_seconds = seconds
    while is_stateless and total_seconds < _MIN_REPEATED_SECONDS:
        repeated_seconds = measure_wall_time(function).seconds
        seconds = min(seconds, repeated_seconds)
        total_seconds += repeated_seconds
    return seconds, result
