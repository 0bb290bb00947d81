"""Scores by period of years, which show whether a model fits recent documents as well as old ones."""

import statistics
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound._internal.task_pool import map_tasks
from topicsound.corpus.sampling import sample_document_indices
from topicsound.diagnostics import Diagnostic
from topicsound.errors import UndefinedScoreError
from topicsound.evaluation.definitions.graphs import compare_with_reference, compute_scale_free_variability
from topicsound.evaluation.graph_builder import GraphBuilder, share_graphs
from topicsound.evaluation.graph_density import get_default_edges_per_node
from topicsound.evaluation.references import Reference, ReferenceBuilder
from topicsound.evaluation.run_set import RunSet
from topicsound.evaluation.score import Score
from topicsound.models.fit import Fit

PERIOD_METRICS = ("scale_free_variability", "rgs")

_TARGET_PERIOD_COUNT = 6
_MIN_PERIOD_DOCUMENTS = 100
_MIN_REFERENCE_DOCUMENTS = 50
_MAX_GRAPH_DOCUMENTS = 3000
_MAX_RELATIVE_DEGRADATION = 0.3  # relative to the median of the other periods
_MIN_MEDIAN_RGS_MARGIN = 0.02
_VARIABILITY_TOLERANCE = 0.05


class PeriodScores(NamedTuple):
    label: str
    document_count: int
    scale_free_variability: Score
    rgs: Score
    permutation_baseline: float | None

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {name: getattr(self, name).to_json() for name in PERIOD_METRICS}

    @classmethod
    def from_json(cls, contents: dict[str, Any]) -> PeriodScores:
        scores: dict[str, Any] = {name: Score.from_json(contents[name]) for name in PERIOD_METRICS}
        return cls(**contents | scores)


def split_into_periods(years: pl.Series) -> dict[str, NDArray[np.bool_]]:
    """Partition the years into ranges with about equally many documents, and return each range's document mask.

    Ranges are formed from the latest year backwards, because a model is most likely to misfit the latest documents.
    """
    target_size = max(_MIN_PERIOD_DOCUMENTS, years.count() / _TARGET_PERIOD_COUNT)
    min_closed_size = max(_MIN_PERIOD_DOCUMENTS, 0.8 * target_size)
    min_remaining_size = max(_MIN_PERIOD_DOCUMENTS, target_size / 2)
    counts_by_year = years.drop_nulls().alias("year").value_counts().sort("year", descending=True)
    periods: list[list[int]] = []
    current_size = target_size
    for year, document_count in counts_by_year.iter_rows():
        if current_size >= min_closed_size and (years <= year).sum() >= min_remaining_size:
            periods.append([])
            current_size = 0
        if periods:
            periods[-1].append(year)
            current_size += document_count
    return {_format_year_range(period): years.is_in(period).fill_null(False).to_numpy() for period in reversed(periods)}


def _format_year_range(years: Sequence[int]) -> str:
    return f"{min(years)}–{max(years)}" if len(years) > 1 else str(years[0])


def build_period_references(
    builder: ReferenceBuilder, reference_name: str, masks: Mapping[str, NDArray[np.bool_]]
) -> dict[str, Reference]:
    """Build an equally large reference for each period in which enough documents have a value."""
    has_value = builder.get_document_mask(reference_name)
    counts = {label: int((mask & has_value).sum()) for label, mask in masks.items()}
    counts = {label: count for label, count in counts.items() if count >= _MIN_REFERENCE_DOCUMENTS}
    sample_size = min([_MAX_GRAPH_DOCUMENTS, *counts.values()])

    def build_reference(label: str) -> Reference | None:
        with suppress(UndefinedScoreError):
            return builder.build_reference(reference_name, sample_size, None, masks[label])
        return None

    references = zip(counts, map_tasks(build_reference, counts), strict=True)
    return {label: reference for label, reference in references if reference}


def compute_period_scores(
    fits: Sequence[Fit], masks: Mapping[str, NDArray[np.bool_]], references: Mapping[str, Reference]
) -> list[PeriodScores]:
    """Score the runs of one configuration on each period.

    Both metrics depend on the size of the graph, so equally many documents are sampled from every period.
    """
    sample_size = min(_MAX_GRAPH_DOCUMENTS, *(int(mask.sum()) for mask in masks.values()))

    def score_period(label: str) -> PeriodScores:
        sample = sample_document_indices(fits[0].corpus, masks[label], sample_size)
        builders = [GraphBuilder(sample, get_default_edges_per_node(sample_size))]
        if reference := references.get(label):
            builders.append(GraphBuilder(reference.document_indices, reference.edges_per_node))
        builders = share_graphs(builders, fits, lambda work: None)
        variability, rgs, baseline = Score(), Score(), None
        with suppress(UndefinedScoreError):
            variability = compute_scale_free_variability(RunSet(list(fits), builders[0]))
        if reference:
            with suppress(UndefinedScoreError):
                similarities, baseline = compare_with_reference(RunSet(list(fits), builders[1], reference))
                rgs = Score.from_seed_values(similarities)
        return PeriodScores(label, int(masks[label].sum()), variability, rgs, baseline)

    return map_tasks(score_period, masks)


def diagnose_periods(periods: Sequence[PeriodScores]) -> list[Diagnostic]:
    """Warn about the periods that score much worse than the median of the others."""
    rgs_margins = {
        period.label: period.rgs.value - (period.permutation_baseline or 0)
        for period in periods
        if period.rgs.value is not None
    }
    variabilities = {
        period.label: period.scale_free_variability.value
        for period in periods
        if period.scale_free_variability.value is not None
    }
    agreement_warnings = [
        Diagnostic(
            "low_period_agreement",
            "For {period}, the model's agreement with the metadata is much lower: its RGS exceeds that of shuffled "
            "metadata by {margin:.3f}, against {median:.3f} in the other periods. The metadata may also be poorer.",
            period=label,
            margin=rgs_margins[label],
            median=median,
        )
        for label, median in _compute_leave_one_out_medians(rgs_margins).items()
        if median > _MIN_MEDIAN_RGS_MARGIN and rgs_margins[label] < (1 - _MAX_RELATIVE_DEGRADATION) * median
    ]
    stability_warnings = [
        Diagnostic(
            "low_period_stability",
            "For {period}, the model is much less stable: its scale-free variability is {variability:.2f}, "
            "against {median:.2f} in the other periods.",
            period=label,
            variability=variabilities[label],
            median=median,
        )
        for label, median in _compute_leave_one_out_medians(variabilities).items()
        if variabilities[label] > (1 + _MAX_RELATIVE_DEGRADATION) * median + _VARIABILITY_TOLERANCE
    ]
    return agreement_warnings + stability_warnings


def _compute_leave_one_out_medians(values: Mapping[str, float]) -> dict[str, float]:
    if len(values) < 2:
        return {}
    return {label: statistics.median(value for other, value in values.items() if other != label) for label in values}


def build_period_table(periods: Sequence[PeriodScores]) -> pl.DataFrame:
    score_columns = dict.fromkeys((*PERIOD_METRICS, "rgs_shuffled"), pl.Float64)
    rows = [
        (
            period.label,
            period.document_count,
            period.scale_free_variability.value,
            period.rgs.value,
            period.permutation_baseline,
        )
        for period in periods
    ]
    return pl.DataFrame(rows, {"period": pl.String, "documents": pl.Int64, **score_columns}, orient="row")
