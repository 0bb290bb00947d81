"""Named arrays in .npz archives, written atomically and verified when read."""

import io
import lzma
import zipfile
from collections.abc import Mapping
from compression.zstd import ZstdError
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsound.io.atomic import open_atomic

_MEMBER_COUNT_BYTES = slice(-12, -10)  # in the end-of-central-directory record of an archive without a comment


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]], compression: int = zipfile.ZIP_ZSTANDARD) -> None:
    """Write arrays as `numpy.savez` does, at the fastest level of `compression`."""
    with open_atomic(path) as file, zipfile.ZipFile(file, "w", compression, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Read every array. Each member is read to its end, which verifies its checksum, before it is parsed."""
    data = path.read_bytes()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        # No checksum covers the central directory, where a corrupt length makes zipfile skip the later members.
        expected_count = int.from_bytes(data[_MEMBER_COUNT_BYTES], "little")
        if len(archive.namelist()) != expected_count:
            raise ValueError(f"the archive lists {len(archive.namelist())} of its {expected_count} arrays")
        try:
            # Reading by entry, and not by name, also compares each name with that in the member's local header.
            return {
                entry.filename.removesuffix(".npy"): np.load(io.BytesIO(archive.read(entry)), allow_pickle=False)
                for entry in archive.infolist()
            }
        except (OSError, RuntimeError, lzma.LZMAError, ZstdError) as error:  # a corrupt header can name any codec
            raise ValueError(error) from None
