"""A model that averages the matching topics of several runs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.models.base import Arrays, normalize_rows
from topicsound.models.column_sums import sum_columns
from topicsound.models.fit import Fit, map_fits
from topicsound.models.labels import format_origin

_MIN_COUNT = 1e-300  # so that a topic without tokens has a word distribution


@dataclass(frozen=True, eq=False, repr=False)
class ConsensusFit(Fit):
    """The consensus of the runs of one configuration. Its `seed` is None, and its `trace` is that of its first run.

    ``arrays["labels"]`` has the consensus topic of each run's topics, and ``arrays["weights"]`` their weights in its
    word distribution. ``arrays["match_scores"]`` says how closely each run reproduces each consensus topic. All three
    have shape (runs, topics).

    Attributes
    ----------
    members
        The runs, in order of seed.
    """

    members: Sequence[Fit] = field(kw_only=True)

    def __repr__(self) -> str:
        return f"Fit({self.model!r}, {self.origin})"

    @property
    def origin(self) -> str:
        return format_origin(None, len(self.members))

    @property
    def log_likelihood(self) -> float:
        """The mean of the runs' final log-likelihoods per token."""
        return float(np.mean([member.log_likelihood for member in self.members]))

    @property
    def topic_word_counts(self) -> NDArray[np.float64]:
        n_topics = self.model.n_topics

        def align_counts(member: Fit) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
            labels, weights = (self.arrays[name][self.members.index(member)] for name in ("labels", "weights"))
            member_counts = member.topic_word_counts
            assignment = sparse.csr_array((weights, (labels, np.arange(n_topics))), shape=(n_topics, n_topics))
            return assignment @ member_counts, np.bincount(labels, member_counts.sum(axis=1), n_topics)

        counts = np.zeros((n_topics, self.corpus.n_words))
        token_counts = np.zeros(n_topics)
        for aligned_counts, aligned_token_counts in map_fits(align_counts, self.members):
            counts += aligned_counts
            token_counts += aligned_token_counts
        return normalize_rows(counts, _MIN_COUNT) * (token_counts / len(self.members))[:, None]

    def compute_topic_word(self) -> NDArray[np.float64]:
        return normalize_rows(self.topic_word_counts, self.beta + _MIN_COUNT)

    def compute_doc_topic(self) -> NDArray[np.float64]:
        return self._average(map_fits(lambda member: member.compute_doc_topic(), self.members))

    def compute_doc_topic_rows(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        return self._average(map_fits(lambda member: member.compute_doc_topic_rows(rows), self.members))

    def _apply_inference(self, infer: Callable[[Arrays], NDArray[np.float64]]) -> NDArray[np.float64]:
        return self._average(infer(member.arrays) for member in self.members)

    def align_member_columns(self, member_index: int, matrix: NDArray[np.float64]) -> NDArray[np.float64]:
        """Convert a matrix with a column for each of a member's topics to the consensus topics."""
        return sum_columns(matrix, self.arrays["labels"][member_index], matrix.shape[1])

    def _average(self, doc_topics: Iterable[NDArray[np.float64]]) -> NDArray[np.float64]:
        total = None
        for doc_topic, labels in zip(doc_topics, self.arrays["labels"], strict=True):
            total = sum_columns(doc_topic, labels, len(labels), total)
        assert total is not None
        total /= len(self.members)
        return total
