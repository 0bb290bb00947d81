"""Tasks on a dask.distributed cluster. Its workers need topicsound, but no access to the study's directory."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import dask
import distributed

from topicsound._internal.parallel import ProgressCallback, WorkCallback
from topicsound._internal.resources import get_available_memory
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.execution.dask_session import DaskSession
from topicsound.execution.dask_workers import WorkerCapacity, query_worker_capacities
from topicsound.execution.resources import count_tasks_within_memory

_MAX_CONCURRENT_TASKS = 512
_POLL_INTERVAL_SECONDS = 0.2


@dataclass(frozen=True)
class DaskExecutor:
    """An `Executor` whose `scheduler` is an address or a ``distributed.Client``. `jobs` limits the running tasks."""

    scheduler: Any
    jobs: int | None = None
    device: str = "cpu"
    on_progress: ProgressCallback | None = None
    _session: DaskSession | None = None

    is_local = False

    def __post_init__(self) -> None:
        # Given an empty address, Dask would start a local cluster.
        is_address = isinstance(self.scheduler, str) and self.scheduler.strip()
        if not is_address and not isinstance(self.scheduler, distributed.Client):
            message = Message(
                "{param:scheduler} is {value!r}; expected an address such as tcp://127.0.0.1:8786, or a Client.",
                value=self.scheduler,
            )
            raise InputError(message, parameter="scheduler")

    @contextmanager
    def connect(self) -> Iterator[DaskExecutor]:
        with ExitStack() as stack:
            # Tasks carry checkpoints and runs, so large task graphs are expected.
            stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}))
            yield replace(self, _session=DaskSession(self.scheduler, stack))

    @property
    def session(self) -> DaskSession:
        assert self._session, "tasks run only inside connect()"
        return self._session

    def check_device(self) -> None:
        """The device belongs to the workers, where a task fails if it is missing."""

    def count_cores(self) -> int:
        return self.jobs or min(_MAX_CONCURRENT_TASKS, sum(worker.thread_count for worker in self._wait_for_workers()))

    def compute_max_concurrency(self, task_bytes: int, description: str, hint: str) -> int:
        workers = self._wait_for_workers()
        largest_bytes = max(worker.task_bytes for worker in workers)
        count_tasks_within_memory(task_bytes, largest_bytes, f"{description} on the largest worker", hint)
        slot_count = sum(min(worker.thread_count, worker.task_bytes // max(1, task_bytes)) for worker in workers)
        # This process holds the arguments and the result of each running task, about a tenth of its peak.
        local_limit = get_available_memory() // max(1, task_bytes // 10)
        return max(1, min(self.jobs or slot_count, _MAX_CONCURRENT_TASKS, local_limit))

    def broadcast(self, value: object) -> None:
        self.session.broadcast(value)

    def run_task[Result](self, task: Callable[..., Result], *arguments: Any, on_work: WorkCallback) -> Result:
        future = self.session.submit_task(task, arguments)
        try:
            while not future.done():
                on_work(0)  # raises if the task should be cancelled
                self.session.monitor.check_progress(self.session.client)
                if self.session.monitor.is_task_blocked(future.key):
                    # Dask may leave it on the paused worker, but assigns new tasks only to running workers.
                    future.release()
                    future = self.session.submit_task(task, arguments)
                with suppress(TimeoutError):
                    future.exception(timeout=_POLL_INTERVAL_SECONDS)
            result, work = future.result()
        except CancelledError as error:
            if not future.cancelled():
                raise
            raise ConnectionError(f"The cluster cancelled a task ({error})") from None
        finally:
            future.release()
        on_work(work)
        return result

    def _wait_for_workers(self) -> list[WorkerCapacity]:
        """Wait for at least one worker, since a batch system may still have them queued."""
        while True:
            self.session.monitor.check_progress(self.session.client)
            if workers := query_worker_capacities(self.session.client):
                return workers
            if self.on_progress:
                self.on_progress("Waiting for the cluster's workers", 0)
            time.sleep(_POLL_INTERVAL_SECONDS)
