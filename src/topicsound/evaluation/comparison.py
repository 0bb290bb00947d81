"""Comparisons between configurations on one metric."""

import math
from collections.abc import Sequence

from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.registry import METRICS

MIN_REPRODUCIBLE_TOPICS = 1.5  # two, after rounding; with fewer, a corpus has no topic structure


def filter_by_metric(results: Sequence[ConfigurationScores], metric: str) -> list[ConfigurationScores]:
    return [result for result in results if result.has_score(metric)]


def find_best(results: Sequence[ConfigurationScores], metric: str) -> ConfigurationScores:
    select = max if METRICS[metric].direction == "higher" else min
    return select(filter_by_metric(results, metric), key=lambda result: result.get_score(metric))


def exceeds_permutation_baseline(result: ConfigurationScores, reference_document_count: int) -> bool:
    """Whether RGS is clearly above that of shuffled metadata."""
    if not result.has_score("rgs"):
        return False
    baseline = result.permutation_baseline or 0.0
    # The cosine of two unrelated graphs has a standard deviation of about 1 / sqrt(number of pairs).
    noise = 4 / math.sqrt(math.comb(reference_document_count, 2))
    return result.get_score("rgs") - baseline > max(0.1 * baseline, noise)


def has_structure(results: Sequence[ConfigurationScores]) -> bool | None:
    """Whether any configuration has two reproducible topics; None if each has only one seed."""
    counts = [result.get_score("reproducible_topics") for result in filter_by_metric(results, "reproducible_topics")]
    return max(counts) >= MIN_REPRODUCIBLE_TOPICS if counts else None
