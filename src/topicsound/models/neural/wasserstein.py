"""The network of W-LDA and WTM-GMM: an autoencoder that matches a prior by maximum mean discrepancy (MMD)."""

import math
from collections import deque
from typing import Any

import torch
from torch import Tensor

from topicsound.models.neural.batches import Batch
from topicsound.models.neural.network import Loss, Network, NetworkContext
from topicsound.models.neural.priors import GaussianMixturePrior, Prior

_EPSILON = 1e-6  # keeps the gradients of the square root and the arc cosine finite
_REFIT_INTERVAL_EPOCHS = 3
_REFIT_BATCH_COUNT = 32


def compute_squared_mmd(doc_topic: Tensor, prior_sample: Tensor) -> Tensor:
    """Compute the unbiased estimate of squared MMD between two samples of equal size, under the diffusion kernel."""
    size = len(doc_topic)
    doc_roots = doc_topic.clamp(_EPSILON, 1).sqrt()
    prior_roots = prior_sample.clamp(_EPSILON, 1).sqrt()
    within_samples = _compute_kernel_matrix(doc_roots, doc_roots) + _compute_kernel_matrix(prior_roots, prior_roots)
    within_mean = (within_samples.sum() - within_samples.trace()) / (size * (size - 1))
    return within_mean - 2 * _compute_kernel_matrix(doc_roots, prior_roots).mean()


def _compute_kernel_matrix(first_roots: Tensor, second_roots: Tensor) -> Tensor:
    """Compute the diffusion kernel between two sets of distributions, from their element-wise square roots."""
    return (-(first_roots @ second_roots.T).clamp(max=1 - _EPSILON).acos().square()).exp()


class _LogNormalizer(torch.autograd.Function):
    """ln Σ_w exp(doc_topic[d] · log_word_topic[w]), with one (batch, words) array instead of five in autograd."""

    @staticmethod
    def forward(context: Any, doc_topic: Tensor, log_word_topic: Tensor) -> Tensor:
        weights = (doc_topic @ log_word_topic.T).exp_()  # no exponent is positive, so none overflows
        totals = weights.sum(dim=1)
        context.save_for_backward(doc_topic, log_word_topic, weights, totals)
        return totals.log()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        doc_topic, log_word_topic, weights, totals = context.saved_tensors
        scale = (gradient / totals)[:, None]
        return scale * (weights @ log_word_topic), ((scale * doc_topic).T @ weights).T


def compute_softmax_log_likelihood(doc_topic: Tensor, word_logits: Tensor, batch: Batch) -> Tensor:
    """Sum ln softmax(word_logits · doc_topic[d])[w] over the batch's tokens."""
    log_word_topic = word_logits.log_softmax(dim=0)
    log_normalizers = _LogNormalizer.apply(doc_topic, log_word_topic)
    return (doc_topic * batch.multiply_sparse(batch.counts, log_word_topic)).sum() - batch.doc_lengths @ log_normalizers


class WassersteinNetwork(Network):
    """The decoder is one linear layer with a bias, followed by a softmax over words."""

    def __init__(self, context: NetworkContext, *, prior: Prior, refits_prior: bool = False) -> None:
        super().__init__(context)
        config = self.config
        self.decoder_weight = self.create_weight(len(context.log_frequencies), context.n_topics)
        bias_scale = 1.0 if config.uses_background_frequencies else 0.0
        self.decoder_bias = self.create_parameter(bias_scale * context.log_frequencies[:, None])
        self._prior = prior
        self._l2_coefficient = config.decoder_precision * config.decoder_gain**2 / (2 * context.n_tokens)
        self._recent_logits: deque[Tensor] = deque(maxlen=_REFIT_BATCH_COUNT if refits_prior else 0)

    def compute_word_logits(self) -> Tensor:
        return self._combine_decoder_rows(self.decoder_weight, self.decoder_bias)

    def compute_loss(self, batch: Batch) -> Loss:
        """Compute the reconstruction loss per token, divided by ln(words), plus the weighted squared MMD."""
        _, logits = self.encode_batch(batch)
        self._recent_logits.append(logits.detach())
        doc_topic = logits.softmax(dim=1)
        prior_sample = self._sample_prior(len(doc_topic))
        decoder_input = doc_topic.lerp(self._sample_prior(len(doc_topic)), self.config.noise_fraction)
        weight = batch.select_rows(self.decoder_weight)
        # A row of `decoder_input` sums to 1, so a word's shift in every topic is also its shift in every document.
        word_logits = batch.weight_logits(self._combine_decoder_rows(weight, batch.select_rows(self.decoder_bias)))
        log_likelihood = compute_softmax_log_likelihood(decoder_input, word_logits, batch)
        l2_penalty = self._l2_coefficient * batch.sum_over_words(weight.square())
        token_loss = l2_penalty - log_likelihood / batch.doc_lengths.sum()
        reconstruction_loss = token_loss / math.log(max(2, len(self.decoder_weight)))
        mmd_weight = self.advance_warmup() * self.config.mmd_weight
        return Loss(reconstruction_loss + mmd_weight * compute_squared_mmd(doc_topic, prior_sample), log_likelihood)

    def finish_epoch(self, epoch: int) -> None:
        is_refit_due = bool(self._recent_logits) and epoch % _REFIT_INTERVAL_EPOCHS == 0
        if is_refit_due and isinstance(self._prior, GaussianMixturePrior):
            self._prior.refit_components(torch.cat(list(self._recent_logits)).cpu().double().numpy())

    def _combine_decoder_rows(self, weight: Tensor, bias: Tensor) -> Tensor:
        return self.config.decoder_gain * weight + bias

    def _sample_prior(self, count: int) -> Tensor:
        return self.create_tensor(self._prior.sample_proportions(count, self.generator))
