"""Errors from reading a corrupt or missing file."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from topicsound.diagnostics import Message
from topicsound.errors import InputError

CORRUPTION_ERRORS = (
    OSError,
    ValueError,
    KeyError,
    EOFError,
    NotImplementedError,
    zipfile.BadZipFile,
    zlib.error,
    pl.exceptions.PolarsError,
)


def make_corruption_error(path: Path, cause: Exception, hint: str) -> InputError:
    detail = cause.message if isinstance(cause, InputError) else str(cause)
    return InputError(Message("{path} is corrupt or missing ({detail}). {hint}", path=path, detail=detail, hint=hint))


@contextmanager
def translate_read_errors(path: Path, hint: str) -> Iterator[None]:
    """Convert a failure to read one of a study's files to an `InputError` that ends with `hint`."""
    try:
        yield
    except CORRUPTION_ERRORS as error:
        raise make_corruption_error(path, error, hint) from None
