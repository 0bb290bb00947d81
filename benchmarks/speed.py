"""Time the whole job, the sampler and every step against their peers. Each part prints one Markdown table."""

import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from harness import create_parser, measure_cli_command, print_header, print_row
from inputs import write_export
lazy import default_job
lazy import sampler

SOURCE_FILE = "wos_archaeology.parquet"

type Part = Callable[[Namespace, Path], None]


def time_default_job(arguments: Namespace, work_directory: Path) -> None:
    default_job.compare_jobs(arguments.corpus_directory / SOURCE_FILE, work_directory, arguments.baseline)


def time_large_job(arguments: Namespace, work_directory: Path) -> None:
    default_job.time_large_job(arguments.corpus_directory / SOURCE_FILE, work_directory, arguments.large_size)


def time_cold_start(arguments: Namespace, work_directory: Path) -> None:
    print_header(["command", "s"])
    records_path = write_export(arguments.corpus_directory / SOURCE_FILE, 500, "long", work_directory / "small.csv")
    os.environ["NUMBA_CACHE_DIR"] = str(work_directory / "numba_cache")
    for cache_state in ("cold", "warm"):
        seconds = measure_cli_command("run", records_path, "-o", work_directory / cache_state).seconds
        print_row(f"run on 500 records, {cache_state} JIT cache", f"{seconds:.1f}")
    del os.environ["NUMBA_CACHE_DIR"]
    for command in (["status", work_directory / "warm"], ["--help"]):
        print_row(command[0], f"{measure_cli_command(*command).seconds:.2f}")


def time_sampler(arguments: Namespace, _work_directory: Path) -> None:
    sampler.compare_on_one_core(arguments.corpus_directory, sampler.DEFAULT_CORPORA, (20, 100), list(sampler.PEERS))


def time_many_topics(arguments: Namespace, _work_directory: Path) -> None:
    sampler.compare_time_to_likelihood(arguments.corpus_directory, sampler.DEFAULT_CORPORA, (300, 500), ["MALLET"])


def time_all_cores(arguments: Namespace, _work_directory: Path) -> None:
    sampler.compare_on_all_cores(arguments.corpus_directory, sampler.DEFAULT_CORPORA, 50, ["tomotopy", "MALLET"])


def create_script_part(file_name: str, *flags: str) -> Part:
    """Create a part that runs another script of this directory."""

    def run_script(arguments: Namespace, _work_directory: Path) -> None:
        script_path = Path(__file__).with_name(file_name)
        subprocess.run([sys.executable, script_path, arguments.corpus_directory, *flags], check=True)

    return run_script


PARTS: dict[str, Part] = {
    "job": time_default_job,
    "large": time_large_job,
    "cold": time_cold_start,
    "sampler": time_sampler,
    "race": time_many_topics,
    "cores": time_all_cores,
    "simulation": create_script_part("core_simulation.py"),
    "steps": create_script_part("steps.py"),
    "neural": create_script_part("neural_scaling.py", "--parts", "epochs", "--lengths", "long"),
    "prepare": create_script_part("prepare.py"),
    "inference": create_script_part("inference.py"),
    "graphs": create_script_part("graphs.py"),
    "nmf": create_script_part("nmf.py", "--corpora", "vispub", "uspto_cpc"),
}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=PARTS, help="the parts to run")
    parser.add_argument("--baseline", type=Path, help="the src directory of an earlier release, for `job`")
    parser.add_argument("--large-size", type=int, default=200_000, help="the number of records of `large`")
    parser.add_argument("--keep", type=Path, help="a directory in which the parts' studies are kept")
    arguments = parser.parse_args()
    for part in arguments.parts:
        with tempfile.TemporaryDirectory(prefix=f"{part}-", dir=arguments.keep, delete=not arguments.keep) as directory:
            PARTS[part](arguments, Path(directory))
        print(flush=True)


if __name__ == "__main__":
    main()
