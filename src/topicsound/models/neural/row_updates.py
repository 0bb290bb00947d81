"""The CPU kernel of Adam for a sparse gradient."""

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.jit import compile_kernel


@compile_kernel
def apply_adam_to_rows(
    parameter: NDArray[np.float32],
    first_moment: NDArray[np.float32],
    second_moment: NDArray[np.float32],
    rows: NDArray[np.int64],
    gradient: NDArray[np.float32],
    step_count: float,
    learning_rate: float,
    decays: tuple[float, float],
    epsilon: float,
    weight_decay: float,
) -> None:
    """Update `rows` of the three tables in place. `gradient` has one row for each, and `step_count` starts at 1."""
    first_rate, second_rate = np.float32(1 - decays[0]), np.float32(1 - decays[1])
    step_size = np.float32(learning_rate / (1 - decays[0] ** step_count))
    second_correction = np.float32(1 / (1 - decays[1] ** step_count))
    for index, row in enumerate(rows):
        values, means, squares, slopes = parameter[row], first_moment[row], second_moment[row], gradient[index]
        for column in range(len(values)):
            slope = slopes[column] + np.float32(weight_decay) * values[column]
            mean = means[column] + first_rate * (slope - means[column])
            square = squares[column] + second_rate * (slope * slope - squares[column])
            means[column], squares[column] = mean, square
            values[column] -= step_size * mean / (np.sqrt(second_correction * square) + np.float32(epsilon))
