"""The mean normalised citation score of each topic (Waltman et al. 2011), with the corpus as the reference set."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from topicsound._internal.task_pool import map_row_blocks
from topicsound.analysis.facets import WeightedRecords
from topicsound.analysis.weighted_means import EPSILON, Array, Estimates, Proportions, StandardErrors
from topicsound.corpus.frames import find_column, has_value, nullify_unless

_DOCUMENT_TYPE_COLUMNS = ("document_type", "publication type", "doctype", "type")


@dataclass(frozen=True, eq=False)
class CitationScores:
    """The records that have a year, a citation count and a positive weight. Each array has one element per record.

    Attributes
    ----------
    scores
        The citation count, divided by the mean count of the record's stratum.
    weights
        They sum to 1.
    strata
        The index of the record's combination of year and document type.
    """

    scores: Array
    weights: Array
    strata: NDArray[np.int64]
    document_indices: NDArray[np.int64]


def normalize_citations(
    counts: Array, years: pl.Series, metadata: pl.DataFrame, records: WeightedRecords
) -> CitationScores | None:
    """Normalise `counts`, in which NaN is unknown. Return None if no usable record has been cited."""
    is_usable = ~np.isnan(counts) & years.is_not_null().to_numpy() & (records.weights > 0)
    if not (counts[is_usable] > 0).any():
        return None
    keys = pl.DataFrame({"year": years, "type": _extract_document_types(metadata)}).filter(is_usable)
    strata = keys.select(pl.struct(pl.all()).rank("dense") - 1).to_series().to_numpy().astype(np.int64)
    counts, weights = counts[is_usable], records.weights[is_usable]
    expected_counts = (np.bincount(strata, weights * counts) / np.bincount(strata, weights))[strata]
    # In a stratum without citations, every record has exactly the expected count.
    scores = np.divide(counts, expected_counts, out=np.ones(len(counts)), where=expected_counts > 0)
    return CitationScores(scores, weights / weights.sum(), strata, records.document_indices[is_usable])


def _extract_document_types(metadata: pl.DataFrame) -> pl.Series:
    """Keep the first type only, so that "Article; Early Access" is an article."""
    name = find_column(metadata.columns, _DOCUMENT_TYPE_COLUMNS)
    if name is None or isinstance(metadata[name].dtype, pl.Struct):
        return pl.repeat("", metadata.height, eager=True)
    column = metadata[name].list.first() if isinstance(metadata[name].dtype, pl.List) else metadata[name]
    types = nullify_unless(column, has_value(column)).cast(pl.String).fill_null("")
    return types.str.split(";").list.first().str.strip_chars().str.to_lowercase()


def estimate_citation_impact(citations: CitationScores, proportions: Proportions) -> Estimates:
    """Average the records' scores, weighted by their proportions of each topic."""
    values = proportions.values

    def sum_by_stratum(terms: Array) -> sparse.csr_array:
        coordinates = (citations.document_indices, citations.strata)
        return sparse.csr_array((terms, coordinates), shape=(len(values), citations.strata.max() + 1))

    weights, score_sums = sum_by_stratum(citations.weights), sum_by_stratum(citations.weights * citations.scores)
    doc_weights, doc_scores = weights.sum(axis=1), score_sums.sum(axis=1)
    prevalence = doc_weights @ values
    prevalence = np.where(prevalence > EPSILON, prevalence, np.nan)
    means = (doc_scores @ values / prevalence).clip(0)

    # The second term is a document's effect on the expected counts, and thereby on the other records' scores.
    stratum_weights = weights.sum(axis=0)[:, None]
    score_excesses, stratum_scores = score_sums - weights, score_sums.T @ values / stratum_weights
    stratum_means = weights.T @ values / stratum_weights

    def compute_influences(rows: slice) -> Array:
        influences = (doc_scores[rows, None] - np.outer(doc_weights[rows], means)) * values[rows]
        return (influences - score_excesses[rows] @ stratum_scores) / prevalence

    def compute_deviations(rows: slice) -> Array:
        return doc_weights[rows, None] * values[rows] - weights[rows] @ stratum_means

    errors = StandardErrors.from_influences(compute_influences, len(values))
    # A topic that happens to lack a highly cited record has too low a sample variance. The corpus's is a lower bound.
    deviation_norms = np.sqrt(
        sum(map_row_blocks(lambda rows: (compute_deviations(rows) ** 2).sum(axis=0), len(values)))
    )
    score_deviation = np.sqrt(citations.weights @ (citations.scores - 1) ** 2)
    pooled_errors = score_deviation * deviation_norms / prevalence * np.minimum(means, 1)
    errors = replace(errors, values=np.maximum(errors.values, pooled_errors))

    # The scores are skewed, so the interval is symmetric in the logarithm. The shift keeps that finite near 0.
    shifted_means = np.maximum(means, errors.half_widths)
    shifts = shifted_means - means
    return Estimates(
        values=means,
        lower_bounds=(shifted_means * np.exp(-errors.half_widths / shifted_means) - shifts).clip(0),
        upper_bounds=shifted_means * np.exp(errors.half_widths / shifted_means) - shifts,
        p_values=errors.compute_p_values(shifted_means * np.log(shifted_means / (1 + shifts))),
        null_value=1,
    )
