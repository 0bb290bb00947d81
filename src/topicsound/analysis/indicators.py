"""All estimates from one matrix of topic proportions, their agreement with the individual runs, and their tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound._internal.task_pool import run_concurrently
from topicsound.analysis.citation_impact import CitationScores, estimate_citation_impact
from topicsound.analysis.facets import Facet
from topicsound.analysis.growth import Emergence, detect_emergence, estimate_growth
from topicsound.analysis.levels import TopicLevel
from topicsound.analysis.trends import Trend, estimate_trend
from topicsound.analysis.weighted_means import SIGNIFICANCE_LEVEL, Array, Estimates, Proportions

LARGEST_TOPIC_COUNT = 3
_EMERGENCE_TOLERANCE_YEARS = 1

type Counts = NDArray[Any]
"""Integers, or booleans for one run."""


@dataclass(frozen=True, eq=False)
class IndicatorDesign:
    """What the indicators need from the metadata. It is the same for every run.

    Attributes
    ----------
    growth_years
        The years that growth rates use, or None if there are fewer than two.
    """

    overall: Facet
    years: Facet | None
    growth_years: Facet | None
    citations: CitationScores | None
    groups: Sequence[Facet]


@dataclass(frozen=True, eq=False)
class Indicators:
    """The estimates of one model or run. They are NaN where the metadata does not permit them."""

    design: IndicatorDesign
    proportions: Proportions
    emergence_mask: NDArray[np.bool_] | bool = True
    """The topics that are tested for emergence."""

    def compute_all(self) -> None:
        """Compute every estimate, so that threads can then share them."""
        run_concurrently(
            lambda: self.emergence,
            lambda: self.growth,
            lambda: self.citation_impact,
            lambda: (self.overall, self.groups),
        )

    @cached_property
    def overall(self) -> Trend:
        """It has a single group."""
        return estimate_trend(self.design.overall, self.proportions)

    @cached_property
    def growth(self) -> Estimates:
        years = self.design.growth_years
        return estimate_growth(years, self.proportions) if years else self._create_empty_estimates()

    @cached_property
    def emergence(self) -> Emergence:
        if not (years := self.design.years):
            return Emergence.create_empty(self.topic_count)
        return detect_emergence(years, self.proportions, self.emergence_mask)

    @cached_property
    def citation_impact(self) -> Estimates:
        citations = self.design.citations
        return estimate_citation_impact(citations, self.proportions) if citations else self._create_empty_estimates()

    @cached_property
    def groups(self) -> list[Trend]:
        return [estimate_trend(facet, self.proportions) for facet in self.design.groups]

    @property
    def topic_count(self) -> int:
        return self.proportions.values.shape[1]

    def _create_empty_estimates(self) -> Estimates:
        missing = np.full(self.topic_count, np.nan)
        return Estimates(missing, missing, missing, missing, 0)


@dataclass(frozen=True, eq=False)
class RunAgreement:
    """For each of the delivered model's estimates, the number of individual runs in which it holds."""

    run_count: int
    largest: Counts
    growth: Counts
    emergence: Counts
    citation_impact: Counts
    groups: list[Counts]


def compare_with_run(delivered: Indicators, doc_topic: Array) -> RunAgreement:
    """Find the results that one run, which has the proportions `doc_topic`, shows by itself."""
    design = delivered.design
    run = Indicators(design, Proportions(doc_topic), np.isfinite(delivered.emergence.years))
    largest_topics = np.argsort(-(design.overall.document_weights @ doc_topic))[:LARGEST_TOPIC_COUNT]
    group_pairs = zip(delivered.groups, run.groups, strict=True)
    return RunAgreement(
        run_count=1,
        largest=np.isin(np.arange(run.topic_count), largest_topics),
        growth=delivered.growth.is_confirmed_by(run.growth),
        emergence=np.abs(run.emergence.years - delivered.emergence.years) <= _EMERGENCE_TOLERANCE_YEARS,
        citation_impact=delivered.citation_impact.is_confirmed_by(run.citation_impact),
        groups=[trend.activity.is_confirmed_by(run_trend.activity) for trend, run_trend in group_pairs],
    )


def sum_run_agreements(delivered: Indicators, agreements: Sequence[RunAgreement]) -> RunAgreement:
    zeros = np.zeros(delivered.topic_count, np.int64)
    return RunAgreement(
        run_count=len(agreements),
        largest=sum((run.largest for run in agreements), zeros),
        growth=sum((run.growth for run in agreements), zeros),
        emergence=sum((run.emergence for run in agreements), zeros),
        citation_impact=sum((run.citation_impact for run in agreements), zeros),
        groups=[
            sum((run.groups[index] for run in agreements), np.zeros(trend.prevalence.shape, np.int64))
            for index, trend in enumerate(delivered.groups)
        ],
    )


def tabulate_indicators(level: TopicLevel, indicators: Indicators, agreement: RunAgreement) -> pl.DataFrame:
    """Build a table with one row per topic."""
    overall, growth, emergence = indicators.overall, indicators.growth, indicators.emergence
    citation_impact = indicators.citation_impact
    table = pl.DataFrame(
        {
            level.kind: level.numbers,
            "name": pl.Series(map(level.names.get, level.numbers), dtype=pl.String),
            "label": level.labels,
            "share": overall.prevalence[0],
            "share_low": overall.lower_bound[0],
            "share_high": overall.upper_bound[0],
            "trend": pl.Series(classify_growth(growth), dtype=pl.String),
            **_build_estimate_columns("growth_rate", "growth", growth, agreement.growth, agreement.run_count),
            "emergence_year": _convert_to_integers(emergence.years),
            "emergence_runs": _build_run_column(agreement.emergence, emergence.years, agreement.run_count),
            **_build_estimate_columns(
                "normalized_citation_score", "citation", citation_impact, agreement.citation_impact, agreement.run_count
            ),
        }
    )
    return _append_run_count(table, agreement)


def tabulate_specialization(level: TopicLevel, trend: Trend, counts: Counts, agreement: RunAgreement) -> pl.DataFrame:
    """Build a table with one row per group and topic."""
    table = trend.to_table(level.names, level.numbers, level.kind).drop("low", "high")
    table = table.with_columns(
        **_build_estimate_columns("activity_index", "activity", trend.activity, counts, agreement.run_count),
        fraction_of_topic=trend.fraction_of_topic.ravel(),
    )
    return _append_run_count(table, agreement)


def classify_growth(growth: Estimates) -> list[str | None]:
    """Classify each topic as "growing" or "declining", or as None if its growth rate may be due to chance."""
    return [
        ("growing" if rate > 0 else "declining") if q_value < SIGNIFICANCE_LEVEL else None
        for rate, q_value in zip(growth.values, growth.q_values, strict=True)
    ]


def _build_estimate_columns(
    name: str, prefix: str, estimates: Estimates, counts: Counts, run_count: int
) -> dict[str, Array | pl.Series]:
    return {
        name: estimates.values.ravel(),
        f"{name}_low": estimates.lower_bounds.ravel(),
        f"{name}_high": estimates.upper_bounds.ravel(),
        f"{prefix}_q_value": estimates.q_values.ravel(),
        f"{prefix}_runs": _build_run_column(counts, estimates.p_values, run_count),
    }


def _build_run_column(counts: Counts, results: Array, run_count: int) -> pl.Series:
    return _convert_to_integers(np.where(np.isnan(results) | (run_count == 0), np.nan, counts))


def _convert_to_integers(values: Array) -> pl.Series:
    return pl.Series(values.ravel(), nan_to_null=True).cast(pl.Int64)


def _append_run_count(table: pl.DataFrame, agreement: RunAgreement) -> pl.DataFrame:
    return table.with_columns(runs=pl.lit(agreement.run_count or None, pl.Int64)).fill_nan(None)
