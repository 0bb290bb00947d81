"""An order of the documents in which the ends of most edges are close, so that their rows stay in the cache."""

import numpy as np
from numpy import uint64
from numpy.typing import NDArray
from scipy import sparse

from topicsound._internal.jit import compile_kernel
from topicsound.metrics.inputs import Graph


def sort_by_topics(doc_topic: NDArray[np.float64]) -> NDArray[np.int32]:
    """Sort the row indices by their largest topic, and then by the second largest."""
    return np.argsort(_compute_sort_keys(doc_topic), kind="stable").astype(np.int32)


def restore_document_order(graph: Graph, order: NDArray[np.int32]) -> Graph:
    """Convert a graph of the documents ``order[0], order[1], ...`` to one of the documents 0, 1, ..."""
    weights, rows, offsets = np.empty_like(graph.data), np.empty_like(graph.indices), np.zeros_like(graph.indptr)
    _group_by_column(graph.indptr, graph.indices, graph.data, order, offsets, rows, weights)
    return sparse.csc_array((weights, rows, offsets), graph.shape).tocsr()  # the conversion sorts each row


@compile_kernel
def _compute_sort_keys(doc_topic: NDArray[np.float64]) -> NDArray[np.int64]:
    keys = np.empty(len(doc_topic), np.int64)
    for row in range(len(doc_topic)):
        proportions = doc_topic[row].copy()
        largest_topic = proportions.argmax()
        proportions[largest_topic] = -1
        keys[row] = largest_topic * len(proportions) + proportions.argmax()
    return keys


@compile_kernel
def _group_by_column(
    offsets: NDArray[np.integer],
    columns: NDArray[np.integer],
    weights: NDArray[np.float64],
    order: NDArray[np.int32],
    output_offsets: NDArray[np.integer],
    output_rows: NDArray[np.integer],
    output_weights: NDArray[np.float64],
) -> None:
    """Map both ends of each edge through `order`, and write the upper triangle in CSC format with unsorted rows."""
    for row in range(len(order)):
        for edge in range(uint64(offsets[row]), uint64(offsets[row + 1])):
            output_offsets[uint64(max(order[row], order[uint64(columns[edge])]) + 1)] += 1
    output_offsets[:] = np.cumsum(output_offsets)
    next_indices = output_offsets.copy()
    for row in range(len(order)):
        for edge in range(uint64(offsets[row]), uint64(offsets[row + 1])):
            first, second = order[row], order[uint64(columns[edge])]
            index = uint64(next_indices[uint64(max(first, second))])
            next_indices[uint64(max(first, second))] += 1
            output_rows[index] = min(first, second)
            output_weights[index] = weights[edge]
