"""Groups of documents with identical items. Overlaps are computed between groups instead of between documents."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.metrics.pair_weighting import PairWeighting

_MAX_HUB_COUNT = 24
_NEGLIGIBLE_PAIR_COUNT = 10**6  # hubs are separated only if that saves more pair visits than this


class DocumentGroups(NamedTuple):
    """Groups of documents with the same item weights and row statistic, numbered in order of their first documents.

    Attributes
    ----------
    document_counts
        Shape (groups,): the number of documents in each group.
    weighting
        The formula of the edge weights, with one row statistic per group.
    item_offsets, items, item_weights
        A CSR matrix of shape (groups, items), without the hubs.
    hub_weights
        Shape (groups, hubs). A hub is an item that is so frequent that it is stored densely.
    """

    document_counts: NDArray[np.int64]
    weighting: PairWeighting
    item_offsets: NDArray[np.int64]
    items: NDArray[np.uint32]
    item_weights: NDArray[np.float64]
    hub_weights: NDArray[np.float64]


class Grouping(NamedTuple):
    groups: DocumentGroups
    group_indices: NDArray[np.uint32]
    """The group of each row."""


class InvertedIndex(NamedTuple):
    """For each item, the groups that have it, in ascending order, and their weights for it."""

    offsets: NDArray[np.int64]
    groups: NDArray[np.uint32]
    weights: NDArray[np.float64]


def group_identical_rows(matrix: Any, weighting: PairWeighting, document_counts: NDArray[np.int64]) -> Grouping:
    """Group the identical rows of a CSR matrix. Row i represents ``document_counts[i]`` documents."""
    matrix.sort_indices()
    row_offsets = matrix.indptr.tolist()
    row_keys = (
        (statistic, matrix.indices[start:end].tobytes(), matrix.data[start:end].tobytes())
        for statistic, (start, end) in zip(weighting.row_statistics.tolist(), pairwise(row_offsets), strict=True)
    )
    group_by_key: dict[tuple[float, bytes, bytes], int] = {}
    group_indices = np.array([group_by_key.setdefault(key, len(group_by_key)) for key in row_keys], np.uint32)
    first_rows = np.unique(group_indices, return_index=True)[1]
    group_item = matrix[first_rows]
    groups = DocumentGroups(
        document_counts=np.bincount(group_indices, document_counts).astype(np.int64),
        weighting=weighting._replace(row_statistics=weighting.row_statistics[first_rows]),
        item_offsets=group_item.indptr.astype(np.int64),
        items=group_item.indices.astype(np.uint32),
        item_weights=group_item.data,
        hub_weights=np.empty((len(first_rows), 0)),
    )
    return Grouping(groups, group_indices)


def build_inverted_index(groups: DocumentGroups, item_count: int) -> InvertedIndex:
    columns = _build_group_item_matrix(groups, item_count).tocsc()
    return InvertedIndex(columns.indptr.astype(np.int64), columns.indices.astype(np.uint32), columns.data)


def separate_hubs(groups: DocumentGroups, item_count: int) -> tuple[DocumentGroups, Grouping]:
    """Move the most frequent items to `hub_weights`.

    Returns the updated groups, and a coarser grouping of those groups by their hubs alone.
    """
    group_item = _build_group_item_matrix(groups, item_count)
    item_frequencies = np.bincount(groups.items, minlength=item_count).astype(np.float64)
    candidate_items = np.argsort(-item_frequencies, kind="stable")[:_MAX_HUB_COUNT]
    candidate_weights = group_item[:, candidate_items].toarray()
    hub_count = _select_hub_count(groups, item_frequencies, candidate_items, candidate_weights)
    hub_weights = candidate_weights[:, :hub_count]

    group_item = group_item.copy()
    group_item.data[np.isin(group_item.indices, candidate_items[:hub_count])] = 0
    group_item.eliminate_zeros()
    separated_groups = groups._replace(
        item_offsets=group_item.indptr.astype(np.int64),
        items=group_item.indices.astype(np.uint32),
        item_weights=group_item.data,
        hub_weights=np.ascontiguousarray(hub_weights),
    )
    coarse_grouping = group_identical_rows(sparse.csr_array(hub_weights), groups.weighting, groups.document_counts)
    return separated_groups, coarse_grouping


def _select_hub_count(
    groups: DocumentGroups,
    item_frequencies: NDArray[np.float64],
    candidate_items: NDArray[np.int64],
    candidate_weights: NDArray[np.float64],
) -> int:
    """Select the number of leading `candidate_items` that minimises the estimated cost of visiting the pairs."""
    visit_count = item_frequencies @ item_frequencies
    costs = [visit_count - _NEGLIGIBLE_PAIR_COUNT]
    coarse_indices = _rank_densely(groups.weighting.row_statistics)
    for hub_count, weights in enumerate(candidate_weights.T, 1):
        coarse_indices = _rank_densely(coarse_indices * len(coarse_indices) + _rank_densely(weights))
        sparse_visit_count = visit_count - (item_frequencies[candidate_items[:hub_count]] ** 2).sum()
        costs.append(sparse_visit_count * (1 + hub_count / 4) + hub_count * (coarse_indices.max() + 1) ** 2)
    return int(np.argmin(costs))


def _rank_densely(values: NDArray[Any]) -> NDArray[np.int64]:
    return np.unique(values, return_inverse=True)[1]


def _build_group_item_matrix(groups: DocumentGroups, item_count: int) -> Any:
    shape = len(groups.document_counts), item_count
    return sparse.csr_array((groups.item_weights, groups.items, groups.item_offsets), shape=shape)
