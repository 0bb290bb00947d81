"""Each document's nonzero topic counts, as an unordered list.

A list is a sequence of chunks. A chunk is one cache line, with 16 topics and then their counts. The entries are
followed by at least one with a count of 0, whose topic is the padding: the width of the dense table. A position is the
offset of an entry's topic in its list.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import int64, uint16
from numpy.typing import NDArray

from topicsound._internal.cores import get_core_lease
from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound._internal.simd import LANE_COUNT, allocate_aligned_zeros, load, pack_mask_bits, splat
from topicsound.text.ragged import compute_offsets

CHUNK_SIZE = 2 * LANE_COUNT
MAX_DOCUMENT_LENGTH = 2**16 - 1
_ROWS_PER_TASK = 1024


class TopicLists(NamedTuple):
    entries: NDArray[np.uint16]
    starts: NDArray[np.int64]
    """The offset of each row's list in `entries`."""


def build_topic_lists(doc_topic: NDArray[Any], row_lengths: NDArray[np.int64]) -> TopicLists:
    """List each row's topics in ascending order."""
    padding = doc_topic.shape[1]
    # A moving token is added before it is removed.
    starts = compute_offsets(CHUNK_SIZE * ((row_lengths + 1).clip(max=padding) // LANE_COUNT + 1))
    entries = allocate_aligned_zeros((int(starts[-1]),), np.uint16)
    entries.reshape(-1, 2, LANE_COUNT)[:, 0] = padding
    lists = TopicLists(entries, starts)
    _map_row_ranges(partial(_fill_lists, lists, doc_topic), len(doc_topic))
    return lists


def expand_topic_lists(lists: TopicLists, doc_topic: NDArray[Any]) -> None:
    """Overwrite `doc_topic` with the lists' counts."""

    def expand_rows(first_row: int, end_row: int) -> None:
        doc_topic[first_row:end_row] = 0
        add_lists(lists, doc_topic, first_row, end_row)

    _map_row_ranges(expand_rows, len(doc_topic))


def _map_row_ranges(function: Callable[[int, int], None], row_count: int) -> None:
    bounds = [*range(0, row_count, _ROWS_PER_TASK), row_count]
    get_core_lease().map_indices(lambda task: function(bounds[task], bounds[task + 1]), len(bounds) - 1)


@compile_kernel
def add_lists(lists: TopicLists, table: NDArray[Any], first_row: int, end_row: int) -> None:
    """Add the counts of a range of lists to the same rows of a dense table."""
    for row in range(first_row, end_row):
        position = lists.starts[row]
        while lists.entries[position + LANE_COUNT]:
            table[row, lists.entries[position]] += lists.entries[position + LANE_COUNT]
            position = _get_next_position(position)


@compile_kernel
def _fill_lists(lists: TopicLists, doc_topic: NDArray[Any], first_row: int, end_row: int) -> None:
    entries = lists.entries
    for row in range(first_row, end_row):
        position = lists.starts[row]
        for topic in range(doc_topic.shape[1]):
            if doc_topic[row, topic]:
                entries[position], entries[position + LANE_COUNT] = topic, doc_topic[row, topic]
                position = _get_next_position(position)


@compile_inline
def find_first_lane(lanes: Any) -> Any:
    """Find the lowest set bit of the mask `lanes`, as a signed integer."""
    return int64(trailing_zeros(lanes))


@compile_inline
def find_in_chunk(entries: Any, chunk: int, topic: Any) -> Any:
    """Return the bit mask of the lanes of the chunk at offset `chunk` that hold `topic`."""
    return pack_mask_bits(load(entries, chunk) == splat(uint16(topic)))


@compile_inline
def find_entry(entries: Any, topic: Any, padding: int) -> int:
    """Find the position of `topic`, or else that of the first padding."""
    chunk = 0
    while True:
        lanes = find_in_chunk(entries, chunk, topic) | find_in_chunk(entries, chunk, padding)
        if lanes:
            return chunk + find_first_lane(lanes)
        chunk += CHUNK_SIZE


@compile_inline
def move_count(entries: Any, position: int, new_position: int, new_topic: Any, last_chunk: int, padding: int) -> None:
    """Move one count between two positions. An entry that becomes empty is overwritten with the last one."""
    end = last_chunk + find_first_lane(find_in_chunk(entries, last_chunk, padding))
    last = end - (new_position != end) * (1 + LANE_COUNT * (end == last_chunk))
    entries[new_position] = new_topic
    entries[new_position + LANE_COUNT] += 1
    entries[position + LANE_COUNT] -= 1
    if not entries[position + LANE_COUNT]:
        entries[position], entries[position + LANE_COUNT] = entries[last], entries[last + LANE_COUNT]
        entries[last], entries[last + LANE_COUNT] = padding, 0


@compile_inline
def _get_next_position(position: int) -> int:
    return position + 1 + LANE_COUNT * ((position + 1) % LANE_COUNT == 0)
