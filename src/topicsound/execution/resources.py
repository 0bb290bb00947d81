"""Checks of estimated memory and disk space against what is available."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from topicsound._internal.formatting import format_bytes
from topicsound.corpus.corpus import Corpus
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.models.base import Model

INTERPRETER_BYTES = 350_000_000  # with NumPy, SciPy, Polars and Numba loaded


def estimate_shared_bytes(corpus: Corpus, models: Iterable[Model]) -> int:
    """Estimate the memory that all threads share: the libraries and the corpus."""
    library_bytes = max((model.estimate_resources(corpus).library_bytes for model in models), default=0)
    return int(INTERPRETER_BYTES + library_bytes + 20 * corpus.n_tokens + 3 * corpus.metadata.estimated_size())


def count_tasks_within_memory(task_bytes: int, available_bytes: int, description: str, hint: str) -> int:
    """Count the tasks that fit in memory at once, or raise an `InputError` if none does."""
    if task_bytes > available_bytes:
        message = Message(
            "{description} needs about {required} of memory, but only {available} is available. {hint}",
            description=description,
            required=format_bytes(task_bytes),
            available=format_bytes(available_bytes),
            hint=hint,
        )
        raise InputError(message)
    return available_bytes // max(1, task_bytes)


def check_disk_space(directory: Path, required_bytes: int) -> None:
    if required_bytes > (free_bytes := shutil.disk_usage(directory).free):
        raise InputError(
            f"These runs need about {format_bytes(required_bytes)} of disk space, but {directory} has only "
            f"{format_bytes(free_bytes)} free. Free some space, move the study, or train fewer configurations or seeds."
        )
