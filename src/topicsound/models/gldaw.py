"""GLDAW of Koltcov et al. (2024), reconstructed from the paper because its sampler is not public."""

from typing import Annotated, Any, ClassVar

from pydantic import PlainValidator, ValidationInfo, field_validator
lazy import numpy as np
lazy from numpy.typing import NDArray

from topicsound.models.base import COMPUTED_DEFAULT, Arrays
from topicsound.models.gibbs.base import Beta
from topicsound.models.gibbs.variant_model import GibbsVariant
from topicsound.models.trainable import simplify_signature
from topicsound.models.vectors import VECTORS_OPTION, resolve_vector_source
from topicsound.option_fields import Option
from topicsound.validation import Range, define_validated_dataclass
lazy from topicsound._internal.parallel import WorkCallback
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.embeddings.nearest import find_nearest_words
lazy from topicsound.models.gibbs.chain import Chain
lazy from topicsound.models.gibbs.run_arrays import unpack_mean_counts
lazy from topicsound.models.gibbs.trainer import Estimate
lazy from topicsound.models.gibbs.training_sample import TrainingSample
lazy from topicsound.models.gibbs.variants import DeferredUrnChain, UrnChain, build_neighbour_matrix

_DEFAULT_NEIGHBOUR_WEIGHT = 0.1
_PUBLISHED_NEIGHBOUR_WEIGHT = 1.0


@simplify_signature
@define_validated_dataclass
class GLDAW(GibbsVariant):
    """Granulated LDA with word vectors: a token also adds to the counts of its word's nearest neighbours.

    Parameters
    ----------
    n_topics, iterations, plain, alpha_sum, alpha_per_topic, beta, learn_priors, training_sample, algorithm
        As in `LDA`, except that the default `beta` is 0.1. On a large corpus, version 3 of the algorithm updates the
        neighbour counts once an iteration unless it is `plain`, and version 2 after each block of tokens.
    vectors
        The source of word vectors, as in `topicsound.word_vectors`. By default they are learned from the corpus.
    neighbours
        The number of nearest neighbours of each word, by cosine similarity.
    neighbour_weight
        The count that a token adds for each neighbour. With 0, GLDAW is LDA. The default is 0.1, or the paper's 1 if
        `plain`.

    Raises
    ------
    InputError
        If a value is invalid.
    """

    name: ClassVar[str] = "gldaw"

    beta: Beta = 0.1
    vectors: Annotated[Any, PlainValidator(resolve_vector_source), VECTORS_OPTION] = COMPUTED_DEFAULT
    neighbours: Annotated[
        int, Range(1, 1000), Option("The number of nearest neighbours of each word.", "LIST", arity="list")
    ] = 10
    neighbour_weight: Annotated[
        float,
        Range(0, 100),
        Option("The count that a token adds for each neighbour of its word.", "LIST", "0.1, or 1 if plain", "list"),
    ] = COMPUTED_DEFAULT

    @field_validator("neighbour_weight", mode="before")
    @classmethod
    def _resolve_neighbour_weight(cls, weight: object, info: ValidationInfo) -> object:
        if weight is not None:
            return weight
        return _PUBLISHED_NEIGHBOUR_WEIGHT if info.data.get("plain") else _DEFAULT_NEIGHBOUR_WEIGHT

    def describe_training(self, arrays: Arrays) -> str:
        return (
            f"{super().describe_training(arrays)} Each token also added {self.neighbour_weight:g} to the counts of its "
            f"word's {self.neighbours} nearest neighbours, in a reconstruction of GLDAW from its paper."
        )

    def compute_topic_word_counts(self, arrays: Arrays) -> NDArray[np.float64]:
        direct_counts = unpack_mean_counts(arrays, "word_topic", self.n_topics)
        neighbour_counts = build_neighbour_matrix(arrays["neighbours"]) @ direct_counts
        return (direct_counts + self.neighbour_weight * neighbour_counts).T.toarray(order="C")

    def _estimate_token_nanoseconds(self, n_topics: int) -> float:
        if self._allows_deferred_counts:
            return 1.3 * super()._estimate_token_nanoseconds(n_topics)
        return 1.5 * super()._estimate_token_nanoseconds(n_topics) + 0.8 * self.neighbours

    def _create_chain(self, corpus: Corpus, alpha: NDArray[np.float64], seed: int) -> Chain:
        assert self.word_vectors, "with_vectors() must load the vectors before training"
        vectors = self.word_vectors.align_to_corpus(corpus)  # a training sample has fewer words
        neighbours = find_nearest_words(vectors, self.neighbours, corpus.word_filter.removed)
        chain_class = DeferredUrnChain if self._defers_counts(corpus) else UrnChain
        return chain_class(corpus, alpha, self.beta, seed, neighbours=neighbours, weight=self.neighbour_weight)

    def _extend_run(self, arrays: Arrays, corpus: Corpus, sample: TrainingSample, on_work: WorkCallback) -> Arrays:
        sample_neighbours = arrays["neighbours"]
        neighbours = np.full((corpus.n_words, sample_neighbours.shape[1]), -1, np.int32)
        neighbours[sample.words] = np.where(sample_neighbours >= 0, sample.words[sample_neighbours], -1)
        return {**super()._extend_run(arrays, corpus, sample, on_work), "neighbours": neighbours}

    def _pack_run(self, chain: Chain, estimate: Estimate) -> Arrays:
        assert isinstance(chain, UrnChain | DeferredUrnChain)
        return {**super()._pack_run(chain, estimate), "neighbours": chain.neighbours.astype(np.int32)}
