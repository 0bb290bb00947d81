"""A configuration's entry in a study."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from topicsound.models.base import DIGEST_SUFFIX, Model


@dataclass(frozen=True)
class ConfigurationRecord:
    """A model configuration, the seeds that were requested for it, and the seeds that are trained."""

    key: str
    model: Model
    planned_seeds: tuple[int, ...]
    trained_seeds: tuple[int, ...]
    corpus_digest: str
    """Identifies the tokens on which the runs are trained."""

    @property
    def missing_seeds(self) -> list[int]:
        return [seed for seed in self.planned_seeds if seed not in self.trained_seeds]

    def format_run_name(self, seed: int) -> str:
        return f"{self.key}/seed-{seed}"

    def format_consensus_name(self, runs_digest: str) -> str:
        return f"{self.key}/consensus-{runs_digest[:12]}"


def compute_digest(value: Any) -> str:
    """Hash a JSON value to 20 hexadecimal digits."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def compute_configuration_key(model: Model, corpus_fingerprint: str) -> str:
    """Compute the name of a configuration's directory. The model's vectors and embeddings must be loaded."""
    # They are identified by their digest alone, so renaming their file retrains nothing.
    parameters = model.get_parameters()
    parameters = {name: value for name, value in parameters.items() if f"{name}{DIGEST_SUFFIX}" not in parameters}
    return f"{model.name}-{model.n_topics}-{compute_digest([corpus_fingerprint, model.algorithm, parameters])}"
