"""The network of ETM and GSM: a variational autoencoder whose decoder is a mixture of topics."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from topicsound.embeddings.word_vectors import WordVectors
from topicsound.models.neural.batches import Batch
from topicsound.models.neural.network import LinearLayer, Loss, Network, NetworkContext

_PROBABILITY_SMOOTHING = 1e-6
_INITIAL_STANDARD_DEVIATION = 0.1
_PUBLISHED_MISSING_VECTOR_STANDARD_DEVIATION = 0.6
_TUNED_VECTOR_NORM = 3


def compute_gaussian_kl_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Compute the KL divergence of diagonal Gaussians from the standard Gaussian, summed over the batch."""
    return 0.5 * (mean.square() + log_variance.exp() - 1 - log_variance).sum()


def compute_mixture_log_likelihood(doc_topic: Tensor, word_topic: Tensor, batch: Batch) -> Tensor:
    """Sum ln(doc_topic[d] · word_topic[w]) over the batch's tokens. Only the words that occur are evaluated."""
    with torch.no_grad():
        products = doc_topic.index_select(0, batch.docs) * word_topic.index_select(0, batch.words)
        probabilities = products.sum(dim=1) + _PROBABILITY_SMOOTHING
        del products  # the largest tensor of a step
        log_likelihood = batch.counts @ probabilities.log()
    # The surrogate has the same gradient as the sum of logarithms, and differentiating it takes one sparse product.
    surrogate = (doc_topic * batch.multiply_sparse(batch.counts / probabilities, word_topic)).sum()
    return log_likelihood + (surrogate - surrogate.detach())


def _initialize_word_vectors(context: NetworkContext, vectors: WordVectors | None) -> NDArray[np.float64]:
    """Return the initial word embeddings. Words without a vector get a random one."""
    if vectors is None:
        shape = (len(context.log_frequencies), context.config.embedding_dimension)
        return context.generator.normal(0, _INITIAL_STANDARD_DEVIATION, shape)
    if context.config.uses_background_frequencies:
        # A vector's norm mostly encodes its word's frequency, which has a separate dimension in this configuration.
        matrix = _TUNED_VECTOR_NORM * vectors.compute_unit_vectors()
        standard_deviation = _INITIAL_STANDARD_DEVIATION
    else:
        matrix = vectors.matrix.astype(np.float64)
        standard_deviation = _PUBLISHED_MISSING_VECTOR_STANDARD_DEVIATION
    is_missing = ~matrix.any(axis=1)
    matrix[is_missing] = context.generator.normal(0, standard_deviation, (is_missing.sum(), matrix.shape[1]))
    return matrix


class VariationalNetwork(Network):
    """A topic is the softmax of its vector's dot products with the word vectors.

    GSM has a mixing layer, which maps the Gaussian sample linearly before the softmax.
    """

    def __init__(
        self,
        context: NetworkContext,
        *,
        vectors: WordVectors | None = None,
        freezes_vectors: bool = False,
        has_mixing_layer: bool = False,
    ) -> None:
        super().__init__(context)
        n_topics = context.n_topics
        self.variance_layer = self.create_layer(self.config.hidden_sizes[-1], n_topics)
        self.mixing_layer: LinearLayer | None = None
        if has_mixing_layer:
            weight = self.create_parameter(np.eye(n_topics))
            self.mixing_layer = LinearLayer(weight, self.create_parameter(np.zeros(n_topics)))
        word_vectors = _initialize_word_vectors(context, vectors)
        topic_vectors = self.generator.normal(0, _INITIAL_STANDARD_DEVIATION, (word_vectors.shape[1], n_topics))
        if self.config.uses_background_frequencies:
            word_vectors = np.column_stack([word_vectors, context.log_frequencies])
            topic_vectors = np.vstack([topic_vectors, np.ones(n_topics)])
        self.word_vectors = self.create_tensor(word_vectors) if freezes_vectors else self.create_parameter(word_vectors)
        self.topic_vectors = self.create_parameter(topic_vectors)

    def compute_word_logits(self) -> Tensor:
        return self.word_vectors @ self.topic_vectors

    def compute_loss(self, batch: Batch) -> Loss:
        """Compute the negative evidence lower bound per document."""
        hidden, mean = self.encode_batch(batch)
        log_variance = self.variance_layer.transform_inputs(hidden)
        warmup_fraction = self.advance_warmup()
        noise = self.create_tensor(self.generator.standard_normal(mean.shape))
        sample = mean + warmup_fraction * (log_variance / 2).exp() * noise
        if self.mixing_layer is not None and warmup_fraction == 1:
            sample = self.mixing_layer.transform_inputs(sample)
        doc_topic = sample.softmax(dim=1)
        word_logits = batch.weight_logits(batch.select_rows(self.word_vectors) @ self.topic_vectors)
        log_likelihood = compute_mixture_log_likelihood(doc_topic, word_logits.softmax(dim=0), batch)
        # The KL term of standardised means is constant. Its gradient would only reward ignoring the input.
        kl_mean = mean.detach() if self.config.standardizes_logits else mean
        kl_divergence = compute_gaussian_kl_divergence(kl_mean, log_variance)
        return Loss((kl_divergence - log_likelihood) / len(mean), log_likelihood)

    def fuse_output_layer(self, corpus_logits: Tensor) -> LinearLayer:
        layer = super().fuse_output_layer(corpus_logits)
        if (mixing := self.mixing_layer) is None:
            return layer
        return LinearLayer(layer.weight @ mixing.weight, layer.bias @ mixing.weight + mixing.bias)
