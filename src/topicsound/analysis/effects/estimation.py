"""The effects of a formula's terms on every topic, and their agreement with the individual runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.analysis.effects.columns import RecordColumns
from topicsound.analysis.effects.design import Design, build_design
from topicsound.analysis.effects.formula import build_formula_error, parse_formula
from topicsound.analysis.effects.regression import ClusteredRegression, Indices, RegressionResult
from topicsound.analysis.findings import Findings
from topicsound.analysis.levels import LevelKind, TopicLevel
from topicsound.analysis.weighted_means import SIGNIFICANCE_LEVEL, Estimates, compute_q_values
from topicsound.corpus.components import label_components
from topicsound.corpus.items import explode_items
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError

_MIN_RELIABLE_CLUSTERS = 30
_MIN_TEXTS_PER_COEFFICIENT = 2


@dataclass(frozen=True, eq=False, repr=False)
class Effects:
    """The regression of each topic's proportion on a formula's terms. docs/effects.md describes the columns.

    Attributes
    ----------
    level
        "topic" or "theme".
    table
        One row per coefficient and topic. An estimate of 0.02 is two percentage points of prevalence.
    record_count, cluster_count
        The numbers of records and of independent clusters in the regression.
    dropped_counts
        For each factor of the formula, the number of records that were dropped because they lack its value.
    notes
        Diagnostics on dropped records, pooled levels, omitted coefficients and clusters.
    """

    formula: str
    level: LevelKind
    table: pl.DataFrame
    record_count: int
    cluster_count: int
    dropped_counts: dict[str, int]
    notes: list[Diagnostic]

    @property
    def joint_tests(self) -> pl.DataFrame:
        """One row per topic and term of several coefficients, with the test of whether all of them are 0."""
        tests = self.table.drop_nulls("joint_p_value").unique(["term", self.level], keep="first", maintain_order=True)
        return tests.select(self.level, "name", "label", "term", pl.col("^joint_.*$"), "runs")

    def __repr__(self) -> str:
        return f"Effects of {self.formula!r} on the {self.level}s of {self.record_count:,} records\n{self.table}"

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON values."""
        return {
            "formula": self.formula,
            "level": self.level,
            "records": self.record_count,
            "clusters": self.cluster_count,
            "dropped": self.dropped_counts,
            "effects": self.table.to_dicts(),
            "joint_tests": self.joint_tests.to_dicts(),
            "notes": self.notes,
        }


def estimate_effects(
    findings: Findings, formula: str, *, cluster_column: str | None = None, year_column: str | None = None
) -> Effects:
    """Regress the corrected proportions of `findings` on `formula`, and repeat that for each individual run."""
    level = findings.level
    corpus = level.fit.corpus
    _, document_indices, metadata = corpus.with_copies()
    columns = RecordColumns(corpus, metadata, year_column)
    design = build_design(parse_formula(formula), columns)
    document_indices = document_indices[design.record_indices]
    _check_text_count(len(np.unique(document_indices)), design.matrix.shape[1])
    cluster_values = columns.get_column(cluster_column, "cluster") if cluster_column else None
    cluster_indices = _label_clusters(document_indices, cluster_values, design.record_indices)
    cluster_count = int(cluster_indices.max()) + 1

    terms = design.coefficients["term"].rle_id().to_numpy()
    term_columns = [np.flatnonzero(terms == term) for term in np.unique(terms)]
    regression = ClusteredRegression(design.matrix, document_indices, cluster_indices, term_columns)
    run_results = findings.map_run_doc_topics(lambda matrix: (regression.fit(matrix), matrix.any(axis=0)))
    table = _tabulate_effects(level, design, term_columns, regression.fit(findings.doc_topic), run_results)

    notes = list(design.notes)
    if cluster_count < _MIN_RELIABLE_CLUSTERS:
        template = "There are only {count} clusters, so the clustered errors are unreliable; they need about {limit}."
        notes.append(Diagnostic("few_clusters", template, count=cluster_count, limit=_MIN_RELIABLE_CLUSTERS))
    return Effects(formula, level.kind, table, len(document_indices), cluster_count, design.dropped_counts, notes)


def _check_text_count(text_count: int, coefficient_count: int) -> None:
    if text_count < _MIN_TEXTS_PER_COEFFICIENT * coefficient_count:
        template = "has {coefficient_count} coefficients for only {text_count:,} texts. Use fewer terms or levels."
        raise build_formula_error(template, coefficient_count=coefficient_count, text_count=text_count)


def _label_clusters(document_indices: Indices, column: pl.Series | None, record_indices: Indices) -> Indices:
    """Put records in one cluster if they have the same text, or a value of `column` in common."""
    labels = document_indices
    if column is not None:
        items = explode_items(column.gather(record_indices))
        document_count = int(document_indices.max()) + 1
        edges = np.column_stack([document_indices[items["doc"].to_numpy()], document_count + items["code"].to_numpy()])
        labels = label_components(document_count + items.height, edges)[document_indices].astype(np.int64)
        if items.is_empty() or (labels == labels[0]).all():
            template = (
                "Column {name!r} is empty, or links all records. Set {param:cluster} to a project's or family's id."
            )
            raise InputError(Message(template, name=column.name), parameter="cluster")
    return np.unique(labels, return_inverse=True)[1]


def _build_estimates(result: RegressionResult) -> Estimates:
    values, errors = result.coefficients, result.errors
    return Estimates(
        values, values - errors.half_widths, values + errors.half_widths, errors.compute_p_values(values), 0
    )


def _tabulate_effects(
    level: TopicLevel,
    design: Design,
    term_columns: Sequence[Indices],
    result: RegressionResult,
    run_results: Sequence[tuple[RegressionResult, NDArray[np.bool_]]],
) -> pl.DataFrame:
    """Build `Effects.table`. Each of `run_results` has a mask of the topics that the run has."""
    estimates = _build_estimates(result)
    shape = estimates.values.shape
    q_values, joint_p_values, joint_q_values, joint_runs = np.full((4, *shape), np.nan)
    for term_index, columns in list(enumerate(term_columns))[1:]:  # The first term is the intercept.
        q_values[columns] = compute_q_values(estimates.p_values[columns])
        if len(columns) > 1:
            joint_p_values[columns] = result.joint_p_values[term_index]
            joint_q_values[columns] = compute_q_values(result.joint_p_values[term_index])
            joint_runs[columns] = sum(run.joint_p_values[term_index] < SIGNIFICANCE_LEVEL for run, _ in run_results)
    effect_runs = sum((estimates.is_confirmed_by(_build_estimates(run)) for run, _ in run_results), np.zeros(shape))
    run_values = np.reshape([np.where(mask, run.coefficients, np.nan) for run, mask in run_results], (-1, *shape))
    run_deviations = np.ma.masked_invalid(run_values).std(axis=0, ddof=1).filled(np.nan) if run_results else np.nan

    statistics = {
        "estimate": estimates.values,
        "low": estimates.lower_bounds,
        "high": estimates.upper_bounds,
        "standard_error": result.errors.values,
        "clustered_standard_error": result.clustered_errors,
        "p_value": estimates.p_values,
        "q_value": q_values,
        "run_sd": run_deviations,
        "effect_runs": effect_runs if run_results else np.nan,
        "joint_p_value": joint_p_values,
        "joint_q_value": joint_q_values,
        "joint_runs": joint_runs if run_results else np.nan,
        "runs": len(run_results) or np.nan,
    }
    names = pl.Series(map(level.names.get, level.numbers), dtype=pl.String)
    topics = pl.DataFrame({level.kind: level.numbers, "name": names, "label": level.labels})
    table = design.coefficients.join(topics, how="cross", maintain_order="left_right")
    table = table.select(level.kind, "name", "label", *design.coefficients.columns)
    table = table.with_columns(
        pl.Series(name, np.broadcast_to(values, shape).ravel(), nan_to_null=True) for name, values in statistics.items()
    )
    return table.with_columns(pl.col("^.*runs$").cast(pl.Int64))
