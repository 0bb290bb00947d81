"""Weighted means of topic proportions, their sampling variance, and the tests that several indicators share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtri, stdtr, stdtrit

from topicsound._internal.task_pool import map_row_blocks

type Array = NDArray[np.float64]

SIGNIFICANCE_LEVEL = 0.05
EPSILON = 1e-12
"""The lower bound on denominators that are 0 for an absent topic."""

_MIN_STANDARD_ERROR = 1e-9  # so that rounding errors are never significant
_MIN_TESTED_SAMPLE_SIZE = 10
_UPPER_QUANTILE = 1 - SIGNIFICANCE_LEVEL / 2


@dataclass(frozen=True, eq=False)
class Proportions:
    """The topic proportions of independent documents, with shape (documents, topics).

    The methods take weights of shape (groups, documents), and return arrays of shape (groups, topics).
    """

    values: Array
    level_bias: Array | float = 0.0
    """The estimated bias of each topic's prevalence, which its intervals allow for. Differences do not have it."""

    @cached_property
    def squares(self) -> Array:
        return self.values**2

    @cached_property
    def dispersion(self) -> Array:
        """Each topic's variance between documents, relative to that of a binary variable with the same mean."""
        mean = self.values.mean(axis=0)
        return (self.squares.mean(axis=0) - mean**2).clip(0) / compute_binary_variance(mean)

    def sum_deviation_products(self, weights: sparse.csr_array | Array, first_mean: Array, second_mean: Array) -> Array:
        """Compute the weighted sum over documents of (value - first_mean) * (value - second_mean)."""
        linear_term = (first_mean + second_mean) * (weights @ self.values)
        return weights @ self.squares - linear_term + first_mean * second_mean * weights.sum(axis=1)[:, None]

    def estimate_means(self, weights: sparse.csr_array) -> tuple[Array, Array, Array]:
        """Estimate the means, their variances and the inverse of Kish's sample sizes. Rows of `weights` sum to 1."""
        means = weights @ self.values
        squared_weights = weights**2
        inverse_sizes = squared_weights.sum(axis=1)[:, None]
        sums = self.sum_deviation_products(squared_weights, means, means).clip(0)
        return means, sums / (1 - inverse_sizes).clip(1e-6), inverse_sizes

    def fit_variance_function(self, means: Array, variances: Array, inverse_sizes: Array) -> VarianceFunction:
        """Extrapolate the variance of means to other true values.

        Most documents have almost none of a topic, so the sample variance of a small group is often far too low. The
        dispersion of the entire corpus is therefore a lower bound.
        """
        binary_variances = compute_binary_variance(means)
        factor = np.maximum(variances / binary_variances, self.dispersion * inverse_sizes).clip(0, inverse_sizes)
        return VarianceFunction(factor, (variances - factor * binary_variances).clip(0))


@dataclass(frozen=True, eq=False)
class VarianceFunction:
    """An estimate of a true prevalence m has the variance ``factor * m * (1 - m) + constant``."""

    factor: Array
    constant: Array

    def evaluate(self, prevalence: Array) -> Array:
        return self.factor * compute_binary_variance(prevalence) + self.constant

    def compute_wilson_interval(self, estimate: Array) -> tuple[Array, Array]:
        """Compute the bounds of the true values from which `estimate` is at most 1.96 standard errors away."""
        squared_quantile = ndtri(_UPPER_QUANTILE) ** 2
        factor, constant = squared_quantile * self.factor, squared_quantile * self.constant
        centre = (estimate + factor / 2) / (1 + factor)
        discriminant = factor * compute_binary_variance(estimate) + factor**2 / 4 + constant * (1 + factor)
        half_width = np.sqrt(discriminant) / (1 + factor)
        return (centre - half_width).clip(0, estimate), (centre + half_width).clip(estimate, 1)


@dataclass(frozen=True, eq=False)
class StandardErrors:
    """The sandwich standard error of one statistic per topic, and its degrees of freedom."""

    values: Array
    degrees_of_freedom: Array

    @classmethod
    def from_influences(cls, compute_influences: Callable[[slice], Array], document_count: int) -> StandardErrors:
        """Sum the documents' contributions to the error of each statistic, which are computed for ranges of documents.

        Satterthwaite's degrees of freedom are few if a few documents dominate the sum, which is then unreliable.
        """

        def sum_powers(rows: slice) -> tuple[Array, Array]:
            squares = compute_influences(rows) ** 2
            return squares.sum(axis=0), np.einsum("dk,dk->k", squares, squares)

        variances, fourth_powers = np.sum(map_row_blocks(sum_powers, document_count), axis=0)
        concentration = fourth_powers / variances.clip(1e-150) ** 2
        return cls(np.sqrt(variances).clip(_MIN_STANDARD_ERROR), 2 / concentration.clip(1 / document_count, 1))

    @property
    def half_widths(self) -> Array:
        """Half the width of each 95% interval."""
        return stdtrit(self.degrees_of_freedom, _UPPER_QUANTILE) * self.values

    def compute_p_values(self, differences: Array) -> Array:
        """Test, on both sides, whether `differences` from the null hypothesis are due to chance."""
        return 2 * stdtr(self.degrees_of_freedom, -np.abs(differences) / self.values)


@dataclass(frozen=True, eq=False)
class Estimates:
    """Estimates with 95% intervals, and the p-values of their differences from `null_value`. NaN means undefined."""

    values: Array
    lower_bounds: Array
    upper_bounds: Array
    p_values: Array
    null_value: float

    @cached_property
    def q_values(self) -> Array:
        return compute_q_values(self.p_values)

    def is_confirmed_by(self, other: Estimates) -> NDArray[np.bool_]:
        """Whether `other` differs significantly from the null value, in the same direction."""
        has_same_sign = (self.values - self.null_value) * (other.values - self.null_value) > 0
        return has_same_sign & (other.p_values < SIGNIFICANCE_LEVEL)


def compute_q_values(p_values: Array) -> Array:
    """Apply the Benjamini-Hochberg adjustment to all `p_values` that are not NaN."""
    # Importing scipy.stats for its `false_discovery_control` would take a tenth of a command's time.
    count = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(-p_values, axis=None)[:count]
    q_values = np.full(p_values.shape, np.nan)
    q_values.flat[order] = np.minimum.accumulate(p_values.flat[order] * (count / np.arange(count, 0, -1)))
    return q_values


def is_testable(inverse_sizes: Array) -> NDArray[np.bool_]:
    """Whether samples are large enough. The mean of a few documents is too skewed for reliable small p-values."""
    return inverse_sizes * _MIN_TESTED_SAMPLE_SIZE <= 1 + 1e-9


def compute_binary_variance(mean: Array) -> Array:
    return (mean * (1 - mean)).clip(EPSILON)


def normalize_weights(weights: sparse.csr_array) -> sparse.csr_array:
    """Scale each row to sum to 1, unless it is zero."""
    totals = weights.sum(axis=1)
    return (weights / np.where(totals > 0, totals, 1)[:, None]).tocsr()


def project_onto_simplex(rows: Array) -> Array:
    """Find the nearest non-negative rows that sum to 1. A row that is one already is unchanged."""
    partial_sums = np.cumsum(-np.sort(-rows, axis=1), axis=1)
    thresholds = ((partial_sums - 1) / np.arange(1, rows.shape[1] + 1)).max(axis=1, keepdims=True)
    return (rows - thresholds).clip(0, 1)
