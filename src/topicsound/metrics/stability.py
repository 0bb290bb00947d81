"""The stability of topics between runs, from one-to-one matches of their word distributions."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import batched, combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topicsound.corpus.arguments import validate_collection
from topicsound.errors import UndefinedScoreError
from topicsound.metrics.inputs import check_equal_shapes, check_run_count, validate_distributions
from topicsound.metrics.matching import solve_assignment
from topicsound.metrics.run_comparison import compute_coefficients, compute_divergences
from topicsound.validation import validate_real

_Matrix = NDArray[np.float64]

_MAX_BATCH_ELEMENTS = 1 << 22
# Smaller values are rounding errors in the comparison of equal topics.
_MIN_DIVERGENCE = 1e-9
_MIN_SQUARED_DISTANCE = 1e-12


@dataclass(frozen=True)
class TopicMatches:
    """The matches between the topics of every pair of runs.

    Attributes
    ----------
    is_matched
        Shape (runs, runs, topics): whether a topic of the first run has a match in the second.
    hellinger_distances
        Shape (runs, runs): the mean Hellinger distance between two runs' topics, matched one to one.
    """

    is_matched: NDArray[np.bool_]
    hellinger_distances: NDArray[np.float64]

    @property
    def recurrence_counts(self) -> NDArray[np.int64]:
        """Shape (runs, topics): the number of other runs in which each topic has a match."""
        return self.is_matched.sum(axis=1)

    @property
    def stable_topic_counts(self) -> NDArray[np.float64]:
        """Shape (runs,): each run's number of stable topics, averaged over all pairs of other runs.

        Because it always compares three runs, it does not decrease with the number of runs.
        """
        run_count = len(self.is_matched)
        if run_count < 3:
            raise UndefinedScoreError(
                f"A stable topic occurs in three runs, so the count requires three seeds, not {run_count}."
            )
        recurrence_counts = self.recurrence_counts
        return (recurrence_counts * (recurrence_counts - 1)).sum(axis=1) / ((run_count - 1) * (run_count - 2))

    @property
    def mean_hellinger_distances(self) -> NDArray[np.float64]:
        """Shape (runs,): each run's mean Hellinger distance from the other runs."""
        return self.hellinger_distances.sum(axis=1) / (len(self.hellinger_distances) - 1)


def stable_topics(topic_words: Iterable[ArrayLike], *, threshold: float = 90) -> int:
    """Count the topics of the first run that have a match in every other run (Koltcov et al. 2024).

    The similarity of two topics is ``100 (1 - KL / max KL)``, where KL is the symmetric Kullback-Leibler divergence
    and the maximum is over all pairs of topics of the two runs. Matches are one to one. The scale is relative, so
    one outlying topic increases the count; report `matched_hellinger` with it.

    Parameters
    ----------
    topic_words
        One matrix of shape (topics, words) per run, with rows that sum to 1. The paper uses three runs.
    threshold
        The minimum similarity of a match, from 0 to 100.

    Returns
    -------
    int
        The number of stable topics. Higher is better.

    Raises
    ------
    InputError
        If the rows are not probability distributions, the runs differ in shape, or `threshold` is out of range.
    UndefinedScoreError
        If there are fewer than two runs.
    """
    runs = _validate_runs(topic_words)
    threshold = validate_real("threshold", threshold, 0, 100)
    divergences = compute_divergences(runs, [(0, other) for other in range(1, len(runs))])
    is_matched = [_find_matched_topics(matrix, threshold)[0] for matrix in divergences]
    return int(np.all(is_matched, axis=0).sum())


def matched_hellinger(topic_words: Iterable[ArrayLike]) -> float:
    """Compute the mean Hellinger distance between topics matched one to one, over all pairs of runs.

    Parameters
    ----------
    topic_words
        One matrix of shape (topics, words) per run, with rows that sum to 1.

    Returns
    -------
    float
        From 0 for identical topics to 1 for topics with no word in common. Lower is more stable.

    Raises
    ------
    InputError
        If the rows are not probability distributions, or the runs differ in shape.
    UndefinedScoreError
        If there are fewer than two runs.
    """
    return float(match_topics(topic_words).mean_hellinger_distances.mean())


def match_topics(topic_words: Iterable[ArrayLike], *, threshold: float = 90) -> TopicMatches:
    """Match the topics of every pair of runs, as `stable_topics` and `matched_hellinger` do."""
    runs = _validate_runs(topic_words)
    run_count = len(runs)
    n_topics = len(runs[0])
    is_matched = np.zeros((run_count, run_count, n_topics), bool)
    hellinger_distances = np.zeros((run_count, run_count))
    batch_size = max(1, _MAX_BATCH_ELEMENTS // n_topics**2)
    for run_pairs in batched(combinations(range(run_count), 2), batch_size, strict=False):
        comparisons = compute_divergences(runs, run_pairs), compute_coefficients(runs, run_pairs)
        for (first, second), divergences, coefficients in zip(run_pairs, *comparisons, strict=True):
            is_matched[first, second], is_matched[second, first] = _find_matched_topics(divergences, threshold)
            distance = _compute_matched_distance(coefficients)
            hellinger_distances[first, second] = hellinger_distances[second, first] = distance
    return TopicMatches(is_matched, hellinger_distances)


def _validate_runs(topic_words: Iterable[ArrayLike]) -> list[_Matrix]:
    topic_words = validate_collection("topic_words", topic_words, "a list with one matrix per run")
    runs = [validate_distributions("topic_word", topic_word) for topic_word in topic_words]
    check_run_count("Stability", len(runs))
    check_equal_shapes(runs)
    return runs


def _find_matched_topics(divergences: _Matrix, threshold: float) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return, for the topics of the first run and of the second, whether the assigned match reaches `threshold`."""
    divergences[divergences < _MIN_DIVERGENCE] = 0
    similarities = 100 * (1 - divergences / (divergences.max() or 1))
    is_match = similarities >= threshold
    # The bonus makes one additional match outweigh any difference in total similarity.
    rows, columns = solve_assignment(similarities + is_match * 100 * len(is_match))
    is_row_matched = is_match[rows, columns]
    return is_row_matched, is_row_matched[np.argsort(columns)]


def _compute_matched_distance(coefficients: _Matrix) -> float:
    """Compute the mean Hellinger distance of the assignment that minimises it."""
    squared_distances = 1 - coefficients
    distances = np.sqrt(np.where(squared_distances < _MIN_SQUARED_DISTANCE, 0, squared_distances))
    return distances[solve_assignment(-distances)].mean()
