"""Screening of document pairs by matrix products in PyTorch, for a GPU."""

import threading
from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray

from topicsound.metrics.pair_similarity import IndexPairs

_COLUMN_BLOCK_SIZE = 16_384  # one product then takes 256 MB
_REDUCED_PRECISION_TOLERANCE = 2.0**-7  # the caller may have enabled TF32 or bfloat16 products in PyTorch
_FLOAT32_EPSILON = 2.0**-23


class TorchScreen:
    """A `PairScreen` that multiplies the rows in float32, with a tolerance for the rounding errors."""

    block_size = 4096

    def __init__(self, root_proportions: NDArray[np.float64], device: str) -> None:
        self._root_proportions = torch.from_numpy(root_proportions.astype(np.float32)).to(device)
        self._lock = threading.Lock()

    def find_candidates(self, first_row: int, min_weight: float) -> Iterator[IndexPairs]:
        n_documents, n_topics = self._root_proportions.shape
        row_block = self._root_proportions[first_row : first_row + self.block_size]
        tolerance = _REDUCED_PRECISION_TOLERANCE + n_topics * _FLOAT32_EPSILON
        for first_column in range(first_row, n_documents, _COLUMN_BLOCK_SIZE):
            column_block = self._root_proportions[first_column : first_column + _COLUMN_BLOCK_SIZE]
            with self._lock:  # the device holds one product at a time, for any number of threads
                is_candidate = row_block @ column_block.T >= min_weight - tolerance
                if first_column == first_row:
                    is_candidate = is_candidate.triu(1)
                rows, columns = is_candidate.nonzero().int().T.contiguous().cpu().numpy()
            yield rows + np.int32(first_row), columns + np.int32(first_column)
