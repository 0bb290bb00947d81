"""One-to-one matching of topics."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.optimize import linear_sum_assignment


def solve_assignment(scores: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Find the assignment with the maximum total score. Return its rows, in ascending order, and their columns."""
    return linear_sum_assignment(scores, maximize=True)
