"""The interface of every model that a study can hold.

The command line imports the model classes to build its help. Their modules therefore import NumPy, SciPy, Polars, Numba
and PyTorch lazily, and the annotations of fields and validators, which pydantic evaluates, name no lazy import.
"""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

from pydantic import field_validator, model_validator
from pydantic_core import ArgsKwargs
lazy import numpy as np
lazy from numpy.typing import NDArray

from topicsound.errors import InputError
from topicsound.models.alpha import AMBIGUOUS_ALPHA_MESSAGE
from topicsound.validation import define_validated_dataclass, validate_integer
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.embeddings.documents import DocumentEmbeddings
lazy from topicsound.embeddings.sources import VectorSource
lazy from topicsound.embeddings.word_vectors import WordVectors
lazy from topicsound.models.fold_in import fold_in_documents

type Arrays = Mapping[str, NDArray[Any]]
"""The stored form of a run or a checkpoint. `topicsound.models.fit.REQUIRED_ARRAY_KEYS` lists what every run has."""

MAX_TOPICS = 10_000

COMPUTED_DEFAULT: Any = None
"""The default of a field whose validator replaces None with a value that depends on the class or on other fields."""

DIGEST_SUFFIX = "_digest"
"""Follows the name of an attachment's field, in the name of the parameter that identifies its contents."""

_MAX_ALGORITHM = 10**9


@dataclass(frozen=True)
class ResourceEstimate:
    """The approximate size of one run.

    Attributes
    ----------
    training_bytes
        The peak memory of training, excluding the corpus.
    disk_bytes
        The size of the stored run.
    library_bytes
        The memory of the optional libraries that training loads. All runs in a process use the same copy.
    """

    training_bytes: int
    disk_bytes: int
    library_bytes: int = 0


@define_validated_dataclass
class Model(ABC):
    """An immutable model configuration, which interprets the arrays of its runs.

    A model that uses word vectors declares a field named ``vectors``, and one that uses document embeddings a field
    named ``document_embeddings``.

    Attributes
    ----------
    name
        The identifier of the model class on the command line and in a study's files.
    current_algorithm
        The version of the training algorithm. It increases whenever the same corpus, hyperparameters and seed would
        produce a different run.
    continued_algorithms
        The earlier versions that can still train, so that their studies can be extended.
    reproduces_noise
        Whether runs with different seeds find the same topics even in shuffled tokens. A topic then counts as
        reproducible only if its top words also occur together.
    n_topics
        The number of topics, from 2 to 10,000.
    algorithm
        The version that trained this configuration's runs. The default is `current_algorithm`.
    """

    name: ClassVar[str]
    current_algorithm: ClassVar[int]
    continued_algorithms: ClassVar[tuple[int, ...]] = ()
    reproduces_noise: ClassVar[bool] = False

    n_topics: int = field(kw_only=False)
    algorithm: int = COMPUTED_DEFAULT

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # The dataclass decorator generates a __repr__ for every class that only inherits one.
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        names = [declared.name for declared in fields(self) if declared.name != "algorithm" or self.is_outdated]
        arguments = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
        return f"{type(self).__name__}({arguments})"

    @model_validator(mode="before")
    @classmethod
    def _reject_ambiguous_alpha(cls, arguments: ArgsKwargs) -> ArgsKwargs:
        if "alpha" in (arguments.kwargs or {}):
            raise InputError(AMBIGUOUS_ALPHA_MESSAGE, parameter="alpha")
        return arguments

    @field_validator("n_topics", mode="before")
    @classmethod
    def _validate_n_topics(cls, value: object) -> int:
        # An error from a `Range` annotation would identify a positional argument by its index instead of its name.
        return validate_topic_count(value)

    @field_validator("algorithm", mode="before")
    @classmethod
    def _resolve_algorithm(cls, value: object) -> int:
        if value is None:
            return cls.current_algorithm
        algorithm = validate_integer("algorithm", value, 0, _MAX_ALGORITHM)
        if algorithm > cls.current_algorithm:
            raise InputError(
                f"The {cls.name} model has algorithm version {algorithm}, but this release supports versions up to "
                f"{cls.current_algorithm}. Upgrade topicsound.",
                parameter="algorithm",
            )
        return algorithm

    @property
    def label(self) -> str:
        """The display name of the model class."""
        return self.name.upper()

    @property
    def is_outdated(self) -> bool:
        """Whether `algorithm` is an earlier version that can read its runs, but cannot train new ones."""
        return self.algorithm < self.current_algorithm and self.algorithm not in self.continued_algorithms

    def list_topic_numbers(self) -> list[int]:
        """List the number of each of a run's topics, in ascending order."""
        return list(range(self.n_topics))

    def list_new_topics(self) -> list[int] | None:
        """List the numbers of the topics that an update added, or return None if the model is not an update."""
        return None

    def get_training_corpus(self, corpus: Corpus) -> Corpus:
        """Get `corpus` without the words that this model ignores."""
        return corpus

    def get_seeded_topics(self, arrays: Arrays) -> dict[int, str]:
        """Get the name of each seeded topic of a run or a consensus, by its column."""
        return {}

    @property
    def word_vectors(self) -> WordVectors | None:
        """The loaded word vectors, as in a fit's model. None if the model uses none, or has only their source."""
        vectors = getattr(self, "vectors", None)
        return vectors if isinstance(vectors, WordVectors) else None

    def with_vectors(self, load: Callable[[VectorSource], WordVectors]) -> Self:
        """Return a copy whose vectors are ``load(self.vectors)``, as training requires, or self if it uses none."""
        source = getattr(self, "vectors", None)
        return self if source is None else self.replace(vectors=load(source))

    @property
    def loaded_embeddings(self) -> DocumentEmbeddings | None:
        """The loaded document embeddings. None if the model uses none, learns its own, or has only their source."""
        embeddings = getattr(self, "document_embeddings", None)
        return embeddings if isinstance(embeddings, DocumentEmbeddings) else None

    def with_document_embeddings(self, load: Callable[[Any], Any]) -> Self:
        """Return a copy with ``load(self.document_embeddings)``, as training requires, or self if it uses none."""
        source = getattr(self, "document_embeddings", None)
        return self if source is None else self.replace(document_embeddings=load(source))

    def get_attachments(self) -> dict[str, WordVectors | DocumentEmbeddings]:
        """Get the loaded vectors and embeddings by the name of their field. A study stores each in its own file."""
        attachments = {"vectors": self.word_vectors, "document_embeddings": self.loaded_embeddings}
        return {name: attachment for name, attachment in attachments.items() if attachment}

    def replace(self, **values: Any) -> Self:
        """Copy the model with other values for some fields.

        Parameters
        ----------
        **values
            The new values, as the constructor takes them. All other fields are kept, including `algorithm`.

        Returns
        -------
        Model
            A model of the same class.

        Raises
        ------
        InputError
            If a value is invalid.
        """
        return dataclasses.replace(self, **values)

    def get_parameters(self) -> dict[str, Any]:
        """Get the values that identify this configuration within its model class and algorithm version.

        Returns
        -------
        dict
            JSON values, in order of declaration. Loaded word vectors appear as their name, under "vectors", and their
            digest, under "vectors_digest", and so do document embeddings. A study hashes them into its run keys.
        """
        names = [declared.name for declared in fields(self) if declared.compare and declared.name != "algorithm"]
        parameters = {name: getattr(self, name) for name in names}
        for name, attachment in self.get_attachments().items():
            parameters |= {name: attachment.name, f"{name}{DIGEST_SUFFIX}": attachment.digest}
        return parameters

    def describe(self) -> dict[str, Any]:
        """Describe the configuration for tables and JSON output.

        Returns
        -------
        dict
            "model", the parameters, and alpha in both conventions, which is None if the model has no such prior.
            An outdated model also has "algorithm".
        """
        parameters = self.get_parameters()
        alpha_sum = parameters.get("alpha_sum")
        description = {
            "model": self.name,
            "n_topics": self.n_topics,
            "alpha_sum": alpha_sum,
            "alpha_per_topic": None if alpha_sum is None else alpha_sum / self.n_topics,
            **parameters,
        }
        if self.is_outdated:
            description["algorithm"] = self.algorithm
        return description

    @abstractmethod
    def describe_training(self, arrays: Arrays) -> str:
        """Describe how a run was trained, as the continuation of the report's sentence "It was trained ..."."""

    @abstractmethod
    def estimate_resources(self, corpus: Corpus) -> ResourceEstimate:
        """Estimate the memory and disk space of one run on `corpus`."""

    @abstractmethod
    def compute_doc_topic(self, arrays: Arrays) -> NDArray[np.float64]:
        """Compute a run's topic proportions, with shape (documents, topics)."""

    def compute_doc_topic_rows(self, arrays: Arrays, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        """Compute the rows of `compute_doc_topic` with these indices."""
        return self.compute_doc_topic(arrays)[rows]

    @abstractmethod
    def compute_topic_word_counts(self, arrays: Arrays) -> NDArray[np.float64]:
        """Compute a run's expected token counts, with shape (topics, words), as a new array without the prior."""

    def compute_topic_word(self, arrays: Arrays) -> NDArray[np.float64]:
        """Compute a run's word distributions, with shape (topics, words)."""
        return normalize_rows(self.compute_topic_word_counts(arrays), arrays["beta"])

    def infer_doc_topic(
        self, arrays: Arrays, tokens: NDArray[np.int32], offsets: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """Infer the topic proportions of new documents, which are encoded in the run's vocabulary.

        The default folds them in under the run's topics. The prior is ``arrays["alpha"]``, or else 1 / n_topics.
        """
        alpha = arrays.get("alpha", np.full(self.n_topics, 1 / self.n_topics))
        return fold_in_documents(tokens, offsets, self.compute_topic_word(arrays), alpha)

    def infer_from_embeddings(self, arrays: Arrays, embeddings: NDArray[np.float32]) -> NDArray[np.float64]:
        """Infer the topic proportions of new documents. Only a model with `loaded_embeddings` implements it."""
        raise NotImplementedError


def validate_topic_count(n_topics: object) -> int:
    """Return `n_topics` as an integer, or raise an `InputError`."""
    return validate_integer("n_topics", n_topics, 2, MAX_TOPICS)


def normalize_rows(counts: NDArray[np.float64], prior: NDArray[np.float64] | float = 0.0) -> NDArray[np.float64]:
    """Add `prior` to `counts` and scale each row to sum to 1, in place. Return `counts`."""
    counts += prior
    counts /= counts.sum(axis=1, keepdims=True)
    return counts
