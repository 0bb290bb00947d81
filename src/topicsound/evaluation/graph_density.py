"""The default density of a study's graphs."""

_MAX_DEFAULT_EDGES_PER_NODE = 100  # the value of Vázquez et al. (2022)


def get_default_edges_per_node(n_documents: int) -> float:
    """Get 100 or, below 5,000 documents, the value that keeps about 4% of all pairs."""
    return float(min(_MAX_DEFAULT_EDGES_PER_NODE, max(1, n_documents // 50)))
