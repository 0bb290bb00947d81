import os
import subprocess
import sys

import numpy as np
import oracles
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import topicsound as ts
from topicsound.metrics import semantic_graph
from topicsound.metrics.row_products import pad_rows
from topicsound.metrics.screening import QuantizedScreen
from topicsound.metrics.strongest_edges import WeightSample
from topicsound.metrics.torch_screening import TorchScreen

requires_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="requires a CUDA device")


def assert_graph_matches_oracle(graph, doc_topic, edges_per_node):
    assert np.allclose(graph.toarray(), oracles.build_semantic_graph(doc_topic, edges_per_node), rtol=0, atol=1e-12)


@given(
    seed=st.integers(0, 10**6),
    n_documents=st.integers(1, 200),
    n_topics=st.integers(2, 70),
    concentration=st.sampled_from([0.02, 0.3, 20]),
    edges_per_node=st.sampled_from([0.3, 1, 4, 100]),
)
def test_semantic_graph_matches_oracle(doc_topic_factory, seed, n_documents, n_topics, concentration, edges_per_node):
    doc_topic = doc_topic_factory(seed, n_documents, n_topics, concentration)
    assert_graph_matches_oracle(semantic_graph(doc_topic, edges_per_node), doc_topic, edges_per_node)


@pytest.mark.parametrize("has_ties", [False, True])
def test_semantic_graph_matches_oracle_across_row_blocks(doc_topic_factory, has_ties):
    doc_topic = doc_topic_factory(0, 2500, 12)
    if has_ties:  # smoothed counts of four tokens take few distinct values
        doc_topic = (np.random.default_rng(0).multinomial(4, doc_topic) + 0.1) / 5.2
    graph = semantic_graph(doc_topic, 20)
    assert (graph.nnz > 50_000) == has_ties
    assert_graph_matches_oracle(graph, doc_topic, 20)


@pytest.mark.parametrize(("n_topics", "concentration"), [(2, 0.01), (3, 500), (50, 0.1), (51, 5), (700, 0.002)])
def test_screens_have_no_false_negatives(doc_topic_factory, n_topics, concentration):
    root_proportions = np.sqrt(doc_topic_factory(1, 1100, n_topics, concentration))
    weights = np.triu(root_proportions @ root_proportions.T, 1)
    for screen in (QuantizedScreen(pad_rows(root_proportions), n_topics), TorchScreen(root_proportions, "cpu")):
        for min_weight in np.quantile(weights[weights > 0], [0.5, 0.99, 1], method="lower"):
            is_candidate = np.zeros(weights.shape, bool)
            for first_row in range(0, len(weights), screen.block_size):
                for rows, columns in screen.find_candidates(first_row, min_weight):
                    is_candidate[rows, columns] = True
            assert is_candidate[weights >= min_weight].all()
            assert not np.tril(is_candidate).any()
            assert weights[is_candidate].min() > min_weight - 0.15


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=requires_cuda)])
def test_semantic_graph_is_independent_of_jobs_and_device(doc_topic_factory, device, monkeypatch):
    def create_torch_screen(similarity, _device):
        return TorchScreen(similarity.root_proportions, device)

    doc_topic = doc_topic_factory(2, 9000, 20)
    expected = semantic_graph(doc_topic, 10, jobs=1)
    monkeypatch.setattr("topicsound.metrics.torch_screening._COLUMN_BLOCK_SIZE", 4096)
    monkeypatch.setattr("topicsound.metrics.semantic.TopicSimilarity.create_screen", create_torch_screen)
    actual = semantic_graph(doc_topic, 10, jobs=3)
    assert actual.has_canonical_format
    assert np.array_equal(actual.indptr, expected.indptr)
    assert np.array_equal(actual.indices, expected.indices)
    assert np.array_equal(actual.data, expected.data)


@pytest.mark.extended
def test_semantic_graph_is_identical_without_avx2(doc_topic_factory, tmp_path):
    doc_topic = doc_topic_factory(3, 500, 9)
    np.save(tmp_path / "theta.npy", doc_topic)
    script = (
        "import numpy, topicsound as ts; print(ts.metrics.semantic_graph(numpy.load('theta.npy'), 2).data.tolist())"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert output.strip() == str(semantic_graph(doc_topic, 2).data.tolist())


@pytest.mark.parametrize("sampled_weight", [0.0, 1.0])
def test_semantic_graph_is_exact_with_biased_sample(doc_topic_factory, sampled_weight, monkeypatch):
    doc_topic = doc_topic_factory(4, 400, 6)
    monkeypatch.setattr(
        "topicsound.metrics.strongest_edges.sample_pair_weights",
        lambda *_: WeightSample(np.full(5000, sampled_weight), 50),
    )
    monkeypatch.setattr(
        "topicsound.metrics.strongest_edges.compute_max_edge_count", lambda edge_budget: 3 * edge_budget
    )
    monkeypatch.setattr(QuantizedScreen, "block_size", 64)
    assert_graph_matches_oracle(semantic_graph(doc_topic, 2), doc_topic, 2)


def test_semantic_graph_drops_proportions_below_min_share():
    graph = semantic_graph([[0.998, 0.002, 0], [0, 0.5, 0.5], [0.5, 0.5, 0]], min_share=0.003)
    assert graph.toarray() == pytest.approx(np.array([[0, 0, 0.5**0.5], [0, 0, 0.5], [0, 0, 0]]))


def test_semantic_graph_raises_on_excess_ties():
    with pytest.raises(ts.UndefinedScoreError, match=r"Ties .* 4,000 edges"):
        semantic_graph(np.full((4000, 2), 0.5), 1)


@pytest.mark.parametrize(
    ("doc_topic", "pattern"),
    [
        ([[0.5, 0.2], [0.5, 0.5]], "Row 0 of doc_topic sums to 0.7"),
        ([[np.nan, 1], [0.5, 0.5]], "doc_topic contains nan"),
        ([[1.5, -0.5]], "doc_topic contains -0.5"),
        ([0.5, 0.5], r"doc_topic has shape \(2,\)"),
        ([[1], [0.5, 0.5]], "doc_topic .* equal length"),
    ],
)
def test_semantic_graph_rejects_invalid_doc_topic(doc_topic, pattern):
    with pytest.raises(ts.InputError, match=pattern):
        semantic_graph(doc_topic)
