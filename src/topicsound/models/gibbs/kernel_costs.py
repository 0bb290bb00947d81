"""The estimated times of the dense and the sparse kernel, in nanoseconds per token on a fast core.

They select a run's kernel, so a change to a constant changes results, and needs a new algorithm version.
"""

import math

import numpy as np

from topicsound._internal.simd import pad_to_lanes
from topicsound.corpus.corpus import Corpus
from topicsound.models.gibbs.plan import Priors
from topicsound.models.gibbs.topic_lists import MAX_DOCUMENT_LENGTH

# The sparse kernel subtracts a token's own weight from a sum in single precision, of which this part must remain.
_MIN_BETA_TIMES_TOPICS = 1e-3


def estimate_dense_nanoseconds(n_topics: int) -> float:
    return 4.5 + 0.085 * pad_to_lanes(n_topics)


def estimate_sparse_nanoseconds(corpus: Corpus, n_topics: int, priors: Priors, part_count: int) -> float:
    """The result is infinite if the sparse kernel cannot sample the corpus with these priors."""
    lengths, alpha_sum = corpus.lengths, priors.alpha_sum
    if not 0 < lengths.max(initial=0) <= MAX_DOCUMENT_LENGTH or priors.beta * n_topics < _MIN_BETA_TIMES_TOPICS:
        return math.inf
    # The prior's expected number of topics in a document, and an empirical allowance for those that its words add.
    list_lengths = np.minimum(n_topics, alpha_sum * np.log1p(lengths / alpha_sum) + np.sqrt(lengths) / 2)
    prior_fractions = alpha_sum / (alpha_sum + lengths)
    token_cost = np.average(11 + 0.5 * list_lengths + (20 + 0.05 * n_topics) * prior_fractions, weights=lengths)
    visits_per_token = min(1, part_count * corpus.n_words / corpus.n_tokens)
    return float(token_cost + (10 + 0.03 * n_topics) * visits_per_token)
