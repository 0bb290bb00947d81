"""Nested parallel loops that share a fixed number of cores.

`use_cores` activates a pool on the calling thread, and its tasks inherit it. Without a pool, every loop is serial.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from itertools import batched
from typing import Any, Self

lazy from threadpoolctl import threadpool_limits

_THREADS_PER_CORE = 8  # a thread that waits for its subtasks holds no core
_MAX_CONCURRENT_BYTES = 2_000_000_000
_BLOCK_ROW_COUNT = 2048

_current_pool: ContextVar[TaskPool | None] = ContextVar("task_pool", default=None)


class TaskPool:
    """At most `core_count` threads run tasks at any time, however deeply their loops are nested."""

    def __init__(self, core_count: int) -> None:
        self.core_count = core_count
        self._cores = threading.Semaphore(core_count)
        self._executor = ThreadPoolExecutor(_THREADS_PER_CORE * core_count)
        self._is_closed = False

    def __enter__(self) -> Self:
        # One BLAS thread per task fixes the order of summation, so the number of cores changes no result.
        self._blas_limits = threadpool_limits(1)
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_closed = True
        self._executor.shutdown(wait=False, cancel_futures=True)
        self._blas_limits.restore_original_limits()

    @contextmanager
    def acquire_core(self) -> Iterator[None]:
        """Wait for a free core, and activate the pool on this thread."""
        with self._cores, _current_pool.set(self):
            yield

    @contextmanager
    def release_core(self) -> Iterator[None]:
        """Make this thread's core available while the thread waits."""
        self._cores.release()
        yield
        self._cores.acquire()

    def run_calls(self, calls: list[Callable[[], Any]], max_threads: int) -> list[Any]:
        """Run `calls` on this thread, which must hold a core, and on the cores that are or become free."""
        futures: list[Future[Any]] = [Future() for _ in calls]
        indices = iter(range(len(calls)))
        has_failed = False

        def run_remaining_calls() -> None:
            nonlocal has_failed
            for index in indices:
                try:
                    if has_failed or self._is_closed:
                        raise CancelledError
                    futures[index].set_result(calls[index]())
                except BaseException as error:
                    has_failed = True
                    futures[index].set_exception(error)
                    if isinstance(error, KeyboardInterrupt) and threading.current_thread() is threading.main_thread():
                        raise  # without waiting for the other threads

        def run_worker() -> None:
            with self.acquire_core():
                run_remaining_calls()

        for _ in range(min(len(calls), max_threads, self.core_count) - 1):
            self._executor.submit(run_worker)
        run_remaining_calls()
        if not all(future.done() for future in futures):
            with self.release_core():
                wait(futures)
        errors = [error for future in futures if (error := future.exception())]
        if errors:
            raise min(errors, key=lambda error: isinstance(error, CancelledError))
        results = [future.result() for future in futures]
        futures.clear()  # a worker that still waits for a core must not keep the arguments and the results alive
        calls.clear()
        return results


@contextmanager
def use_cores(core_count: int) -> Iterator[None]:
    """Run the loops within this context on `core_count` cores. An active pool takes precedence."""
    if has_task_pool():
        yield
        return
    with TaskPool(core_count) as pool, pool.acquire_core():
        yield


def release_core() -> AbstractContextManager[None]:
    """Get the context in which this thread waits for another without holding a core of the active pool."""
    return pool.release_core() if (pool := _current_pool.get()) else nullcontext()


def has_task_pool() -> bool:
    return _current_pool.get() is not None


def map_tasks[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], *, max_threads: int | None = None
) -> list[Result]:
    """Call `function` with each item, and return the results in order. An exception cancels the pending calls."""
    if (pool := _current_pool.get()) is None:
        return list(map(function, items))
    return pool.run_calls([partial(function, item) for item in items], max_threads or pool.core_count)


def iterate_tasks[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], task_bytes: float
) -> Iterator[Result]:
    """Yield the results of `map_tasks` in batches of bounded memory. `task_bytes` is the peak memory of one call."""
    pool = _current_pool.get()
    batch_size = min(pool.core_count, count_concurrent_tasks(task_bytes)) if pool else 1
    for batch in batched(items, batch_size, strict=False):
        results = map_tasks(function, batch)
        while results:
            yield results.pop(0)


def count_concurrent_tasks(task_bytes: float) -> int:
    """Count the tasks with a peak memory of `task_bytes` that one loop may run at once."""
    return max(1, int(_MAX_CONCURRENT_BYTES // max(task_bytes, 1)))


def map_row_blocks[Result](function: Callable[[slice], Result], row_count: int) -> list[Result]:
    """Call `function` with consecutive ranges of rows, which do not depend on the number of cores."""
    return map_tasks(function, (slice(row, row + _BLOCK_ROW_COUNT) for row in range(0, row_count, _BLOCK_ROW_COUNT)))


def run_concurrently(*functions: Callable[[], Any]) -> list[Any]:
    """Call independent functions, and return their results. Pass the slowest first."""
    return map_tasks(lambda function: function(), functions)
