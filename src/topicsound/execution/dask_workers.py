"""The memory and the state of a Dask cluster's workers."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import dask
from dask.utils import format_time, parse_timedelta

from topicsound.execution.resources import INTERPRETER_BYTES

PAUSED_TIMEOUT_SECONDS = 60.0
REFRESH_INTERVAL_SECONDS = 2.0
_NO_WORKERS_TIMEOUT_KEY = "distributed.scheduler.no-workers-timeout"
_DEFAULT_NO_WORKERS_TIMEOUT = "24h"  # a batch system may keep the workers queued for hours
_UNLIMITED_BYTES = 2**62


class WorkerCapacity(NamedTuple):
    thread_count: int
    task_bytes: int
    """The memory that the worker's tasks can use before Dask pauses or terminates it."""


def query_worker_capacities(client: Any) -> list[WorkerCapacity]:
    """Query each worker, since its memory thresholds come from the configuration of its own machine."""

    # A local function is pickled by value, so it also runs on a worker with another version of topicsound.
    def get_limits(dask_worker: Any) -> tuple[int, float | None]:
        manager = dask_worker.memory_manager
        terminate_fraction = dask_worker.nanny and dask.config.get("distributed.worker.memory.terminate")
        fraction = min(manager.memory_pause_fraction or 1, terminate_fraction or 1)
        return dask_worker.state.nthreads, manager.memory_limit and manager.memory_limit * fraction

    with _translate_connection_errors():
        responses = client.run(get_limits, on_error="return")
    capacities = []
    for response in responses.values():
        if isinstance(response, OSError):  # the worker has left the cluster
            continue
        if isinstance(response, BaseException):
            raise response
        thread_count, threshold = response
        task_bytes = max(0, int(threshold) - INTERPRETER_BYTES) if threshold else _UNLIMITED_BYTES
        capacities.append(WorkerCapacity(thread_count, task_bytes))
    return capacities


@contextmanager
def _translate_connection_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConnectionError(f"The Dask scheduler does not respond ({error})") from None


class WorkerMonitor:
    """Detects a cluster that cannot make progress. All threads share one query per `REFRESH_INTERVAL_SECONDS`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._refresh_time = -float("inf")
        self._blocked_keys: set[str] = set()
        self._no_workers_since: float | None = None
        self._all_paused_since: float | None = None

    def check_progress(self, client: Any) -> None:
        """Raise a `ConnectionError` if the client is closed, or no worker has been usable within the timeout."""
        if client.status not in ("running", "connecting"):
            raise ConnectionError("The connection to the Dask scheduler is closed")
        with self._lock, _translate_connection_errors():
            now = time.monotonic()
            if client.status == "running" and now - self._refresh_time >= REFRESH_INTERVAL_SECONDS:
                self._refresh_state(client, now)
            no_workers_since, all_paused_since = self._no_workers_since, self._all_paused_since
        timeout = parse_timedelta(dask.config.get(_NO_WORKERS_TIMEOUT_KEY, None) or _DEFAULT_NO_WORKERS_TIMEOUT)
        if no_workers_since is not None and now - no_workers_since > timeout:
            raise ConnectionError(
                f"The cluster has had no worker for {format_time(timeout)}. "
                f"Start a worker, or raise Dask's setting {_NO_WORKERS_TIMEOUT_KEY}"
            )
        if all_paused_since is not None and now - all_paused_since > PAUSED_TIMEOUT_SECONDS:
            raise ConnectionError(
                f"Every worker has been paused and idle for {format_time(PAUSED_TIMEOUT_SECONDS)}, because its memory "
                "use exceeds distributed.worker.memory.pause. Restart the workers with a higher memory limit"
            )

    def is_task_blocked(self, key: str) -> bool:
        """Return whether the task was assigned to a paused and idle worker at the last query."""
        return key in self._blocked_keys

    def _refresh_state(self, client: Any, now: float) -> None:
        workers = client.scheduler_info(n_workers=-1).get("workers", {})
        # A paused worker finishes its running tasks, and may resume when they release their memory.
        blocked_addresses = [
            address
            for address, worker in workers.items()
            if worker["status"] == "paused" and not worker["metrics"].get("task_counts", {}).get("executing")
        ]
        keys_by_address = client.processing() if blocked_addresses else {}
        self._blocked_keys = {key for address in blocked_addresses for key in keys_by_address.get(address, ())}
        is_all_paused = bool(workers) and len(blocked_addresses) == len(workers)
        self._no_workers_since = None if workers else self._no_workers_since or now
        self._all_paused_since = (self._all_paused_since or now) if is_all_paused else None
        self._refresh_time = now
