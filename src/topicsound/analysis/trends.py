"""Topic prevalence by year or by group, and its ratio to the overall prevalence, with 95% intervals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import ndtr

from topicsound.analysis.facets import Facet
from topicsound.analysis.weighted_means import (
    EPSILON,
    Array,
    Estimates,
    Proportions,
    is_testable,
    normalize_weights,
    project_onto_simplex,
)


class Trend(NamedTuple):
    """The prevalence of each topic in each group of a facet. The arrays have shape (groups, topics)."""

    facet: Facet
    overall_prevalence: Array
    """The prevalence of each topic in all groups together, with shape (topics,)."""
    prevalence: Array
    """The weighted mean of the records' topic proportions."""
    lower_bound: Array
    upper_bound: Array
    activity_index: Array
    """`prevalence` divided by `overall_prevalence`. It is NaN for a topic that no group has."""
    activity_lower_bound: Array
    activity_upper_bound: Array
    activity_p_value: Array
    """NaN for a group that is too small to test."""

    @property
    def activity(self) -> Estimates:
        return Estimates(
            self.activity_index, self.activity_lower_bound, self.activity_upper_bound, self.activity_p_value, 1
        )

    @property
    def differs_from_overall(self) -> NDArray[np.bool_]:
        """Whether the interval of each activity index excludes 1."""
        return (self.activity_lower_bound > 1) | (self.activity_upper_bound < 1)

    @property
    def fraction_of_topic(self) -> Array:
        """Each group's fraction of each topic's weight."""
        return self.activity_index * self.facet.group_weights[:, None] / self.facet.document_weights.sum()

    def select_groups(self, indices: NDArray[np.int64]) -> Trend:
        tables = (table[indices] for table in self[2:])
        return Trend(self.facet.select_groups(indices), self.overall_prevalence, *tables)

    def to_table(
        self, names: Mapping[int, str], numbers: Sequence[int] | None = None, number_column: str = "topic"
    ) -> pl.DataFrame:
        """Convert the trend to a table with one row per group and topic. `numbers` defaults to the column indices."""
        facet = self.facet
        groups = pl.DataFrame(
            {
                "column": pl.Series([facet.column] * len(facet.labels), dtype=pl.String),
                "value": pl.Series([str(label) for label in facet.labels], dtype=pl.String),
                "records": facet.record_counts,
                "fractional_records": facet.fractional_record_counts,
                "weight": facet.group_weights,
            }
        )
        numbers = numbers or range(self.prevalence.shape[1])
        topics = pl.DataFrame({number_column: numbers, "name": pl.Series(map(names.get, numbers), dtype=pl.String)})
        return groups.join(topics, how="cross", maintain_order="left_right").with_columns(
            share=self.prevalence.ravel(), low=self.lower_bound.ravel(), high=self.upper_bound.ravel()
        )


def estimate_trend(facet: Facet, proportions: Proportions) -> Trend:
    """Estimate the prevalence in each group. The intervals cover the sampling of documents, for fixed topics."""
    weights = normalize_weights(facet.weights)
    means, variances, inverse_sizes = proportions.estimate_means(weights)
    prevalence = project_onto_simplex(means)
    low, high = proportions.fit_variance_function(means, variances, inverse_sizes).compute_wilson_interval(prevalence)
    # The bias has a known sign, and a size that is uncertain by about as much as itself.
    allowance = 2 * np.asarray(proportions.level_bias)
    low = (prevalence - np.hypot(prevalence - low, allowance.clip(min=0))).clip(0)
    high = (prevalence + np.hypot(high - prevalence, allowance.clip(max=0))).clip(0, 1)

    total_weight = max(facet.document_weights.sum(), EPSILON)
    doc_weights = facet.document_weights / total_weight
    group_fractions = facet.group_weights / total_weight
    overall_mean = doc_weights @ proportions.values
    overall = (overall_mean + group_fractions @ (prevalence - means)).clip(0)
    divisor = np.where(overall > EPSILON, overall, np.nan)
    index = prevalence / divisor

    # A group is part of the whole, so its index varies as the group's mean minus `index` times the overall mean does.
    shared_weights = (weights * doc_weights).tocsr()
    squared_doc_weights = doc_weights[None] ** 2
    covariances = proportions.sum_deviation_products(shared_weights, means, overall_mean)
    overall_variances = proportions.sum_deviation_products(squared_doc_weights, overall_mean, overall_mean)
    overlap_terms = (index**2 * overall_variances - 2 * index * covariances) / (1 - inverse_sizes).clip(0.5)
    difference_inverse_sizes = inverse_sizes - 2 * shared_weights.sum(axis=1)[:, None] + squared_doc_weights.sum()
    variance = proportions.fit_variance_function(
        means, (variances + overlap_terms).clip(0), difference_inverse_sizes.clip(EPSILON)
    )
    index_low, index_high = (bound / divisor for bound in variance.compute_wilson_interval(prevalence))
    index_high = np.minimum(index_high, np.maximum(index, 1 / group_fractions[:, None]))  # if it has the entire topic

    errors = np.sqrt(np.maximum(variance.evaluate(overall), variance.evaluate(prevalence)))
    p_values = np.where(is_testable(inverse_sizes), 2 * ndtr(-np.abs(prevalence - divisor) / errors), np.nan)
    return Trend(facet, overall, prevalence, low, high, index, index_low, index_high, p_values)
