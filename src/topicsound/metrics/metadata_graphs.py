"""Reference graphs from metadata: the document pairs with the most citations, keywords or classes in common."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.corpus.arguments import validate_collection
from topicsound.corpus.frames import is_scalar, normalize_value
from topicsound.errors import InputError
from topicsound.metrics.inputs import Graph, convert_to_matrix
from topicsound.metrics.overlap_graph import OverlapGraph
from topicsound.text.ragged import compute_offsets


class JaccardGraph(OverlapGraph):
    """A `ReferenceGraph` weighted by the Jaccard index: the size of the intersection over that of the union.

    Unlike the result of `jaccard_graph`, it stores its edges only if they are few, so any number of pairs may tie.

    Parameters
    ----------
    doc_item
        Shape (documents, items), sparse or dense. A document has the items whose weights are positive.
    edges_per_node
        As in `semantic_graph`. Ties with the weakest edge are kept, and pairs of weight 0 are not.

    Raises
    ------
    InputError
        If `doc_item` is not a matrix of finite, non-negative weights.
    """

    class _JaccardWeighting(NamedTuple):
        row_statistics: NDArray[np.float64]
        """The number of items in each set."""

        def compute_weight(self, first: int, second: int, dot: float) -> float:
            return dot / (self.row_statistics[first] + self.row_statistics[second] - dot) if dot else dot

    def _prepare_weighting(self, doc_item: Any) -> _JaccardWeighting:
        doc_item.data[:] = 1
        return self._JaccardWeighting(np.diff(doc_item.indptr).astype(np.float64))


class DotProductGraph(OverlapGraph):
    """A `ReferenceGraph` weighted by the dot product of two documents' item weights.

    Parameters
    ----------
    doc_item
        Shape (documents, items), sparse or dense.
    edges_per_node
        As in `semantic_graph`. Ties with the weakest edge are kept, and pairs of weight 0 are not.

    Raises
    ------
    InputError
        If `doc_item` is not a matrix of finite, non-negative weights.
    """

    class _DotProductWeighting(NamedTuple):
        row_statistics: NDArray[np.float64]
        """Zeros, because the formula needs none."""

        def compute_weight(self, first: int, second: int, dot: float) -> float:
            return dot

    def _prepare_weighting(self, doc_item: Any) -> _DotProductWeighting:
        return self._DotProductWeighting(np.zeros(doc_item.shape[0]))


def jaccard_graph(sets: Iterable[Collection[Hashable] | None], edges_per_node: float = 100) -> Graph:
    """Build the graph of the highest Jaccard indices between the documents' sets of references or keywords.

    Parameters
    ----------
    sets
        The items of each document, or None for a document without any.
    edges_per_node
        As in `semantic_graph`. Ties with the weakest edge are kept, and pairs of weight 0 are not.

    Returns
    -------
    scipy.sparse.csr_array
        The strict upper triangle, of shape (documents, documents).

    Raises
    ------
    InputError
        If a document is a string instead of a collection.
    UndefinedScoreError
        If ties produce too many edges to store. `JaccardGraph` has no such limit.
    """
    item_sets = list(validate_collection("sets", sets, "a list with one collection of items per document"))
    for index, items in enumerate(item_sets):
        if isinstance(items, str):
            raise InputError(
                f"sets[{index}] is a string; expected a collection of items. Split it, or put it in a set.",
                parameter="sets",
            )
        if not isinstance(items, set | frozenset | list | tuple):
            item_sets[index] = [item for item, weight in _convert_to_item_weights(items).items() if weight]
    return JaccardGraph(_build_item_matrix(item_sets), edges_per_node).to_sparse()


def dot_graph(classes: Any, edges_per_node: float = 100) -> DotProductGraph:
    """Build the graph of the highest dot products between the documents' class weights.

    Parameters
    ----------
    classes
        A matrix of shape (documents, classes), or one entry per document: a label, a collection of labels that
        divide a weight of 1 equally, a dict from label to weight, or None.
    edges_per_node
        As in `semantic_graph`. Ties with the weakest edge are kept, and pairs of weight 0 are not.

    Returns
    -------
    DotProductGraph
        A reference for `reference_similarity`. It stores its edges only if they are few, because labels tie on a
        large fraction of all pairs.

    Raises
    ------
    InputError
        If a weight is negative or not finite.
    """
    if len(getattr(classes, "shape", ())) == 2:
        return DotProductGraph(convert_to_matrix("classes", classes), edges_per_node)
    entries = validate_collection("classes", classes, "a matrix, or a list with one entry per document")
    item_weights = [_convert_to_item_weights(entry) for entry in entries]
    weights = np.array([weight for entry in item_weights for weight in entry.values()], np.float64)
    return DotProductGraph(_build_item_matrix(item_weights, weights), edges_per_node)


def _build_item_matrix(item_sets: Sequence[Collection[Hashable]], weights: NDArray[np.float64] | None = None) -> Any:
    """Build a sparse matrix of shape (documents, items). `weights` lists the weight of each item of each document."""
    column_by_item: dict[Hashable, int] = {}
    row_offsets = compute_offsets(list(map(len, item_sets)))
    # An item's column is the index of its first occurrence, which takes one lookup and leaves other columns empty.
    columns = np.fromiter(map(column_by_item.setdefault, chain.from_iterable(item_sets), count()), np.int64)
    data = np.ones(len(columns)) if weights is None else weights
    return sparse.csr_array((data, columns, row_offsets), shape=(len(item_sets), len(columns)))


def _convert_to_item_weights(entry: Any) -> Mapping[Hashable, float]:
    if is_scalar(entry) and normalize_value(entry) is None:
        return {}
    if isinstance(entry, Mapping):
        return entry
    is_collection = isinstance(entry, Iterable) and not isinstance(entry, str)
    distinct_items = dict.fromkeys(entry if is_collection else [entry])
    return dict.fromkeys(distinct_items, 1 / max(1, len(distinct_items)))
