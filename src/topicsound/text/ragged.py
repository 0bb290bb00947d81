"""Operations on ragged arrays, in which segment ``i`` is ``codes[offsets[i]:offsets[i + 1]]``."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy import uint64
from numpy.typing import ArrayLike, NDArray

from topicsound._internal.jit import compile_kernel


def compute_offsets(lengths: ArrayLike) -> NDArray[np.int64]:
    """Compute the offsets of consecutive segments with these lengths."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def filter_offsets(mask: NDArray[np.bool_], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Compute the offsets of the same segments in ``codes[mask]``."""
    return compute_offsets(_count_selected(mask, offsets))


@compile_kernel
def _count_selected(mask: Any, offsets: Any) -> Any:
    counts = np.empty(len(offsets) - 1, np.int64)
    for segment in range(len(counts)):
        count = 0
        for index in range(uint64(offsets[segment]), uint64(offsets[segment + 1])):
            count += mask[index]
        counts[segment] = count
    return counts


def compress[Scalar: np.generic](values: NDArray[Scalar], mask: NDArray[np.bool_]) -> NDArray[Scalar]:
    """Compute ``values[mask]`` without a branch for each element."""
    selected_values = np.empty(np.count_nonzero(mask) + 1, values.dtype)
    _copy_selected(values, mask, selected_values)
    return selected_values[:-1]


def compress_in_place[Scalar: np.generic](values: NDArray[Scalar], mask: NDArray[np.bool_]) -> NDArray[Scalar]:
    """Compute ``values[mask]`` in the memory of `values`, which is overwritten."""
    return values[: _copy_selected(values, mask, values)]


@compile_kernel
def _copy_selected(values: Any, mask: Any, selected_values: Any) -> int:
    count = 0
    for index in range(len(mask)):
        selected_values[uint64(count)] = values[index]
        count += mask[index]
    return count


def gather[Scalar: np.generic](values: NDArray[Scalar], codes: NDArray[np.int32]) -> NDArray[Scalar]:
    """Compute ``values[codes]`` without converting `codes` to 64 bits. The codes are not checked against the bounds."""
    gathered_values = np.empty(len(codes), values.dtype)
    _copy_indexed(values, codes, gathered_values)
    return gathered_values


@compile_kernel
def _copy_indexed(values: Any, codes: Any, gathered_values: Any) -> None:
    for index in range(len(codes)):
        gathered_values[index] = values[codes[index]]


def find_codes(codes: NDArray[np.int32], is_selected: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Find the positions at which ``is_selected[codes]`` is True."""
    return np.flatnonzero(gather(is_selected, codes))


def split_segments[Item](items: list[Item], offsets: NDArray[np.int64]) -> list[list[Item]]:
    """Split a flat list into one list per segment."""
    return [items[start:end] for start, end in pairwise(offsets.tolist())]


def concatenate_ranges(starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Concatenate ``arange(start, start + length)`` for each start and length."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


@compile_kernel
def expand_codes(codes: Any, offsets: Any, replacements: Any, replacement_offsets: Any) -> Any:
    """Replace each code ``c`` by segment ``c`` of `replacements`, and return the new codes and offsets."""
    expanded_length = 0
    for code in codes:
        expanded_length += replacement_offsets[uint64(code + 1)] - replacement_offsets[uint64(code)]
    expanded_codes = np.empty(expanded_length, np.int32)
    expanded_offsets = np.zeros(len(offsets), np.int64)
    output_index = 0
    for segment in range(len(offsets) - 1):
        for code in codes[offsets[segment] : offsets[segment + 1]]:
            start = uint64(replacement_offsets[uint64(code)])
            for index in range(start, uint64(replacement_offsets[uint64(code + 1)])):
                expanded_codes[uint64(output_index)] = replacements[index]
                output_index += 1
        expanded_offsets[segment + 1] = output_index
    return expanded_codes, expanded_offsets


@compile_kernel
def sum_segments(codes: Any, offsets: Any, values: Any) -> Any:
    """Sum the rows ``values[code]`` over each segment into shape (n_segments, n_columns). No code is negative."""
    totals = np.zeros((len(offsets) - 1, values.shape[1]), np.int32)
    for segment in range(len(totals)):
        for column in range(values.shape[1]):
            total = 0
            for index in range(uint64(offsets[segment]), uint64(offsets[segment + 1])):
                total += values[uint64(codes[index]), uint64(column)]
            totals[segment, column] = total
    return totals


@compile_kernel
def count_codes(codes: Any, offsets: Any, n_codes: int) -> Any:
    """Count each code's occurrences, and the segments that contain it. Negative codes are skipped."""
    occurrence_counts = np.zeros(n_codes, np.int64)
    segment_counts = np.zeros(n_codes, np.int64)
    last_segment = np.zeros(n_codes, np.int64)  # numbered from 1, so 0 means that the code has not occurred
    for segment in range(1, len(offsets)):
        for code in codes[offsets[segment - 1] : offsets[segment]]:
            if code >= 0:
                occurrence_counts[code] += 1
                segment_counts[code] += last_segment[code] != segment
                last_segment[code] = segment
    return occurrence_counts, segment_counts
