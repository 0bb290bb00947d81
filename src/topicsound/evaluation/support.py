"""The support and the status of each topic of a delivered model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.task_pool import run_concurrently
from topicsound.corpus.generic_words import get_word_specificity
from topicsound.evaluation.directions import describe_topic_directions
from topicsound.metrics.reproducibility import match_directions
from topicsound.models.consensus_fit import ConsensusFit
from topicsound.models.fit import Fit, map_fits, top_k_indices
from topicsound.models.seed_words import name_seeded_topics

type TopicStatus = Literal["core", "unstable", "generic"]

SUPPORT_VERSION = 1
MIN_CORE_SUPPORT = 0.55
MIN_COUNTED_MATCH_SCORE = 0.5
_TOP_WORD_COUNT = 10
_MAX_GENERIC_TOP_WORD_FRACTION = 0.5
_MAX_BACKGROUND_SPECIFICITY = 0.08


@dataclass(frozen=True)
class TopicSupport:
    """Each list has one item per topic. With a single run, the support, the counts and most statuses are None.

    Attributes
    ----------
    support
        The mean score, from 0 to 1, of the topic's match in the runs that it was not computed from.
    other_run_counts
        The number of runs that find the topic, besides the first one that does.
    prevalences
        The mean of the documents' topic proportions.
    seeded_names
        The name of a seeded topic, whose support is partly imposed, or None. The list is empty if no topic is seeded.
    """

    support: list[float | None]
    other_run_counts: list[int | None]
    statuses: list[TopicStatus | None]
    prevalences: list[float]
    seeded_names: list[str | None] = field(default_factory=list)

    def select_free_topics(self) -> TopicSupport:
        """Select the topics without seed words, and scale their prevalences to sum to 1."""
        if not self.seeded_names:
            return self
        topics = [topic for topic, name in enumerate(self.seeded_names) if name is None]
        total = sum(self.prevalences[topic] for topic in topics)
        return TopicSupport(
            [self.support[topic] for topic in topics],
            [self.other_run_counts[topic] for topic in topics],
            [self.statuses[topic] for topic in topics],
            [self.prevalences[topic] / total for topic in topics],
        )

    def count_topics(self, status: TopicStatus) -> int:
        return self.statuses.count(status)

    @property
    def core_prevalence(self) -> float:
        return sum(value for value, status in zip(self.prevalences, self.statuses, strict=True) if status == "core")


def compute_match_scores(fit: Fit, runs: Sequence[Fit]) -> NDArray[np.float64]:
    """Score the match of each topic in each of `runs`, with shape (runs, topics).

    For a consensus, `runs` are its members, and each one is compared with the consensus of the others.
    """
    if isinstance(fit, ConsensusFit):
        return fit.arrays["match_scores"]
    directions = describe_topic_directions(fit).distinct_directions
    matches = map_fits(
        lambda run: match_directions(directions, describe_topic_directions(run).distinct_directions), runs
    )
    return np.array([scores for scores, _ in matches])


def assess_topics(fit: Fit, runs: Sequence[Fit]) -> TopicSupport:
    """Assess a consensus against its members, or a single run against the other runs of its configuration."""
    n_topics = fit.model.n_topics
    support: list[Any] = [None] * n_topics
    other_run_counts: list[Any] = [None] * n_topics
    if runs:
        match_scores = compute_match_scores(fit, runs)
        support = match_scores.mean(axis=0).tolist()
        run_counts = (match_scores >= MIN_COUNTED_MATCH_SCORE).sum(axis=0)
        other_run_counts = (run_counts - isinstance(fit, ConsensusFit)).clip(0).tolist()
    is_generic, prevalences = run_concurrently(
        lambda: _find_generic_topics(fit), lambda: fit.compute_doc_topic().mean(axis=0).tolist()
    )
    statuses = list(map(get_topic_status, support, is_generic, strict=True))
    names = name_seeded_topics(fit.model, fit.arrays)
    seeded_names = list(map(names.get, range(n_topics))) if names else []
    return TopicSupport(support, other_run_counts, statuses, prevalences, seeded_names)


def get_topic_status(support: float | None, is_generic: bool) -> TopicStatus | None:
    if is_generic:
        return "generic"
    if support is None:
        return None
    return "core" if support >= MIN_CORE_SUPPORT else "unstable"


def _find_generic_topics(fit: Fit) -> NDArray[np.bool_]:
    """A topic's top words are mostly generic, or they are unspecific and the topic is in all documents alike."""
    specificity = get_word_specificity(fit.corpus)
    topic_word = fit.compute_topic_word()
    top_words = np.array([top_k_indices(weights, _TOP_WORD_COUNT) for weights in topic_word])
    has_generic_words = specificity.is_generic[top_words].mean(axis=1) > _MAX_GENERIC_TOP_WORD_FRACTION
    is_unspecific = np.median(specificity.scores[top_words], axis=1) < _MAX_BACKGROUND_SPECIFICITY
    return has_generic_words | (is_unspecific & describe_topic_directions(fit, topic_word).is_background)
