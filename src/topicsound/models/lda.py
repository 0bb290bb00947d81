"""Latent Dirichlet allocation."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import PlainValidator, model_validator
lazy import numpy as np
lazy from numpy.typing import NDArray

from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.models.base import Arrays
from topicsound.models.gibbs.base import EXACT_ALGORITHM, GibbsModel
from topicsound.models.gibbs.plan import EXTRA_TOPICS_FRACTION, Priors, compute_initial_priors
from topicsound.models.seed_words import (
    FOUND_KEY,
    SEED_WORDS_OPTION,
    SEEDED_TOPICS_KEY,
    diagnose_missing_subjects,
    format_seed_words,
    get_seed_words,
    name_seeded_topics,
    summarize_seed_words,
    validate_seed_words,
)
from topicsound.models.trainable import Checkpoint, TrainingResult, simplify_signature
from topicsound.validation import define_validated_dataclass
lazy from topicsound._internal.parallel import WorkCallback
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.models.fit import Fit
lazy from topicsound.models.gibbs.chain import Chain
lazy from topicsound.models.gibbs.factory import create_lda_chain
lazy from topicsound.models.gibbs.kernel_costs import estimate_sparse_nanoseconds
lazy from topicsound.models.gibbs.partition import count_parts
lazy from topicsound.models.gibbs.run_arrays import order_topics, unpack_mean_counts
lazy from topicsound.models.gibbs.seeding import SeededChain
lazy from topicsound.models.gibbs.trainer import Estimate
lazy from topicsound.models.seed_prior import compute_pseudo_counts, find_supported_topics
lazy from topicsound.models.seed_terms import check_seed_words, get_seeded_training_corpus, warn_about_unknown_entries

_MIN_SPARSE_TOPICS = 150


@simplify_signature
@define_validated_dataclass
class LDA(GibbsModel):
    """Latent Dirichlet allocation, trained by collapsed Gibbs sampling.

    Parameters
    ----------
    n_topics
        The number of topics, from 2 to 10,000.
    iterations
        The maximum number of passes over the corpus. Unless `plain`, a run stops earlier if it converges.
    plain
        Estimate from the last sample only, as both papers do. Otherwise a run starts with extra topics, merges them,
        and averages many samples, so that its result depends far less on the seed.
    alpha_sum, alpha_per_topic
        The Dirichlet prior on a document's topic proportions, as its sum over topics (MALLET's convention) or per topic
        (gensim's). Pass at most one. The default is a sum of 5.
    beta
        The Dirichlet prior on a topic's word distribution, per word.
    learn_priors
        Re-estimate an asymmetric alpha, and beta, every ten iterations as MALLET does, after about 200 iterations or
        the first quarter of the run if that is earlier. The arguments are then the initial values.
    training_sample
        Train on at most this many documents, and infer the topic proportions of the others. The default is all.
    seed_words
        A dict from the names of topics to the words or phrases that steer them, or the path of a file with a line such
        as "Pottery: sherd, kiln" for each. These topics count towards `n_topics`, and the others are free.
    algorithm
        The version of the training algorithm. A study sets it when it loads stored runs. Version 3 divides a run
        among cores unless it is `plain`, and has a faster kernel for about 200 topics or more. Version 2 samples every
        run exactly, on one core.

    Raises
    ------
    InputError
        If a value is out of range, alpha is passed in both conventions or as `alpha`, or `seed_words` is malformed or
        has more topics than `n_topics`.
    """

    name: ClassVar[str] = "lda"
    current_algorithm: ClassVar[int] = 3

    seed_words: Annotated[Any, PlainValidator(validate_seed_words), SEED_WORDS_OPTION] = None

    @model_validator(mode="after")
    def _check_seeded_topic_count(self) -> Self:
        if (count := len(get_seed_words(self))) > self.n_topics:
            message = Message(
                "{param:seed_words} has {count:,} topics, but {param:n_topics} is {n_topics}. Request at least "
                "{count:,} topics, or seed fewer.",
                count=count,
                n_topics=self.n_topics,
            )
            raise InputError(message, parameter="seed_words")
        return self

    @property
    def label(self) -> str:
        return f"Seeded {super().label}" if self.seed_words else super().label

    def get_parameters(self) -> dict[str, Any]:
        """Get the values that identify this configuration. "seed_words" and "training_sample" are present only if set.

        Returns
        -------
        dict
            JSON values, in order of declaration.
        """
        parameters = super().get_parameters()
        if not self.seed_words:
            del parameters["seed_words"]
        return parameters

    def describe(self) -> dict[str, Any]:
        description = super().describe()
        if self.seed_words:
            description["seed_words"] = summarize_seed_words(self.seed_words)
        return description

    def describe_training(self, arrays: Arrays) -> str:
        description = super().describe_training(arrays)
        if self.seed_words:
            description += (
                f" Seed words steered {len(self.seed_words)} of its topics, through a prior on the words that are "
                f"overrepresented in their documents ({'; '.join(format_seed_words(self.seed_words))})."
            )
        return description

    def get_seeded_topics(self, arrays: Arrays) -> dict[int, str]:
        """Get the name of each seeded topic by its column. It ends with " (not found)" if the corpus lacks it."""
        return name_seeded_topics(self, arrays)

    def get_training_corpus(self, corpus: Corpus) -> Corpus:
        if self.plain or not self.seed_words:
            return super().get_training_corpus(corpus)
        return get_seeded_training_corpus(corpus, self.seed_words)

    def check_corpus(self, corpus: Corpus) -> None:
        if self.seed_words:
            check_seed_words(corpus, self.seed_words)
            warn_about_unknown_entries(corpus, self.seed_words)

    def get_fit_warning(self, fit: Fit) -> Diagnostic | None:
        return diagnose_missing_subjects(self.get_seeded_topics(fit.arrays).values())

    def resume_training(
        self, corpus: Corpus, seed: int, *, checkpoint: Checkpoint | None, timeout_seconds: float, on_work: WorkCallback
    ) -> Checkpoint | TrainingResult:
        outcome = super().resume_training(
            corpus, seed, checkpoint=checkpoint, timeout_seconds=timeout_seconds, on_work=on_work
        )
        if not self.seed_words or isinstance(outcome, Checkpoint):
            return outcome
        arrays = outcome.arrays
        doc_topic = unpack_mean_counts(arrays, "doc_topic", self.n_topics)[:, arrays[SEEDED_TOPICS_KEY]].toarray()
        return TrainingResult({**arrays, FOUND_KEY: find_supported_topics(corpus, self.seed_words, doc_topic)})

    def _create_chain(self, corpus: Corpus, alpha: NDArray[np.float64], seed: int) -> Chain:
        pseudo_counts = compute_pseudo_counts(corpus, self.seed_words, self.n_topics) if self.seed_words else None
        is_exact = self.plain or self.algorithm == EXACT_ALGORITHM
        is_sparse = self._estimate_speed_up(corpus) > 1
        return create_lda_chain(corpus, alpha, self.beta, seed, pseudo_counts, is_exact=is_exact, is_sparse=is_sparse)

    def _estimate_speed_up(self, corpus: Corpus) -> float:
        if self.algorithm == EXACT_ALGORITHM or self.n_topics < _MIN_SPARSE_TOPICS or not corpus.n_tokens:
            return 1.0
        priors = Priors(self.alpha_sum, self.beta)
        part_count = 1 if self.plain else count_parts(corpus)
        nanoseconds = estimate_sparse_nanoseconds(corpus, self.n_topics, priors, part_count)
        if (initial_count := self._initial_topic_count) > self.n_topics:
            initial_priors = compute_initial_priors(corpus, initial_count, priors)
            initial_nanoseconds = estimate_sparse_nanoseconds(corpus, initial_count, initial_priors, part_count)
            nanoseconds = (1 - EXTRA_TOPICS_FRACTION) * nanoseconds + EXTRA_TOPICS_FRACTION * initial_nanoseconds
        return max(1.0, self._estimate_mean_nanoseconds() / nanoseconds)

    def _pack_run(self, chain: Chain, estimate: Estimate) -> Arrays:
        if not isinstance(chain, SeededChain):
            return super()._pack_run(chain, estimate)
        if not self.plain:  # a plain run has no accumulators
            estimate = chain.remove_pseudo_counts(estimate)
        columns = np.argsort(order_topics(estimate))[: len(self.seed_words)]
        return {**super()._pack_run(chain, estimate), SEEDED_TOPICS_KEY: columns}
