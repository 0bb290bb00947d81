"""The chains of GLDA and GLDAW."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound._internal.simd import LANE_COUNT, allocate_aligned_zeros
from topicsound.corpus.corpus import Corpus
from topicsound.models.base import Arrays
from topicsound.models.gibbs.anchor_groups import allocate_anchor_groups, sample_all_groups
from topicsound.models.gibbs.anchors import AnchorState, sample_anchors
from topicsound.models.gibbs.blocks import MAX_BLOCK_SIZE, BlockSchedule, get_default_schedule, order_documents
from topicsound.models.gibbs.chain import Chain, select_count_dtype
from topicsound.models.gibbs.urn import Urn, compute_weighted_counts, initialize_urn_counts, recount_words


def _build_reading_order(corpus: Corpus) -> tuple[BlockSchedule, NDArray[np.int64]]:
    """List the tokens in reading order with the documents in row order, and return the documents' offsets too."""
    row_docs = order_documents(corpus)
    sorted_corpus = corpus.select(row_docs)
    reading_order = BlockSchedule(
        block_starts=np.array([0, corpus.n_tokens]),
        words=sorted_corpus.tokens.astype(np.uint32),
        rows=np.repeat(np.arange(len(corpus), dtype=np.uint32), sorted_corpus.lengths),
        doc_rows=np.argsort(row_docs),
    )
    return reading_order, sorted_corpus.offsets


class GranulatedChain(Chain):
    """GLDA's chain. `schedule` and `state.topics` are in reading order, since each iteration visits other tokens."""

    def __init__(
        self,
        corpus: Corpus,
        alpha: NDArray[np.float64],
        beta: float,
        seed: int,
        schedule: BlockSchedule | None = None,
        *,
        window: int,
    ) -> None:
        block_schedule = schedule or get_default_schedule(corpus)
        reading_order, self._offsets = _build_reading_order(corpus)
        self._window = window
        super().__init__(corpus, alpha, beta, seed, reading_order)
        # The block schedule lists each document once per token, which is also its number of anchors.
        self._anchor_schedule = block_schedule._replace(words=np.zeros_like(block_schedule.words))
        self._max_block_size = int(np.diff(block_schedule.block_starts).max())
        self._anchor_generator = np.random.SFC64(np.random.SeedSequence(seed, spawn_key=(1 + LANE_COUNT,)))

    def assign_topics(self, topics: NDArray[Any], alpha: NDArray[np.float64]) -> None:
        super().assign_topics(topics, alpha)
        words = self.schedule.words
        self._anchors = AnchorState(words, self.state.topics, self._offsets, self._window, np.zeros_like(words))
        # The kernel updates the chain's counts, but its topics are those of the anchors.
        self._kernel_state = self.state._replace(topics=np.zeros_like(self.state.topics))

    def export_state(self) -> Arrays:
        return {**super().export_state(), "anchors": self._anchor_generator.state["state"]["state"]}

    def restore_state(self, arrays: Arrays) -> None:
        super().restore_state(arrays)
        self._anchor_generator.state = {**self._anchor_generator.state, "state": {"state": arrays["anchors"]}}

    def run_iteration(self) -> None:
        """Sample as many anchors in each document as it has tokens."""
        schedule = self._anchor_schedule
        random_bits = self._anchor_generator.random_raw(len(self.state.topics) // 2 + 1).view(np.uint32)
        block_starts = sample_anchors(
            self._anchors, schedule.rows, random_bits, len(self.state.word_topic), self._max_block_size, schedule.words
        )
        self._run_kernel(schedule._replace(block_starts=block_starts), self._kernel_state, anchors=self._anchors)


class DeferredGranulatedChain(Chain):
    """GLDA's chain with word counts that are updated after each group of documents. `anchor_groups.py` describes it."""

    def __init__(self, corpus: Corpus, alpha: NDArray[np.float64], beta: float, seed: int, *, window: int) -> None:
        reading_order, offsets = _build_reading_order(corpus)
        self._groups = allocate_anchor_groups(reading_order, offsets, window)
        super().__init__(corpus, alpha, beta, seed, reading_order)

    def run_iteration(self) -> None:
        """Sample as many anchors in each document as it has tokens."""
        sample_all_groups(self._groups, self.state, self._workspace, self._pad_alpha(), self.beta, self.n_topics)


class UrnChain(Chain):
    """GLDAW's chain. `neighbours` has a row for each word, padded with -1 if the word has fewer neighbours."""

    def __init__(
        self,
        corpus: Corpus,
        alpha: NDArray[np.float64],
        beta: float,
        seed: int,
        schedule: BlockSchedule | None = None,
        *,
        neighbours: NDArray[np.int64],
        weight: float,
    ) -> None:
        self.neighbours = neighbours
        self._weight = weight
        word_frequencies = np.bincount(corpus.tokens, minlength=corpus.n_words)
        self._urn_count_dtype = select_count_dtype((build_neighbour_matrix(neighbours) @ word_frequencies).max())
        super().__init__(corpus, alpha, beta, seed, schedule)

    def assign_topics(self, topics: NDArray[Any], alpha: NDArray[np.float64]) -> None:
        super().assign_topics(topics, alpha)
        self.urn = Urn(
            neighbours=np.maximum(self.neighbours, 0).astype(select_count_dtype(len(self.neighbours))),
            degrees=(self.neighbours >= 0).sum(axis=1).astype(np.uint32),
            weight=self._weight,
            word_topic=allocate_aligned_zeros(self.state.word_topic.shape, self._urn_count_dtype),
            topic_totals=allocate_aligned_zeros(self.state.topic_totals.shape, np.int64),
            old_topics=np.zeros(MAX_BLOCK_SIZE, np.uint16),
            changed_offsets=np.zeros(MAX_BLOCK_SIZE, np.uint32),
        )
        initialize_urn_counts(self.urn, self.state.word_topic)

    def run_iteration(self) -> None:
        self._run_kernel(self.schedule, self.state, urn=self.urn)


class DeferredUrnChain(Chain):
    """GLDAW's chain with neighbour counts that are updated once an iteration, and are a fixed prior in between.

    It samples with LDA's kernel, from a table of ``direct count + weight * neighbour count``.
    """

    def __init__(
        self,
        corpus: Corpus,
        alpha: NDArray[np.float64],
        beta: float,
        seed: int,
        *,
        neighbours: NDArray[np.int64],
        weight: float,
    ) -> None:
        self.neighbours = neighbours
        self._weight = weight
        self._neighbour_matrix = build_neighbour_matrix(neighbours)
        super().__init__(corpus, alpha, beta, seed)

    def assign_topics(self, topics: NDArray[Any], alpha: NDArray[np.float64]) -> None:
        super().assign_topics(topics, alpha)
        # The weighted totals can exceed the range of int32.
        totals, totals_without_block = allocate_aligned_zeros((2, len(self.state.topic_totals)), np.int64)
        word_topic = allocate_aligned_zeros(self.state.word_topic.shape, np.float32)
        self.weighted_state = self.state._replace(word_topic=word_topic, topic_totals=totals)
        self._workspace = self._workspace._replace(totals_without_block=totals_without_block)

    def run_iteration(self) -> None:
        matrix = self._neighbour_matrix
        compute_weighted_counts(self.state, matrix.indptr, matrix.indices, self._weight, self.weighted_state)
        self._run_kernel(self.schedule, self.weighted_state)
        recount_words(self.schedule, self.state)


def build_neighbour_matrix(neighbours: NDArray[np.int64]) -> sparse.csr_array:
    """Build a (words, words) matrix with 1 where the row's word is a neighbour of the column's word."""
    words, ranks = np.nonzero(neighbours >= 0)
    ones = np.ones(len(words), np.int64)
    return sparse.csr_array((ones, (neighbours[words, ranks], words)), shape=(len(neighbours), len(neighbours)))
