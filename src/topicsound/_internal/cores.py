"""The division of cores among concurrent runs, each of which can use several."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from topicsound._internal.parallel import resolve_job_count
from topicsound._internal.resources import count_usable_cores

_current_lease: ContextVar[CoreLease | None] = ContextVar("core_lease", default=None)


class CorePool:
    """Cores that the runs in progress divide equally. When a run ends, the others receive its cores."""

    def __init__(self, core_count: int) -> None:
        self.core_count = core_count
        self._leases: list[CoreLease] = []
        self._lock = threading.Lock()

    @classmethod
    def create(cls, jobs: int | None) -> CorePool:
        """Create a pool of `jobs` cores, or of fewer if the process lacks them."""
        return cls(min(resolve_job_count(jobs), count_usable_cores()))

    @contextmanager
    def acquire_lease(self) -> Iterator[CoreLease]:
        """Register a run on this thread, where `get_core_lease` then returns its lease."""
        with ThreadPoolExecutor(self.core_count) as executor:
            lease = CoreLease(executor)
            with self._lock:
                self._leases.append(lease)
                self._divide_cores()
            try:
                with _current_lease.set(lease):
                    yield lease
            finally:
                with self._lock:
                    self._leases.remove(lease)
                    self._divide_cores()

    def _divide_cores(self) -> None:
        for index, lease in enumerate(self._leases):
            quotient, remainder = divmod(self.core_count, len(self._leases))
            lease.thread_count = max(1, quotient + (index < remainder))


class CoreLease:
    """The worker threads of one run.

    Attributes
    ----------
    thread_count
        The number of threads that the run may use now, including its own. It changes at any time.
    worker_seconds
        The CPU time of the finished tasks of the worker threads.
    """

    def __init__(self, executor: ThreadPoolExecutor | None = None) -> None:
        self.thread_count = 1
        self.worker_seconds = 0.0
        self._executor = executor
        self._lock = threading.Lock()

    def submit_task(self, task: Callable[..., Any], *arguments: Any) -> Future[None]:
        """Start `task` on a worker thread. `thread_count` must have exceeded 1."""

        def run_timed_task() -> None:
            start = time.thread_time()
            task(*arguments)
            with self._lock:
                self.worker_seconds += time.thread_time() - start

        assert self._executor
        return self._executor.submit(run_timed_task)

    def map_indices[Result](self, task: Callable[[int], Result], count: int) -> list[Result]:
        """Call `task` with each index below `count`, on this thread and the worker threads, and return the results."""
        indices = iter(range(count))
        results: dict[int, Result] = {}

        def run_remaining_tasks() -> None:
            for index in indices:
                results[index] = task(index)

        futures = [self.submit_task(run_remaining_tasks) for _ in range(min(self.thread_count, count) - 1)]
        run_remaining_tasks()
        for future in futures:
            if not future.cancel():
                future.result()
        return [results[index] for index in range(count)]


def get_core_lease() -> CoreLease:
    """Get the lease of the run on this thread. Outside a pool, as on a cluster's worker, it has one core."""
    return _current_lease.get() or CoreLease()
