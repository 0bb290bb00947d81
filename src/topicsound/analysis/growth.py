"""The growth rate of each topic's prevalence, and the year in which it emerged."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtri, softmax

from topicsound.analysis.facets import Facet
from topicsound.analysis.weighted_means import (
    EPSILON,
    Array,
    Estimates,
    Proportions,
    StandardErrors,
    VarianceFunction,
    is_testable,
    normalize_weights,
)

MAX_GROWTH_FACTOR = 10.0
"""Per year. The estimate for a topic that occurs only in the last year would be infinite."""

_LOG_GROWTH_GRID = np.log(MAX_GROWTH_FACTOR) * np.sinh(np.linspace(-5, 5, 4001)) / np.sinh(5)

_MAX_INCOMPLETE_YEARS = 2  # databases list some records of the next year
_MIN_COMPLETE_YEARS = 3
_MIN_COMPLETE_YEAR_RATIO = 2 / 3

_OUTLIER_INTERQUARTILE_RANGES = 3
_MAX_OUTLIER_FRACTION = 0.02

_FOLLOWING_YEARS = 3
_PRECEDING_YEARS = 5
_MIN_EARLIER_YEARS = 2
_MIN_RATIO_TO_EARLIER_YEARS = 2
_MIN_RATIO_TO_PRECEDING_YEARS = 1.5
_MIN_FRACTION_OF_RISE = 1 / 3
_EMERGENCE_SIGNIFICANCE_LEVEL = 0.01


class Emergence(NamedTuple):
    """For each topic, the year in which it emerged and its prevalence around that year. All are NaN if it did not."""

    years: Array
    preceding_prevalence: Array
    following_prevalence: Array
    lower_bounds: Array
    upper_bounds: Array

    @classmethod
    def create_empty(cls, topic_count: int) -> Emergence:
        return cls(*np.full((len(cls._fields), topic_count), np.nan))


def find_incomplete_years(facet: Facet) -> list[int]:
    """Find the last years, if they have far fewer records than the year before them and than the mean of three."""
    counts = facet.record_counts
    end = len(counts)
    while end > max(_MIN_COMPLETE_YEARS, len(counts) - _MAX_INCOMPLETE_YEARS):
        expected_count = min(counts[end - 2], counts[end - 1 - _MIN_COMPLETE_YEARS : end - 1].mean())
        if counts[end - 1] >= _MIN_COMPLETE_YEAR_RATIO * expected_count:
            break
        end -= 1
    return facet.labels[end:]


def count_outlying_years(facet: Facet) -> int:
    """Count the first years that lie far before all but a few records. Their leverage would dominate a regression."""
    years, counts = np.array(facet.labels), facet.record_counts
    first_quartile, third_quartile = np.quantile(years, [0.25, 0.75], weights=counts, method="inverted_cdf")
    is_far = years < first_quartile - _OUTLIER_INTERQUARTILE_RANGES * max(third_quartile - first_quartile, 1)
    return int((is_far & (np.cumsum(counts) <= _MAX_OUTLIER_FRACTION * counts.sum())).sum())


def estimate_growth(facet: Facet, proportions: Proportions) -> Estimates:
    """Regress the proportions on the year by quasi-Poisson regression, with errors clustered by text.

    The regression's solution is the slope at which the fitted topic has the observed topic's mean year. The interval
    and the test are those of that mean year, because the slope's own standard error diverges for a very recent topic.
    """
    year_weights = facet.group_weights / facet.group_weights.sum()
    years = np.array(facet.labels) - year_weights @ facet.labels
    doc_year = (facet.weights / facet.group_weights.sum()).T.tocsr()
    doc_weights, doc_year_sums = doc_year.sum(axis=1), doc_year @ years
    prevalence = doc_weights @ proportions.values
    prevalence = np.where(prevalence > EPSILON, prevalence, np.nan)
    mean_years = doc_year_sums @ proportions.values / prevalence

    def compute_year_distributions(slopes: Array) -> Array:
        return softmax(np.log(year_weights)[:, None] + np.outer(years, slopes), axis=0)

    grid_mean_years = years @ compute_year_distributions(_LOG_GROWTH_GRID)

    def solve_slopes(target_mean_years: Array) -> Array:
        return np.interp(target_mean_years, grid_mean_years, _LOG_GROWTH_GRID)

    slopes = solve_slopes(mean_years)
    fitted_ratios = compute_year_distributions(slopes) / year_weights[:, None]
    doc_terms, topic_terms = (
        np.column_stack([doc_year_sums, doc_weights]),
        np.array([1 / prevalence, -mean_years / prevalence]),
    )
    year_terms = fitted_ratios * (years[:, None] - mean_years)

    def compute_influences(rows: slice) -> Array:
        influences = doc_terms[rows] @ topic_terms
        influences *= proportions.values[rows]
        influences -= doc_year[rows] @ year_terms
        return influences

    errors = StandardErrors.from_influences(compute_influences, len(doc_weights))
    return Estimates(
        values=np.expm1(slopes),
        lower_bounds=np.expm1(solve_slopes(mean_years - errors.half_widths)),
        upper_bounds=np.expm1(solve_slopes(mean_years + errors.half_widths)),
        p_values=errors.compute_p_values(mean_years),
        null_value=0,
    )


def detect_emergence(facet: Facet, proportions: Proportions, topic_mask: NDArray[np.bool_] | bool = True) -> Emergence:
    """Find the first year of the first abrupt and lasting rise of each topic in `topic_mask`.

    docs/findings.md has the criteria.
    """
    years = np.array(facet.labels)
    candidate_years = years[_MIN_EARLIER_YEARS:]
    if not len(candidate_years):
        return Emergence.create_empty(proportions.values.shape[1])
    offsets = years - candidate_years[:, None]
    is_following = (offsets >= 0) & (offsets < _FOLLOWING_YEARS)
    # Positions, unlike calendar years, give a baseline to the year after a gap.
    positions = np.arange(len(years)) - np.arange(_MIN_EARLIER_YEARS, len(years))[:, None]
    is_preceding = (positions < 0) & (positions >= -_PRECEDING_YEARS)
    year_sums = facet.weights @ proportions.values
    year_means = year_sums / facet.group_weights[:, None]
    following, preceding, earlier = (
        (windows @ year_sums / (windows @ facet.group_weights)[:, None]).clip(0, 1)
        for windows in (is_following, is_preceding, offsets < 0)
    )
    rises = following - preceding
    lowest_following = np.array([year_means[mask].min(axis=0) for mask in is_following])
    has_emerged = (
        (following >= _MIN_RATIO_TO_EARLIER_YEARS * earlier)
        & (following >= _MIN_RATIO_TO_PRECEDING_YEARS * preceding)
        & (lowest_following - preceding >= _MIN_FRACTION_OF_RISE * rises)
        & topic_mask
    )

    # Variances cost the most, so only the topics with a large enough rise get them.
    topics = np.flatnonzero(has_emerged.any(axis=0))
    if not len(topics):
        return Emergence.create_empty(proportions.values.shape[1])
    candidates = Proportions(proportions.values.take(topics, axis=1))
    following_variance, is_following_testable = _fit_window_variance(facet, candidates, is_following)
    preceding_variance, is_preceding_testable = _fit_window_variance(facet, candidates, is_preceding)
    # Years without the topic have no variance at their own prevalence, although they may be few documents.
    midpoints = (preceding + following)[:, topics] / 2
    errors = np.sqrt(following_variance.evaluate(following[:, topics]) + preceding_variance.evaluate(midpoints))
    is_significant = rises[:, topics] > -ndtri(_EMERGENCE_SIGNIFICANCE_LEVEL / rises.size) * errors
    has_emerged[:, topics] &= is_significant & is_following_testable & is_preceding_testable

    bounds = np.zeros((2, *following.shape))
    bounds[:, :, topics] = following_variance.compute_wilson_interval(following[:, topics])
    tables = (candidate_years[:, None], preceding, following, *bounds)
    first_rows = has_emerged.argmax(axis=0)[None]
    values = (np.take_along_axis(table, first_rows, axis=0)[0] for table in tables)
    return Emergence(*(np.where(has_emerged.any(axis=0), row, np.nan) for row in values))


def _fit_window_variance(
    facet: Facet, proportions: Proportions, windows: NDArray[np.bool_]
) -> tuple[VarianceFunction, NDArray[np.bool_]]:
    """Estimate the variance in each row of the mask `windows`, and whether that has enough documents to be tested."""
    weights = normalize_weights(sparse.csr_array(windows.astype(np.float64)) @ facet.weights)
    means, variances, inverse_sizes = proportions.estimate_means(weights)
    return proportions.fit_variance_function(means, variances, inverse_sizes), is_testable(inverse_sizes)
