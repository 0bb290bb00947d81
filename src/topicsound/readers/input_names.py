"""Names of input files that are stored and reported, and so must not disclose the directories above the inputs."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from topicsound.readers.sources import replace_surrogates


def compute_input_names(paths: Iterable[Path]) -> dict[Path, str]:
    """Name each path relative to the deepest directory that contains all of them.

    If that is the root or is above the home directory, the names would be almost absolute. They are then the shortest
    suffixes that distinguish the paths.
    """
    absolute_paths = {path: Path(os.path.abspath(path)) for path in paths}
    directory = find_common_directory(absolute_paths.values())
    home_directory = Path(os.path.expanduser("~"))
    if directory == directory.parent or directory in home_directory.parents:
        part_count = _count_distinguishing_parts([path.parts[1:] for path in set(absolute_paths.values())])
        parts_by_path = {path: absolute.parts[1:][-part_count:] for path, absolute in absolute_paths.items()}
    else:
        parts_by_path = {path: absolute.parts[len(directory.parts) :] for path, absolute in absolute_paths.items()}
    return {path: replace_surrogates("/".join(parts) or ".") for path, parts in parts_by_path.items()}


def find_common_directory(paths: Iterable[Path]) -> Path:
    """Find the deepest directory that contains all `paths`. The result is ``Path()`` if there is none."""
    try:
        return Path(os.path.commonpath({path.parent for path in paths}))
    except ValueError:  # There are no paths, or they are on different drives.
        return Path()


def _count_distinguishing_parts(paths: Sequence[tuple[str, ...]]) -> int:
    """Return the lowest number of trailing parts in which all `paths` differ."""
    max_part_count = max(map(len, paths), default=1)
    for part_count in range(1, max_part_count):
        if len({parts[-part_count:] for parts in paths}) == len(paths):
            return part_count
    return max_part_count
