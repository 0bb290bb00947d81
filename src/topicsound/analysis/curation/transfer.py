"""The transfer of edits from the model that they were made on to another model."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from topicsound.analysis.curation.state import CurationState
from topicsound.analysis.topics import compute_topic_similarities
from topicsound.errors import InputError
from topicsound.storage import edits
from topicsound.storage.edits import Edit

_THEME_EDITS = (edits.Regroup, edits.Move, edits.NameTheme)


def transfer_edits(
    source_edits: Sequence[Edit],
    source: CurationState,
    target: CurationState,
    matches: Mapping[int, int],
    *,
    keeps_themes: bool = False,
) -> list[Edit]:
    """Apply edits to the unedited `source`, and their counterparts to `target`. Return those that lack a counterpart.

    `matches` has the number in `target` of each trained topic of `source` that has a match. The topics keep their
    themes if `keeps_themes`, or if an edit refers to a theme; otherwise only the number of themes is kept.
    """
    numbers = dict(matches)
    keeps_themes |= any(isinstance(edit, edits.Move | edits.NameTheme) for edit in source_edits)
    incomplete_edits = []
    for edit in source_edits:
        try:
            edit = _apply_to_source(edit, source)
            is_complete = (keeps_themes and isinstance(edit, _THEME_EDITS)) or _apply_to_target(edit, target, numbers)
        except InputError:
            is_complete = False
        if not is_complete:
            incomplete_edits.append(edit)
    if keeps_themes:
        with suppress(InputError):  # the source's themes are unavailable, so its edits of them are listed already
            incomplete_edits += _transfer_themes(source, target, numbers)
    return incomplete_edits


def assign_themes(state: CurationState, themes: Mapping[int, int]) -> dict[int, int]:
    """Give each topic that `themes` lacks the theme of the most similar topic that it has."""
    topics = state.topic_numbers
    columns = [column for column, topic in enumerate(topics) if topic in themes]
    nearest = np.array(columns)[compute_topic_similarities(state.topic_fit)[:, columns].argmax(axis=1)]
    return {topic: themes.get(topic, themes[topics[column]]) for topic, column in zip(topics, nearest, strict=True)}


def _apply_to_source(edit: Edit, source: CurationState) -> Edit:
    """Apply the effect on topics alone, since the source may have been trained on other records."""
    if isinstance(edit, edits.ExcludeTopics):
        source.apply_edit(edits.Drop(drop=edit.exclude_topics))
    elif not isinstance(edit, edits.EXCLUSION_CLASSES):
        source.apply_edit(edit)
        return source.edits[-1]
    return edit


def _apply_to_target(edit: Edit, target: CurationState, numbers: dict[int, int]) -> bool:
    """Apply the edit to those of its topics that have a match, update `numbers`, and return whether all have one."""
    topics = edits.list_edited_topics(edit)
    matched = tuple(numbers[topic] for topic in topics if topic in numbers)
    if topics and not matched:
        return False
    if isinstance(edit, edits.Merge):
        numbers[topics[0]] = matched[0]
    if isinstance(edit, edits.Split) and (parts := edit.into):
        free_parts = range(target.next_topic_number, target.next_topic_number + len(parts))
        edit = replace(edit, into=tuple(free_parts) if any(map(target.has_used_number, parts)) else parts)
        target.apply_edit(replace(edit, split=matched[0]))
        numbers.update(zip(parts, edit.into or (), strict=True))
    else:
        target.apply_edit(edits.replace_edited_topics(edit, matched))
    return len(matched) == len(topics)


def _transfer_themes(source: CurationState, target: CurationState, numbers: Mapping[int, int]) -> list[Edit]:
    themes = {numbers[topic]: source.themes[topic] for topic in source.topic_numbers if topic in numbers}
    themes = assign_themes(target, themes) if set(themes).intersection(target.topic_numbers) else {}
    for theme in sorted(set(themes.values())):
        if topics := tuple(topic for topic in themes if themes[topic] == theme != target.themes[topic]):
            target.apply_edit(edits.Move(move=topics, theme=theme))
    unmatched_edits: list[Edit] = []
    for theme, name in source.theme_names.items():
        edit = edits.NameTheme(theme=theme, name=name)
        if theme in themes.values():
            target.apply_edit(edit)
        else:
            unmatched_edits.append(edit)
    return unmatched_edits
