"""Reference graphs, and the agreement of semantic graphs with them."""

import itertools

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import topicsound as ts
from topicsound import metrics

SEEDS = st.integers(0, 10**6)
EDGES_PER_NODE = st.sampled_from([0.3, 1, 4, 100])


@pytest.fixture(params=[0, 10**6], ids=["grouped", "listed"])
def each_representation(request, monkeypatch):
    monkeypatch.setattr("topicsound.metrics.overlap_graph._MAX_LISTED_PAIRS", request.param)


@pytest.mark.usefixtures("each_representation")
@given(
    item_sets=st.lists(st.sets(st.integers(0, 12), max_size=6), min_size=2, max_size=40), edges_per_node=EDGES_PER_NODE
)
def test_jaccard_graph_matches_oracle(item_sets, edges_per_node):
    actual = metrics.jaccard_graph(item_sets, edges_per_node).toarray()
    assert np.allclose(actual, oracles.build_jaccard_graph(item_sets, edges_per_node))


@pytest.mark.usefixtures("each_representation")
@given(seed=SEEDS, n_documents=st.integers(8, 60), edges_per_node=EDGES_PER_NODE)
def test_dot_graph_and_its_similarity_match_oracle(doc_topic_factory, seed, n_documents, edges_per_node):
    class_weights = np.random.default_rng(seed).choice([0, 0, 0.25, 0.5, 1], (n_documents, 4))
    class_weights[:2] = 1
    reference = metrics.dot_graph(class_weights, edges_per_node)
    dense_reference = oracles.keep_strongest_edges(class_weights @ class_weights.T, edges_per_node)
    assert reference.n_edges == np.count_nonzero(dense_reference)
    assert np.allclose(reference.to_sparse().toarray(), dense_reference)

    doc_topic = doc_topic_factory(seed, n_documents, 5)
    graph = metrics.semantic_graph(doc_topic, edges_per_node)
    expected = oracles.compute_cosine(oracles.build_semantic_graph(doc_topic, edges_per_node), dense_reference)
    assert metrics.reference_similarity(graph, reference) == pytest.approx(expected)
    assert metrics.reference_similarity(graph, dense_reference) == pytest.approx(expected)
    assert np.allclose(reference.compute_edge_weights(graph), dense_reference[graph.nonzero()])


@settings(max_examples=12)
@given(seed=SEEDS, hub_count=st.integers(1, 4), edges_per_node=EDGES_PER_NODE)
def test_overlap_graphs_with_hubs_match_oracle(doc_topic_factory, monkeypatch, seed, hub_count, edges_per_node):
    monkeypatch.setattr("topicsound.metrics.overlap_graph._MAX_LISTED_PAIRS", 0)
    monkeypatch.setattr("topicsound.metrics.document_groups._NEGLIGIBLE_PAIR_COUNT", 0)
    rng = np.random.default_rng(seed)
    has_item = np.hstack([rng.random((300, hub_count)) < 0.9, rng.random((300, 300)) < 0.008])
    item_sets = [set(np.flatnonzero(row)) for row in has_item]
    weights = has_item * rng.choice([0.5, 1], (300, 1))
    graph = metrics.semantic_graph(doc_topic_factory(seed, 300, 5), 20)
    for reference, expected in (
        (metrics.JaccardGraph(has_item, edges_per_node), oracles.build_jaccard_graph(item_sets, edges_per_node)),
        (
            metrics.DotProductGraph(weights, edges_per_node),
            oracles.keep_strongest_edges(weights @ weights.T, edges_per_node),
        ),
    ):
        assert reference._edges._groups.hub_weights.size
        assert reference.n_edges == np.count_nonzero(expected)
        assert reference.norm == pytest.approx(np.linalg.norm(expected))
        assert np.allclose(reference.compute_edge_weights(graph), expected[graph.nonzero()])
        if reference.n_edges < 5000:
            assert np.allclose(reference.to_sparse().toarray(), expected)


def test_dot_graph_counts_billions_of_ties_without_storing_them():
    reference = metrics.dot_graph(["a", "b"] * 50_000)
    assert reference.n_edges == 2 * (50_000 * 49_999 // 2)
    with pytest.raises(ts.UndefinedScoreError, match=r"Ties .*DotProductGraph"):
        reference.to_sparse()


def test_dot_graph_rejects_negative_weight():
    with pytest.raises(ts.InputError, match="weights contain -2"):
        metrics.dot_graph([{"a": 1}, {"a": -2}])


def test_jaccard_graph_rejects_string_document():
    with pytest.raises(ts.InputError, match=r"sets\[1\] is a string"):
        metrics.jaccard_graph([{"a"}, "a; b"])


def test_shuffled_similarity_equals_mean_over_permutations(doc_topic_factory):
    item_sets = [{1, 2}, {2, 3}, {1}, {3, 4}, {4}, set()]
    doc_topic = doc_topic_factory(0, 6, 3)
    dense_graph = oracles.build_semantic_graph(doc_topic, 1)
    similarities = [
        oracles.compute_cosine(dense_graph, oracles.build_jaccard_graph(permutation, 1))
        for permutation in itertools.permutations(item_sets)
    ]
    actual = metrics.shuffled_similarity(metrics.semantic_graph(doc_topic, 1), metrics.jaccard_graph(item_sets, 1))
    assert actual == pytest.approx(np.mean(similarities))


def test_reference_similarity_rejects_different_sizes(doc_topic_factory):
    graph = metrics.semantic_graph(doc_topic_factory(0, 5, 3))
    reference = metrics.semantic_graph(doc_topic_factory(0, 6, 3))
    with pytest.raises(ts.InputError, match=r"graph has 5 .* reference has 6"):
        metrics.reference_similarity(graph, reference)
