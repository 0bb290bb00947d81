"""The four neural models."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar

from pydantic import ValidationInfo, field_validator

from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.models.base import COMPUTED_DEFAULT
from topicsound.models.dirichlet import ALPHA_SUM_OPTION, DirichletPriorModel
from topicsound.models.neural.base import NeuralModel
from topicsound.models.neural.config import PUBLISHED_ETM, PUBLISHED_GSM, PUBLISHED_WLDA, NetworkConfig
from topicsound.models.trainable import simplify_signature
from topicsound.models.vectors import VECTORS_OPTION, resolve_vector_source
from topicsound.option_fields import Option
from topicsound.validation import Choice, define_validated_dataclass
lazy from topicsound.models.neural.network import Network, NetworkContext
lazy from topicsound.models.neural.priors import DirichletPrior, GaussianMixturePrior
lazy from topicsound.models.neural.variational import VariationalNetwork
lazy from topicsound.models.neural.wasserstein import WassersteinNetwork

_DEFAULT_WLDA_ALPHA_PER_TOPIC = 0.1


class _VariationalModel(NeuralModel):
    """A variational autoencoder whose decoder is a mixture of topics."""

    def _estimate_decoder_seconds(self, word_count: float, batch_size: int, batch_tokens: float) -> float:
        dimension = self.word_vectors.matrix.shape[1] if self.word_vectors else self._config.embedding_dimension
        return word_count * (2 * dimension + 8 * self.n_topics) * 1e-9 + 2e-9 * batch_tokens * self.n_topics


class _WassersteinModel(NeuralModel):
    """A Wasserstein autoencoder whose decoder is a linear layer and a softmax."""

    published_config: ClassVar[NetworkConfig] = PUBLISHED_WLDA

    def _estimate_decoder_seconds(self, word_count: float, batch_size: int, batch_tokens: float) -> float:
        return word_count * (batch_size * (1.5 + 0.07 * self.n_topics) + 10 * self.n_topics) * 1e-9


@simplify_signature
@define_validated_dataclass
class ETM(_VariationalModel):
    """The embedded topic model, whose topics are vectors in the space of the word vectors.

    Parameters
    ----------
    n_topics, iterations, plain, device, algorithm
        As in `GSM`.
    embeddings
        "tuned" initialises the word embeddings from `vectors` and trains them, "frozen" keeps them fixed, and
        "scratch" initialises them at random.
    vectors
        The source of word vectors, as in `topicsound.word_vectors`. By default they are learned from the corpus.

    Raises
    ------
    InputError
        If a value is invalid, or `vectors` is passed with ``embeddings="scratch"``.
    """

    name: ClassVar[str] = "etm"
    published_config: ClassVar[NetworkConfig] = PUBLISHED_ETM

    embeddings: Annotated[
        str,
        Choice(("tuned", "frozen", "scratch")),
        Option("The treatment of the word embeddings: tuned, frozen or scratch.", "LIST", arity="list"),
    ] = "tuned"
    vectors: Annotated[Any, VECTORS_OPTION] = COMPUTED_DEFAULT

    @field_validator("vectors", mode="before")
    @classmethod
    def _resolve_vectors(cls, source: object, info: ValidationInfo) -> Any:
        if info.data.get("embeddings") != "scratch":
            return resolve_vector_source(source)
        if source is not None:
            message = Message(
                "{param:vectors} has no effect with {param:embeddings='scratch'}. "
                "Omit it, or use tuned or frozen embeddings."
            )
            raise InputError(message, parameter="vectors")
        return None

    @classmethod
    def drop_unused_hyperparameters(cls, values: dict[str, Any]) -> dict[str, Any]:
        if str(values.get("embeddings")).strip().lower() != "scratch":
            return values
        return {name: value for name, value in values.items() if name != "vectors"}

    def _create_network(self, context: NetworkContext) -> Network:
        return VariationalNetwork(context, vectors=self.word_vectors, freezes_vectors=self.embeddings == "frozen")


@simplify_signature
@define_validated_dataclass
class GSM(_VariationalModel):
    """The Gaussian softmax model: a mixture of topics, whose proportions are a softmax of a linearly mapped Gaussian.

    Parameters
    ----------
    n_topics
        The number of topics, from 2 to 10,000.
    iterations
        The maximum number of epochs. Unless `plain`, a run stops earlier if its log-likelihood converges.
    plain
        Use the published encoder and optimiser hyperparameters, and run every epoch.
    device
        "cpu", "cuda" or "cuda:N". It is not part of a configuration's identity, but a run is reproducible to the bit
        only on the same device, which it records.
    algorithm
        The version of the training algorithm. A study sets it when it loads stored runs. Version 2 estimates the
        softmax from a sample of the words, for 10,000 documents or more and unless it is `plain`. Version 1 never does.

    Raises
    ------
    InputError
        If a value is invalid.
    """

    name: ClassVar[str] = "gsm"
    published_config: ClassVar[NetworkConfig] = PUBLISHED_GSM

    def _create_network(self, context: NetworkContext) -> Network:
        return VariationalNetwork(context, has_mixing_layer=True)


@simplify_signature
@define_validated_dataclass
class WLDA(_WassersteinModel, DirichletPriorModel):
    """W-LDA: a Wasserstein autoencoder whose topic proportions are matched to a Dirichlet prior.

    Parameters
    ----------
    n_topics, iterations, plain, device, algorithm
        As in `GSM`.
    alpha_sum, alpha_per_topic
        The prior, as in `LDA`. The default is 0.1 per topic.

    Raises
    ------
    InputError
        If a value is invalid.
    """

    name: ClassVar[str] = "wlda"

    alpha_sum: Annotated[float, replace(ALPHA_SUM_OPTION, default="0.1 per topic")] = COMPUTED_DEFAULT

    @classmethod
    def get_default_alpha_sum(cls, n_topics: int) -> float:
        return _DEFAULT_WLDA_ALPHA_PER_TOPIC * n_topics

    def _create_network(self, context: NetworkContext) -> Network:
        return WassersteinNetwork(context, prior=DirichletPrior(self.n_topics, self.alpha_per_topic))


@simplify_signature
@define_validated_dataclass
class WTMGMM(_WassersteinModel):
    """WTM-GMM: W-LDA whose prior is a Gaussian mixture over the logits of the topic proportions.

    Parameters
    ----------
    n_topics, iterations, plain, device, algorithm
        As in `GSM`.
    mixture
        "refitted" fits the mixture to the documents every three epochs. "fixed" keeps one component at each topic.

    Raises
    ------
    InputError
        If a value is invalid.
    """

    name: ClassVar[str] = "wtm-gmm"

    mixture: Annotated[
        str,
        Choice(("refitted", "fixed")),
        Option("The treatment of the Gaussian mixture prior: refitted or fixed.", "LIST", arity="list"),
    ] = "refitted"

    def _create_network(self, context: NetworkContext) -> Network:
        prior = GaussianMixturePrior(self.n_topics)
        return WassersteinNetwork(context, prior=prior, refits_prior=self.mixture == "refitted")
