"""Kill `prepare`, `sweep` and `score` at random times, rerun them, and count lost runs and changed results.

With SIGINT, the maximum exit time is the latency of Ctrl-C.
"""

import argparse
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from harness import measure_wall_time, print_header, print_row

from topicsound.corpus.demo import generate_demo_records

COLUMNS = ("kills", "studies", "finished runs lost", "studies with a different result", "maximum exit time, s")

# The checkpoint interval is short so that signals also arrive between checkpoints. The empty line tells the parent
# process that the imports have finished.
LAUNCHER_SCRIPT = """
import signal
from topicsound.cli.main import launch
from topicsound.tuning import trainer

signal.signal(signal.SIGINT, signal.default_int_handler)
trainer.CHECKPOINT_INTERVAL_SECONDS = 0.05
print(flush=True)
launch()
"""


class Baseline(NamedTuple):
    """The outcome of an uninterrupted study."""

    seconds_by_subcommand: dict[str, float]
    scores: Any
    """The parsed JSON output of `score`."""


@dataclass
class KillStatistics:
    kill_count: int = 0
    study_count: int = 0
    lost_run_count: int = 0
    mismatch_count: int = 0
    max_exit_seconds: float = 0.0


def build_commands(records_path: Path, study_path: Path) -> dict[str, list[object]]:
    return {
        "prepare": ["prepare", records_path, "-o", study_path],
        "sweep": ["sweep", study_path, "--topics", "4,8,12", "--alpha-sum", 1, "--seeds", 3, "--iterations", 200],
        "score": ["score", study_path, "--json"],
    }


def start_command(command: list[object]) -> subprocess.Popen[bytes]:
    """Start topicsound's command line, and return when its imports have finished."""
    process = subprocess.Popen(
        [sys.executable, "-c", LAUNCHER_SCRIPT, *map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    process.stdout.readline()
    return process


def collect_output(process: subprocess.Popen[bytes]) -> bytes:
    """Wait until `process` exits, and return its standard output. Exit if it failed."""
    output, _ = process.communicate()
    if process.returncode:
        raise SystemExit(f"{process.args[3:]} failed with exit code {process.returncode}.")
    return output


def get_run_modification_times(study_path: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in study_path.glob("runs/*/seed-*.npz")}


def run_baseline_study(records_path: Path, study_path: Path) -> Baseline:
    timings = {
        subcommand: measure_wall_time(collect_output, start_command(command))
        for subcommand, command in build_commands(records_path, study_path).items()
    }
    seconds_by_subcommand = {subcommand: timing.seconds for subcommand, timing in timings.items()}
    return Baseline(seconds_by_subcommand, json.loads(timings["score"].result))


def run_interrupted_studies(
    records_path: Path, work_directory: Path, baseline: Baseline, kill_signal: signal.Signals, min_kills: int
) -> KillStatistics:
    """Interrupt and rerun every command of new studies, until `min_kills` signals have stopped a running command."""
    rng = random.Random(0)
    statistics = KillStatistics()
    while statistics.kill_count < min_kills:
        study_path = work_directory / f"study {statistics.study_count}"
        outputs = {}
        for subcommand, command in build_commands(records_path, study_path).items():
            process = start_command(command)
            time.sleep(rng.uniform(0, baseline.seconds_by_subcommand[subcommand]))
            process.send_signal(kill_signal)
            exit_seconds = measure_wall_time(process.communicate).seconds
            statistics.max_exit_seconds = max(statistics.max_exit_seconds, exit_seconds)
            if process.returncode:
                statistics.kill_count += 1

            # A finished run is lost if the rerun deletes or rewrites its file.
            finished_runs = get_run_modification_times(study_path)
            outputs[subcommand] = collect_output(start_command(command))
            statistics.lost_run_count += len(finished_runs.items() - get_run_modification_times(study_path).items())
        statistics.study_count += 1
        if json.loads(outputs["score"]) != baseline.scores:
            statistics.mismatch_count += 1
    return statistics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50, help="the number of signals that must stop a running command")
    parser.add_argument("--signal", default="SIGKILL", choices=["SIGKILL", "SIGINT"], help="the signal to send")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory_name:
        work_directory = Path(directory_name)
        records_path = work_directory / "papers.parquet"
        generate_demo_records().write_parquet(records_path)
        run_baseline_study(records_path, work_directory / "warm-up")  # excludes JIT compilation from the timings
        baseline = run_baseline_study(records_path, work_directory / "baseline")
        statistics = run_interrupted_studies(
            records_path, work_directory, baseline, signal.Signals[arguments.signal], arguments.kills
        )
    print_header(COLUMNS)
    print_row(
        statistics.kill_count,
        statistics.study_count,
        statistics.lost_run_count,
        statistics.mismatch_count,
        f"{statistics.max_exit_seconds:.1f}",
    )


if __name__ == "__main__":
    main()
