"""The edges of a document graph as a table, and as a CSV file."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy import uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound.io.atomic import open_atomic
from topicsound.io.tables import write_csv
from topicsound.metrics.inputs import Graph

_CHUNK_EDGE_COUNT = 2**17
_NEWLINE, _QUOTE, _COMMA = b'\n",'


def build_edge_table(graph: Graph, ids: Sequence[str]) -> pl.DataFrame:
    """List the edges of a graph by the ids of their documents."""
    edges = graph.tocoo()
    id_column = pl.Series(ids, dtype=pl.String)
    weights = edges.data.astype(np.float32)
    return pl.DataFrame({"source": id_column[edges.row], "target": id_column[edges.col], "weight": weights})


def write_edge_csv(graph: Graph, ids: Sequence[str], path: Path) -> None:
    """Write `build_edge_table` as `write_table` does, but escape each id once, and hold one chunk in memory."""
    write_csv(pl.DataFrame({"id": ids}, {"id": pl.String}), id_file := io.BytesIO())
    id_bytes = np.frombuffer(id_file.getbuffer(), np.uint8)
    is_quoted = np.logical_xor.accumulate(id_bytes == _QUOTE)
    id_offsets = np.flatnonzero((id_bytes == _NEWLINE) & ~is_quoted) + 1  # the first newline ends the header
    id_bytes[id_offsets - 1] = _COMMA
    with open_atomic(path) as file:
        write_csv(build_edge_table(graph[:0], []), file)
        for start in range(0, graph.nnz, _CHUNK_EDGE_COUNT):
            chunk = slice(start, start + _CHUNK_EDGE_COUNT)
            weights = pl.DataFrame({"weight": graph.data[chunk].astype(np.float32)})
            weights.write_csv(weight_file := io.BytesIO(), include_header=False)
            rows = np.repeat(np.arange(len(ids), dtype=np.int32), np.diff(graph.indptr.clip(chunk.start, chunk.stop)))
            weight_lines = np.frombuffer(weight_file.getbuffer(), np.uint8)
            file.write(_join_lines(id_bytes, id_offsets, rows, graph.indices[chunk], weight_lines).data)


@compile_inline
def _copy_id(
    id_bytes: NDArray[np.uint8], id_offsets: NDArray[np.int64], document: int, output: NDArray[np.uint8], offset: int
) -> int:
    """Copy an id and its comma to `offset` in `output`, and return the next offset."""
    start = id_offsets[document]
    length = id_offsets[document + 1] - start
    for index in range(length):
        output[uint64(offset + index)] = id_bytes[uint64(start + index)]
    return int(offset + length)


@compile_kernel
def _join_lines(
    id_bytes: NDArray[np.uint8],
    id_offsets: NDArray[np.int64],
    rows: NDArray[np.int32],
    columns: NDArray[np.int32],
    weight_lines: NDArray[np.uint8],
) -> NDArray[np.uint8]:
    """Put the ids of each edge's row and column before its line of `weight_lines`."""
    size = len(weight_lines)
    for edge in range(len(rows)):
        for document in (rows[edge], np.int32(columns[edge])):
            size += id_offsets[document + 1] - id_offsets[document]
    output = np.empty(size, np.uint8)
    offset = 0
    weight_offset = uint64(0)
    for edge in range(len(rows)):
        offset = _copy_id(id_bytes, id_offsets, rows[edge], output, offset)
        offset = _copy_id(id_bytes, id_offsets, columns[edge], output, offset)
        is_line_end = False
        while not is_line_end:
            output[uint64(offset)] = weight_lines[weight_offset]
            is_line_end = weight_lines[weight_offset] == _NEWLINE
            offset += 1
            weight_offset += uint64(1)
    return output
