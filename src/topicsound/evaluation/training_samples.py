"""Comparisons among configurations, which are fair only if they were trained on the same documents."""

from collections.abc import Sequence

from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.models.gibbs.base import get_training_sample_size
from topicsound.models.labels import is_same_family


def filter_by_training_sample(
    results: Sequence[ConfigurationScores], result: ConfigurationScores
) -> list[ConfigurationScores]:
    """List the configurations that were trained on the documents that `result` was."""
    size = get_training_sample_size(result.model)
    return [other for other in results if get_training_sample_size(other.model) == size]


def find_sample_counterpart(
    results: Sequence[ConfigurationScores], result: ConfigurationScores
) -> ConfigurationScores | None:
    """Find the configuration that differs from `result` only by having a training sample, the largest if several do."""
    counterparts = [
        other
        for other in results
        if get_training_sample_size(other.model) and other.model.replace(training_sample=None) == result.model
    ]
    return max(counterparts, key=lambda other: get_training_sample_size(other.model) or 0, default=None)


def list_sample_rivals(
    results: Sequence[ConfigurationScores], counterpart: ConfigurationScores
) -> list[ConfigurationScores]:
    """List the configurations of the same family and training sample, including `counterpart`."""
    rivals = filter_by_training_sample(results, counterpart)
    return [other for other in rivals if is_same_family(other.model, counterpart.model)]
