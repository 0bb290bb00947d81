"""GLDAW's extension of the sampler: a generalised Pólya urn, in which a token also counts for its word's neighbours.

Sampling uses ``direct count + weight * neighbour count``. The two counts are kept apart as integers, because a
floating-point sum would accumulate rounding errors.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound._internal.simd import LANE_COUNT, convert_to_float32, fma, get_pointer, load, prefetch, splat, store
from topicsound.models.gibbs.blocks import BlockSchedule

_PREFETCH_DISTANCE = uint64(4)


class Urn(NamedTuple):
    """The neighbour counts of a chain."""

    neighbours: NDArray[Any]
    """Shape (words, maximum degree). The first `degrees` elements of each row are valid."""
    degrees: NDArray[np.uint32]
    weight: float
    word_topic: NDArray[Any]
    """For each word and topic, the number of tokens whose words have that word as a neighbour."""
    topic_totals: NDArray[np.int64]
    old_topics: NDArray[np.uint16]
    """The topics of the current block's tokens before sampling."""
    changed_offsets: NDArray[np.uint32]
    """The offsets, within the current block, of the tokens whose topic changed."""


@compile_inline
def remove_block_from_urn(urn: Urn, schedule: BlockSchedule, topics: NDArray[np.uint16], start: int, size: int) -> None:
    """Remove a block from the totals. No word is its own neighbour, so the rows are updated only after sampling."""
    for offset in range(uint64(size)):
        word = schedule.words[uint64(start) + offset]
        topic = topics[uint64(start) + offset]
        urn.old_topics[offset] = topic
        urn.topic_totals[topic] -= urn.degrees[word]
        prefetch(urn.neighbours, word * urn.neighbours.shape[1])


@compile_inline
def _get_change(urn: Urn, schedule: BlockSchedule, topics: NDArray[np.uint16], start: int, change_index: Any) -> Any:
    """Get the neighbours, the degree, the old topic and the new topic of a token whose topic changed."""
    offset = urn.changed_offsets[change_index]
    token = uint64(start) + offset
    word = schedule.words[token]
    neighbours = get_pointer(urn.neighbours, word * urn.neighbours.shape[1])
    return neighbours, urn.degrees[word], urn.old_topics[offset], topics[token]


@compile_inline
def add_block_to_urn(urn: Urn, schedule: BlockSchedule, topics: NDArray[np.uint16], start: int, size: int) -> None:
    """Add a block to the totals, and move the neighbour counts of the tokens whose topic changed."""
    change_count = uint64(0)
    for offset in range(uint64(size)):
        topic = topics[uint64(start) + offset]
        urn.topic_totals[topic] += urn.degrees[schedule.words[uint64(start) + offset]]
        urn.changed_offsets[change_count] = offset
        change_count += uint64(topic != urn.old_topics[offset])
    row_width = uint64(len(urn.topic_totals))
    for index in range(change_count + _PREFETCH_DISTANCE):
        if index < change_count:
            neighbours, degree, old_topic, new_topic = _get_change(urn, schedule, topics, start, index)
            for rank in range(degree):
                prefetch(urn.word_topic, neighbours[rank] * row_width + old_topic)
                prefetch(urn.word_topic, neighbours[rank] * row_width + new_topic)
        if index >= _PREFETCH_DISTANCE:
            delayed_index = index - _PREFETCH_DISTANCE
            neighbours, degree, old_topic, new_topic = _get_change(urn, schedule, topics, start, delayed_index)
            old_column = get_pointer(urn.word_topic, old_topic)
            new_column = get_pointer(urn.word_topic, new_topic)
            for rank in range(degree):
                row_start = neighbours[rank] * row_width
                old_column[row_start] -= 1
                new_column[row_start] += 1


@compile_kernel
def initialize_urn_counts(urn: Urn, direct_counts: NDArray[Any]) -> None:
    """Add each word's row of `direct_counts` to the urn's counts of its neighbours, which must be zero."""
    for word in range(len(direct_counts)):
        for neighbour in urn.neighbours[word, : urn.degrees[word]]:
            for topic in range(direct_counts.shape[1]):
                urn.word_topic[neighbour, topic] += direct_counts[word, topic]
                urn.topic_totals[topic] += direct_counts[word, topic]


@compile_kernel
def compute_weighted_counts(
    state: Any, row_starts: NDArray[Any], sources: NDArray[Any], weight: float, weighted_state: Any
) -> None:
    """Write ``direct count + weight * neighbour count`` to the word counts and the totals of `weighted_state`.

    ``sources[row_starts[w] : row_starts[w + 1]]`` are the words that have the word w as a neighbour.
    """
    row_width = len(state.topic_totals)
    totals = np.zeros(row_width)
    for word in range(len(state.word_topic)):
        for topic in range(0, row_width, LANE_COUNT):
            neighbour_counts = splat(float32(0))
            for index in range(uint64(row_starts[word]), uint64(row_starts[word + 1])):
                source_counts = load(state.word_topic, sources[index] * row_width + topic)
                neighbour_counts = neighbour_counts + convert_to_float32(source_counts)
            direct_counts = convert_to_float32(load(state.word_topic, word * row_width + topic))
            counts = fma(neighbour_counts, splat(float32(weight)), direct_counts)
            store(weighted_state.word_topic, word * row_width + topic, counts)
        for topic in range(row_width):
            totals[topic] += weighted_state.word_topic[word, topic]
    for topic in range(row_width):
        weighted_state.topic_totals[topic] = round(totals[topic])


@compile_kernel
def recount_words(schedule: BlockSchedule, state: Any) -> None:
    """Rebuild the word counts and the topic totals from the assignments and the documents' counts."""
    state.word_topic.fill(0)
    for token in range(len(state.topics)):
        state.word_topic[schedule.words[token], state.topics[token]] += 1
    state.topic_totals.fill(0)
    for row in range(len(state.doc_topic)):
        for topic in range(len(state.topic_totals)):
            state.topic_totals[topic] += state.doc_topic[row, topic]
