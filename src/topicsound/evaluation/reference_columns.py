"""The metadata columns that can serve as references, and their conversion to matrices."""

from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.frames import WEIGHTED_ITEMS_DTYPE, find_column, has_value, normalize_column_name
from topicsound.corpus.items import CLASS_COLUMNS, KEYWORD_COLUMNS, REFERENCE_COLUMNS, explode_items
from topicsound.errors import InputError

ColumnType = Literal["sets", "classes", "vectors"]
"""Sets of items, such as citations or keywords; class labels or weighted items; or float vectors of equal length."""

_MIN_PREFERRED_COVERAGE = 0.25  # the fraction of documents with a value, below which a column is tried last


class ColumnMatrix(NamedTuple):
    """A metadata column as a matrix of shape (documents, items). It is dense for vectors and sparse otherwise."""

    column_type: ColumnType
    doc_item: Any

    @property
    def document_mask(self) -> NDArray[np.bool_]:
        """Shape (documents,): whether each document has a value."""
        return self.doc_item.sum(axis=1) > 0


def find_default_reference_columns(corpus: Corpus) -> list[str]:
    """Find the non-empty columns of cited references, keywords, classes and weighted items, in that order.

    Columns that less than a quarter of the documents have are moved to the end.
    """
    metadata = corpus.metadata
    standard_names = (*REFERENCE_COLUMNS, *KEYWORD_COLUMNS, *CLASS_COLUMNS)
    candidates = [column for name in standard_names if (column := find_column(metadata.columns, [name]))]
    candidates += [column.name for column in metadata if column.dtype == WEIGHTED_ITEMS_DTYPE and column.name]
    value_counts = {column: int(has_value(metadata[column]).sum()) for column in candidates}
    nonempty_columns = [column for column, value_count in value_counts.items() if value_count]
    return sorted(nonempty_columns, key=lambda column: value_counts[column] < _MIN_PREFERRED_COVERAGE * len(corpus))


def build_column_matrix(column: pl.Series) -> ColumnMatrix:
    """Convert a metadata column to a matrix, and detect its type."""
    if isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_float():
        return ColumnMatrix("vectors", _stack_vectors(column))
    items = explode_items(column)
    doc_item = sparse.csr_array(
        (items["weight"].to_numpy(), (items["doc"].to_numpy(), items["code"].to_numpy())),
        shape=(len(column), items["code"].n_unique()),
    )
    has_class_name = normalize_column_name(column.name) in CLASS_COLUMNS
    has_explicit_weights = items.select((pl.col("weight") != 1 / pl.len().over("doc")).any()).item()
    if has_class_name or has_explicit_weights or items["doc"].is_unique().all():
        return ColumnMatrix("classes", doc_item)
    return ColumnMatrix("sets", doc_item)


def _stack_vectors(column: pl.Series) -> NDArray[np.float64]:
    """Stack a column of vectors of equal length. An empty cell becomes a row of zeros."""
    vectors = column.cast(pl.List(pl.Float64))
    lengths = vectors.list.len().fill_null(0).to_numpy()
    distinct_lengths = sorted(set(lengths) - {0})
    if len(distinct_lengths) > 1:
        raise InputError(
            f"Column {column.name!r} contains float lists of lengths {distinct_lengths[0]} and {distinct_lengths[1]}; "
            "expected vectors of equal length. If the values are identifiers, store them as text."
        )
    dimension = lengths.max()
    matrix = np.zeros((len(vectors), dimension))
    if dimension:
        matrix[lengths > 0] = vectors.filter(lengths > 0).explode().to_numpy().reshape(-1, dimension)
    return matrix
