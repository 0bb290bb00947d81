"""The edges of an overlap graph with so few overlapping pairs that one pass can list them all."""

from typing import Any

import numpy as np
from numpy import uint32, uint64
from numpy.typing import NDArray
from scipy import sparse

from topicsound._internal.jit import compile_kernel
from topicsound.metrics.inputs import Graph
from topicsound.metrics.pair_weighting import PairWeighting, apply_weighting


def count_item_pairs(doc_item: Any) -> int:
    """Count the pairs of documents of each item, and sum them. This bounds the number of overlapping pairs."""
    frequencies = np.bincount(doc_item.indices).astype(np.float64)
    return int((frequencies * (frequencies - 1)).sum() / 2)


def list_strongest_overlaps(doc_item: Any, weighting: PairWeighting, edge_budget: int) -> Graph:
    """Build the graph of the `edge_budget` pairs with the highest float32 weights, and of their ties."""
    item_frequencies = np.bincount(doc_item.indices, minlength=doc_item.shape[1])
    rows = np.empty(count_item_pairs(doc_item), np.int32)
    weights = np.empty(len(rows))
    column_offsets = _list_overlaps(
        doc_item.indptr.astype(np.int64),
        doc_item.indices.astype(np.uint32),
        doc_item.data,
        np.cumsum(item_frequencies) - item_frequencies,
        weighting,
        rows,
        weights,
    )
    pair_count = column_offsets[-1]
    graph = sparse.csc_array((weights[:pair_count], rows[:pair_count], column_offsets), shape=(doc_item.shape[0],) * 2)
    if pair_count > edge_budget:
        rounded_weights = graph.data.astype(np.float32)
        graph.data *= rounded_weights >= np.partition(rounded_weights, -edge_budget)[-edge_budget]
        graph.eliminate_zeros()
    return graph.tocsr()  # the conversion sorts each row


@compile_kernel
def _list_overlaps(
    doc_offsets: NDArray[np.int64],
    items: NDArray[np.uint32],
    item_weights: NDArray[np.float64],
    posting_starts: NDArray[np.int64],
    weighting: PairWeighting,
    rows: NDArray[np.int32],
    weights: NDArray[np.float64],
) -> NDArray[np.int32]:
    """Write each document's overlaps with earlier ones to `rows` and `weights`, and return the CSC column offsets.

    A document is added to the inverted index as it is visited, so the index holds only earlier documents.
    """
    column_offsets = np.zeros(len(doc_offsets), np.int32)
    posting_ends = posting_starts.copy()
    posting_docs = np.empty(len(items), uint32)
    posting_weights = np.empty(len(items))
    dots = np.zeros(len(doc_offsets))
    neighbours = np.empty(len(doc_offsets), uint32)
    pair_count = uint64(0)
    for doc in range(len(doc_offsets) - 1):
        neighbour_count = uint64(0)
        for entry in range(uint64(doc_offsets[doc]), uint64(doc_offsets[doc + 1])):
            item, item_weight = items[entry], item_weights[entry]
            end = uint64(posting_ends[item])
            for posting in range(uint64(posting_starts[item]), end):
                other = neighbours[neighbour_count] = posting_docs[posting]
                previous_dot = dots[other]
                dot = dots[other] = previous_dot + item_weight * posting_weights[posting]
                neighbour_count += uint64((previous_dot == 0) & (dot > 0))
            posting_docs[end], posting_weights[end] = doc, item_weight
            posting_ends[item] += 1
        for index in range(neighbour_count):
            other = rows[pair_count] = neighbours[index]
            weight = weights[pair_count] = apply_weighting(weighting, other, doc, dots[other])
            dots[other] = 0
            pair_count += uint64(np.float32(weight) > 0)
        column_offsets[doc + 1] = pair_count
    return column_offsets
