"""Simulate the default job, and one default fit, on many cores, from the CPU times of their tasks on one core.

Every thread pool is replaced by one that runs its tasks in turn and records them. Whatever is outside those pools
counts as serial, even if Polars would use several cores for it, and so do the lazy imports. Concurrent tasks queue for
the GIL, whose use is sampled. Contention for memory is not simulated.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from harness import create_parser, load_corpus, print_header, print_row
from numba.core import event
from task_recorder import record_call
from task_schedule import Schedule, Task

import topicsound as ts

DERIVED_DIRECTORIES = ("scores", "consensus", "curation")
LISTED_LOCATION_COUNT = 25


def record_job(study: ts.Study, step_names: list[str]) -> dict[str, Task]:
    with event.install_recorder("numba:compile") as compilations:
        tasks = {name: record_call(getattr(study, name)) for name in step_names}
    if compilations.buffer:
        print("Kernels were compiled during the job, which inflates its times. Run it again.", file=sys.stderr)
    steps = [step for task in tasks.values() for step in task.steps]
    return {**tasks, f"{step_names[0]} to report": Task(steps)}


def record_fit(corpus: ts.Corpus, core_count: int) -> Task:
    model = ts.LDA(50, alpha_sum=1)
    model.replace(iterations=50).fit(model.get_training_corpus(corpus).select(slice(None)), jobs=1)  # loads the kernels
    return record_call(model.fit, corpus, jobs=core_count)


def print_schedules(name: str, tasks: dict[str, Task], core_count: int, *, with_details: bool) -> None:
    for label, task in tasks.items():
        schedule = Schedule(task, core_count)
        utilisation = task.seconds / schedule.seconds / core_count
        print_row(name, label, f"{task.seconds:.2f}", f"{schedule.seconds:.2f}", f"{utilisation:.0%}")
        if with_details and label.endswith("to report"):
            for location, seconds in schedule.lost_seconds.most_common(LISTED_LOCATION_COUNT):
                print(f"{seconds:6.2f} s lost {location}", file=sys.stderr)


def main() -> None:
    parser = create_parser(__doc__, ["wos_archaeology"])
    parser.add_argument("--cores", type=int, default=16)
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--fit-only", action="store_true")
    modes.add_argument("--job-only", action="store_true")
    modes.add_argument("--study", type=Path, help="score and report a copy of this trained study instead")
    parser.add_argument("--details", action="store_true", help="list the code during which the job's cores are idle")
    arguments = parser.parse_args()
    core_count = arguments.cores
    print_header(["corpus", "step", "CPU seconds", f"seconds on {core_count} cores", "utilisation"])
    for name in [arguments.study.name] if arguments.study else arguments.corpora:
        tasks = {}
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory) / "study"
            if arguments.study:
                shutil.copytree(arguments.study, path, ignore=shutil.ignore_patterns(*DERIVED_DIRECTORIES))
                tasks = record_job(ts.Study(path, jobs=core_count), ["score", "report"])
            else:
                corpus = ts.filter_corpus(load_corpus(arguments.corpus_directory, name), generic_words="remove")
                if not arguments.fit_only:
                    tasks = record_job(ts.Study(path, corpus, jobs=core_count), ["sweep", "score", "report"])
                if not arguments.job_only:
                    tasks["one fit"] = record_fit(corpus, core_count)
        print_schedules(name, tasks, core_count, with_details=arguments.details)


if __name__ == "__main__":
    main()
