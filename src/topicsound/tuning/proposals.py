"""The numbers of topics that a search tries next, given the scores so far."""

import math

from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.selection import CANDIDATE_TOPIC_COUNTS

# The largest ratio between the leader's count and its neighbours' that is not bisected.
_MAX_TOPIC_RATIO = 2
# The largest standard error of a count of reproducible topics, divided by its square root, for which nearly every
# topic is either fully reproduced or not at all.
_MAX_SCALED_COUNT_ERROR = 0.13
_MIN_REPRODUCIBILITY_GROWTH = 1.3  # the ratio of reproducible fractions at consecutive counts that justifies going on


def propose_topic_counts(
    results: list[ConfigurationScores], leader: ConfigurationScores, max_topics: int, min_topics: int = 2
) -> list[int]:
    """Propose numbers of topics near the leader's. `results` holds one configuration for each count tried."""
    by_topic_count = {result.model.n_topics: result for result in results}
    current = leader.model.n_topics
    lower = max((count for count in by_topic_count if count < current), default=None)
    upper = min((count for count in by_topic_count if count > current), default=None)

    # If a corpus has a definite number of topics, runs with more topics reproduce exactly that many.
    for n_topics in (*sorted(count for count in by_topic_count if count > current), current):
        definite_count = _estimate_definite_count(by_topic_count[n_topics])
        if definite_count and min_topics <= definite_count < n_topics and definite_count not in by_topic_count:
            return [definite_count]
    is_fully_reproduced = _estimate_definite_count(leader) == current
    if is_fully_reproduced and upper and _estimate_definite_count(by_topic_count[upper]) == current:
        return []

    # With far too few topics, each is an arbitrary mixture, and the reproducible fraction grows with their number.
    if upper:
        second_largest, largest = (by_topic_count[count] for count in sorted(by_topic_count)[-2:])
        extension = _find_nearest_candidate(2.5 * largest.model.n_topics, largest.model.n_topics, max_topics + 1)
        growth_threshold = _MIN_REPRODUCIBILITY_GROWTH * _get_reproducible_fraction(second_largest)
        is_growing = _get_reproducible_fraction(largest) > growth_threshold
        if extension and is_growing and (largest["reproducible_topics"] or 0) >= 2:
            return [extension]

    proposals = []
    if upper is None:
        target = 2 * current if is_fully_reproduced else 1.4 * current
        proposals.append(_find_nearest_candidate(target, current, max_topics + 1))
    elif upper / current > _MAX_TOPIC_RATIO or is_fully_reproduced:
        proposals.append(_find_nearest_candidate(math.sqrt(current * upper), current, upper))
    if not is_fully_reproduced:
        if lower is None:
            proposals.append(_find_nearest_candidate(current / _MAX_TOPIC_RATIO, min_topics - 1, current))
        elif current / lower > _MAX_TOPIC_RATIO:
            proposals.append(_find_nearest_candidate(math.sqrt(current * lower), lower, current))
    return [count for count in proposals if count]


def _get_reproducible_fraction(result: ConfigurationScores) -> float:
    return (result["reproducible_topics"] or 0) / result.model.n_topics


def _estimate_definite_count(result: ConfigurationScores) -> int | None:
    """Round the count of reproducible topics, or return None if its standard error is too large."""
    score = result.scores["reproducible_topics"]
    if score.value is None:
        return None
    max_error = _MAX_SCALED_COUNT_ERROR * math.sqrt(score.value / (len(result.seeds) - 1))
    return None if score.standard_error > max_error else round(score.value)


def _find_nearest_candidate(target: float, lower_bound: int, upper_bound: int) -> int | None:
    """Find the candidate strictly between the bounds that is nearest to `target` on a log scale."""
    candidates = [count for count in CANDIDATE_TOPIC_COUNTS if lower_bound < count < upper_bound]
    return min(candidates, key=lambda count: abs(math.log(count / target)), default=None)
