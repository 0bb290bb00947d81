"""The training loop of all neural models."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from topicsound.diagnostics import Message
from topicsound.errors import TrainingError
from topicsound.models.base import Arrays
from topicsound.models.neural.batches import build_batch
from topicsound.models.neural.inference import iterate_logits, pack_encoder
from topicsound.models.neural.network import LinearLayer, Network
from topicsound.models.neural.optimizer import Adam
from topicsound.models.neural.word_sampling import WordSampler

LEARNING_RATE_DECAY = 0.2
_MIN_STEPS_PER_CHECK = 64  # the mean over fewer steps is too noisy
_MIN_IMPROVEMENT = 0.005  # in log-likelihood per token, from one check to the next
_MAX_CHECKS_WITHOUT_IMPROVEMENT = 2


class EarlyStopping:
    """Detects a plateau of the log-likelihood. Training then continues until the next check, at a reduced rate."""

    def __init__(self, warmup_steps: int) -> None:
        self.has_plateaued = False
        self.has_converged = False
        self._warmup_steps = warmup_steps
        self._step_count = 0
        self._checks_without_improvement = 0
        self._best_log_likelihood = -math.inf
        self._pending_log_likelihoods: list[float] = []

    def record_epoch(self, log_likelihood: float, steps_per_epoch: int) -> None:
        """Record an epoch's log-likelihood per token, and run a check if enough steps have passed since the last."""
        self._step_count += steps_per_epoch
        self._pending_log_likelihoods.append(log_likelihood)
        if len(self._pending_log_likelihoods) * steps_per_epoch < _MIN_STEPS_PER_CHECK:
            return
        mean_log_likelihood = float(np.mean(self._pending_log_likelihoods))
        self._pending_log_likelihoods.clear()
        if self.has_plateaued:
            self.has_converged = True
        elif self._step_count > self._warmup_steps + _MIN_STEPS_PER_CHECK:
            if mean_log_likelihood < self._best_log_likelihood + _MIN_IMPROVEMENT:
                self._checks_without_improvement += 1
            else:
                self._checks_without_improvement = 0
            self._best_log_likelihood = max(self._best_log_likelihood, mean_log_likelihood)
            self.has_plateaued = self._checks_without_improvement >= _MAX_CHECKS_WITHOUT_IMPROVEMENT


def train_network(
    network: Network, word_counts: sparse.csr_array, max_epochs: int, *, stops_early: bool, on_step: Callable[[], None]
) -> Arrays:
    """Train on a (documents, words) matrix without empty rows. Return the encoder, the topic logits and the trace."""
    config = network.config
    document_count, n_words = word_counts.shape
    document_frequencies = np.bincount(word_counts.indices, minlength=n_words)
    idf = np.log((document_count + 1) / np.maximum(document_frequencies, 1)).astype(np.float32)
    # The batches have nearly equal sizes, so that the last one is never too small for its batch statistics.
    batch_count = math.ceil(document_count / config.batch_size)
    batch_boundaries = np.linspace(0, document_count, batch_count + 1).astype(int)

    # The sampler has its own generator, so that all other random numbers are the same with and without it.
    (word_generator,) = network.generator.spawn(1)
    sampler = WordSampler(word_counts.sum(axis=0), batch_count, word_generator) if config.samples_words else None
    optimizer = Adam(network.parameters, config)
    early_stopping = EarlyStopping(config.warmup_steps)
    trace = []
    for epoch in range(1, max_epochs + 1):
        shuffled_counts = word_counts[network.generator.permutation(document_count)]
        loss_totals = torch.zeros(2, device=network.device)
        for start, end in pairwise(batch_boundaries):
            batch_counts = shuffled_counts[start:end]
            sample = sampler.draw_sample(batch_counts.indices) if sampler else None
            batch = build_batch(batch_counts, config.input_encoding, idf, torch.float32, network.device, sample)
            loss = network.compute_loss(batch)
            optimizer.run_step(loss.objective)
            loss_totals += torch.stack([loss.objective, loss.log_likelihood]).detach()
            on_step()
        _check_finite(loss_totals, epoch)
        network.finish_epoch(epoch)
        log_likelihood = loss_totals[1].item() / word_counts.sum()
        trace.append((epoch, log_likelihood))
        if stops_early:
            early_stopping.record_epoch(log_likelihood, batch_count)
        if early_stopping.has_converged:
            break
        if early_stopping.has_plateaued:
            optimizer.learning_rate = config.learning_rate * LEARNING_RATE_DECAY

    with torch.no_grad():
        for parameter in network.parameters:
            _check_finite(parameter, len(trace))
        return {
            **pack_encoder(_export_encoder(network, idf, word_counts), idf),
            "topic_logits": network.compute_word_logits().T.cpu().numpy(),
            "trace": np.array(trace),
            "converged": np.array(early_stopping.has_converged),
        }


def _export_encoder(network: Network, idf: NDArray[np.float32], word_counts: sparse.csr_array) -> list[LinearLayer]:
    """Return the encoder's layers on the CPU, in the form that inference uses."""
    layers = [_detach_layer(layer) for layer in network.encoder_layers]
    # The first weight is nearly all of a stored run. The run's topic proportions are computed from the rounded values.
    layers[0] = LinearLayer(layers[0].weight.half(), layers[0].bias)
    corpus_logits = torch.cat(list(iterate_logits(layers, network.config, idf, word_counts)))
    layers[-1] = _detach_layer(network.fuse_output_layer(corpus_logits.to(network.device, torch.float32)))
    return layers


def _detach_layer(layer: LinearLayer) -> LinearLayer:
    return LinearLayer(layer.weight.detach().cpu(), layer.bias.detach().cpu())


def _check_finite(values: torch.Tensor, epoch: int) -> None:
    if not values.isfinite().all():
        raise TrainingError(
            Message(
                "Training diverged in epoch {epoch}: the loss or a parameter is not finite. Try another seed, train "
                "without {param:plain}, or split very long documents.",
                epoch=epoch,
            )
        )
