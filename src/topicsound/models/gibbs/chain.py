"""A Markov chain over the topic assignments of a corpus's tokens."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import gammaln

from topicsound._internal.jit import compile_kernel
from topicsound._internal.simd import LANE_COUNT, allocate_aligned_zeros, pad_to_lanes
from topicsound.corpus.corpus import Corpus
from topicsound.models.base import Arrays
from topicsound.models.gibbs.anchors import AnchorState
from topicsound.models.gibbs.blocks import BlockSchedule, get_default_schedule
from topicsound.models.gibbs.counts import Counts
from topicsound.models.gibbs.kernel import ChainState, allocate_workspace, initialize_counts, sample_all_blocks
from topicsound.models.gibbs.merging import compute_merge_gains
from topicsound.models.gibbs.sparse_kernel import allocate_sparse_workspace, assign_sequentially, sample_sparse_blocks
from topicsound.models.gibbs.topic_lists import TopicLists, build_topic_lists, expand_topic_lists
from topicsound.models.gibbs.urn import Urn


class Chain:
    """LDA's chain, from uniformly random assignments. `alpha` (per topic) and `beta` may change between iterations.

    If `is_sparse`, the sparse kernel samples the same distribution. It keeps the documents' counts in lists, and
    `get_tables` copies them to ``state.doc_topic``. Its first iteration draws each topic given only the earlier ones,
    which saves about 20 iterations of burn-in, including those with the longest lists.
    """

    def __init__(
        self,
        corpus: Corpus,
        alpha: NDArray[np.float64],
        beta: float,
        seed: int,
        schedule: BlockSchedule | None = None,
        *,
        is_sparse: bool = False,
    ) -> None:
        self.beta = beta
        self.schedule = schedule or get_default_schedule(corpus, is_sparse=is_sparse)
        self.is_sparse = is_sparse
        self._corpus = corpus
        self._max_word_count = int(np.bincount(corpus.tokens).max())
        self._max_doc_count = int(corpus.lengths.max())
        self._word_count_dtype = select_count_dtype(self._max_word_count)
        self._doc_count_dtype = select_count_dtype(self._max_doc_count)

        # Only raw bits are taken from NumPy, because it guarantees that those are the same in every version.
        initial_generator, *lane_generators = map(np.random.SFC64, np.random.SeedSequence(seed).spawn(1 + LANE_COUNT))
        self._generator_state = allocate_aligned_zeros((4, LANE_COUNT), np.uint64)
        self._generator_state.T[:] = [generator.state["state"]["state"] for generator in lane_generators]

        # Scale the upper 32 bits of each draw to the range of topics, in place.
        topics = initial_generator.random_raw(corpus.n_tokens)
        topics >>= np.uint64(32)
        topics *= np.uint64(len(alpha))
        topics >>= np.uint64(32)
        self.assign_topics(topics, alpha)
        self._has_uniform_topics = True

    def assign_topics(self, topics: NDArray[Any], alpha: NDArray[np.float64]) -> None:
        """Replace every token's topic and rebuild the counts. The number of topics becomes ``len(alpha)``."""
        self._allocate_state(topics.astype(np.uint16), alpha)
        initialize_counts(self.schedule, self.state)
        self._build_lists()
        self._has_uniform_topics = False

    def _build_lists(self) -> None:
        self._lists: TopicLists | None = None
        if self.is_sparse:
            self._lists = build_topic_lists(self.state.doc_topic, self._corpus.lengths[np.argsort(self.doc_rows)])

    def _allocate_state(self, topics: NDArray[np.uint16], alpha: NDArray[np.float64]) -> None:
        self.alpha = alpha
        self.n_topics = len(alpha)
        row_width = pad_to_lanes(self.n_topics)
        self.state = ChainState(
            topics=topics,
            word_topic=allocate_aligned_zeros((self._corpus.n_words, row_width), self._word_count_dtype),
            doc_topic=allocate_aligned_zeros((len(self._corpus), row_width), self._doc_count_dtype),
            topic_totals=allocate_aligned_zeros((row_width,), np.int32),
            generator_state=self._generator_state,
        )
        self._workspace: Any = (allocate_sparse_workspace if self.is_sparse else allocate_workspace)(row_width)
        self._padded_alpha = allocate_aligned_zeros((row_width,), np.float32)

    def export_state(self) -> Arrays:
        """Return the arrays from which `restore_state` reproduces this chain in one with the same corpus and seed."""
        return {
            "topics": self.state.topics.astype(np.min_scalar_type(self.n_topics)),
            "generator": self._generator_state,
            "alpha": self.alpha,
            "beta": np.array(self.beta),
            # The order of a list's entries affects the draws.
            **({"topic_lists": self._lists.entries} if self._lists else {}),
        }

    def restore_state(self, arrays: Arrays) -> None:
        """Copy the result of `export_state` into this chain."""
        self._generator_state[:] = arrays["generator"]
        self.beta = float(arrays["beta"])
        self.assign_topics(arrays["topics"], arrays["alpha"].copy())
        if self._lists:
            self._lists.entries[:] = arrays["topic_lists"]

    def run_iteration(self) -> None:
        """Sample every token's topic once."""
        if not self._lists:
            self._run_kernel(self.schedule, self.state)
            return
        kernel = sample_sparse_blocks
        if self._has_uniform_topics:
            kernel, self._has_uniform_topics = assign_sequentially, False
            self.state.doc_topic[:] = 0
            self._build_lists()
        kernel(self.schedule, self.state, self._lists, self._workspace, self._pad_alpha(), self.beta, self.n_topics)

    def copy_counts(self) -> Counts:
        """Copy the current counts into sparse tables."""
        return Counts(*map(self._copy_table, self.get_tables()))

    @property
    def doc_rows(self) -> NDArray[np.int64]:
        """The row of each of the corpus's documents in the document-topic counts."""
        return self.schedule.doc_rows

    def compute_log_likelihood(self) -> float:
        """Compute ln p(words, topic assignments) per token."""
        return compute_log_likelihood(self.copy_counts(), self.alpha, self.beta)

    def compute_merge_gains(self) -> NDArray[np.float64]:
        """Compute the change in log-likelihood from merging each pair of topics. `alpha` must be symmetric."""
        return compute_merge_gains(self.copy_counts(), self.alpha[0], self.beta)

    def relabel_topics(self, mapping: NDArray[np.int64], alpha: NDArray[np.float64]) -> None:
        """Move the tokens of each topic k to topic ``mapping[k]``. The number of topics becomes ``len(alpha)``."""
        self.assign_topics(mapping.astype(np.uint16)[self.state.topics], alpha)

    def get_tables(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Get the dense word-topic and document-topic counts, which the next iteration overwrites."""
        if self._lists:
            expand_topic_lists(self._lists, self.state.doc_topic)
        return self.state.word_topic, self.state.doc_topic

    def allocate_accumulator(self, table: NDArray[Any]) -> NDArray[Any]:
        """Allocate zeros of the table's shape, in a type with twice its width."""
        return np.zeros(table.shape, np.int32 if table.dtype == np.uint16 else np.int64)

    def accumulate_tables(self, word_sums: NDArray[Any], doc_sums: NDArray[Any]) -> None:
        """Add the tables of `get_tables` to their accumulators."""
        word_topic, doc_topic = self.get_tables()
        word_sums += word_topic
        doc_sums += doc_topic

    def compress_table(self, table: NDArray[Any]) -> sparse.csr_array:
        """Convert an accumulator to a sparse table without padding."""
        return sparse.csr_array(table[:, : self.n_topics])

    def _copy_table(self, table: NDArray[Any]) -> sparse.csr_array:
        components = extract_nonzeros(table, self.n_topics, len(self.state.topics))
        return sparse.csr_array(components, shape=(len(table), self.n_topics))

    def _run_kernel(
        self, schedule: BlockSchedule, state: ChainState, urn: Urn | None = None, anchors: AnchorState | None = None
    ) -> None:
        sample_all_blocks(
            schedule, state, self._workspace, self._pad_alpha(), self.beta, self.n_topics, urn, anchors, None
        )

    def _pad_alpha(self) -> NDArray[np.float32]:
        self._padded_alpha[: self.n_topics] = self.alpha
        return self._padded_alpha


def compute_log_likelihood(counts: Counts, alpha: NDArray[np.float64], beta: float) -> float:
    """Compute ln p(words, topic assignments) under LDA, per token."""
    doc_topic = counts.doc_topic
    if np.ptp(alpha):
        doc_term = (gammaln(doc_topic.data + alpha[doc_topic.indices]) - gammaln(alpha)[doc_topic.indices]).sum()
    else:
        doc_term = _sum_log_rising_factorials(alpha[0], doc_topic.data)
    word_topic = counts.word_topic
    word_term = _sum_log_rising_factorials(beta, word_topic.data)
    sizes = doc_topic.sum(axis=1), word_topic.sum(axis=0)
    return add_log_normalizers(word_term, doc_term, *sizes, alpha.sum(), word_topic.shape[0] * beta)


def add_log_normalizers(
    word_term: float,
    doc_term: float,
    doc_lengths: NDArray[Any],
    topic_totals: NDArray[Any],
    alpha_sum: float,
    beta_sum: float,
) -> float:
    """Complete the log-likelihood per token, given the sums of the terms of the two tables' cells."""
    doc_normalizer = _sum_log_rising_factorials(alpha_sum, doc_lengths)
    topic_normalizer = (gammaln(topic_totals + beta_sum) - gammaln(beta_sum)).sum()
    return float((word_term - topic_normalizer + doc_term - doc_normalizer) / topic_totals.sum())


def _sum_log_rising_factorials(prior: float, counts: NDArray[Any]) -> float:
    """Sum ln Γ(count + prior) - ln Γ(prior) over `counts`, with one evaluation for each distinct count."""
    frequencies = np.bincount(counts)
    distinct_counts = np.flatnonzero(frequencies)
    return (frequencies[distinct_counts] * (gammaln(distinct_counts + prior) - gammaln(prior))).sum()


def select_count_dtype(max_value: int | np.integer[Any]) -> type:
    """Select uint16 if it holds `max_value`, and otherwise int32."""
    return np.uint16 if max_value <= np.iinfo(np.uint16).max else np.int32


@compile_kernel
def extract_nonzeros(
    table: NDArray[Any], n_topics: int, n_tokens: int
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int32]]:
    """Convert a dense count table to the data, indices and row starts of the CSR format."""
    capacity = min(len(table) * n_topics, n_tokens) + 1
    data = np.empty(capacity, np.int32)
    indices = np.empty(capacity, np.int32)
    row_starts = np.zeros(len(table) + 1, np.int32)
    nonzero_count = np.uint64(0)
    for row in range(len(table)):
        for topic in range(n_topics):
            # Every cell is written and a zero is then overwritten, so there is no branch to mispredict.
            count = table[row, topic]
            data[nonzero_count] = count
            indices[nonzero_count] = topic
            nonzero_count += np.uint64(count != 0)
        row_starts[row + 1] = nonzero_count
    return data[:nonzero_count].copy(), indices[:nonzero_count].copy(), row_starts
