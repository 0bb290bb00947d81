"""Inference of new documents' topic proportions under fixed topics."""

import numpy as np
from numpy import float32
from numpy.typing import NDArray

from topicsound._internal.jit import compile_kernel
from topicsound._internal.simd import (
    LANE_COUNT,
    allocate_aligned_zeros,
    fma,
    get_pointer,
    load,
    pad_to_lanes,
    prefetch,
    select_lanes,
    splat,
    store,
    sum_lanes,
)
from topicsound.corpus.tokens import count_words

_MAX_PASSES = 200
_TOLERANCE = 1e-3  # the L1 change in a document's expected counts in one pass, relative to its length
_MIN_RELATIVE_WEIGHT = 1e-20  # relative to a word's largest weight; products of smaller weights would be denormal
_PREFETCH_DISTANCE = 4


def fold_in_documents(
    tokens: NDArray[np.int32], offsets: NDArray[np.int64], topic_word: NDArray[np.float64], alpha: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Infer topic proportions, with shape (documents, topics), by the Gibbs conditional on expected counts (CVB0).

    The method is deterministic and treats documents independently, so a result does not depend on the batch.
    """
    n_topics, n_words = topic_word.shape
    row_width = pad_to_lanes(n_topics)
    word_counts = count_words(tokens, offsets, n_words)

    # Only the words that occur get a row.
    is_used = np.bincount(word_counts.indices, minlength=n_words) > 0
    word_rows = (np.cumsum(is_used) - 1)[word_counts.indices]
    weights = topic_word[:, is_used]
    word_topic = allocate_aligned_zeros((weights.shape[1], row_width), float32)
    word_topic[:, :n_topics] = (weights / weights.max(axis=0).clip(1e-300)).clip(_MIN_RELATIVE_WEIGHT).T

    padded_alpha = allocate_aligned_zeros((row_width,), float32)
    padded_alpha[:n_topics] = alpha
    doc_topic = allocate_aligned_zeros((word_counts.shape[0], row_width), float32)
    workspace = allocate_aligned_zeros((np.diff(word_counts.indptr).max(initial=0) + 2, row_width), float32)
    doc_starts = word_counts.indptr.astype(np.int64)
    frequencies = word_counts.data.astype(float32)
    _compute_expected_counts(doc_starts, word_rows, frequencies, word_topic, padded_alpha, workspace, doc_topic)
    smoothed_counts = np.maximum(doc_topic[:, :n_topics], 0) + alpha
    return smoothed_counts / smoothed_counts.sum(axis=1, keepdims=True)


@compile_kernel
def _compute_expected_counts(
    doc_starts: NDArray[np.int64],
    words: NDArray[np.int64],
    frequencies: NDArray[np.float32],
    word_topic: NDArray[np.float32],
    alpha: NDArray[np.float32],
    workspace: NDArray[np.float32],
    doc_topic: NDArray[np.float32],
) -> None:
    """Fill `doc_topic`. `workspace` has a row for the topic posterior of each word of a document, and two more."""
    row_width = len(alpha)
    zero = splat(float32(0))
    weights = get_pointer(workspace, (len(workspace) - 1) * row_width)
    previous_counts = get_pointer(workspace, (len(workspace) - 2) * row_width)
    for doc in range(len(doc_topic)):
        start, end = doc_starts[doc], doc_starts[doc + 1]
        counts = get_pointer(doc_topic, doc * row_width)
        doc_length = float32(0)
        # The first pass ignores the document's counts, which would favour the topics of its first words.
        for entry in range(start, end):
            word_row = get_pointer(word_topic, words[entry] * row_width)
            posterior = get_pointer(workspace, (entry - start) * row_width)
            prefetch(word_topic, words[min(entry + _PREFETCH_DISTANCE, len(words) - 1)] * row_width)
            total = zero
            for topic in range(0, row_width, LANE_COUNT):
                total = fma(load(word_row, topic), load(alpha, topic), total)
            scale = splat(float32(1) / sum_lanes(total))
            for topic in range(0, row_width, LANE_COUNT):
                store(posterior, topic, load(word_row, topic) * load(alpha, topic) * scale)
                store(counts, topic, fma(splat(frequencies[entry]), load(posterior, topic), load(counts, topic)))
            doc_length += frequencies[entry]
        for _ in range(_MAX_PASSES):
            for topic in range(0, row_width, LANE_COUNT):
                store(previous_counts, topic, load(counts, topic))
            for entry in range(start, end):
                word_row = get_pointer(word_topic, words[entry] * row_width)
                posterior = get_pointer(workspace, (entry - start) * row_width)
                total = zero
                for topic in range(0, row_width, LANE_COUNT):
                    other_counts = load(counts, topic) - load(posterior, topic)
                    doc_factor = select_lanes(other_counts < zero, zero, other_counts) + load(alpha, topic)
                    weight = load(word_row, topic) * doc_factor
                    store(weights, topic, weight)
                    total = total + weight
                scale = splat(float32(1) / sum_lanes(total))
                for topic in range(0, row_width, LANE_COUNT):
                    new_posterior = load(weights, topic) * scale
                    posterior_change = new_posterior - load(posterior, topic)
                    store(counts, topic, fma(splat(frequencies[entry]), posterior_change, load(counts, topic)))
                    store(posterior, topic, new_posterior)
            total_change = zero
            for topic in range(0, row_width, LANE_COUNT):
                change = load(counts, topic) - load(previous_counts, topic)
                total_change = total_change + select_lanes(change < zero, zero - change, change)
            if sum_lanes(total_change) <= _TOLERANCE * doc_length:
                break
