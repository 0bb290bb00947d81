"""Atomic file writes: if the process is killed, the path holds either the old contents or the new."""

import filecmp
import io
import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from topicsound.io.write_errors import format_open_file_message, translate_write_denial

_protected_directories: list[Path] = []


@contextmanager
def protect_directory(directory: Path) -> Iterator[None]:
    """Make `open_atomic` treat a directory as read-only, in all threads, so that not even a cache is written."""
    _protected_directories.append(resolved := directory.resolve())
    try:
        yield
    finally:
        _protected_directories.remove(resolved)


@contextmanager
def open_atomic(path: Path) -> Iterator[IO[bytes]]:
    """Open a temporary file that replaces `path` when the block ends without an exception.

    Raises `WriteDeniedError` if the directory is read-only, or if `path` is locked and has other contents.
    """
    temporary_path = path.with_name(f".{uuid.uuid4().hex}.part")
    message = f"{path} cannot be written, because its directory is read-only. Change its permissions, or use another."
    with translate_write_denial(message):
        if _protected_directories and any(map(path.resolve().is_relative_to, _protected_directories)):
            raise PermissionError(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        file = temporary_path.open("xb")
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with translate_write_denial(format_open_file_message(path)):
            _replace_file(temporary_path, path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _replace_file(source: Path, target: Path) -> None:
    try:
        source.replace(target)
    except PermissionError:
        if not target.is_file() or not filecmp.cmp(source, target, shallow=False):
            raise


@contextmanager
def open_atomic_buffered(path: Path) -> Iterator[io.BytesIO]:
    """`open_atomic` through a memory buffer, for libraries that would wrap the `OSError` of a full disk."""
    buffer = io.BytesIO()
    yield buffer
    with open_atomic(path) as file:
        file.write(buffer.getbuffer())


def is_temporary_file(path: Path) -> bool:
    """Whether an interrupted write, or a desktop's file browser, created the file."""
    return bool(re.fullmatch(r"\.[0-9a-f]{32}\.part|\.corpus\.lock|\.DS_Store|Thumbs\.db", path.name))


def remove_temporary_files(directory: Path) -> None:
    """Remove the files of interrupted writes. No other process may be writing to `directory`."""
    for path in filter(is_temporary_file, directory.rglob(".*.part")):
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with open_atomic(path) as file:
        file.write(text.encode())


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, allow_nan=False))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
