"""The rule that selects a configuration: the highest selection score, which depends only on its own runs."""

import math
from collections.abc import Sequence
from dataclasses import replace

from topicsound.evaluation.comparison import exceeds_permutation_baseline
from topicsound.evaluation.configuration_scores import ConfigurationScores, SelectionTerms
from topicsound.evaluation.definitions.stability import SELECTION_SCORE
from topicsound.evaluation.score import Score
from topicsound.models.gibbs.base import get_training_sample_size
from topicsound.models.labels import is_same_family
from topicsound.models.registry import get_model_rank
from topicsound.models.seed_words import get_seed_words

SELECTION_METRICS = (SELECTION_SCORE.name, "reproducible_topics", "rgs")
CANDIDATE_TOPIC_COUNTS = (2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500)

# Real corpora have no definite number of topics: a half to three quarters of additional topics are reproducible,
# over a wide range. With one cost per topic the score would be flat there, and noise would select the number.
# The cost therefore rises at a number that depends on the corpus's size. Only topics that nearly all recur exceed it.
BASE_TOPIC_COST = 1 / 3
ADDITIONAL_TOPIC_COST = 0.9
_BASE_TOPICS_PER_ROOT_DOCUMENT = 1 / 3

Results = Sequence[ConfigurationScores]


def get_base_topic_count(document_count: int) -> int:
    """Get the number of topics up to which a topic has the lower cost."""
    target = _BASE_TOPICS_PER_ROOT_DOCUMENT * math.sqrt(document_count)
    return min(CANDIDATE_TOPIC_COUNTS, key=lambda count: abs(math.log(count / target)))


def add_selection_score(
    result: ConfigurationScores, document_count: int, reference_document_count: int
) -> ConfigurationScores:
    """Derive the selection score from a configuration's other scores."""
    reproducible = result.scores["reproducible_topics"]
    is_validated = exceeds_permutation_baseline(result, reference_document_count)
    result = replace(result, exceeds_baseline=is_validated)
    if reproducible.value is None:
        return replace(result, scores={**result.scores, SELECTION_SCORE.name: Score(reason=reproducible.reason)})

    n_topics = result.model.n_topics
    base_count = get_base_topic_count(document_count)
    cost = BASE_TOPIC_COST * min(n_topics, base_count) + ADDITIONAL_TOPIC_COST * max(0, n_topics - base_count)
    deduction = 2 * reproducible.standard_error + cost
    lift = relative_rgs_error = 0.0
    if is_validated and result.permutation_baseline and reproducible.value > deduction:
        lift = result.get_score("rgs") / result.permutation_baseline
        relative_rgs_error = result.scores["rgs"].standard_error / result.get_score("rgs")
    factor = lift or 1.0
    value = (reproducible.value - deduction) * factor
    score = Score(
        value,
        by_seed=[(count - deduction) * factor for count in reproducible.by_seed or ()],
        standard_error=math.hypot(reproducible.standard_error * factor, value * relative_rgs_error),
    )
    return replace(
        result,
        scores={**result.scores, SELECTION_SCORE.name: score},
        selection_terms=SelectionTerms(cost, base_count, lift or None),
    )


def rank_configurations(results: Results) -> list[ConfigurationScores]:
    """Sort configurations from best to worst. The order of two of them does not depend on any other."""
    return sorted(results, key=_get_rank_key)


def select_configuration(results: Results) -> ConfigurationScores:
    return min(results, key=_get_rank_key)


def select_family_leaders(results: Results) -> list[ConfigurationScores]:
    """Select the best configuration of each model family, from best to worst."""
    leaders: list[ConfigurationScores] = []
    for result in rank_configurations(results):
        if not any(is_same_family(result.model, leader.model) for leader in leaders):
            leaders.append(result)
    return leaders


def find_challenger(results: Results, leader: ConfigurationScores) -> ConfigurationScores | None:
    """Find the best configuration of the leader's family that trails it only by the standard errors of fewer seeds."""
    family = [result for result in results if is_same_family(result.model, leader.model)]
    challengers = [result for result in family if result.selection_terms and len(result.seeds) < len(leader.seeds)]
    best = max(challengers, key=_compute_score_without_errors, default=None)
    return best if best and _compute_score_without_errors(best) > _compute_score_without_errors(leader) else None


def _compute_score_without_errors(result: ConfigurationScores) -> float:
    assert result.selection_terms
    return (result.get_score("reproducible_topics") - result.selection_terms.cost) * (result.selection_terms.lift or 1)


def get_ranking_metric(result: ConfigurationScores) -> str:
    """Get the metric that ranks a configuration. One run has no selection score, and ranks below all that have one."""
    if result.has_score(SELECTION_SCORE.name):
        return SELECTION_SCORE.name
    return "rgs" if result.exceeds_baseline else "c_npmi"


def find_statistical_ties(results: Results, selected: ConfigurationScores) -> list[ConfigurationScores]:
    """Find the other configurations whose score is within two standard errors of that of `selected`, best first."""
    metric = get_ranking_metric(selected)
    return [
        result
        for result in rank_configurations(results)
        if result is not selected
        and get_ranking_metric(result) == metric
        and result.has_score(metric)
        and not is_clearly_higher(selected.scores[metric], result.scores[metric])
    ]


def is_clearly_higher(first: Score, second: Score) -> bool:
    """Whether `first` exceeds `second` by more than two standard errors of their difference."""
    assert first.value is not None
    assert second.value is not None
    return first.value - second.value > 2 * math.hypot(first.standard_error, second.standard_error)


def _get_rank_key(result: ConfigurationScores) -> tuple[float | str, ...]:
    """Seeded configurations come first, and then those that were trained on the most documents.

    Ties go to the fewest topics, the registry's order, and the smallest alpha.
    """
    model = result.model
    metric = get_ranking_metric(result)
    return (
        not get_seed_words(model),
        (SELECTION_SCORE.name, "rgs", "c_npmi").index(metric),
        -(get_training_sample_size(model) or math.inf),
        -result.get_score(metric) if result.has_score(metric) else math.inf,
        model.n_topics,
        get_model_rank(model),
        model.describe()["alpha_sum"] or 0.0,
        -model.algorithm,
        str(model.get_parameters()),
    )
