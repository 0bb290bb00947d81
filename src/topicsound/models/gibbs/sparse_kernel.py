"""One iteration of collapsed Gibbs sampling, in a time that depends on the documents' topics, not on all topics.

The tokens are visited word by word. With q_k = (n_wk + beta) / (n_k + W beta), a token's weight for topic k is

    n_dk q_k  +  alpha_k q_k.

The first term is summed over the document's list of topics. The sum of the second is computed once for each word, and
then follows the two elements of q that a moving token changes. Most tokens keep their topic, which is tested first and
writes no count.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32, int64, uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound._internal.simd import (
    LANE_COUNT,
    accumulate_lanes,
    allocate_aligned_zeros,
    convert_to_float32,
    fma,
    gather_by_stored_offsets,
    get_last_lane,
    get_pointer,
    load,
    make_lane_indices,
    pack_mask_bits,
    prefetch,
    select_lanes,
    splat,
    store,
    sum_lanes,
)
from topicsound.models.gibbs.blocks import BlockSchedule
from topicsound.models.gibbs.kernel import ChainState, convert_to_uniform, generate_random_bits
from topicsound.models.gibbs.topic_lists import (
    CHUNK_SIZE,
    TopicLists,
    find_entry,
    find_first_lane,
    find_in_chunk,
    move_count,
)

_PREFETCH_DISTANCE = 8
_UNIFORM_COUNT = 2 * LANE_COUNT


class SparseWorkspace(NamedTuple):
    inverse_totals: NDArray[np.float32]
    """1 / (n_k + W beta), or 0 in the padding."""
    word_factors: NDArray[np.float32]
    """q, and a 0 for the lists' padding."""
    prior_lanes: NDArray[np.float32]
    """The sum of alpha_k q_k over the topics of each lane."""
    cumulative_weights: NDArray[np.float32]
    """For each chunk of a list, each lane's weights summed up to it, with the stride of the chunks."""
    lane_sums: NDArray[np.float32]
    """A vector of zeros, and then the prefix sums of 16 lanes."""
    random_bits: NDArray[np.uint64]
    uniforms: NDArray[np.float32]


def allocate_sparse_workspace(row_width: int) -> SparseWorkspace:
    def allocate_floats(count: int) -> NDArray[np.float32]:
        return allocate_aligned_zeros((count,), np.float32)

    return SparseWorkspace(
        inverse_totals=allocate_floats(row_width),
        word_factors=allocate_floats(row_width + 1),
        prior_lanes=allocate_floats(LANE_COUNT),
        cumulative_weights=allocate_floats(2 * row_width + CHUNK_SIZE),
        lane_sums=allocate_floats(2 * LANE_COUNT),
        random_bits=allocate_aligned_zeros((LANE_COUNT,), np.uint64),
        uniforms=allocate_floats(_UNIFORM_COUNT),
    )


@compile_inline
def _load_word(workspace: SparseWorkspace, word_row: Any, next_row: Any, alpha: Any, beta: Any) -> Any:
    """Fill the word factors and the prior's lanes, and return the prior's total weight."""
    lanes = splat(float32(0))
    for topic in range(0, len(workspace.inverse_totals), LANE_COUNT):
        prefetch(next_row, topic)
        factors = (convert_to_float32(load(word_row, topic)) + splat(beta)) * load(workspace.inverse_totals, topic)
        store(workspace.word_factors, topic, factors)
        lanes = fma(factors, load(alpha, topic), lanes)
    store(workspace.prior_lanes, 0, lanes)
    return sum_lanes(lanes)


@compile_inline
def _refill_uniforms(state: ChainState, workspace: SparseWorkspace, bits: NDArray[np.uint32]) -> None:
    """`bits` is a 32-bit view of the workspace's random bits."""
    generate_random_bits(state.generator_state, workspace.random_bits)
    for offset in (0, LANE_COUNT):
        store(workspace.uniforms, offset, convert_to_uniform(bits, offset))


@compile_inline
def _weigh_entries(workspace: SparseWorkspace, entries: Any, topic: Any, padding: int) -> tuple[Any, int, int]:
    """Sum the first term in each lane. Also return the position of `topic`, and the offset of the last chunk."""
    factors = get_pointer(workspace.word_factors, 0)
    lanes = splat(float32(0))
    chunk = position = 0
    while True:
        counts = convert_to_float32(load(entries, chunk + LANE_COUNT))
        lanes = fma(counts, gather_by_stored_offsets(factors, get_pointer(entries, chunk)), lanes)
        store(workspace.cumulative_weights, chunk, lanes)
        own_lanes = find_in_chunk(entries, chunk, topic)
        position += (chunk + find_first_lane(own_lanes)) & -int64(own_lanes != 0)
        if entries[chunk + LANE_COUNT - 1] == padding:
            return lanes, position, chunk
        chunk += CHUNK_SIZE


@compile_inline
def _select_lane(workspace: SparseWorkspace, sums: Any, target: Any) -> tuple[int, Any]:
    """Find the first of the prefix `sums` that exceeds `target`, or else 16, and the part of `target` in that lane."""
    store(workspace.lane_sums, LANE_COUNT, sums)
    lane = find_first_lane(pack_mask_bits(splat(target) < sums) | uint64(1 << LANE_COUNT))
    return lane, target - workspace.lane_sums[uint64(LANE_COUNT - 1 + lane)]


@compile_inline
def _draw_entry(workspace: SparseWorkspace, sums: Any, target: Any, last_chunk: int) -> int:
    """Find the position at `target`, which must be below the last of the lanes' prefix `sums`."""
    lane, target = _select_lane(workspace, sums, target)
    weights = get_pointer(workspace.cumulative_weights, lane)
    # Most lists have one or two chunks, which take no branch.
    chunk = CHUNK_SIZE * ((weights[0] <= target) & (last_chunk > 0))
    while (chunk < last_chunk) & (weights[chunk] <= target):
        chunk += CHUNK_SIZE
    return chunk + lane


@compile_inline
def _draw_from_prior(workspace: SparseWorkspace, alpha: Any, target: Any, own_topic: Any, own_weight: Any) -> Any:
    """Draw from the second term without `own_topic`, whose factor must be 0. Rounding can return that topic."""
    is_own_lane = make_lane_indices() == splat(int32(own_topic & uint64(LANE_COUNT - 1)))
    lanes = load(workspace.prior_lanes, 0) - select_lanes(is_own_lane, splat(own_weight), splat(float32(0)))
    lane, target = _select_lane(workspace, accumulate_lanes(lanes), target)
    if lane < LANE_COUNT:
        for topic in range(uint64(lane), uint64(len(alpha)), uint64(LANE_COUNT)):
            target -= alpha[topic] * workspace.word_factors[topic]
            if target < 0:
                return topic
    return own_topic


@compile_inline
def _compute_factor(word_count: Any, total: Any, beta: Any, beta_sum: Any) -> tuple[Any, Any]:
    """Compute a topic's q, and its inverse total."""
    inverse_total = float32(1) / (float32(int32(total)) + beta_sum)
    return (float32(int32(word_count)) + beta) * inverse_total, inverse_total


@compile_inline
def _set_factor(workspace: SparseWorkspace, alpha: Any, topic: Any, old_factor: Any, values: tuple[Any, Any]) -> Any:
    """Store a result of `_compute_factor`, and return the change in the second term."""
    change = alpha[topic] * (values[0] - old_factor)
    workspace.word_factors[topic], workspace.inverse_totals[topic] = values
    workspace.prior_lanes[topic & uint64(LANE_COUNT - 1)] += change
    return change


@compile_inline
def _sample_tokens(
    schedule: BlockSchedule,
    state: ChainState,
    lists: TopicLists,
    workspace: SparseWorkspace,
    bits: NDArray[np.uint32],
    alpha: NDArray[np.float32],
    beta: Any,
    beta_sum: Any,
) -> None:
    row_width = padding = len(state.topic_totals)
    factors, totals = workspace.word_factors, state.topic_totals
    uniform_index = _UNIFORM_COUNT
    for block in range(len(schedule.block_starts) - 1):
        start, end = schedule.block_starts[block], schedule.block_starts[block + 1]
        word_row = get_pointer(state.word_topic, schedule.words[start] * row_width)
        next_word_row = get_pointer(state.word_topic, schedule.words[end] * row_width)
        prior_weight = _load_word(workspace, word_row, next_word_row, alpha, beta)
        for token in range(uint64(start), uint64(end)):
            if uniform_index == _UNIFORM_COUNT:
                _refill_uniforms(state, workspace, bits)
                uniform_index = 0
            uniform = workspace.uniforms[uint64(uniform_index)]
            uniform_index += 1
            start_ahead = lists.starts[schedule.rows[token + uint64(_PREFETCH_DISTANCE)]]
            prefetch(lists.entries, start_ahead)
            prefetch(lists.entries, start_ahead + CHUNK_SIZE)

            # The other topics come first, and then the token's own, without the token.
            topic = uint64(state.topics[token])
            entries = get_pointer(lists.entries, lists.starts[schedule.rows[token]])
            factor, factors[topic] = factors[topic], 0
            lanes, position, last_chunk = _weigh_entries(workspace, entries, topic, padding)
            sums = accumulate_lanes(lanes)
            doc_weight = get_last_lane(sums)
            other_weight = doc_weight + (prior_weight - alpha[topic] * factor)
            own_values = _compute_factor(word_row[topic] - 1, totals[topic] - 1, beta, beta_sum)
            own_weight = (float32(int32(entries[position + LANE_COUNT] - 1)) + alpha[topic]) * own_values[0]
            target = uniform * (other_weight + own_weight)
            if target >= other_weight:
                factors[topic] = factor
                continue
            if target < doc_weight:
                new_position = _draw_entry(workspace, sums, target, last_chunk)
                new_topic = uint64(entries[new_position])
            else:
                new_topic = _draw_from_prior(workspace, alpha, target - doc_weight, topic, alpha[topic] * factor)
                new_position = find_entry(entries, new_topic, padding)
            if (new_topic == topic) | (new_topic == uint64(padding)):  # only through rounding
                factors[topic] = factor
                continue

            new_values = _compute_factor(word_row[new_topic] + 1, totals[new_topic] + 1, beta, beta_sum)
            prior_weight += _set_factor(workspace, alpha, topic, factor, own_values)
            prior_weight += _set_factor(workspace, alpha, new_topic, factors[new_topic], new_values)
            move_count(entries, position, new_position, new_topic, last_chunk, padding)
            state.topics[token] = new_topic
            totals[topic] -= 1
            totals[new_topic] += 1
            word_row[topic] -= 1
            word_row[new_topic] += 1


@compile_inline
def _load_totals(state: ChainState, workspace: SparseWorkspace, beta: float, n_topics: int) -> Any:
    """Fill the inverse totals, and return W beta."""
    beta_sum = float32(len(state.word_topic) * beta)
    for topic in range(n_topics):
        workspace.inverse_totals[topic] = float32(1) / (float32(state.topic_totals[topic]) + beta_sum)
    return beta_sum


@compile_kernel
def assign_sequentially(
    schedule: BlockSchedule,
    state: ChainState,
    lists: TopicLists,
    workspace: SparseWorkspace,
    alpha: NDArray[np.float32],
    beta: float,
    n_topics: int,
) -> None:
    """Remove all tokens from the counts, and draw each topic given only the earlier ones. `lists` must be empty."""
    row_width = padding = len(state.topic_totals)
    totals, smoothing, bits = state.topic_totals, float32(beta), workspace.random_bits.view(np.uint32)
    for token in range(len(state.topics)):
        state.word_topic[schedule.words[token], state.topics[token]] -= 1
        totals[state.topics[token]] -= 1
    beta_sum = _load_totals(state, workspace, beta, n_topics)
    for block in range(len(schedule.block_starts) - 1):
        word_row = get_pointer(state.word_topic, schedule.words[schedule.block_starts[block]] * row_width)
        prior_weight = _load_word(workspace, word_row, word_row, alpha, smoothing)
        for token in range(schedule.block_starts[block], schedule.block_starts[block + 1]):
            if not token % _UNIFORM_COUNT:
                _refill_uniforms(state, workspace, bits)
            entries = get_pointer(lists.entries, lists.starts[schedule.rows[token]])
            lanes, _, last_chunk = _weigh_entries(workspace, entries, padding, padding)
            sums = accumulate_lanes(lanes)
            doc_weight = get_last_lane(sums)
            target = workspace.uniforms[token % _UNIFORM_COUNT] * (doc_weight + prior_weight)
            old_topic = uint64(state.topics[token])
            if target < doc_weight:
                topic = uint64(entries[_draw_entry(workspace, sums, target, last_chunk)])
            else:
                topic = _draw_from_prior(workspace, alpha, target - doc_weight, old_topic, float32(0))
            if topic == uint64(padding):  # only through rounding
                topic = old_topic
            position = find_entry(entries, topic, padding)
            entries[position] = state.topics[token] = topic
            entries[position + LANE_COUNT] += 1
            word_row[topic] += 1
            totals[topic] += 1
            values = _compute_factor(word_row[topic], totals[topic], smoothing, beta_sum)
            prior_weight += _set_factor(workspace, alpha, topic, workspace.word_factors[topic], values)


@compile_kernel
def sample_sparse_blocks(
    schedule: BlockSchedule,
    state: ChainState,
    lists: TopicLists,
    workspace: SparseWorkspace,
    alpha: NDArray[np.float32],
    beta: float,
    n_topics: int,
) -> None:
    """Sample every token's topic once. A block of `schedule` holds tokens of one word.

    `lists` is updated in place of ``state.doc_topic``.
    """
    beta_sum = _load_totals(state, workspace, beta, n_topics)
    bits = workspace.random_bits.view(np.uint32)
    _sample_tokens(schedule, state, lists, workspace, bits, alpha, float32(beta), beta_sum)
