"""A directory of arrays that are stored when first computed, so that topic and theme numbers never change."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from topicsound.io.arrays import read_arrays, write_arrays
from topicsound.io.corruption import CORRUPTION_ERRORS
from topicsound.io.write_errors import WriteDeniedError
from topicsound.models.base import Arrays


class ArrayFiles:
    """If the directory is read-only, new entries are kept in memory."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._unsaved_arrays: dict[str, Arrays] = {}

    def load_arrays(self, name: str) -> Arrays | None:
        """Load an entry, or return None if it is missing or corrupt."""
        with suppress(*CORRUPTION_ERRORS):
            return read_arrays(self._get_path(name))
        return self._unsaved_arrays.get(name)

    def save_arrays(self, name: str, arrays: Arrays) -> None:
        try:
            write_arrays(self._get_path(name), arrays)
        except WriteDeniedError:
            self._unsaved_arrays[name] = arrays

    def load_or_compute(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        if (arrays := self.load_arrays(name)) is None:
            self.save_arrays(name, arrays := compute())
        return arrays

    def _get_path(self, name: str) -> Path:
        return self._directory / f"{name.replace('/', '-')}.npz"
