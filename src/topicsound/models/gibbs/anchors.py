"""GLDA's extension of the sampler: random anchor tokens, whose topics propagate to the tokens around them."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound.models.gibbs.blocks import BlockSchedule


class AnchorState(NamedTuple):
    """The tokens in reading order, with the documents in row order, and the anchors of one iteration."""

    words: NDArray[np.uint32]
    topics: NDArray[np.uint16]
    offsets: NDArray[np.int64]
    window: int
    positions: NDArray[np.uint32]
    """Each anchor's index into `words` and `topics`."""


@compile_kernel
def sample_anchors(
    anchors: AnchorState,
    rows: NDArray[np.uint32],
    random_bits: NDArray[np.uint32],
    n_words: int,
    max_block_size: int,
    anchor_words: NDArray[np.uint32],
) -> NDArray[np.int64]:
    """Sample a uniform position in the document of each element of `rows`, and write its word to `anchor_words`.

    Return the boundaries of blocks that end before a word or a document would repeat.
    """
    block_starts = np.zeros(len(anchors.topics) + 1, np.int64)
    word_last_anchors = np.full(n_words, -1, np.int32)
    row_last_anchors = np.full(len(anchors.offsets), -1, np.int32)
    block = 0
    block_start = 0
    for anchor in range(len(anchors.topics)):
        row = rows[anchor]
        doc_start = uint64(anchors.offsets[row])
        doc_length = uint64(anchors.offsets[row + 1] - anchors.offsets[row])
        position = doc_start + (random_bits[anchor] * doc_length >> uint64(32))
        word = anchors.words[position]
        if max(word_last_anchors[word], row_last_anchors[row]) >= block_start or anchor - block_start == max_block_size:
            block += 1
            block_starts[block] = block_start = anchor
        word_last_anchors[word] = row_last_anchors[row] = anchor
        anchors.positions[anchor] = position
        anchor_words[anchor] = word
    block_starts[block + 1] = len(anchors.topics)
    return block_starts[: block + 2]


@compile_inline
def load_anchor_topics(anchors: AnchorState, anchor_topics: NDArray[np.uint16], start: int, size: int) -> None:
    """Copy the current topics of a block's anchors into `anchor_topics`."""
    for anchor in range(uint64(start), uint64(start + size)):
        anchor_topics[anchor] = anchors.topics[anchors.positions[anchor]]


@compile_inline
def propagate_anchor_topics(anchors: AnchorState, schedule: BlockSchedule, state: Any, start: int, size: int) -> None:
    """Assign each anchor's new topic to the tokens of the same document within its window."""
    for anchor in range(uint64(start), uint64(start + size)):
        row = schedule.rows[anchor]
        position = np.int64(anchors.positions[anchor])
        new_topic = state.topics[anchor]
        anchors.topics[uint64(position)] = new_topic  # sampling has already updated the anchor's counts
        doc_start = anchors.offsets[row]
        doc_end = anchors.offsets[row + 1]
        for distance in range(1, min(anchors.window, doc_end - doc_start) + 1):
            # The anchor substitutes for a position outside the document, since reassigning it has no effect.
            left = position - distance if position - distance >= doc_start else position
            _reassign_token(anchors, state, row, left, new_topic)
            right = position + distance if position + distance < doc_end else position
            _reassign_token(anchors, state, row, right, new_topic)


@compile_inline
def _reassign_token(anchors: AnchorState, state: Any, row: Any, position: Any, new_topic: Any) -> None:
    word = anchors.words[uint64(position)]
    old_topic = anchors.topics[uint64(position)]
    anchors.topics[uint64(position)] = new_topic
    state.word_topic[word, old_topic] -= 1
    state.word_topic[word, new_topic] += 1
    state.doc_topic[row, old_topic] -= 1
    state.doc_topic[row, new_topic] += 1
    state.topic_totals[old_topic] -= 1
    state.topic_totals[new_topic] += 1
