"""The topics, themes, names and records that result from a sequence of edits."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from topicsound.analysis.curation.splitting import fit_topic_split
from topicsound.analysis.curation.stored_values import StoredValues
from topicsound.corpus.conditions import match_records
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.exclusions import exclude_records
from topicsound.corpus.filters import CorpusFilter, apply_filter
from topicsound.curation_options import MAX_SPLIT_PARTS
from topicsound.errors import InputError
from topicsound.models.curated_fit import CuratedFit
from topicsound.models.fit import Fit
from topicsound.models.topic_mapping import NO_TARGET, TopicMapping, TopicSplit
from topicsound.storage import edits
from topicsound.storage.edits import Edit
from topicsound.storage.records import compute_digest

_NAME_EDITS = (edits.NameTopic, edits.NameTheme)
_TOPIC_EXCLUSION_REASON = "excluded by topic"
_MIN_TOPIC_COUNT = 2
_MIN_DOCUMENT_COUNT = 10
_MIN_THEME_OVERLAP = 0.5  # the Jaccard index above which a regrouped theme keeps its name


class CurationState:
    """A trained model, and the edits that have been applied to it.

    Attributes
    ----------
    edits
        The applied edits. Each split has its parts' numbers and its key.
    columns
        The working columns of each current topic, by its number. See `TopicMapping`.
    split_supports
        The support of each split's parts within the split.
    exclusion_counts
        The number of records that each exclusion has removed, by its index in `edits`.
    """

    def __init__(self, base_fit: Fit, stored_values: StoredValues, names: Mapping[int, str]) -> None:
        self.base_fit = base_fit
        self.edits: list[Edit] = []
        self.columns = {number: [column] for column, number in enumerate(base_fit.topic_numbers)}
        self.names = dict(names)
        self.theme_names: dict[int, str] = {}
        self.splits: list[TopicSplit] = []
        self.split_supports: list[NDArray[np.float64]] = []
        self.exclusion_counts: dict[int, int] = {}
        self.stored_values = stored_values
        self._column_keys = list(map(str, base_fit.topic_numbers))
        self._trained_columns = [{column} for column in range(base_fit.n_topics)]  # of each working column
        self._removal_reasons: dict[int, str] = {}
        self._exclusion_reasons: NDArray[np.object_] | None = None

    @cached_property
    def themes(self) -> dict[int, int]:
        """The theme of each topic. It has the topics that no longer exist too."""
        return self.stored_values.load_themes(self.base_fit, None, None)

    @property
    def topic_numbers(self) -> list[int]:
        return sorted(self.columns)

    @property
    def theme_numbers(self) -> list[int]:
        return sorted({self.themes[topic] for topic in self.columns})

    @property
    def next_topic_number(self) -> int:
        """The number after all that have been used."""
        return max([*self.columns, *self._removal_reasons]) + 1

    @property
    def theme_indices(self) -> list[int]:
        """The column in `theme_fit` of each column of `topic_fit`."""
        return np.searchsorted(self.theme_numbers, [self.themes[topic] for topic in self.topic_numbers]).tolist()

    @property
    def run_name(self) -> str:
        """The name of the trained model, followed by a digest of the edits that change numbers in its tables."""
        values = [edits.serialize_edit(edit) for edit in self.edits if not isinstance(edit, _NAME_EDITS)]
        return self.stored_values.run_name + (f"/curation-{compute_digest(values)[:8]}" if values else "")

    @cached_property
    def topic_fit(self) -> Fit:
        """The curated model. It is the trained one itself if only names and themes have been edited."""
        groups = {topic: [topic] for topic in self.topic_numbers}
        if self._exclusion_reasons is not None:
            return self._build_fit(groups, *exclude_records(self.base_fit.corpus, self._exclusion_reasons))
        return self.build_unfiltered_fit() if self._removal_reasons else self.base_fit

    @cached_property
    def theme_fit(self) -> Fit:
        """The model whose topics are the themes."""
        fit = self.topic_fit
        return self._build_fit(self.list_theme_topics(), fit.corpus, fit.rows)

    def create_unedited_state(self) -> CurationState:
        return CurationState(self.base_fit, self.stored_values, {})

    def has_used_number(self, topic: int) -> bool:
        return topic in self.columns or topic in self._removal_reasons

    def compute_topics_key(self, topics: Iterable[int]) -> str:
        """Identify topics by the trained topics and the splits' parts that they consist of."""
        return compute_digest([sorted(self._column_keys[column] for column in self.columns[topic]) for topic in topics])

    def collect_trained_columns(self, topics: Iterable[int]) -> set[int]:
        """Collect the trained topics' columns from which `topics` were merged or split."""
        return set().union(*(self._trained_columns[column] for topic in topics for column in self.columns[topic]))

    def find_descendants(self, columns: Collection[int]) -> list[int]:
        """Find the topics that contain any part of the trained topics in `columns`."""
        return [topic for topic in self.topic_numbers if self.collect_trained_columns([topic]).intersection(columns)]

    def list_ids_excluded_by_topic(self) -> list[str]:
        if self._exclusion_reasons is None:
            return []
        pairs = zip(self.base_fit.corpus.with_copies()[0], self._exclusion_reasons, strict=True)
        return [record_id for record_id, reason in pairs if reason and reason.startswith(_TOPIC_EXCLUSION_REASON)]

    def list_theme_topics(self) -> dict[int, list[int]]:
        topics_by_theme: dict[int, list[int]] = {theme: [] for theme in self.theme_numbers}
        for topic in self.topic_numbers:
            topics_by_theme[self.themes[topic]].append(topic)
        return topics_by_theme

    def apply_edit(self, edit: Edit) -> None:
        """Apply an edit, or raise an `InputError` and change nothing."""
        match edit:
            case edits.Merge(merge=topics):
                self._merge_topics(topics)
            case edits.Split():
                edit = self._split_topic(edit)
            case edits.Drop(drop=topics):
                self._check_droppable(topics)
                self._remove_topics(topics, "dropped")
            case edits.NameTopic(topic=topic, name=name):
                self._check_topics([topic])
                _set_name(self.names, topic, name)
            case edits.NameTheme(theme=theme, name=name):
                if theme not in self.theme_numbers:
                    raise InputError(f"There is no theme {theme}; the themes are {_format_ranges(self.theme_numbers)}.")
                _set_name(self.theme_names, theme, name)
            case edits.Move(move=topics, theme=theme):
                self._check_topics(topics)
                self.themes.update(dict.fromkeys(topics, theme))
            case edits.Regroup(themes=count):
                self._regroup_topics(count)
            case _:
                self._exclude_records(edit)
        self.edits.append(edit)
        for name in ("topic_fit", "theme_fit"):
            vars(self).pop(name, None)

    def _build_fit(
        self, groups: Mapping[int, Sequence[int]], corpus: Corpus, rows: NDArray[np.int64] | None
    ) -> CuratedFit:
        base = self.base_fit
        targets = np.full(len(self._column_keys), NO_TARGET)
        for target, topics in enumerate(groups.values()):
            targets[[column for topic in topics for column in self.columns[topic]]] = target
        mapping = TopicMapping(tuple(self.splits), targets)
        return CuratedFit(
            base.model, base.seed, corpus, base.arrays, base=base, mapping=mapping, numbers=list(groups), rows=rows
        )

    def build_unfiltered_fit(self) -> Fit:
        """Build the model of the current topics, on all documents."""
        return self._build_fit({topic: [topic] for topic in self.topic_numbers}, self.base_fit.corpus, None)

    def _check_topics(self, topics: Sequence[int]) -> None:
        if not topics:
            raise InputError("The list of topics is empty. List their numbers.")
        for topic in topics:
            if topic in self._removal_reasons:
                raise InputError(f"Topic {topic} has been {self._removal_reasons[topic]}. Undo that edit first.")
            if topic not in self.columns:
                raise InputError(f"There is no topic {topic}; the topics are {_format_ranges(self.topic_numbers)}.")

    def _check_droppable(self, topics: Sequence[int], added_count: int = 0) -> None:
        self._check_topics(topics)
        if len(self.columns) - len(topics) + added_count < _MIN_TOPIC_COUNT:
            raise InputError(f"At least {_MIN_TOPIC_COUNT} topics must remain. List fewer topics.")

    def _remove_topics(self, topics: Iterable[int], reason: str) -> None:
        for topic in topics:
            del self.columns[topic]
            self.names.pop(topic, None)
            self._removal_reasons[topic] = reason

    def _merge_topics(self, topics: Sequence[int]) -> None:
        self._check_droppable(topics, added_count=1)
        if len(topics) < 2:
            raise InputError(f"A merge has only topic {topics[0]}. List at least two different topics.")
        kept_topic = topics[0]
        self.columns[kept_topic] = [column for topic in topics for column in self.columns[topic]]
        if name := next(filter(None, map(self.names.get, topics)), None):
            self.names[kept_topic] = name
        self._remove_topics(topics[1:], f"merged into topic {kept_topic}")

    def _split_topic(self, edit: edits.Split) -> edits.Split:
        topic = edit.split
        self._check_topics([topic])
        parts = (self.next_topic_number, self.next_topic_number + 1) if edit.into is None else edit.into
        if not 2 <= len(parts) <= MAX_SPLIT_PARTS:
            raise InputError(f"A split has {len(parts)} parts; expected 2 to {MAX_SPLIT_PARTS}.")
        if used := [part for part in parts if self.has_used_number(part)]:
            raise InputError(f"The number {used[0]} has been used. Number the parts from {self.next_topic_number}.")

        theme = self.themes[topic]

        def fit_split() -> Mapping[str, NDArray[np.float64]]:
            return fit_topic_split(self._build_binary_fit(topic), 0, len(parts))

        key, arrays = self.stored_values.load_split(edit.key, self.compute_topics_key([topic]), len(parts), fit_split)
        first_column = len(self._column_keys)
        self._column_keys += [f"{key}/{index}" for index in range(len(parts))]
        self._trained_columns += [self.collect_trained_columns([topic])] * len(parts)
        columns = np.array(self.columns[topic])
        self.splits.append(TopicSplit(columns, arrays["word_odds"], arrays["topic_word"], arrays["sizes"]))
        self.split_supports.append(arrays["support"])
        self.columns |= {part: [first_column + index] for index, part in enumerate(parts)}
        self.themes.update(dict.fromkeys(parts, theme))
        self._remove_topics([topic], f"split into topics {_format_ranges(sorted(parts))}")
        return replace(edit, into=parts, key=key)

    def _build_binary_fit(self, topic: int) -> Fit:
        """Build the model of two topics: `topic`, and all others. It depends on no unrelated edit."""
        fit = self._build_fit({topic: [topic]}, self.base_fit.corpus, None)
        targets = np.where(fit.mapping.targets == 0, 0, 1)
        for split in self.splits:
            targets[split.columns] = NO_TARGET
        return replace(fit, mapping=replace(fit.mapping, targets=targets), numbers=[topic, NO_TARGET])

    def _regroup_topics(self, count: int) -> None:
        if not 1 <= count <= len(self.columns):
            raise InputError(f"The number of themes is {count}; expected 1 to {len(self.columns)}, that of the topics.")
        earlier_topics = self.list_theme_topics()
        key = self.compute_topics_key(self.topic_numbers)
        self.themes.update(self.stored_values.load_themes(self.build_unfiltered_fit(), key, count))
        self.theme_names = {
            theme: name
            for theme, topics in self.list_theme_topics().items()
            for earlier_theme, name in self.theme_names.items()
            if _compute_jaccard_index(topics, earlier_topics.get(earlier_theme, [])) > _MIN_THEME_OVERLAP
        }

    def _exclude_records(self, edit: edits.Exclusion) -> None:
        corpus = self.base_fit.corpus
        record_ids, document_indices, _ = corpus.with_copies()
        match edit:
            case edits.ExcludeIds(exclude_ids=ids):
                remaining = apply_filter(corpus, CorpusFilter(excluded_ids=ids))
                remaining_ids = {*remaining.ids, *remaining.copies.ids}
                mask = np.array([record_id not in remaining_ids for record_id in record_ids])
                reason = "excluded by id"
            case edits.ExcludeWhere(exclude_where=condition):
                mask, reason = match_records(corpus, condition, "exclude_where"), f"excluded where {condition}"
            case edits.ExcludeTopics(exclude_topics=topics):
                self._check_droppable(topics)
                largest_topics = np.array(self.topic_numbers)[self.build_unfiltered_fit().doc_topic.argmax(axis=1)]
                mask = np.isin(largest_topics, topics)[document_indices]
                reason = f"{_TOPIC_EXCLUSION_REASON} ({_format_ranges(sorted(topics))})"
        reasons = np.full(len(record_ids), None) if self._exclusion_reasons is None else self._exclusion_reasons.copy()
        mask = mask & ~reasons.astype(bool)
        reasons[mask] = reason
        if (document_count := len(np.unique(document_indices[~reasons.astype(bool)]))) < _MIN_DOCUMENT_COUNT:
            raise InputError(
                f"The exclusion would leave {document_count} documents; expected at least {_MIN_DOCUMENT_COUNT}. "
                "It must describe the records to remove, not those to keep."
            )
        if isinstance(edit, edits.ExcludeTopics):
            self._remove_topics(edit.exclude_topics, "excluded")
        self._exclusion_reasons = reasons
        self.exclusion_counts[len(self.edits)] = int(mask.sum())


def _set_name(names: dict[int, str], number: int, name: str) -> None:
    if name:
        names[number] = name
    else:
        names.pop(number, None)


def _compute_jaccard_index(first: Sequence[int], second: Sequence[int]) -> float:
    return len({*first} & {*second}) / len({*first, *second})


def _format_ranges(numbers: Sequence[int]) -> str:
    """Format ascending numbers as in "0 to 6, 8, 9"."""
    ranges = np.split(np.array(numbers), np.flatnonzero(np.diff(numbers) > 1) + 1)
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in ranges)
