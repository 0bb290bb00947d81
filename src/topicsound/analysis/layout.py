"""The layout of topics as circles in a plane, for the maps of the topics and of the documents."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path

_NEIGHBOUR_COUNT = 3
_REPULSION_STEP = 0.4


def compute_isomap_layout(similarities: NDArray[np.float64]) -> NDArray[np.float64]:
    """Embed the topics in two dimensions, by classical scaling of their distances along a neighbour graph."""
    if (topic_count := len(similarities)) == 1:
        return np.zeros((1, 2))
    # Identical topics get a positive distance, because SciPy reads 0 as the absence of an edge.
    distances = (1.001 - similarities.clip(-1, 1)) * (1 - np.eye(topic_count))
    edge_lengths = minimum_spanning_tree(distances).toarray()  # it keeps the graph connected
    neighbours = np.argsort(distances, axis=1, kind="stable")[:, 1 : _NEIGHBOUR_COUNT + 1]
    np.put_along_axis(edge_lengths, neighbours, np.take_along_axis(distances, neighbours, axis=1), axis=1)
    geodesic_distances = shortest_path(edge_lengths, directed=False)
    centring_matrix = np.eye(topic_count) - 1 / topic_count
    eigenvalues, eigenvectors = np.linalg.eigh(-0.5 * centring_matrix @ geodesic_distances**2 @ centring_matrix)
    signs = np.sign(eigenvectors[0] + 1e-12)  # the signs of eigenvectors are arbitrary
    return (eigenvectors * np.sqrt(eigenvalues.clip(0)) * signs)[:, [-1, -2]]


def compute_repulsion(positions: NDArray[np.float64], min_distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """Compute the displacements of one step that separates the points that are closer than their `min_distances`."""
    offsets = positions[:, None] - positions
    distances = np.sqrt(np.einsum("ijc,ijc->ij", offsets, offsets)).clip(1e-9)
    return _REPULSION_STEP * np.einsum("ij,ijc->ic", (min_distances - distances).clip(0) / distances, offsets)
