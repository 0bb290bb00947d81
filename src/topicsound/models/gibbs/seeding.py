"""The chain of seeded LDA, whose first topics have an asymmetric prior on their words.

The prior of word w in topic k is beta + c_wk, where the pseudo-count c_wk is zero for a free topic. The pseudo-counts
are integers, and are added to the count tables, so the kernel samples this model exactly without any change.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.corpus.corpus import Corpus
from topicsound.models.gibbs.chain import Chain, select_count_dtype
from topicsound.models.gibbs.counts import Counts
from topicsound.models.gibbs.merging import compute_merge_gains
from topicsound.models.gibbs.partitioned_chain import PartitionedChain
from topicsound.models.gibbs.trainer import Estimate


class SeededChain(Chain):
    """A chain whose topic k has column k of `pseudo_counts`, which has shape (words, seeded topics).

    `state` and `get_tables` include the pseudo-counts, and `copy_counts` omits them.
    """

    def __init__(self, corpus: Corpus, *arguments: Any, pseudo_counts: sparse.coo_array, **keywords: Any) -> None:
        self.pseudo_counts = pseudo_counts
        frequencies = np.bincount(corpus.tokens, minlength=corpus.n_words)
        self._seeded_count_dtype = select_count_dtype((frequencies + pseudo_counts.max(axis=1).toarray()).max())
        super().__init__(corpus, *arguments, **keywords)

    def assign_topics(self, topics: NDArray[Any], alpha: NDArray[np.float64]) -> None:
        self._word_count_dtype = self._seeded_count_dtype
        super().assign_topics(topics, alpha)
        self._add_pseudo_counts(1)

    def copy_counts(self) -> Counts:
        self._add_pseudo_counts(-1)
        counts = super().copy_counts()
        self._add_pseudo_counts(1)
        return counts

    def compute_merge_gains(self) -> NDArray[np.float64]:
        """Seeded topics never merge with each other. A merge keeps the lower index, so they remain the first."""
        counts = self.copy_counts()
        counts = counts._replace(word_topic=counts.word_topic + self._pad_pseudo_counts())
        gains = compute_merge_gains(counts, self.alpha[0], self.beta)
        seeded_count = self.pseudo_counts.shape[1]
        gains[:seeded_count, :seeded_count] = -np.inf
        return gains

    def remove_pseudo_counts(self, estimate: Estimate) -> Estimate:
        """Remove the pseudo-counts from an estimate that is a sum of the tables of `get_tables`."""
        word_topic = estimate.counts.word_topic - estimate.sample_count * self._pad_pseudo_counts()
        return estimate._replace(counts=estimate.counts._replace(word_topic=word_topic))

    def _pad_pseudo_counts(self) -> sparse.csr_array:
        counts = self.pseudo_counts
        return sparse.csr_array((counts.data, counts.coords), shape=(counts.shape[0], self.n_topics))

    def _add_pseudo_counts(self, sign: int) -> None:
        counts, table = self.pseudo_counts, self.state.word_topic
        table[counts.coords] = table[counts.coords] + sign * counts.data
        self.state.topic_totals[: counts.shape[1]] += sign * counts.sum(axis=0)


class SeededPartitionedChain(SeededChain, PartitionedChain):
    """A seeded chain that samples on several cores."""

    def compute_log_likelihood(self) -> float:
        return Chain.compute_log_likelihood(self)  # it reads `copy_counts`, which omits the pseudo-counts
