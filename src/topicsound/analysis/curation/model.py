"""A delivered model with a study's names and edits applied."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from topicsound.analysis.consensus import Consensus
from topicsound.analysis.curation.labelling import Labels, load_labels
from topicsound.analysis.curation.loading import apply_curation, warn_about_removed_edits
from topicsound.analysis.curation.state import CurationState
from topicsound.analysis.curation.stored_values import StoredValues
from topicsound.analysis.curation.support import convert_support
from topicsound.analysis.levels import LevelKind, TopicLevel
from topicsound.analysis.topic_names import diagnose_unmatched_names, load_topic_names, save_topic_names
from topicsound.corpus.ingestion_report import build_dropped_table
from topicsound.evaluation.delivery import DeliveredModel
from topicsound.evaluation.support import TopicSupport
from topicsound.io.tables import write_table
from topicsound.io.write_errors import WriteDeniedError
from topicsound.models.curated_fit import CuratedFit
from topicsound.models.fit import Fit
from topicsound.models.topic_mapping import TopicMapping
from topicsound.storage.curation import Curation, CurationFile
from topicsound.storage.edits import NameTopic, list_edited_topics
from topicsound.storage.state import DROPPED_RECORDS_FILE
from topicsound.storage.store import Store, check_study_writable


class CuratedModel:
    """The result of applying `curation`, and the names in names.csv.

    Attributes
    ----------
    table_names
        The names that names.csv gives to the trained topics.
    notes
        Diagnostics about the names and the edits that could not be applied.
    """

    def __init__(self, store: Store, delivered: DeliveredModel, curation: Curation) -> None:
        self._store = store
        self._delivered = delivered
        self.table_names = load_topic_names(store, delivered.run_name, delivered.fit)
        seeded_names = delivered.fit.model.get_seeded_topics(delivered.fit.arrays)
        names = {delivered.fit.topic_numbers[column]: name for column, name in seeded_names.items()}
        names |= self.table_names.names_by_topic
        self.state = CurationState(delivered.fit, StoredValues(store, delivered.run_name), names)
        self.notes = [*diagnose_unmatched_names(self.table_names), *apply_curation(store, self.state, curation)]

    @property
    def curation(self) -> Curation:
        """The edits in this model's topic numbers."""
        return Curation(self._delivered.run_name, tuple(self.state.edits))

    @cached_property
    def topics(self) -> TopicLevel:
        return self._build_level("topic", self.state.topic_fit, self.state.names)

    @cached_property
    def themes(self) -> TopicLevel:
        fit = self.state.theme_fit
        names = {theme: name for theme, name in self.state.theme_names.items() if theme in fit.topic_numbers}
        return self._build_level("theme", fit, names)

    @cached_property
    def labels(self) -> Labels:
        return load_labels(self.state, self._store.score_cache)

    def copy_fit(self) -> Fit:
        """Copy the model with its names, labels and themes. The caller may modify the copy."""
        fit = self.state.topic_fit
        base = _copy_arrays(fit.base_fit)
        return replace(
            replace(fit, base=base, arrays=base.arrays) if isinstance(fit, CuratedFit) else base,
            names=dict(self.topics.names),
            labels=dict(self.labels.topics),
            themes={topic: self.state.themes[topic] for topic in fit.topic_numbers},
            theme_labels=dict(self.labels.themes),
        )

    def exclude_records(self, other: Fit) -> Fit:
        """Restrict another run of the study to this model's documents."""
        fit = self.state.topic_fit
        if fit.rows is None:
            return other
        mapping = TopicMapping((), np.arange(other.n_topics))
        return CuratedFit(
            other.model,
            other.seed,
            fit.corpus,
            other.arrays,
            base=other,
            mapping=mapping,
            numbers=other.topic_numbers,
            rows=fit.rows,
        )

    def save_names(self, changes: Mapping[int, str | None]) -> None:
        """Save names in names.csv, or in curation.toml for the topics that it edits. This instance is then stale."""
        edited_topics = {topic for edit in self.state.edits for topic in list_edited_topics(edit)}
        edited_topics |= self.state.columns.keys() - self._delivered.fit.topic_numbers
        table_changes = {topic: name for topic, name in changes.items() if topic not in edited_topics}
        new_edits = [NameTopic(topic=topic, name=changes[topic] or "") for topic in changes if topic in edited_topics]
        for edit in new_edits:
            self.state.apply_edit(edit)
        save_topic_names(self._store, self.table_names, self._delivered.fit, table_changes)
        if new_edits:
            check_study_writable(self._store.path, "Naming topics")
            warn_about_removed_edits(self.notes, CurationFile(self._store.path).save_curation(self.curation))

    def save_dropped_records(self) -> None:
        """Rewrite dropped.csv, so that it lists the excluded records too. A locked file is no error."""
        with suppress(WriteDeniedError):
            table = build_dropped_table(self.state.topic_fit.corpus.account)
            write_table(table, self._store.path / DROPPED_RECORDS_FILE)

    def _build_level(self, kind: LevelKind, fit: Fit, names: Mapping[int, str]) -> TopicLevel:
        def list_labels() -> list[str]:
            return list((self.labels.topics if kind == "topic" else self.labels.themes).values())

        def load_support() -> TopicSupport:
            return convert_support(self._delivered.support, self.state, fit)

        consensus = None
        if runs := self._delivered.compared_runs:
            consensus = Consensus(fit, runs, None if fit is fit.base_fit else lambda: load_support().support)
        return TopicLevel(kind, fit, dict(sorted(names.items())), consensus, list_labels, load_support)


def _copy_arrays(fit: Fit) -> Fit:
    return replace(fit, arrays={key: array.copy(order="K") for key, array in fit.arrays.items()})
