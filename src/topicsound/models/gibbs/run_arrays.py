"""The stored form of a finished Gibbs run."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.models.base import Arrays
from topicsound.models.gibbs.chain import Chain
from topicsound.models.gibbs.trainer import Estimate

TableName = Literal["word_topic", "doc_topic"]


def pack_run(chain: Chain, estimate: Estimate, topic_order: NDArray[np.int64] | None = None) -> Arrays:
    """Convert an estimate to arrays, with the documents in corpus order. `topic_order` defaults to that by size."""
    topic_sizes = estimate.counts.word_topic.sum(axis=0)
    topic_order = order_topics(estimate) if topic_order is None else topic_order
    return {
        **pack_counts("word_topic", estimate.counts.word_topic[:, topic_order]),
        **pack_counts("doc_topic", estimate.counts.doc_topic[chain.doc_rows][:, topic_order]),
        "topic_shares": topic_sizes[topic_order] / topic_sizes.sum(),
        "samples": np.array(estimate.sample_count),
        "alpha": chain.alpha[topic_order],
        "beta": np.array(chain.beta),
        "trace": np.array(estimate.trace),
        "converged": np.array(estimate.has_converged),
    }


def order_topics(estimate: Estimate) -> NDArray[np.int64]:
    """Return the chain's topic for each column of the stored run."""
    return np.argsort(-estimate.counts.word_topic.sum(axis=0), kind="stable")


def unpack_mean_counts(arrays: Arrays, name: TableName, n_topics: int) -> sparse.csr_array:
    """Return a stored count table, averaged over the run's samples."""
    table = unpack_counts(arrays, name, n_topics)
    table.data = table.data / arrays["samples"]
    return table


def unpack_counts(arrays: Arrays, name: TableName, n_topics: int) -> sparse.csr_array:
    """Return a stored count table, summed over the run's samples."""
    row_starts = np.concatenate([[0], np.cumsum(arrays[f"{name}_sizes"], dtype=np.int64)])
    components = arrays[f"{name}_counts"], arrays[f"{name}_topics"], row_starts
    table = sparse.csr_array(components, shape=(len(row_starts) - 1, n_topics))
    table.check_format()
    return table


def pack_counts(name: TableName, table: sparse.csr_array) -> Arrays:
    """Split a table into its row sizes, column indices and values, each in the narrowest type that holds it."""
    table.sort_indices()
    components = {"sizes": np.diff(table.indptr), "topics": table.indices, "counts": table.data}
    return {f"{name}_{key}": values.astype(np.min_scalar_type(values.max())) for key, values in components.items()}
