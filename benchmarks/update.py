"""Measure `update`: the topics that it keeps and adds, and its time against a fresh job on all the records.

"years" adds nber's papers from 2020 to a default study of the earlier ones. "samples" adds a random fifth of a corpus,
and then 500 records alone, which should yield no topic. "subjects" also withholds some labels from the earlier study.
Finished earlier studies are kept in the work directory.
"""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
from harness import create_parser, measure_cli_command, print_header, print_row

import topicsound as ts

CORPORA = ["vispub", "uspto_cpc", "nih_nhlbi", "20newsgroups", "wos_archaeology", "nber"]
COLUMNS = ("earlier study", "added records", "core topics kept", "lowest similarity", "new topics")
FIRST_ADDED_YEAR = 2020
WITHHELD_LABELS = {"20newsgroups": [["sci.space", "rec.motorcycles"], ["sci.crypt", "rec.sport.hockey", "sci.med"]]}
SMALL_BATCH_SIZE = 500
MAX_SAMPLE_SIZE = 10_000


def print_update(name: str, earlier: ts.Study, updated: ts.Study) -> None:
    """A topic is kept if its number, its label and its words are the same."""
    pairs = earlier.compare(updated).filter(pl.col("relation").is_in(["same", "similar"]))
    is_kept = (pl.col("topic") == pl.col("other_topic")) & (pl.col("label") == pl.col("other_label"))
    core_topics = earlier.topics().filter(status="core")["topic"].to_list()
    kept_count = pairs.filter(is_kept, pl.col("topic").is_in(core_topics), relation="same").height
    print_row(
        name,
        f"{updated.corpus.account.records - earlier.corpus.account.records:,}",
        f"{kept_count} of {len(core_topics)}",
        f"{pairs['similarity'].min():.2f}",
        "; ".join(updated.topics().filter("new")["label"]) or "none",
    )


def measure_years(corpus_directory: Path, directory: Path) -> None:
    source_path = corpus_directory / "nber.parquet"
    records = pl.read_parquet(source_path)
    earlier_path, added_path = directory / "nber-earlier.parquet", directory / "nber-added.parquet"
    records.filter(pl.col("year") < FIRST_ADDED_YEAR).write_parquet(earlier_path)
    records.filter(pl.col("year") >= FIRST_ADDED_YEAR).write_parquet(added_path)
    earlier, updated, fresh = (directory / f"nber-{name}" for name in ("earlier", "updated", "fresh"))
    measure_cli_command("run", earlier_path, "-o", earlier)
    for path in (updated, fresh):
        shutil.rmtree(path, ignore_errors=True)
    update_seconds = measure_cli_command("update", earlier, added_path, "-o", updated).seconds
    fresh_seconds = measure_cli_command("run", source_path, "-o", fresh).seconds
    print_update(f"nber before {FIRST_ADDED_YEAR}", ts.Study(earlier), ts.Study(updated))
    print(f"\nUpdate: {update_seconds:.0f} s. Fresh job: {fresh_seconds:.0f} s. Both write a report.\n")


def measure_sample(records: pl.DataFrame, name: str, withheld_labels: list[str], directory: Path) -> None:
    records = records[np.random.default_rng(0).permutation(records.height)[:MAX_SAMPLE_SIZE]]
    added, earlier_records = records[: records.height // 5], records[records.height // 5 :]
    if withheld_labels:
        earlier_records = earlier_records.filter(~pl.col("label").is_in(withheld_labels))
        name += f" without {', '.join(withheld_labels)}"
    earlier = ts.Study(directory / name, ts.read(earlier_records))
    earlier.sweep(topics=round(len(earlier.corpus) ** 0.5 / 3), alpha_sum=1, seeds=4)
    for batch in (added, added[:SMALL_BATCH_SIZE]):
        shutil.rmtree(directory / "updated", ignore_errors=True)
        print_update(name, earlier, earlier.update(batch, directory / "updated"))


def main() -> None:
    parser = create_parser(__doc__, CORPORA)
    parser.add_argument("--parts", nargs="+", default=["samples", "subjects", "years"], help="the parts to run")
    parser.add_argument("--work", type=Path, default=Path("update.studies"), help="the work directory")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print_header(COLUMNS)
    for name in arguments.corpora:
        records = pl.read_parquet(arguments.corpus_directory / f"{name}.parquet")
        if "samples" in arguments.parts:
            measure_sample(records, name, [], arguments.work)
        for labels in WITHHELD_LABELS.get(name, ()) if "subjects" in arguments.parts else ():
            measure_sample(records, name, labels, arguments.work)
    if "years" in arguments.parts:
        measure_years(arguments.corpus_directory, arguments.work)


if __name__ == "__main__":
    main()
