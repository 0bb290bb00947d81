"""The result of a sweep."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from topicsound.corpus.corpus import Corpus
from topicsound.embeddings.word_vectors import VectorCoverage
from topicsound.models.base import Model


@dataclass(frozen=True)
class RunFailure:
    model: Model
    seed: int
    error: str


@dataclass(frozen=True, kw_only=True)
class SweepResult:
    """What a sweep trained, or what a dry run would train.

    Attributes
    ----------
    settings
        The configurations of the sweep.
    to_train, trained, reused
        The numbers of runs that were missing, that were trained, and that the study already had.
    failures
        The runs that raised an exception.
    vectors
        For each set of word vectors, the fractions of the corpus's words and tokens that it covers.
    generic_words
        The generic words that the configurations ignore, most frequent first.
    searched
        Whether the numbers of topics were found by a search.
    out_of_time
        Whether the budget ended the sweep early.
    estimated_seconds, estimated_memory_bytes, estimated_disk_bytes
        Set only by a dry run.
    """

    settings: list[Model]
    to_train: int
    trained: int
    reused: int
    failures: list[RunFailure]
    vectors: list[VectorCoverage]
    generic_words: list[str] = field(default_factory=list)
    searched: bool = False
    out_of_time: bool = False
    estimated_seconds: float | None = None
    estimated_memory_bytes: int | None = None
    estimated_disk_bytes: int | None = None

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON values.

        Returns
        -------
        dict
            The attributes under their own names, with each model replaced by its hyperparameters.
        """
        failures = [
            {**failure.model.describe(), "seed": failure.seed, "error": failure.error} for failure in self.failures
        ]
        return {**vars(self), "settings": [model.describe() for model in self.settings], "failures": failures}


def compute_vector_coverages(models: Iterable[Model], corpus: Corpus) -> list[VectorCoverage]:
    """Compute the coverage of each distinct set of word vectors that the models use."""
    return [vectors.coverage(corpus) for vectors in dict.fromkeys(model.word_vectors for model in models) if vectors]
