"""The interfaces between the search for a graph's strongest edges and the formula of its weights."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

IndexPairs = tuple[NDArray[np.int32], NDArray[np.int32]]
"""The row indices and the column indices of document pairs."""


class PairSimilarity(Protocol):
    """The exact edge weights of a graph. They are symmetric to the bit."""

    n_documents: int

    def compute_weights(self, rows: NDArray[np.int32], columns: NDArray[np.int32]) -> NDArray[np.float64]:
        """Compute the weight of each pair ``(rows[i], columns[i])``."""


class PairScreen(Protocol):
    """A filter of document pairs that has false positives but no false negatives."""

    block_size: int
    """The number of rows that one call of `find_candidates` screens."""

    def find_candidates(self, first_row: int, min_weight: float) -> Iterator[IndexPairs]:
        """Yield the pairs (row, column > row) of one block whose weight may reach `min_weight`.

        Each row's columns are in ascending order. The arrays are valid only until the next ones are yielded.
        """
