"""The names that users give to topics.

A topic number is meaningful only within one run, so each row of names.csv states its run. When another run is
selected, each name is transferred to the matching topic of that run, and the original rows are kept.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topicsound.analysis.topics import compute_topic_similarities
from topicsound.diagnostics import Diagnostic
from topicsound.errors import InputError
from topicsound.io.write_errors import WriteDeniedError
from topicsound.metrics.matching import solve_assignment
from topicsound.models.base import MAX_TOPICS
from topicsound.models.fit import Fit
from topicsound.storage.edits import MAX_NAME_LENGTH
from topicsound.storage.state import CURATION_FILE
from topicsound.storage.store import Store, check_study_writable
from topicsound.storage.topic_names import ShownRun, TopicNameFiles, TopicNameRow, TopicNameTable
from topicsound.validation import validate_integer

_UNCONDITIONAL_MATCH_COSINE = 0.8
# A weaker match requires a margin over the runner-up. Both halves of a split topic resemble it, so neither has one.
_MIN_MATCH_SIMILARITY = 0.5
_MIN_MATCH_MARGIN = 0.25
_COMPARED_TOP_WORD_COUNT = 15
_MIN_OVERLAP_DENOMINATOR = 6


@dataclass(frozen=True, eq=False)
class TopicNames:
    """The names of one run's topics, and the state of the files that they were resolved from.

    Attributes
    ----------
    unmatched_names
        The names of other runs' topics that have no match in this run.
    table
        The contents of names.csv, with a run in every row.
    is_table_stale
        Whether the file lacks a row for a topic of this run, or has a row without a run.
    shown_run
        The contents of shown.json once this run has been shown.
    """

    names_by_topic: dict[int, str]
    unmatched_names: list[str]
    table: TopicNameTable
    is_table_stale: bool
    shown_run: ShownRun


def load_topic_names(store: Store, run_name: str, fit: Fit) -> TopicNames:
    """Resolve the names of a run's topics. Its own rows take precedence over transferred names, even if blank."""
    files = TopicNameFiles(store.path)
    table = files.load_table()
    rows_without_run = [row for row in table.list_rows() if row.run_name is None]
    row_keys = [row.key for row in rows_without_run if row.name is not None]
    last_shown = files.load_shown_run() or ShownRun(run_name, {})
    # Rows without a run refer to the run last shown, unless a spreadsheet has saved an earlier file again.
    assignments = last_shown.run_names_by_row
    implied_run_name = next((assignments[key] for key in row_keys if key in assignments), last_shown.run_name)
    table = table.fill_run_name(implied_run_name)

    rows = table.list_rows()
    listed_topics = {row.topic for row in rows if row.run_name == run_name}
    named_rows_by_run: dict[str, list[TopicNameRow]] = {run_name: []}
    for row in rows:
        if row.name is not None:
            named_rows_by_run.setdefault(row.run_name or implied_run_name, []).append(row)

    names_by_topic = _collect_names(named_rows_by_run.pop(run_name), fit.topic_numbers, files.table_path)
    unmatched_names = []
    for source_run_name, source_rows in named_rows_by_run.items():
        source = _load_source_run(store, source_run_name, source_rows, files.table_path)
        source_topics = source.topic_numbers if source else range(MAX_TOPICS)
        source_names = _collect_names(source_rows, source_topics, files.table_path)
        matches = match_topics(source, fit) if source else _match_by_top_words(source_rows, fit)
        for source_topic, topic in matches.items():
            if source_topic in source_names and topic not in listed_topics:
                names_by_topic.setdefault(topic, source_names[source_topic])
        unmatched_names += [name for source_topic, name in source_names.items() if source_topic not in matches]

    return TopicNames(
        names_by_topic=dict(sorted(names_by_topic.items())),
        unmatched_names=[name for name in dict.fromkeys(unmatched_names) if name not in names_by_topic.values()],
        table=table,
        is_table_stale=bool(rows_without_run) or not listed_topics.issuperset(fit.topic_numbers),
        shown_run=ShownRun(run_name, assignments | dict.fromkeys(row_keys, implied_run_name)),
    )


def save_topic_names(store: Store, names: TopicNames, fit: Fit, changes: Mapping[int, str | None]) -> None:
    """Apply `changes`, and record the run as shown. names.csv is rewritten only if it is stale or a name changes.

    Unless a name changes, a read-only study or a locked file is no error: the stale rows resolve to the same names.
    """
    names_by_topic = dict(names.names_by_topic)
    for topic, name in changes.items():
        names_by_topic[validate_integer("names", topic, 0, fit.topic_numbers[-1])] = _normalize_name(name, topic)
    files = TopicNameFiles(store.path)

    def save_table() -> None:
        top_words = dict(zip(fit.topic_numbers, fit.top_words(), strict=True))
        files.save_table(names.table.replace_run(names.shown_run.run_name, names_by_topic, top_words))

    if any(name != names.names_by_topic.get(topic, "") for topic, name in names_by_topic.items()):
        check_study_writable(store.path, "Naming topics")
        save_table()
    elif changes or names.is_table_stale:
        with suppress(WriteDeniedError):
            save_table()
    with suppress(WriteDeniedError):
        files.save_shown_run(names.shown_run)


def diagnose_unmatched_names(names: TopicNames) -> list[Diagnostic]:
    if not names.unmatched_names:
        return []
    template = "These names belong to topics of another run, and match no topic of the selected run: {names}."
    return [Diagnostic("unmatched_topic_names", template, names="; ".join(names.unmatched_names))]


def _load_source_run(store: Store, run_name: str, rows: Sequence[TopicNameRow], table_path: Path) -> Fit | None:
    """Load the run that `rows` refer to. Return None if it is another study's run and the rows have top words."""
    try:
        return store.load_fit(run_name)
    except KeyError:
        if any(row.top_words for row in rows):
            return None
        raise InputError(
            f"{table_path} names topics of the run {run_name[:80]!r}, which is not in this study. "
            "Correct or delete those rows."
        ) from None


def _collect_names(rows: Sequence[TopicNameRow], topics: Sequence[int], table_path: Path) -> dict[int, str]:
    """Validate the named rows of one run, and return the names by topic."""
    names: dict[int, str] = {}
    for row in rows:
        if row.topic not in topics:
            raise InputError(
                f"{table_path} names topic {row.topic}; expected a trained topic, from 0 to {topics[-1]}. "
                f"Name the parts of a split in {CURATION_FILE}."
            )
        name = _normalize_name(row.name, row.topic)
        if names.setdefault(row.topic, name) != name:
            raise InputError(f"{table_path} has two names for topic {row.topic}. Delete one of its rows.")
    return names


def _normalize_name(name: str | None, topic: int) -> str:
    normalized = " ".join(str(name or "").split())
    if len(normalized) > MAX_NAME_LENGTH:
        raise InputError(
            f"The name of topic {topic} has {len(normalized):,} characters; expected at most {MAX_NAME_LENGTH}."
        )
    return normalized


def match_topics(source: Fit, target: Fit) -> dict[int, int]:
    """Map the topics of `source` that have a match in `target` to the number of that match."""
    matches = _find_unambiguous_matches(compute_topic_similarities(source, target), _UNCONDITIONAL_MATCH_COSINE)
    return {source.topic_numbers[row]: target.topic_numbers[column] for row, column in matches.items()}


def _match_by_top_words(rows: Sequence[TopicNameRow], target: Fit) -> dict[int, int]:
    """Match topics by the fraction of their listed words that are top words of a topic of `target`.

    Words outside the target's vocabulary are ignored.
    """
    vocabulary = set(target.vocabulary)
    source_word_sets = [vocabulary.intersection(re.findall(r"[^,;\s]+", row.top_words or "")) for row in rows]
    target_word_sets = [set(words) for words in target.top_words(_COMPARED_TOP_WORD_COUNT)]
    overlaps = [
        [len(words & target_words) / max(_MIN_OVERLAP_DENOMINATOR, len(words)) for target_words in target_word_sets]
        for words in source_word_sets
    ]
    matches = _find_unambiguous_matches(np.array(overlaps), unconditional_similarity=np.inf)
    return {rows[index].topic: target.topic_numbers[column] for index, column in matches.items()}


def _find_unambiguous_matches(similarities: NDArray[np.float64], unconditional_similarity: float) -> dict[int, int]:
    """Match rows to columns one to one. Below `unconditional_similarity`, a pair needs a margin over the runner-up."""
    matches = {}
    for row, column in zip(*solve_assignment(similarities), strict=True):
        runner_up = max(
            np.delete(similarities[row], column).max(), np.delete(similarities[:, column], row).max(initial=-1)
        )
        threshold = min(unconditional_similarity, max(_MIN_MATCH_SIMILARITY, runner_up + _MIN_MATCH_MARGIN))
        if similarities[row, column] >= threshold:
            matches[int(row)] = int(column)
    return matches
