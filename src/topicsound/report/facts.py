"""The indicators of a topic or theme, as text."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from topicsound.analysis.topics import TopicSummary
from topicsound.analysis.weighted_means import SIGNIFICANCE_LEVEL

GROWTH_TERM = "growth a year"
CITATION_TERM = "citation impact"
EXPLANATION_BY_FLAG = {
    "new": "An update added this topic, which the earlier study lacks.",
    "seeded": "The analyst's seed words steered this topic, so its stability is partly imposed.",
    "unstable": "Runs with different random seeds do not reproduce this topic closely.",
    "generic": "This topic consists of phrasing rather than a subject.",
    "not replicated": "At least one half of the documents does not yield this topic by itself.",
}

type IndicatorRow = Mapping[str, Any]
"""A row of `Findings.indicators`."""


class Fact(NamedTuple):
    term: str
    value: str
    details: str = ""
    is_significant: bool = False


def list_facts(row: IndicatorRow) -> list[Fact]:
    """List the indicators that have a value."""
    interval = f"95% interval {row['share_low']:.1%} to {row['share_high']:.1%}"
    facts = [Fact("share of the corpus", f"{row['share']:.1%}", interval)]
    if row["growth_rate"] is not None:
        facts.append(_describe_estimate(row, GROWTH_TERM, "growth_rate", "growth", "+.1%", "no clear trend"))
    if row["emergence_year"] is not None:
        facts.append(Fact("emerged in", str(row["emergence_year"]), _format_runs(row, "emergence_runs")))
    if row["normalized_citation_score"] is not None:
        column = "normalized_citation_score"
        facts.append(_describe_estimate(row, CITATION_TERM, column, "citation", ".2f", "not clearly different from 1"))
    return facts


def _describe_estimate(
    row: IndicatorRow, term: str, column: str, test_name: str, number_format: str, null_result: str
) -> Fact:
    def format_value(suffix: str) -> str:
        value = row[column + suffix]
        return "unknown" if value is None else format(value, number_format).replace("-", "−")

    q_value = row[f"{test_name}_q_value"]
    is_significant = q_value is not None and q_value < SIGNIFICANCE_LEVEL
    conclusion = _format_runs(row, f"{test_name}_runs") if is_significant else null_result
    details = "; ".join(filter(None, [f"{format_value('_low')} to {format_value('_high')}", conclusion]))
    return Fact(term, format_value(""), details, is_significant)


def _format_runs(row: IndicatorRow, column: str) -> str:
    return "" if row[column] is None else f"holds in {row[column]} of {row['runs']} runs"


def list_flags(flagged_topics: Mapping[str, Sequence[int]], topic: TopicSummary) -> list[str]:
    """List the keys of `EXPLANATION_BY_FLAG` that apply. `flagged_topics` is `SelectedRun.flagged_topics`."""
    flags = [flag for flag, numbers in flagged_topics.items() if topic.number in numbers]
    if topic.status and topic.status != "core":
        flags.append(topic.status)
    if topic.half_matches and not topic.half_matches.is_replicated:
        flags.append("not replicated")
    return flags
