"""Locks between processes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_POLL_INTERVAL_SECONDS = 0.2


@contextmanager
def acquire_lock(path: Path, on_wait: Callable[[], None] | None = None) -> Iterator[None]:
    """Hold an exclusive lock, calling `on_wait` while another process holds it. The OS releases a killed holder's."""
    lock = FileLock(path)
    while not lock.is_locked:
        with suppress(Timeout):
            lock.acquire(timeout=_POLL_INTERVAL_SECONDS)
        if on_wait and not lock.is_locked:
            on_wait()
    try:
        yield
    finally:
        lock.release()
