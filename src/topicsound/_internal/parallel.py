"""Independent tasks on threads. The kernels release the GIL, so threads use every core."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait

from topicsound._internal.resources import count_usable_cores
from topicsound._internal.task_pool import has_task_pool, map_tasks
from topicsound.validation import validate_integer

MAX_JOBS = 1024
_POLL_INTERVAL_SECONDS = 0.2

WorkCallback = Callable[[float], None]
"""A task calls this with each amount of work that it completes. It raises `CancelledError` to stop the task."""

ProgressCallback = Callable[[str, float], None]
"""Receives the name of a stage and its completed fraction, from 0 to 1."""


def resolve_job_count(jobs: int | None) -> int:
    """Validate `jobs`, or count the usable cores if it is None."""
    return count_usable_cores() if jobs is None else validate_integer("jobs", jobs, 1, MAX_JOBS)


def map_threads[Item, Result](
    task: Callable[[Item, WorkCallback], Result],
    items: Iterable[Item],
    jobs: int | None,
    on_total_work: Callable[[float], None] | None = None,
) -> list[Result]:
    """Run `task` on each item, and return the results in order.

    `on_total_work` receives the work completed so far, several times a second, on the calling thread. An exception
    or Ctrl-C stops the running tasks at their next `WorkCallback` call, and cancels the pending ones. Without
    `on_total_work`, the tasks share the cores of an active `TaskPool`.
    """
    if has_task_pool() and not on_total_work:
        return map_tasks(lambda item: task(item, lambda work: None), items, max_threads=jobs)
    cancelled = threading.Event()
    lock = threading.Lock()
    total_work = 0.0

    def add_work(work: float) -> None:
        nonlocal total_work
        if cancelled.is_set():
            raise CancelledError
        with lock:
            total_work += work

    pool = ThreadPoolExecutor(resolve_job_count(jobs))
    wait_for_workers = True
    try:
        futures = [pool.submit(task, item, add_work) for item in items]
        pending = set(futures)
        while pending:
            finished, pending = wait(pending, timeout=_POLL_INTERVAL_SECONDS, return_when=FIRST_EXCEPTION)
            for future in finished:
                future.result()
            if on_total_work:
                on_total_work(total_work)
        return [future.result() for future in futures]
    except KeyboardInterrupt:
        wait_for_workers = False  # a task may be far from its next callback, and all of its writes are atomic
        raise
    finally:
        cancelled.set()
        pool.shutdown(wait=wait_for_workers, cancel_futures=True)
