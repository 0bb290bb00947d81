"""The conversion of a matrix from one set of topics to another, whose columns are sums of its columns."""

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.jit import compile_kernel
from topicsound._internal.task_pool import map_row_blocks


def sum_columns(
    matrix: NDArray[np.float64],
    targets: NDArray[np.int64],
    target_count: int,
    total: NDArray[np.float64] | None = None,
) -> NDArray[np.float64]:
    """Sum the columns of `matrix` that have the same index in `targets`, and skip those with a negative one.

    The sums are added to `total`, of shape (rows, `target_count`), which is returned. It defaults to a new array.
    """
    if matrix.shape[1:] != targets.shape or targets.max() >= target_count:
        raise ValueError(f"targets {targets} do not convert a matrix of shape {matrix.shape} to {target_count} columns")
    sums = np.zeros((len(matrix), target_count)) if total is None else total
    targets = targets.astype(np.int64)
    map_row_blocks(
        lambda rows: _add_column_sums(np.ascontiguousarray(matrix[rows], np.float64), targets, sums[rows]), len(matrix)
    )
    return sums


@compile_kernel
def _add_column_sums(matrix: NDArray[np.float64], targets: NDArray[np.int64], total: NDArray[np.float64]) -> None:
    sums = np.zeros(total.shape[1])
    for row in range(len(matrix)):
        for column in range(len(targets)):
            if targets[column] >= 0:
                sums[np.uint64(targets[column])] += matrix[row, column]
        for target in range(len(sums)):
            total[row, target] += sums[target]
            sums[target] = 0
