"""Time `topicsound prepare` against the same steps with gensim and simplemma, each in a separate process.

A run on every tenth record shows how time and memory scale.
"""

import tempfile
from pathlib import Path

import polars as pl
from harness import (
    ProcessUsage,
    create_parser,
    format_speed_up,
    measure_cli_command,
    measure_python_process,
    print_header,
    print_row,
)

PEER_SCRIPT = Path(__file__).with_name("prepare_peer.py")
COLUMNS = ("corpus", "s", "GB", "gensim, s", "gensim, GB", "speed-up", "10% sample, s", "10% sample, GB")


def measure_preparation(records_path: Path) -> ProcessUsage:
    with tempfile.TemporaryDirectory() as study_path:
        return measure_cli_command("prepare", records_path, "-o", study_path, "--text", "text")


def format_usage(usage: ProcessUsage) -> list[str]:
    return [f"{usage.seconds:.1f}", f"{usage.peak_gigabytes:.1f}"]


def main() -> None:
    arguments = create_parser(__doc__, ["arxiv_cs", "wos_archaeology", "uspto_cpc"]).parse_args()
    print_header(COLUMNS, packages=["gensim", "simplemma"])
    for corpus_name in arguments.corpora:
        records_path = arguments.corpus_directory / f"{corpus_name}.parquet"
        with tempfile.TemporaryDirectory() as work_directory:
            sample_path = Path(work_directory, "sample.parquet")
            pl.scan_parquet(records_path).gather_every(10).sink_parquet(sample_path)
            measure_preparation(sample_path)  # excludes JIT compilation from the timings
            sample_usage = measure_preparation(sample_path)
        usage = measure_preparation(records_path)
        peer_usage = measure_python_process(PEER_SCRIPT, records_path)
        print_row(
            corpus_name,
            *format_usage(usage),
            *format_usage(peer_usage),
            format_speed_up(usage.seconds, peer_usage.seconds),
            *format_usage(sample_usage),
        )


if __name__ == "__main__":
    main()
