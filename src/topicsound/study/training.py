"""The methods of `Study` that filter, train, score and select models."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from topicsound.corpus.corpus import Corpus
from topicsound.diagnostics import Diagnostic
from topicsound.evaluation.delivery import DeliveredModel, find_delivered_model
from topicsound.evaluation.results import Recommendation, Scores
from topicsound.io.write_errors import WriteDeniedError
from topicsound.models.base import Model
from topicsound.models.fit import Fit
from topicsound.option_fields import document_options
from topicsound.options import MAX_SEED, FilterOptions, ScoreOptions, SweepOptions
from topicsound.storage.store import check_study_writable
from topicsound.study.base import FilePaths, StudyBase
from topicsound.tuning.filters import apply_filter_options
from topicsound.tuning.results import SweepResult
from topicsound.tuning.sweep import run_sweep
from topicsound.validation import to_tuple, validate_integer, validate_value
lazy from topicsound.analysis.choice import find_configuration, save_selection
lazy from topicsound.analysis.consensus import Consensus
lazy from topicsound.analysis.validation import Validation
lazy from topicsound.importers.external_runs import ImportedRun, import_runs
lazy from topicsound.importers.libraries import convert_library_model
lazy from topicsound.importers.run_files import read_external_runs
lazy from topicsound.readers.sources import resolve_paths


class TrainingMethods(StudyBase):
    @document_options(FilterOptions)
    def filter(self, **options: Any) -> Corpus:
        """Change the words and the records that later steps model. Omitted options keep their values.

        The next `sweep` trains the study's configurations again. Earlier runs return when their filter does.

        Parameters
        ----------
        stop_words
            Words to remove, with the phrases that contain them, or the path of a file that lists them.
        exclude
            The ids of the records to drop, or the path of a file that lists them.

        Returns
        -------
        Corpus
            The new value of `corpus`.

        Raises
        ------
        InputError
            As for `topicsound.filter_corpus`, or if too few documents would remain.
        """
        filter_options = FilterOptions(**options)
        with self._store.lock_runs(self.progress):
            apply_filter_options(self._store, filter_options, self._execution.jobs).save_filter()
        return self.corpus

    @document_options(SweepOptions)
    def sweep(
        self,
        models: Any = None,
        *,
        jobs: int | None = None,
        device: str | None = None,
        scoring: Mapping[str, Any] | None = None,
        **arguments: Any,
    ) -> SweepResult:
        """Train every combination of the given values, or search for the best one if `topics` is omitted.

        Stored runs are reused. Without arguments, a study continues its own configurations or its unfinished search.

        Parameters
        ----------
        models
            Names such as "lda", which are combined with the other arguments, or instances such as ``LDA(20)``.
        topics
            One number of topics or several. By default, a search chooses them.
        **arguments
            Hyperparameters such as `alpha_sum`, `beta` or `plain`, each as one value or several. Each model takes
            those that apply to it. The Gibbs models try an `alpha_sum` of 1 and 5 by default, and 1 in a search.
        generic_words, keep_words, stop_words, exclude
            As in `filter`.
        jobs, device
            Overrides of the study's values.
        scoring
            The arguments of `score` by which a search compares configurations. By default, those last used.

        Returns
        -------
        SweepResult
            The numbers of trained and reused runs, and any failures; or the estimates of a dry run.

        Raises
        ------
        InputError
            If a value is invalid, the corpus is too small, or the runs would not fit in memory or on disk.
        """
        filter_options = FilterOptions(**_pop_options(FilterOptions, arguments))
        options = SweepOptions(**_pop_options(SweepOptions, arguments), models=models, hyperparameters=arguments)
        scoring = validate_value("scoring", scoring, dict[str, Any] | None)
        score_options = self._store.state.load_options(ScoreOptions) if scoring is None else ScoreOptions(**scoring)
        return run_sweep(
            self._store,
            options,
            filter_options=filter_options,
            score_options=score_options,
            execution=self._override_execution(jobs=jobs, device=device),
            get_reference_builder=self._get_reference_builder,
            on_progress=self.progress,
        )

    @document_options(ScoreOptions)
    def score(self, reference: str | Sequence[str] | None = None, *, jobs: int | None = None, **options: Any) -> Scores:
        """Score every trained configuration and recommend one. Later steps use the same options.

        Parameters
        ----------
        sample
            Build the graphs on at most this many documents, the same for every run; None for all. Default: 20,000.
        jobs
            An override of the study's value.

        Returns
        -------
        Scores
            Each configuration's scores, and the recommendation.

        Raises
        ------
        InputError
            If the study has no trained run, or a reference column is missing or unusable.
        """
        score_options = ScoreOptions(reference=to_tuple(reference), **options)
        has_new_options = not self._store.state.has_options(score_options)
        if has_new_options and score_options != ScoreOptions():
            check_study_writable(self.path, "Scoring with new options")
        scores = self._compute_scores(score_options, jobs=jobs, allow_retraining=True)
        try:
            self._store.state.save_options(score_options)
        except WriteDeniedError:
            if has_new_options:
                template = "The study is read-only, so later steps use its saved options instead of these."
                warnings.warn(Diagnostic("score_options_not_saved", template), stacklevel=2)
        self._selected_run = None
        return scores

    def recommend(self) -> Recommendation:
        """Get the recommended configuration, under the options of the last call to `score`.

        Returns
        -------
        Recommendation
            The configuration, with the `reasons`, the `cautions`, and the confidence in its topics and their number.

        Raises
        ------
        InputError
            If the study has no trained run.
        """
        return self._load_scores().recommended

    def choose(self, model: Model | str | None = None, *, seed: int | None = None, **hyperparameters: Any) -> Fit:
        """Select the model that later steps use. Without arguments, follow the recommendation again.

        Parameters
        ----------
        model
            A model instance, or a model's name.
        seed
            The seed of a single run. By default, the consensus of the runs, or the most typical one if they are plain.
        **hyperparameters
            Values that the configuration must have, as in ``choose("lda", n_topics=40)``. If several configurations
            match, the recommendation's rule selects among them.

        Returns
        -------
        Fit
            The selected model.

        Raises
        ------
        InputError
            If no trained configuration matches, or it has no run with `seed`.
        """
        check_study_writable(self.path, "Choosing a run")
        criteria: Model | dict[str, Any] = hyperparameters
        if isinstance(model, Model):
            criteria = model.replace(**hyperparameters)
        elif model is not None:
            criteria = {**hyperparameters, "model": model}
        if criteria or seed is not None:
            save_selection(
                self._store, find_configuration(self._store, self._load_scores(), criteria), _validate_seed(seed)
            )
        else:
            self._store.state.save_selection(None)
        return self.fit()

    def fit(self, model: Model | str | None = None, seed: int | None = None) -> Fit:
        """Load a stored run, or the consensus of a configuration's runs. It trains nothing.

        Parameters
        ----------
        model
            A model instance, or a name, which stands for that model's best configuration. By default, the chosen
            configuration, or else the recommended one.
        seed
            The seed of a single run. By default, the selected model, or the consensus of `model`'s runs. For a plain
            `model`, it is the first seed.

        Returns
        -------
        Fit
            The model. The selected one is curated, and has its topic names, labels and themes.

        Raises
        ------
        InputError
            If the study has no such run.
        """
        if (delivered := self._find_other_model(model, seed)) is None:
            return self._load_selected_run().curated.copy_fit()
        return self._exclude_curated_records(delivered.fit)

    def consensus(self, model: Model | str | None = None, seed: int | None = None) -> Consensus:
        """Compare a consensus with its runs, or one run with the other seeds of its configuration.

        Parameters
        ----------
        model, seed
            The run, as in `fit`.

        Returns
        -------
        Consensus
            The support of each topic (`recurrence`), and the certainty of each document's topic proportions.

        Raises
        ------
        UndefinedScoreError
            If the configuration has only one seed.
        """
        if (delivered := self._find_other_model(model, seed)) is None:
            consensus = self._load_selected_run().consensus or Consensus(self.fit(), [])
            return replace(consensus, fit=self.fit())
        fit = self._exclude_curated_records(delivered.fit)
        return Consensus(fit, delivered.compared_runs, lambda: delivered.support.support)

    def validate(self, *, jobs: int | None = None, device: str | None = None) -> Validation:
        """Fit the selected model's configuration on two disjoint halves of the documents, and match its topics in each.

        It takes about as long as the selected model's runs did. The result is stored, and `topics`, `report` and
        `export` include it while this model is selected.

        Parameters
        ----------
        jobs, device
            Overrides of the study's values.

        Returns
        -------
        Validation
            Whether both halves find each topic, with the scores and the top words of its matches.

        Raises
        ------
        InputError
            If the selected model is imported or has an outdated algorithm version, or a half has too few documents.
        TrainingError
            If a run fails. The next call trains only the missing runs.
        """
        execution = self._override_execution(jobs=jobs, device=device)
        return self._load_selected_run().validate_topics(execution, self.progress)

    def import_run(
        self,
        model: Any,
        *,
        ids: Sequence[object] | None = None,
        documents: Any = None,
        topic_word: Any = None,
        vocabulary: Any = None,
        name: str | None = None,
        alpha_sum: float | None = None,
    ) -> ImportedRun:
        """Add a run that another library trained. Runs with one name and number of topics form one configuration.

        Parameters
        ----------
        model
            A trained model of gensim, tomotopy, scikit-learn or BERTopic; or a matrix of shape (documents, topics).
        ids
            The study's id of each of the model's documents, in the model's order.
        documents
            The training data of a model that stores no topic proportions: gensim's bags of words, scikit-learn's
            counts, or the texts of a pipeline or of BERTopic. The first two default to the study's documents.
        topic_word
            For a matrix: its topics' word weights, of shape (topics, words). By default they are estimated.
        vocabulary
            The words of the model's columns: a list, a vectoriser, a gensim ``Dictionary``, or a dict such as
            ``vocabulary_``. By default, the study's vocabulary.
        name
            The configuration's name. By default, that of the library.
        alpha_sum
            The sum of the model's alpha, for its label.

        Returns
        -------
        ImportedRun
            The configuration and the seed under which the run is stored.

        Raises
        ------
        InputError
            If the run does not match the study's documents or vocabulary.
        """
        run = convert_library_model(model, self._store.corpus, ids, documents, topic_word, vocabulary)
        with self._store.lock_runs(self.progress):
            (imported,) = import_runs(self._store, [run], name, alpha_sum)
        for warning in imported.warnings:
            warnings.warn(warning, stacklevel=2)
        return imported

    def import_files(
        self,
        directories: FilePaths = (),
        *,
        doc_topic: FilePaths = (),
        topic_word: FilePaths = (),
        name: str | None = None,
        alpha_sum: float | None = None,
    ) -> list[ImportedRun]:
        """Add runs from MALLET's files or from tables.

        Parameters
        ----------
        directories
            Each holds the files of one run.
        doc_topic, topic_word
            The two files of each further run, in the same order.
        name, alpha_sum
            As in `import_run`.

        Returns
        -------
        list of ImportedRun
            One for each run. None is stored unless all are valid.

        Raises
        ------
        InputError
            If a file cannot be read, or a run does not match the study's documents or vocabulary.
        """
        runs = read_external_runs(
            *(resolve_paths(paths) if paths else [] for paths in (directories, doc_topic, topic_word))
        )
        with self._store.lock_runs(self.progress):
            return import_runs(self._store, runs, name, alpha_sum)

    def _find_other_model(self, model: Model | str | None, seed: int | None) -> DeliveredModel | None:
        """Find the model that the arguments of `fit` denote, or return None if they denote the selected one."""
        seed = _validate_seed(seed)
        if model is None:
            selected_run = self._load_selected_run()
            if seed in (None, selected_run.seed):
                return None
            model = selected_run.configuration.model
        elif not isinstance(model, Model):
            criteria = {"model": validate_value("model", model, str)}
            model = find_configuration(self._store, self._load_scores(), criteria).model
        return find_delivered_model(self._store, model, seed)

    def _exclude_curated_records(self, fit: Fit) -> Fit:
        """Give any run the documents of `corpus`."""
        return self._load_selected_run().curated.exclude_records(fit) if self._has_curated_exclusions() else fit


def _pop_options(options_class: type, arguments: dict[str, Any]) -> dict[str, Any]:
    return {field.name: arguments.pop(field.name) for field in fields(options_class) if field.name in arguments}


def _validate_seed(seed: object) -> int | None:
    return None if seed is None else validate_integer("seed", seed, 0, MAX_SEED)
