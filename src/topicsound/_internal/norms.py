"""Euclidean normalization of the rows of a matrix."""

import numpy as np
from numpy.typing import NDArray


def normalize_l2[Float: np.floating](rows: NDArray[Float]) -> NDArray[Float]:
    """Divide each row by its Euclidean norm, or by 1e-12 if that is larger, so that rounding noise stays near zero."""
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
