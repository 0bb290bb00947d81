"""Importance sampling of the vocabulary, so that the cost of a training step depends only on its batch."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_DRAWS_PER_TOKEN = 0.25


class WordSample(NamedTuple):
    """The words of one step: first those that occur in the batch, then the drawn ones."""

    words: NDArray[np.intp]
    weights: NDArray[np.float64]
    """The inverse inclusion probabilities. A weighted sum over `words` is unbiased for the sum over all words."""
    observed_count: int
    """The number of words that occur in the batch."""
    entry_indices: NDArray[np.intp]
    """For each nonzero entry of the batch, the index of its word in `words`."""


class WordSampler:
    """Draws each word with a probability proportional to its expected count in a batch, capped at 1."""

    def __init__(self, word_totals: NDArray[np.float64], batch_count: int, generator: np.random.Generator) -> None:
        # A word that the corpus lacks must be drawn too, or nothing would lower its logits.
        self._probabilities = np.minimum(1, _DRAWS_PER_TOKEN * np.maximum(word_totals, 1) / batch_count)
        self._cumulative_probabilities = np.cumsum(self._probabilities)
        self._generator = generator
        self._sample_indices = np.empty(len(word_totals), np.intp)

    def draw_sample(self, entry_words: NDArray[np.integer]) -> WordSample:
        """Extend the words of a batch's nonzero entries by a systematic sample of the other words."""
        is_observed = np.zeros(len(self._probabilities), bool)
        is_observed[entry_words] = True
        observed_words = np.flatnonzero(is_observed)
        points = np.arange(self._generator.random(), self._cumulative_probabilities[-1])
        drawn_words = np.searchsorted(self._cumulative_probabilities[:-1], points, side="right")
        drawn_words = drawn_words[~is_observed[drawn_words]]
        self._sample_indices[observed_words] = np.arange(len(observed_words))
        return WordSample(
            words=np.concatenate([observed_words, drawn_words]),
            weights=np.concatenate([np.ones(len(observed_words)), 1 / self._probabilities[drawn_words]]),
            observed_count=len(observed_words),
            entry_indices=self._sample_indices[entry_words],
        )
