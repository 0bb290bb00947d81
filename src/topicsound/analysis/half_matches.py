"""The matches of a delivered model's topics in models of two disjoint halves of the documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from topicsound._internal.norms import normalize_l2
from topicsound.evaluation.definitions.coherence import TOP_WORD_COUNT
from topicsound.evaluation.directions import describe_topic_directions
from topicsound.evaluation.support import MIN_COUNTED_MATCH_SCORE
from topicsound.metrics.reproducibility import TopicDirections, match_directions
from topicsound.models.consensus_fit import ConsensusFit
from topicsound.models.fit import Fit

HALF_MATCHES_VERSION = 1
"""It increases whenever the same delivered model would get other halves or other matches."""


@dataclass(frozen=True)
class TopicMatches:
    """The matches of one topic. Scores are from 0 to 1, and the sequences have one item for each half.

    Attributes
    ----------
    scores
        The score of the topic's one-to-one match.
    top_words
        The top words of that match. For a score of 0, they are those of the half's most similar topic.
    between_halves_score
        The score of those two topics' match with each other. It is 0 if they agree on only one word.
    """

    scores: Sequence[float]
    top_words: Sequence[Sequence[str]]
    between_halves_score: float

    @property
    def is_replicated(self) -> bool:
        """Whether both halves find the topic.

        The delivered model has seen both halves, so it can resemble the unrelated noise of each. Only the match
        between the halves compares independent evidence.
        """
        return min(self.scores) >= MIN_COUNTED_MATCH_SCORE and self.between_halves_score > 0


@dataclass(frozen=True)
class HalfMatches:
    """The stored result of a validation, with one item of `topics` for each delivered topic.

    An item is None for a topic that curation has split from a validated one.
    """

    topics: Sequence[TopicMatches | None]
    document_counts: Sequence[int]
    runs_per_half: int

    @classmethod
    def from_json(cls, contents: dict[str, Any]) -> Self:
        topics = [TopicMatches(**topic) for topic in contents["topics"]]
        return cls(topics, contents["document_counts"], contents["runs_per_half"])


def match_half_topics(fit: Fit, half_fits: Sequence[Fit]) -> HalfMatches:
    """Match the topics of `fit` with those of each of two fits that have the same vocabulary."""
    scores, top_words, matched_directions = [], [], []
    with threadpool_limits(1):  # fixes the order of summation
        topics = describe_topic_directions(fit)
        for half_fit in half_fits:
            half_topics = describe_topic_directions(half_fit)
            half_scores, indices = _find_matches(topics, half_topics)
            half_words = half_fit.top_words(TOP_WORD_COUNT)
            scores.append(half_scores.tolist())
            top_words.append([half_words[index] for index in indices])
            matched_directions.append(half_topics.distinct_directions[indices])
        between_halves_scores = [
            _score_between_halves(np.array(pair)) for pair in zip(*matched_directions, strict=True)
        ]
    columns = zip(*scores, strict=True), zip(*top_words, strict=True), between_halves_scores
    return HalfMatches(
        topics=[TopicMatches(*values) for values in zip(*columns, strict=True)],
        document_counts=[len(half_fit.corpus) for half_fit in half_fits],
        runs_per_half=len(half_fits[0].members) if isinstance(half_fits[0], ConsensusFit) else 1,
    )


def _score_between_halves(directions: NDArray[np.float32]) -> float:
    """Score the match of two directions, of shape (2, words), or that of their other characteristic words if lower.

    Without any co-occurrence, NMF gives a frequent word a topic of its own in every sample. The second score omits
    the word that contributes most to the match, and the words that are rarer in a topic than in the corpus.
    """
    remainders = directions.clip(0)
    remainders[:, remainders.prod(axis=0).argmax()] = 0
    remainders = normalize_l2(remainders)
    return min(match_directions(pair[:1], pair[1:])[0].item() for pair in (directions, remainders))


def _find_matches(topics: TopicDirections, others: TopicDirections) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return each topic's match score, and the index in `others` of its match, or else of the most similar topic."""
    scores, other_scores = match_directions(topics.distinct_directions, others.distinct_directions)
    is_candidate = (scores[:, None] == other_scores) | (scores[:, None] == 0)  # a matched pair has one score
    return scores, np.where(is_candidate, topics.directions @ others.directions.T, -np.inf).argmax(axis=1)
