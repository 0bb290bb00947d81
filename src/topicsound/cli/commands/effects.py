"""The subcommand that regresses topic prevalence on metadata."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

lazy import polars as pl

lazy from topicsound.analysis.effects.design import INTERCEPT
lazy from topicsound.analysis.effects.estimation import Effects
lazy from topicsound.analysis.weighted_means import SIGNIFICANCE_LEVEL
lazy from topicsound.cli import options as flags
lazy from topicsound.cli.options import declare_option
lazy from topicsound.cli.printing import NO_METAVAR, format_table, print_result
lazy from topicsound.cli.studies import open_study

_MAX_ROWS_PER_TERM = 15
_MAX_LABEL_LENGTH = 45


def estimate_effects(
    *,
    study_path: flags.StudyPath,
    formula: Annotated[str, declare_option('The covariates, as in "year + C(country)".', "FORMULA")],
    themes: Annotated[bool, declare_option("Use the themes instead of the topics.", NO_METAVAR, "--themes")] = False,
    cluster: Annotated[
        str | None, declare_option("A column that links dependent records, such as a patent family.", "COL")
    ] = None,
    output: Annotated[
        Path | None, declare_option("A CSV, Parquet or XLSX file for all coefficients.", "FILE", "--output", "-o")
    ] = None,
    as_json: flags.JsonFlag = False,
) -> None:
    """Regress each topic's prevalence on metadata columns, and list the significant effects."""
    with open_study(study_path) as study:
        effects = study.effects(formula, output, level="theme" if themes else "topic", cluster=cluster)
    lines = [
        f"Regressed the {effects.level}s of {effects.record_count:,} records, in {effects.cluster_count:,} clusters."
    ]
    lines += [note for note in effects.notes if note.severity == "info"]
    for table in effects.table.filter(pl.col("term") != INTERCEPT).partition_by("term"):
        lines += ["", *_format_term(table, effects)]
    lines += ["", f"All coefficients: {output}" if output else "Pass --output FILE to write all coefficients."]
    print_result(effects.to_dict(), lines, as_json=as_json)


def _format_term(table: pl.DataFrame, effects: Effects) -> list[str]:
    """Format a term's coefficients, or only its joint tests if it is a spline or a polynomial."""
    term, kind = table["term"][0], effects.level
    tests = effects.joint_tests.filter(term=term)
    significant_tests = tests.filter(pl.col("joint_q_value") < SIGNIFICANCE_LEVEL).sort(
        "joint_p_value", maintain_order=True
    )
    lines = [f"{term}: the joint test is significant for {significant_tests.height} of {tests.height} {kind}s."]
    rows: list[tuple[str, ...]]
    if re.search(r"\b(?:bs|poly)\(", term) and tests.height:
        rows = [
            (*_format_topic(row, kind), _format_q_value(row["joint_q_value"]), _format_runs(row, "joint_runs"))
            for row in significant_tests.to_dicts()
        ]
        return [*lines, *_format_rows((kind, "label", "q", "runs"), rows)]

    significant = table.filter(pl.col("q_value") < SIGNIFICANCE_LEVEL)
    significant = significant.sort(pl.min_horizontal(pl.col("low", "high").abs()), descending=True, maintain_order=True)
    unit = f"relative to {table['reference'][0]}" if table["reference"][0] else "per unit"
    if term.startswith("has(") and ":" not in term:
        unit = "relative to the records without that level"
    summary = f"{significant.height:,} of {table.height:,} effects have q < {SIGNIFICANCE_LEVEL}."
    lines = [*(lines if tests.height else []), f"{term}: {summary} They are in percentage points, {unit}."]
    has_levels = table["level"].count() > 0
    rows = [
        (
            *_format_topic(row, kind),
            *([row["level"][:_MAX_LABEL_LENGTH]] if has_levels else []),
            _format_points(row["estimate"]),
            f"{_format_points(row['low'])} to {_format_points(row['high'])}",
            _format_q_value(row["q_value"]),
            _format_runs(row, "effect_runs"),
        )
        for row in significant.to_dicts()
    ]
    header = (kind, "label", *(["level"] if has_levels else []), "effect", "95% interval", "q", "runs")
    return [*lines, *_format_rows(header, rows)]


def _format_rows(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    lines = format_table(header, rows[:_MAX_ROWS_PER_TERM], left_aligned=["label", "level"]) if rows else []
    return [*lines, f"... and {len(rows) - _MAX_ROWS_PER_TERM:,} more"] if len(rows) > _MAX_ROWS_PER_TERM else lines


def _format_topic(row: Mapping[str, Any], kind: str) -> tuple[str, str]:
    return str(row[kind]), row["label"][:_MAX_LABEL_LENGTH]


def _format_points(proportion: float) -> str:
    return f"{100 * proportion:+#.3g}".removesuffix(".")


def _format_q_value(q_value: float) -> str:
    return "<0.001" if q_value < 0.001 else f"{q_value:.3f}"


def _format_runs(row: Mapping[str, Any], column: str) -> str:
    return f"{row[column]}/{row['runs']}" if row["runs"] else "-"
