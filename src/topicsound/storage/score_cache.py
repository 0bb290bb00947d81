"""Cached scores, as JSON files that are named by the digest of their inputs. They are safe to delete."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from topicsound.io.atomic import read_json, write_json
from topicsound.io.write_errors import WriteDeniedError
from topicsound.storage.records import compute_digest

_LAYOUT_VERSION = 3  # of the entries; each metric has its own version for its values


class ScoreCache:
    """Keys and values are JSON values. If the directory is read-only, new entries are kept in memory."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._unsaved_entries: dict[Path, str] = {}

    def load_entry(self, key: list[Any]) -> Any:
        """Load an entry, or return None if it is missing or corrupt."""
        path = self._get_path(key)
        if path in self._unsaved_entries:
            return json.loads(self._unsaved_entries[path])
        with suppress(FileNotFoundError, PermissionError, ValueError):
            return read_json(path)
        return None

    def save_entry(self, key: list[Any], value: Any) -> None:
        path = self._get_path(key)
        try:
            write_json(path, value)
        except WriteDeniedError:
            self._unsaved_entries[path] = json.dumps(value, allow_nan=False)

    def load_or_compute(self, key: list[Any], compute: Callable[[], Any]) -> Any:
        """Load an entry, after computing and saving it if necessary."""
        if (value := self.load_entry(key)) is None:
            self.save_entry(key, compute())
            value = self.load_entry(key)
        return value

    def _get_path(self, key: list[Any]) -> Path:
        return self._directory / f"{compute_digest([_LAYOUT_VERSION, *key])}.json"
