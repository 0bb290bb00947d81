"""One iteration of GLDA with deferred word counts, which is approximate and faster than `anchors.py`.

Documents are sampled in groups of similar length, and a step samples one anchor in each document of the group. The
documents' counts are always current. The word counts and the topic totals are updated only after the group, so a token
moves in them once, however many windows covered it. Each anchor's own count is still removed from its word's row.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32, int64, uint32, uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound._internal.simd import LANE_COUNT, get_pointer, splat, store
from topicsound.corpus.corpus import Corpus
from topicsound.models.gibbs.blocks import MAX_BLOCK_SIZE, BlockSchedule
from topicsound.models.gibbs.kernel import (
    ChainState,
    Workspace,
    compute_cumulative_weights,
    compute_inverse_totals,
    convert_to_uniform,
    generate_random_bits,
    select_topics,
)

GROUP_SIZE = 2 * LANE_COUNT
"""The number of documents in a group, which is the number of 32-bit values from one step of the generators."""

_STEPS_PER_BATCH = 128
_MAX_GROUP_FRACTION = 1 / 8


class AnchorGroups(NamedTuple):
    """The documents in order of decreasing length, and temporary memory for one group."""

    words: NDArray[np.uint32]
    offsets: NDArray[np.int64]
    """The boundaries of the documents that have tokens."""
    window: int
    counted_topics: NDArray[np.uint16]
    """The topics under which the word counts hold the group's tokens."""
    anchors: BlockSchedule
    """The words and rows of a batch of steps, with `GROUP_SIZE` elements for each step."""
    positions: NDArray[np.uint32]
    """Each anchor's index into `words`."""


def has_small_groups(corpus: Corpus) -> bool:
    """Check that every group is a small fraction of the tokens, so that the deferred counts are nearly current."""
    return bool(np.sort(corpus.lengths)[-GROUP_SIZE:].sum() <= _MAX_GROUP_FRACTION * corpus.n_tokens)


def allocate_anchor_groups(reading_order: BlockSchedule, offsets: NDArray[np.int64], window: int) -> AnchorGroups:
    words, rows, positions = np.zeros((3, _STEPS_PER_BATCH * GROUP_SIZE + 2 * MAX_BLOCK_SIZE), np.uint32)
    return AnchorGroups(
        words=reading_order.words,
        offsets=np.unique(offsets),
        window=window,
        counted_topics=np.zeros(offsets[: GROUP_SIZE + 1][-1], np.uint16),
        anchors=reading_order._replace(words=words, rows=rows),
        positions=positions,
    )


@compile_inline
def _sample_positions(
    groups: AnchorGroups, state: ChainState, workspace: Workspace, bits: Any, first_row: int, size: int, step_count: int
) -> None:
    """Sample a uniform position in each of `size` documents from `first_row`, for each of `step_count` steps."""
    offsets = get_pointer(groups.offsets, first_row)
    for step in range(step_count):
        generate_random_bits(state.generator_state, workspace.random_bits)
        positions = get_pointer(groups.positions, step * GROUP_SIZE)
        words = get_pointer(groups.anchors.words, step * GROUP_SIZE)
        rows = get_pointer(groups.anchors.rows, step * GROUP_SIZE)
        for member in range(size):
            length = uint32(offsets[member + 1] - offsets[member])
            positions[member] = uint64(offsets[member]) + (uint64(bits[uint64(member)]) * length >> uint64(32))
            rows[member] = first_row + member
        for member in range(size):
            words[member] = groups.words[positions[member]]


@compile_inline
def _sample_step(
    groups: AnchorGroups,
    state: ChainState,
    workspace: Workspace,
    bits: Any,
    first_row: int,
    size: int,
    start: int,
    beta: float,
    n_topics: int,
) -> None:
    """Sample the `size` anchors from index `start` of the batch, and assign their topics to their windows."""
    row_width = len(state.topic_totals)
    offsets = get_pointer(groups.offsets, first_row)
    positions = get_pointer(groups.positions, start)
    words = get_pointer(groups.anchors.words, start)
    topics = get_pointer(state.topics, 0)
    counted_topics = get_pointer(groups.counted_topics, -offsets[0])
    word_topic = get_pointer(state.word_topic, 0)
    doc_topic = get_pointer(state.doc_topic, first_row * row_width)
    for member in range(size):
        position = positions[member]
        word_cell = words[member] * row_width + counted_topics[position]
        doc_cell = member * row_width + topics[position]
        word_topic[word_cell] -= 1
        doc_topic[doc_cell] -= 1

    generate_random_bits(state.generator_state, workspace.random_bits)
    for member in range(0, size, LANE_COUNT):
        lane_count = min(LANE_COUNT, size - member)
        compute_cumulative_weights(
            groups.anchors, state, workspace, None, None, start + member, lane_count, splat(float32(beta))
        )
        new_topics = select_topics(workspace.cumulative_weights, convert_to_uniform(bits, member), n_topics)
        store(workspace.proposed_topics, member, new_topics)

    for member in range(size):
        position = positions[member]
        word_topic[words[member] * row_width + counted_topics[position]] += 1
    window = groups.window
    for member in range(size):
        center = int64(positions[member])
        new_topic = uint32(workspace.proposed_topics[uint64(member)])
        doc_row = get_pointer(doc_topic, member * row_width)
        doc_start, doc_end = offsets[member], offsets[member + 1]
        if window == 1 and doc_start < center < doc_end - 1:  # the default window, without a loop
            left_topic, right_topic = topics[center - 1], topics[center + 1]
            topics[center - 1] = topics[center] = topics[center + 1] = new_topic
            doc_row[left_topic] -= 1
            doc_row[right_topic] -= 1
            doc_row[new_topic] += 3
        else:
            topics[center] = new_topic
            doc_row[new_topic] += 1
            for token in range(max(center - window, doc_start), min(center + window + 1, doc_end)):
                doc_row[topics[token]] -= 1
                doc_row[new_topic] += 1
                topics[token] = new_topic


@compile_inline
def _update_totals(state: ChainState, first_row: int, size: int, sign: int) -> None:
    """Add `sign` times the counts of `size` documents from `first_row` to the topic totals."""
    for row in range(uint64(first_row), uint64(first_row + size)):
        for topic in range(uint64(len(state.topic_totals))):
            state.topic_totals[topic] += int32(sign * state.doc_topic[row, topic])


@compile_kernel
def sample_all_groups(
    groups: AnchorGroups,
    state: ChainState,
    workspace: Workspace,
    alpha: NDArray[np.float32],
    beta: float,
    n_topics: int,
) -> None:
    """Sample as many anchors in each document as it has tokens."""
    bits = workspace.random_bits.view(np.uint32)
    offsets = groups.offsets
    for first_row in range(0, len(offsets) - 1, GROUP_SIZE):
        size = min(GROUP_SIZE, len(offsets) - 1 - first_row)
        first_token = uint64(offsets[first_row])
        token_count = uint64(offsets[first_row + size]) - first_token
        for token in range(token_count):
            groups.counted_topics[token] = state.topics[first_token + token]
        compute_inverse_totals(state, workspace, None, alpha, beta, n_topics)
        _update_totals(state, first_row, size, -1)

        step_count = offsets[first_row + 1] - offsets[first_row]
        active_count = size
        for step in range(step_count):
            while offsets[first_row + active_count] - offsets[first_row + active_count - 1] <= step:
                active_count -= 1
            batch_step = step % _STEPS_PER_BATCH
            if batch_step == 0:
                batch_size = min(_STEPS_PER_BATCH, step_count - step)
                _sample_positions(groups, state, workspace, bits, first_row, active_count, batch_size)
            _sample_step(
                groups, state, workspace, bits, first_row, active_count, batch_step * GROUP_SIZE, beta, n_topics
            )

        _update_totals(state, first_row, size, 1)
        for token in range(token_count):
            word_row = get_pointer(state.word_topic, groups.words[first_token + token] * len(state.topic_totals))
            old_topic, new_topic = groups.counted_topics[token], state.topics[first_token + token]
            word_row[old_topic] -= 1
            word_row[new_topic] += 1
