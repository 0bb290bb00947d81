"""Comparisons of all topics of pairs of runs, in blocks of words so that the temporary arrays stay in the cache."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import chain
from operator import iadd

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_kernel
from topicsound._internal.task_pool import iterate_tasks

type _Matrix = NDArray[np.float64]
type _RunPairs = Sequence[tuple[int, int]]

_BLOCK_WORDS = 512
_TASK_WORDS = 4 * _BLOCK_WORDS
_MIN_PROBABILITY = 1e-12


def _sum_over_words(compute_sums: Callable[[range], _Matrix], runs: list[_Matrix], run_pairs: _RunPairs) -> _Matrix:
    """Call `compute_sums` on the first words of each task's blocks, and add the results in a fixed order."""
    n_topics, n_words = runs[0].shape
    tasks = [range(start, min(start + _TASK_WORDS, n_words), _BLOCK_WORDS) for start in range(0, n_words, _TASK_WORDS)]
    task_bytes = 16 * n_topics * (len(run_pairs) * n_topics + len(runs) * _BLOCK_WORDS)
    return reduce(iadd, iterate_tasks(compute_sums, tasks, task_bytes))


def compute_divergences(runs: list[_Matrix], run_pairs: _RunPairs) -> _Matrix:
    """Compute the symmetric KL divergences of the topics, with shape (pairs, topics, topics).

    Probabilities are raised to `_MIN_PROBABILITY` and normalised. The normalisation is applied after the sums: it adds
    a constant to a topic's logarithms, which cancels in the sum of (p - q) (ln p - ln q).
    """
    n_topics, n_words = runs[0].shape
    lowest_probabilities = {run: runs[run].min(axis=1) for run in set(chain.from_iterable(run_pairs))}

    def compute_sums(starts: range) -> _Matrix:
        """For both orders of each pair, sum p (ln p - ln q). An extra last column has the sum of p."""
        blocks = {run: np.empty((2, n_topics, _BLOCK_WORDS)) for run in lowest_probabilities}
        row_sums, own_terms = np.zeros((2, len(runs), n_topics))
        sums = np.zeros((len(run_pairs), 2, n_topics, n_topics + 1))
        for start in starts:
            width = min(_BLOCK_WORDS, n_words - start)
            for run, block in blocks.items():
                lowest = lowest_probabilities[run]
                _compute_logarithms(runs[run], lowest, start, width, block, row_sums[run], own_terms[run])
            for pair_sums, (first, second) in zip(sums, run_pairs, strict=True):
                pair_sums[0, :, :-1] -= blocks[first][0, :, :width] @ blocks[second][1, :, :width].T
                pair_sums[1, :, :-1] -= blocks[second][0, :, :width] @ blocks[first][1, :, :width].T
        sums[..., :-1] += own_terms[np.array(run_pairs)][..., None]
        sums[..., -1] = row_sums[np.array(run_pairs)]
        return sums

    sums = _sum_over_words(compute_sums, runs, run_pairs)
    directed_divergences = sums[..., :-1] / sums[..., -1:]
    return directed_divergences[:, 0] + directed_divergences[:, 1].mT


def compute_coefficients(runs: list[_Matrix], run_pairs: _RunPairs) -> _Matrix:
    """Compute the Bhattacharyya coefficients of the normalised topics, with shape (pairs, topics, topics)."""
    n_topics = len(runs[0])
    row_sums = {run: runs[run].sum(axis=1) for run in set(chain.from_iterable(run_pairs))}

    def compute_sums(starts: range) -> _Matrix:
        sums = np.zeros((len(run_pairs), n_topics, n_topics))
        for start in starts:
            roots = {run: np.sqrt(runs[run][:, start : start + _BLOCK_WORDS]) for run in row_sums}
            for pair_sums, (first, second) in zip(sums, run_pairs, strict=True):
                pair_sums += roots[first] @ roots[second].T
        return sums

    norms = np.sqrt([np.outer(row_sums[first], row_sums[second]) for first, second in run_pairs])
    return _sum_over_words(compute_sums, runs, run_pairs) / norms


@compile_kernel
def _compute_logarithms(
    topic_word: _Matrix,
    lowest_probabilities: _Matrix,
    start: int,
    width: int,
    block: _Matrix,
    row_sums: _Matrix,
    own_terms: _Matrix,
) -> None:
    """Write `width` columns from `start` to ``block[0]``, and their logarithms to ``block[1]``.

    Each topic's sum of p is added to `row_sums`, and its sum of p ln p to `own_terms`. Most words have a topic's lowest
    probability, that of a zero count, so that logarithm is computed once.
    """
    distinct_words = np.empty(width, np.uint64)
    for topic in range(len(topic_word)):
        row = topic_word[topic, start : start + width]
        probabilities, logarithms = block[0, topic], block[1, topic]
        lowest = max(lowest_probabilities[topic], _MIN_PROBABILITY)
        lowest_logarithm = math.log(lowest)
        distinct_count = uint64(0)
        for word in range(uint64(width)):
            probabilities[word], logarithms[word] = lowest, lowest_logarithm
        for word in range(uint64(width)):
            distinct_words[distinct_count] = word
            distinct_count += uint64(row[word] > lowest)
        row_sum = lowest * (width - np.int64(distinct_count))
        own_term = row_sum * lowest_logarithm
        for word in distinct_words[:distinct_count]:
            probability = probabilities[word] = row[word]
            logarithm = logarithms[word] = math.log(probability)
            row_sum += probability
            own_term += probability * logarithm
        row_sums[topic] += row_sum
        own_terms[topic] += own_term
