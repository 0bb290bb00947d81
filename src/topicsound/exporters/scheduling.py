"""The order in which an export's files are computed and written."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from threading import Event
from typing import Any

from topicsound._internal.task_pool import map_tasks
from topicsound.errors import InputError

type Task = Callable[[], None]

_GRAPH_ERRORS = (MemoryError, InputError, OSError)


def run_export_tasks(
    table_groups: Sequence[Sequence[Task]], graph_builders: Mapping[str, Callable[[], Task]], *, is_concurrent: bool
) -> dict[str, BaseException]:
    """Run the tasks of each of `table_groups` in order, and meanwhile build the graphs. Return the graphs' errors.

    A builder returns the task that writes its graph. Those tasks run concurrently, and only after all tables
    are written. The builders run on the calling thread, where Ctrl-C interrupts them. Unless `is_concurrent`,
    each builder waits until all earlier files are written.
    """
    is_cancelled = Event()

    def write_tables(tasks: Sequence[Task]) -> None:
        for task in tasks:
            if not is_cancelled.is_set():
                task()

    def write_graph(task: Task) -> None:
        tables_future.result()
        if not is_cancelled.is_set():
            task()

    errors: dict[str, BaseException] = {}
    graph_futures: dict[str, Future[None]] = {}
    with _open_pool(1 + len(graph_builders), is_cancelled) as pool:
        # The copied context has the caller's task pool.
        tables_future: Future[Any] = pool.submit(copy_context().run, map_tasks, write_tables, table_groups)
        for name, build_graph in graph_builders.items():
            if not is_concurrent:
                wait([tables_future, *graph_futures.values()])
            if tables_future.done():
                tables_future.result()
            with _record_graph_error(errors, name):
                graph_futures[name] = pool.submit(write_graph, build_graph())
        tables_future.result()
        for name, future in graph_futures.items():
            with _record_graph_error(errors, name):
                future.result()
    return {name: errors[name] for name in graph_builders if name in errors}


@contextmanager
def _open_pool(thread_count: int, is_cancelled: Event) -> Iterator[ThreadPoolExecutor]:
    """Set `is_cancelled` on exit, and then wait for the running tasks, so that no file is written after it."""
    with ThreadPoolExecutor(thread_count) as pool:
        try:
            yield pool
        finally:
            is_cancelled.set()


@contextmanager
def _record_graph_error(errors: dict[str, BaseException], name: str) -> Iterator[None]:
    try:
        yield
    except _GRAPH_ERRORS as error:
        errors[name] = error.with_traceback(None)  # the frames would keep the graph's arrays in memory
