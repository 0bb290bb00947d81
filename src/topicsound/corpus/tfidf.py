"""TF-IDF: the logarithm of one plus a word's count, times its inverse document frequency."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


def compute_idf(counts: sparse.csr_array) -> NDArray[np.float64]:
    """Compute each word's inverse document frequency. It is positive, except for a word that never occurs."""
    document_frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log((counts.shape[0] + 1) / document_frequencies.clip(1)) * (document_frequencies > 0)


def compute_tfidf(counts: sparse.csr_array, idf: NDArray[np.float64]) -> sparse.csr_array:
    """Weight a canonical count matrix, and scale each nonempty row to a norm of 1. The index arrays are shared."""
    weights = np.log1p(counts.data, dtype=np.float64)
    weights *= idf[counts.indices]
    doc_word = sparse.csr_array((weights, counts.indices, counts.indptr), counts.shape)
    norms = np.sqrt(doc_word.power(2).sum(axis=1))
    doc_word.data /= np.repeat(np.where(norms, norms, 1), np.diff(counts.indptr))
    return doc_word
