"""The base class of the networks: an encoder from a document's words to its topic logits."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from topicsound.models.neural.batches import Batch
from topicsound.models.neural.config import Activation, NetworkConfig

_BATCH_NORM_EPSILON = 1e-5


class NetworkContext(NamedTuple):
    """The inputs from which every network is built."""

    config: NetworkConfig
    n_topics: int
    n_tokens: int
    log_frequencies: NDArray[np.float64]
    """The logarithm of each word's smoothed count in the corpus, centred on 0."""
    generator: np.random.Generator
    device: torch.device


class Loss(NamedTuple):
    """The training objective of a batch, and the log-likelihood of all its tokens."""

    objective: Tensor
    log_likelihood: Tensor


class LinearLayer(NamedTuple):
    """An affine map, with a `weight` of shape (inputs, outputs)."""

    weight: Tensor
    bias: Tensor

    def transform_inputs(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self.bias, inputs, self.weight)


def compute_hidden_features(layers: Sequence[LinearLayer], activation: Activation, batch: Batch) -> Tensor:
    """Compute the activations of the last hidden layer. The last element of `layers`, the output layer, is not used."""
    activate = getattr(torch.nn.functional, activation)
    input_weight = batch.select_rows(layers[0].weight, only_observed=True)
    hidden = activate(batch.multiply_sparse(batch.inputs, input_weight) + layers[0].bias)
    for layer in layers[1:-1]:
        hidden = activate(layer.transform_inputs(hidden))
    return hidden


class Network(ABC):
    """A network in training. Every random number comes from `generator`, so concurrent runs are independent."""

    def __init__(self, context: NetworkContext) -> None:
        self.config = context.config
        self.generator = context.generator
        self.device = context.device
        self.parameters: list[Tensor] = []
        self._step_count = 0
        layer_sizes = [len(context.log_frequencies), *self.config.hidden_sizes, context.n_topics]
        self.encoder_layers = [self.create_layer(*shape) for shape in pairwise(layer_sizes)]

    def create_tensor(self, values: ArrayLike) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def create_parameter(self, values: ArrayLike) -> Tensor:
        """Create a tensor, and register it for training."""
        parameter = self.create_tensor(values).requires_grad_()
        self.parameters.append(parameter)
        return parameter

    def create_weight(self, input_size: int, output_size: int) -> Tensor:
        """Create a trainable matrix with Glorot's uniform initialisation."""
        bound = (6 / (input_size + output_size)) ** 0.5
        return self.create_parameter(self.generator.uniform(-bound, bound, (input_size, output_size)))

    def create_layer(self, input_size: int, output_size: int) -> LinearLayer:
        return LinearLayer(self.create_weight(input_size, output_size), self.create_parameter(np.zeros(output_size)))

    def advance_warmup(self) -> float:
        """Count one step, and return the completed fraction of the warm-up, from 0 to 1."""
        self._step_count += 1
        return min(1, self._step_count / max(1, self.config.warmup_steps))

    def encode_batch(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the activations of the last hidden layer, and the topic logits."""
        hidden = compute_hidden_features(self.encoder_layers, self.config.activation, batch)
        logits = self.encoder_layers[-1].transform_inputs(hidden)
        if self.config.standardizes_logits:
            logits = torch.nn.functional.batch_norm(logits, None, None, training=True, eps=_BATCH_NORM_EPSILON)
        return hidden, logits

    def fuse_output_layer(self, corpus_logits: Tensor) -> LinearLayer:
        """Compose the output layer with every later operation up to the softmax, for inference.

        `corpus_logits` are that layer's outputs for all training documents. Their statistics replace a batch's.
        """
        layer = self.encoder_layers[-1]
        if not self.config.standardizes_logits:
            return layer
        scale = (corpus_logits.var(dim=0, correction=0) + _BATCH_NORM_EPSILON).rsqrt()
        return LinearLayer(layer.weight * scale, (layer.bias - corpus_logits.mean(dim=0)) * scale)

    def finish_epoch(self, epoch: int) -> None:  # noqa: B027
        """Update the state that gradient descent does not train."""

    @abstractmethod
    def compute_word_logits(self) -> Tensor:
        """Compute a (words, topics) matrix whose softmax over words gives the topics."""

    @abstractmethod
    def compute_loss(self, batch: Batch) -> Loss:
        """Compute the loss of one training step."""
