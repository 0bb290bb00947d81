"""The training loop of the TF-IDF models: extra topics, merging, and iterations until convergence."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.corpus.corpus import Corpus
from topicsound.models.base import Arrays

_MIN_EXTRA_TOPICS = 10
_MAX_EXTRA_TOPICS = 100
_MAX_MERGED_TOPICS = 1000
_MIN_MERGING_ITERATIONS = 50
# After each of these iterations, topics are merged until this fraction of the extra ones remains.
_EXTRA_FRACTION_BY_ITERATION = {7: 0.5, 14: 0.25, 21: 0.0}
_CHECK_INTERVAL = 10
_FIRST_CHECK_ITERATION = 40
_MAX_CONVERGED_GAIN = 2e-4  # relative, between two checks


class Optimizer(Protocol):
    def run_iteration(self) -> float:
        """Improve the topics, and return the objective, which is higher for a better fit."""

    def compute_topic_vectors(self) -> NDArray[np.floating]:
        """Get a row for each topic, whose norm is its contribution to the objective."""

    def restart(self, topic_vectors: NDArray[np.floating]) -> None:
        """Continue from other topics, which may be fewer."""


class TrainingTrace(NamedTuple):
    points: NDArray[np.float64]
    """The iteration and the objective, with shape (points, 2)."""
    has_converged: bool


class TrainingData(NamedTuple):
    """The documents of one run, sorted by content so that their order in the corpus changes no result."""

    corpus: Corpus
    document_indices: NDArray[np.int64]
    doc_word: sparse.csr_array
    generator: np.random.Generator
    initial_topic_count: int
    optimize: Callable[[Optimizer], TrainingTrace]


class TopicWeights(NamedTuple):
    """The last axis of every array has one element for each topic."""

    doc_weights: NDArray[np.floating]
    word_weights: NDArray[np.floating]
    inference_arrays: Arrays
    trace: TrainingTrace


def count_extra_topics(n_topics: int, iterations: int, *, plain: bool) -> int:
    """Count the additional topics with which a run starts, so that every subject of the corpus gets one."""
    if plain or iterations < _MIN_MERGING_ITERATIONS or n_topics > _MAX_MERGED_TOPICS:
        return 0
    return min(max(n_topics, _MIN_EXTRA_TOPICS), _MAX_EXTRA_TOPICS)


def optimize_topics(
    optimizer: Optimizer, n_topics: int, iterations: int, on_iteration: Callable[[int], None], *, plain: bool
) -> TrainingTrace:
    """Train an optimiser that starts with `count_extra_topics` more than `n_topics`."""
    extra_count = count_extra_topics(n_topics, iterations, plain=plain)
    last_merge = max(_EXTRA_FRACTION_BY_ITERATION) if extra_count else 0
    points: list[tuple[int, float]] = []
    for iteration in range(1, iterations + 1):
        objective = optimizer.run_iteration()
        on_iteration(iteration)
        if extra_count and iteration in _EXTRA_FRACTION_BY_ITERATION:
            count = n_topics + int(extra_count * _EXTRA_FRACTION_BY_ITERATION[iteration])
            optimizer.restart(merge_vectors(optimizer.compute_topic_vectors(), count))
        if iteration > last_merge and (iteration % _CHECK_INTERVAL == 0 or iteration == iterations):
            points.append((iteration, objective))
            is_checked = not plain and iteration >= _FIRST_CHECK_ITERATION and iteration % _CHECK_INTERVAL == 0
            if is_checked and objective - points[-2][1] <= _MAX_CONVERGED_GAIN * abs(objective):
                return TrainingTrace(np.array(points), has_converged=True)
    return TrainingTrace(np.array(points), has_converged=False)


def merge_vectors(vectors: NDArray[np.floating], count: int) -> NDArray[np.float64]:
    """Replace two rows by their sum until `count` remain, each time losing the least of the sum of the rows' norms."""
    sums = vectors.astype(np.float64, order="C")
    gram = sums @ sums.T
    remaining = np.arange(len(sums))
    while len(remaining) > count:
        products = gram[np.ix_(remaining, remaining)]
        squared_norms = products.diagonal().clip(0)
        norms = np.sqrt(squared_norms)
        losses = norms[:, None] + norms - np.sqrt((squared_norms[:, None] + squared_norms + 2 * products).clip(0))
        losses[np.tril_indices(len(remaining))] = np.inf
        target, source = remaining[list(np.unravel_index(losses.argmin(), losses.shape))]
        sums[target] += sums[source]
        gram[target] += gram[source]
        gram[:, target] += gram[:, source]
        remaining = remaining[remaining != source]
    return sums[remaining]


def scale_to_unit_norm[Float: np.floating](rows: NDArray[Float]) -> NDArray[Float]:
    """Scale each row to a norm of 1. A row of zeros is unchanged."""
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-30)
