"""The labels of a curated model. An edit changes only those of the topics and themes that it affects."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from topicsound.analysis.curation.state import CurationState
from topicsound.analysis.labels.generation import LABELS_VERSION, generate_labels
from topicsound.storage.records import compute_digest
from topicsound.storage.score_cache import ScoreCache


class Labels(NamedTuple):
    """A string for each topic and each theme, by number."""

    topics: dict[int, str]
    themes: dict[int, str]


def load_labels(state: CurationState, cache: ScoreCache, *, with_names: bool = True) -> Labels:
    """Get the user's names, and generated labels for the rest, in ascending order of number."""
    labels_by_key = state.stored_values.load_inherited_labels()
    original = state.create_unedited_state()
    original_labels = _complete_labels(original, labels_by_key, Labels({}, {}), cache)
    labels_by_key |= index_labels_by_content(original, original_labels)
    names = Labels(state.names, state.theme_names) if with_names else Labels({}, {})
    labels = _complete_labels(state, labels_by_key, names, cache)
    counts = Counter(label.casefold() for level in labels for label in level.values())
    return Labels(_number_repeats(labels.topics, counts, "topic"), _number_repeats(labels.themes, counts, "theme"))


def index_labels_by_content(state: CurationState, labels: Labels) -> dict[str, str]:
    """Index labels by what their topic or theme consists of, which unrelated edits do not change."""
    return {
        key: level_labels[number]
        for keys, level_labels in zip(_compute_content_keys(state), labels, strict=True)
        for number, key in keys.items()
        if number in level_labels
    }


def _compute_content_keys(state: CurationState) -> Labels:
    """For a theme, the parts of a split stand for the topics that they were split from."""
    theme_keys: dict[int, str] = {}
    for theme, topics in state.list_theme_topics().items():
        key = compute_digest(["theme", sorted(state.collect_trained_columns(topics))])
        theme_keys[theme] = compute_digest([key, topics]) if key in theme_keys.values() else key
    return Labels({topic: state.compute_topics_key([topic]) for topic in state.topic_numbers}, theme_keys)


def _complete_labels(
    state: CurationState, labels_by_key: Mapping[str, str], names: Labels, cache: ScoreCache
) -> Labels:
    content_keys = _compute_content_keys(state)
    used_labels = {name.casefold() for level in names for name in level.values()}
    fixed_labels: list[dict[int, str]] = [{}, {}]
    for keys, level_names, level_labels in zip(content_keys, names, fixed_labels, strict=True):
        for column, (number, key) in enumerate(keys.items()):
            if number in level_names:
                level_labels[column] = level_names[number]
            elif key in labels_by_key and labels_by_key[key].casefold() not in used_labels:
                level_labels[column] = labels_by_key[key]
                used_labels.add(labels_by_key[key].casefold())

    def generate_missing_labels() -> tuple[list[str], list[str]]:
        return generate_labels(state.topic_fit, state.theme_fit, np.array(state.theme_indices), *fixed_labels)

    labels = [list(level.values()) for level in fixed_labels]
    if list(map(len, labels)) != list(map(len, content_keys)):
        inputs = [state.run_name, state.base_fit.corpus.metadata_digest, fixed_labels]
        labels = cache.load_or_compute(["labels", LABELS_VERSION, *inputs], generate_missing_labels)
    return Labels(*(dict(zip(keys, level, strict=True)) for keys, level in zip(content_keys, labels, strict=True)))


def _number_repeats(labels: Mapping[int, str], counts: Counter[str], kind: str) -> dict[int, str]:
    """Append the number to each name that the user gave twice."""
    return {
        number: f"{label} ({kind} {number})" if counts[label.casefold()] > 1 else label
        for number, label in labels.items()
    }
