"""Run studies through the command line, and load the models that they export. Any release can be measured this way."""

import json
import math
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from topicsound.metrics.reproducibility import find_distinct_topics, match_directions


class DeliveredModel(NamedTuple):
    doc_topic: pl.DataFrame
    topic_word: pl.DataFrame
    topics: pl.DataFrame
    alpha_sum: float | None
    """None for a model that is not topicsound's LDA."""
    cpu_seconds: float
    """The CPU time of `topicsound run`, from the file to the report."""
    seconds: float = math.nan
    """Its wall time."""

    @property
    def is_core(self) -> np.ndarray:
        return (self.topics["status"] == "core").to_numpy()

    def get_proportions(self, ids: list[str] | None = None) -> np.ndarray:
        table = self.doc_topic
        if ids is not None:
            table = pl.DataFrame({"id": ids}).join(table, "id", maintain_order="left")
        return table.drop("id").to_numpy()


def deliver_model(
    records_path: Path, directory: Path, *flags: object, source: Path | None = None, jobs: int | None = 1
) -> DeliveredModel:
    """Run and export a study in `directory`, unless it is there. `source` is the src directory of another release."""
    result_path = directory / "result.json"
    if not result_path.exists():
        environment = os.environ | ({"PYTHONPATH": str(source)} if source else {})

        def run_command(*arguments: object) -> bytes:
            command = [
                sys.executable,
                "-m",
                "topicsound",
                *map(str, arguments),
                *(["--jobs", str(jobs)] if jobs else []),
            ]
            return subprocess.run(command, env=environment, check=True, capture_output=True).stdout

        start = os.times()
        output = run_command("run", records_path, "-o", directory / "study", "--json", *flags)
        end = os.times()
        parts = "doc_topic,topic_word,topics"
        run_command("export", directory / "study", "-o", directory / "tables", "--format", "parquet", "--only", parts)
        cpu_seconds = end.children_user + end.children_system - start.children_user - start.children_system
        result_path.write_text(
            json.dumps({**json.loads(output), "cpu_seconds": cpu_seconds, "seconds": end.elapsed - start.elapsed})
        )
    result = json.loads(result_path.read_text())
    tables = (pl.read_parquet(directory / "tables" / f"{name}.parquet") for name in DeliveredModel._fields[:3])
    return DeliveredModel(*tables, result["recommended"].get("alpha_sum"), result["cpu_seconds"], result["seconds"])


def compute_recurrences(first: DeliveredModel, second: DeliveredModel, *, by_words: bool = False) -> list[np.ndarray]:
    """Score each topic's one-to-one match in the other model, on the words that both vocabularies have.

    As for reproducible topics, a duplicate or background topic matches nothing, unless `by_words`.
    """
    words = first.topic_word.select("word").join(second.topic_word.select("word"), "word")
    directions = []
    for model in first, second:
        weights = words.join(model.topic_word, "word", maintain_order="left").drop("word").to_numpy().T
        topics = find_distinct_topics(model.get_proportions(), weights / weights.sum(axis=1, keepdims=True))
        directions.append(topics.directions if by_words else topics.distinct_directions)
    return list(match_directions(*directions))
