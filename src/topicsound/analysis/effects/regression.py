"""Least squares for all topics from one factorization, with clustered errors and joint tests."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.special import fdtrc

from topicsound.analysis.weighted_means import EPSILON, Array, StandardErrors

type Indices = NDArray[np.int64]


class RegressionResult(NamedTuple):
    """Arrays of shape (coefficients, topics), except for `joint_p_values`, whose shape is (terms, topics)."""

    coefficients: Array
    errors: StandardErrors
    clustered_errors: Array
    joint_p_values: Array


class ClusteredRegression:
    """A design matrix of full rank, prepared for any number of outcomes.

    Each variance is the greater of two estimates. The cluster-robust one (CR1) is far too low for a small group that
    happens to lack a topic. The classical one, in which records of one text have one error, is too low for a group
    that has much of the topic.

    Parameters
    ----------
    document_indices, cluster_indices
        For each row of `matrix`, its row of the outcomes, and its cluster. The clusters are numbered from 0.
    term_columns
        For each joint test, the indices of the coefficients that are 0 under its null hypothesis.
    """

    def __init__(
        self, matrix: Array, document_indices: Indices, cluster_indices: Indices, term_columns: Sequence[Indices]
    ) -> None:
        record_count, coefficient_count = matrix.shape
        cluster_count = int(cluster_indices.max()) + 1
        self._matrix = matrix
        self._document_indices = document_indices
        self._term_columns = term_columns
        self._cluster_record = _build_indicator_matrix(cluster_indices)
        self._residual_df = record_count - coefficient_count
        self._cluster_df = min(cluster_count - 1, self._residual_df)
        self._small_sample_factor = cluster_count / (cluster_count - 1) * (record_count - 1) / self._residual_df

        orthonormal, triangle = np.linalg.qr(matrix)
        # Row c has each record's weight in coefficient c.
        self._weights = np.ascontiguousarray(solve_triangular(triangle, orthonormal.T))
        document_weights = _build_indicator_matrix(document_indices) @ self._weights.T
        self._unit_covariance = document_weights.T @ document_weights
        leverages = ((np.linalg.qr(document_weights[:, columns]).Q ** 2).sum(axis=1) for columns in term_columns)
        self._squared_leverage_sums = [values @ values for values in leverages]

    def fit(self, doc_topic: Array) -> RegressionResult:
        outcomes = doc_topic[self._document_indices]
        coefficients = self._weights @ outcomes
        topic_residuals = np.ascontiguousarray((outcomes - self._matrix @ coefficients).T)
        squares = topic_residuals**2
        residual_variances = squares.sum(axis=1) / self._residual_df
        excess_kurtoses = (np.mean(squares**2, axis=1) / squares.mean(axis=1).clip(EPSILON) ** 2 - 3).clip(0)

        clustered_variances = np.empty_like(coefficients)
        joint_p_values = np.empty((len(self._term_columns), doc_topic.shape[1]))
        for term_index, columns in enumerate(self._term_columns):
            clustered = self._estimate_clustered_covariances(columns, topic_residuals)
            classical = residual_variances[:, None, None] * self._unit_covariance[np.ix_(columns, columns)]
            clustered_variances[columns] = np.einsum("kcc->ck", clustered)
            size = len(columns)
            # Box and Watson's correction: with heavy tails, the statistic of small groups varies more than F does.
            effective_size = size / (1 + excess_kurtoses * self._squared_leverage_sums[term_index] / (2 * size))
            joint_p_values[term_index] = np.maximum(
                fdtrc(size, self._cluster_df, _compute_wald_statistics(coefficients[columns].T, clustered) / size),
                fdtrc(
                    effective_size,
                    self._cluster_df,
                    _compute_wald_statistics(coefficients[columns].T, classical) / size,
                ),
            )
            if size > self._cluster_df:  # The clustered covariance is singular.
                joint_p_values[term_index] = np.nan

        variances = np.maximum(clustered_variances, np.outer(self._unit_covariance.diagonal(), residual_variances))
        errors = StandardErrors(np.sqrt(variances).clip(EPSILON), np.array(self._cluster_df, np.float64))
        return RegressionResult(coefficients, errors, np.sqrt(clustered_variances), joint_p_values)

    def _estimate_clustered_covariances(self, columns: Indices, topic_residuals: Array) -> Array:
        """Estimate the covariances of the coefficients at `columns`, with shape (topics, columns, columns)."""
        record_weights = np.ascontiguousarray(self._weights[columns].T)
        covariances = np.empty((len(topic_residuals), len(columns), len(columns)))
        indicators = self._cluster_record
        for covariance, residuals in zip(covariances, topic_residuals, strict=True):
            cluster_residuals = (residuals[indicators.indices], indicators.indices, indicators.indptr)
            scores = sparse.csr_array(cluster_residuals, shape=indicators.shape) @ record_weights
            np.matmul(scores.T, scores, out=covariance)
        return self._small_sample_factor * covariances


def _build_indicator_matrix(group_indices: Indices) -> sparse.csr_array:
    """Build a matrix of shape (groups, records) that sums the records of each group."""
    return sparse.csr_array((np.ones(len(group_indices)), (group_indices, np.arange(len(group_indices)))))


def _compute_wald_statistics(estimates: Array, covariances: Array) -> Array:
    """Compute b' V^-1 b for each topic. Standardizing first makes the pseudo-inverse independent of the units."""
    scales = np.sqrt(np.einsum("kcc->kc", covariances)).clip(EPSILON)
    precisions = np.linalg.pinv(covariances / (scales[:, :, None] * scales[:, None, :]), rtol=1e-10, hermitian=True)
    return np.einsum("ki,kij,kj->k", estimates / scales, precisions, estimates / scales).clip(0)
