"""Time the default export of a trained study: in total through the command line, and then part by part."""

import argparse
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from unittest.mock import patch

from harness import measure_cli_command, measure_cpu_time, measure_wall_time, print_header, print_row

import topicsound as ts
from topicsound.exporters.parts import GRAPH_PARTS


def measure_whole_export(study_path: Path, repeat_count: int) -> None:
    print_header(["export", "s", "peak GB", "GB written"])
    for index in range(repeat_count):
        with tempfile.TemporaryDirectory() as directory:
            usage = measure_cli_command("export", study_path, "-o", directory)
            byte_count = sum(path.stat().st_size for path in Path(directory).iterdir())
        label = str(index + 1) if index else "1, with any compilation"
        print_row(label, f"{usage.seconds:.1f}", f"{usage.peak_gigabytes:.1f}", f"{byte_count / 1e9:.2f}")


def measure_step[Result](label: str, function: Callable[[], Result]) -> Result:
    seconds, (cpu_seconds, result) = measure_wall_time(measure_cpu_time, function)
    print_row(label, f"{seconds:.1f}", f"{cpu_seconds:.1f}")
    return result


def measure_export_tasks(
    table_groups: Sequence[Sequence[partial[None]]],
    graph_builders: Mapping[str, Callable[[], Callable[[], None]]],
    **_: object,
) -> dict[str, BaseException]:
    """Replace `run_export_tasks`, and run one task at a time. A part includes the results that later ones reuse."""
    for task in chain.from_iterable(table_groups):
        measure_step(task.args[0], task)
    for part, build_graph in graph_builders.items():
        measure_step(f"{part}: write", measure_step(f"{part}: search", build_graph))
    return {}


def measure_parts(study_path: Path) -> None:
    print_header(["part", "s", "CPU s"])
    with (
        tempfile.TemporaryDirectory() as directory,
        patch("topicsound.exporters.export.run_export_tasks", measure_export_tasks),
    ):
        measure_step("the default parts in sequence, with loading", lambda: ts.Study(study_path).export(directory))
        measure_step("the graphs alone", lambda: ts.Study(study_path).export(directory, only=GRAPH_PARTS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("study", type=Path, help="the directory of a trained study")
    parser.add_argument("--repeats", type=int, default=2, help="the number of exports through the command line")
    arguments = parser.parse_args()
    measure_whole_export(arguments.study, arguments.repeats)
    print()
    measure_parts(arguments.study)


if __name__ == "__main__":
    main()
