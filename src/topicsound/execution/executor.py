"""The interface through which a study runs its training and scoring tasks."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from topicsound._internal.parallel import WorkCallback


class Executor(Protocol):
    """Runs tasks. A task is a module-level function whose last positional parameter is a `WorkCallback`."""

    @property
    def is_local(self) -> bool:
        """Whether tasks run in this process."""

    @property
    def device(self) -> str:
        """The device on which graphs are built."""

    def connect(self) -> AbstractContextManager[Executor]:
        """Get an executor that can run tasks until the context exits."""

    def check_device(self) -> None:
        """Raise an `InputError` if `device` is known to be unavailable."""

    def count_cores(self) -> int: ...

    def compute_max_concurrency(self, task_bytes: int, description: str, hint: str) -> int:
        """Compute how many tasks of this size can run at once.

        If not even one fits in memory, raise an `InputError` with the task's `description` and the `hint`.
        """

    def broadcast(self, value: object) -> None:
        """Declare a large object that many tasks receive, so that it is sent to each worker only once."""

    def run_task[Result](self, task: Callable[..., Result], *arguments: Any, on_work: WorkCallback) -> Result:
        """Run a task, and block until it returns."""
