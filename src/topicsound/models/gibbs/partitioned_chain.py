"""LDA's chain on several cores. Its results are the same for any number of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.cores import get_core_lease
from topicsound._internal.jit import compile_kernel
from topicsound._internal.simd import LANE_COUNT, allocate_aligned_zeros
from topicsound.corpus.corpus import Corpus
from topicsound.models.gibbs.cell_threads import CellThreads
from topicsound.models.gibbs.cells import PROGRESS_STRIDE, CellTasks
from topicsound.models.gibbs.chain import Chain, add_log_normalizers, extract_nonzeros
from topicsound.models.gibbs.merging import add_normalizer_gains, add_row_gains, get_log_rising_factorials
from topicsound.models.gibbs.partition import MAX_PARTS, Partition, get_default_partition

_GENERATOR_SPAWN_KEY = (2 + LANE_COUNT,)
_MIN_IDLE_SCANS = 20_000  # about 0.3 ms; a scan of `MAX_PARTS` parts takes as long as sampling about two tokens
_TOTALS_PADDING = 32  # two cache lines


class PartitionedChain(Chain):
    """A chain that uses the cores of the calling thread's lease.

    The word and document counts that a token sees are current, but the topic totals lack the changes that other
    document parts have made during the iteration. It therefore samples LDA's posterior only approximately.
    """

    def __init__(
        self,
        corpus: Corpus,
        alpha: NDArray[np.float64],
        beta: float,
        seed: int,
        partition: Partition | None = None,
        *,
        is_sparse: bool = False,
    ) -> None:
        self.partition = partition or get_default_partition(corpus, is_sparse=is_sparse)
        self._lease = get_core_lease()
        super().__init__(corpus, alpha, beta, seed, self.partition.schedule, is_sparse=is_sparse)
        generator = np.random.SFC64(np.random.SeedSequence(seed, spawn_key=_GENERATOR_SPAWN_KEY))
        self._generator_state = allocate_aligned_zeros((4 * self.partition.part_count, LANE_COUNT), np.uint64)
        self._generator_state[:] = generator.random_raw(self._generator_state.shape)
        self.state = self.state._replace(generator_state=self._generator_state)
        self._threads = CellThreads(self._lease, self._create_tasks(), self._lists)

    def run_iteration(self) -> None:
        if self._threads.tasks.state is not self.state:
            self._threads.replace_tasks(self._create_tasks(), self._lists)
        self._pad_alpha()
        self._threads.tasks.beta[0] = self.beta
        self._threads.run_round(self.partition.part_count)

    def accumulate_tables(self, word_sums: NDArray[Any], doc_sums: NDArray[Any]) -> None:
        tasks = self._threads.tasks
        if tasks.state is not self.state or tasks.word_sums is not word_sums or tasks.doc_sums is not doc_sums:
            tasks = self._create_tasks()._replace(word_sums=word_sums, doc_sums=doc_sums)
            self._threads.replace_tasks(tasks, self._lists)
        self._threads.run_round(1)

    def compute_log_likelihood(self) -> float:
        if np.ptp(self.alpha):
            return super().compute_log_likelihood()
        cell_sum = sum(self._map_slices(_sum_lookups))
        topic_totals = self.state.topic_totals[: self.n_topics]
        beta_sum = self._corpus.n_words * self.beta
        return add_log_normalizers(cell_sum, 0, self._corpus.lengths, topic_totals, self.alpha.sum(), beta_sum)

    def compute_merge_gains(self) -> NDArray[np.float64]:
        def compute_cell_gains(table: NDArray[Any], log_rising_factorials: NDArray[np.float64]) -> NDArray[np.float64]:
            counts, topics, row_starts = extract_nonzeros(table, self.n_topics, len(self.state.topics))
            gains = np.zeros((self.n_topics, self.n_topics))
            add_row_gains(row_starts, topics, counts, log_rising_factorials, gains)
            return gains

        gains: Any = sum(self._map_slices(compute_cell_gains))
        topic_totals = self.state.topic_totals[: self.n_topics].astype(np.int64)
        return add_normalizer_gains(gains + gains.T, topic_totals, self._corpus.n_words * self.beta)

    def relabel_topics(self, mapping: NDArray[np.int64], alpha: NDArray[np.float64]) -> None:
        self._threads.stop_workers()
        old_topics, old_totals, old_tables = self.state.topics, self.state.topic_totals, self.get_tables()
        self._allocate_state(np.empty_like(old_topics), alpha)
        np.add.at(self.state.topic_totals, mapping, old_totals[: len(mapping)])

        def relabel_slices(part: int) -> None:
            topics, word_topic, doc_topic = (self._slice_part(array, part) for array in (old_topics, *old_tables))
            _map_topics(topics, mapping, self._slice_part(self.state.topics, part))
            _add_mapped_columns(word_topic, mapping, self._slice_part(self.state.word_topic, part))
            _add_mapped_columns(doc_topic, mapping, self._slice_part(self.state.doc_topic, part))

        self._lease.map_indices(relabel_slices, self.partition.part_count)
        self._build_lists()

    def _map_slices(self, compute: Callable[[NDArray[Any], NDArray[np.float64]], Any]) -> list[Any]:
        """For each part, sum `compute` over a slice of both tables, with the log rising factorials of their priors."""
        self._threads.stop_workers()
        word_topic, doc_topic = self.get_tables()
        word_terms = get_log_rising_factorials(self.beta, 2 * self._max_word_count)
        doc_terms = get_log_rising_factorials(float(self.alpha[0]), 2 * self._max_doc_count)

        def compute_part(part: int) -> Any:
            word_result = compute(self._slice_part(word_topic, part), word_terms)
            return word_result + compute(self._slice_part(doc_topic, part), doc_terms)

        return self._lease.map_indices(compute_part, self.partition.part_count)

    def _slice_part(self, array: NDArray[Any], part: int) -> NDArray[Any]:
        part_count = self.partition.part_count
        return array[part * len(array) // part_count : (part + 1) * len(array) // part_count]

    def _create_tasks(self) -> CellTasks:
        part_count = self.partition.part_count
        word_sums, doc_sums = (self.allocate_accumulator(table[:0]) for table in self.state[1:3])
        return CellTasks(
            schedule=self.schedule,
            state=self.state,
            cell_starts=self.partition.cell_starts,
            n_topics=self.n_topics,
            alpha=self._padded_alpha,
            beta=np.zeros(1),
            part_totals=allocate_aligned_zeros((part_count, len(self._padded_alpha) + _TOTALS_PADDING), np.int32),
            word_sums=word_sums,
            doc_sums=doc_sums,
            control=allocate_aligned_zeros((PROGRESS_STRIDE,), np.int64),
            progress=allocate_aligned_zeros((part_count * PROGRESS_STRIDE,), np.int64),
            max_idle_scans=max(_MIN_IDLE_SCANS, len(self.state.topics) // part_count**2) * MAX_PARTS // part_count,
        )


@compile_kernel
def _sum_lookups(table: NDArray[Any], values: NDArray[np.float64]) -> float:
    """Sum the elements of `values` that the counts in `table` index."""
    total = 0.0
    for row in range(len(table)):
        row_total = 0.0
        for topic in range(table.shape[1]):
            row_total += values[np.uint32(table[row, topic])]
        total += row_total
    return total


@compile_kernel
def _map_topics(topics: NDArray[np.uint16], mapping: NDArray[np.int64], output: NDArray[np.uint16]) -> None:
    for token in range(len(topics)):
        output[token] = mapping[topics[token]]


@compile_kernel
def _add_mapped_columns(table: NDArray[Any], mapping: NDArray[np.int64], output: NDArray[Any]) -> None:
    for row in range(len(table)):
        for topic in range(len(mapping)):
            output[row, np.uint64(mapping[topic])] += table[row, topic]
