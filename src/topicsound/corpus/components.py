"""Connected components of pairwise matches, for the deduplication of records and of cited references."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components


def label_components(n_nodes: int, edges: NDArray[np.int64]) -> NDArray[np.int32]:
    """Label each node with its connected component. `edges` has shape (n_edges, 2), and is undirected."""
    sources, targets = edges.T
    graph = sparse.coo_array((np.ones(len(edges), bool), (sources, targets)), shape=(n_nodes, n_nodes))
    return connected_components(graph, directed=False)[1]
