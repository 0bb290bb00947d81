"""Time the default job, from the file to the report, against an earlier release and a script of other packages.

The script scores the configurations and seeds that the default search trained, with 1,000 iterations.
Every job uses all cores.
"""

import json
import tempfile
from itertools import batched
from pathlib import Path

import numpy as np
import polars as pl
from delivered_models import DeliveredModel, compute_recurrences, deliver_model
from harness import create_parser, format_speed_up, measure_cli_command, measure_python_process, print_header, print_row
from inputs import write_export
from replication import CorpusScorer

import topicsound as ts
from topicsound.exporters.parts import GRAPH_PARTS

PEER_SCRIPT = Path(__file__).with_name("peer_job.py")
PEER_ITERATIONS = 1000


def run_peer_script(records_path: Path, directory: Path, study_path: Path, n_topics: int) -> list[DeliveredModel]:
    """Score the study's configurations with the script, and load its runs with `n_topics` topics."""
    results = ts.Study(study_path).score().settings
    directory.mkdir()
    grid = [f"{result.model.n_topics}:{result.model.alpha_sum}:{len(result.seeds)}" for result in results]
    seconds = measure_python_process(PEER_SCRIPT, records_path, directory, PEER_ITERATIONS, *grid).seconds
    labels = json.loads((directory / "labels.json").read_text())
    models = []
    for path in sorted(directory.glob(f"{n_topics}-*.npz")):
        with np.load(path) as matrices:
            doc_topic = pl.DataFrame(matrices["doc_topic"]).insert_column(0, pl.Series("id", labels["ids"]))
            topic_word = pl.DataFrame(matrices["topic_word"].T).insert_column(0, pl.Series("word", labels["words"]))
        topics = pl.DataFrame({"topic": range(n_topics)})
        models.append(DeliveredModel(doc_topic, topic_word, topics, None, np.nan, seconds))
    return models


def compare_jobs(records_path: Path, work_directory: Path, baseline: Path | None) -> None:
    """Recurrence is between two default studies with different random states, or between pairs of the script's runs."""
    columns = ["job", "topics", "s", "slowdown", "RGS", "recurrence"]
    print_header(columns, packages=["tomotopy", "gensim"])
    scorer = CorpusScorer(records_path)
    warm_up_path = work_directory / "warm-up.parquet"  # large enough to compile the kernels of several cores
    pl.read_parquet(records_path).head(3000).write_parquet(warm_up_path)
    for index, source in enumerate({None, baseline}):
        flags = "--topics", 10, "--seeds", 3, "--iterations", 60
        deliver_model(warm_up_path, work_directory / f"warm-up-{index}", *flags, source=source, jobs=None)
    models = [
        deliver_model(records_path, work_directory / f"state-{state}", "--random-state", state, jobs=None)
        for state in range(2)
    ]

    def print_job(label: str, job_models: list[DeliveredModel]) -> None:
        pairs = list(batched(job_models, 2, strict=False)) if len(job_models) > 1 else []
        recurrences = [np.concatenate(compute_recurrences(*pair)).mean() for pair in pairs if len(pair) == 2]
        print_row(
            label,
            len(job_models[0].topics),
            f"{job_models[0].seconds:.0f}",
            format_speed_up(models[0].seconds, job_models[0].seconds),
            f"{np.mean(list(map(scorer.compute_rgs, job_models))):.3f}",
            f"{np.mean(recurrences):.2f}" if recurrences else "",
        )

    print_job("default", models)
    if baseline:
        print_job("baseline", [deliver_model(records_path, work_directory / "baseline", source=baseline, jobs=None)])
    study_path = work_directory / "state-0" / "study"
    print_job("script", run_peer_script(records_path, work_directory / "script", study_path, len(models[0].topics)))


def time_large_job(source_path: Path, work_directory: Path, record_count: int) -> None:
    """Time the default job and export on records that are composed from the abstracts at `source_path`."""
    print_header(["records", "command", "s", "peak GB"])
    records_path = write_export(source_path, record_count, "long", work_directory / "records.csv")
    study_path = work_directory / "study"
    export_command = ("export", study_path, "-o", work_directory / "tables")
    commands = {
        "run": ("run", records_path, "-o", study_path),
        "export": export_command,
        "export of the graphs": (*export_command, "--only", ",".join(GRAPH_PARTS)),
    }
    for label, command in commands.items():
        usage = measure_cli_command(*command)
        print_row(f"{record_count:,}", label, f"{usage.seconds:.0f}", f"{usage.peak_gigabytes:.1f}")


def main() -> None:
    parser = create_parser(__doc__, ["wos_archaeology"])
    parser.add_argument("--baseline", type=Path, help="the src directory of an earlier release")
    arguments = parser.parse_args()
    for name in arguments.corpora:
        with tempfile.TemporaryDirectory() as directory:
            compare_jobs(arguments.corpus_directory / f"{name}.parquet", Path(directory), arguments.baseline)


if __name__ == "__main__":
    main()
