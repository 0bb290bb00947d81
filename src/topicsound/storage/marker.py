"""The file that marks a directory as a study, with its format version, its corpus's fingerprint and its id."""

import uuid
from pathlib import Path
from typing import NamedTuple

from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.io.atomic import is_temporary_file, read_json, write_json
from topicsound.io.corruption import translate_read_errors

FORMAT_VERSION = 2  # format 1 has a pipeline of version 1, or none
_MARKER_FILE = "topicsound.json"


class _Marker(NamedTuple):
    version: int
    fingerprint: str
    study_id: str | None


def check_study_directory(path: Path) -> str | None:
    """Return the corpus fingerprint of the study at `path`, or None if a study can be created there."""
    # The directory is listed first: another process may be creating the study, and writes the marker before all else.
    is_empty = not path.exists() or (path.is_dir() and all(map(is_temporary_file, path.iterdir())))
    if (path / _MARKER_FILE).is_file():
        return _read_marker(path).fingerprint
    if not is_empty:
        raise InputError(f"{path} exists and is not a topicsound study. Specify a new or empty directory.")
    return None


def check_same_corpus(path: Path, fingerprint: str) -> None:
    """Raise an `InputError` unless `path` is free, or is a study of the corpus with this fingerprint."""
    if check_study_directory(path) not in (None, fingerprint):
        raise InputError(
            f"{path} is a study of another corpus: the documents, their order or the text options differ. "
            "Specify another directory. To keep your topic names, copy names.csv into it after training. "
            "To add stop words or exclude records, pass them to a sweep of this study instead."
        )


def write_marker(path: Path, fingerprint: str, *, has_current_pipeline: bool) -> None:
    """Mark `path` as a study of this corpus. The caller holds the corpus lock.

    An existing study keeps its format, unless it receives a pipeline that its format cannot hold.
    """
    check_same_corpus(path, fingerprint)
    marker: dict[str, int | str] = {"format": FORMAT_VERSION, "corpus": fingerprint}
    if not (path / _MARKER_FILE).is_file():
        write_json(path / _MARKER_FILE, marker | {"id": uuid.uuid4().hex})
    elif has_current_pipeline and has_first_format(path):
        write_json(path / _MARKER_FILE, marker)


def read_study_id(path: Path) -> str | None:
    """Read the random identifier of an existing study, or return None if it was created in format 1."""
    return _read_marker(path).study_id


def has_first_format(path: Path) -> bool:
    """Return whether `path` is a study in format 1."""
    return (path / _MARKER_FILE).is_file() and _read_marker(path).version == 1


def read_study_fingerprint(path: Path) -> str:
    """Read the corpus fingerprint of a study that must exist."""
    if path.is_file():
        template = "{path} is a file, but a study is a directory. Create one with {command:prepare {path} -o study}."
        raise InputError(Message(template, path=path))
    if not (path / _MARKER_FILE).is_file():
        template = "There is no study in {path}. Create one with {command:prepare FILE -o {path}}."
        raise InputError(Message(template, path=path))
    return _read_marker(path).fingerprint


def _read_marker(path: Path) -> _Marker:
    with translate_read_errors(
        path / _MARKER_FILE, "Restore it from a backup, or create a study in another directory."
    ):
        marker = read_json(path / _MARKER_FILE)
        version, fingerprint = marker["format"], marker["corpus"]
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(f"{path} has format {version}, which a later topicsound wrote. Upgrade topicsound to open it.")
    return _Marker(version, fingerprint, marker.get("id"))
