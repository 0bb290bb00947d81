"""What a model's topics or themes show about the records: prevalence, growth, citation impact and specialisation."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from topicsound._internal.formatting import format_count
from topicsound._internal.task_pool import iterate_tasks, run_concurrently
from topicsound.analysis.citation_impact import CitationScores, normalize_citations
from topicsound.analysis.facets import (
    Facet,
    WeightedRecords,
    build_facets,
    build_overall_facet,
    build_weighted_records,
    diagnose_facets,
)
from topicsound.analysis.growth import count_outlying_years, estimate_growth, find_incomplete_years
from topicsound.analysis.indicators import (
    IndicatorDesign,
    Indicators,
    RunAgreement,
    classify_growth,
    compare_with_run,
    sum_run_agreements,
    tabulate_indicators,
    tabulate_specialization,
)
from topicsound.analysis.levels import TopicLevel
from topicsound.analysis.main_findings import Finding, FindingSelector
from topicsound.analysis.selected_run import SelectedRun
from topicsound.analysis.trends import Trend, estimate_trend
from topicsound.analysis.unmixing import ThemeUnmixer, Unmixer
from topicsound.analysis.weighted_means import Array, Proportions
from topicsound.corpus.quantities import extract_citation_counts, extract_years
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.options import ReportOptions

_MATRICES_PER_RUN = 3  # of the shape of `doc_topic`, which the analysis of one run holds at once

METHOD_DESCRIPTION = (
    "Prevalence was estimated by linear unmixing of each record's word frequencies, which removes the shrinkage "
    "towards the prior and is independent of document length. Its 95% intervals are Wilson intervals for the sampling "
    "of texts, given the topics, with an allowance for any effect of the prior on the topics' sizes; records that "
    "repeat a text count as one observation. Growth rates are from quasi-Poisson regressions of prevalence on year, "
    "with sandwich errors. Citation scores are normalised by year and document type within the corpus. Q-values are "
    "Benjamini-Hochberg adjustments. Each result was also tested in every individual run."
)
"""For a methods section."""


@dataclass(frozen=True, eq=False, repr=False)
class FindingsSummary:
    """The result of `Study.findings`. Printing it gives the main findings' sentences.

    Attributes
    ----------
    main_findings
        The most notable results, in order of rank.
    indicators, specialization
        The tables that the `Study` methods of these names return. Without groups, the second is empty.
    notes
        Diagnostics about the records that the estimates omit.
    """

    main_findings: list[Finding]
    indicators: pl.DataFrame
    specialization: pl.DataFrame
    notes: list[Diagnostic]

    def __repr__(self) -> str:
        return "\n".join([*(finding.sentence for finding in self.main_findings), *self.notes])

    def to_dict(self) -> dict[str, Any]:
        """Convert the summary to JSON values.

        Returns
        -------
        dict
            Each attribute as a list, with one object for each finding or row.
        """
        return {
            "main_findings": list(map(asdict, self.main_findings)),
            "indicators": self.indicators.to_dicts(),
            "specialization": self.specialization.to_dicts(),
            "notes": self.notes,
        }


class Findings:
    """The estimates for one level of a model. Each is computed when it is first used. `options` must be resolved.

    For the themes, `topic_findings` with the same options saves computing what both levels have in common.
    """

    def __init__(
        self,
        selected_run: SelectedRun,
        level: TopicLevel,
        options: ReportOptions,
        topic_findings: Findings | None = None,
    ) -> None:
        if level.kind == "theme" and not topic_findings:
            topic_findings = Findings(selected_run, selected_run.topics, options)
        self._selected_run = selected_run
        self._options = options
        self._topic_findings = topic_findings
        self._unmixer: Unmixer = (
            ThemeUnmixer(level.fit, topic_findings._unmixer, selected_run.theme_indices)
            if topic_findings
            else Unmixer(level.fit, level.consensus)
        )
        self._corpus = level.fit.corpus
        self.level = level

    @property
    def doc_topic(self) -> Array:
        """The corrected proportions, for means and linear regressions. Single values may lie outside 0 to 1."""
        return self._proportions.values

    @property
    def run_count(self) -> int:
        """The number of results of `map_run_doc_topics`."""
        return len(self.level.consensus.others) if self.level.consensus else 0

    def map_run_doc_topics[Result](self, function: Callable[[Array], Result]) -> list[Result]:
        """Call `function` with the corrected proportions of each member of a consensus, or of a run's other seeds."""
        runs = self.level.consensus.others if self.level.consensus else []
        task_bytes = _MATRICES_PER_RUN * self.doc_topic.nbytes
        compute_doc_topic = partial(self._unmixer.compute_run_doc_topic, word_frequencies=self._word_frequencies)
        return list(iterate_tasks(lambda run: function(compute_doc_topic(run)), runs, task_bytes))

    def compute_estimates(self) -> None:
        """Compute everything that takes time and needs no labels."""
        _ = self._estimates
        run_concurrently(lambda: self._agreement, lambda: self._year_trends)

    @cached_property
    def facets(self) -> list[Facet]:
        return self._topic_findings.facets if self._topic_findings else build_facets(self._corpus, self._options)

    @property
    def prevalence(self) -> Array:
        """Each topic's weighted mean proportion in all records."""
        return self._estimates.overall.prevalence[0]

    @property
    def trends(self) -> list[Trend]:
        """One for each facet that has a group."""
        return [*self._year_trends, *self._estimates.groups]

    @cached_property
    def incomplete_years(self) -> list[int]:
        """The last years, if they have so few records that growth rates omit them."""
        return find_incomplete_years(self._year_facet) if self._year_facet else []

    @cached_property
    def indicators(self) -> pl.DataFrame:
        """A table with one row for each column of the level."""
        return tabulate_indicators(self.level, self._estimates, self._agreement)

    @cached_property
    def specialization(self) -> pl.DataFrame:
        """A table with one row for each group and topic. It is empty without groups."""
        pairs = list(zip(self._estimates.groups, self._agreement.groups, strict=True))
        if not pairs:
            overall = self._estimates.overall
            return tabulate_specialization(self.level, overall, self._agreement.largest, self._agreement).clear()
        return pl.concat(tabulate_specialization(self.level, *pair, self._agreement) for pair in pairs)

    @cached_property
    def main_findings(self) -> list[Finding]:
        """The most notable results, in order of rank."""
        return FindingSelector(
            self.level, self._estimates, self._agreement, self._options.weight, self._find_opposite_themes()
        ).select_findings()

    @property
    def notes(self) -> list[Diagnostic]:
        """What the indicators omit."""
        notes = []
        if self.incomplete_years:
            template = "Growth rates omit {years}, with far fewer records than the years before."
            years = " and ".join(map(str, self.incomplete_years))
            notes.append(Diagnostic("incomplete_years_omitted", template, severity="info", years=years))
        if (facet := self._year_facet) and (year_count := self._outlying_year_count):
            notes.append(
                Diagnostic(
                    "outlying_years_omitted",
                    "Growth rates omit {records} from before {year}, far earlier than the rest.",
                    severity="info",
                    records=format_count(int(facet.record_counts[:year_count].sum()), "record"),
                    year=facet.labels[year_count],
                )
            )
        record_count = len(self._records[0].weights)
        if (citations := self._design.citations) and (excluded_count := record_count - len(citations.scores)):
            notes.append(
                Diagnostic(
                    "records_without_citation_score",
                    "Citation scores omit {excluded_count:,} of {record_count:,} records, which lack {lacking}.",
                    severity="info",
                    excluded_count=excluded_count,
                    record_count=record_count,
                    lacking=f"a citation count{', a weight' if self._options.weight else ''} or a year",
                )
            )
        return notes

    def build_trend_table(self) -> pl.DataFrame:
        """Tabulate `trends`, with one row for each year or group and topic."""
        if not self.facets:
            message = Message("The corpus has no column of years. Specify one with {param:year}, or {param:group}.")
            raise InputError(message, parameter="year")
        trends = self.trends or [estimate_trend(self.facets[0], self._proportions)]
        return pl.concat(trend.to_table(self.level.names, self.level.numbers, self.level.kind) for trend in trends)

    def build_specialization_table(self) -> pl.DataFrame:
        """Return `specialization`, or raise an `InputError` if there is no column of groups."""
        if not self._options.group:
            message = Message("Specialisation requires a column such as countries. Specify one with {param:group}.")
            raise InputError(message, parameter="group")
        return self.specialization

    def summarize(self) -> FindingsSummary:
        notes = [*diagnose_facets(self.facets, self._corpus, self._options), *self.notes]
        return FindingsSummary(self.main_findings, self.indicators, self.specialization, notes)

    @cached_property
    def _word_frequencies(self) -> sparse.csr_array:
        if self._topic_findings:
            return self._topic_findings._word_frequencies
        return self._unmixer.compute_word_frequencies(self._corpus.tokens, self._corpus.offsets)

    @cached_property
    def _proportions(self) -> Proportions:
        level_bias, word_frequencies = run_concurrently(
            self._unmixer.estimate_prior_bias, lambda: self._word_frequencies
        )
        return Proportions(self._unmixer.compute_doc_topic(word_frequencies), level_bias)

    @cached_property
    def _year_trends(self) -> list[Trend]:
        return [estimate_trend(self._year_facet, self._proportions)] if self._year_facet else []

    @cached_property
    def _records(self) -> tuple[WeightedRecords, pl.DataFrame]:
        return build_weighted_records(self._corpus, self._options.weight)

    @property
    def _year_facet(self) -> Facet | None:
        return next((facet for facet in self.facets if facet.is_year and facet.labels), None)

    @cached_property
    def _outlying_year_count(self) -> int:
        return count_outlying_years(self._year_facet) if self._year_facet else 0

    @cached_property
    def _design(self) -> IndicatorDesign:
        if self._topic_findings:
            return self._topic_findings._design
        years = self._year_facet
        growth_indices = np.arange(
            self._outlying_year_count, len(years.labels) - len(self.incomplete_years) if years else 0
        )
        return IndicatorDesign(
            overall=build_overall_facet(self._records[0]),
            years=years,
            growth_years=years.select_groups(growth_indices) if years and len(growth_indices) > 1 else None,
            citations=self._normalize_citations(),
            groups=[facet for facet in self.facets if not facet.is_year and facet.labels],
        )

    def _normalize_citations(self) -> CitationScores | None:
        records, metadata = self._records
        counts = extract_citation_counts(metadata)
        if counts is None or (years := extract_years(metadata, self._options.year)) is None:
            return None
        return normalize_citations(counts, years, metadata, records)

    @cached_property
    def _estimates(self) -> Indicators:
        return Indicators(*run_concurrently(lambda: self._design, lambda: self._proportions))

    @cached_property
    def _agreement(self) -> RunAgreement:
        estimates = self._estimates
        estimates.compute_all()
        return sum_run_agreements(estimates, self.map_run_doc_topics(partial(compare_with_run, estimates)))

    def _find_opposite_themes(self) -> dict[int, str]:
        """Label the theme of each topic whose trend is the opposite of its theme's, by the topic's column."""
        trends = classify_growth(self._estimates.growth)
        if self.level.kind == "theme" or not any(trends) or not (years := self._design.growth_years):
            return {}
        theme_indices = np.asarray(self._selected_run.theme_indices)
        theme_proportions = Proportions(self.doc_topic @ np.eye(theme_indices.max() + 1)[theme_indices])
        theme_trends = classify_growth(estimate_growth(years, theme_proportions))
        return {
            column: self._selected_run.themes.labels[theme]
            for column, theme in enumerate(theme_indices.tolist())
            if {trends[column], theme_trends[theme]} == {"growing", "declining"}
        }
