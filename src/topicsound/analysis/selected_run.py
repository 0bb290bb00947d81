"""The model that reports, exports and inference use: the user's choice, or else the recommended one."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound._internal.parallel import ProgressCallback
from topicsound._internal.task_pool import map_tasks
from topicsound.analysis import periods
from topicsound.analysis.choice import Selection
from topicsound.analysis.consensus import Consensus
from topicsound.analysis.curation.description import describe_curation
from topicsound.analysis.curation.model import CuratedModel
from topicsound.analysis.curation.support import convert_half_matches
from topicsound.analysis.half_matches import HALF_MATCHES_VERSION, HalfMatches, match_half_topics
from topicsound.analysis.inference import Inference, infer_topic_proportions
from topicsound.analysis.intrusion import generate_intrusion_questions, tabulate_questions
from topicsound.analysis.levels import LEVEL_KINDS, TopicLevel
from topicsound.analysis.similar import find_similar_documents
from topicsound.analysis.splits import TopicSplits, compute_token_flows, select_split_levels
from topicsound.analysis.topics import TopicSummary, format_word_labels, summarize_topics, tabulate_topics
from topicsound.analysis.validation import Validation, build_validation
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.frames import nullify_unless
from topicsound.corpus.quantities import extract_years
from topicsound.corpus.records import Records
from topicsound.diagnostics import Diagnostic
from topicsound.evaluation.confidence import assess_count_confidence, assess_topic_confidence, diagnose_configuration
from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.delivery import DeliveredModel, get_default_seed
from topicsound.evaluation.references import ReferenceBuilder
from topicsound.evaluation.registry import METRICS
from topicsound.evaluation.results import Confidence, Scores
from topicsound.io.write_errors import WriteDeniedError
from topicsound.models.fit import Fit
from topicsound.models.labels import format_full_label
from topicsound.options import ExecutionOptions
from topicsound.storage.curation import Curation, CurationFile
from topicsound.storage.intrusion import IntrusionQuestion, save_answer_key
from topicsound.storage.store import Store, check_study_writable
from topicsound.storage.validation import load_validation_entry, save_validation_entry
from topicsound.tuning.halves import fit_halves
from topicsound.validation import validate_choice


class SelectedRun:
    """One run of a study or the consensus of several, and the analyses of it.

    An instance is reused until the study's files change, so no analysis may modify `cached_fit` or `consensus`.

    Attributes
    ----------
    scores
        The scores of all configurations of the study.
    configuration, seed
        The scores of the run's configuration, and the run's seed, which is None for a consensus.
    delivered
        The trained model, with its runs.
    notes
        Diagnostics about why this model is selected.
    """

    def __init__(self, store: Store, reference_builder: ReferenceBuilder, scores: Scores, selection: Selection) -> None:
        self._store = store
        self._reference_builder = reference_builder
        self._record = store.get_configuration(selection.configuration.model)
        self.delivered = DeliveredModel(store, self._record, selection.seed)
        self.scores = scores
        self.configuration, self.seed, self.notes = selection

    @property
    def study_name(self) -> str:
        return self._store.name

    @property
    def is_recommended(self) -> bool:
        recommended = self.scores.recommended.configuration
        return self.configuration is recommended and self.seed == get_default_seed(recommended)

    @property
    def headline(self) -> str:
        if self.is_recommended:
            return self.scores.recommended.headline
        return f"Chosen by the analyst: {format_full_label(self.configuration.model)}, {self.base_fit.origin}."

    @property
    def confidence(self) -> Confidence:
        return assess_topic_confidence(self.configuration, self.delivered.support)

    @property
    def count_confidence(self) -> Confidence:
        return assess_count_confidence(self.configuration, self.scores.settings)

    @cached_property
    def curated(self) -> CuratedModel:
        """The model with the study's names and edits."""
        return self.apply_curation(CurationFile(self._store.path).load_curation())

    @property
    def topics(self) -> TopicLevel:
        return self.curated.topics

    @property
    def themes(self) -> TopicLevel:
        return self.curated.themes

    @property
    def theme_indices(self) -> NDArray[np.int64]:
        """The column in `themes` of each column of `topics`."""
        return np.array(self.curated.state.theme_indices)

    @property
    def curation(self) -> Curation:
        """The edits in this model's topic numbers. `format_curation` gives the text of their file."""
        return self.curated.curation

    @property
    def run_name(self) -> str:
        """The model's identifier in the study. It changes with any edit that changes a number in a table."""
        return self.curated.state.run_name

    @property
    def corpus(self) -> Corpus:
        """The modelled corpus, without the records that the curation excludes."""
        return self.cached_fit.corpus

    @property
    def cached_fit(self) -> Fit:
        """The curated model without its names. All analyses read the same matrices from it."""
        return self.topics.fit

    @property
    def base_fit(self) -> Fit:
        """The trained model, before any curation."""
        return self.delivered.fit

    @property
    def consensus(self) -> Consensus | None:
        """The comparison with the configuration's other runs, or None if it has only one seed."""
        return self.topics.consensus

    @property
    def topic_names(self) -> dict[int, str]:
        return dict(self.topics.names)

    @property
    def flagged_topics(self) -> dict[str, list[int]]:
        """The numbers of the "seeded" topics if there are any, and of the "new" ones if the model is an update."""
        fit = self.base_fit
        state = self.curated.state
        flagged_topics = {}
        if seeded_columns := fit.model.get_seeded_topics(fit.arrays):
            flagged_topics["seeded"] = state.find_descendants(seeded_columns)
        if (new_topics := fit.model.list_new_topics()) is not None:
            flagged_topics["new"] = state.find_descendants(list(map(fit.topic_numbers.index, new_topics)))
        return flagged_topics

    def get_level(self, kind: str) -> TopicLevel:
        return self.topics if validate_choice("level", kind, LEVEL_KINDS) == "topic" else self.themes

    def apply_curation(self, curation: Curation) -> CuratedModel:
        return CuratedModel(self._store, self.delivered, curation)

    def save_topic_names(self, changes: Mapping[int, str | None] | None = None) -> None:
        """Apply `changes`, in which None removes a name, and record this run as the one last shown."""
        try:
            self.curated.save_names(changes or {})
        finally:
            if changes:
                del self.curated

    def diagnose_topic_names(self) -> list[Diagnostic]:
        """List the diagnostics about the names and the edits that do not apply as they are written."""
        return list(self.curated.notes)

    def describe_curation(self) -> list[str]:
        """Write the methods paragraph's sentences about the analyst's edits."""
        return describe_curation(self.curated.state)

    def diagnose_configuration(self) -> list[Diagnostic]:
        """List the warnings about the run's configuration. Those of the recommended one also cover its selection."""
        if self.configuration is self.scores.recommended.configuration:
            return [*self.notes, *self.scores.recommended.cautions]
        return [*self.notes, *diagnose_configuration(self.configuration, self.scores.settings, len(self._store.corpus))]

    def format_topic_labels(self) -> list[str]:
        """Format each topic's number and label."""
        return [f"{number} {label}" for number, label in zip(self.topics.numbers, self.topics.labels, strict=True)]

    def summarize_topics(self) -> list[TopicSummary]:
        return summarize_topics(self.topics, self._load_half_matches())

    def summarize_themes(self) -> list[TopicSummary]:
        return summarize_topics(self.themes, None)

    def build_topic_table(self) -> pl.DataFrame:
        themes = [self.curated.state.themes[topic] for topic in self.topics.numbers]
        table = tabulate_topics(self.summarize_topics(), self.topics).with_columns(theme=pl.Series(themes))
        for name, topics in self.flagged_topics.items():
            table = table.with_columns(pl.col("topic").is_in(topics).alias(name))
        if matches := self._load_half_matches():
            replicated = [topic and topic.is_replicated for topic in matches.topics]
            table = table.with_columns(replicated=pl.Series(replicated, dtype=pl.Boolean))
        return table

    def build_theme_table(self) -> pl.DataFrame:
        topics = [", ".join(map(str, topics)) for topics in self.curated.state.list_theme_topics().values()]
        return tabulate_topics(self.summarize_themes(), self.themes).with_columns(topics=pl.Series(topics))

    def load_validation(self) -> Validation | None:
        """Load the stored validation of this model, or return None if it has none."""
        matches = self._load_half_matches()
        return self._build_validation(matches) if matches else None

    def validate_topics(self, execution: ExecutionOptions, on_progress: ProgressCallback | None) -> Validation:
        """Load the stored validation of this model, or else train the halves' missing runs and store it."""
        if validation := self.load_validation():
            return validation
        check_study_writable(self._store.path, "Validating a model")
        with self._store.lock_runs(on_progress):
            half_fits = fit_halves(self._store, self.base_fit, execution, on_progress)
        matches = match_half_topics(self.base_fit, half_fits)
        save_validation_entry(self._store.path, self._validation_key, asdict(matches))
        return self._build_validation(convert_half_matches(matches, self.cached_fit))

    def compute_certainty_quantile(self, probability: float) -> float | None:
        """Compute a quantile of the documents' `Consensus.certainty`, or return None if there is only one seed."""
        return float(np.quantile(self.consensus.certainty, probability)) if self.consensus else None

    def score_periods(self, year_column: str | None) -> list[periods.PeriodScores]:
        """Score the configuration on each period, against the first reference. The list is empty below two periods."""
        corpus = self._store.corpus
        years = extract_years(corpus.metadata, year_column)
        if years is not None and (rows := self.cached_fit.rows) is not None:
            years = nullify_unless(years, pl.Series(np.isin(np.arange(len(years)), rows)))
        if years is None or len(masks := periods.split_into_periods(years)) < 2:
            return []
        seeds = self.configuration.seeds
        reference_name = next(iter(self.configuration.rgs_by_reference), None)

        def compute_cache_entry() -> list[dict[str, Any]]:
            references = {}
            if reference_name:
                references = periods.build_period_references(self._reference_builder, reference_name, masks)
            results = periods.compute_period_scores(self.delivered.runs, masks, references)
            return [result.to_json() for result in results]

        run_digests = self._store.runs.verify_runs()
        cache_key = [
            "periods",
            [METRICS[name].version for name in periods.PERIOD_METRICS],
            [run_digests.get(self._record.format_run_name(seed)) for seed in seeds],
            corpus.metadata_digest,
            *([] if self.corpus is corpus else [self.run_name]),
            year_column,
            reference_name,
        ]
        cache_entry = self._store.score_cache.load_or_compute(cache_key, compute_cache_entry)
        return [periods.PeriodScores.from_json(contents) for contents in cache_entry]

    def trace_topic_splits(self) -> TopicSplits | None:
        """Relate the topics to those of runs with other numbers of topics, or return None if there are none."""
        if not (levels := select_split_levels(self.configuration, self.scores.settings)):
            return None
        selected_level = [level.model for level in levels].index(self.configuration.model)
        selected_fit = self.curated.state.build_unfiltered_fit()
        fits = map_tasks(
            lambda level: selected_fit if level is self.configuration else self._load_default_fit(level), levels
        )
        labels = [self.format_topic_labels() if fit is selected_fit else format_word_labels(fit) for fit in fits]
        return TopicSplits(labels, compute_token_flows(fits), selected_level)

    def generate_intrusion_questions(self) -> list[IntrusionQuestion]:
        return generate_intrusion_questions(self.cached_fit, self.run_name)

    def create_intrusion_sheet(self) -> pl.DataFrame:
        """Generate the word-intrusion sheet, and save its answer key in the study."""
        questions = self.generate_intrusion_questions()
        with suppress(WriteDeniedError):  # scoring generates a missing key again
            save_answer_key(self._store.path, self.run_name, questions)
        return tabulate_questions(questions)

    def find_similar(self, query: str, n: int) -> pl.DataFrame:
        other_fits = () if self.seed is None else map(self.curated.exclude_records, self.delivered.compared_runs)
        return find_similar_documents([self.cached_fit, *other_fits], self.topic_names, str(query), n)

    def infer_topics(self, records: Records, jobs: int | None) -> Inference:
        return infer_topic_proportions(self.cached_fit, records, jobs, self._store.path)

    @property
    def _validation_key(self) -> list[Any]:
        """A run name covers the filter, the configuration and the seeds; only that of a consensus covers contents."""
        run_name = self.delivered.run_name
        return [HALF_MATCHES_VERSION, run_name, self._store.runs.verify_runs().get(run_name)]

    def _load_half_matches(self) -> HalfMatches | None:
        matches = load_validation_entry(self._store.path, self._validation_key, HalfMatches.from_json)
        return matches and convert_half_matches(matches, self.cached_fit)

    def _build_validation(self, matches: HalfMatches) -> Validation:
        return build_validation(self.cached_fit, self.topic_names, self.topics.support, matches)

    def _load_default_fit(self, configuration: ConfigurationScores) -> Fit:
        record = self._store.get_configuration(configuration.model)
        return DeliveredModel(self._store, record, get_default_seed(configuration)).fit
