"""Kernels that visit the pairs of document groups with an item in common."""

from typing import Any

import numpy as np
from numpy import uint32, uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound.metrics.document_groups import DocumentGroups, InvertedIndex
from topicsound.metrics.pair_weighting import apply_weighting

RADIX_BITS = 16
NO_PREFIX = -1
_BIN_COUNT = 1 << RADIX_BITS


@compile_inline
def _compute_pair_weight(groups: DocumentGroups, first: Any, second: Any, dot: float) -> float:
    """Compute the weight of two groups. `dot` is their dot product without the hubs."""
    for hub in range(groups.hub_weights.shape[1]):
        dot += groups.hub_weights[first, hub] * groups.hub_weights[second, hub]
    return apply_weighting(groups.weighting, first, second, dot)


@compile_inline
def _accumulate_overlaps(
    groups: DocumentGroups, index: InvertedIndex, cursors: Any, group: int, dots: Any, neighbours: Any
) -> int:
    """Find the groups numbered `group` or higher that have an item in common with it, and return their count.

    Their numbers are written to `neighbours`, and their dot products are added to `dots`. `cursors` holds each
    item's first unvisited posting, so the groups must be visited in ascending order.
    """
    neighbour_count = 0
    for entry in range(groups.item_offsets[group], groups.item_offsets[group + 1]):
        item = groups.items[entry]
        item_weight = groups.item_weights[entry]
        for posting in range(cursors[item], index.offsets[item + 1]):
            other = index.groups[uint64(posting)]
            neighbours[uint64(neighbour_count)] = other
            previous_dot = dots[other]
            dot = previous_dot + item_weight * index.weights[uint64(posting)]
            dots[other] = dot
            neighbour_count += (previous_dot == 0) & (dot > 0)
        cursors[item] += 1
    return neighbour_count


@compile_inline
def _count_document_pairs(groups: DocumentGroups, first: Any, second: Any) -> int:
    document_count = groups.document_counts[first]
    if first == second:
        return document_count * (document_count - 1) // 2
    return document_count * groups.document_counts[second]


@compile_inline
def _add_to_histogram(histogram: Any, prefix: int, weight: float, pair_count: int) -> None:
    bits = np.int64(np.float32(weight).view(uint32))
    if bits and (prefix < 0 or bits >> RADIX_BITS == prefix):
        bin_index = uint64(bits >> RADIX_BITS if prefix < 0 else bits & (_BIN_COUNT - 1))
        histogram[bin_index, 0] += pair_count
        histogram[bin_index, 1] += pair_count * weight
        histogram[bin_index, 2] += pair_count * weight * weight


@compile_kernel
def compute_weight_histogram(groups: DocumentGroups, index: InvertedIndex, prefix: int) -> NDArray[np.float64]:
    """Compute each bin's number of document pairs, sum of weights and sum of squared weights, in shape (bins, 3).

    With `NO_PREFIX`, the bin is the upper 16 bits of the float32 weight. Otherwise it is the lower 16 bits, and
    only weights whose upper bits equal `prefix` are counted. Each visited pair's contribution from its hubs alone
    is subtracted, because the histogram of the coarse groups includes it.
    """
    group_count = len(groups.document_counts)
    histogram = np.zeros((_BIN_COUNT, 3))
    cursors = index.offsets.copy()
    dots = np.zeros(group_count)
    neighbours = np.empty(group_count + 1, uint32)
    for group in range(group_count):
        neighbour_count = _accumulate_overlaps(groups, index, cursors, group, dots, neighbours)
        for other in neighbours[:neighbour_count]:
            weight = _compute_pair_weight(groups, group, other, dots[other])
            dots[other] = 0
            pair_count = _count_document_pairs(groups, group, other)
            _add_to_histogram(histogram, prefix, weight, pair_count)
            if groups.hub_weights.shape[1]:
                _add_to_histogram(histogram, prefix, _compute_pair_weight(groups, group, other, 0.0), -pair_count)
    return histogram


@compile_kernel
def list_group_pairs(
    groups: DocumentGroups, index: InvertedIndex, threshold: float, capacity: int
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """List the rows, columns and weights of the group pairs that reach `threshold`. `capacity` bounds their count."""
    group_count = len(groups.document_counts)
    rows = np.empty(capacity, np.int64)
    columns = np.empty(capacity, np.int64)
    weights = np.empty(capacity)
    cursors = index.offsets.copy()
    dots = np.zeros(group_count)
    neighbours = np.empty(group_count + 1, uint32)
    pair_count = 0
    for group in range(group_count):
        neighbour_count = _accumulate_overlaps(groups, index, cursors, group, dots, neighbours)
        for other in neighbours[:neighbour_count]:
            weight = _compute_pair_weight(groups, group, other, dots[other])
            dots[other] = 0
            if np.float32(weight) >= threshold and _count_document_pairs(groups, group, other):
                rows[pair_count] = group
                columns[pair_count] = other
                weights[pair_count] = weight
                pair_count += 1
    return rows[:pair_count], columns[:pair_count], weights[:pair_count]


@compile_kernel
def compute_pair_weights(
    groups: DocumentGroups,
    group_indices: NDArray[np.uint32],
    item_count: int,
    threshold: float,
    row_offsets: NDArray[np.int64],
    columns: NDArray[np.uint32],
) -> NDArray[np.float64]:
    """Compute the weight of each document pair in a CSR pattern. Weights below `threshold` become 0."""
    weights = np.zeros(len(columns))
    dense_row = np.zeros(item_count)
    for row in range(len(group_indices)):
        group = group_indices[row]
        for entry in range(groups.item_offsets[group], groups.item_offsets[group + 1]):
            dense_row[groups.items[entry]] = groups.item_weights[entry]
        for edge in range(row_offsets[row], row_offsets[row + 1]):
            other = group_indices[columns[edge]]
            dot = 0.0
            for entry in range(groups.item_offsets[other], groups.item_offsets[other + 1]):
                dot += dense_row[groups.items[uint64(entry)]] * groups.item_weights[uint64(entry)]
            weight = _compute_pair_weight(groups, group, other, dot)
            weights[edge] = weight if np.float32(weight) >= threshold else 0.0
        for entry in range(groups.item_offsets[group], groups.item_offsets[group + 1]):
            dense_row[groups.items[entry]] = 0
    return weights
