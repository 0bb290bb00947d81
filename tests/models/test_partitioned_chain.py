"""The partitioned chain gives the same run on any number of threads, and agrees with the exact chain."""

from itertools import pairwise

import numpy as np
import pytest
from chains import DOCUMENT_LISTS, assert_counts_match_assignments
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import topicsound as ts
from topicsound._internal.cores import CorePool, get_core_lease
from topicsound.models.gibbs.chain import Chain
from topicsound.models.gibbs.partition import build_partition, count_parts
from topicsound.models.gibbs.partitioned_chain import PartitionedChain
from topicsound.models.gibbs.seeding import SeededPartitionedChain
from topicsound.models.trainable import Checkpoint


@pytest.fixture(scope="module")
def large_corpus():
    corpus = ts.synthetic_corpus(1100, n_topics=6, n_words=600, beta=0.05, lengths=(60, 130), seed=2).corpus
    assert count_parts(corpus) == 4
    return ts.filter_corpus(corpus, generic_words="keep")


def train_run(model, corpus, core_count, timeout_seconds=np.inf):
    outcome = None
    with CorePool(core_count).acquire_lease() as lease:
        while outcome is None or isinstance(outcome, Checkpoint):
            outcome = model.resume_training(
                corpus, 0, checkpoint=outcome, timeout_seconds=timeout_seconds, on_work=lambda _: None
            )
    return outcome.arrays, lease.worker_seconds


@given(DOCUMENT_LISTS, st.integers(2, 5), st.integers(1, 64))
def test_concurrent_cells_have_no_document_or_word_in_common(documents, part_count, block_size):
    corpus = ts.Corpus.from_tokens(documents)
    schedule, cell_starts, _ = build_partition(corpus, part_count, block_size)
    for document, row in zip(documents, schedule.doc_rows, strict=True):
        words = schedule.words[: corpus.n_tokens][schedule.rows[: corpus.n_tokens] == row]
        assert sorted(corpus.vocabulary[word] for word in words) == sorted(document)
    row_parts, word_parts = {}, {}
    for cell, (start, end) in enumerate(pairwise(schedule.block_starts[cell_starts])):
        part, step = divmod(cell, part_count)
        word_part = (part + step) % part_count
        assert all(row_parts.setdefault(row, part) == part for row in schedule.rows[start:end])
        assert all(word_parts.setdefault(word, word_part) == word_part for word in schedule.words[start:end])
    for start, end in pairwise(schedule.block_starts):
        assert 0 < end - start <= block_size
        rows, counts = np.unique(schedule.rows[start:end], return_counts=True)
        assert (counts <= np.ceil(corpus.lengths[np.argsort(schedule.doc_rows)[rows]] / 20)).all()


def test_long_documents_leave_blocks_nearly_full(large_corpus):
    documents = large_corpus.token_lists()
    corpus = ts.Corpus.from_tokens([*documents, *(np.concatenate(documents[index::30]).tolist() for index in range(4))])
    assert corpus.n_tokens / len(build_partition(corpus, 4).schedule.block_starts) > 45


@given(DOCUMENT_LISTS, st.integers(2, 5), st.integers(3, 40), st.integers(1, 3), st.booleans())
def test_parallel_operations_match_serial_ones(documents, part_count, n_topics, core_count, is_sparse):
    corpus = ts.Corpus.from_tokens(documents)
    partition = build_partition(corpus, part_count)
    partition = partition.group_by_word() if is_sparse else partition
    with CorePool(core_count).acquire_lease():
        chain = PartitionedChain(corpus, np.full(n_topics, 0.3), 0.1, 0, partition, is_sparse=is_sparse)
        chain.run_iteration()
        assert chain.compute_log_likelihood() == pytest.approx(Chain.compute_log_likelihood(chain))
        assert chain.compute_merge_gains() == pytest.approx(Chain.compute_merge_gains(chain), abs=1e-9)
        expected_topics = chain.state.topics // 2
        chain.relabel_topics(np.arange(n_topics) // 2, chain.alpha[::2])
        assert np.array_equal(chain.state.topics, expected_topics)
        sums = [chain.allocate_accumulator(table) + 1 for table in chain.get_tables()]
        chain.run_iteration()
        chain.accumulate_tables(*sums)
    assert_counts_match_assignments(chain)
    assert all(np.array_equal(total, table + 1) for total, table in zip(sums, chain.get_tables(), strict=True))


def test_seeded_chain_keeps_its_pseudo_counts_through_merges(planted):
    corpus = planted.corpus
    pseudo_counts = sparse.coo_array(np.full((corpus.n_words, 1), 3))
    chain = SeededPartitionedChain(corpus, np.ones(4), 0.1, 0, build_partition(corpus, 3), pseudo_counts=pseudo_counts)
    chain.relabel_topics(np.array([0, 1, 0, 2]), np.ones(3))
    chain.run_iteration()
    reference = Chain(corpus, np.ones(3), 0.1, 0, chain.schedule)
    reference.assign_topics(chain.state.topics, chain.alpha)
    assert np.array_equal(
        chain.state.word_topic[:, :3] - reference.state.word_topic[:, :3], [[3, 0, 0]] * corpus.n_words
    )
    assert chain.compute_log_likelihood() == pytest.approx(reference.compute_log_likelihood())


@pytest.mark.parametrize(
    "model", [ts.LDA(6, iterations=60), ts.LDA(400, alpha_sum=1, iterations=5)], ids=["dense", "sparse"]
)
def test_run_depends_on_neither_cores_nor_checkpoints_nor_order_of_documents(large_corpus, model):
    expected, worker_seconds = train_run(model, large_corpus, 1)
    assert worker_seconds == 0
    for core_count, timeout_seconds in [(2, np.inf), (5, np.inf), (16, np.inf), (2, 0)]:
        arrays, worker_seconds = train_run(model, large_corpus, core_count, timeout_seconds)
        assert worker_seconds > 0
        assert all(np.array_equal(arrays[key], array) for key, array in expected.items())
    reversed_arrays, _ = train_run(model, large_corpus.select(np.arange(len(large_corpus))[::-1]), 2)
    assert np.array_equal(reversed_arrays["word_topic_counts"], expected["word_topic_counts"])


def test_likelihood_matches_exact_algorithm_and_plain_runs_are_exact(large_corpus):
    partitioned, exact = (ts.LDA(6, iterations=200, algorithm=version).fit(large_corpus) for version in (3, 2))
    assert partitioned.log_likelihood != exact.log_likelihood
    assert partitioned.log_likelihood == pytest.approx(exact.log_likelihood, abs=0.01)
    plain_fits = [ts.LDA(6, iterations=5, plain=True, algorithm=version).fit(large_corpus) for version in (3, 2)]
    assert np.array_equal(plain_fits[0].topic_word, plain_fits[1].topic_word)


def test_study_of_exact_algorithm_continues_with_it_without_warning(empty_study):
    empty_study.sweep(ts.LDA(4, alpha_sum=1, iterations=30, algorithm=2), seeds=2)
    result = empty_study.sweep(topics=[4, 5], alpha_sum=1, iterations=30, seeds=2)
    assert (result.reused, [model.algorithm for model in result.settings]) == (2, [2, 2])
    assert empty_study.sweep(ts.LDA(5, alpha_sum=1, iterations=30), seeds=2).trained == 0
    assert "outdated_algorithm" not in [caution.code for caution in empty_study.score().recommended.cautions]


def test_runs_divide_cores_and_inherit_those_of_finished_runs():
    pool = CorePool(7)
    with pool.acquire_lease() as first:
        with pool.acquire_lease() as second:
            assert (first.thread_count, second.thread_count) == (4, 3)
        assert get_core_lease().thread_count == 7
        assert first.map_indices(lambda index: index**2, 20) == [index**2 for index in range(20)]
    assert get_core_lease().thread_count == 1
