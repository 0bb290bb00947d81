"""Time every feature as a Python call and as a command, and against the fastest peer where there is one.

The records are composed of real abstracts. A cell gives the seconds of the Python call, those of the command, and the
speed-up of the call over the peer. Steps with a peer run on one core, as the peers do, and the others on all cores.
"""

import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import polars as pl
from harness import create_parser, print_header, print_row
from inputs import MAX_WORDS_BY_LENGTH, write_export
from step_peers import time_steps_with_peers
from step_study import time_study_steps
from step_timer import StepTimer

SOURCE_FILE = "wos_archaeology.parquet"
DEFAULT_SIZES = (500, 20_000)

_WARM_UP_RECORD_COUNTS = (300, 1500)  # small and large corpora use different kernels
_NEW_RECORD_FRACTION = 0.1
_ITERATIONS = 50


def time_all_steps(source_path: Path, record_count: int, length: str, *, is_warm_up: bool = False) -> StepTimer:
    """Time every step on `record_count` records. A warm-up has minimal training, and runs no command."""
    with tempfile.TemporaryDirectory() as directory:
        timer = StepTimer(Path(directory), iterations=2 if is_warm_up else _ITERATIONS, is_warm_up=is_warm_up)
        new_record_count = round(_NEW_RECORD_FRACTION * record_count)
        records = pl.read_csv(write_export(source_path, record_count + new_record_count, length, timer.records_path))
        records.head(record_count).write_csv(timer.records_path)
        records.tail(new_record_count).write_csv(timer.new_records_path)
        time_steps_with_peers(timer)
        time_study_steps(timer)
    return timer


def print_step_table(
    corpus_directory: Path, sizes: Sequence[int] = DEFAULT_SIZES, lengths: Sequence[str] = ("long",)
) -> None:
    """Print one Markdown table, with a row for each step and a column for each combination of `sizes` and `lengths`."""
    warnings.simplefilter("ignore")
    source_path = corpus_directory / SOURCE_FILE
    for record_count in _WARM_UP_RECORD_COUNTS:  # excludes imports and JIT compilation
        time_all_steps(source_path, record_count, "long", is_warm_up=True)
    timers = {f"{size:,} {length}": time_all_steps(source_path, size, length) for size in sizes for length in lengths}
    print_header(["Step", "Peer", *timers], packages=["tomotopy", "gensim", "pandas", "pyLDAvis"])
    for step in next(iter(timers.values())).cells:
        print_row(*step, *(timer.cells[step] for timer in timers.values()))


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=DEFAULT_SIZES, help="the numbers of records")
    parser.add_argument("--lengths", nargs="+", default=["long"], choices=MAX_WORDS_BY_LENGTH, help="their lengths")
    arguments = parser.parse_args()
    print_step_table(arguments.corpus_directory, arguments.sizes, arguments.lengths)


if __name__ == "__main__":
    main()
