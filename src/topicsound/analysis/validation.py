"""The result of a split-half validation: which of the delivered topics both halves of the documents find."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from topicsound._internal.formatting import format_count
from topicsound._internal.html import render_html_table
from topicsound.analysis.half_matches import HalfMatches, TopicMatches
from topicsound.diagnostics import Diagnostic
from topicsound.evaluation.definitions.coherence import TOP_WORD_COUNT
from topicsound.evaluation.support import MIN_COUNTED_MATCH_SCORE, TopicStatus, TopicSupport
from topicsound.models.fit import Fit

_DISPLAYED_WORD_COUNT = 4
_NOTES = (
    Diagnostic(
        "replication_criterion",
        "A topic is replicated if its match in each half scores at least {min_score}, and those two matches score "
        "above 0 with each other, also without the word on which they agree most. A topic that duplicates another, or "
        "is spread evenly over the documents, matches nothing.",
        severity="info",
        min_score=MIN_COUNTED_MATCH_SCORE,
    ),
    Diagnostic(
        "replication_limits",
        "If a topic is not replicated, samples of half this size do not reliably yield it. It may still be real: a "
        "half can miss a small topic, merge it with a related one, or divide a subject differently. Both halves come "
        "from this corpus, so replication says nothing about other sources or periods.",
        severity="info",
    ),
)


@dataclass(frozen=True)
class TopicValidation:
    """A topic of the delivered model, and its matches in the halves. `prevalence` is its mean proportion."""

    number: int
    name: str | None
    status: TopicStatus | None
    prevalence: float
    top_words: Sequence[str]
    matches: TopicMatches

    def to_row(self) -> dict[str, Any]:
        matches = self.matches
        return {
            "topic": self.number,
            "name": self.name,
            "status": self.status,
            "replicated": matches.is_replicated,
            **{f"half_{number}_score": score for number, score in enumerate(matches.scores, 1)},
            "between_halves_score": matches.between_halves_score,
            "top_words": ", ".join(self.top_words),
            **{f"half_{number}_words": ", ".join(words) for number, words in enumerate(matches.top_words, 1)},
        }

    def format_cells(self) -> list[str]:
        matches = self.matches
        return [
            str(self.number),
            self.status or "-",
            format_replication(matches.is_replicated),
            *(f"{score:.2f}" for score in (*matches.scores, matches.between_halves_score)),
            *(", ".join(words[:_DISPLAYED_WORD_COUNT]) for words in (self.top_words, *matches.top_words)),
        ]


@dataclass(frozen=True, repr=False)
class Validation:
    """The replication of the selected model's topics on two disjoint halves of the documents.

    Attributes
    ----------
    topics
        One `TopicValidation` for each topic, except the parts of a split.
    document_counts
        The number of documents in each half.
    runs_per_half
        The number of runs in each half's consensus, or 1 if each half has a single run.
    omitted_topics
        The numbers of the parts of splits.
    """

    topics: Sequence[TopicValidation]
    document_counts: Sequence[int]
    runs_per_half: int
    omitted_topics: Sequence[int] = ()

    def __repr__(self) -> str:
        return f"Validation({len(self.replicated_topics)} of {len(self.topics)} topics replicated)"

    def _repr_html_(self) -> str:
        return render_html_table(" ".join([self.summary, *self.notes]), *self.text_table)

    @property
    def replicated_topics(self) -> list[int]:
        """The numbers of the topics that both halves find."""
        return [topic.number for topic in self.topics if topic.matches.is_replicated]

    @property
    def replicated_prevalence(self) -> float:
        """The sum of the replicated topics' mean proportions."""
        return sum((topic.prevalence for topic in self.topics if topic.matches.is_replicated), 0.0)

    @property
    def summary(self) -> str:
        """The result in one sentence."""
        topic_count, replicated_count = len(self.topics), len(self.replicated_topics)
        prefix = "Models of two disjoint halves of the documents"
        if replicated_count == 0:
            return f"{prefix} replicate none of the {topic_count:,} topics."
        if replicated_count == topic_count:
            return f"{prefix} replicate all {topic_count:,} topics."
        sentence = (
            f"{prefix} replicate {replicated_count:,} of the {topic_count:,} topics, with "
            f"{self.replicated_prevalence:.0%} of the topic proportions"
        )
        core_results = [topic.matches.is_replicated for topic in self.topics if topic.status == "core"]
        if 0 < len(core_results) < topic_count:
            sentence += f", and {sum(core_results):,} of the {format_count(len(core_results), 'core topic')}"
        return f"{sentence}."

    @property
    def notes(self) -> list[Diagnostic]:
        """The criterion of replication, and what the result does not show."""
        if not self.omitted_topics:
            return list(_NOTES)
        template = "The parts of split topics are not validated, and are not counted: {topics}."
        topics = ", ".join(map(str, self.omitted_topics))
        return [Diagnostic("parts_not_validated", template, severity="info", topics=topics), *_NOTES]

    @property
    def text_table(self) -> tuple[list[str], list[list[str]]]:
        """The header and the rows of a table for display."""
        header = ["topic", "status", "replicated", "half 1", "half 2", "between", "top words", "in half 1", "in half 2"]
        return header, [topic.format_cells() for topic in self.topics]

    def table(self) -> pl.DataFrame:
        """Tabulate the result.

        Returns
        -------
        polars.DataFrame
            One row per topic: whether it is ``replicated``, and the score and the top words of its match in each half.
        """
        rows = [topic.to_row() for topic in self.topics]
        return pl.DataFrame(rows, schema_overrides={"name": pl.String, "status": pl.String})

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON values.

        Returns
        -------
        dict
            The attributes under their own names. "topics" has the rows of `table`.
        """
        return {
            "summary": self.summary,
            "notes": self.notes,
            "replicated_topics": self.replicated_topics,
            "replicated_prevalence": self.replicated_prevalence,
            "document_counts": list(self.document_counts),
            "runs_per_half": self.runs_per_half,
            "topics": [topic.to_row() for topic in self.topics],
        }


def build_validation(fit: Fit, names: Mapping[int, str], support: TopicSupport, matches: HalfMatches) -> Validation:
    topics = [
        TopicValidation(
            number=topic,
            name=names.get(topic),
            status=support.statuses[column],
            prevalence=support.prevalences[column],
            top_words=top_words,
            matches=topic_matches,
        )
        for column, (topic, top_words) in enumerate(zip(fit.topic_numbers, fit.top_words(TOP_WORD_COUNT), strict=True))
        if (topic_matches := matches.topics[column])
    ]
    omitted_topics = [topic for topic, match in zip(fit.topic_numbers, matches.topics, strict=True) if not match]
    return Validation(topics, matches.document_counts, matches.runs_per_half, omitted_topics)


def format_replication(is_replicated: bool) -> str:
    return "yes" if is_replicated else "no"
