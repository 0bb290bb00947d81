"""The data of the explorer's themes and topics, which ``scripts/data.js`` loads. Its keys are in camel case."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsound.analysis.findings import Findings
from topicsound.analysis.half_matches import TopicMatches
from topicsound.analysis.selected_run import SelectedRun
from topicsound.analysis.topics import TOPIC_COHERENCE_METRIC, TopicSummary
from topicsound.models.fit import top_k_indices
from topicsound.report.analyses import Analyses
from topicsound.report.facts import Fact, list_facts, list_flags
from topicsound.report.prevalence_plots import build_topic_figure, omit_sparse_years
from topicsound.report.topic_words import MATCHED_TOPIC_WORD_COUNT, MatchedTopic

_SUMMARY_WORD_COUNT = 6
_SIMILAR_TOPIC_COUNT = 3

type Item = dict[str, Any]
"""An entry of ``data.topics`` or ``data.themes``."""


def build_theme_items(selected_run: SelectedRun, analyses: Analyses, weight_column: str | None) -> list[Item]:
    items = list(_iterate_items(analyses.theme_findings, analyses.theme_documents, weight_column))
    for index, item in enumerate(items):
        item["topicNumbers"] = np.array(selected_run.topics.numbers)[selected_run.theme_indices == index].tolist()
    return items


def build_topic_items(selected_run: SelectedRun, analyses: Analyses, weight_column: str | None) -> list[Item]:
    topics, similarities = analyses.topics, analyses.similarities
    flagged_topics = selected_run.flagged_topics
    items = list(_iterate_items(analyses.topic_findings, analyses.topic_documents, weight_column))
    for index, (item, topic) in enumerate(zip(items, topics, strict=True)):
        item.update(
            analyses.word_data[index],
            theme=selected_run.themes.numbers[selected_run.theme_indices[index]],
            flags=list_flags(flagged_topics, topic),
            summary=", ".join(topic.top_words[:_SUMMARY_WORD_COUNT]).replace("_", " "),
            statistics=_format_statistics(topic),
            matchedTopics=analyses.matched_topics[index],
            halfMatches=_list_half_matches(topic.half_matches) if topic.half_matches else [],
            similarTopics=[topics[other].number for other in _list_similar_topics(index, similarities[index])],
        )
    return items


def _iterate_items(findings: Findings, documents: Sequence[Item], weight_column: str | None) -> Iterator[Item]:
    """Yield the values that both topics and themes have."""
    level = findings.level
    trends = list(map(omit_sparse_years, findings.trends))
    for index, row in enumerate(findings.indicators.iter_rows(named=True)):
        number, label = level.numbers[index], level.labels[index]
        facts = list_facts(row)
        if (support := level.support.support[index]) is not None:
            facts.append(Fact("support", f"{support:.2f}", "agreement between runs, from 0 to 1"))
        figures = []
        for trend in trends:
            title = f"{level.kind.capitalize()} {number}, {label}: share by {trend.facet.column}"
            figure = build_topic_figure(trend, index, title, weight_column)
            figures.append({"heading": f"Share by {trend.facet.column}", "figure": figure.to_json()})
        yield {
            "number": number,
            "label": label,
            "name": level.names.get(number),
            "prevalence": row["share"],
            "flags": [],
            "facts": facts,
            "figures": figures,
            **documents[index],
        }


def _format_statistics(topic: TopicSummary) -> str:
    sentences = [
        f"It has {topic.token_prevalence:.1%} of the modelled tokens.",
        f"{TOPIC_COHERENCE_METRIC.label}: {topic.coherence:.2f}.",
    ]
    if topic.status:
        sentences.append(f"Status: {topic.status}.")
    if matches := topic.half_matches:
        sentences.append("Replicated." if matches.is_replicated else "Not replicated.")
        sentences.append(f"The halves' topics match each other with a score of {matches.between_halves_score:.2f}.")
    return " ".join(sentences)


def _list_half_matches(matches: TopicMatches) -> list[MatchedTopic]:
    results = [f"score {score:.2f}" if score > 0 else "no match; the most similar topic" for score in matches.scores]
    return [
        MatchedTopic(f"Half {half} ({result})", words[:MATCHED_TOPIC_WORD_COUNT])
        for half, (result, words) in enumerate(zip(results, matches.top_words, strict=True), 1)
    ]


def _list_similar_topics(index: int, similarities: NDArray[np.float64]) -> list[int]:
    candidates = top_k_indices(similarities, _SIMILAR_TOPIC_COUNT + 1).tolist()
    return [other for other in candidates if other != index and similarities[other] > 0][:_SIMILAR_TOPIC_COUNT]
