"""One iteration of collapsed Gibbs sampling, one block of tokens at a time.

No two tokens of a block have the same document or the same word. Once all of them are removed from the counts, only the
topic totals couple their topics. Each token's topic is proposed from the standard conditional,

    p(k) ~ (n_dk + alpha_k) (n_wk + beta) / E_k,        E_k = n_k + W beta,

and the block is accepted with probability prod_k prod_{j < m_k} E_k / (E_k + j), where m_k of its tokens drew topic k.
This is rejection sampling from the block's exact conditional distribution.

Topic k is in lane k % 16 of vector k // 16 of a row. A draw selects the lane, and then the vector.

GLDAW passes an `urn`, and GLDA passes `anchors`. Numba omits the steps of an argument that is None at compile time.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32, uint32, uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound._internal.simd import (
    LANE_COUNT,
    allocate_aligned_zeros,
    convert_to_float32,
    fma,
    gather,
    get_pointer,
    load,
    load_four_columns,
    make_lane_indices,
    prefetch,
    select_lanes,
    splat,
    store,
    sum_lanes,
)
from topicsound.models.gibbs.anchors import AnchorState, load_anchor_topics, propagate_anchor_topics
from topicsound.models.gibbs.blocks import MAX_BLOCK_SIZE, BlockSchedule
from topicsound.models.gibbs.urn import Urn, add_block_to_urn, remove_block_from_urn

# The probability of acceptance does not depend on the block's old topics, so keeping them after a fixed number of
# rejections leaves the distribution exact.
_MAX_ATTEMPTS = 8
_MAX_CACHE_RESIDENT_CELLS = 2**23


class ChainState(NamedTuple):
    """The assignments and counts of a chain. Rows are padded with zeros to a multiple of the vector width."""

    topics: NDArray[np.uint16]
    word_topic: NDArray[Any]
    doc_topic: NDArray[Any]
    topic_totals: NDArray[np.int32]
    generator_state: NDArray[np.uint64]
    """Sixteen SFC64 generators, with shape (4, 16)."""


class Workspace(NamedTuple):
    """Temporary memory for one block."""

    totals_without_block: NDArray[np.int32]
    inverse_totals: NDArray[np.float32]
    """1 / E_k, or 0 in the padding."""
    scaled_alpha: NDArray[np.float32]
    """alpha_k / E_k."""
    cumulative_weights: NDArray[np.float32]
    """Shape (vectors, 16 tokens, 16 lanes): each lane's weights, summed up to each vector."""
    random_bits: NDArray[np.uint64]
    proposed_topics: NDArray[np.int32]


def allocate_workspace(row_width: int) -> Workspace:
    return Workspace(
        totals_without_block=allocate_aligned_zeros((row_width,), np.int32),
        inverse_totals=allocate_aligned_zeros((row_width,), np.float32),
        scaled_alpha=allocate_aligned_zeros((row_width,), np.float32),
        cumulative_weights=allocate_aligned_zeros((row_width // LANE_COUNT, LANE_COUNT, LANE_COUNT), np.float32),
        random_bits=allocate_aligned_zeros((LANE_COUNT,), np.uint64),
        proposed_topics=allocate_aligned_zeros((MAX_BLOCK_SIZE,), np.int32),
    )


@compile_inline
def generate_random_bits(generator_state: NDArray[np.uint64], output: NDArray[np.uint64]) -> None:
    """Advance the 16 SFC64 generators by one step. `a`, `b` and `c` are the state words of the published algorithm."""
    a = load(generator_state, 0)
    b = load(generator_state, LANE_COUNT)
    c = load(generator_state, 2 * LANE_COUNT)
    counter = load(generator_state, 3 * LANE_COUNT)
    result = a + b + counter
    store(generator_state, 0, b ^ (b >> splat(uint64(11))))
    store(generator_state, LANE_COUNT, c + (c << splat(uint64(3))))
    store(generator_state, 2 * LANE_COUNT, ((c << splat(uint64(24))) ^ (c >> splat(uint64(40)))) + result)
    store(generator_state, 3 * LANE_COUNT, counter + splat(uint64(1)))
    store(output, 0, result)


@compile_inline
def convert_to_uniform(bits: NDArray[np.uint32], start: int) -> Any:
    """Convert the upper 24 bits of the 16 values from ``bits[start]`` to floats in [0, 1)."""
    return convert_to_float32(load(bits, start) >> splat(uint32(8))) * splat(float32(2.0**-24))


@compile_inline
def _update_counts(
    schedule: BlockSchedule, state: ChainState, start: int, size: int, topics: Any, topics_start: int, delta: int
) -> None:
    """Add `delta` to the counts of `size` tokens from `start`, whose topics begin at ``topics[topics_start]``."""
    for offset in range(size):
        topic = uint32(topics[uint64(topics_start + offset)])
        state.word_topic[schedule.words[uint64(start + offset)], topic] += delta
        state.doc_topic[schedule.rows[uint64(start + offset)], topic] += delta
        state.topic_totals[topic] += delta


@compile_inline
def _add_weights(
    total: Any, word_row: Any, doc_row: Any, topic: int, inverse_totals: Any, scaled_alpha: Any, smoothing: Any
) -> Any:
    """Add a token's weights for the 16 topics from `topic` to `total`."""
    word_factor = convert_to_float32(load(word_row, topic)) + smoothing
    return fma(word_factor, fma(convert_to_float32(load(doc_row, topic)), inverse_totals, scaled_alpha), total)


@compile_inline
def _compute_word_smoothing(urn: Urn | None, beta: Any, words: Any, token: int, topic: int) -> Any:
    """Compute the pseudo-counts of ``words[token]`` for the 16 topics from `topic`."""
    if urn is None:
        return beta
    row_width = len(urn.topic_totals)
    prefetch(urn.word_topic, words[MAX_BLOCK_SIZE + token] * row_width + topic)
    return fma(
        convert_to_float32(load(urn.word_topic, words[token] * row_width + topic)), splat(float32(urn.weight)), beta
    )


@compile_inline
def _compute_total_smoothing(urn: Urn | None, beta_sum: Any, topic: int) -> Any:
    """Compute the pseudo-counts of the totals of the 16 topics from `topic`."""
    if urn is None:
        return beta_sum
    return fma(convert_to_float32(load(urn.topic_totals, topic)), splat(float32(urn.weight)), beta_sum)


@compile_inline
def compute_inverse_totals(
    state: ChainState, workspace: Workspace, urn: Urn | None, alpha: NDArray[np.float32], beta: float, n_topics: int
) -> None:
    """Fill the workspace's three arrays that depend on the topic totals."""
    beta_sum = splat(float32(len(state.word_topic) * beta))
    for topic in range(0, len(state.topic_totals), LANE_COUNT):
        totals = load(state.topic_totals, topic)
        is_topic = make_lane_indices() < splat(int32(n_topics - topic))
        smoothed_totals = convert_to_float32(totals) + _compute_total_smoothing(urn, beta_sum, topic)
        inverse_totals = select_lanes(is_topic, splat(float32(1)) / smoothed_totals, splat(float32(0)))
        store(workspace.totals_without_block, topic, totals)
        store(workspace.inverse_totals, topic, inverse_totals)
        store(workspace.scaled_alpha, topic, load(alpha, topic) * inverse_totals)


@compile_inline
def compute_cumulative_weights(
    schedule: BlockSchedule,
    state: ChainState,
    workspace: Workspace,
    urn: Urn | None,
    doc_prefetch_distance: int | None,
    start: int,
    size: int,
    beta: Any,
) -> None:
    """Fill the workspace's cumulative weights for up to 16 tokens, two at a time."""
    words = get_pointer(schedule.words, start)
    rows = get_pointer(schedule.rows, start)
    row_width = len(state.topic_totals)
    # Wide rows that are prefetched a block ahead are evicted from the L1 cache before their use. That distance pays
    # only if the table is too large for the other caches.
    is_wide_and_cached = row_width > 64 and state.word_topic.size < _MAX_CACHE_RESIDENT_CELLS
    prefetch_distance = 4 if is_wide_and_cached else MAX_BLOCK_SIZE
    for token in range(0, size, 2):
        word_row0 = get_pointer(state.word_topic, words[token] * row_width)
        word_row1 = get_pointer(state.word_topic, words[token + 1] * row_width)
        doc_row0 = get_pointer(state.doc_topic, rows[token] * row_width)
        doc_row1 = get_pointer(state.doc_topic, rows[token + 1] * row_width)
        prefetch_row0 = get_pointer(state.word_topic, words[prefetch_distance + token] * row_width)
        prefetch_row1 = get_pointer(state.word_topic, words[prefetch_distance + token + 1] * row_width)
        prefetch_doc_row0, prefetch_doc_row1 = doc_row0, doc_row1
        if doc_prefetch_distance is not None:
            prefetch_doc_row0 = get_pointer(state.doc_topic, rows[doc_prefetch_distance + token] * row_width)
            prefetch_doc_row1 = get_pointer(state.doc_topic, rows[doc_prefetch_distance + token + 1] * row_width)
        output = get_pointer(workspace.cumulative_weights, token * LANE_COUNT)
        total0 = total1 = splat(float32(0))
        topic = 0
        while topic < row_width:
            prefetch(prefetch_row0, topic)
            prefetch(prefetch_row1, topic)
            if doc_prefetch_distance is not None:
                prefetch(prefetch_doc_row0, topic)
                prefetch(prefetch_doc_row1, topic)
            inverse_totals = load(workspace.inverse_totals, topic)
            scaled_alpha = load(workspace.scaled_alpha, topic)
            smoothing0 = _compute_word_smoothing(urn, beta, words, token, topic)
            total0 = _add_weights(total0, word_row0, doc_row0, topic, inverse_totals, scaled_alpha, smoothing0)
            smoothing1 = _compute_word_smoothing(urn, beta, words, token + 1, topic)
            total1 = _add_weights(total1, word_row1, doc_row1, topic, inverse_totals, scaled_alpha, smoothing1)
            store(output, 0, total0)
            store(output, LANE_COUNT, total1)
            output = get_pointer(output, LANE_COUNT * LANE_COUNT)
            topic += LANE_COUNT


@compile_inline
def _descend_tree(target: Any, lane: Any, left_weight: Any, lane_step: int) -> Any:
    """Descend one level of a search tree, to the right wherever `target` reaches the left branch's weight."""
    goes_right = target >= left_weight
    next_target = select_lanes(goes_right, target - left_weight, target)
    return goes_right, next_target, select_lanes(goes_right, lane + splat(int32(lane_step)), lane)


@compile_inline
def _sum_four_lanes(weights: Any, first_lane: int) -> Any:
    """Return each token's weight in the first of four lanes, in the third, in the first two, and in all four."""
    first, second, third, fourth = load_four_columns(weights, first_lane)
    return first, third, first + second, (first + second) + (third + fourth)


@compile_inline
def select_topics(cumulative_weights: NDArray[np.float32], uniform: Any, n_topics: int) -> Any:
    """Select the topics of 16 tokens, each at the fraction `uniform` of the token's total weight."""
    vector_stride = LANE_COUNT * LANE_COUNT
    lane_totals = get_pointer(cumulative_weights, (len(cumulative_weights) - 1) * vector_stride)
    # w0 is each token's weight in lane 0, and w03 its weight in lanes 0 to 3. Lanes are numbered in hexadecimal.
    w0, w2, w01, w03 = _sum_four_lanes(lane_totals, 0)
    w4, w6, w45, w47 = _sum_four_lanes(lane_totals, 4)
    w8, wa, w89, w8b = _sum_four_lanes(lane_totals, 8)
    wc, we, wcd, wcf = _sum_four_lanes(lane_totals, 12)
    w07 = w03 + w47
    total = w07 + (w8b + wcf)
    right8, target, lane = _descend_tree(uniform * total, splat(int32(0)), w07, 8)
    right4, target, lane = _descend_tree(target, lane, select_lanes(right8, w8b, w03), 4)
    pair_weight = select_lanes(right4, select_lanes(right8, wcd, w45), select_lanes(right8, w89, w01))
    right2, target, lane = _descend_tree(target, lane, pair_weight, 2)
    first_weight = select_lanes(right4, select_lanes(right8, wc, w4), select_lanes(right8, w8, w0))
    third_weight = select_lanes(right4, select_lanes(right8, we, w6), select_lanes(right8, wa, w2))
    _, target, lane = _descend_tree(target, lane, select_lanes(right2, third_weight, first_weight), 1)

    # A binary search over the vectors, within each token's lane.
    column = make_lane_indices() * splat(int32(LANE_COUNT)) + lane
    index = column
    span = len(cumulative_weights)
    while span > 1:
        half_span = span >> 1
        is_past = gather(get_pointer(cumulative_weights, (half_span - 1) * vector_stride), index) <= target
        index = select_lanes(is_past, index + splat(int32(half_span * vector_stride)), index)
        span -= half_span
    topic = ((index - column) >> splat(int32(4))) + lane
    # Rounding can carry a target just past its lane's total, into the padding.
    return select_lanes(topic < splat(int32(n_topics)), topic, splat(int32(n_topics - 1)))


@compile_inline
def _is_block_rejected(state: ChainState, workspace: Workspace, uniform: float) -> bool:
    """Apply the rejection test to a block whose proposed topics have been added to the counts."""
    pair_terms = splat(float32(0))
    for topic in range(0, len(state.topic_totals), LANE_COUNT):
        added = convert_to_float32(load(state.topic_totals, topic) - load(workspace.totals_without_block, topic))
        pair_terms = fma(added * (added - splat(float32(1))), load(workspace.inverse_totals, topic), pair_terms)
    # The probability of rejection is at most half of this sum, so this bound accepts nearly every block.
    if uniform >= sum_lanes(pair_terms):
        return False
    acceptance_probability = 1.0
    for topic in range(len(state.topic_totals)):
        for earlier_count in range(1, state.topic_totals[topic] - workspace.totals_without_block[topic]):
            acceptance_probability /= 1.0 + earlier_count * workspace.inverse_totals[topic]
    return uniform < 1.0 - acceptance_probability


@compile_inline
def _sample_blocks(
    schedule: BlockSchedule,
    state: ChainState,
    workspace: Workspace,
    bits: NDArray[np.uint32],
    alpha: NDArray[np.float32],
    beta: float,
    n_topics: int,
    urn: Urn | None,
    anchors: AnchorState | None,
    doc_prefetch_distance: int | None,
) -> None:
    """Sample each block in turn. `bits` is a 32-bit view of the workspace's random bits."""
    for block in range(len(schedule.block_starts) - 1):
        start = schedule.block_starts[block]
        size = schedule.block_starts[block + 1] - start
        if anchors is not None:
            load_anchor_topics(anchors, state.topics, start, size)
        if urn is not None:
            remove_block_from_urn(urn, schedule, state.topics, start, size)
        _update_counts(schedule, state, start, size, state.topics, start, -1)
        compute_inverse_totals(state, workspace, urn, alpha, beta, n_topics)
        for _ in range(_MAX_ATTEMPTS):
            # A generator step yields 32 bits for each of 32 tokens, of which the upper 24 select the topic.
            # The lowest bytes of the first four values make the uniform number of the rejection test.
            for offset in range(0, size, LANE_COUNT):
                if not offset & LANE_COUNT:
                    generate_random_bits(state.generator_state, workspace.random_bits)
                compute_cumulative_weights(
                    schedule,
                    state,
                    workspace,
                    urn,
                    doc_prefetch_distance,
                    start + offset,
                    min(LANE_COUNT, size - offset),
                    splat(float32(beta)),
                )
                uniform = convert_to_uniform(bits, offset & LANE_COUNT)
                store(workspace.proposed_topics, offset, select_topics(workspace.cumulative_weights, uniform, n_topics))
            _update_counts(schedule, state, start, size, workspace.proposed_topics, 0, 1)
            test_bits = (bits[0] & 255) << 24 | (bits[1] & 255) << 16 | (bits[2] & 255) << 8 | bits[3] & 255
            if not _is_block_rejected(state, workspace, test_bits * 2.0**-32):
                for offset in range(size):
                    state.topics[uint64(start + offset)] = workspace.proposed_topics[uint64(offset)]
                break
            _update_counts(schedule, state, start, size, workspace.proposed_topics, 0, -1)
        else:
            _update_counts(schedule, state, start, size, state.topics, start, 1)
        if urn is not None:
            add_block_to_urn(urn, schedule, state.topics, start, size)
        if anchors is not None:
            propagate_anchor_topics(anchors, schedule, state, start, size)


@compile_kernel
def sample_all_blocks(
    schedule: BlockSchedule,
    state: ChainState,
    workspace: Workspace,
    alpha: NDArray[np.float32],
    beta: float,
    n_topics: int,
    urn: Urn | None,
    anchors: AnchorState | None,
    doc_prefetch_distance: int | None,
) -> None:
    """Sample every token's topic once. `doc_prefetch_distance` is for schedules whose documents change quickly."""
    bits = workspace.random_bits.view(np.uint32)
    _sample_blocks(schedule, state, workspace, bits, alpha, beta, n_topics, urn, anchors, doc_prefetch_distance)


@compile_kernel
def initialize_counts(schedule: BlockSchedule, state: ChainState) -> None:
    """Add every token to the counts, which must be zero."""
    _update_counts(schedule, state, 0, schedule.block_starts[-1], state.topics, 0, 1)
