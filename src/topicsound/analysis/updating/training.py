"""The runs and the consensus of an updated model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound._internal.cores import CorePool
from topicsound._internal.formatting import format_count
from topicsound._internal.parallel import ProgressCallback, WorkCallback, map_threads
from topicsound.analysis.updating.discovery import NewTopics, find_new_topics, find_surging_topics
from topicsound.corpus.tokens import find_word_indices
from topicsound.evaluation.delivery import DeliveredModel
from topicsound.models.base import Arrays, normalize_rows
from topicsound.models.consensus_fit import ConsensusFit
from topicsound.models.fit import Fit
from topicsound.models.fold_in import fold_in_documents
from topicsound.models.gibbs.base import GibbsModel
from topicsound.models.gibbs.plan import Priors
from topicsound.models.labels import format_full_label
from topicsound.models.lda import LDA
from topicsound.models.seed_prior import compute_pseudo_counts
from topicsound.models.seed_words import FOUND_KEY, SEEDED_TOPICS_KEY, get_seed_words
from topicsound.models.updating.continuation import continue_run
from topicsound.models.updating.model import UpdatedModel
from topicsound.storage.store import Store
from topicsound.text.ragged import compute_offsets

_DEFAULT_PRIORS = Priors(alpha_sum=1.0, beta=0.01)  # for a model that is not trained by Gibbs sampling
_MIN_WEIGHT = 1e-9


class ModelUpdate:
    """The continuation of `earlier` on the corpus of `store`. New topics are numbered from `first_new_number`."""

    def __init__(self, earlier: DeliveredModel, store: Store, first_new_number: int, jobs: int | None) -> None:
        fit = earlier.fit
        self._earlier = earlier
        self._store = store
        self._jobs = jobs
        self._runs = sorted(
            earlier.compared_runs if isinstance(fit, ConsensusFit) else [fit, *earlier.compared_runs],
            key=lambda run: run.seed or 0,
        )
        self._seeds = [run.seed or 0 for run in self._runs]
        source = fit.model.lda if isinstance(fit.model, UpdatedModel) else fit.model
        is_gibbs = isinstance(source, GibbsModel)
        self._priors = Priors(float(f"{fit.arrays['alpha'].sum():.6g}"), fit.beta) if is_gibbs else _DEFAULT_PRIORS
        is_plain = getattr(source, "plain", True)
        self._seed_words = get_seed_words(fit.model)
        self._corpus = LDA(fit.n_topics, plain=is_plain, seed_words=self._seed_words).get_training_corpus(store.corpus)
        self._cores = CorePool.create(jobs)
        self._earlier_rows = find_word_indices(fit.corpus.ids, self._corpus.ids)
        self._is_added = self._earlier_rows < 0
        earlier_tokens = self._corpus.tokens[np.repeat(~self._is_added, self._corpus.lengths)]
        earlier_counts = np.bincount(earlier_tokens, minlength=self._corpus.n_words)
        self._earlier_word_rates = (earlier_counts + self._priors.beta) / max(1, len(earlier_tokens))
        self._new_topics = find_new_topics(self._corpus, self._is_added, self._convert_words(fit), self._seeds, jobs)
        if len(self._new_topics.topic_word):
            self._new_topics = self._confirm_new_topics()

        new_numbers = range(first_new_number, first_new_number + len(self._new_topics.topic_word))
        self.model = UpdatedModel(
            fit.n_topics + len(new_numbers),
            alpha_sum=self._priors.alpha_sum,
            beta=float(f"{self._priors.beta:.6g}"),
            keeps_generic_words=is_plain,
            topic_numbers=(*fit.topic_numbers, *new_numbers),
            new_topics=tuple(new_numbers),
            seed_words=self._seed_words,
            earlier_run=earlier.run_name,
            earlier_label=f"{format_full_label(fit.model)}, {fit.origin}",
            earlier_document_count=len(fit.corpus),
        )

    def train_runs(self, on_progress: ProgressCallback | None) -> DeliveredModel:
        """Train and store the missing runs, and the consensus if the earlier model is one."""
        store = self._store
        record = store.get_configuration(self.model)
        store.save_configuration(replace(record, planned_seeds=()))
        missing_runs = [run for run in self._runs if run.seed not in record.trained_seeds]

        def train_run(run: Fit, on_work: WorkCallback) -> None:
            store.save_run(record, run.seed or 0, self._continue_run(run, on_work))

        def report_work(work: float) -> None:
            if on_progress:
                on_progress(f"Updating {format_count(len(missing_runs), 'run')}", min(1, work / len(missing_runs)))

        map_threads(train_run, missing_runs, self._jobs, report_work)
        record = store.get_configuration(self.model)
        delivered = DeliveredModel(store, record, self._earlier.seed)
        if isinstance(earlier := self._earlier.fit, ConsensusFit):
            members = [store.load_run(record, seed) for seed in self._seeds]
            arrays = _extend_consensus(earlier.arrays, self._new_topics, members)
            store.save_consensus(
                delivered.run_name, ConsensusFit(self.model, None, store.corpus, arrays, members=members)
            )
        return delivered

    def _confirm_new_topics(self) -> NewTopics:
        """Drop the topics that one continued run fills with earlier documents, since their subjects are not new."""
        run = self._runs[0]
        arrays = self._continue_run(run, lambda _: None)
        proportions = LDA(len(arrays["alpha"])).compute_doc_topic(arrays)[:, run.n_topics :]
        is_new = find_surging_topics(proportions[self._is_added], proportions[~self._is_added])
        return NewTopics(self._new_topics.topic_word[is_new], self._new_topics.match_scores[:, is_new])

    def _continue_run(self, run: Fit, on_work: WorkCallback) -> Arrays:
        doc_topic, topic_word = self._compute_initial_estimates(run)
        pseudo_counts = None
        if self._seed_words:
            counts = compute_pseudo_counts(self._corpus, self._seed_words, len(topic_word))
            coordinates = counts.row, run.arrays[SEEDED_TOPICS_KEY][counts.col]
            pseudo_counts = sparse.coo_array((counts.data, coordinates), shape=topic_word.T.shape)
        with self._cores.acquire_lease():
            arrays = continue_run(
                self._corpus, doc_topic, topic_word, self._priors, pseudo_counts, run.seed or 0, on_work
            )
        return {**arrays, **_get_seeding_arrays(run.arrays)}

    def _convert_words(self, fit: Fit) -> NDArray[np.float64]:
        """Express topics in the new vocabulary. A word that they lack has its earlier documents' rate in each."""
        corpus = self._corpus
        indices = find_word_indices(fit.vocabulary, corpus.vocabulary)
        is_known = (indices >= 0) & ~np.isin(indices, fit.training_corpus.word_filter.removed)
        topic_word = np.where(is_known, fit.compute_topic_word()[:, indices], self._earlier_word_rates)
        topic_word[:, list(corpus.word_filter.removed)] = 0
        return normalize_rows(topic_word, _MIN_WEIGHT)

    def _compute_initial_estimates(self, run: Fit) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Compute the proportions and the topics from which a run continues."""
        corpus = self._corpus
        topic_word = np.vstack([self._convert_words(run), self._new_topics.topic_word])
        n_topics = len(topic_word)
        doc_topic = np.full((len(corpus), n_topics), _MIN_WEIGHT)
        doc_topic[~self._is_added, : run.n_topics] += run.compute_doc_topic()[self._earlier_rows[~self._is_added]]
        tokens = corpus.tokens[np.repeat(self._is_added, corpus.lengths)]
        offsets = compute_offsets(corpus.lengths[self._is_added])
        alpha = np.full(n_topics, self._priors.alpha_sum / n_topics)
        doc_topic[self._is_added] = fold_in_documents(tokens, offsets, topic_word, alpha)
        return doc_topic, topic_word


def _get_seeding_arrays(arrays: Arrays) -> Arrays:
    return {key: arrays[key] for key in (SEEDED_TOPICS_KEY, FOUND_KEY) if key in arrays}


def _extend_consensus(arrays: Arrays, new_topics: NewTopics, members: Sequence[Fit]) -> Arrays:
    """Keep each run's topics in their clusters, and add a cluster for each new topic."""
    run_count, earlier_count = arrays["labels"].shape
    new_labels = np.tile(np.arange(earlier_count, members[0].n_topics), (run_count, 1))
    labels = np.hstack([arrays["labels"], new_labels])

    def sum_by_label(key: str) -> NDArray[np.float64]:
        return np.bincount(labels.ravel(), np.concatenate([member.arrays[key] for member in members])) / run_count

    return {
        **{key: members[0].arrays[key] for key in ("beta", "trace", "converged")},
        **{key: sum_by_label(key) for key in ("topic_shares", "alpha")},
        **_get_seeding_arrays(arrays),
        "labels": labels,
        "weights": np.hstack([arrays["weights"], np.ones(new_labels.shape)]),
        "match_scores": np.hstack([arrays["match_scores"], new_topics.match_scores]),
    }
