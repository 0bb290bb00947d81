"""The design matrix of a formula, on the records that have all of its values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.analysis.effects.columns import RecordColumns
from topicsound.analysis.effects.covariates import Covariate, Encoding, FactorInterpreter
from topicsound.analysis.effects.formula import Formula, build_formula_error
from topicsound.analysis.weighted_means import Array
from topicsound.diagnostics import Diagnostic

INTERCEPT = "Intercept"
MAX_COEFFICIENTS = 250

_COLLINEARITY_TOLERANCE = 1e-7  # as in R's lm
_MAX_LISTED_COEFFICIENTS = 5
_COEFFICIENT_SCHEMA = {"term": pl.String, "level": pl.String, "reference": pl.String, "records": pl.Int64}


@dataclass(frozen=True, eq=False)
class Design:
    """A matrix of full rank with shape (records, coefficients), whose first column is the intercept.

    Attributes
    ----------
    record_indices
        The record of each row.
    coefficients
        For each column: its ``term``, ``level`` and ``reference``, and the number of ``records`` that have its levels.
    dropped_counts
        For each factor, the number of records that lack its value and have those of the earlier factors.
    """

    matrix: Array
    record_indices: NDArray[np.int64]
    coefficients: pl.DataFrame
    dropped_counts: dict[str, int]
    notes: list[Diagnostic]


def build_design(formula: Formula, columns: RecordColumns) -> Design:
    interpreter = FactorInterpreter(formula, columns)
    factors = dict.fromkeys(factor for term in formula.terms for factor in term)
    covariates = {factor: interpreter.interpret_factor(factor) for factor in factors}
    rows, dropped_counts = _select_complete_records(list(covariates.values()))
    encodings = {factor: covariate.encode(rows) for factor, covariate in covariates.items()}

    blocks = [np.ones((len(rows), 1))]
    descriptions: list[tuple[str, str | None, str | None, int]] = [(INTERCEPT, None, None, len(rows))]
    for term in formula.terms:
        term_encodings, references = _apply_contrasts(term, formula.terms, encodings)
        if len(descriptions) + math.prod(len(encoding.levels) for encoding in term_encodings) > MAX_COEFFICIENTS:
            template = "has over {limit} coefficients. Remove interactions, or pool more levels: C(column, levels=10)."
            raise build_formula_error(template, limit=MAX_COEFFICIENTS)
        blocks.append(reduce(_multiply_columns, (encoding.values for encoding in term_encodings)))
        memberships = (e.values > 0 if e.is_categorical else np.ones(e.values.shape, bool) for e in term_encodings)
        record_counts = reduce(_multiply_columns, memberships).sum(axis=0).tolist()
        name = ":".join(covariates[factor].name for factor in term)
        for levels, count in zip(product(*(e.levels for e in term_encodings)), record_counts, strict=True):
            descriptions.append((name, " : ".join(filter(None, levels)) or None, " : ".join(references) or None, count))

    matrix = np.hstack(blocks)
    coefficients = pl.DataFrame(descriptions, _COEFFICIENT_SCHEMA, orient="row")
    is_independent = _find_independent_columns(matrix)
    notes = [
        *_diagnose_dropped_records(dropped_counts, columns.metadata.height),
        *(note for encoding in encodings.values() for note in encoding.notes),
        *_diagnose_collinearity(coefficients, is_independent),
    ]
    return Design(matrix[:, is_independent], rows, coefficients.filter(is_independent), dropped_counts, notes)


def _select_complete_records(covariates: Sequence[Covariate]) -> tuple[NDArray[np.int64], dict[str, int]]:
    is_complete = np.ones_like(covariates[0].is_defined)
    dropped_counts = {}
    for covariate in covariates:
        if dropped_count := int((is_complete & ~covariate.is_defined).sum()):
            dropped_counts[covariate.name] = dropped_count
        is_complete &= covariate.is_defined
        if not is_complete.any():
            template = "leaves no record, because those with the earlier values lack {name}. Remove that term."
            raise build_formula_error(template, name=covariate.name)
    return np.flatnonzero(is_complete), dropped_counts


def _apply_contrasts(
    term: tuple[str, ...], terms: Sequence[tuple[str, ...]], encodings: Mapping[str, Encoding]
) -> tuple[list[Encoding], list[str]]:
    """Omit a factor's reference level if the model has `term` without that factor, as R does. List those levels."""
    term_encodings = []
    references = []
    for factor in term:
        encoding = encodings[factor]
        if encoding.has_reference and set(term) - {factor} in [set(), *map(set, terms)]:
            references.append(str(encoding.levels[0]))
            encoding = encoding._replace(values=encoding.values[:, 1:], levels=encoding.levels[1:])
        term_encodings.append(encoding)
    return term_encodings, references


def _multiply_columns[T: np.generic](first: NDArray[T], second: NDArray[T]) -> NDArray[T]:
    """Multiply each column of `first` with each column of `second`."""
    return np.multiply(first[:, :, None], second[:, None, :]).reshape(len(first), -1)


def _find_independent_columns(matrix: Array) -> NDArray[np.bool_]:
    """Find the columns that are not linear combinations of earlier ones."""
    triangle = np.linalg.qr(matrix, mode="r")  # Its columns have the same inner products, in fewer dimensions.
    basis = np.empty((len(triangle), 0))
    is_independent = np.zeros(matrix.shape[1], bool)
    for index, column in enumerate(triangle.T):
        residual = column - basis @ (basis.T @ column)
        residual -= basis @ (basis.T @ residual)  # A second projection removes the rounding error of the first.
        if (norm := np.linalg.norm(residual)) > _COLLINEARITY_TOLERANCE * np.linalg.norm(column):
            basis = np.column_stack([basis, residual / norm])
            is_independent[index] = True
    return is_independent


def _diagnose_dropped_records(dropped_counts: Mapping[str, int], record_count: int) -> list[Diagnostic]:
    notes = []
    for name, count in dropped_counts.items():
        template = "{count:,} of {total:,} records were dropped, because {name} is missing or undefined for them."
        if name.startswith(("log(", "log2(", "log10(")):
            template += " The logarithm of 0 is undefined; log1p() keeps those records."
        elif name.startswith(("C(", "has(")):
            template += " The argument missing=Unknown keeps them, as a level."
        notes.append(Diagnostic("records_dropped", template, count=count, total=record_count, name=name))
    return notes


def _diagnose_collinearity(coefficients: pl.DataFrame, is_independent: NDArray[np.bool_]) -> list[Diagnostic]:
    """Warn of each omitted coefficient, and raise if a term has no other."""
    omitted = coefficients.filter(~is_independent)
    for term in omitted["term"].unique(maintain_order=True):
        if term not in coefficients.filter(is_independent)["term"]:
            raise build_formula_error("has {term}, which the earlier terms determine. Remove one of them.", term=term)
    if omitted.is_empty():
        return []
    template = (
        "Coefficients that have no record, or that earlier ones determine, were omitted ({count:,}): {names}. "
        "The other coefficients of those terms include their effects."
    )
    names = ", ".join(f"{term}[{level}]" for term, level, *_ in omitted.head(_MAX_LISTED_COEFFICIENTS).iter_rows())
    return [Diagnostic("collinear_coefficients", template, count=omitted.height, names=names)]
