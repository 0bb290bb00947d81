"""A grid of four quick runs, as keyword arguments and as flags."""

SMALL_GRID = {"topics": [3, 5], "alpha_sum": 1, "iterations": 60, "seeds": 2}
SMALL_GRID_FLAGS = ["--topics", "3,5", "--alpha-sum", "1", "--iterations", "60", "--seeds", "2"]
