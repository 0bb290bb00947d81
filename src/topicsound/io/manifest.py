"""Writing files into a user's directory without overwriting the user's own, or another study's."""

import hashlib
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypedDict

from topicsound.errors import InputError
from topicsound.io.atomic import read_json, write_json
from topicsound.io.write_errors import format_open_file_message, translate_write_denial

_MANIFEST_FILE = ".topicsound-files.json"


class _StudyRecord(TypedDict):
    id: str | None
    name: str
    metadata: str


class _Entry(TypedDict, total=False):
    sha256: str
    run: str
    command: str
    study: _StudyRecord


class StudyIdentity(NamedTuple):
    """The values by which a manifest recognises the files of one study."""

    id: str | None
    """The random identifier, which a copy of the study shares. A study that was created in format 1 has none."""
    name: str
    metadata_digest: str
    has_run: Callable[[str], bool]
    hash_corpus_file: Callable[[], str]
    """Computes the digest of the only output that has no run."""

    def is_source_of(self, entry: _Entry) -> bool:
        """Return whether this study wrote a file, or has the same run and metadata as the study that did."""
        if self.id and (study := entry.get("study")):
            if study["id"] == self.id:
                return True
            if study["metadata"] != self.metadata_digest:
                return False
        if run_name := entry.get("run"):
            return self.has_run(run_name)  # a run's name contains a digest of its corpus
        return entry.get("sha256") == self.hash_corpus_file()


class OutputManifest:
    """An existing file is overwritten only if the same command wrote it for the same study, and it is unmodified."""

    def __init__(self, directory: Path, file_names: Iterable[str], command: str, study: StudyIdentity | None) -> None:
        if directory.exists() and not directory.is_dir():
            raise InputError(f"{directory} is a file. Specify a directory to write to.")
        self._directory = directory
        self._command = command
        self._study = study
        self._entries: dict[str, _Entry] = {}
        self._lock = threading.Lock()
        self.written: list[Path] = []
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            self._entries = dict(read_json(directory / _MANIFEST_FILE)["files"])
        for file_name in file_names:
            self._check_overwritable(file_name)

    def write(self, file_name: str, write_file: Callable[[Path], object], run_name: str) -> None:
        """Write a file, and record `run_name` as its source. Threads may write different files concurrently."""
        self._check_overwritable(file_name)
        path = self._directory / file_name
        write_file(path)
        entry = _Entry(sha256=hash_file(path), run=run_name, command=self._command)
        if study := self._study:
            entry["study"] = _StudyRecord(id=study.id, name=study.name, metadata=study.metadata_digest)
        with self._lock:
            self._entries[file_name] = entry
            write_json(self._directory / _MANIFEST_FILE, {"files": self._entries})
            self.written.append(path)

    def check_no_other_study(self) -> None:
        """Raise if the command wrote any file of the directory for another study."""
        for file_name, entry in self._entries.items():
            if entry.get("command") == self._command and self.has_file(file_name):
                self._check_same_study(self._directory / file_name, entry)

    def check_no_stale_files(self, run_name: str, file_names: Iterable[str]) -> None:
        """Raise if files of another run would remain beside `file_names`, since their topic numbers differ.

        `file_names` may be expensive to compute, and is consumed only if there are files of another run.
        """
        other_files = {
            file_name
            for file_name, entry in self._entries.items()
            if entry.get("command") == self._command and entry.get("run") not in (run_name, "")
            if self.has_file(file_name)
        }
        if other_files and (stale_files := sorted(other_files.difference(file_names))):
            raise InputError(
                f"{self._directory} contains files of another model, which would remain beside the new ones: "
                f"{', '.join(stale_files)}. Export all of them again, delete them, or specify another directory."
            )

    def has_file(self, file_name: str) -> bool:
        """Return whether the manifest lists a file that still exists."""
        return file_name in self._entries and (self._directory / file_name).exists()

    def get_run_name(self, file_name: str) -> str | None:
        """Get the run from which a file was written, or None if the manifest lacks the file."""
        return self._entries.get(file_name, {}).get("run")

    def remove(self, file_name: str) -> None:
        """Remove an earlier output that no longer matches the others, unless it may not be overwritten."""
        path = self._directory / file_name
        with suppress(InputError), translate_write_denial(format_open_file_message(path)):
            self._check_overwritable(file_name)
            path.unlink(missing_ok=True)

    def _check_overwritable(self, file_name: str) -> None:
        path = self._directory / file_name
        entry = self._entries.get(file_name, {})
        if not path.exists():
            return
        if not path.is_file() or hash_file(path) != entry.get("sha256"):
            raise InputError(
                f"{path} exists and was not written by topicsound, or has been modified since. "
                "Move it, or write to another location."
            )
        if entry.get("command") != self._command:
            raise InputError(
                f"{path} was written by the {entry.get('command')} step. Move it, or write to another location."
            )
        self._check_same_study(path, entry)

    def _check_same_study(self, path: Path, entry: _Entry) -> None:
        if self._study is None or self._study.is_source_of(entry):
            return
        source = "another study"
        if study := entry.get("study"):
            source += f", {study['name']!r}"
        elif run_name := entry.get("run"):
            source += f", which has the run {run_name}"
        raise InputError(f"{path} was written for {source}. Write to another location, or delete that study's output.")


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
