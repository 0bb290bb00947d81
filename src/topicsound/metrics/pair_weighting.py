"""The interface through which an `OverlapGraph` subclass supplies its edge weights to the kernels."""

from typing import Any, Protocol, Self

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray


class PairWeighting(Protocol):
    """A formula that converts the dot product of two rows to an edge weight.

    Implementations are named tuples, so that Numba compiles the kernels once per class with the formula inlined.
    They belong in this package, because the kernels' cache watches only its files.
    """

    @property
    def row_statistics(self) -> NDArray[np.float64]:
        """Shape (rows,): the value that the formula needs for each row. Rows are grouped only if it is equal."""

    def compute_weight(self, first: int, second: int, dot: float) -> float:
        """Compute the weight of two rows, in code that Numba can compile. It must be 0 if `dot` is 0."""

    def _replace(self, *, row_statistics: NDArray[np.float64]) -> Self: ...


def apply_weighting(weighting: PairWeighting, first: int, second: int, dot: float) -> float:
    """Call `compute_weight`. Kernels cannot call the methods of a named tuple directly."""
    return weighting.compute_weight(first, second, dot)


@overload(apply_weighting, jit_options={"error_model": "numpy", "forceinline": True, "_nrt": False}, strict=False)
def _get_weighting_implementation(weighting_type: Any, *_: Any) -> Any:
    return weighting_type.instance_class.compute_weight
