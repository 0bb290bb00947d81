"""The runs that a list of configurations lacks."""

from collections.abc import Iterable
from typing import NamedTuple

from topicsound.models.trainable import TrainableModel
from topicsound.storage.records import ConfigurationRecord


class PlannedRun(NamedTuple):
    record: ConfigurationRecord
    seed: int

    @property
    def model(self) -> TrainableModel:
        assert isinstance(self.record.model, TrainableModel)
        return self.record.model


def list_missing_runs(records: Iterable[ConfigurationRecord]) -> list[PlannedRun]:
    return [PlannedRun(record, seed) for record in records for seed in record.missing_seeds]
