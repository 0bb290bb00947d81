"""The table of scores as text, for the terminal, notebooks and the report."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.registry import METRICS
from topicsound.models.base import Model
from topicsound.models.labels import format_configuration_label, format_series_label


class ScoreTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    recommended_index: int


def format_score_table(results: Sequence[ConfigurationScores], recommended_model: Model) -> ScoreTable:
    """Format the metrics that have a short label. Those without values, or without comparable ones, are omitted."""
    has_equal_seed_counts = len({len(result.seeds) for result in results if len(result.seeds) > 1}) <= 1
    models = [result.model for result in results]
    columns = {
        spec.short_label: spec
        for spec in METRICS.values()
        if spec.short_label
        and (has_equal_seed_counts or not spec.depends_on_seed_count)
        and any(result.has_score(spec.name) for result in results)
    }
    rows = [
        [
            str(result.model.n_topics),
            format_series_label(result.model, models),
            str(len(result.seeds)),
            *(
                format(result[spec.name], spec.format) if result.has_score(spec.name) else "-"
                for spec in columns.values()
            ),
        ]
        for result in results
    ]
    return ScoreTable(["topics", "configuration", "seeds", *columns], rows, models.index(recommended_model))


def format_best_by_metric(results: Sequence[ConfigurationScores], best_models: Mapping[str, Model]) -> dict[str, str]:
    """Label the best configuration of each metric that has a short label."""
    models = [result.model for result in results]
    return {
        label: format_configuration_label(model, models)
        for name, model in best_models.items()
        if (label := METRICS[name].short_label)
    }
