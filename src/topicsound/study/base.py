"""The state that all methods of `Study` share: the directory, the execution options and the selected model."""

import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from topicsound._internal.html import render_html_table
from topicsound._internal.parallel import ProgressCallback, resolve_job_count
from topicsound._internal.task_pool import use_cores
from topicsound.corpus.corpus import Corpus, validate_corpus
from topicsound.evaluation.evaluator import Evaluator
from topicsound.evaluation.references import ReferenceBuilder
from topicsound.evaluation.results import Scores
from topicsound.execution.factory import create_executor
from topicsound.models.labels import format_configuration_label
from topicsound.option_fields import document_options
from topicsound.options import ExecutionOptions, ReportOptions, ScoreOptions
from topicsound.storage.curation import CurationFile
from topicsound.storage.edits import EXCLUSION_CLASSES
from topicsound.storage.status import StudyStatus, get_study_status
from topicsound.storage.store import Store
from topicsound.validation import validate_value
lazy from topicsound.analysis.choice import load_selection
lazy from topicsound.analysis.facets import resolve_report_options
lazy from topicsound.analysis.findings import Findings
lazy from topicsound.analysis.selected_run import SelectedRun

FilePath = str | PathLike[str]
FilePaths = FilePath | Sequence[FilePath]


class StudyBase:
    @document_options(ExecutionOptions)
    def __init__(
        self, path: FilePath, corpus: Corpus | None = None, *, progress: ProgressCallback | None = None, **options: Any
    ) -> None:
        self.path = validate_value("path", path, Path)
        self.progress = progress
        self._execution = ExecutionOptions(**options)
        create_executor(self._execution)  # validates the scheduler before anything is written
        self._last_store = Store(self.path) if corpus is None else Store.create(self.path, validate_corpus(corpus))
        self._reference_builders: dict[str, ReferenceBuilder] = {}
        self._selected_run: SelectedRun | None = None
        self._selected_run_revision: object = None

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    def _repr_html_(self) -> str:
        records = self._store.list_configurations()
        models = [record.model for record in records]
        rows = [
            (format_configuration_label(record.model, models), len(record.trained_seeds), len(record.missing_seeds))
            for record in records
        ]
        caption = f"Study of {len(self.corpus):,} documents in {self.path}"
        return render_html_table(caption, ("configuration", "runs", "missing"), rows)

    @property
    def corpus(self) -> Corpus:
        """The prepared corpus, without the stop words and the records that `filter` and `curate` exclude."""
        return self._load_selected_run().corpus if self._has_curated_exclusions() else self._store.corpus

    def status(self) -> StudyStatus:
        """Summarise the study.

        Returns
        -------
        dict
            The ingestion report under "corpus", each configuration's trained and missing seeds under "settings",
            their totals "trained" and "missing", and "failures", "searching" and "report".
        """
        return get_study_status(self._store, self.corpus)

    @property
    def _store(self) -> Store:
        self._last_store = self._last_store.refresh()
        return self._last_store

    def _get_reference_builder(self, store: Store) -> ReferenceBuilder:
        if store.corpus_digest not in self._reference_builders:
            self._reference_builders = {store.corpus_digest: ReferenceBuilder(store.corpus)}
        return self._reference_builders[store.corpus_digest]

    def _override_execution(self, **overrides: Any) -> ExecutionOptions:
        return replace(self._execution, **{name: value for name, value in overrides.items() if value is not None})

    def _use_cores(self) -> AbstractContextManager[None]:
        return use_cores(resolve_job_count(self._execution.jobs))

    def _compute_scores(self, options: ScoreOptions, *, jobs: int | None, allow_retraining: bool) -> Scores:
        with create_executor(self._override_execution(jobs=jobs), self.progress).connect() as executor:
            return Evaluator(
                self._store,
                self._get_reference_builder(self._store),
                options,
                executor,
                on_progress=self.progress,
                allow_retraining=allow_retraining,
            ).score_study()

    def _load_scores(self) -> Scores:
        """Get the scores of the current runs under the saved options. Only runs without cached scores are scored."""
        return self._compute_scores(self._store.state.load_options(ScoreOptions), jobs=None, allow_retraining=False)

    def _has_curated_exclusions(self) -> bool:
        """Whether curation.toml excludes records from a trained model."""
        edits = CurationFile(self.path).load_curation().edits
        return any(isinstance(edit, EXCLUSION_CLASSES) for edit in edits) and any(
            record.trained_seeds for record in self._store.list_configurations()
        )

    def _load_curated_run(self) -> SelectedRun:
        """Get the selected model, and warn about the names and the edits that do not apply to it."""
        selected_run = self._load_selected_run()
        for diagnostic in selected_run.diagnose_topic_names():
            warnings.warn(diagnostic, stacklevel=3)
        return selected_run

    def _load_selected_run(self) -> SelectedRun:
        """Get the selected model, which is reloaded only if the study's files have changed."""
        revision = self._store.get_revision()
        if self._selected_run is None or revision != self._selected_run_revision:
            scores = self._load_scores()
            store = self._store
            selection = load_selection(store, scores)
            for note in selection.notes:
                if not self._selected_run or note not in self._selected_run.notes:
                    warnings.warn(note, stacklevel=3)
            self._selected_run = SelectedRun(store, self._get_reference_builder(store), scores, selection)
            self._selected_run_revision = revision
        return self._selected_run

    def _create_findings(self, level: str, **options: Any) -> Findings:
        report_options = self._resolve_report_options(**options)
        selected_run = self._load_selected_run()
        return Findings(selected_run, selected_run.get_level(level), report_options)

    def _resolve_report_options(self, **options: Any) -> ReportOptions:
        return resolve_report_options(
            self._store.corpus, self._store.state.load_options(ReportOptions), ReportOptions(**options)
        )
