"""The cores and the memory that this process may use, also inside a container or a batch job."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

lazy import loky
lazy import psutil

_CGROUP_MEMBERSHIP_FILE = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
_MEMORY_FILES = (("memory.max", "memory.current"), ("memory.limit_in_bytes", "memory.usage_in_bytes"))


@cache
def count_usable_cores() -> int:
    """Count the cores within the process's CPU affinity and its container's CPU quota."""
    return loky.cpu_count()


def get_available_memory() -> int:
    """Get the available memory in bytes. The page cache counts as available. psutil ignores cgroup limits."""
    available = psutil.virtual_memory().available
    for directory in _iterate_memory_cgroups():
        for file_names in _MEMORY_FILES:
            with suppress(OSError, ValueError):
                limit, used = (int((directory / name).read_text()) for name in file_names)
                stats = dict(map(str.split, (directory / "memory.stat").read_text().splitlines()))
                cached = sum(
                    int(stats.get(f"total_{name}", stats.get(name, 0))) for name in ("active_file", "inactive_file")
                )
                available = min(available, limit - used + cached)
    return max(0, available)


def _iterate_memory_cgroups() -> Iterator[Path]:
    """Yield the directories of the cgroups, of version 1 or 2, whose memory limits apply to this process."""
    with suppress(OSError):
        for line in _CGROUP_MEMBERSHIP_FILE.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                root = _CGROUP_ROOT / "memory" if controllers else _CGROUP_ROOT
                group = PurePosixPath(name.lstrip("/"))
                yield from (root / ancestor for ancestor in (group, *group.parents))
