"""The subcommand that prints the indicators and the main findings of a study's selected model."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

lazy from topicsound.cli import options as flags
lazy from topicsound.cli.options import declare_option
lazy from topicsound.cli.printing import NO_METAVAR, format_table, print_result
lazy from topicsound.cli.studies import open_study
lazy from topicsound.option_fields import get_option_values

type Row = Mapping[str, Any]


def show_indicators(
    *,
    study_path: flags.StudyPath,
    themes: Annotated[bool, declare_option("Show the themes instead of the topics.", NO_METAVAR, "--themes")] = False,
    reporting: flags.ReportFlags,
    as_json: flags.JsonFlag = False,
) -> None:
    """Show each topic's growth, emergence and citation impact, and the main findings."""
    level = "theme" if themes else "topic"
    with open_study(study_path) as study:
        summary = study.findings(level=level, **get_option_values(reporting))
    result = summary.to_dict()
    lines = [*_format_indicator_table(result["indicators"], level), "", "Main findings:"]
    lines += [f"  - {finding.sentence}" for finding in summary.main_findings]
    print_result(result, [*lines, *summary.notes], as_json=as_json)


def _format_indicator_table(rows: list[Row], level: str) -> list[str]:
    """Omit the columns that no topic has a value for. `runs` follows a result only if that is significant."""
    formatters: dict[str, Callable[[Row], str | None]] = {
        level: lambda row: str(row[level]),
        "share": lambda row: f"{row['share']:.1%}",
        "growth a year (95% interval)": lambda row: _format_interval(row, "growth_rate", "+.1%"),
        "q": lambda row: None if (q := row["growth_q_value"]) is None else "<0.001" if q < 0.001 else f"{q:.3f}",
        "trend": lambda row: _append_runs(row["trend"], row["growth_runs"], row["runs"]),
        "emerged": lambda row: _append_runs(row["emergence_year"], row["emergence_runs"], row["runs"]),
        "citation score (95% interval)": lambda row: _format_interval(row, "normalized_citation_score", ".2f"),
        "label": lambda row: row["label"],
    }
    columns = {name: list(map(format_cell, rows)) for name, format_cell in formatters.items()}
    columns = {name: [cell or "-" for cell in cells] for name, cells in columns.items() if any(cells)}
    return format_table(list(columns), zip(*columns.values(), strict=True), left_aligned=["trend", "emerged", "label"])


def _format_interval(row: Row, column: str, number_format: str) -> str | None:
    if row[column] is None:
        return None
    estimate, low, high = (format(row[column + suffix], number_format) for suffix in ("", "_low", "_high"))
    return f"{estimate} ({low} to {high})"


def _append_runs(result: object, supporting_run_count: int | None, run_count: int | None) -> str | None:
    if result is None:
        return None
    return f"{result} ({supporting_run_count}/{run_count} runs)" if run_count else str(result)
