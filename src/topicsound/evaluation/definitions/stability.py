"""Metrics of whether runs with different seeds find the same topics."""

from dataclasses import replace

from topicsound.evaluation.directions import describe_topic_directions
from topicsound.evaluation.run_set import RunSet
from topicsound.evaluation.score import Score
from topicsound.evaluation.spec import MetricGroup, MetricSpec
from topicsound.metrics.reproducibility import match_all_runs
from topicsound.metrics.stability import TopicMatches, match_topics


def _count_reproducible_topics(runs: RunSet) -> Score:
    matches = match_all_runs(
        runs.map_runs(lambda fit: describe_topic_directions(fit, fit.topic_word).distinct_directions)
    )
    score = Score.from_seed_values(matches.reproducible_topic_counts, runs_per_term=2)
    return replace(score, standard_error=max(score.standard_error, matches.standard_error))


def _compute_reproducible_topics(runs: RunSet) -> Score:
    return runs.compute_once(_count_reproducible_topics)


def _compute_net_topics(runs: RunSet) -> Score:
    reproducible = _compute_reproducible_topics(runs)
    score = Score.from_seed_values(2 * count - runs.model.n_topics for count in reproducible.by_seed or ())
    return replace(score, standard_error=2 * reproducible.standard_error)


def _match_topics(runs: RunSet) -> TopicMatches:
    return match_topics(runs.map_runs(lambda fit: fit.topic_word))


def _compute_stable_topics(runs: RunSet) -> Score:
    return Score.from_seed_values(runs.compute_once(_match_topics).stable_topic_counts, runs_per_term=3)


def _compute_matched_hellinger(runs: RunSet) -> Score:
    return Score.from_seed_values(runs.compute_once(_match_topics).mean_hellinger_distances, runs_per_term=2)


def _count_collapsed_topics(runs: RunSet) -> Score:
    return Score.from_seed_values(runs.map_runs(lambda fit: len(fit.collapsed_topics)))


SELECTION_SCORE = MetricSpec(
    name="selection_score",
    label="Selection score",
    description="The number of reproducible topics, minus two standard errors and a cost for each topic, multiplied by "
    "the agreement with the metadata relative to that of shuffled metadata.",
    direction="higher",
    compute=None,
    group=MetricGroup.DERIVED,
    short_label="score",
    format=".1f",
    ranks_configurations=False,
)
NET_TOPICS = MetricSpec(
    name="net_topics",
    label="Net reproducible topics",
    description="The number of reproducible topics minus the number of topics that are not reproducible. It peaks "
    "where an additional topic has an even chance of being reproducible.",
    direction="higher",
    compute=_compute_net_topics,
)
REPRODUCIBLE_TOPICS = MetricSpec(
    name="reproducible_topics",
    label="Reproducible topics",
    description="The number of topics that are distinct from the run's other topics and are also found by a run with "
    "another seed, averaged over all pairs of runs.",
    direction="higher",
    compute=_compute_reproducible_topics,
    short_label="reproducible",
    format=".1f",
    ranks_configurations=False,
)
STABLE_TOPICS = MetricSpec(
    name="stable_topics",
    label="Stable topics",
    description="The number of topics that have a match in two other runs, with a normalised Kullback-Leibler "
    "similarity of at least 90.",
    direction="higher",
    compute=_compute_stable_topics,
    short_label="stable",
    format=".1f",
)
MATCHED_HELLINGER = MetricSpec(
    name="matched_hellinger",
    label="Distance between matched topics",
    description="The mean Hellinger distance between a topic and its match in another run. Unlike the count of "
    "stable topics, it is on an absolute scale.",
    direction="lower",
    compute=_compute_matched_hellinger,
    ranks_configurations=False,
)
COLLAPSED_TOPICS = MetricSpec(
    name="collapsed_topics",
    label="Collapsed topics",
    description="The number of topics that are almost unused or nearly duplicate another topic. Such topics inflate "
    "the stability metrics.",
    direction="lower",
    compute=_count_collapsed_topics,
    ranks_configurations=False,
)
