"""The files of a study's runs: results, checkpoints and failures. Runs are addressed by their run name."""

import hashlib
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from topicsound._internal.task_pool import map_tasks
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.io.arrays import read_arrays, write_arrays
from topicsound.io.atomic import read_json, write_json, write_text
from topicsound.io.corruption import CORRUPTION_ERRORS, make_corruption_error
from topicsound.io.write_errors import WriteDeniedError
from topicsound.models.base import Arrays
from topicsound.models.trainable import Checkpoint

_RESULT_SUFFIX = ".npz"
_CHECKPOINT_SUFFIX = ".paused"
_FAILURE_SUFFIX = ".failed"
_QUARANTINE_SUFFIX = ".damaged"
_TIMING_SUFFIX = ".seconds"
_RUN_NAME_KEY = "run"


class RunFiles:
    """`verification_path` caches the size, modification time and digest of each verified run."""

    def __init__(self, directory: Path, verification_path: Path) -> None:
        self._directory = directory
        self._verification_path = verification_path
        self._unsaved_verification: dict[str, list[Any]] = {}

    def list_seeds(self, configuration_key: str) -> tuple[int, ...]:
        """List the trained seeds of a configuration."""
        paths = (self._directory / configuration_key).glob("seed-*")
        matches = (re.fullmatch(r"seed-(\d+)\.npz", path.name) for path in paths)
        return tuple(sorted(int(match[1]) for match in matches if match))

    def has_run(self, run_name: str) -> bool:
        return self._get_path(run_name, _RESULT_SUFFIX).is_file()

    def save_run(self, run_name: str, arrays: Arrays) -> None:
        self._write_arrays(run_name, _RESULT_SUFFIX, arrays)
        for suffix in (_CHECKPOINT_SUFFIX, _FAILURE_SUFFIX, _QUARANTINE_SUFFIX):
            self._get_path(run_name, suffix).unlink(missing_ok=True)

    def load_run(self, run_name: str) -> Arrays:
        """Load a run's arrays. A corrupt file is quarantined, so that the run counts as missing."""
        try:
            return self._read_arrays(run_name, _RESULT_SUFFIX)
        except CORRUPTION_ERRORS as error:
            path = self._get_path(run_name, _RESULT_SUFFIX)
            if not isinstance(error, OSError):  # an I/O error may be transient, and the file intact
                with suppress(OSError):  # the study may be read-only
                    path.replace(path.with_suffix(_QUARANTINE_SUFFIX))
                    self.record_failure(run_name, f"its file was corrupt ({error})")
            hint = Message("Train it again with {command:sweep {path}}.", path=self._directory.parent)
            raise make_corruption_error(path, error, hint) from None

    def save_checkpoint(self, run_name: str, checkpoint: Checkpoint) -> None:
        self._write_arrays(run_name, _CHECKPOINT_SUFFIX, checkpoint.arrays)

    def load_checkpoint(self, run_name: str) -> Checkpoint | None:
        """Load a run's checkpoint, or return None if it is missing or corrupt."""
        with suppress(*CORRUPTION_ERRORS):
            return Checkpoint(self._read_arrays(run_name, _CHECKPOINT_SUFFIX))
        return None

    def save_training_seconds(self, run_name: str, seconds: float) -> None:
        """Save a run's CPU time so far. It has its own file, since a run's contents must not depend on the machine."""
        write_json(self._get_path(run_name, _TIMING_SUFFIX), seconds)

    def load_training_seconds(self, run_name: str) -> float | None:
        with suppress(*CORRUPTION_ERRORS):
            return float(read_json(self._get_path(run_name, _TIMING_SUFFIX)))
        return None

    def record_failure(self, run_name: str, error_text: str) -> None:
        write_text(self._get_path(run_name, _FAILURE_SUFFIX), error_text.encode(errors="replace").decode())

    def load_failures(self) -> dict[str, str]:
        """Load the last error of each run that failed and is still missing."""
        return {
            _get_run_name(path): path.read_text("utf-8", "replace")
            for path in sorted(self._directory.glob(f"*/seed-*{_FAILURE_SUFFIX}"))
            if not path.with_suffix(_RESULT_SUFFIX).exists()
        }

    def verify_runs(self) -> dict[str, str]:
        """Read the runs that are new or modified since the last call, and return the digest of each valid run."""
        previous, verified = {}, {}
        with suppress(*CORRUPTION_ERRORS):
            previous = dict(read_json(self._verification_path))
        previous |= self._unsaved_verification

        def verify_run(path: Path) -> None:
            with suppress(InputError, FileNotFoundError):
                run_name = _get_run_name(path)
                status = path.stat()
                stamp = [status.st_size, status.st_mtime_ns]
                if previous.get(run_name, [])[:2] == stamp:
                    verified[run_name] = previous[run_name]
                elif re.fullmatch(r"seed-\d+", path.stem):
                    self.load_run(run_name)
                    verified[run_name] = [*stamp, _hash_checksums(path)]

        map_tasks(verify_run, self._directory.glob(f"*/seed-*{_RESULT_SUFFIX}"))
        verified = dict(sorted(verified.items()))
        if verified != previous:
            self._unsaved_verification = verified
            with suppress(WriteDeniedError):
                write_json(self._verification_path, verified)
                self._unsaved_verification = {}
        return {run_name: digest for run_name, (_, _, digest) in verified.items()}

    def _get_path(self, run_name: str, suffix: str) -> Path:
        return self._directory / f"{run_name}{suffix}"

    def _write_arrays(self, run_name: str, suffix: str, arrays: Arrays) -> None:
        write_arrays(self._get_path(run_name, suffix), {**arrays, _RUN_NAME_KEY: np.array(run_name)})

    def _read_arrays(self, run_name: str, suffix: str) -> Arrays:
        arrays = read_arrays(self._get_path(run_name, suffix))
        if (stored_name := arrays.pop(_RUN_NAME_KEY)) != run_name:
            raise ValueError(f"it contains the run {stored_name}")
        return arrays


def _get_run_name(path: Path) -> str:
    return f"{path.parent.name}/{path.stem}"


def _hash_checksums(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        checksums = str([member.CRC for member in archive.infolist()])
    return hashlib.sha256(checksums.encode()).hexdigest()[:12]
