"""Argument parsing, corpus loading, timing and Markdown output for the benchmarks."""

import argparse
import os
import platform
import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

from threadpoolctl import threadpool_limits

import topicsound as ts

_KILOBYTES_PER_GIGABYTE = 2**20


class TimedResult[Result](NamedTuple):
    seconds: float
    result: Result


class ProcessUsage(NamedTuple):
    seconds: float
    peak_gigabytes: float


def create_parser(description: str | None, default_corpora: Sequence[str] = ()) -> argparse.ArgumentParser:
    """Create a parser that takes the corpus directory, and ``--corpora`` unless `default_corpora` is empty."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument(
        "corpus_directory", type=Path, help="a directory with NAME.parquet for each corpus, with a column named text"
    )
    if default_corpora:
        parser.add_argument("--corpora", nargs="+", default=default_corpora, help="the names of the corpora")
    return parser


def load_corpus(corpus_directory: Path, name: str, *, surface_forms: bool = False) -> ts.Corpus:
    """Read a corpus, and keep its generic words so that every method models the same tokens.

    `surface_forms` disables lemmatisation and phrase detection.
    """
    path = corpus_directory / f"{name}.parquet"
    corpus = ts.read(path, text="text", lemmas=not surface_forms, phrases=not surface_forms)
    return ts.filter_corpus(corpus, generic_words="keep")


def pin_to_one_core() -> None:
    """Restrict this thread, and the threads and processes that it starts, to one core."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


@contextmanager
def limit_to_one_core() -> Iterator[None]:
    """Apply `pin_to_one_core`, and limit native thread pools to one thread, for the duration of the block."""
    original_cores = os.sched_getaffinity(0)
    pin_to_one_core()
    with threadpool_limits(1):
        yield
    os.sched_setaffinity(0, original_cores)


def measure_wall_time[Result](function: Callable[..., Result], *args: object, **kwargs: object) -> TimedResult[Result]:
    """Call `function`, and measure the elapsed time."""
    start_time = time.perf_counter()
    result = function(*args, **kwargs)
    return TimedResult(time.perf_counter() - start_time, result)


def measure_cpu_time[Result](function: Callable[..., Result], *args: object, **kwargs: object) -> TimedResult[Result]:
    """Call `function`, and measure the CPU time of all threads, which other processes affect less than wall time."""
    start_time = time.process_time()
    result = function(*args, **kwargs)
    return TimedResult(time.process_time() - start_time, result)


def measure_python_process(*arguments: object) -> ProcessUsage:
    """Run Python with `arguments` in a subprocess, and measure its wall time and peak resident memory."""
    start_time = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, wait_status, usage = os.wait4(process.pid, 0)
    if wait_status:
        raise SystemExit(f"{command} failed with exit code {os.waitstatus_to_exitcode(wait_status)}.")
    return ProcessUsage(time.perf_counter() - start_time, get_peak_gigabytes(usage))


def measure_cli_command(*arguments: object) -> ProcessUsage:
    """Run topicsound's command line with `arguments`, as in `measure_python_process`."""
    return measure_python_process("-m", "topicsound", *arguments)


def get_peak_gigabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / _KILOBYTES_PER_GIGABYTE


def format_speed_up(seconds: float, peer_seconds: float) -> str:
    return f"{peer_seconds / seconds:.1f}x"


def print_header(columns: Sequence[str], *, packages: Sequence[str] = ()) -> None:
    """Print the processor, the versions of Python and of the installed packages, and a Markdown table's header."""
    model_name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model_name[1] if model_name else platform.machine()
    versions = ", ".join(
        f"{package} {installed.version}"
        for package in ("topicsound", *packages)
        for installed in distributions(name=package)
    )
    print(f"{processor}, Python {platform.python_version()}, {versions}\n")
    print_row(*columns)
    print_row(*("---" for _ in columns))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
