"""The selection of the most notable results, and their wording."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from topicsound.analysis.growth import MAX_GROWTH_FACTOR
from topicsound.analysis.indicators import LARGEST_TOPIC_COUNT, Indicators, RunAgreement, classify_growth
from topicsound.analysis.levels import LevelKind, TopicLevel
from topicsound.analysis.weighted_means import SIGNIFICANCE_LEVEL, Estimates
from topicsound.models.seed_words import NOT_FOUND_SUFFIX

type FindingKind = Literal["largest", "emerging", "growing", "declining", "highly_cited", "specialization"]

_MAX_FINDINGS_PER_KIND = 3
_MIN_SPECIALIZATION_INDEX = 1.25


@dataclass(frozen=True)
class Finding:
    """One result about a topic or a theme.

    Attributes
    ----------
    level, number, label
        Whether it is about a "topic" or a "theme", and which.
    estimate, low, high
        The share for "largest", and for "emerging" the share from `year` on; else the growth rate, the normalised
        citation score or the activity index. The bounds are those of a 95% interval.
    supporting_run_count, run_count
        The number of individual runs that show the result by themselves, and of all runs. Both are 0 without any.
    statement, sentence
        The finding in plain text, which contains `label`; and the same, followed by the number of runs.
    column, group
        The metadata column and its value, for a "specialization".
    """

    kind: FindingKind
    level: LevelKind
    number: int
    label: str
    estimate: float
    low: float
    high: float
    supporting_run_count: int
    run_count: int
    statement: str
    sentence: str
    q_value: float | None = None
    year: int | None = None
    column: str | None = None
    group: str | None = None

    @property
    def holds_in_most_runs(self) -> bool:
        return 2 * self.supporting_run_count > self.run_count


@dataclass(frozen=True, eq=False)
class FindingSelector:
    """Each `_iterate` method yields the findings of one kind, the most notable first.

    Attributes
    ----------
    weight_column
        The column that weights the records, if any.
    opposite_themes
        By topic column, the label of its theme, if that has the opposite trend.
    """

    level: TopicLevel
    indicators: Indicators
    agreement: RunAgreement
    weight_column: str | None
    opposite_themes: Mapping[int, str]

    def select_findings(self) -> list[Finding]:
        """List the first finding of each kind, then the second, and so on. Those that most runs lack come last."""
        kinds = (
            self._iterate_largest(),
            self._iterate_emerging(),
            self._iterate_trending("growing"),
            self._iterate_trending("declining"),
            self._iterate_highly_cited(),
            self._iterate_specializations(),
        )
        ranked: list[tuple[int, Finding]] = []
        for findings in kinds:
            supported = (finding for finding in findings if finding.supporting_run_count or not finding.run_count)
            ranked += enumerate(sorted(supported, key=_lacks_support)[:_MAX_FINDINGS_PER_KIND])
        return [finding for _, finding in sorted(ranked, key=lambda item: (_lacks_support(item[1]), item[0]))]

    def _iterate_largest(self) -> Iterator[Finding]:
        overall = self.indicators.overall
        shares = overall.prevalence[0]
        ranks = {int(index): rank for rank, index in enumerate(np.argsort(-shares, kind="stable"))}
        for index in islice(self._rank_topics(shares), min(LARGEST_TOPIC_COUNT, len(shares) - 1)):
            if ranks[index] >= LARGEST_TOPIC_COUNT:
                return
            values = share, low, high = shares[index], overall.lower_bound[0, index], overall.upper_bound[0, index]
            ordinal = ("", "second ", "third ")[ranks[index]]
            text = (
                f"{self._quote_label(index)} is the {ordinal}largest {self.level.kind}, "
                f"with {share:.1%} of the {self._unit} (95% interval {low:.1%} to {high:.1%})."
            )
            claim = "It is among the three largest"
            yield self._create_finding("largest", index, values, self.agreement.largest[index], text, claim)

    def _iterate_emerging(self) -> Iterator[Finding]:
        emergence = self.indicators.emergence
        rises = emergence.following_prevalence - emergence.preceding_prevalence
        # An early rise is not notable in a topic that declines over the entire period.
        for index in self._rank_topics(np.where(self._has_trend("declining"), np.nan, rises)):
            year, preceding, following, low, high = (float(values[index]) for values in emergence)
            text = (
                f"{self._quote_label(index)} emerged in {year:.0f}: its share of the {self._unit} rose from "
                f"{preceding:.1%} in the years just before to {following:.1%} (95% interval {low:.1%} to {high:.1%})."
            )
            count = self.agreement.emergence[index]
            yield self._create_finding("emerging", index, (following, low, high), count, text, year=int(year))

    def _iterate_trending(self, direction: Literal["growing", "declining"]) -> Iterator[Finding]:
        """Rank by the change in percentage points, so that the fluctuations of tiny topics do not lead."""
        if not (facet := self.indicators.design.growth_years):
            return
        growth = self.indicators.growth
        changes = np.abs(np.log1p(growth.values)) * self.indicators.overall.prevalence[0]
        # One rate misdescribes an abrupt rise, which has its own finding.
        is_steady = np.isnan(self.indicators.emergence.years) | self._has_trend("declining")
        for index in self._rank_topics(np.where(self._has_trend(direction) & is_steady, changes, np.nan)):
            values = _get_interval(growth, index)
            rate, *bounds = values
            low, high = map(_format_growth_rate, sorted(bounds, key=abs))
            text = (
                f"{self._quote_label(index)} is {direction}: its share of the {self._unit} "
                f"{'rose' if direction == 'growing' else 'fell'} by {_format_growth_rate(rate)} a year "
                f"from {facet.labels[0]} to {facet.labels[-1]}"
                + ("." if low == high else f" (95% interval {low} to {high}).")
            )
            if theme_label := self.opposite_themes.get(index):
                opposite = "declining" if direction == "growing" else "growing"
                text += f" Its theme, “{theme_label}”, is {opposite} as a whole."
            count = self.agreement.growth[index]
            yield self._create_finding(direction, index, values, count, text, q_value=float(growth.q_values[index]))

    def _iterate_highly_cited(self) -> Iterator[Finding]:
        impact = self.indicators.citation_impact
        is_significant = (impact.values > 1) & (impact.q_values < SIGNIFICANCE_LEVEL)
        for index in self._rank_topics(np.where(is_significant, impact.lower_bounds, np.nan)):
            values = score, low, high = _get_interval(impact, index)
            text = (
                f"{self._quote_label(index)} is highly cited: {score:.2f} times as often as this corpus's records of "
                f"the same year and type (95% interval {low:.2f} to {high:.2f})."
            )
            count, q_value = self.agreement.citation_impact[index], float(impact.q_values[index])
            yield self._create_finding("highly_cited", index, values, count, text, q_value=q_value)

    def _iterate_specializations(self) -> Iterator[Finding]:
        """Yield each group's strongest specialisation, in order of the evidence for them."""
        candidates: list[tuple[float, Finding]] = []
        for trend, counts in zip(self.indicators.groups, self.agreement.groups, strict=True):
            activity, fractions = trend.activity, trend.fraction_of_topic
            is_notable = (activity.values >= _MIN_SPECIALIZATION_INDEX) & (activity.q_values < SIGNIFICANCE_LEVEL)
            # The group's part of the log-likelihood ratio favours neither tiny groups nor tiny differences.
            evidence = trend.prevalence * np.log(activity.lower_bounds.clip(1)) * trend.facet.record_counts[:, None]
            for group in np.flatnonzero(is_notable.any(axis=1)).tolist():
                for index in islice(self._rank_topics(np.where(is_notable[group], evidence[group], np.nan)), 1):
                    cell = (group, index)
                    name, column = str(trend.facet.labels[group]), trend.facet.column
                    values = ratio, low, high = _get_interval(activity, cell)
                    text = (
                        f"{name} ({column}) specialises in {self._quote_label(index)}, which is "
                        f"{trend.prevalence[cell]:.1%} of its {self._unit}, {ratio:.2f} times the overall share (95% "
                        f"interval {low:.2f} to {high:.2f}). {name} accounts for {fractions[cell]:.0%} of the "
                        f"{self.level.kind}."
                    )
                    details: dict[str, Any] = {
                        "q_value": float(activity.q_values[cell]),
                        "column": column,
                        "group": name,
                    }
                    finding = self._create_finding("specialization", index, values, counts[cell], text, **details)
                    candidates.append((evidence[cell], finding))
        yield from (finding for _, finding in sorted(candidates, key=lambda candidate: -candidate[0]))

    @property
    def _unit(self) -> str:
        return f"total {self.weight_column}" if self.weight_column else "records"

    def _has_trend(self, direction: str) -> NDArray[np.bool_]:
        return np.array([trend == direction for trend in classify_growth(self.indicators.growth)])

    def _quote_label(self, index: int) -> str:
        return f"“{self.level.labels[index]}”"

    def _rank_topics(self, scores: NDArray[np.float64]) -> Iterator[int]:
        """Yield the columns in descending order of score, except the unreportable ones and those that score NaN."""
        for index in np.argsort(-scores, kind="stable").tolist():
            if not np.isnan(scores[index]) and self._is_reportable(index):
                yield index

    def _is_reportable(self, index: int) -> bool:
        """A generic topic is no subject, and neither is a seeded topic whose subject the corpus lacks."""
        return self.level.support.statuses[index] != "generic" and not self.level.labels[index].endswith(
            NOT_FOUND_SUFFIX
        )

    def _create_finding(
        self,
        kind: FindingKind,
        index: int,
        values: tuple[float, float, float],
        supporting_run_count: int,
        text: str,
        claim: str = "This holds",
        **details: Any,
    ) -> Finding:
        level, run_count = self.level, self.agreement.run_count
        sentence = text
        if run_count:
            qualifier = "" if 2 * supporting_run_count > run_count else "only "
            sentence += f" {claim} in {qualifier}{supporting_run_count} of {run_count} individual runs."
        estimate, low, high = map(float, values)
        identity = (level.kind, level.numbers[index], level.labels[index])
        counts = (int(supporting_run_count), run_count)
        return Finding(kind, *identity, estimate, low, high, *counts, text, sentence, **details)


def _format_growth_rate(rate: float) -> str:
    """Format a rate without its sign. One at the limit of the estimator is only a bound."""
    is_limited = np.isclose(abs(np.log1p(rate)), np.log(MAX_GROWTH_FACTOR))
    return f"{abs(rate):.0%} or more" if is_limited else f"{abs(rate):.1%}"


def _get_interval(estimates: Estimates, index: int | tuple[int, int]) -> tuple[float, float, float]:
    return estimates.values[index], estimates.lower_bounds[index], estimates.upper_bounds[index]


def _lacks_support(finding: Finding) -> bool:
    return not finding.holds_in_most_runs
