"""Progress on standard error: a bar in a terminal, and an occasional line in a log."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, Task, TaskProgressColumn, TextColumn, TimeRemainingColumn

from topicsound._internal.parallel import ProgressCallback

_LOG_INTERVAL_SECONDS = 10
_SPEED_WINDOW_SECONDS = 60


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class ProgressReporter:
    """A `ProgressCallback` that shows each stage as a Rich task, or logs it if the display is disabled."""

    def __init__(self, display: Progress) -> None:
        self._display = display
        self._next_log_time = 0.0

    def __call__(self, stage: str, fraction: float) -> None:
        display = self._display
        if not display.tasks or display.tasks[-1].description != stage:
            display.add_task(stage, total=1)
            self._next_log_time = 0.0
        task = display.tasks[-1]
        display.update(task.id, completed=1 if math.isclose(fraction, 1, abs_tol=1e-6) else fraction)
        if display.disable:
            self._log_task(task)

    def _log_task(self, task: Task) -> None:
        """Log a stage when it starts, at intervals, and once when it ends."""
        now = time.monotonic()
        if self._next_log_time == math.inf or (now < self._next_log_time and not task.finished):
            return
        remaining = f", about {format_duration(task.time_remaining)} left" if task.time_remaining else ""
        self._display.console.print(f"{task.description}: {task.completed:.0%}{remaining}")
        self._next_log_time = math.inf if task.finished else now + _LOG_INTERVAL_SECONDS


@contextmanager
def show_progress() -> Iterator[ProgressCallback]:
    console = Console(stderr=True, markup=False, highlight=False)
    display = Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        console=console,
        disable=not console.is_terminal,
        redirect_stdout=False,
        speed_estimate_period=_SPEED_WINDOW_SECONDS,
    )
    with nullcontext() if display.disable else display:
        yield ProgressReporter(display)
