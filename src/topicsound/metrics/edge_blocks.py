"""The edges of a graph in blocks of rows, which are found in parallel and then assembled."""

import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound._internal.jit import compile_kernel
from topicsound._internal.parallel import WorkCallback, map_threads
from topicsound.metrics.inputs import Graph
from topicsound.metrics.pair_similarity import PairScreen, PairSimilarity

_Indices = NDArray[np.int32]
_Weights = NDArray[np.float64]


class EdgeBlock(NamedTuple):
    """The edges of consecutive rows of a graph, sorted by row and then by column."""

    row_lengths: NDArray[np.int64]
    columns: _Indices
    weights: _Weights


def find_edges(
    similarity: PairSimilarity, screen: PairScreen, min_weight: float, max_edge_count: int, jobs: int | None
) -> list[EdgeBlock]:
    """Find the pairs whose weight is at least `min_weight`. Stop early if their count exceeds `max_edge_count`."""
    n_documents = similarity.n_documents
    lock = threading.Lock()
    edge_count = 0

    def find_block_edges(first_row: int, on_work: WorkCallback) -> EdgeBlock:
        nonlocal edge_count
        chunks = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))]
        if edge_count <= max_edge_count:
            for rows, columns in screen.find_candidates(first_row, min_weight):
                weights = similarity.compute_weights(rows, columns)
                rows, columns, weights = _filter_pairs(rows, columns, weights, min_weight)
                chunks.append((rows, columns, weights))
                on_work(0)  # raises if the search was cancelled
                with lock:
                    edge_count += len(rows)
                if edge_count > max_edge_count:
                    break
        rows, columns, weights = map(np.concatenate, zip(*chunks, strict=True))
        row_count = min(screen.block_size, n_documents - first_row)
        return EdgeBlock(*_sort_by_row(rows, columns, weights, first_row, row_count))

    return map_threads(find_block_edges, range(0, n_documents, screen.block_size), jobs)


def count_edges(blocks: list[EdgeBlock]) -> int:
    return sum(len(block.weights) for block in blocks)


def find_kth_largest_weight(blocks: list[EdgeBlock], rank: int, upper_bound: float) -> float:
    """Find the weight of the edge with this 1-based `rank`.

    `upper_bound` is an estimate. If it exceeds the result, only the weights below it have to be partitioned.
    """
    lower_weights = np.concatenate([np.compress(block.weights < upper_bound, block.weights) for block in blocks])
    remaining_rank = rank - (count_edges(blocks) - len(lower_weights))
    if remaining_rank <= 0:
        return find_kth_largest_weight(blocks, rank, np.inf)
    lower_weights.partition(-remaining_rank)
    return float(lower_weights[-remaining_rank])


def assemble_graph(blocks: list[EdgeBlock], min_weight: float, n_documents: int, jobs: int | None) -> Graph:
    """Build the CSR array of the edges whose weight is at least `min_weight`."""
    block_offsets = np.cumsum([0, *(np.count_nonzero(block.weights >= min_weight) for block in blocks)])
    edge_count = block_offsets[-1]
    columns = np.empty(edge_count, np.int32)
    weights = np.empty(edge_count)

    def copy_block(index: int, _: WorkCallback) -> NDArray[np.int64]:
        target = slice(block_offsets[index], block_offsets[index + 1])
        return _copy_edges(*blocks[index], min_weight, columns[target], weights[target])

    row_offsets = np.cumsum(np.concatenate([[0], *map_threads(copy_block, range(len(blocks)), jobs)]))
    if edge_count < 2**31:
        row_offsets = row_offsets.astype(np.int32)
    return sparse.csr_array((weights, columns, row_offsets), (n_documents, n_documents))


@compile_kernel
def _filter_pairs(
    rows: _Indices, columns: _Indices, weights: _Weights, min_weight: float
) -> tuple[_Indices, _Indices, _Weights]:
    """Keep the pairs whose weight is at least `min_weight`. The arrays are compacted in place."""
    kept_count = np.uint64(0)
    for pair in range(len(rows)):
        # Writing unconditionally avoids a branch that would be mispredicted.
        weight = weights[pair]
        rows[kept_count] = rows[pair]
        columns[kept_count] = columns[pair]
        weights[kept_count] = weight
        kept_count += np.uint64(weight >= min_weight)
    return rows[:kept_count].copy(), columns[:kept_count].copy(), weights[:kept_count]


@compile_kernel
def _sort_by_row(
    rows: _Indices, columns: _Indices, weights: _Weights, first_row: int, row_count: int
) -> tuple[NDArray[np.int64], _Indices, _Weights]:
    """Sort the pairs with a stable counting sort, and return the fields of an `EdgeBlock`."""
    row_lengths = np.zeros(row_count, np.int64)
    for row in rows:
        row_lengths[row - first_row] += 1
    next_indices = np.cumsum(row_lengths) - row_lengths
    sorted_columns = np.empty_like(columns)
    sorted_weights = np.empty_like(weights)
    for pair in range(len(rows)):
        index = next_indices[rows[pair] - first_row]
        next_indices[rows[pair] - first_row] += 1
        sorted_columns[index] = columns[pair]
        sorted_weights[index] = weights[pair]
    return row_lengths, sorted_columns, sorted_weights


@compile_kernel
def _copy_edges(
    row_lengths: NDArray[np.int64],
    columns: _Indices,
    weights: _Weights,
    min_weight: float,
    output_columns: _Indices,
    output_weights: _Weights,
) -> NDArray[np.int64]:
    """Copy the edges whose weight is at least `min_weight`, and return their count in each row."""
    output_row_lengths = np.zeros_like(row_lengths)
    edge = 0
    output_count = 0
    for row in range(len(row_lengths)):
        row_start = output_count
        for _ in range(row_lengths[row]):
            weight = weights[edge]
            if output_count < len(output_weights):
                output_columns[output_count] = columns[edge]
                output_weights[output_count] = weight
            output_count += weight >= min_weight
            edge += 1
        output_row_lengths[row] = output_count - row_start
    return output_row_lengths
