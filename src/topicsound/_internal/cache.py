"""A cache that concurrent threads share."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

from topicsound._internal.task_pool import release_core


class SharedCache:
    """Computes each value once. Threads that request different keys do not wait for each other."""

    def __init__(self, values: dict[Hashable, Any] | None = None) -> None:
        self._values = values or {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._values.copy(),)

    def __setitem__(self, key: Hashable, value: Any) -> None:
        self._values[key] = value

    def get_or_compute[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self._values:
            lock = self._locks.setdefault(key, threading.Lock())
            if not lock.acquire(blocking=False):
                with release_core():  # the computing thread may need the core
                    lock.acquire()
            try:
                if key not in self._values:
                    self._values[key] = compute()
            finally:
                lock.release()
        return self._values[key]
