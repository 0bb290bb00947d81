"""Estimation of the priors from a chain's counts, by the fixed-point updates that MALLET uses."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma

from topicsound.models.alpha import MAX_PRIOR, MIN_PRIOR
from topicsound.models.gibbs.counts import Counts

_BETA_UPDATE_COUNT = 200
# The Gamma hyperprior of MALLET's update of alpha.
_HYPERPRIOR_SHAPE = 1.001
_HYPERPRIOR_RATE = 1


def estimate_alpha(counts: Counts, alpha: NDArray[np.float64]) -> NDArray[np.float64]:
    """Apply one step of Minka's fixed-point update to an asymmetric prior on topic proportions."""
    doc_topic = counts.doc_topic
    cell_terms = digamma(doc_topic.data + alpha[doc_topic.indices]) - digamma(alpha)[doc_topic.indices]
    denominator = (digamma(doc_topic.sum(axis=1) + alpha.sum()) - digamma(alpha.sum())).sum() - _HYPERPRIOR_RATE
    if denominator <= 0:  # too few tokens for the size of the prior, so the update would not be positive
        return alpha
    numerators = _HYPERPRIOR_SHAPE + np.bincount(doc_topic.indices, cell_terms, len(alpha))
    return np.clip(alpha * numerators / denominator, MIN_PRIOR, MAX_PRIOR)


def estimate_beta(counts: Counts, beta: float) -> float:
    """Find the symmetric prior on words that maximises the likelihood of the counts, starting from `beta`."""
    distinct_counts, frequencies = np.unique_counts(counts.word_topic.data)
    topic_totals = counts.word_topic.sum(axis=0)
    n_words = counts.word_topic.shape[0]
    for _ in range(_BETA_UPDATE_COUNT):
        numerator = (frequencies * (digamma(distinct_counts + beta) - digamma(beta))).sum()
        denominator = n_words * (digamma(topic_totals + n_words * beta) - digamma(n_words * beta)).sum()
        beta = float(np.clip(beta * numerator / denominator, MIN_PRIOR, MAX_PRIOR))
    return beta
