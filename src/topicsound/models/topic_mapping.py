"""The arithmetic of merging, splitting and dropping topics.

The working columns are the trained topics, followed by the parts of each split in turn. A curated topic is the sum of
some working columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from topicsound.models.base import normalize_rows
from topicsound.models.column_sums import sum_columns
from topicsound.models.fold_in import fold_in_documents
from topicsound.text.ragged import filter_offsets

NO_TARGET = -1
SPLIT_ALPHA_SUM = 1.0
_MIN_WEIGHT = 1e-300

type Matrix = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class TopicSplit:
    """The division of one topic into parts.

    Attributes
    ----------
    columns
        The working columns whose sum is the topic.
    word_odds
        Each word's probability in the topic, divided by that in the other topics. It is 0 for an ignored word.
    topic_word, sizes
        The parts' word distributions, with shape (parts, words), and their fractions of the topic's tokens.
    """

    columns: NDArray[np.int64]
    word_odds: NDArray[np.float64]
    topic_word: Matrix
    sizes: NDArray[np.float64]

    def compute_doc_fractions(
        self, proportions: NDArray[np.float64], tokens: NDArray[np.int32], offsets: NDArray[np.int64]
    ) -> Matrix:
        """Divide each document's proportion of the topic among the parts, with shape (documents, parts)."""
        mask = find_topic_tokens(proportions, self.word_odds, tokens, offsets)
        alpha = SPLIT_ALPHA_SUM * self.sizes
        return fold_in_documents(tokens[mask], filter_offsets(mask, offsets), self.topic_word, alpha)

    def compute_word_fractions(self) -> Matrix:
        """Divide each word's tokens in the topic among the parts, with shape (words, parts)."""
        return normalize_rows(self.topic_word.T * self.sizes, _MIN_WEIGHT)


def find_topic_tokens(
    proportions: NDArray[np.float64],
    word_odds: NDArray[np.float64],
    tokens: NDArray[np.int32],
    offsets: NDArray[np.int64],
) -> NDArray[np.bool_]:
    """Find the tokens that are more likely to belong to a topic than not. `proportions` has one value per document."""
    token_proportions = np.repeat(proportions, np.diff(offsets))
    return token_proportions * word_odds[tokens] > 1 - token_proportions


@dataclass(frozen=True, eq=False)
class TopicMapping:
    """The conversion from trained to curated topics.

    Attributes
    ----------
    targets
        The curated column of each working column, or `NO_TARGET` if that has been dropped or split.
    """

    splits: Sequence[TopicSplit]
    targets: NDArray[np.int64]

    def compute_doc_fractions(
        self, doc_topic: Matrix, tokens: NDArray[np.int32], offsets: NDArray[np.int64]
    ) -> list[Matrix]:
        """Compute each split's fractions for documents with these proportions of the trained topics."""
        fractions: list[Matrix] = []
        for split in self.splits:
            proportions = self._append_parts(doc_topic, fractions)[:, split.columns].sum(axis=1)
            fractions.append(split.compute_doc_fractions(proportions, tokens, offsets))
        return fractions

    def convert_weights(self, weights: Matrix, fractions: Sequence[Matrix]) -> Matrix:
        """Convert a matrix of shape (rows, trained topics). The weight of the dropped topics is lost."""
        return sum_columns(self._append_parts(weights, fractions), self.targets, int(self.targets.max()) + 1)

    def convert_sizes(self, sizes: NDArray[np.float64]) -> NDArray[np.float64]:
        """Convert one additive value per trained topic. A split divides it in proportion to its parts' sizes."""
        return self.convert_weights(sizes[None], [split.sizes[None] for split in self.splits])[0]

    def convert_word_weights(self, topic_word: Matrix) -> Matrix:
        """Convert counts or joint probabilities, with shape (topics, words)."""
        fractions = [split.compute_word_fractions() for split in self.splits]
        return np.ascontiguousarray(self.convert_weights(topic_word.T, fractions).T)

    def _append_parts(self, weights: Matrix, fractions: Sequence[Matrix]) -> Matrix:
        """Append the parts of the first ``len(fractions)`` splits."""
        for split, split_fractions in zip(self.splits, fractions, strict=False):
            weights = np.hstack([weights, weights[:, split.columns].sum(axis=1, keepdims=True) * split_fractions])
        return weights
