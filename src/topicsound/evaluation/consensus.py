"""The construction of a consensus model from the runs of one configuration."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from topicsound._internal.task_pool import run_concurrently
from topicsound.corpus.arguments import validate_collection
from topicsound.errors import InputError
from topicsound.evaluation.directions import describe_topic_directions
from topicsound.metrics.topic_clusters import cluster_topics, compute_centre_cosines, match_cluster_centres
from topicsound.models.consensus_fit import ConsensusFit
from topicsound.models.fit import Fit, map_fits
from topicsound.models.seed_words import FOUND_KEY, SEEDED_TOPICS_KEY

_COSINE_EXPONENT = 4  # of a topic's weight in the words of its cluster, so that outliers hardly blur them
_MIN_COSINE = 1e-3


def build_consensus(fits: Iterable[Fit]) -> ConsensusFit:
    """Combine runs into one model, by clustering their topics and averaging each cluster.

    Parameters
    ----------
    fits
        Runs of one configuration on one corpus, with different seeds, such as the result of ``fit_many``.

    Returns
    -------
    Fit
        It has the same number of topics, and depends far less on the seeds than a single run. The order of `fits`
        does not matter.

    Raises
    ------
    InputError
        If there are fewer than two runs, or they differ in anything but their seeds.
    """
    members = _validate_members(fits)
    n_topics = members[0].model.n_topics
    with threadpool_limits(1):  # fixes the order of summation
        directions = np.empty((len(members) * n_topics, members[0].corpus.n_words), np.float32)
        rows_by_member = dict(zip(members, np.split(directions, len(members)), strict=True))

        def store_directions(member: Fit) -> NDArray[np.bool_]:
            topics = describe_topic_directions(member)
            rows_by_member[member][:] = topics.directions
            return topics.is_distinct

        is_distinct = list(map_fits(store_directions, members))
        prevalences = np.concatenate([member.topic_shares for member in members])
        labels = _cluster_members(members, directions, prevalences)

        topic_sizes = np.bincount(labels, prevalences, n_topics) / len(members)
        order = np.argsort(-topic_sizes, kind="stable")
        labels = np.argsort(order)[labels]
        weights = compute_centre_cosines(directions, prevalences, labels).clip(_MIN_COSINE) ** _COSINE_EXPONENT
        arrays = {
            "labels": labels.reshape(-1, n_topics),
            "weights": weights.reshape(-1, n_topics),
            "topic_shares": topic_sizes[order],
            **_combine_training_arrays(members, labels),
        }
        consensus = ConsensusFit(members[0].model, None, members[0].corpus, arrays, members=members)
        match_scores, consensus_topics = run_concurrently(
            lambda: match_cluster_centres(directions, prevalences * weights, labels, is_distinct),
            lambda: describe_topic_directions(consensus),
        )
        match_scores *= consensus_topics.is_distinct
    return replace(consensus, arrays={**arrays, "match_scores": match_scores})


def _cluster_members(
    members: Sequence[Fit], directions: NDArray[np.float32], prevalences: NDArray[np.float64]
) -> NDArray[np.int64]:
    """Each seeded topic forms a cluster of its own, with one topic of each run."""
    n_topics = members[0].model.n_topics
    if not (seeded_count := len(members[0].arrays.get(SEEDED_TOPICS_KEY, ()))):
        return cluster_topics(directions, prevalences, n_topics)
    labels = np.full(len(directions), -1)
    for member, member_labels in zip(members, np.split(labels, len(members)), strict=True):
        member_labels[member.arrays[SEEDED_TOPICS_KEY]] = np.arange(seeded_count)
    if (is_free := labels < 0).any():
        free_labels = cluster_topics(directions[is_free], prevalences[is_free], n_topics - seeded_count)
        labels[is_free] = seeded_count + free_labels
    return labels


def _combine_training_arrays(members: Sequence[Fit], labels: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
    arrays = {
        "beta": np.array(np.mean([member.beta for member in members])),
        "trace": members[0].trace,
        "converged": np.array(all(member.converged for member in members)),
    }
    if "alpha" in members[0].arrays:
        arrays["alpha"] = np.bincount(labels, np.concatenate([member.arrays["alpha"] for member in members]))
        arrays["alpha"] /= len(members)
    if SEEDED_TOPICS_KEY in members[0].arrays:
        arrays[SEEDED_TOPICS_KEY] = labels[members[0].arrays[SEEDED_TOPICS_KEY]]
        arrays[FOUND_KEY] = np.mean([member.arrays[FOUND_KEY] for member in members], axis=0) > 0.5
    return arrays


def _validate_members(fits: Iterable[Fit]) -> list[Fit]:
    members = list(validate_collection("fits", fits, "a list of runs"))
    if len(members) < 2 or not all(isinstance(fit, Fit) and fit.seed is not None for fit in members):
        raise InputError("fits must hold at least two runs, as fit_many returns them.", parameter="fits")
    first = members[0]
    if len({fit.seed for fit in members}) < len(members) or any(
        fit.model != first.model or fit.training_corpus.fingerprint != first.training_corpus.fingerprint
        for fit in members
    ):
        raise InputError("fits must have one configuration and one corpus, and distinct seeds.", parameter="fits")
    return sorted(members, key=lambda fit: fit.seed or 0)
