"""Storage of external runs as seeds of a study's configurations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from topicsound.diagnostics import Diagnostic
from topicsound.importers.conversion import ConvertedRun, convert_run
from topicsound.importers.records import ExternalRun
from topicsound.models.imported import ImportedModel
from topicsound.storage.store import Store


@dataclass(frozen=True)
class ImportedRun:
    """The result of importing one run.

    Attributes
    ----------
    model
        The configuration under which the run is stored.
    seed
        The run's seed number in that configuration. It is unrelated to the seed that the tool used.
    is_new
        False if the configuration already contained this run, in which case nothing was stored.
    warnings
        The corrections that were applied to match the run to the study.
    """

    model: ImportedModel
    seed: int
    is_new: bool
    warnings: list[Diagnostic]

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON values.

        Returns
        -------
        dict
            The entries of ``model.describe()``, and "seed", "new" and "warnings".
        """
        return {**self.model.describe(), "seed": self.seed, "new": self.is_new, "warnings": self.warnings}


def import_runs(
    store: Store, runs: Sequence[ExternalRun], name: str | None, alpha_sum: float | None
) -> list[ImportedRun]:
    """Store each run as the next seed of its configuration. If any run is invalid, none is stored."""
    converted_runs = [convert_run(run, store.corpus, name, alpha_sum) for run in runs]
    return [_save_unique_run(store, run) for run in converted_runs]


def _save_unique_run(store: Store, run: ConvertedRun) -> ImportedRun:
    """Save a run unless its configuration contains it. A duplicate seed would be scored as perfect stability."""
    configuration = store.get_configuration(run.model)
    for seed in configuration.trained_seeds:
        if store.load_run(configuration, seed).arrays["digest"] == run.arrays["digest"]:
            return ImportedRun(run.model, seed, is_new=False, warnings=run.warnings)
    seed = max(configuration.trained_seeds, default=-1) + 1
    store.save_configuration(replace(configuration, planned_seeds=configuration.trained_seeds))
    store.save_run(configuration, seed, run.arrays)
    return ImportedRun(run.model, seed, is_new=True, warnings=run.warnings)
