"""The tables of a paper: themes, topics, indicators and specialisation, with captions and notes."""

from collections.abc import Sequence

import polars as pl

from topicsound.analysis.facets import MAX_GROUPS
from topicsound.analysis.findings import Findings
from topicsound.analysis.levels import TopicLevel
from topicsound.analysis.selected_run import SelectedRun
from topicsound.io.printed_tables import PrintedColumn, PrintedTable, format_number
from topicsound.options import ReportOptions

_WORD_COUNT = 8
_PRINTED_GROUP_COUNT = 15
_TOPICS_PER_GROUP = 3
_MIN_PRINTED_Q_VALUE = 0.001
_Q_VALUE_NOTE = "q is the Benjamini-Hochberg adjusted p-value."
_RUNS_NOTE = "Runs: the individual runs, of {run_count}, in which the difference has the same sign and is significant."


def build_paper_tables(
    topics: Findings, themes: Findings, selected_run: SelectedRun, options: ReportOptions
) -> list[PrintedTable]:
    """Build the tables that the study's metadata permits. Themes are omitted if they do not group any topics."""
    theme_numbers = pl.Series(themes.level.numbers).gather(selected_run.theme_indices)
    has_themes = 1 < len(themes.level.numbers) < len(topics.level.numbers)
    tables = []
    if has_themes:
        topic_numbers = pl.Series(topics.level.numbers)
        members = [
            ", ".join(map(str, topic_numbers.filter(theme_numbers == number))) for number in themes.level.numbers
        ]
        tables.append(_build_overview(themes, options, [PrintedColumn("Topics", members, stretch=0.6)]))
    tables.append(
        _build_overview(topics, options, [PrintedColumn("Theme", theme_numbers.to_list(), 0)] if has_themes else [])
    )
    levels = [themes, topics] if has_themes else [topics]
    tables += filter(None, map(_build_indicators, levels))
    for findings in levels:
        partitions = findings.specialization.partition_by("column")
        suffixes = [f" {number}" if len(partitions) > 1 else "" for number in range(1, len(partitions) + 1)]
        tables += (_build_specialization(findings.level, *pair) for pair in zip(partitions, suffixes, strict=True))
    return tables


def _build_overview(findings: Findings, options: ReportOptions, extra_columns: Sequence[PrintedColumn]) -> PrintedTable:
    level, indicators = findings.level, findings.indicators
    corpus = level.fit.corpus
    record_count = corpus.kept_record_count
    weighting = f", weighted by {options.weight}" if options.weight else ""
    note = f"Prevalence is the {level.kind}'s mean proportion of a record{weighting}. CI: confidence interval."
    columns = [
        *_build_label_columns(level),
        *extra_columns,
        *_build_estimate_columns(indicators, "share", "Prevalence (%)", decimals=1, scale=100),
    ]
    if any(value is not None for value in level.support.support):
        columns.append(PrintedColumn("Support", level.support.support, 2))
        note += f" Support, from 0 to 1, is how closely the individual runs reproduce the {level.kind}."
    top_words = [", ".join(words).replace("_", " ") for words in level.fit.top_words(_WORD_COUNT)]
    columns.append(PrintedColumn("Top words", top_words, stretch=2))
    caption = f"The {len(level.numbers)} {level.kind}s of {record_count:,} records."
    return PrintedTable(f"{level.kind.title()}s", caption, columns, note)


def _build_indicators(findings: Findings) -> PrintedTable | None:
    """Tabulate the indicators that any topic has, or return None if there is none."""
    level, indicators = findings.level, findings.indicators
    columns = []
    subjects = []
    notes = []
    if indicators["growth_rate"].count():
        subjects.append("growth")
        columns += _build_estimate_columns(indicators, "growth_rate", "Growth (%/year)", decimals=1, scale=100)
        columns += _build_test_columns(indicators, "growth")
        notes += [f"Growth is the relative change in the {level.kind}'s prevalence.", *_describe_tests(indicators)]
    if indicators["emergence_year"].count():
        columns.append(PrintedColumn("Emerged", indicators["emergence_year"].to_list(), 0))
        notes.append("Emerged: the first year of an abrupt and lasting rise.")
    if indicators["normalized_citation_score"].count():
        subjects.append("citation impact")
        columns += _build_estimate_columns(indicators, "normalized_citation_score", "Citation score", decimals=2)
        notes.append("A citation score of 1 is the corpus's mean for the same year and document type.")
    if not subjects:
        return None
    caption = f"{' and '.join(subjects).capitalize()} of the {level.kind}s."
    note = " ".join([*notes, *findings.notes])
    return PrintedTable(f"{level.kind.title()} indicators", caption, [*_build_label_columns(level), *columns], note)


def _build_specialization(level: TopicLevel, table: pl.DataFrame, name_suffix: str) -> PrintedTable:
    """Tabulate the topics in which each of the largest groups of one column is most certainly active."""
    column = table["column"][0]
    groups = table["value"].unique(maintain_order=True)
    ranked = table.sort("activity_index_low", descending=True, nulls_last=True, maintain_order=True)
    rows = pl.concat(ranked.filter(value=group).head(_TOPICS_PER_GROUP) for group in groups.head(_PRINTED_GROUP_COUNT))
    labels = dict(zip(level.numbers, level.labels, strict=True))
    is_first = pl.col("value").is_first_distinct()
    group_cells = rows.select(pl.when(is_first).then("value"), pl.when(is_first).then("records"))
    columns = [
        PrintedColumn("Group", group_cells["value"].to_list(), stretch=1),
        PrintedColumn("Records", group_cells["records"].to_list(), 0),
        PrintedColumn("No.", rows[level.kind].to_list(), 0),
        PrintedColumn(level.kind.title(), [labels[number] for number in rows[level.kind]], stretch=1),
        *_build_estimate_columns(rows, "activity_index", "Activity index", decimals=2),
        *_build_test_columns(rows, "activity"),
        PrintedColumn(f"Fraction of {level.kind} (%)", (rows["fraction_of_topic"] * 100).to_list(), 1),
    ]
    scope = (
        f"the {_PRINTED_GROUP_COUNT} largest of {len(groups):,} groups"
        if len(groups) > _PRINTED_GROUP_COUNT
        else "each group"
    )
    if len(groups) >= MAX_GROUPS:
        scope = f"the {_PRINTED_GROUP_COUNT} largest groups"
    notes = [
        f"For {scope}, up to {_TOPICS_PER_GROUP} {level.kind}s are listed, by the lower bound of the activity index.",
        f"The activity index is the {level.kind}'s prevalence in the group over its prevalence in all groups.",
        f"The fraction is the group's part of the {level.kind}. A record in several groups is divided between them.",
        *_describe_tests(rows),
    ]
    caption = f"Specialisation in the {level.kind}s, by {column}."
    return PrintedTable(f"{level.kind.title()} specialisation{name_suffix}", caption, columns, " ".join(notes))


def _build_label_columns(level: TopicLevel) -> list[PrintedColumn]:
    return [PrintedColumn("No.", level.numbers, 0), PrintedColumn(level.kind.title(), level.labels, stretch=1)]


def _build_estimate_columns(
    table: pl.DataFrame, name: str, header: str, *, decimals: int, scale: float = 1
) -> list[PrintedColumn]:
    """Build the columns of an estimate and of its interval, whose bounds have the suffixes _low and _high."""
    intervals = [
        None if None in bounds else " to ".join(format_number(bound * scale, decimals) for bound in bounds)
        for bounds in table.select(f"{name}_low", f"{name}_high").iter_rows()
    ]
    return [PrintedColumn(header, (table[name] * scale).to_list(), decimals), PrintedColumn("95% CI", intervals)]


def _build_test_columns(table: pl.DataFrame, prefix: str) -> list[PrintedColumn]:
    columns = [PrintedColumn("q", table[f"{prefix}_q_value"].to_list(), 3, minimum=_MIN_PRINTED_Q_VALUE)]
    return [*columns, PrintedColumn("Runs", table[f"{prefix}_runs"].to_list(), 0)] if table["runs"][0] else columns


def _describe_tests(table: pl.DataFrame) -> list[str]:
    return [_Q_VALUE_NOTE, _RUNS_NOTE.format(run_count=table["runs"][0])] if table["runs"][0] else [_Q_VALUE_NOTE]
