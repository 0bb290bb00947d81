"""Edits in words, for the terminal and for the report's methods paragraph."""

from collections.abc import Sequence
from typing import Any

from topicsound._internal.formatting import format_count
from topicsound.analysis.curation.state import CurationState
from topicsound.storage import edits
from topicsound.storage.edits import Edit


def describe_edit(edit: Edit, excluded_count: int | None = None) -> str:
    """Describe an edit as a clause in the past tense, whose subject is the analyst."""
    records = "the records" if excluded_count is None else format_count(excluded_count, "record")
    match edit:
        case edits.Merge(merge=topics):
            return f"merged {_format_topics(topics)}"
        case edits.Split(split=topic, into=parts):
            return f"split topic {topic}" + (f" into {_format_topics(parts)}" if parts else "")
        case edits.Drop(drop=topics):
            return f"dropped {_format_topics(topics)}"
        case edits.NameTopic(topic=number, name=name) | edits.NameTheme(theme=number, name=name):
            subject = f"{'topic' if isinstance(edit, edits.NameTopic) else 'theme'} {number}"
            return f'named {subject} "{name}"' if name else f"removed the name of {subject}"
        case edits.Move(move=topics, theme=theme):
            return f"moved {_format_topics(topics)} to theme {theme}"
        case edits.Regroup(themes=count):
            return f"grouped the topics into {format_count(count, 'theme')}"
        case edits.ExcludeIds():
            return f"excluded {records} by id"
        case edits.ExcludeWhere(exclude_where=condition):
            return f"excluded {records} with {condition}"
        case edits.ExcludeTopics(exclude_topics=topics):
            subject = "it" if len(topics) == 1 else "one of those"
            return f"dropped {_format_topics(topics)} and excluded {records} in which {subject} was the largest"


def describe_edits(state: CurationState) -> list[str]:
    return [describe_edit(edit, state.exclusion_counts.get(index)) for index, edit in enumerate(state.edits)]


def describe_curation(state: CurationState) -> list[str]:
    """Write the sentences of the methods paragraph. There are none if the model has no edits and no names."""
    clauses = [
        clause
        for edit, clause in zip(state.edits, describe_edits(state), strict=True)
        if not isinstance(edit, edits.NameTopic | edits.NameTheme | edits.Move)
    ]
    moved_topics = {topic for edit in state.edits if isinstance(edit, edits.Move) for topic in edit.move}
    if moved_topics:
        clauses.append(f"moved {format_count(len(moved_topics), 'topic')} to another theme")
    name_counts = {"topic": len(state.names), "theme": len(state.theme_names.keys() & state.theme_numbers)}
    if named := [format_count(count, kind) for kind, count in name_counts.items() if count]:
        clauses.append(f"named {_join_items(named)}")
    sentences = [f"After training, the analyst {'; '.join(clauses)}."] if clauses else []
    fit = state.topic_fit
    if fit is not state.base_fit:
        sentences.append(
            f"The results cover {format_count(fit.n_topics, 'topic')} and "
            f"{format_count(fit.corpus.kept_record_count, 'record')}."
        )
    if any(isinstance(edit, edits.Drop | edits.ExcludeTopics) for edit in state.edits):
        sentences.append("Each record's proportions were rescaled to sum to 1 without the dropped topics.")
    if state.exclusion_counts:
        sentences.append("The excluded records took part in training and in the selection of the model.")
    return sentences


def _format_topics(topics: Sequence[int]) -> str:
    return f"{'topic' if len(topics) == 1 else 'topics'} {_join_items(topics)}"


def _join_items(items: Sequence[Any]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last
