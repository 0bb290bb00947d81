import itertools

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicsound as ts
from topicsound import metrics


@given(
    seed=st.integers(0, 10**6),
    n_documents=st.integers(3, 80),
    run_count=st.integers(2, 9),
    edges_per_node=st.sampled_from([0.3, 1, 4, 100]),
)
def test_variability_metrics_match_oracle(doc_topic_factory, seed, n_documents, run_count, edges_per_node):
    doc_topics = [doc_topic_factory(seed + run, n_documents, 6) for run in range(run_count)]
    graphs = [metrics.semantic_graph(doc_topic, edges_per_node) for doc_topic in doc_topics]
    dense_graphs = [oracles.build_semantic_graph(doc_topic, edges_per_node) for doc_topic in doc_topics]
    assert metrics.variability(graphs) == pytest.approx(oracles.compute_variability(dense_graphs))
    cosines = [oracles.compute_cosine(first, second) for first, second in itertools.combinations(dense_graphs, 2)]
    assert metrics.scale_free_variability(graphs) == pytest.approx(1 - np.mean(cosines))


def test_variability_is_independent_of_chunk_size(doc_topic_factory, monkeypatch):
    monkeypatch.setattr("topicsound.metrics.graph_variability._CHUNK_EDGE_COUNT", 50)
    graphs = [oracles.build_semantic_graph(doc_topic_factory(seed, 60, 4), 5) for seed in range(3)]
    assert metrics.variability(graphs) == pytest.approx(oracles.compute_variability(graphs))


def test_variability_is_unchanged_when_spooled_to_disk(doc_topic_factory, monkeypatch):
    graphs = [metrics.semantic_graph(doc_topic_factory(seed, 300, 5), 10) for seed in range(4)]
    expected = oracles.compute_variability([graph.toarray() for graph in graphs])
    monkeypatch.setattr("topicsound.metrics.graph_variability._MAX_IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr("topicsound.metrics.graph_variability._CHUNK_EDGE_COUNT", 700)
    assert metrics.variability(iter(graphs)) == pytest.approx(expected)


def test_variability_of_identical_graphs_is_exactly_zero(doc_topic_factory):
    graph = metrics.semantic_graph(doc_topic_factory(0, 50, 4), 3)
    assert metrics.variability([graph] * 3) == 0


def test_variability_is_undefined_for_one_run(doc_topic_factory):
    graph = metrics.semantic_graph(doc_topic_factory(0, 50, 4), 3)
    with pytest.raises(ts.UndefinedScoreError, match="two seeds, not 1"):
        metrics.variability([graph])


def test_variability_rejects_different_sizes(doc_topic_factory):
    graphs = [metrics.semantic_graph(doc_topic_factory(0, n_documents, 3)) for n_documents in (5, 6)]
    with pytest.raises(ts.InputError, match=r"graphs .* 5 and 6 documents"):
        metrics.variability(graphs)
