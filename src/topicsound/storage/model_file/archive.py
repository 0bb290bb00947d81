"""Reading the arrays of an untrusted .npz archive. An array's type and shape are checked before it is allocated."""

import math
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import DTypeLike, NDArray

MAX_ARCHIVE_BYTES = 2**31
"""The limit on the size of a file, and on that of its decompressed arrays."""

_MAX_MAGNITUDE = 1e30
_ENCRYPTED_FLAG = 0x1


class ArrayReader:
    """Every method raises `ValueError` if the archive does not have what the caller expects."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._entries = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    @property
    def decompressed_bytes(self) -> int:
        return sum(entry.file_size for entry in self._entries.values())

    def read_array(
        self,
        name: str,
        dtypes: DTypeLike | list[DTypeLike],
        shape: Sequence[int | range],
        minimum: float = -_MAX_MAGNITUDE,
        maximum: float = _MAX_MAGNITUDE,
    ) -> NDArray[Any]:
        """Read an array. Each element of `shape` is the length of an axis, or the range of its valid lengths."""
        if not (entry := self._entries.get(name)):
            raise ValueError(f"it lacks the array {name!r}")
        # The other decompressors of zipfile do not limit the size of their output.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & _ENCRYPTED_FLAG:
            raise ValueError(f"the array {name!r} is encrypted, or is not compressed with Deflate")
        with self._archive.open(entry) as member:
            if npy.read_magic(member) != (1, 0):
                raise ValueError(f"the array {name!r} is not in version 1.0 of the NPY format")
            stored_shape, _, dtype = npy.read_array_header_1_0(member)
            expected_dtypes = [np.dtype(item) for item in (dtypes if isinstance(dtypes, list) else [dtypes])]
            if dtype not in expected_dtypes:
                raise ValueError(f"the array {name!r} has the type {dtype}; expected {expected_dtypes[0]}")
            if not _matches_shape(stored_shape, shape):
                raise ValueError(f"the array {name!r} has the shape {stored_shape}; expected {tuple(shape)}")
            # The array is then read to the end of the member, which verifies its checksum.
            if member.tell() + math.prod(stored_shape) * dtype.itemsize != entry.file_size:
                raise ValueError(f"the size of the array {name!r} does not match its shape")
            member.seek(0)
            array = npy.read_array(member, allow_pickle=False)
        if array.size and not minimum <= array.min().item() <= array.max().item() <= maximum:
            raise ValueError(f"the array {name!r} has a value that is not from {minimum:g} to {maximum:g}")
        return array


def _matches_shape(shape: Sequence[int], expected_shape: Sequence[int | range]) -> bool:
    return len(shape) == len(expected_shape) and all(
        length in expected if isinstance(expected, range) else length == expected
        for length, expected in zip(shape, expected_shape, strict=True)
    )
