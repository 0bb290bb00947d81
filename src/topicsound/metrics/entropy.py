"""The Rényi entropy of a topic model."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topicsound._internal.jit import compile_kernel
from topicsound._internal.simd import LANE_COUNT, load, select_lanes, splat, sum_lanes
from topicsound.errors import InputError, UndefinedScoreError
from topicsound.metrics.inputs import convert_to_dense, validate_distributions
from topicsound.validation import validate_real

_MIN_POSITIVE = 1e-300  # prevents log(0) and division by 0
_ROUNDING_TOLERANCE = 1e-12  # the probabilities of a uniform topic may be rounded above 1/W


class _AboveUniform(NamedTuple):
    """For each topic, the sum and the number of its word probabilities above 1/W."""

    masses: NDArray[np.float64]
    word_counts: NDArray[np.int64]


def renyi_entropy(topic_word: ArrayLike) -> float:
    """Compute the Rényi entropy of Koltcov et al. (2024), who select the number of topics that minimises it.

    With T topics and W words, let rho be the fraction of the entries of `topic_word` that exceed 1/W, and P their
    sum divided by T. The entropy is ``(-ln P - T ln rho) / (T - 1)``.

    Parameters
    ----------
    topic_word
        Shape (topics, words), with rows that sum to 1.

    Returns
    -------
    float
        The entropy. Lower is better.

    Raises
    ------
    InputError
        If the rows are not probability distributions.
    UndefinedScoreError
        If there is only one topic, or every topic is uniform.
    """
    topic_word = validate_distributions("topic_word", topic_word)
    masses, word_counts = _sum_above_uniform(topic_word)
    return _compute_entropy(masses, word_counts, topic_word.shape[1])


def renormalised_entropy(topic_word_counts: ArrayLike, beta: float = 0) -> dict[int, float]:
    """Approximate the Rényi entropy at every smaller number of topics from a single run.

    The counts of the two topics with the lowest local entropy are merged repeatedly, until two topics remain.
    Models trained with those numbers of topics would differ, so confirm a minimum with a sweep.

    Parameters
    ----------
    topic_word_counts
        Shape (topics, words), such as a fit's ``topic_word_counts``.
    beta
        The smoothing that is added to each count, such as a fit's ``beta``.

    Returns
    -------
    dict
        The entropy by number of topics, in ascending order from 2.

    Raises
    ------
    InputError
        If the counts are not a matrix of finite, non-negative numbers, or `beta` is negative.
    UndefinedScoreError
        If there is only one topic, or every topic is uniform.
    """
    counts = convert_to_dense("topic_word_counts", topic_word_counts).copy()
    beta = validate_real("beta", beta, 0, 1e9)
    _check_counts(counts)
    n_topics, n_words = counts.shape

    masses, word_counts = _sum_above_uniform(_normalize_counts(counts, beta))
    remaining_topics = np.arange(n_topics)
    entropies = {n_topics: _compute_entropy(masses, word_counts, n_words)}
    while len(remaining_topics) > 2:
        log_word_counts = np.log(np.maximum(word_counts[remaining_topics], _MIN_POSITIVE))
        log_masses = np.log(np.maximum(masses[remaining_topics], _MIN_POSITIVE))
        # Each topic's (E + T ln rho) / (T - 1), without the terms that are equal for all topics.
        local_entropies = len(remaining_topics) * log_word_counts - log_masses
        target, source = remaining_topics[np.argsort(local_entropies, kind="stable")[:2]]
        counts[target] += counts[source]
        masses[[target]], word_counts[[target]] = _sum_above_uniform(_normalize_counts(counts[[target]], beta))
        remaining_topics = remaining_topics[remaining_topics != source]
        entropies[len(remaining_topics)] = _compute_entropy(
            masses[remaining_topics], word_counts[remaining_topics], n_words
        )
    return dict(sorted(entropies.items()))


def _check_counts(counts: NDArray[np.float64]) -> None:
    if counts.ndim != 2 or not counts.size:
        raise InputError(
            f"topic_word_counts has shape {counts.shape}; expected (topics, words).", parameter="topic_word_counts"
        )
    if not 0 <= counts.min() <= counts.max() < np.inf:
        raise InputError(
            f"topic_word_counts ranges from {counts.min():g} to {counts.max():g}; "
            "expected finite, non-negative counts.",
            parameter="topic_word_counts",
        )


def _normalize_counts(counts: NDArray[np.float64], beta: float) -> NDArray[np.float64]:
    smoothed = counts + beta
    return smoothed / np.maximum(smoothed.sum(axis=1, keepdims=True), _MIN_POSITIVE)


def _sum_above_uniform(topic_word: NDArray[np.float64]) -> _AboveUniform:
    return _AboveUniform(*_sum_above(topic_word, (1 + _ROUNDING_TOLERANCE) / topic_word.shape[1]))


@compile_kernel
def _sum_above(matrix: NDArray[np.float64], threshold: float) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Sum and count the elements of each row of the C-contiguous `matrix` that exceed `threshold`."""
    row_count, width = matrix.shape
    sums, counts = np.zeros(row_count), np.zeros(row_count, np.int64)
    vector_end = width - width % LANE_COUNT
    zero = splat(0.0)
    for row in range(row_count):
        lane_sums = lane_counts = zero
        for column in range(0, vector_end, LANE_COUNT):
            values = load(matrix, row * width + column)
            is_above = splat(threshold) < values
            lane_sums = lane_sums + select_lanes(is_above, values, zero)
            lane_counts = lane_counts + select_lanes(is_above, splat(1.0), zero)
        sums[row], counts[row] = sum_lanes(lane_sums), sum_lanes(lane_counts)
        for column in range(vector_end, width):
            if matrix[row, column] > threshold:
                sums[row] += matrix[row, column]
                counts[row] += 1
    return sums, counts


def _compute_entropy(masses: NDArray[np.float64], word_counts: NDArray[np.int64], n_words: int) -> float:
    n_topics = len(masses)
    if n_topics < 2:
        raise UndefinedScoreError(f"Rényi entropy requires at least two topics; got {n_topics}.")
    if not word_counts.any():
        raise UndefinedScoreError(
            f"Rényi entropy is undefined because every topic is uniform: no probability exceeds 1/{n_words}."
        )
    density = word_counts.sum() / (n_topics * n_words)
    return (-math.log(masses.sum() / n_topics) - n_topics * math.log(density)) / (n_topics - 1)
