"""The comparison of model families, by the best configuration of each."""

import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.delivery import DeliveredModel, get_default_seed
from topicsound.evaluation.selection import select_family_leaders
from topicsound.evaluation.table import ScoreTable
from topicsound.models.labels import format_family_label
from topicsound.storage.store import Store


class FamilySummary(NamedTuple):
    """The best configuration of one family. An undefined or unknown value is None.

    `rgs`, `recurrence`, `c_npmi` and `topic_diversity` are means over the single runs.
    """

    family: str
    n_topics: int
    seeds: int
    selection_score: float | None
    rgs: float | None
    recurrence: float | None
    """The fraction of a run's topics that another run reproduces."""
    core_topics: int | None
    """Of the model that the configuration delivers."""
    c_npmi: float | None
    topic_diversity: float | None
    cpu_seconds: float | None
    """The time of training the configuration's runs, and of embedding the documents with a sentence-transformer."""

    def to_dict(self) -> dict[str, Any]:
        """Omit the time, so that a study's scores are the same on every machine."""
        return {name: value for name, value in self._asdict().items() if name != "cpu_seconds"}


class _Column(NamedTuple):
    header: str
    format: str
    dtype: type[pl.DataType] = pl.Float64


_COLUMNS = {
    "family": _Column("family", "", pl.String),
    "n_topics": _Column("topics", "d", pl.Int64),
    "seeds": _Column("seeds", "d", pl.Int64),
    "selection_score": _Column("score", ".1f"),
    "rgs": _Column("RGS", ".3f"),
    "recurrence": _Column("recurrence", ".2f"),
    "core_topics": _Column("core topics", "d", pl.Int64),
    "c_npmi": _Column("c_npmi", ".3f"),
    "topic_diversity": _Column("distinct words", ".0%"),
    "cpu_seconds": _Column("CPU s", ",.1f"),
}


def compare_families(store: Store, results: Sequence[ConfigurationScores]) -> list[FamilySummary]:
    """Summarise each family, from best to worst. The list is empty unless there are several."""
    leaders = select_family_leaders(results)
    return [_summarize_family(store, leader) for leader in leaders] if len(leaders) > 1 else []


def _summarize_family(store: Store, result: ConfigurationScores) -> FamilySummary:
    model = result.model
    record = store.get_configuration(model)
    recurrence = core_count = cpu_seconds = None
    if result.has_score("reproducible_topics"):
        recurrence = result.get_score("reproducible_topics") / model.n_topics
        core_count = DeliveredModel(store, record, get_default_seed(result)).support.count_topics("core")
    timings = (store.runs.load_training_seconds(record.format_run_name(seed)) for seed in result.seeds)
    if run_seconds := [seconds for seconds in timings if seconds is not None]:
        # The median excludes the compilation and the imports in a process's first run.
        cpu_seconds = statistics.median_low(run_seconds) * len(result.seeds)
        cpu_seconds += store.embeddings.documents.load_encoding_seconds(model.loaded_embeddings)
    return FamilySummary(
        family=format_family_label(model),
        n_topics=model.n_topics,
        seeds=len(result.seeds),
        selection_score=result["selection_score"],
        rgs=result["rgs"],
        recurrence=recurrence,
        core_topics=core_count,
        c_npmi=result["c_npmi"],
        topic_diversity=result["topic_diversity"],
        cpu_seconds=cpu_seconds,
    )


def tabulate_families(families: Sequence[FamilySummary]) -> pl.DataFrame:
    return pl.DataFrame(families, {name: column.dtype for name, column in _COLUMNS.items()}, orient="row")


def format_family_table(families: Sequence[FamilySummary]) -> ScoreTable:
    """Format the columns that have any value. The first row is the recommended configuration."""
    columns = {
        name: column
        for name, column in _COLUMNS.items()
        if any(getattr(summary, name) is not None for summary in families)
    }
    rows = [
        ["-" if values[name] is None else format(values[name], column.format) for name, column in columns.items()]
        for values in (summary._asdict() for summary in families)
    ]
    return ScoreTable([column.header for column in columns.values()], rows, 0)
