"""Errors from writing a file."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_DENIAL_ERRNOS = (errno.EACCES, errno.EPERM, errno.EROFS)


class WriteError(OSError):
    """A file was not written. Its only argument is a message that names the cause and the remedy."""


class WriteDeniedError(WriteError, PermissionError):
    """A directory is read-only, or another process has a file open."""


@contextmanager
def translate_write_denial(message: str) -> Iterator[None]:
    """Convert a missing permission, or a read-only file system, to a `WriteDeniedError` with `message`."""
    try:
        yield
    except OSError as error:
        if isinstance(error, PermissionError) or error.errno in _DENIAL_ERRNOS:
            raise WriteDeniedError(message) from error
        raise


def format_open_file_message(path: Path) -> str:
    """Explain why `path` could not be replaced or removed. Windows denies both while a process has it open."""
    return (
        f"{path} cannot be changed, because it is open in another program or is read-only. "
        "Close it, for example in Excel, and repeat the command."
    )
