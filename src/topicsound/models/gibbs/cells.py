"""The kernel in which any number of threads claim and sample the cells of a `Partition`.

Each document part takes its steps in order. Step s of part p uses the words that step s - 1 of part p + 1 used, and
waits only for that step, so there is no barrier within an iteration. A part has its own generators, and its own copy of
the topic totals, which are summed after the iteration. The result therefore does not depend on which thread takes a
cell, or when.

A round is P steps of sampling, or one step that adds the counts to the accumulators. Thread 0 starts and ends each
round. The other threads are optional, and stay in the kernel between rounds, because waking them takes too long.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound.models.gibbs.atomics import compare_and_swap, load_acquire, store_release
from topicsound.models.gibbs.blocks import MAX_BLOCK_SIZE, BlockSchedule
from topicsound.models.gibbs.kernel import ChainState, Workspace, sample_all_blocks
from topicsound.models.gibbs.sparse_kernel import SparseWorkspace, sample_sparse_blocks
from topicsound.models.gibbs.topic_lists import TopicLists, add_lists

PROGRESS_STRIDE = 16  # two cache lines
THREAD_COUNT, _ROUND_START, _ROUND_END = range(3)  # indices into `CellTasks.control`
_SCANS_BEFORE_STEALING = 500


class SparseMemory(NamedTuple):
    lists: TopicLists
    workspace: SparseWorkspace
    """Each thread has its own."""


class CellTasks(NamedTuple):
    """The memory that the threads of one chain have in common."""

    schedule: BlockSchedule
    state: ChainState
    """`generator_state` has four rows for each part."""
    cell_starts: NDArray[np.int64]
    n_topics: int
    alpha: NDArray[np.float32]
    beta: NDArray[np.float64]
    """One element."""
    part_totals: NDArray[np.int32]
    """Each part's copy of the topic totals, in a padded row."""
    word_sums: NDArray[Any]
    doc_sums: NDArray[Any]
    control: NDArray[np.int64]
    progress: NDArray[np.int64]
    """At `PROGRESS_STRIDE` times a part: twice its finished steps in all rounds, plus 1 while it is claimed."""
    max_idle_scans: int


@compile_kernel
def run_cell_tasks(
    tasks: CellTasks,
    dense: Workspace | None,
    sparse: SparseMemory | None,
    thread: int,
    round_start: int,
    round_end: int,
) -> bool:
    """Take steps until none has been ready for `max_idle_scans` scans, and return whether thread 0 ended its round.

    Thread 0 passes the round's range of steps, and repeats the call until it returns True. The others return at once
    if `thread` is not below the control's thread count. Either `dense` or `sparse` is None, and Numba omits that
    kernel.
    """
    control, progress = tasks.control, tasks.progress
    part_count = len(tasks.part_totals)
    if thread == 0 and control[_ROUND_END] != round_end:
        _distribute_totals(tasks.state.topic_totals, tasks.part_totals)
        control[_ROUND_START] = round_start
        store_release(control, _ROUND_END, round_end)
    idle_scans = 0
    while idle_scans < tasks.max_idle_scans:
        thread_count = load_acquire(control, THREAD_COUNT)
        if thread >= thread_count:
            break
        # A thread prefers its own parts, whose documents are in its cache.
        is_stealing = idle_scans >= _SCANS_BEFORE_STEALING
        first_part = 0 if is_stealing else thread * part_count // thread_count
        end_part = part_count if is_stealing else (thread + 1) * part_count // thread_count
        end_step = load_acquire(control, _ROUND_END)
        part, step = _claim_step(progress, part_count, first_part, end_part, end_step)
        if part < 0:
            if thread == 0 and _has_round_ended(progress, part_count, end_step):
                _collect_totals(tasks.state.topic_totals, tasks.part_totals)
                return True
            idle_scans += 1
            continue
        if end_step - control[_ROUND_START] == part_count:
            _sample_cell(tasks, dense, sparse, part, step - control[_ROUND_START])
        else:
            _accumulate_part(tasks, sparse, part)
        store_release(progress, part * PROGRESS_STRIDE, 2 * (step + 1))
        idle_scans = _SCANS_BEFORE_STEALING - 1 if is_stealing else 0
    return False


@compile_inline
def _claim_step(
    progress: NDArray[np.int64], part_count: int, first_part: int, end_part: int, end_step: int
) -> tuple[int, int]:
    """Claim a ready step of a range of parts, and return its part and its number. The part is -1 if there is none.

    The first ready part is usually the one that needs the words of the thread's last cell, which are in its cache.
    """
    for part in range(first_part, end_part):
        value = load_acquire(progress, part * PROGRESS_STRIDE)
        next_part = part + 1 if part + 1 < part_count else 0
        if (
            not value & 1
            and value < 2 * end_step
            and load_acquire(progress, next_part * PROGRESS_STRIDE) >= value
            and compare_and_swap(progress, part * PROGRESS_STRIDE, value, value + 1)
        ):
            return part, value // 2
    return -1, 0


@compile_inline
def _has_round_ended(progress: NDArray[np.int64], part_count: int, end_step: int) -> bool:
    part = 0
    while part < part_count and load_acquire(progress, part * PROGRESS_STRIDE) == 2 * end_step:
        part += 1
    return part == part_count


@compile_inline
def _distribute_totals(totals: NDArray[np.int32], part_totals: NDArray[np.int32]) -> None:
    for part in range(len(part_totals)):
        for topic in range(len(totals)):
            part_totals[part, topic] = totals[topic]


@compile_inline
def _collect_totals(totals: NDArray[np.int32], part_totals: NDArray[np.int32]) -> None:
    for topic in range(len(totals)):
        change = 0
        for part in range(len(part_totals)):
            change += part_totals[part, topic] - totals[topic]
        totals[topic] += change


@compile_kernel
def _sample_cell(tasks: CellTasks, dense: Workspace | None, sparse: SparseMemory | None, part: int, step: int) -> None:
    schedule, state = tasks.schedule, tasks.state
    cell = part * len(tasks.part_totals) + step
    block_starts = schedule.block_starts[tasks.cell_starts[cell] : tasks.cell_starts[cell + 1] + 1]
    cell_schedule = BlockSchedule(block_starts, schedule.words, schedule.rows, schedule.doc_rows)
    totals = tasks.part_totals[part][: len(state.topic_totals)]
    generator_state = state.generator_state[4 * part : 4 * part + 4]
    cell_state = ChainState(state.topics, state.word_topic, state.doc_topic, totals, generator_state)
    alpha, beta, n_topics = tasks.alpha, tasks.beta[0], tasks.n_topics
    if dense is not None:
        sample_all_blocks(cell_schedule, cell_state, dense, alpha, beta, n_topics, None, None, MAX_BLOCK_SIZE)
    if sparse is not None:
        sample_sparse_blocks(cell_schedule, cell_state, sparse.lists, sparse.workspace, alpha, beta, n_topics)


@compile_inline
def _accumulate_part(tasks: CellTasks, sparse: SparseMemory | None, part: int) -> None:
    part_count, word_count, doc_count = len(tasks.part_totals), len(tasks.word_sums), len(tasks.doc_sums)
    _add_rows(
        tasks.state.word_topic, tasks.word_sums, part * word_count // part_count, (part + 1) * word_count // part_count
    )
    first_row, end_row = part * doc_count // part_count, (part + 1) * doc_count // part_count
    if sparse is None:
        _add_rows(tasks.state.doc_topic, tasks.doc_sums, first_row, end_row)
    else:
        add_lists(sparse.lists, tasks.doc_sums, first_row, end_row)


@compile_inline
def _add_rows(table: NDArray[Any], sums: NDArray[Any], first_row: int, end_row: int) -> None:
    for row in range(first_row, end_row):
        for topic in range(table.shape[1]):
            sums[np.uint64(row), topic] += table[np.uint64(row), topic]
