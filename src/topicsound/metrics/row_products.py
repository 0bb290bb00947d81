"""Dot products of selected matrix rows, with results that do not depend on the machine."""

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.jit import compile_kernel
from topicsound._internal.simd import (
    LANE_COUNT,
    allocate_aligned_zeros,
    get_pointer,
    load,
    pad_to_lanes,
    prefetch,
    splat,
    sum_lanes,
)

_PREFETCH_DISTANCE_PAIRS = 8


def pad_rows(matrix: NDArray[np.float64], order: NDArray[np.int32] | None = None) -> NDArray[np.float64]:
    """Copy the rows, in `order` if it is given, to aligned memory, zero-padded to a multiple of the SIMD width."""
    padded = allocate_aligned_zeros((len(matrix), pad_to_lanes(matrix.shape[1])), np.float64)
    padded[slice(None) if order is None else np.argsort(order), : matrix.shape[1]] = matrix
    return padded


@compile_kernel
def compute_row_dot_products(
    left: NDArray[np.float64],
    right: NDArray[np.float64],
    left_indices: NDArray[np.int32],
    right_indices: NDArray[np.int32],
) -> NDArray[np.float64]:
    """Compute ``left[left_indices[i]] @ right[right_indices[i]]`` for each i. Both matrices come from `pad_rows`."""
    pair_count = len(left_indices)
    width = left.shape[1]
    dots = np.empty(pair_count)
    for pair in range(pair_count):
        left_row = get_pointer(left, left_indices[pair] * width)
        right_row = get_pointer(right, right_indices[pair] * width)
        prefetched_pair = min(pair + _PREFETCH_DISTANCE_PAIRS, pair_count - 1)
        prefetched_row = get_pointer(right, right_indices[prefetched_pair] * width)
        total = splat(0.0)
        for column in range(0, width, LANE_COUNT):
            prefetch(prefetched_row, column)
            prefetch(prefetched_row, column + LANE_COUNT // 2)
            total = total + load(left_row, column) * load(right_row, column)
        dots[pair] = sum_lanes(total)
    return dots
