"""Greedy merging of the topics whose union loses the least likelihood."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from topicsound._internal.jit import compile_kernel
from topicsound.models.gibbs.counts import Counts


def compute_merge_gains(counts: Counts, alpha_per_topic: float, beta: float) -> NDArray[np.float64]:
    """Compute the change in ln p(words, topic assignments) from merging each pair of topics, as a square matrix."""
    topic_sizes = counts.word_topic.sum(axis=0)
    gains = np.zeros((len(topic_sizes), len(topic_sizes)))
    for table, prior in ((counts.word_topic, beta), (counts.doc_topic, alpha_per_topic)):
        log_rising_factorials = get_log_rising_factorials(prior, 2 * table.data.max())
        add_row_gains(table.indptr, table.indices, table.data, log_rising_factorials, gains)
    return add_normalizer_gains(gains + gains.T, topic_sizes, counts.word_topic.shape[0] * beta)


@lru_cache(maxsize=8)
def get_log_rising_factorials(prior: float, max_count: int) -> NDArray[np.float64]:
    """Get ln Γ(count + prior) - ln Γ(prior) for each count up to `max_count`. The result must not be modified."""
    return gammaln(np.arange(max_count + 1) + prior) - gammaln(prior)


def add_normalizer_gains(
    cell_gains: NDArray[np.float64], topic_sizes: NDArray[Any], beta_sum: float
) -> NDArray[np.float64]:
    """Add the terms that depend only on the topics' sizes to `cell_gains`, the terms of the count tables' cells."""
    normalizers = gammaln(topic_sizes + beta_sum)
    merged_normalizers = gammaln(topic_sizes[:, None] + topic_sizes + beta_sum)
    return cell_gains + normalizers[:, None] + normalizers - merged_normalizers - gammaln(beta_sum)


def compute_merge_mapping(gains: NDArray[np.float64], merge_count: int) -> NDArray[np.int64]:
    """Return each topic's new index after the `merge_count` best merges.

    The gains of a merged topic are approximated by the sums of its components' gains.
    """
    gains = gains.copy()
    np.fill_diagonal(gains, -np.inf)
    representatives = np.arange(len(gains))
    for _ in range(merge_count):
        kept_topic, removed_topic = sorted(divmod(int(gains.argmax()), len(gains)))
        representatives[representatives == removed_topic] = kept_topic
        gains[kept_topic] = gains[:, kept_topic] = gains[kept_topic] + gains[removed_topic]
        gains[removed_topic] = gains[:, removed_topic] = -np.inf
    return np.unique(representatives, return_inverse=True)[1]


@compile_kernel
def add_row_gains(
    row_starts: NDArray[Any],
    topics: NDArray[Any],
    counts: NDArray[Any],
    log_rising_factorials: NDArray[np.float64],
    gains: NDArray[np.float64],
) -> None:
    """Add a CSR table's terms to the upper triangle of `gains`. A merge affects only the rows that have both topics."""
    for row in range(len(row_starts) - 1):
        for first in range(row_starts[row], row_starts[row + 1]):
            first_count = np.uint32(counts[first])
            first_term = log_rising_factorials[first_count]
            first_gains = gains[np.uint32(topics[first])]
            for second in range(first + 1, row_starts[row + 1]):
                second_count = np.uint32(counts[np.uint32(second)])
                first_gains[np.uint32(topics[np.uint32(second)])] += (
                    log_rising_factorials[first_count + second_count] - first_term - log_rising_factorials[second_count]
                )
