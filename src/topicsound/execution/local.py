"""Tasks on this process's threads."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from topicsound._internal.devices import check_device
from topicsound._internal.parallel import WorkCallback, resolve_job_count
from topicsound._internal.resources import get_available_memory
from topicsound.execution.resources import count_tasks_within_memory


@dataclass(frozen=True)
class LocalExecutor:
    """An `Executor` that runs each task on the calling thread."""

    jobs: int | None = None
    device: str = "cpu"

    is_local = True

    def connect(self) -> AbstractContextManager[LocalExecutor]:
        return nullcontext(self)

    def check_device(self) -> None:
        if self.device != "cpu":
            check_device(self.device, "Building a graph on a GPU")

    def count_cores(self) -> int:
        return resolve_job_count(self.jobs)

    def compute_max_concurrency(self, task_bytes: int, description: str, hint: str) -> int:
        return min(self.count_cores(), count_tasks_within_memory(task_bytes, get_available_memory(), description, hint))

    def broadcast(self, value: object) -> None:
        """Threads share memory, so there is nothing to send."""

    def run_task[Result](self, task: Callable[..., Result], *arguments: Any, on_work: WorkCallback) -> Result:
        return task(*arguments, on_work)
