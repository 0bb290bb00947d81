"""The base class of the models that are trained by collapsed Gibbs sampling."""

import math
import time
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator
lazy import numpy as np
lazy from numpy.typing import NDArray

from topicsound.models.alpha import MAX_PRIOR, MIN_PRIOR
from topicsound.models.base import COMPUTED_DEFAULT, Arrays, Model, ResourceEstimate, normalize_rows
from topicsound.models.dirichlet import ALPHA_SUM_OPTION, DirichletPriorModel
from topicsound.models.gibbs.plan import (
    EXTRA_TOPICS_FRACTION,
    MAX_BATCH_SIZE,
    Priors,
    TrainingPlan,
    build_plain_plan,
    build_refined_plan,
    choose_batch_size,
    count_initial_topics,
    count_nominal_iterations,
)
from topicsound.models.trainable import Checkpoint, IterationCount, TrainingResult
from topicsound.option_fields import Option
from topicsound.validation import Range, define_validated_dataclass
lazy from topicsound._internal.parallel import WorkCallback
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.models.gibbs.chain import Chain
lazy from topicsound.models.gibbs.checkpoint import create_checkpoint, restore_checkpoint
lazy from topicsound.models.gibbs.kernel_costs import estimate_dense_nanoseconds
lazy from topicsound.models.gibbs.run_arrays import pack_run, unpack_mean_counts
lazy from topicsound.models.gibbs.trainer import Estimate, GibbsTrainer
lazy from topicsound.models.gibbs.training_sample import (
    TrainingSample,
    estimate_extension_seconds,
    extend_run,
    get_training_sample,
)

Beta = Annotated[
    float,
    Range(MIN_PRIOR, MAX_PRIOR),
    Option("The Dirichlet prior on a topic's word distribution, per word.", "LIST", arity="list"),
]
"""The type of the `beta` field, for subclasses that change its default."""

EXACT_ALGORITHM = 2
"""The version that samples every run exactly, on one core, and with the same plan on any corpus."""
TRAINING_SAMPLE_PARAMETER = "training_sample"
_MIN_TRAINING_SAMPLE = 20
_DEFAULT_ALPHA_SUM = 5.0


def get_training_sample_size(model: Model) -> int | None:
    """Get the `training_sample` of any model, which is None if it is trained on all documents."""
    return model.training_sample if isinstance(model, GibbsModel) else None


@define_validated_dataclass
class GibbsModel(DirichletPriorModel):
    """A model whose runs are Markov chains over topic assignments. `topicsound.LDA` documents the fields."""

    continued_algorithms: ClassVar[tuple[int, ...]] = (EXACT_ALGORITHM,)
    default_grid: ClassVar[Mapping[str, tuple[Any, ...]]] = {"alpha_sum": (1, 5)}
    search_grid: ClassVar[Mapping[str, tuple[Any, ...]]] = {"alpha_sum": (1,)}

    iterations: IterationCount = 1000
    alpha_sum: Annotated[float, replace(ALPHA_SUM_OPTION, default="1,5; in a search 1")] = COMPUTED_DEFAULT
    beta: Beta = 0.01
    learn_priors: Annotated[bool, Option("Re-estimate an asymmetric alpha, and beta, as MALLET does.")] = False
    training_sample: Annotated[
        Annotated[int, Range(_MIN_TRAINING_SAMPLE, 10**9)] | None,
        BeforeValidator(lambda size: None if size == "all" else size),
        Option(
            "Train on at most this many documents, or on all, and infer the topic proportions of the others.",
            "LIST",
            "all; a search compares configurations on a sample of a large corpus",
            arity="list",
        ),
    ] = None

    @classmethod
    def get_default_alpha_sum(cls, n_topics: int) -> float:
        return _DEFAULT_ALPHA_SUM

    @property
    def _initial_topic_count(self) -> int:
        return self.n_topics if self.plain else count_initial_topics(self.n_topics, self.iterations)

    def get_parameters(self) -> dict[str, Any]:
        """Get the values that identify this configuration. "training_sample" is present only if it is set.

        Returns
        -------
        dict
            JSON values, in order of declaration.
        """
        parameters = super().get_parameters()
        if not self.training_sample:
            del parameters[TRAINING_SAMPLE_PARAMETER]
        return parameters

    def describe_training(self, arrays: Arrays) -> str:
        sentences = [
            f"by collapsed Gibbs sampling, for {int(arrays['trace'][-1, 0]):,} iterations from a random "
            f"initialisation, with beta {self.beta:g}."
        ]
        if self._initial_topic_count > self.n_topics:
            sentences.append(f"It began with {self._initial_topic_count} topics, which were merged by likelihood.")
        if self.plain:
            sentences.append("Its estimates come from the last sample.")
        elif self.learn_priors:
            sentences.append(f"Its estimates average {arrays['samples']} late samples.")
        else:
            sentences.append(
                f"Its estimates average {arrays['samples']} late samples, between which the priors were raised for "
                "some iterations."
            )
        if self.learn_priors:
            sentences.append(
                f"The priors were learned, and ended at alpha sum {arrays['alpha'].sum():.3g} and beta "
                f"{arrays['beta']:.3g}."
            )
        if self.training_sample:
            sentences.append(
                f"Training used at most {self.training_sample:,} documents, and the topic proportions of the others "
                "were inferred."
            )
        return " ".join(sentences)

    def estimate_resources(self, corpus: Corpus) -> ResourceEstimate:
        row_count = len(corpus) + corpus.n_words
        cell_count = self.n_topics * row_count
        # Counts are stored sparsely, so the number of tokens also bounds the size of a run.
        if self.plain:
            table_bytes = 3 * cell_count
            disk_bytes = min(0.6 * cell_count, 0.6 * corpus.n_tokens)
        else:
            table_bytes = 2 * self._initial_topic_count * row_count + 18 * cell_count
            disk_bytes = min(1.2 * cell_count, 2.5 * corpus.n_tokens)
        return ResourceEstimate(training_bytes=24 * corpus.n_tokens + table_bytes, disk_bytes=int(disk_bytes))

    def estimate_training_seconds(self, corpus: Corpus) -> float:
        if sample := self._get_sample(corpus):
            extension_seconds = estimate_extension_seconds(corpus, sample.corpus, self.n_topics)
            return self.estimate_training_seconds(sample.corpus) + extension_seconds
        nominal_iterations = count_nominal_iterations(self._choose_batch_size(corpus))
        iterations = self.iterations if self.plain else min(self.iterations, nominal_iterations)
        return iterations * corpus.n_tokens * self._estimate_mean_nanoseconds() * 1e-9 / self._estimate_speed_up(corpus)

    def train(self, corpus: Corpus, seed: int, on_work: WorkCallback) -> Arrays:
        return self.resume_training(corpus, seed, checkpoint=None, timeout_seconds=math.inf, on_work=on_work).arrays

    def resume_training(
        self, corpus: Corpus, seed: int, *, checkpoint: Checkpoint | None, timeout_seconds: float, on_work: WorkCallback
    ) -> Checkpoint | TrainingResult:
        sample = self._get_sample(corpus)
        chain_corpus = sample.corpus if sample else corpus
        initial_alpha = np.full(self._initial_topic_count, self.alpha_sum / self._initial_topic_count)
        chain = self._create_chain(chain_corpus, initial_alpha, seed)
        trainer = GibbsTrainer(chain, self._build_plan(chain_corpus))
        deadline = time.monotonic() + timeout_seconds
        if checkpoint is None:
            state = trainer.create_initial_state()
            remaining_work = self.estimate_training_seconds(corpus)
        else:
            state = restore_checkpoint(checkpoint, trainer)
            remaining_work = checkpoint.remaining_work

        work_per_nanosecond = chain_corpus.n_tokens * 1e-9 / self._estimate_speed_up(chain_corpus)
        while True:
            work = min(remaining_work, work_per_nanosecond * self._estimate_token_nanoseconds(chain.n_topics))
            trainer.run_step(state)
            remaining_work -= work
            on_work(work)
            if state.is_finished:
                arrays = self._pack_run(chain, trainer.compute_estimate(state))
                if sample:
                    arrays = self._extend_run(arrays, corpus, sample, on_work)
                on_work(remaining_work)
                return TrainingResult(arrays)
            if time.monotonic() >= deadline:
                return create_checkpoint(chain, state, remaining_work)

    def compute_doc_topic(self, arrays: Arrays) -> NDArray[np.float64]:
        return normalize_rows(unpack_mean_counts(arrays, "doc_topic", self.n_topics).toarray(), arrays["alpha"])

    def compute_doc_topic_rows(self, arrays: Arrays, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        return normalize_rows(unpack_mean_counts(arrays, "doc_topic", self.n_topics)[rows].toarray(), arrays["alpha"])

    def compute_topic_word_counts(self, arrays: Arrays) -> NDArray[np.float64]:
        return unpack_mean_counts(arrays, "word_topic", self.n_topics).T.toarray(order="C")

    @abstractmethod
    def _create_chain(self, corpus: Corpus, alpha: NDArray[np.float64], seed: int) -> Chain:
        """Create a randomly initialised chain with one topic for each element of `alpha`."""

    def _estimate_token_nanoseconds(self, n_topics: int) -> float:
        """Estimate the time to sample one token's topic."""
        return estimate_dense_nanoseconds(n_topics)

    def _estimate_mean_nanoseconds(self) -> float:
        """Average `_estimate_token_nanoseconds` over a run's iterations."""
        initial, final = map(self._estimate_token_nanoseconds, (self._initial_topic_count, self.n_topics))
        return final + EXTRA_TOPICS_FRACTION * (initial - final)

    def _estimate_speed_up(self, corpus: Corpus) -> float:
        """Estimate the speed-up of the run's kernel over the dense one."""
        return 1.0

    def _get_sample(self, corpus: Corpus) -> TrainingSample | None:
        size = self.training_sample
        return get_training_sample(corpus, size) if size and size < len(corpus) else None

    def _extend_run(self, arrays: Arrays, corpus: Corpus, sample: TrainingSample, on_work: WorkCallback) -> Arrays:
        return extend_run(arrays, corpus, sample, self.compute_topic_word(arrays), on_work)

    def _build_plan(self, corpus: Corpus) -> TrainingPlan:
        if self.plain:
            return build_plain_plan(self.iterations, learn_priors=self.learn_priors)
        priors = Priors(self.alpha_sum, self.beta)
        return build_refined_plan(
            corpus,
            self.n_topics,
            self.iterations,
            priors,
            learn_priors=self.learn_priors,
            batch_size=self._choose_batch_size(corpus),
        )

    def _choose_batch_size(self, corpus: Corpus) -> int:
        has_fixed_plan = self.algorithm <= EXACT_ALGORITHM
        return MAX_BATCH_SIZE if has_fixed_plan else choose_batch_size(corpus.n_tokens, self.iterations)

    def _pack_run(self, chain: Chain, estimate: Estimate) -> Arrays:
        return pack_run(chain, estimate)
