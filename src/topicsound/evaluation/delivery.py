"""The model that a study delivers for a configuration: the consensus of its runs, or one of them."""

from dataclasses import asdict
from functools import cached_property

from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.evaluation.configuration_scores import ConfigurationScores
from topicsound.evaluation.consensus import build_consensus
from topicsound.evaluation.support import SUPPORT_VERSION, TopicSupport, assess_topics
from topicsound.models.base import Model
from topicsound.models.consensus_fit import ConsensusFit
from topicsound.models.fit import Fit
from topicsound.models.trainable import TrainableModel
from topicsound.storage.records import ConfigurationRecord, compute_digest
from topicsound.storage.store import Store


def has_consensus(model: Model, run_count: int) -> bool:
    """Whether a configuration delivers a consensus by default. A plain one delivers one run, as the papers do."""
    return run_count > 1 and not (isinstance(model, TrainableModel) and model.plain)


def get_default_seed(configuration: ConfigurationScores) -> int | None:
    """Get the seed of the run that a configuration delivers by default, or None for the consensus."""
    return None if has_consensus(configuration.model, len(configuration.seeds)) else configuration.medoid_seed


class DeliveredModel:
    """The run of `seed`, or the consensus of the record's trained runs if `seed` is None."""

    def __init__(self, store: Store, record: ConfigurationRecord, seed: int | None) -> None:
        self._store = store
        self._record = record
        self.seed = seed

    @cached_property
    def run_name(self) -> str:
        record = self._record
        return (
            record.format_consensus_name(self._runs_digest) if self.seed is None else record.format_run_name(self.seed)
        )

    @cached_property
    def _runs_digest(self) -> str:
        run_digests = self._store.runs.verify_runs()
        record = self._record
        return compute_digest([[seed, run_digests.get(record.format_run_name(seed))] for seed in record.trained_seeds])

    @cached_property
    def fit(self) -> Fit:
        """A consensus is stored when it is first built, so that its topic numbers never change."""
        store = self._store
        if self.seed is not None:
            return store.load_run(self._record, self.seed)
        if consensus := store.load_consensus(self._record, self.run_name):
            return consensus
        consensus = build_consensus(store.load_runs(self._record, self._record.trained_seeds))
        store.save_consensus(self.run_name, consensus)
        return consensus

    @cached_property
    def compared_runs(self) -> list[Fit]:
        """The members of a consensus, or the other runs of a single run's configuration."""
        if isinstance(self.fit, ConsensusFit):
            return list(self.fit.members)
        return self._store.load_runs(self._record, [seed for seed in self._record.trained_seeds if seed != self.seed])

    @property
    def runs(self) -> list[Fit]:
        """All trained runs of the configuration, in order of seed."""
        return sorted([*self.compared_runs, *([] if self.seed is None else [self.fit])], key=lambda run: run.seed or 0)

    @cached_property
    def support(self) -> TopicSupport:
        key = ["topic_support", SUPPORT_VERSION, self.run_name, self._runs_digest]
        entry = self._store.score_cache.load_or_compute(
            key, lambda: asdict(assess_topics(self.fit, self.compared_runs))
        )
        return TopicSupport(**entry)


def find_delivered_model(store: Store, model: Model, seed: int | None) -> DeliveredModel:
    """Find the run of `seed`. Without a seed, find the consensus, or the first run if `model` delivers none."""
    record = store.find_trained_configuration(model)
    if record is None or seed not in (None, *record.trained_seeds):
        message = Message(
            "The study has no run of {model!r} with {seeds}. Train it with {command:sweep}.",
            model=model,
            seeds="any seed" if seed is None else f"seed {seed}",
        )
        raise InputError(message)
    if seed is None and not has_consensus(model, len(record.trained_seeds)):
        seed = record.trained_seeds[0]
    return DeliveredModel(store, record, seed)
