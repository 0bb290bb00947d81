"""The number of edges that a thresholded graph keeps."""

from topicsound.errors import UndefinedScoreError
from topicsound.validation import validate_real


def compute_edge_budget(n_documents: int, edges_per_node: float) -> int:
    """Compute the number of pairs that a graph keeps, excluding ties with its weakest edge."""
    requested_count = round(validate_real("edges_per_node", edges_per_node, 1e-9, 1e9) * n_documents)
    return min(max(requested_count, 1), n_documents * (n_documents - 1) // 2)


def compute_max_edge_count(edge_budget: int) -> int:
    """Compute the maximum number of edges, including ties, that a sparse array may store."""
    return 5 * edge_budget + 2_000_000


def compute_bounded_edge_count(edge_budget: int) -> int:
    """Compute the maximum number of edges, including ties, of a graph that is exported."""
    return edge_budget + max(edge_budget // 10, 100)


def build_excess_ties_error(edge_budget: int, hint: str) -> UndefinedScoreError:
    return UndefinedScoreError(
        f"Ties between document pairs would increase a graph of {edge_budget:,} edges "
        f"to more than {compute_max_edge_count(edge_budget):,}. {hint}"
    )
