"""Validation of the arrays and graphs that the metrics take."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from topicsound.errors import InputError, UndefinedScoreError

Graph = Any
"""A SciPy sparse array of shape (documents, documents) that holds only the strict upper triangle."""

_ROW_SUM_TOLERANCE = 0.01
_MAX_WEIGHT = 1e15


def convert_to_dense(name: str, rows: Any) -> NDArray[np.float64]:
    """Convert `rows` to a float64 array, which may share its memory. Errors refer to it as `name`."""
    try:
        return np.ascontiguousarray(rows.toarray() if sparse.issparse(rows) else rows, np.float64)
    except TypeError, ValueError:
        raise InputError(f"{name} must be a numeric matrix with rows of equal length.") from None


def convert_to_matrix(name: str, rows: Any) -> Any:
    """Return a sparse matrix as it is, and convert anything else to a two-dimensional float64 array."""
    matrix = rows if sparse.issparse(rows) else convert_to_dense(name, rows)
    if matrix.ndim != 2:
        raise InputError(f"{name} has shape {matrix.shape}; expected a matrix with one row per document.")
    return matrix


def validate_distributions(name: str, rows: ArrayLike) -> NDArray[np.float64]:
    """Convert `rows` to a dense matrix whose rows are probability distributions. Errors refer to it as `name`."""
    matrix = convert_to_dense(name, rows)
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"{name} has shape {matrix.shape}; expected a matrix with one distribution per row.")
    if not (minimum := matrix.min()) >= 0:
        raise InputError(f"{name} contains {minimum:g}; expected probabilities, which are not negative or NaN.")
    row_sums = np.einsum("ij->i", matrix)  # faster than a pairwise sum, whose accuracy this check does not need
    worst_row = int(np.abs(row_sums - 1).argmax())
    if abs(row_sums[worst_row] - 1) > _ROW_SUM_TOLERANCE:
        raise InputError(
            f"Row {worst_row} of {name} sums to {row_sums[worst_row]:.4g}; expected 1. "
            "Divide each row by its sum, or transpose the matrix."
        )
    return matrix


def validate_sparse_weights(description: str, rows: Any) -> Any:
    """Copy `rows` to a canonical CSR array of positive weights. Errors refer to them by the plural `description`."""
    matrix = sparse.csr_array(rows, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if matrix.ndim != 2:
        raise InputError(f"The {description} have shape {matrix.shape}; expected (documents, items).")
    is_valid = (matrix.data > 0) & (matrix.data < _MAX_WEIGHT)
    if not is_valid.all():
        raise InputError(
            f"The {description} contain {matrix.data[is_valid.argmin()]:g}; "
            f"expected non-negative numbers below {_MAX_WEIGHT:g}."
        )
    return matrix


def validate_graph(name: str, graph: Any) -> Graph:
    """Convert a square matrix to a canonical float64 CSR array of its pairs i < j. Errors refer to it as `name`."""
    if not (sparse.issparse(graph) or isinstance(graph, np.ndarray | list)) or np.ndim(graph) != 2:
        raise InputError(
            f"{name} must be a square matrix, such as semantic_graph returns. "
            f"This {type(graph).__name__} is not a two-dimensional array."
        )
    # A new array would discard SciPy's cached result of `has_canonical_format`.
    is_converted = isinstance(graph, sparse.csr_array) and graph.dtype == np.float64
    matrix = graph if is_converted else sparse.csr_array(graph, dtype=np.float64)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"{name} has shape {matrix.shape}; expected a square matrix. "
            "Convert topic proportions to a graph with semantic_graph."
        )
    nonempty_rows = (matrix.indptr[1:] > matrix.indptr[:-1]).nonzero()[0]
    if not matrix.has_canonical_format or (matrix.indices[matrix.indptr[nonempty_rows]] <= nonempty_rows).any():
        matrix = sparse.csr_array(sparse.triu(matrix, k=1))
    return matrix


def check_run_count(metric: str, run_count: int) -> None:
    """Raise an `UndefinedScoreError` unless `metric` has at least two runs to compare."""
    if run_count < 2:
        raise UndefinedScoreError(f"{metric} compares runs, so it requires at least two seeds, not {run_count}.")


def check_equal_shapes(topic_words: Sequence[NDArray[Any]]) -> None:
    """Raise an `InputError` unless all runs have the same numbers of topics and words."""
    shapes = sorted({topic_word.shape for topic_word in topic_words})
    if len(shapes) > 1:
        raise InputError(
            f"topic_words has matrices of shapes {shapes[0]} and {shapes[1]}. "
            "Pass runs with the same number of topics and the same vocabulary.",
            parameter="topic_words",
        )
