"""The priors to which a Wasserstein autoencoder's topic proportions are matched."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

# The initial components of the mixture, in logit space.
_INITIAL_MEAN_SCALE = 20.0
_INITIAL_STANDARD_DEVIATION = 4.0

_DEFAULT_EM_STEPS = 3
_MIN_VARIANCE = 1e-2


class Prior(Protocol):
    def sample_proportions(self, count: int, generator: np.random.Generator) -> NDArray[np.float64]:
        """Sample an array of shape (count, topics) whose rows sum to 1."""


class DirichletPrior:
    """A symmetric Dirichlet distribution."""

    def __init__(self, n_topics: int, alpha_per_topic: float) -> None:
        self.alpha = np.full(n_topics, alpha_per_topic)

    def sample_proportions(self, count: int, generator: np.random.Generator) -> NDArray[np.float64]:
        return generator.dirichlet(self.alpha, count)


class GaussianMixturePrior:
    """Diagonal Gaussians over the logits: one for each topic, initially near that topic's vertex of the simplex."""

    def __init__(self, n_topics: int) -> None:
        self.weights = np.full(n_topics, 1 / n_topics)
        self.means = _INITIAL_MEAN_SCALE * (np.eye(n_topics) - 1 / n_topics)
        self.variances = np.full((n_topics, n_topics), _INITIAL_STANDARD_DEVIATION**2)

    def sample_proportions(self, count: int, generator: np.random.Generator) -> NDArray[np.float64]:
        components = generator.choice(len(self.weights), count, p=self.weights)
        return softmax(generator.normal(self.means[components], np.sqrt(self.variances[components])), axis=1)

    def refit_components(self, logits: NDArray[np.float64], step_count: int = _DEFAULT_EM_STEPS) -> None:
        """Run EM from the current mixture. A component with at most one point keeps its mean and variance."""
        points = logits - logits.mean(axis=1, keepdims=True)  # the softmax is invariant to a shift
        for _ in range(step_count):
            precisions = 1 / self.variances
            offsets = np.log(self.weights) - 0.5 * (np.log(self.variances) + self.means**2 * precisions).sum(axis=1)
            log_densities = offsets + points @ (self.means * precisions).T - 0.5 * points**2 @ precisions.T
            responsibilities = softmax(log_densities, axis=1)
            component_sizes = responsibilities.sum(axis=0) + 1e-9
            is_used = component_sizes > 1
            self.weights = component_sizes / component_sizes.sum()
            self.means[is_used] = (responsibilities.T @ points / component_sizes[:, None])[is_used]
            variances = responsibilities.T @ points**2 / component_sizes[:, None] - self.means**2
            self.variances[is_used] = np.maximum(variances, _MIN_VARIANCE)[is_used]
