"""A corrupt archive of arrays is either read correctly or rejected."""

import numpy as np
import pytest

from topicsound.io.arrays import read_arrays, write_arrays
from topicsound.io.corruption import CORRUPTION_ERRORS

ARRAYS = {"a": np.arange(40), "b": np.array("text"), "c": np.eye(2)}


def read_or_reject(path):
    """Return the arrays as lists, or None if the reader detects corruption."""
    try:
        arrays = read_arrays(path)
    except CORRUPTION_ERRORS:
        return None
    return {name: array.tolist() for name, array in arrays.items()}


@pytest.mark.parametrize("bit_mask", [0x55, 0x01, 0x80])
def test_read_arrays_never_returns_corrupt_or_partial_contents(bit_mask, tmp_path):
    path = tmp_path / "run.npz"
    write_arrays(path, ARRAYS)
    data = path.read_bytes()
    expected = {name: array.tolist() for name, array in ARRAYS.items()}
    assert read_or_reject(path) == expected

    rejected_count = 0
    for index in range(len(data)):
        path.write_bytes(data[:index] + bytes([data[index] ^ bit_mask]) + data[index + 1 :])
        contents = read_or_reject(path)
        assert contents in (None, expected), f"byte {index}"
        rejected_count += contents is None
    assert rejected_count > len(data) / 2
