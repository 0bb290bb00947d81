"""The number of topics that are distinct within a run and are reproduced with another seed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topicsound._internal.task_pool import map_tasks
from topicsound.corpus.arguments import validate_collection
from topicsound.errors import InputError
from topicsound.metrics.inputs import check_equal_shapes, check_run_count, validate_distributions
from topicsound.metrics.matching import solve_assignment

# The score of a match increases linearly from 0 to 1 between these cosine similarities.
_MIN_MATCH_COSINE = 0.5
_FULL_MATCH_COSINE = 0.9

_MIN_SQUARED_SINE = 0.05  # of the angle between a topic and the corpus's word distribution
_MIN_RELATIVE_PREVALENCE = 0.02  # relative to 1 / topics
_MIN_RELATIVE_DISPERSION = 0.3  # relative to the upper quartile; a background topic is constant over the documents

# Above either limit, a topic duplicates a more prevalent one.
_MAX_WORD_COSINE = 0.8
_MAX_PROPORTION_CORRELATION = 0.5


class TopicDirections(NamedTuple):
    """The topics of one run as unit vectors, with shape (topics, words)."""

    directions: NDArray[np.float64]
    is_distinct: NDArray[np.bool_]
    """Whether a topic is neither unused, nor background, nor a duplicate."""
    is_background: NDArray[np.bool_]
    """Whether a topic resembles the entire corpus, or is spread evenly over the documents."""

    @property
    def distinct_directions(self) -> NDArray[np.float32]:
        """The directions, with a zero vector for each topic that is not distinct."""
        return np.multiply(self.directions, self.is_distinct[:, None], dtype=np.float32)


@dataclass(frozen=True)
class TopicReproducibility:
    """The matches between the distinct topics of every pair of runs.

    Attributes
    ----------
    match_scores
        Shape (runs, runs, topics): how closely the second run reproduces a topic of the first, from 0 to 1.
    """

    match_scores: NDArray[np.float64]

    @property
    def topic_scores(self) -> NDArray[np.float64]:
        """Shape (runs, topics): each topic's mean match score over the other runs."""
        return self.match_scores.sum(axis=1) / (len(self.match_scores) - 1)

    @property
    def reproducible_topic_counts(self) -> NDArray[np.float64]:
        """Shape (runs,): the mean number of each run's topics that another run reproduces."""
        return self.topic_scores.sum(axis=1)

    @property
    def standard_error(self) -> float:
        """The standard error of the mean count that results from partial matches."""
        run_count = len(self.match_scores)
        variance_sum = (self.match_scores * (1 - self.match_scores)).sum()
        return float(np.sqrt(variance_sum / (run_count * (run_count - 1) ** 2)))


def reproducible_topics(doc_topics: Iterable[ArrayLike], topic_words: Iterable[ArrayLike]) -> float:
    """Count the distinct topics of one run that another run reproduces, averaged over all pairs of runs.

    Topics are compared by their deviation from the corpus's word distribution, so a mixture of all topics matches
    nothing. A topic is not counted if it duplicates the words of a more prevalent topic, occurs in the same
    documents as one, or is distributed evenly over all documents.

    Parameters
    ----------
    doc_topics
        One matrix of shape (documents, topics) per run, with rows that sum to 1.
    topic_words
        One matrix of shape (topics, words) per run, with rows that sum to 1.

    Returns
    -------
    float
        From 0 to the number of topics. Higher is better. It does not depend on the number of runs.

    Raises
    ------
    InputError
        If the rows are not probability distributions, or the shapes are inconsistent.
    UndefinedScoreError
        If there are fewer than two runs.
    """
    return float(match_distinct_topics(doc_topics, topic_words).reproducible_topic_counts.mean())


def match_distinct_topics(doc_topics: Iterable[ArrayLike], topic_words: Iterable[ArrayLike]) -> TopicReproducibility:
    """Match the distinct topics of every pair of runs one to one."""
    doc_topics = validate_collection("doc_topics", doc_topics, "a list with one matrix per run")
    topic_words = validate_collection("topic_words", topic_words, "a list with one matrix per run")
    directions = []
    for doc_topic, topic_word in zip_longest(doc_topics, topic_words):
        if doc_topic is None or topic_word is None:
            raise InputError("doc_topics and topic_words must each have one matrix per run, in the same order.")
        directions.append(find_distinct_topics(doc_topic, topic_word).distinct_directions)
    return match_all_runs(directions)


def match_all_runs(directions: Sequence[NDArray[np.float32]]) -> TopicReproducibility:
    """Match every pair of runs, given the `TopicDirections.distinct_directions` of each."""
    run_count = len(directions)
    check_run_count("Reproducibility", run_count)
    check_equal_shapes(directions)
    match_scores = np.zeros((run_count, run_count, len(directions[0])))
    pairs = list(combinations(range(run_count), 2))
    pair_scores = map_tasks(lambda pair: match_directions(directions[pair[0]], directions[pair[1]]), pairs)
    for (first, second), scores in zip(pairs, pair_scores, strict=True):
        match_scores[first, second], match_scores[second, first] = scores
    return TopicReproducibility(match_scores)


def match_directions(first: NDArray[Any], second: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Match two sets of topic directions one to one, and return each topic's match score, from 0 to 1, in both sets."""
    scores = np.clip((first @ second.T - _MIN_MATCH_COSINE) / (_FULL_MATCH_COSINE - _MIN_MATCH_COSINE), 0, 1)
    rows, columns = solve_assignment(scores)
    first_scores, second_scores = np.zeros(len(first)), np.zeros(len(second))
    first_scores[rows] = second_scores[columns] = scores[rows, columns]
    return first_scores, second_scores


def compute_topic_directions(
    topic_word: NDArray[np.float64], prevalences: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Compute the component of each topic's square-root distribution that is orthogonal to the corpus's.

    Returns the components as unit vectors, of shape (topics, words), and their squared norms before scaling.
    """
    directions = np.sqrt(topic_word)
    corpus_direction = np.sqrt(prevalences @ topic_word)
    for direction, projection in zip(directions, directions @ corpus_direction, strict=True):
        direction -= projection * corpus_direction  # one row at a time stays in the cache
    squared_norms = np.einsum("kw,kw->k", directions, directions)
    directions /= np.sqrt(squared_norms.clip(1e-12))[:, None]
    return directions, squared_norms


def find_distinct_topics(doc_topic: ArrayLike, topic_word: ArrayLike) -> TopicDirections:
    """Compute the directions of a run's topics, and classify the topics."""
    doc_topic = validate_distributions("doc_topic", doc_topic)
    topic_word = validate_distributions("topic_word", topic_word)
    n_topics = len(topic_word)
    if doc_topic.shape[1] != n_topics:
        raise InputError(
            f"doc_topic has {doc_topic.shape[1]:,} columns, but topic_word has {n_topics:,} rows. "
            "Pass the matrices of the same run."
        )
    prevalences = doc_topic.mean(axis=0)
    directions, squared_sines = compute_topic_directions(topic_word, prevalences)

    covariance = doc_topic.T @ doc_topic / len(doc_topic) - np.outer(prevalences, prevalences)
    standard_deviations = np.sqrt(covariance.diagonal().clip(1e-18))
    correlations = covariance / np.outer(standard_deviations, standard_deviations)
    dispersions = standard_deviations**2 / (prevalences * (1 - prevalences)).clip(1e-18)

    is_used = prevalences * n_topics >= _MIN_RELATIVE_PREVALENCE
    is_even = dispersions < _MIN_RELATIVE_DISPERSION * np.quantile(dispersions, 0.75)
    is_background = is_used & (is_even | (squared_sines < _MIN_SQUARED_SINE))
    is_distinct = is_used & ~is_background
    is_similar = (directions @ directions.T > _MAX_WORD_COSINE) | (correlations > _MAX_PROPORTION_CORRELATION)
    prevalence_ranks = np.argsort(np.argsort(-prevalences, kind="stable"))
    is_duplicate = (is_similar & is_distinct & (prevalence_ranks < prevalence_ranks[:, None])).any(axis=1)
    return TopicDirections(directions, is_distinct & ~is_duplicate, is_background)
