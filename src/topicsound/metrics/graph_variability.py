"""The variability of the semantic graph between runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.jit import compile_kernel
from topicsound.corpus.arguments import validate_collection
from topicsound.errors import InputError, UndefinedScoreError
from topicsound.metrics.inputs import Graph, check_run_count, validate_graph

_CHUNK_EDGE_COUNT = 2_000_000  # the approximate number of edges, over all runs, that are loaded together
_MAX_IN_MEMORY_BYTES = 256_000_000


@dataclass(frozen=True)
class GraphVariability:
    """The comparison of several runs' graphs.

    Attributes
    ----------
    variability
        As in `variability`.
    cosine_similarities
        Shape (runs, runs): the cosine similarity of two graphs' edge weights, or NaN if either has no edges.
    edge_counts
        The number of edges of each graph.
    """

    variability: float
    cosine_similarities: NDArray[np.float64]
    edge_counts: list[int]

    @property
    def mean_cosine_distances(self) -> NDArray[np.float64]:
        """Shape (runs,): one minus each run's mean cosine similarity with the other runs."""
        similarities = self.cosine_similarities
        if np.isnan(similarities).any():
            raise UndefinedScoreError("A run's graph has no edges, so its cosine similarity is undefined.")
        return np.maximum(1 - (similarities.sum(axis=1) - similarities.diagonal()) / (len(similarities) - 1), 0)


def variability(graphs: Iterable[Graph]) -> float:
    """Compute the variability V of Vázquez et al. (2022).

    V is the standard deviation of a pair's weight over the runs, averaged over all ordered pairs of documents. A
    missing edge has weight 0, and the variance is divided by the number of runs. V decreases as the corpus grows
    and as the topic proportions flatten, and increases with the number of runs, so use `scale_free_variability`
    to compare configurations.

    Parameters
    ----------
    graphs
        One `semantic_graph` per run, each of shape (documents, documents).

    Returns
    -------
    float
        V. Lower is more stable.

    Raises
    ------
    InputError
        If a graph is not square, or the graphs differ in size.
    UndefinedScoreError
        If there are fewer than two graphs.
    """
    return compute_graph_variability(graphs).variability


def scale_free_variability(graphs: Iterable[Graph]) -> float:
    """Compute one minus the mean cosine similarity between two runs' graphs.

    It depends neither on the scale of the weights nor on the number of runs.

    Parameters
    ----------
    graphs
        One `semantic_graph` per run, each of shape (documents, documents).

    Returns
    -------
    float
        From 0 for identical graphs to 1 for graphs with no edge in common. Lower is more stable.

    Raises
    ------
    InputError
        If a graph is not square, or the graphs differ in size.
    UndefinedScoreError
        If there are fewer than two graphs, or a graph has no edges.
    """
    return float(compute_graph_variability(graphs).mean_cosine_distances.mean())


def compute_graph_variability(graphs: Iterable[Graph]) -> GraphVariability:
    """Compute both variability metrics. The graphs are consumed one at a time, and spooled to disk above 256 MB."""
    graphs = validate_collection("graphs", graphs, "a list with one graph per run")
    with SpooledTemporaryFile(_MAX_IN_MEMORY_BYTES) as file:
        runs = [_SpooledGraph(validate_graph(f"graphs[{index}]", graph), file) for index, graph in enumerate(graphs)]
        check_run_count("Variability", len(runs))
        n_documents, *other_sizes = sorted({len(run.row_offsets) - 1 for run in runs})
        if other_sizes:
            raise InputError(
                f"graphs has graphs of {n_documents:,} and {other_sizes[0]:,} documents. "
                "Build them all on the same documents.",
                parameter="graphs",
            )
        total_offsets = sum((run.row_offsets for run in runs[1:]), runs[0].row_offsets)
        chunk_starts = np.flatnonzero(np.diff(total_offsets[:-1] // _CHUNK_EDGE_COUNT)) + 1
        deviation_sum = 0.0
        gram_matrix = np.zeros((len(runs), len(runs)))
        for start, end in pairwise([0, *chunk_starts, n_documents]):
            chunks = (run.read_rows(start, end) for run in runs)
            row_lengths, columns, weights = map(np.concatenate, zip(*chunks, strict=True))
            row_offsets = np.concatenate([[0], np.cumsum(row_lengths)])
            deviation_sum += _accumulate_edge_statistics(row_offsets, columns, weights, n_documents, gram_matrix)
    gram_matrix += np.tril(gram_matrix, -1).T
    norms = np.sqrt(np.where(gram_matrix.diagonal() > 0, gram_matrix.diagonal(), np.nan))
    return GraphVariability(
        variability=2 * deviation_sum / n_documents**2,
        cosine_similarities=gram_matrix / np.outer(norms, norms),
        edge_counts=[int(run.row_offsets[-1]) for run in runs],
    )


class _GraphRows(NamedTuple):
    row_lengths: NDArray[np.int64]
    columns: NDArray[np.int32]
    weights: NDArray[np.float64]


class _SpooledGraph:
    """A graph whose columns and weights are stored in a file."""

    def __init__(self, graph: Graph, file: IO[bytes]) -> None:
        self.row_offsets = graph.indptr.astype(np.int64)
        self._file = file
        self._columns_position = self._write_array(np.ascontiguousarray(graph.indices, np.int32))
        self._weights_position = self._write_array(np.ascontiguousarray(graph.data, np.float64))

    def read_rows(self, start: int, end: int) -> _GraphRows:
        first_edge, end_edge = self.row_offsets[[start, end]]
        return _GraphRows(
            row_lengths=np.diff(self.row_offsets[start : end + 1]),
            columns=self._read_slice(self._columns_position, np.dtype(np.int32), first_edge, end_edge),
            weights=self._read_slice(self._weights_position, np.dtype(np.float64), first_edge, end_edge),
        )

    def _write_array(self, values: NDArray[Any]) -> int:
        """Append `values` to the file, and return their byte position."""
        position = self._file.tell()
        for start in range(0, len(values), _CHUNK_EDGE_COUNT):
            self._file.write(values[start : start + _CHUNK_EDGE_COUNT].data)
        return position

    def _read_slice(self, position: int, dtype: np.dtype[Any], start: int, end: int) -> NDArray[Any]:
        self._file.seek(position + start * dtype.itemsize)
        return np.frombuffer(self._file.read((end - start) * dtype.itemsize), dtype)


@compile_kernel
def _accumulate_edge_statistics(
    row_offsets: NDArray[np.int64],
    columns: NDArray[np.int32],
    weights: NDArray[np.float64],
    n_documents: int,
    gram_matrix: NDArray[np.float64],
) -> float:
    """Sum the edges' standard deviations, and add the runs' dot products to the lower triangle of `gram_matrix`.

    The CSR arrays hold the same range of rows of every run's graph, concatenated in run order.
    """
    run_count = len(gram_matrix)
    row_count = (len(row_offsets) - 1) // run_count
    # Within a row, each column that any run has is assigned a slot.
    slot_by_column = np.full(n_documents, -1, np.int32)
    column_by_slot = np.empty(n_documents + 1, np.int32)
    slot_weights = np.zeros((n_documents, run_count))
    dots = np.empty(run_count)
    deviation_sum = 0.0
    for row in range(row_count):
        slot_count = 0
        for run in range(run_count):
            dots[:] = 0
            for edge in range(row_offsets[run * row_count + row], row_offsets[run * row_count + row + 1]):
                column = np.uint32(columns[edge])
                weight = weights[edge]
                is_new = slot_by_column[column] < 0
                slot = np.uint32(slot_count if is_new else slot_by_column[column])
                slot_by_column[column] = slot
                column_by_slot[slot_count] = column
                slot_count += is_new
                slot_weights[slot, run] = weight
                for other_run in range(run + 1):
                    dots[other_run] += weight * slot_weights[slot, other_run]
            for other_run in range(run + 1):
                gram_matrix[run, other_run] += dots[other_run]
        for used_slot in range(slot_count):
            # Shifting by the first run's weight makes the deviation of equal weights exactly 0.
            first_weight = slot_weights[used_slot, 0]
            difference_sum = 0.0
            squared_sum = 0.0
            for run in range(run_count):
                difference = slot_weights[used_slot, run] - first_weight
                difference_sum += difference
                squared_sum += difference * difference
                slot_weights[used_slot, run] = 0
            deviation_sum += np.sqrt(max(squared_sum * run_count - difference_sum * difference_sum, 0.0))
            slot_by_column[column_by_slot[used_slot]] = -1
    return deviation_sum / run_count
