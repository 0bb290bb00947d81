import threading
import time

import pytest

from topicsound._internal import task_pool
from topicsound._internal.task_pool import iterate_tasks, map_row_blocks, map_tasks, use_cores

TIMEOUT_SECONDS = 30


class ConcurrencyCounter:
    def __init__(self):
        self._lock = threading.Lock()
        self._active_count = self.max_count = 0

    def square(self, value):
        with self._lock:
            self._active_count += 1
            self.max_count = max(self.max_count, self._active_count)
        time.sleep(0.002)
        with self._lock:
            self._active_count -= 1
        return value**2


@pytest.mark.parametrize("core_count", [1, 2, 5])
def test_nested_loops_return_ordered_results_within_the_core_count(core_count):
    counter = ConcurrencyCounter()
    with use_cores(core_count):
        results = map_tasks(lambda count: map_tasks(counter.square, range(count)), range(9))
    assert results == [[value**2 for value in range(count)] for count in range(9)]
    assert counter.max_count <= core_count


def test_a_thread_that_waits_for_its_tasks_releases_its_core():
    outer_barrier, inner_barrier = (threading.Barrier(2, timeout=TIMEOUT_SECONDS) for _ in range(2))

    def run_outer_task(_):
        outer_barrier.wait()
        if threading.current_thread() is threading.main_thread():
            return []
        return map_tasks(lambda _: inner_barrier.wait(), range(2))

    with use_cores(2):
        assert sorted(map(sorted, map_tasks(run_outer_task, range(2)))) == [[], [0, 1]]


@pytest.mark.parametrize("core_count", [1, 3])
@pytest.mark.parametrize("error_class", [ValueError, KeyboardInterrupt])
def test_an_exception_cancels_the_pending_tasks(core_count, error_class):
    started = []

    def run_task(index):
        started.append(index)
        if index == 2:
            raise error_class("task 2")
        time.sleep(0.01)

    with pytest.raises(error_class, match="task 2"), use_cores(core_count):
        map_tasks(run_task, range(1000))
    assert len(started) < 1000


def test_large_tasks_run_in_smaller_batches():
    counter = ConcurrencyCounter()
    with use_cores(6):
        results = list(iterate_tasks(counter.square, range(11), task_pool._MAX_CONCURRENT_BYTES / 2))
    assert results == [value**2 for value in range(11)]
    assert counter.max_count <= 2


@pytest.mark.parametrize("row_count", [0, 1, 2048, 5000])
def test_row_blocks_cover_each_row_once(row_count):
    rows = range(row_count)
    assert [row for block in map_row_blocks(rows.__getitem__, row_count) for row in block] == list(rows)
