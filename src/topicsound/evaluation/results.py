"""The result of scoring a study."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypedDict

import polars as pl

from topicsound._internal.html import render_html_table
from topicsound.diagnostics import Diagnostic
from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.families import FamilySummary, format_family_table, tabulate_families
from topicsound.evaluation.references import ReferenceSummary
from topicsound.evaluation.table import ScoreTable, format_best_by_metric, format_score_table
from topicsound.models.base import Model
from topicsound.models.labels import format_full_label, format_origin


class GraphSummary(TypedDict):
    """The graphs on which variability was computed."""

    documents: int
    edges_per_node: float
    min_share: float


class Confidence(NamedTuple):
    level: Literal["high", "moderate", "low", "unknown"]
    explanation: str


@dataclass(frozen=True, repr=False)
class Recommendation:
    """The model to use, with the reasons and the warnings.

    Attributes
    ----------
    configuration, seed
        The scores of the recommended configuration, and the seed of its most typical run.
    is_consensus
        Whether the study delivers the consensus of the configuration's runs. Otherwise it delivers the run of `seed`.
    confidence, count_confidence
        The confidence in the delivered topics, and in their number.
    reasons, cautions
        Sentences. Each is a string with a `code`.
    tied
        The other configurations whose score is within two standard errors.
    topics_range
        The smallest and the largest number of topics of the recommended and the tied configurations.
    clear_structure
        False if no configuration has two reproducible topics; None if there is only one seed.
    alone
        The configuration that each metric alone would select.
    """

    configuration: ConfigurationScores
    seed: int
    is_consensus: bool
    reasons: list[Diagnostic]
    cautions: list[Diagnostic]
    tied: list[Model]
    topics_range: tuple[int, int]
    clear_structure: bool | None
    alone: dict[str, Model]
    confidence: Confidence
    count_confidence: Confidence

    def __repr__(self) -> str:
        return f"Recommendation({self.model!r}, {self.origin}, confidence={self.confidence.level!r})"

    def _repr_html_(self) -> str:
        rows = [
            (f"{self.confidence.level} confidence in the topics", self.confidence.explanation),
            (f"{self.count_confidence.level} confidence in their number", self.count_confidence.explanation),
            *(("reason", reason) for reason in self.reasons),
            *(("warning", caution) for caution in self.cautions),
        ]
        return render_html_table(self.headline, (), rows)

    @property
    def origin(self) -> str:
        return format_origin(None if self.is_consensus else self.seed, len(self.configuration.seeds))

    @property
    def headline(self) -> str:
        prefix = "No clear structure. Best available" if self.clear_structure is False else "Recommended"
        return f"{prefix}: {format_full_label(self.model)}, {self.origin}."

    @property
    def model(self) -> Model:
        return self.configuration.model

    def to_dict(self) -> dict[str, Any]:
        """Convert the recommendation to JSON values.

        Returns
        -------
        dict
            The model's hyperparameters, and the attributes under their own names.
        """
        return {
            **self.model.describe(),
            "seed": self.seed,
            "is_consensus": self.is_consensus,
            "confidence": self.confidence.level,
            "confidence_explanation": self.confidence.explanation,
            "count_confidence": self.count_confidence.level,
            "count_confidence_explanation": self.count_confidence.explanation,
            "reasons": self.reasons,
            "cautions": self.cautions,
            "tied": [model.describe() for model in self.tied],
            "topics_range": list(self.topics_range),
            "clear_structure": self.clear_structure,
            "alone": {metric: model.describe() for metric, model in self.alone.items()},
        }


@dataclass(frozen=True, repr=False)
class Scores:
    """The scores of every trained configuration, and the recommendation that follows from them.

    Attributes
    ----------
    settings
        One `ConfigurationScores` for each configuration.
    graph, references
        The sizes of the semantic graphs, and of each reference graph.
    notes
        Diagnostics about the references and about unfinished training.
    families
        The best configuration of each model family, if there are several.
    """

    settings: list[ConfigurationScores]
    recommended: Recommendation
    graph: GraphSummary
    references: list[ReferenceSummary]
    notes: list[str]
    families: list[FamilySummary]

    def __repr__(self) -> str:
        return f"Scores({len(self.settings)} configurations, recommended={self.recommended.model!r})"

    def _repr_html_(self) -> str:
        families = render_html_table("Model families", *self.family_text_table) if self.families else ""
        return render_html_table("Scores", *self.text_table) + families + self.recommended._repr_html_()

    @property
    def family_text_table(self) -> ScoreTable:
        return format_family_table(self.families)

    @property
    def text_table(self) -> ScoreTable:
        return format_score_table(self.settings, self.recommended.model)

    @property
    def best_labels_by_metric(self) -> dict[str, str]:
        return format_best_by_metric(self.settings, self.recommended.alone)

    def table(self) -> pl.DataFrame:
        """Tabulate the scores.

        Returns
        -------
        polars.DataFrame
            One row per configuration, with its hyperparameters and one column per metric. Each reference after the
            first has a column "rgs: NAME".
        """
        rows = [
            result.to_row() | {f"rgs: {name}": score.value for name, score in list(result.rgs_by_reference.items())[1:]}
            for result in self.settings
        ]
        return pl.DataFrame(rows, infer_schema_length=None)

    def family_table(self) -> pl.DataFrame:
        """Tabulate the best configuration of each model family.

        Returns
        -------
        polars.DataFrame
            One row per family, from best to worst, with its agreement, recurrence, coherence, distinct words and
            time. It has no rows unless the study has several families.
        """
        return tabulate_families(self.families)

    def to_dict(self) -> dict[str, Any]:
        """Convert the scores to JSON values.

        Returns
        -------
        dict
            The keys "settings", "families", "recommended", "graph", "references" and "notes".
        """
        return {
            "settings": [result.to_dict() for result in self.settings],
            "families": [summary.to_dict() for summary in self.families],
            "recommended": self.recommended.to_dict(),
            "graph": self.graph,
            "references": self.references,
            "notes": self.notes,
        }
