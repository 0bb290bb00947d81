"""Network architectures and optimiser hyperparameters: the published ones, and topicsound's tuned default."""

from dataclasses import dataclass, replace
from typing import Literal

Activation = Literal["relu", "softplus"]
InputEncoding = Literal["counts", "proportions", "tf-idf"]

_MIN_BATCH_SIZE = 32
_MIN_BATCHES_PER_EPOCH = 16
MIN_WORD_SAMPLING_DOCUMENTS = 10_000


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    """The architecture of a network, and the hyperparameters of its training."""

    hidden_sizes: tuple[int, ...]
    """The widths of the encoder's hidden layers."""
    activation: Activation = "relu"
    input_encoding: InputEncoding
    """The representation of a document's words that the encoder receives."""
    batch_size: int
    learning_rate: float
    momentum: float = 0.9
    weight_decay: float = 0
    embedding_dimension: int = 300
    """The dimension of randomly initialised word vectors."""
    decoder_precision: float = 0
    """The precision of a Gaussian prior on a Wasserstein decoder's weights, which keeps rare words out of topics."""
    standardizes_logits: bool = False
    """Whether each topic's logit is standardised over the batch, so that no topic can become unused."""
    uses_background_frequencies: bool = False
    """Whether every topic starts at the corpus's word frequencies, so that it has to learn only its deviations."""
    warmup_steps: int = 0
    """The number of steps over which a variational model's noise, or a Wasserstein model's MMD term, is ramped up."""
    mmd_weight: float = 1
    """The weight of a Wasserstein model's MMD term. At 1, it clusters the documents before any topics have formed."""
    noise_fraction: float = 0
    """The weight of a sample from the prior that is mixed into the input of a Wasserstein decoder."""
    decoder_gain: float = 1
    """A multiplier of a Wasserstein decoder's weights, and therefore of their effective learning rate."""
    samples_words: bool = False
    """Whether a step reads and updates only the batch's words and a sample of the others, instead of all words."""

    @property
    def encoder_tensor_count(self) -> int:
        """The number of tensors in the encoder: a weight and a bias for each hidden layer and for the output layer."""
        return 2 * (len(self.hidden_sizes) + 1)

    def limit_batch_size(self, document_count: int) -> NetworkConfig:
        """Return a copy with smaller batches if the corpus is small."""
        max_batch_size = max(_MIN_BATCH_SIZE, document_count // _MIN_BATCHES_PER_EPOCH)
        return replace(self, batch_size=min(self.batch_size, max_batch_size))


TUNED = NetworkConfig(
    hidden_sizes=(64,),
    input_encoding="tf-idf",
    batch_size=256,
    learning_rate=0.01,
    embedding_dimension=32,
    standardizes_logits=True,
    uses_background_frequencies=True,
    warmup_steps=200,
    mmd_weight=0.1,
    decoder_precision=0.3,
    noise_fraction=0.2,
    decoder_gain=5,
)
PUBLISHED_ETM = NetworkConfig(
    hidden_sizes=(800, 800), input_encoding="proportions", batch_size=1000, learning_rate=0.005, weight_decay=1.2e-6
)
PUBLISHED_GSM = NetworkConfig(hidden_sizes=(1024, 512), input_encoding="counts", batch_size=512, learning_rate=0.001)
PUBLISHED_WLDA = NetworkConfig(
    hidden_sizes=(100, 100),
    activation="softplus",
    input_encoding="counts",
    batch_size=200,
    learning_rate=0.002,
    momentum=0.99,
)
