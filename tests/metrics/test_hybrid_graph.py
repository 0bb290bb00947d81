import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import topicsound as ts
from topicsound.metrics import hybrid_graph, tfidf_graph
from topicsound.metrics.hybrid import HybridSimilarity
from topicsound.metrics.semantic import TopicSimilarity
from topicsound.metrics.tfidf import LexicalSimilarity


def sample_counts(seed, n_documents, n_words, max_length):
    """Sample documents of 0 to `max_length` tokens from a Zipf distribution."""
    generator = np.random.default_rng(seed)
    frequencies = 1 / np.arange(1, n_words + 1)
    return generator.multinomial(generator.integers(max_length + 1, size=n_documents), frequencies / frequencies.sum())


def assert_graph_equals(graph, expected):
    assert graph.has_canonical_format
    assert graph.nnz == np.count_nonzero(expected)
    assert np.allclose(graph.toarray(), expected, rtol=0, atol=1e-12)


@given(
    seed=st.integers(0, 10**6),
    n_documents=st.integers(1, 300),
    n_topics=st.integers(1, 40),
    concentration=st.sampled_from([0.02, 0.3, 20]),
    n_words=st.sampled_from([1, 20, 600]),
    max_length=st.sampled_from([0, 3, 60, 5000]),
    copy_count=st.sampled_from([1, 4]),
    edges_per_node=st.sampled_from([0.3, 1, 4, 200]),
)
def test_graphs_match_oracles(
    doc_topic_factory, seed, n_documents, n_topics, concentration, n_words, max_length, copy_count, edges_per_node
):
    rows = np.random.default_rng(seed).permutation(n_documents) // copy_count  # copies of a document tie
    doc_topic = doc_topic_factory(seed, n_documents, n_topics, concentration)[rows]
    counts = sample_counts(seed, n_documents, n_words, max_length)[rows]

    expected_hybrid = oracles.build_hybrid_graph(doc_topic, counts, edges_per_node)
    expected_tfidf = oracles.keep_strongest_edges(oracles.compute_tfidf_cosines(counts), edges_per_node)
    assert_graph_equals(hybrid_graph(doc_topic, sparse.csr_array(counts), edges_per_node), expected_hybrid)
    assert_graph_equals(tfidf_graph(counts, edges_per_node), expected_tfidf)


def test_hybrid_graph_is_exact_and_independent_of_jobs_and_document_order(doc_topic_factory):
    doc_topic = doc_topic_factory(0, 1500, 12)
    counts = sample_counts(0, 1500, 400, 80)
    doc_topic[:1100], counts[:1100] = doc_topic[0], counts[0]  # more ties in a row than the screen's buffer holds
    order = np.random.default_rng(1).permutation(1500)

    graph = hybrid_graph(doc_topic, counts, 420, jobs=1)
    shuffled = hybrid_graph(doc_topic[order], counts[order], 420, jobs=3)

    assert_graph_equals(graph, oracles.build_hybrid_graph(doc_topic, counts, 420))
    assert np.array_equal((graph + graph.T).toarray()[np.ix_(order, order)], (shuffled + shuffled.T).toarray())


@pytest.mark.parametrize(("n_topics", "concentration"), [(2, 0.01), (3, 500), (51, 0.1), (700, 0.002)])
def test_screen_has_no_false_negatives_and_few_false_positives(doc_topic_factory, n_topics, concentration):
    doc_topic = doc_topic_factory(1, 400, n_topics, concentration)
    counts = sample_counts(1, 400, 300, 100)
    weights = np.triu(oracles.compute_hybrid_weights(doc_topic, counts), 1)
    screen = HybridSimilarity(TopicSimilarity(doc_topic), LexicalSimilarity(counts)).create_screen()
    for min_weight in np.quantile(weights[weights > 0], [0.5, 0.99, 1], method="lower"):
        is_candidate = np.zeros(weights.shape, bool)
        for first_row in range(0, len(weights), screen.block_size):
            for rows, columns in screen.find_candidates(first_row, min_weight):
                is_candidate[rows, columns] = True
        assert is_candidate[weights >= min_weight].all()
        assert not np.tril(is_candidate).any()
        assert weights[is_candidate].min() > 0.9 * min_weight - 0.01


@pytest.mark.parametrize("word_count", [30_000, 64_500, 66_000])
def test_long_documents_do_not_overflow_screen(word_count):
    counts = np.zeros((4, word_count + 1))
    counts[:2, :-1] = 1
    counts[2:, -1] = counts[2, 0] = 1
    expected = oracles.keep_strongest_edges(oracles.compute_tfidf_cosines(counts), 0.25)
    screen = HybridSimilarity(TopicSimilarity(np.ones((4, 1))), LexicalSimilarity(counts)).create_screen()

    ((rows, columns),) = screen.find_candidates(0, 0.999)

    assert (0, 1) in zip(rows, columns, strict=True)
    assert_graph_equals(tfidf_graph(counts, 0.25), expected)


def test_hybrid_graph_drops_proportions_below_min_share():
    graph = hybrid_graph([[0.998, 0.002], [0.002, 0.998], [0.5, 0.5]], np.eye(3), min_share=0.003)
    assert graph.toarray() == pytest.approx(0.075 * 0.5**0.5 * np.array([[0, 0, 1], [0, 0, 1], [0, 0, 0]]))


def test_hybrid_graph_does_not_modify_counts():
    counts = sparse.csr_array(([2.0, 0.0, 1.0], [1, 0, 1], [0, 2, 3]))
    hybrid_graph(np.ones((2, 1)), counts)
    assert (counts.data.tolist(), counts.indices.tolist()) == ([2, 0, 1], [1, 0, 1])


@pytest.mark.parametrize(
    ("counts", "pattern"),
    [
        ([[1, 0]], "counts has 1 rows, but doc_topic has 2"),
        (np.empty((0, 2)), "counts has no rows"),
        ([[1, -1], [0, 1]], "word counts contain -1"),
        ([[1, np.nan], [0, 1]], "word counts contain nan"),
        ([1, 2], r"counts has shape \(2,\)"),
        (["first text", "second text"], "counts must be a numeric matrix"),
    ],
)
def test_hybrid_graph_rejects_invalid_counts(counts, pattern):
    with pytest.raises(ts.InputError, match=pattern):
        hybrid_graph([[1, 0], [0, 1]], counts)
