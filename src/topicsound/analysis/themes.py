"""Themes: a hierarchy over the topics of a fit, from their words and their co-occurrence in documents."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from topicsound.models.fit import Fit
from topicsound.validation import validate_integer

_WORD_WEIGHT = 0.6  # the rest of an affinity's weight is that of co-occurrence
_LIFT_EXPONENT = 0.25
_SIZE_PENALTY = 0.05
_MIN_PREVALENCE = 1e-9
_MAX_PREFERRED_COUNT = 20
_PREFERRED_COUNT_FACTOR = 1.7  # times the square root of the number of topics: 12 themes for 50 topics
_SHORTFALL_PENALTY = 0.2
_EXCESS_PENALTY = 1.0


@dataclass(frozen=True, eq=False)
class ThemeTree:
    """A binary hierarchy of topics.

    Attributes
    ----------
    merges
        Shape (topics - 1, 2). Each row has one topic column from each of the two groups that its step joins.
    prevalences
        The prevalence of each topic column.
    default_count
        The number of themes of the default cut.
    """

    merges: NDArray[np.int64]
    prevalences: NDArray[np.float64]
    default_count: int

    def cut(self, count: int) -> NDArray[np.int64]:
        """Get each topic column's theme index among `count` themes, which are in descending order of prevalence."""
        topic_count = len(self.prevalences)
        count = validate_integer("themes", count, 1, topic_count)
        groups = np.arange(topic_count)
        for first, second in self.merges[: topic_count - count]:
            groups[groups == groups[second]] = groups[first]
        groups = np.unique(groups, return_inverse=True)[1]
        return np.argsort(np.argsort(-np.bincount(groups, self.prevalences), kind="stable"))[groups]


def build_theme_tree(fit: Fit) -> ThemeTree:
    """Cluster the topics of `fit` by their affinities, and choose the default cut."""
    affinities = compute_topic_affinities(fit)
    merges = _merge_topics(affinities, fit.topic_shares)
    return ThemeTree(merges, fit.topic_shares, _choose_theme_count(affinities, merges))


def compute_topic_affinities(fit: Fit) -> NDArray[np.float64]:
    """Combine the cosine of two topics' distinctive words with the correlation of their square-root proportions.

    Each topic's mean is subtracted, so that a general topic, which resembles many, does not attract all of them.
    The result has shape (topics, topics), and its diagonal is 0.
    """
    lifts = fit.topic_word / (fit.topic_shares @ fit.topic_word).clip(1e-300)
    word_cosines = _compute_cosines(np.sqrt(fit.topic_word) * np.log(lifts.clip(1)) ** _LIFT_EXPONENT)
    deviations = np.sqrt(fit.doc_topic)
    deviations -= deviations.mean(axis=0)
    affinities = _WORD_WEIGHT * word_cosines + (1 - _WORD_WEIGHT) * _compute_cosines(deviations.T)
    np.fill_diagonal(affinities, 0)
    means = affinities.sum(axis=1) / max(len(affinities) - 1, 1)
    affinities -= means[:, None] + means - means.mean()
    np.fill_diagonal(affinities, 0)
    return affinities


def _compute_cosines(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    products = rows @ rows.T
    norms = np.sqrt(products.diagonal()).clip(1e-9)
    return products / np.outer(norms, norms)


def _merge_topics(affinities: NDArray[np.float64], prevalences: NDArray[np.float64]) -> NDArray[np.int64]:
    """Apply average linkage, weighted by prevalence, with a penalty on joining two large groups."""
    mean_affinities = affinities.copy()
    np.fill_diagonal(mean_affinities, -np.inf)
    sizes = prevalences.clip(_MIN_PREVALENCE)
    scores = mean_affinities - _SIZE_PENALTY * np.sqrt(np.outer(sizes, sizes))
    merges = np.empty((len(sizes) - 1, 2), np.int64)
    topics, partners = np.arange(len(sizes)), scores.argmax(axis=1)
    for merge in merges:
        first = scores[topics, partners].argmax()
        second = partners[first]
        merge[:] = first, second
        merged = np.average(mean_affinities[merge], axis=0, weights=sizes[merge])
        sizes[first] += sizes[second]
        mean_affinities[first] = mean_affinities[:, first] = merged
        scores[first] = scores[:, first] = merged - _SIZE_PENALTY * np.sqrt(sizes[first] * sizes)
        mean_affinities[:, second] = scores[second] = scores[:, second] = -np.inf
        # A merged group scores no higher than the better of its parts, so the other rows keep their partners.
        is_stale = np.isin(partners, merge)
        partners[is_stale] = scores[is_stale].argmax(axis=1)
    return merges


def _choose_theme_count(affinities: NDArray[np.float64], merges: NDArray[np.int64]) -> int:
    """Maximise the correlation between sharing a theme and affinity, less a penalty for an unusual number of themes.

    Distinct groups of topics give the correlation a sharp peak. Otherwise it is flat, and the penalty decides.
    """
    topic_count = len(affinities)
    if topic_count <= 2:
        return topic_count
    pair_affinities = affinities[np.triu_indices(topic_count, 1)]
    preferred_count = min(_PREFERRED_COUNT_FACTOR * math.sqrt(topic_count), _MAX_PREFERRED_COUNT)
    members = [[topic] for topic in range(topic_count)]
    mean, standard_deviation = pair_affinities.mean(), max(pair_affinities.std(), 1e-9)
    joined_fraction = covariance = 0.0
    scores = {}
    for count, (first, second) in zip(range(topic_count - 1, 1, -1), merges, strict=False):
        joined_affinities = affinities[np.ix_(members[first], members[second])]
        members[first] += members[second]
        joined_fraction += joined_affinities.size / len(pair_affinities)
        covariance += (joined_affinities - mean).sum() / len(pair_affinities)
        correlation = covariance / (standard_deviation * math.sqrt(joined_fraction * (1 - joined_fraction)))
        information = -math.log(max(1 - max(correlation, 0) ** 2, 1e-9))
        penalty = _EXCESS_PENALTY if count > preferred_count else _SHORTFALL_PENALTY
        scores[count] = information - penalty * math.log(count / preferred_count) ** 2
    return max(scores, key=scores.__getitem__)
