"""The first section of the report: the themes, the main findings and one line on trust."""

from collections.abc import Sequence
from itertools import product, zip_longest
from typing import NamedTuple

import numpy as np

from topicsound.analysis.findings import Findings
from topicsound.analysis.indicators import LARGEST_TOPIC_COUNT
from topicsound.analysis.main_findings import Finding
from topicsound.analysis.selected_run import SelectedRun
from topicsound.analysis.trends import Trend
from topicsound.diagnostics import Diagnostic
from topicsound.report.facts import CITATION_TERM, GROWTH_TERM, Fact, list_facts
from topicsound.report.figures import get_theme_colour
from topicsound.report.prevalence_plots import omit_sparse_years

_MAX_FINDINGS = 6
_HEADING_BY_KIND = {
    "largest": "Largest",
    "emerging": "Emerging",
    "growing": "Growing",
    "declining": "Declining",
    "highly_cited": "Highly cited",
    "specialization": "Specialisation in a",
}
_EXPLANATION_BY_TERM = {
    GROWTH_TERM: "Growth is the relative change of the share.",
    CITATION_TERM: "A citation impact of 1 is the corpus's mean for the same years.",
}


class SummaryRow(NamedTuple):
    number: int
    label: str
    prevalence: float
    indicators: list[Fact]
    """One for each of `Overview.indicator_headers`."""
    colour: str
    sparkline: str
    """The points of an SVG polyline in a square of side 100."""


class LinkedFinding(NamedTuple):
    """A finding's sentence, divided at the label that links to its topic or theme."""

    heading: str
    agreement: str
    kind: str
    number: int
    prefix: str
    label: str
    suffix: str


class Overview(NamedTuple):
    theme_rows: list[SummaryRow]
    """In descending order of prevalence."""
    topic_rows: list[SummaryRow]
    """In order of number."""
    indicator_headers: dict[str, str]
    """The header and the explanation of each indicator that has values."""
    year_range: str
    sparkline_range: str
    findings: list[LinkedFinding]
    notes: list[Diagnostic]
    trust_summary: str


def build_overview(selected_run: SelectedRun, topics: Findings, themes: Findings) -> Overview:
    terms = {fact.term for row in topics.indicators.iter_rows(named=True) for fact in list_facts(row)}
    headers = {term: explanation for term, explanation in _EXPLANATION_BY_TERM.items() if term in terms}
    year_trend = next((trend for trend in themes.trends if trend.facet.is_year), None)
    plotted_trend = omit_sparse_years(year_trend) if year_trend else None
    if plotted_trend and len(plotted_trend.facet.labels) < 2:
        plotted_trend = None
    theme_rows = _summarize_level(themes, list(headers), plotted_trend)
    main_findings = _select_findings(selected_run, topics.main_findings, themes.main_findings)
    return Overview(
        theme_rows=sorted(theme_rows, key=lambda row: -row.prevalence),
        topic_rows=_summarize_level(topics, list(headers), None),
        indicator_headers=headers,
        year_range=_format_year_range(year_trend),
        sparkline_range=_format_year_range(plotted_trend),
        findings=[_link_finding(selected_run, finding) for finding in main_findings],
        notes=topics.notes,
        trust_summary=_summarize_trust(selected_run),
    )


def _summarize_level(findings: Findings, terms: Sequence[str], year_trend: Trend | None) -> list[SummaryRow]:
    rows = []
    for index, row in enumerate(findings.indicators.iter_rows(named=True)):
        fact_by_term = {fact.term: fact for fact in list_facts(row)}
        indicators = [fact_by_term.get(term, Fact(term, "-")) for term in terms]
        sparkline = _format_sparkline(year_trend, index) if year_trend else ""
        number = findings.level.numbers[index]
        rows.append(SummaryRow(number, row["label"], row["share"], indicators, get_theme_colour(index), sparkline))
    return rows


def _format_sparkline(trend: Trend, index: int) -> str:
    years = np.array(trend.facet.labels)
    prevalences = trend.prevalence[:, index].clip(1e-12)
    points = zip((years - years[0]) / np.ptp(years), 1 - prevalences / prevalences.max(), strict=True)
    return " ".join(f"{100 * x:.1f},{100 * y:.0f}" for x, y in points)


def _format_year_range(trend: Trend | None) -> str:
    years = trend.facet.labels if trend else []
    return "–".join(map(str, dict.fromkeys([*years[:1], *years[-1:]])))


def _select_findings(
    selected_run: SelectedRun, topic_findings: Sequence[Finding], theme_findings: Sequence[Finding]
) -> list[Finding]:
    """Select the first finding of each kind, then the second, and so on, and group the result by kind.

    Findings that most runs lack only fill the remaining positions.
    """
    theme_numbers = np.array(selected_run.themes.numbers)[selected_run.theme_indices].tolist()
    theme_by_topic = dict(zip(selected_run.topics.numbers, theme_numbers, strict=True))
    largest_level = "theme" if len(selected_run.themes.numbers) > 1 else "topic"

    def is_repetition(finding: Finding, earlier: Finding) -> bool:
        """A topic is mentioned once, and a theme does not repeat what was said about one of its topics."""
        if finding.level == earlier.level:
            return finding.number == earlier.number and (earlier.kind != "largest" or finding is earlier)
        topic, theme = (finding, earlier) if finding.level == "topic" else (earlier, finding)
        return finding.kind == earlier.kind and theme_by_topic[topic.number] == theme.number

    candidates_by_kind = {}
    for kind in _HEADING_BY_KIND:
        by_level = [[item for item in items if item.kind == kind] for items in (topic_findings, theme_findings)]
        candidates_by_kind[kind] = [finding for pair in zip_longest(*by_level) for finding in pair if finding]
    # The table of themes has the other sizes.
    candidates_by_kind["largest"] = [item for item in candidates_by_kind["largest"] if item.level == largest_level][:1]
    selected: list[Finding] = []
    for requires_support, _, candidates in product((True, False), range(_MAX_FINDINGS), candidates_by_kind.values()):
        for finding in candidates:
            is_supported = finding.holds_in_most_runs or not finding.run_count
            if (is_supported or not requires_support) and not any(is_repetition(finding, item) for item in selected):
                selected.append(finding)
                break
    return sorted(selected[:_MAX_FINDINGS], key=lambda finding: list(_HEADING_BY_KIND).index(finding.kind))


def _link_finding(selected_run: SelectedRun, finding: Finding) -> LinkedFinding:
    heading = f"{_HEADING_BY_KIND[finding.kind]} {finding.level}"
    agreement = ""
    is_trivial = finding.kind == "largest" and len(selected_run.get_level(finding.level).numbers) <= LARGEST_TOPIC_COUNT
    if finding.run_count and not is_trivial:
        qualifier = "" if finding.holds_in_most_runs else "only "
        claim = "among the three largest" if finding.kind == "largest" else "holds"
        agreement = f"{claim} in {qualifier}{finding.supporting_run_count} of {finding.run_count} runs"
    prefix, _, suffix = finding.statement.partition(f"“{finding.label}”")
    return LinkedFinding(heading, agreement, finding.level, finding.number, prefix, finding.label, suffix)


def _summarize_trust(selected_run: SelectedRun) -> str:
    if selected_run.consensus is None:
        return "The model was trained once, so it is unknown whether another run would find the same topics."
    statuses = selected_run.topics.support.statuses
    run_count = len(selected_run.configuration.seeds)
    core_count = statuses.count("core")
    subject = "All" if core_count == len(statuses) > 2 else f"{core_count} of the"
    summary = f"{subject} {len(statuses)} topics are stable across {run_count} independent runs"
    if validation := selected_run.load_validation():
        summary += f", and {len(validation.replicated_topics)} recur in both halves of the documents"
    return f"{summary}."
