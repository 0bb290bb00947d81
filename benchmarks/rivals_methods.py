"""The methods that `rivals.py` compares. Each delivers a model in the same form, and caches it in a directory."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from delivered_models import DeliveredModel, deliver_model
from harness import measure_cpu_time
from rivals_inputs import RunInputs
from rivals_peers import PeerTopics, fit_bertopic, fit_gensim_ensemble, fit_nmf, fit_topica_ensemble

DEFAULT_METHOD = "topicsound"

_CLUSTER_FLAGS = "--topics {inputs.topic_count} --models embedding-clusters"
_TABLE_NAMES = DeliveredModel._fields[:3]


class StudyMethod(NamedTuple):
    """A topicsound study. `flags` is a template, in which `inputs` is a `RunInputs`."""

    flags: str = ""

    @property
    def uses_embeddings(self) -> bool:
        return "inputs.embeddings" in self.flags

    def deliver_model(self, inputs: RunInputs, directory: Path) -> DeliveredModel:
        flags = (flag.format(inputs=inputs) for flag in self.flags.split())
        return deliver_model(inputs.records_path, directory, "--random-state", inputs.random_state, *flags)


class PeerMethod(NamedTuple):
    """Another library's model."""

    fit_topics: Callable[[RunInputs], PeerTopics]
    uses_embeddings: bool = False

    def deliver_model(self, inputs: RunInputs, directory: Path) -> DeliveredModel:
        result_path = directory / "result.json"
        if not result_path.exists():
            ids = inputs.corpus.ids  # reads the corpus, which is not timed
            cpu_seconds, topics = measure_cpu_time(self.fit_topics, inputs)
            directory.mkdir(parents=True, exist_ok=True)
            for name, table in zip(_TABLE_NAMES, _build_tables(topics, ids), strict=True):
                table.write_parquet(directory / f"{name}.parquet")
            result_path.write_text(json.dumps({"cpu_seconds": cpu_seconds}))
        tables = (pl.read_parquet(directory / f"{name}.parquet") for name in _TABLE_NAMES)
        return DeliveredModel(*tables, None, json.loads(result_path.read_text())["cpu_seconds"])


METHODS = {
    DEFAULT_METHOD: StudyMethod(),
    "topicsound-nmf": StudyMethod("--topics {inputs.topic_count} --models nmf"),
    "topicsound-lsa": StudyMethod(_CLUSTER_FLAGS),
    "topicsound-minilm": StudyMethod(_CLUSTER_FLAGS + " --document-embeddings {inputs.embeddings.path}"),
    "bertopic-probabilities": PeerMethod(partial(fit_bertopic, uses_probabilities=True), uses_embeddings=True),
    "bertopic-approximate": PeerMethod(partial(fit_bertopic, uses_probabilities=False), uses_embeddings=True),
    "topica-ensemble": PeerMethod(fit_topica_ensemble),
    "gensim-ensemble": PeerMethod(fit_gensim_ensemble),
    "sklearn-nmf": PeerMethod(partial(fit_nmf, init="nndsvda")),
    "sklearn-nmf-random": PeerMethod(partial(fit_nmf, init="random")),
}


def deliver_method_model(name: str, inputs: RunInputs) -> DeliveredModel:
    """Run the method `name` beside its records, unless it is cached. The CPU time includes any encoding."""
    method = METHODS[name]
    encoding_seconds = inputs.embeddings.cpu_seconds if method.uses_embeddings else 0
    model = method.deliver_model(inputs, inputs.records_path.with_name(f"{name}-{inputs.random_state}"))
    return model._replace(cpu_seconds=model.cpu_seconds + encoding_seconds)


def _build_tables(topics: PeerTopics, ids: list[str]) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Build the tables that topicsound would export."""
    columns = [f"topic_{index}" for index in range(len(topics.topic_word))]
    doc_topic = pl.DataFrame(_normalize_rows(topics.doc_topic), columns, orient="row")
    topic_word = pl.DataFrame(_normalize_rows(topics.topic_word), columns, orient="col")
    topic_table = pl.DataFrame({"topic": range(len(columns))})
    if topics.is_core is not None:
        topic_table = topic_table.with_columns(status=np.where(topics.is_core, "core", "unstable"))
    return (
        doc_topic.insert_column(0, pl.Series("id", ids)),
        topic_word.insert_column(0, pl.Series("word", topics.vocabulary)),
        topic_table,
    )


def _normalize_rows(weights: np.ndarray) -> np.ndarray:
    """Scale each row to sum to 1. A row of zeros becomes uniform."""
    weights = np.where(weights.any(axis=1, keepdims=True), weights, 1).astype(np.float64)
    return weights / weights.sum(axis=1, keepdims=True)
