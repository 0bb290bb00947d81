"""The semantic graph: the document pairs with the most similar topic proportions."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topicsound._internal.devices import check_device, validate_device_name
from topicsound.errors import InputError
from topicsound.metrics.inputs import Graph, validate_distributions
from topicsound.metrics.pair_similarity import PairScreen
from topicsound.metrics.row_products import compute_row_dot_products, pad_rows
from topicsound.metrics.screening import QuantizedScreen
from topicsound.metrics.strongest_edges import build_graph_with_ties
from topicsound.validation import validate_real
lazy from topicsound.metrics.torch_screening import TorchScreen

_MAX_TOPICS = 60_000  # QuantizedScreen sums the topics' rounding errors in 16 bits
_TIES_HINT = "Many documents have identical topic proportions. Remove duplicate or very short documents."


class TopicSimilarity:
    """The `PairSimilarity` of the Bhattacharyya coefficients of the rows of `doc_topic`, which it validates.

    If `order` is given, its document i is the row ``order[i]``.
    """

    def __init__(self, doc_topic: ArrayLike, min_share: float = 0, order: NDArray[np.int32] | None = None) -> None:
        doc_topic = validate_distributions("doc_topic", doc_topic)
        min_share = validate_real("min_share", min_share, 0, 1)
        if min_share:
            doc_topic = _drop_small_proportions(doc_topic, min_share)
        self.n_documents, self.n_topics = doc_topic.shape
        if self.n_topics > _MAX_TOPICS:
            raise InputError(
                f"doc_topic has {self.n_topics:,} columns; expected at most {_MAX_TOPICS:,}, one per topic.",
                parameter="doc_topic",
            )
        self.root_proportions = pad_rows(doc_topic, order)
        np.sqrt(self.root_proportions, out=self.root_proportions)

    def compute_weights(self, rows: NDArray[np.int32], columns: NDArray[np.int32]) -> NDArray[np.float64]:
        return compute_row_dot_products(self.root_proportions, self.root_proportions, rows, columns)

    def create_screen(self, device: str = "cpu") -> PairScreen:
        if device == "cpu":
            return QuantizedScreen(self.root_proportions, self.n_topics)
        check_device(device, "Building a graph on a GPU")
        return TorchScreen(self.root_proportions, device)


def semantic_graph(
    doc_topic: ArrayLike,
    edges_per_node: float = 100,
    *,
    min_share: float = 0,
    jobs: int | None = None,
    device: str = "cpu",
) -> Graph:
    """Build the graph of the highest Bhattacharyya coefficients between documents (Vázquez et al. 2022).

    The weight of a pair is ``sum(sqrt(doc_topic[i] * doc_topic[j]))``. The result is exact, and no dense array of
    shape (documents, documents) is allocated.

    Parameters
    ----------
    doc_topic
        Shape (documents, topics), with rows that sum to 1.
    edges_per_node
        The graph keeps ``edges_per_node * documents`` pairs, so the mean degree is twice this value. Pairs that
        tie with the weakest edge are also kept. Pairs of weight 0 are not.
    min_share
        Set smaller topic proportions to 0, and renormalise the rows, before building the graph. The paper's
        authors use 0.003.
    jobs
        The number of cores to use; by default all. It does not affect the result.
    device
        "cpu", or "cuda" or "cuda:N" to screen the pairs on a GPU. It does not affect the result.

    Returns
    -------
    scipy.sparse.csr_array
        The strict upper triangle, of shape (documents, documents).

    Raises
    ------
    InputError
        If the rows are not probability distributions, an option is out of range, or the device is unavailable.
    UndefinedScoreError
        If ties produce too many edges to store.
    """
    similarity = TopicSimilarity(doc_topic, min_share)
    screen = similarity.create_screen(validate_device_name(device))
    return build_graph_with_ties(similarity, screen, edges_per_node, jobs, _TIES_HINT)


def _drop_small_proportions(doc_topic: NDArray[np.float64], min_proportion: float) -> NDArray[np.float64]:
    """Set the proportions below `min_proportion` to 0, except each row's maximum, and renormalise the rows."""
    row_thresholds = np.minimum(min_proportion, doc_topic.max(axis=1, keepdims=True))
    truncated = np.where(doc_topic >= row_thresholds, doc_topic, 0)
    truncated /= truncated.sum(axis=1, keepdims=True)
    return truncated
