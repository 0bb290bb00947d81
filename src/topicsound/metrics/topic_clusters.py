"""Clustering of the pooled topics of several runs, and the matches of each cluster in each run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound._internal.norms import normalize_l2
from topicsound._internal.task_pool import iterate_tasks, map_tasks
from topicsound.metrics.reproducibility import match_directions

_NEIGHBOURS_PER_RUN = 4
_MAX_NEIGHBOURS = 128
_BLOCK_ROWS = 128
_MAX_SWAP_PASSES = 5
_MAX_KMEANS_ITERATIONS = 30
_MIN_IMPROVEMENT = 1e-9

Matrix = NDArray[Any]


def cluster_topics(directions: Matrix, prevalences: Matrix, n_clusters: int) -> NDArray[np.int64]:
    """Assign unit vectors of shape (pooled topics, words) to `n_clusters` clusters, none of which is empty.

    Facility location selects the initial centres, and spherical k-means refines them. Both weight a topic by the
    square root of its prevalence, so that small topics that recur get clusters and unused ones do not.
    """
    weights = np.sqrt(prevalences)
    centre_indices = _select_facilities(_compute_gains(directions, weights, n_clusters), n_clusters)
    labels = (directions @ directions[centre_indices].T).argmax(axis=1)
    labels[centre_indices] = np.arange(n_clusters)
    for _ in range(_MAX_KMEANS_ITERATIONS):
        centres = normalize_l2(_sum_by_cluster(directions, weights, labels, n_clusters))
        new_labels = (directions @ centres.T).argmax(axis=1)
        if np.array_equal(new_labels, labels) or len(np.unique(new_labels)) < n_clusters:
            break
        labels = new_labels
    return labels


def _compute_gains(directions: Matrix, weights: Matrix, n_clusters: int) -> sparse.coo_array:
    """Element (i, j) is the weighted squared cosine of topic j with topic i, if i is among its nearest topics."""
    pooled_count = len(directions)
    neighbour_count = min(pooled_count, _MAX_NEIGHBOURS, _NEIGHBOURS_PER_RUN * pooled_count // n_clusters)

    def find_neighbours(start: int) -> tuple[Matrix, Matrix]:
        block = directions[start : start + _BLOCK_ROWS] @ directions.T
        indices = np.argsort(-block, axis=1, kind="stable")[:, :neighbour_count].copy()
        return indices, np.take_along_axis(block, indices, axis=1)

    neighbours, cosines = zip(*map_tasks(find_neighbours, range(0, pooled_count, _BLOCK_ROWS)), strict=True)
    gains = np.square(np.vstack(cosines).clip(0)) * weights[:, None]
    coordinates = np.vstack(neighbours).ravel(), np.repeat(np.arange(pooled_count), neighbour_count)
    return sparse.coo_array((gains.ravel(), coordinates), shape=(pooled_count, pooled_count))


def _select_facilities(gains: sparse.coo_array, count: int) -> NDArray[np.int64]:
    """Select `count` rows so that the sum of the columns' maxima is large: greedily, and then by swaps."""
    selected: list[int] = []
    size = gains.shape[0]

    def compute_marginal_gains(others: list[int]) -> Matrix:
        is_selected = np.zeros(size, bool)
        is_selected[others] = True
        is_covering = is_selected[gains.row]
        maxima = np.zeros(size)
        np.maximum.at(maxima, gains.col[is_covering], gains.data[is_covering])
        marginal_gains = np.bincount(gains.row, (gains.data - maxima[gains.col]).clip(0), size)
        marginal_gains[others] = -1
        return marginal_gains

    for _ in range(count):
        selected.append(int(compute_marginal_gains(selected).argmax()))
    for _ in range(_MAX_SWAP_PASSES):
        previous = list(selected)
        for index in range(count):
            marginal_gains = compute_marginal_gains(selected[:index] + selected[index + 1 :])
            if marginal_gains.max() > marginal_gains[selected[index]] + _MIN_IMPROVEMENT:
                selected[index] = int(marginal_gains.argmax())
        if selected == previous:
            break
    return np.array(selected)


def _sum_by_cluster(rows: Matrix, weights: Matrix, labels: NDArray[np.int64], n_clusters: int) -> Matrix:
    """Sum the weighted rows of each cluster."""
    coordinates = labels, np.arange(len(labels))
    return sparse.csr_array((weights.astype(rows.dtype), coordinates), shape=(n_clusters, len(labels))) @ rows


def compute_centre_cosines(directions: Matrix, prevalences: Matrix, labels: NDArray[np.int64]) -> Matrix:
    """Compute the cosine of each pooled topic with the centre of its cluster."""
    centres = normalize_l2(_sum_by_cluster(directions, np.sqrt(prevalences), labels, int(labels.max()) + 1))
    return np.array([direction @ centres[label] for direction, label in zip(directions, labels, strict=True)], float)


def match_cluster_centres(
    directions: Matrix, weights: Matrix, labels: NDArray[np.int64], is_distinct: Sequence[NDArray[np.bool_]]
) -> Matrix:
    """Compute how closely each run reproduces each cluster, with shape (runs, clusters).

    A run's distinct topics are matched one to one with centres that exclude that run, so a topic is no evidence for
    itself.
    """
    n_clusters = len(is_distinct[0])

    def match_run(run_index: int) -> Matrix:
        rows = slice(run_index * n_clusters, (run_index + 1) * n_clusters)
        other_weights = weights.copy()
        other_weights[rows] = 0
        centres = _sum_by_cluster(directions, other_weights, labels, n_clusters)
        return match_directions(normalize_l2(centres), directions[rows] * is_distinct[run_index][:, None])[0]

    return np.array(list(iterate_tasks(match_run, range(len(is_distinct)), 3 * directions[:n_clusters].nbytes)))
