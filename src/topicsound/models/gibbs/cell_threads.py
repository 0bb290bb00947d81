"""The threads that run the kernel of `cells` for one chain."""

import time
from concurrent.futures import Future

from topicsound._internal.cores import CoreLease
from topicsound.models.gibbs.cells import THREAD_COUNT, CellTasks, SparseMemory, run_cell_tasks
from topicsound.models.gibbs.kernel import Workspace, allocate_workspace
from topicsound.models.gibbs.sparse_kernel import allocate_sparse_workspace
from topicsound.models.gibbs.topic_lists import TopicLists

_SLEEP_SECONDS = 2e-4
_MAX_SERIAL_ROUNDS = 64


class CellThreads:
    """Runs rounds on the calling thread, and on as many worker threads as the lease allows.

    A worker that has been idle for about the time of two cells leaves the kernel, and the next round starts it again.
    If the operating system suspends a worker within a cell, the calling thread sleeps. After a round that this delayed,
    it works alone for an exponentially growing number of rounds.
    """

    def __init__(self, lease: CoreLease, tasks: CellTasks, lists: TopicLists | None) -> None:
        self._lease = lease
        self._backoff_rounds = 0
        self._remaining_serial_rounds = 0
        self.tasks = tasks
        self.replace_tasks(tasks, lists)

    def replace_tasks(self, tasks: CellTasks, lists: TopicLists | None) -> None:
        """Continue with other arrays. The control and the progress of `tasks` must be new."""
        self.stop_workers()
        self.tasks = tasks
        self._lists = lists
        self._finished_steps = 0
        self._workspaces: list[tuple[Workspace | None, SparseMemory | None]] = []
        self._workers: dict[int, Future[None]] = {}

    def stop_workers(self) -> None:
        """Make the workers leave the kernel. It must be called between rounds."""
        self.tasks.control[THREAD_COUNT] = 1

    def run_round(self, step_count: int) -> None:
        thread_count = (
            1 if self._remaining_serial_rounds else min(self._lease.thread_count, len(self.tasks.part_totals))
        )
        steps = (self._finished_steps, self._finished_steps + step_count)
        start_time = time.perf_counter()
        slept_seconds = 0.0
        self._start_workers(thread_count)
        while not run_cell_tasks(self.tasks, *self._workspaces[0], 0, *steps):
            sleep_time = time.perf_counter()
            time.sleep(_SLEEP_SECONDS)
            slept_seconds += time.perf_counter() - sleep_time
        self._finished_steps += step_count

        if thread_count == 1:
            self._remaining_serial_rounds = max(0, self._remaining_serial_rounds - 1)
        elif slept_seconds * thread_count > (thread_count - 1) * (time.perf_counter() - start_time):
            self._backoff_rounds = min(_MAX_SERIAL_ROUNDS, 2 * self._backoff_rounds + 1)
            self._remaining_serial_rounds = self._backoff_rounds // 2
        else:
            self._backoff_rounds //= 2

    def _start_workers(self, thread_count: int) -> None:
        self.tasks.control[THREAD_COUNT] = thread_count
        row_width = len(self.tasks.alpha)
        while len(self._workspaces) < thread_count:
            if self._lists:
                self._workspaces.append((None, SparseMemory(self._lists, allocate_sparse_workspace(row_width))))
            else:
                self._workspaces.append((allocate_workspace(row_width), None))
        for thread in range(1, thread_count):
            if thread not in self._workers or self._workers[thread].done():
                arguments = (self.tasks, *self._workspaces[thread], thread, 0, 0)
                self._workers[thread] = self._lease.submit_task(run_cell_tasks, *arguments)
