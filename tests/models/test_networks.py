"""The neural networks' losses and updates, against dense formulas, torch.distributions and scikit-learn."""

import itertools
import math

import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.special import softmax
from sklearn.mixture import GaussianMixture
from torch.distributions import Normal, kl_divergence

from topicsound.models.neural.batches import build_batch
from topicsound.models.neural.config import PUBLISHED_ETM, PUBLISHED_GSM, PUBLISHED_WLDA, TUNED
from topicsound.models.neural.inference import infer_proportions
from topicsound.models.neural.network import NetworkContext
from topicsound.models.neural.priors import DirichletPrior, GaussianMixturePrior
from topicsound.models.neural.runtime import use_single_thread
from topicsound.models.neural.trainer import train_network
from topicsound.models.neural.variational import VariationalNetwork, compute_mixture_log_likelihood
from topicsound.models.neural.wasserstein import (
    WassersteinNetwork,
    compute_softmax_log_likelihood,
    compute_squared_mmd,
)

COUNTS = np.random.default_rng(0).poisson(0.8, (6, 15))
SPARSE_COUNTS = sparse.csr_array(COUNTS)
CPU = torch.device("cpu")


def create_batch(input_encoding="counts", dtype=torch.float64):
    return build_batch(SPARSE_COUNTS, input_encoding, np.ones(15), dtype, CPU)


def create_context(config):
    return NetworkContext(config, 4, COUNTS.sum(), np.zeros(15), np.random.default_rng(1), CPU)


def compute_sparse_mixture(doc_topic, word_logits):
    return compute_mixture_log_likelihood(doc_topic, word_logits.softmax(dim=0), create_batch())


def compute_dense_mixture(doc_topic, word_logits):
    return (torch.tensor(COUNTS) * (doc_topic @ word_logits.softmax(dim=0).T + 1e-6).log()).sum()


def compute_sparse_softmax(doc_topic, word_logits):
    return compute_softmax_log_likelihood(doc_topic, word_logits, create_batch())


def compute_dense_softmax(doc_topic, word_logits):
    return (torch.tensor(COUNTS) * (doc_topic @ word_logits.T).log_softmax(dim=1)).sum()


def compute_reference_mmd(first_sample, second_sample):
    def compute_mean_kernel(pairs):
        return np.mean([math.exp(-(math.acos(min(np.sqrt(p * q).sum(), 1)) ** 2)) for p, q in pairs])

    within = sum(compute_mean_kernel(itertools.permutations(sample, 2)) for sample in (first_sample, second_sample))
    return within - 2 * compute_mean_kernel(itertools.product(first_sample, second_sample))


def apply_dense_layer(layer, inputs):
    return inputs @ layer.weight + layer.bias


def compute_dense_hidden(network, inputs, activate):
    first_layer, second_layer, _ = network.encoder_layers
    hidden = activate(apply_dense_layer(first_layer, torch.tensor(inputs, dtype=torch.float32)))
    return activate(apply_dense_layer(second_layer, hidden))


@pytest.mark.parametrize(
    ("compute_sparse", "compute_dense"),
    [(compute_sparse_mixture, compute_dense_mixture), (compute_sparse_softmax, compute_dense_softmax)],
    ids=["mixture", "softmax"],
)
def test_sparse_log_likelihood_and_gradient_match_dense(compute_sparse, compute_dense):
    generator = np.random.default_rng(0)
    inputs = [torch.tensor(generator.normal(0, 2, shape), requires_grad=True) for shape in ((6, 4), (15, 4))]
    topic_logits, word_logits = inputs
    actual = compute_sparse(topic_logits.softmax(dim=1), word_logits)
    expected = compute_dense(topic_logits.softmax(dim=1), word_logits)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(torch.autograd.grad(actual, inputs), torch.autograd.grad(expected, inputs))


def test_squared_mmd_matches_reference():
    first_sample, second_sample = np.random.default_rng(0).dirichlet(np.ones(4), (2, 9))
    actual = compute_squared_mmd(torch.tensor(first_sample), torch.tensor(second_sample)).item()
    assert actual == pytest.approx(compute_reference_mmd(first_sample, second_sample))


@pytest.mark.parametrize("config", [PUBLISHED_ETM, PUBLISHED_GSM], ids=["ETM", "GSM"])
def test_published_variational_loss_is_negative_elbo(config):
    is_gsm = config is PUBLISHED_GSM
    network = VariationalNetwork(create_context(config), has_mixing_layer=is_gsm)
    inputs = COUNTS if is_gsm else COUNTS / COUNTS.sum(axis=1, keepdims=True)
    hidden = compute_dense_hidden(network, inputs, torch.relu)
    mean = apply_dense_layer(network.encoder_layers[-1], hidden)
    posterior = Normal(mean, (apply_dense_layer(network.variance_layer, hidden) / 2).exp())
    sample = mean + posterior.stddev * torch.tensor(np.random.default_rng(5).standard_normal((6, 4))).float()
    if is_gsm:
        network.mixing_layer.weight.data += torch.arange(16.0).reshape(4, 4) % 3
        sample = apply_dense_layer(network.mixing_layer, sample)
    log_likelihood = compute_dense_mixture(sample.softmax(dim=1), network.word_vectors @ network.topic_vectors)
    expected = (kl_divergence(posterior, Normal(0, 1)).sum() - log_likelihood) / 6

    network.generator = np.random.default_rng(5)
    actual = network.compute_loss(create_batch(config.input_encoding, torch.float32)).objective
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, network.parameters) for loss in (actual, expected)))


def test_published_wasserstein_loss_is_reconstruction_plus_mmd():
    network = WassersteinNetwork(create_context(PUBLISHED_WLDA), prior=DirichletPrior(4, 1))
    network.decoder_bias.data += torch.arange(15.0)[:, None] / 9
    hidden = compute_dense_hidden(network, COUNTS, torch.nn.functional.softplus)
    doc_topic = apply_dense_layer(network.encoder_layers[-1], hidden).softmax(dim=1)
    log_probabilities = (doc_topic @ network.decoder_weight.T + network.decoder_bias.T).log_softmax(dim=1)
    mean_log_likelihood = (torch.tensor(COUNTS) * log_probabilities).sum(dim=1).mean().item()
    reconstruction_loss = -mean_log_likelihood / (COUNTS.sum(axis=1).mean() * math.log(15))
    prior_sample = np.random.default_rng(5).dirichlet(np.ones(4), 6)
    expected = reconstruction_loss + compute_reference_mmd(doc_topic.detach().numpy(), prior_sample)

    network.generator = np.random.default_rng(5)
    actual = network.compute_loss(create_batch(dtype=torch.float32)).objective.item()
    assert actual == pytest.approx(expected, abs=1e-4)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_refit_components_matches_sklearn_em():
    prior = GaussianMixturePrior(3)
    generator = np.random.default_rng(0)
    points = generator.normal(0, 2, (300, 3)) + 6 * np.eye(3)[generator.integers(3, size=300)]
    reference = GaussianMixture(3, covariance_type="diag", max_iter=3, tol=0, reg_covar=0)
    reference.set_params(weights_init=prior.weights, means_init=prior.means.copy(), precisions_init=1 / prior.variances)
    reference.fit(points - points.mean(axis=1, keepdims=True))
    prior.refit_components(points, step_count=3)
    assert prior.weights == pytest.approx(reference.weights_)
    assert prior.means == pytest.approx(reference.means_)
    assert prior.variances == pytest.approx(reference.covariances_)


@use_single_thread()
def test_stored_encoder_matches_trained_network():
    network = VariationalNetwork(create_context(TUNED), has_mixing_layer=True)
    arrays = train_network(network, SPARSE_COUNTS, 230, stops_early=False, on_step=lambda: None)
    _, logits = network.encode_batch(build_batch(SPARSE_COUNTS, "tf-idf", arrays["rarity"], torch.float32, CPU))
    expected = softmax(apply_dense_layer(network.mixing_layer, logits).detach().numpy(), axis=1)
    assert infer_proportions(arrays, TUNED, SPARSE_COUNTS) == pytest.approx(expected, abs=2e-3)
