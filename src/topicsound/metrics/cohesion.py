"""Whether the top words of a topic occur in the same documents more often than chance predicts."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_CALIBRATION_ITERATIONS = 5


def compute_cooccurrence_z_scores(counts: sparse.csr_array, word_sets: NDArray[np.int64]) -> NDArray[np.float64]:
    """For each row of word indices, average the z-score of the number of documents that contain a pair of them.

    Under the null hypothesis, a word occurs independently of the others, with a rate per token that gives its document
    frequency. Long documents therefore cause no association.
    """
    words, columns = np.unique(word_sets, return_inverse=True)
    presence = (counts[:, words] > 0).astype(np.float64).tocsc()
    lengths, document_counts = np.unique(counts.sum(axis=1), return_counts=True)
    frequencies = presence.sum(axis=0)
    rates = frequencies / counts.sum()
    for _ in range(_CALIBRATION_ITERATIONS):
        rates *= frequencies / (document_counts @ -np.expm1(-np.outer(lengths, rates))).clip(1e-12)
    probabilities = -np.expm1(-np.outer(lengths, rates))

    pairs = np.triu_indices(word_sets.shape[1], 1)
    means = []
    for indices in columns:
        observed = (presence[:, indices].T @ presence[:, indices]).toarray()
        probability = probabilities[:, indices]
        variance = probability * (1 - probability)
        excess = observed - (probability.T * document_counts) @ probability
        means.append((excess / np.sqrt((variance.T * document_counts) @ variance + 1e-9))[pairs].mean())
    return np.array(means)
