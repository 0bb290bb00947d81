"""The recording of a call's tree of tasks, with their CPU time and the part of it that holds the GIL. POSIX only."""

import contextvars
import ctypes
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numba
import numpy as np
from numba.extending import intrinsic
from task_schedule import Loop, Segment, Task

from topicsound._internal import cores, parallel
from topicsound._internal.task_pool import TaskPool
from topicsound.models.gibbs import cell_threads

BLOCK_OVERHEAD_TOKENS = 8
_SAMPLE_INTERVAL_SECONDS = 0.001
_MIN_SAMPLE_COUNT = 10  # a segment with fewer has the GIL fraction of all such segments at its location

_sample_counts = np.zeros(2, np.int64)  # without and with the GIL


@intrinsic
def _convert_to_pointer(typing_context: Any, address: Any) -> Any:
    pointer_type = numba.types.CPointer(numba.int64)
    return pointer_type(address), lambda context, builder, _, arguments: builder.inttoptr(
        arguments[0], context.get_value_type(pointer_type)
    )


_SAMPLE_COUNTS_ADDRESS = _sample_counts.ctypes.data
_get_thread_state = ctypes.CFUNCTYPE(ctypes.c_size_t)(("PyThreadState_GetUnchecked", ctypes.pythonapi))


@numba.cfunc("void(int32)")
def _count_sample(signal_number: int) -> None:
    """A signal handler in Python would always hold the GIL. A thread has a current thread state only while it does."""
    _convert_to_pointer(_SAMPLE_COUNTS_ADDRESS)[int(_get_thread_state() != 0)] += 1


@contextmanager
def _sample_gil() -> Iterator[None]:
    ctypes.CDLL(None).signal(signal.SIGPROF, ctypes.c_void_p(_count_sample.address))
    signal.setitimer(signal.ITIMER_PROF, _SAMPLE_INTERVAL_SECONDS, _SAMPLE_INTERVAL_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _locate_caller() -> str:
    """Name the innermost frame of the library that is not part of a thread pool."""
    frame: Any = sys._getframe()
    while frame and Path(frame.f_code.co_filename).parent.name in ("benchmarks", "_internal"):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}" if frame else "top level"


class Recorder:
    """Runs everything on the calling thread, and builds the tree of its tasks."""

    def __init__(self) -> None:
        self.root = Task()
        self._stack = [self.root]
        self._run_cell_tasks = cell_threads.run_cell_tasks
        self._cell_costs: dict[int, tuple[tuple[float, ...], ...]] = {}
        self._short_segments: defaultdict[str, list[tuple[Segment, np.ndarray]]] = defaultdict(list)
        self._start_segment()

    def finish(self) -> None:
        self._end_segment("the end")
        for pairs in self._short_segments.values():
            sample_counts = sum(counts for _, counts in pairs)
            for segment, _ in pairs:
                segment.gil_fraction = sample_counts[1] / sample_counts.sum() if sample_counts.any() else 1.0

    def _start_segment(self) -> None:
        self._start_time, self._start_counts = time.process_time(), _sample_counts.copy()

    def _end_segment(self, location: str) -> None:
        counts = _sample_counts - self._start_counts
        segment = Segment(location, time.process_time() - self._start_time, counts[1] / max(counts.sum(), 1))
        self._stack[-1].steps.append(segment)
        if counts.sum() < _MIN_SAMPLE_COUNT:
            self._short_segments[location].append((segment, counts))

    def _start_loop(self, thread_count: int) -> Callable[[Callable[[], Any]], Any]:
        """Return the function that runs one task of the loop."""
        location = _locate_caller()
        self._end_segment(f"before {location}")
        self._stack[-1].steps.append(loop := Loop(thread_count))
        self._start_segment()

        def run_task(call: Callable[[], Any]) -> Any:
            loop.tasks.append(task := Task())
            self._stack.append(task)
            try:
                return call()
            finally:
                self._end_segment(f"in {location}")
                self._stack.pop()
                self._start_segment()

        return run_task

    def run_calls(self, calls: list[Callable[[], Any]], max_threads: int) -> list[Any]:
        return list(map(self._start_loop(max_threads), calls))

    def create_pool(self, thread_count: int) -> Any:
        run_task = self._start_loop(thread_count)

        def submit(function: Callable[..., Any], *arguments: Any) -> Future:
            # A new thread has an empty context, and therefore no task pool.
            (future := Future()).set_result(run_task(lambda: contextvars.Context().run(function, *arguments)))
            return future

        return SimpleNamespace(submit=submit, shutdown=lambda **keywords: None)

    def map_indices(self, function: Callable[[int], Any], count: int) -> list[Any]:
        results, times = [], [time.process_time()]
        for index in range(count):
            results.append(function(index))
            times.append(time.process_time())
        self._stack[-1].lease_maps.append(np.diff(times).tolist())
        return results

    def run_round(self, tasks: Any, dense: Any, sparse: Any, thread: int, start_step: int, end_step: int) -> bool:
        """A round's measured time is divided among its cells by their numbers of tokens and blocks."""
        part_count = len(tasks.part_totals)
        if (key := id(tasks.cell_starts)) not in self._cell_costs:
            sizes = np.diff(tasks.schedule.block_starts[tasks.cell_starts] + BLOCK_OVERHEAD_TOKENS * tasks.cell_starts)
            self._cell_costs[key] = tuple(map(tuple, sizes.reshape(part_count, -1).tolist()))
        costs = self._cell_costs[key] if end_step - start_step > 1 else ((1.0,),) * part_count
        start = time.process_time()
        has_ended = self._run_cell_tasks(tasks, dense, sparse, thread, start_step, end_step)
        rounds = self._stack[-1].rounds
        rounds[costs] = rounds.get(costs, 0.0) + time.process_time() - start
        return has_ended


def record_call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Task:
    with ExitStack() as stack:
        stack.enter_context(_sample_gil())
        recorder = Recorder()
        for target, name, replacement in (
            (parallel, "ThreadPoolExecutor", recorder.create_pool),
            (TaskPool, "run_calls", recorder.run_calls),
            (cores, "count_usable_cores", lambda: 1),
            (cores.CoreLease, "map_indices", recorder.map_indices),
            (cell_threads, "run_cell_tasks", recorder.run_round),
        ):
            stack.enter_context(mock.patch.object(target, name, replacement))
        function(*arguments, **keywords)
        recorder.finish()
    return recorder.root
