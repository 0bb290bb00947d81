"""The interface of the models that topicsound trains."""

import inspect
import warnings
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import partial
from typing import Annotated, Any, ClassVar

from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.models.base import Arrays, Model, ResourceEstimate
from topicsound.option_fields import Option, OptionField, get_option_fields
from topicsound.validation import Range, define_validated_dataclass
lazy from topicsound._internal.cores import CorePool
lazy from topicsound._internal.parallel import WorkCallback, map_threads
lazy from topicsound.corpus.corpus import Corpus, validate_corpus
lazy from topicsound.corpus.generic_words import remove_generic_words
lazy from topicsound.embeddings.sources import word_vectors
lazy from topicsound.models.document_embeddings import load_document_embeddings
lazy from topicsound.models.fit import Fit
lazy from topicsound.options import resolve_seeds

IterationCount = Annotated[int, Range(1, 10**7), Option("The maximum number of iterations, or epochs, in a run.", "N")]
"""The type of the `iterations` field, for subclasses that change its default."""


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """An unfinished run. `TrainableModel.resume_training` continues from it."""

    arrays: Arrays

    @property
    def remaining_work(self) -> float:
        """The part of `TrainableModel.estimate_training_seconds` that has not been passed to `on_work` yet."""
        return float(self.arrays["work_left"])


@dataclass(frozen=True, eq=False)
class TrainingResult:
    """A finished run."""

    arrays: Arrays


@define_validated_dataclass
class TrainableModel(Model):
    """A model that can be trained.

    A subclass sets `name` and `current_algorithm`, declares each hyperparameter as a field with an `Option`, and
    implements `train`, `compute_doc_topic` and `compute_topic_word_counts`. The other methods have defaults.

    Attributes
    ----------
    default_grid
        The values that a sweep tries for the hyperparameters that its caller omits.
    search_grid
        The values that replace those of `default_grid` in a search.
    requires_token_order
        Whether training depends on the order of a document's tokens, so that word counts do not suffice.
    """

    default_grid: ClassVar[Mapping[str, tuple[Any, ...]]] = {}
    search_grid: ClassVar[Mapping[str, tuple[Any, ...]]] = {}
    requires_token_order: ClassVar[bool] = False

    iterations: IterationCount = 100
    plain: Annotated[bool, Option("Train as the papers do: on all words, without topicsound's refinements.")] = False

    @classmethod
    def get_hyperparameters(cls) -> dict[str, OptionField]:
        """Get the keyword arguments that a sweep may vary, in order of declaration."""
        return dict(get_option_fields(cls))

    @classmethod
    def drop_unused_hyperparameters(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Return a grid point without the hyperparameters that its other values make inapplicable."""
        return values

    def get_training_corpus(self, corpus: Corpus) -> Corpus:
        return corpus if self.plain else remove_generic_words(corpus)

    def fit(self, corpus: Corpus, seed: int = 0, *, jobs: int | None = None) -> Fit:
        """Train one run. The result depends only on the corpus, the configuration and the seed.

        Unless the model is `plain`, it ignores the corpus's generic words; see `topicsound.filter_corpus`.

        Parameters
        ----------
        corpus
            The documents, from `topicsound.read` or `Corpus.from_tokens`.
        seed
            The seed of the run's random number generator.
        jobs
            The number of cores to use; all by default. It changes no result. Only LDA uses several for one run.

        Returns
        -------
        Fit
            The trained model.

        Raises
        ------
        InputError
            If an argument is invalid, the corpus has no tokens, or `check_runnable` fails.
        TrainingError
            If training diverges.
        """
        return self.fit_many(corpus, [seed], jobs=jobs)[0]

    def fit_many(self, corpus: Corpus, seeds: int | Iterable[int] = 8, *, jobs: int | None = None) -> list[Fit]:
        """Train one run for each seed, on threads.

        Parameters
        ----------
        corpus
            The documents, from `topicsound.read` or `Corpus.from_tokens`.
        seeds
            The seeds, or a count that stands for 0, 1, ...
        jobs
            The number of cores to use; all by default. It changes no result.

        Returns
        -------
        list of Fit
            The trained models, in the order of `seeds`.

        Raises
        ------
        InputError
            If an argument is invalid, the corpus has no tokens, or `check_runnable` fails.
        TrainingError
            If training diverges.
        """
        _validate_corpus(corpus)
        seed_list = resolve_seeds(seeds)
        self.check_runnable()
        self.check_corpus(corpus)
        model = self.with_vectors(partial(word_vectors, corpus))
        model = model.with_document_embeddings(partial(load_document_embeddings, corpus))
        training_corpus = model.get_training_corpus(corpus)

        cores = CorePool.create(jobs)

        def fit_seed(seed: int, on_work: WorkCallback) -> Fit:
            with cores.acquire_lease():
                return Fit(model, seed, corpus, model.train(training_corpus, seed, on_work))

        fits = map_threads(fit_seed, seed_list, jobs)
        for fit in fits:
            if warning := model.get_fit_warning(fit):
                message = Message("{label}, seed {seed}: {warning}", label=model.label, seed=fit.seed, warning=warning)
                warnings.warn(message, stacklevel=2)
        return fits

    def check_runnable(self) -> None:
        """Raise an `InputError` if the algorithm is outdated, or this machine lacks something that training needs."""
        if self.is_outdated:
            raise InputError(
                f"This {self.label} configuration has algorithm version {self.algorithm}, but this release trains only "
                f"version {self.current_algorithm}. Its stored runs remain readable. For new runs, create a "
                "configuration with the same hyperparameters.",
                parameter="algorithm",
            )

    def check_corpus(self, corpus: Corpus) -> None:
        """Raise an `InputError`, or warn, if the hyperparameters name words that `corpus` lacks."""

    def get_fit_warning(self, fit: Fit) -> Diagnostic | None:
        """Get the reason why `fit` may be unreliable, for models whose training can fail without an error."""
        return None

    def describe_training(self, arrays: Arrays) -> str:
        return f"for {int(arrays['trace'][-1, 0]):,} iterations."

    def estimate_resources(self, corpus: Corpus) -> ResourceEstimate:
        """Estimate the size of one run. The default assumes dense float64 tables, with three copies in training."""
        table_bytes = 8 * self.n_topics * (len(corpus) + corpus.n_words)
        return ResourceEstimate(training_bytes=20 * corpus.n_tokens + 3 * table_bytes, disk_bytes=table_bytes)

    def estimate_training_seconds(self, corpus: Corpus) -> float:
        """Estimate the time of one run on one core. The default assumes 1 ns per token, topic and iteration."""
        return self.iterations * corpus.n_tokens * self.n_topics * 1e-9

    @abstractmethod
    def train(self, corpus: Corpus, seed: int, on_work: WorkCallback) -> Arrays:
        """Train one run, and return its arrays, which include `topicsound.models.fit.REQUIRED_ARRAY_KEYS`.

        Vectors and embeddings must be loaded. The amounts passed to `on_work` sum to `estimate_training_seconds`.
        """

    def resume_training(
        self, corpus: Corpus, seed: int, *, checkpoint: Checkpoint | None, timeout_seconds: float, on_work: WorkCallback
    ) -> Checkpoint | TrainingResult:
        """Train from `checkpoint`, or from a random initialisation if it is None.

        Return a `TrainingResult`, or a `Checkpoint` after the first iteration that ends past `timeout_seconds`.
        Checkpoints do not affect the result. Models without checkpoint support ignore the timeout.
        """
        return TrainingResult(self.train(corpus, seed, on_work))


def simplify_signature[Class: type[TrainableModel]](cls: Class) -> Class:
    """Give a model class a signature that lists every keyword with its default, without the validation metadata."""
    defaults = {name: option.default for name, option in cls.get_hyperparameters().items()}
    defaults |= {declared.name: declared.default for declared in fields(cls) if declared.kw_only}
    parameters = [inspect.Parameter("n_topics", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    for name, default in defaults.items():
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))
    cls.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return cls


def _validate_corpus(corpus: object) -> None:
    if not validate_corpus(corpus).n_tokens:
        message = Message("{param:corpus} has no tokens. Its summary() lists the dropped records and the reasons.")
        raise InputError(message, parameter="corpus")
