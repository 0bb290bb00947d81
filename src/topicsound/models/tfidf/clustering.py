"""Spherical k-means on document embeddings, and the memberships that follow from its centroids."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.lsa import compute_latent_space
from topicsound.models.tfidf.training import scale_to_unit_norm

type Matrix = NDArray[np.float32]

LSA_DIMENSION = 100
_LSA_KEY = "lsa_word_directions"
_MIN_RESIDUAL_NORM = 1e-5  # below it, a unit vector differs from the mean direction only by rounding
_RIDGE_PENALTY = 1.0
_REGRESSION_ITERATIONS = 10


class SphericalKMeans:
    """Maximises the mean cosine between unit vectors and their nearest centroids. It starts as k-means++ does."""

    def __init__(self, vectors: Matrix, n_clusters: int, generator: np.random.Generator) -> None:
        self._vectors = vectors
        is_nonzero = vectors.any(axis=1)
        distances = 2.0 * is_nonzero
        self._sums = np.empty((n_clusters, vectors.shape[1]), np.float32)
        for centroid in self._sums:
            weights = distances + 1e-12  # there may be fewer distinct vectors than clusters
            centroid[:] = vectors[generator.choice(len(vectors), p=weights / weights.sum())]
            distances = np.minimum(distances, (1 - vectors @ centroid).clip(0))

    def run_iteration(self) -> float:
        cosines = self._vectors @ scale_to_unit_norm(self._sums).T
        labels, indices = cosines.argmax(axis=1), np.arange(len(cosines))
        assignments = sparse.csr_array((np.ones(len(labels), np.float32), (labels, indices)), shape=cosines.T.shape)
        self._sums = assignments @ self._vectors
        return float(np.linalg.norm(self._sums.astype(np.float64), axis=1).sum() / len(labels))

    def compute_topic_vectors(self) -> Matrix:
        return self._sums

    def restart(self, topic_vectors: NDArray[np.floating]) -> None:
        self._sums = topic_vectors.astype(np.float32)


def get_lsa_word_directions(corpus: Corpus) -> Matrix:
    """Get the matrix that maps TF-IDF rows to their latent semantic embeddings. It is computed once for a corpus."""
    return corpus.cache.get_or_compute(
        _LSA_KEY, lambda: compute_latent_space(corpus, LSA_DIMENSION).word_directions.astype(np.float32)
    )


def remove_mean_direction(embeddings: Matrix) -> Matrix:
    """Project out the direction that all documents share, and scale the remainders to a norm of 1.

    The centroids of the results are orthogonal to that direction, so new embeddings need no such step.
    """
    vectors = scale_to_unit_norm(embeddings.astype(np.float64))
    (direction,) = scale_to_unit_norm(vectors.mean(axis=0, keepdims=True))
    vectors -= np.outer(vectors @ direction, direction)
    vectors[np.linalg.norm(vectors, axis=1) < _MIN_RESIDUAL_NORM] = 0
    return scale_to_unit_norm(vectors).astype(np.float32)


def compute_memberships(scores: NDArray[np.floating], exponent: int) -> NDArray[np.float64]:
    """Raise the positive scores to a power, and scale each row to sum to 1. A row without any stays zero."""
    powers = scores.astype(np.float64).clip(0) ** exponent
    return powers / powers.sum(axis=1, keepdims=True).clip(np.finfo(float).tiny)


def regress_on_words(doc_word: sparse.csr_array, scores: Matrix) -> Matrix:
    """Solve the ridge regression of each column of `scores` on `doc_word`, by conjugate gradients."""
    doc_word = doc_word.astype(np.float32)
    residuals = doc_word.T @ scores
    coefficients = np.zeros_like(residuals)
    directions = residuals.copy()
    squared_norms = np.square(residuals).sum(axis=0)
    for _ in range(_REGRESSION_ITERATIONS):
        products = doc_word.T @ (doc_word @ directions) + _RIDGE_PENALTY * directions
        steps = squared_norms / (directions * products).sum(axis=0).clip(1e-30)
        coefficients += steps * directions
        residuals -= steps * products
        previous_norms, squared_norms = squared_norms, np.square(residuals).sum(axis=0)
        directions = residuals + squared_norms / previous_norms.clip(1e-30) * directions
    return coefficients
