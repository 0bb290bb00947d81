"""Exported graphs stay near their edge budget."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from oracles import build_semantic_graph, keep_strongest_edges

import topicsound as ts
from topicsound.analysis.graphs import HybridGraphBuilder, build_document_graph, build_mean_graph
from topicsound.exporters import export
from topicsound.metrics.hybrid import HybridSimilarity
from topicsound.metrics.semantic import TopicSimilarity


def create_corpus(document_count):
    return ts.Corpus.from_tokens([[f"w{index % 50}"] for index in range(document_count)])


def list_id_pairs(graph, corpus):
    return {frozenset((corpus.ids[row], corpus.ids[column])) for row, column in zip(*graph.nonzero(), strict=True)}


@pytest.mark.parametrize(
    ("distinct_count", "edges_per_node"),
    [(1, 2), (6, 2), (6, 60), (6, 110), (6, 140)],
)
def test_excess_ties_fill_budget_whatever_the_row_order(distinct_count, edges_per_node):
    generator = np.random.default_rng(0)
    doc_topic = generator.dirichlet(np.ones(4), distinct_count)[np.arange(1200) % distinct_count]
    corpus = create_corpus(1200)
    order = generator.permutation(1200)

    graph = build_document_graph(corpus, doc_topic, edges_per_node)
    shuffled = build_document_graph(corpus.select(order), doc_topic[order], edges_per_node)

    weights = np.triu(np.sqrt(doc_topic) @ np.sqrt(doc_topic).T, 1)
    assert graph.nnz == 1200 * edges_per_node
    assert np.allclose(graph.data, weights[graph.nonzero()])
    assert np.allclose(np.sort(graph.data), np.sort(weights, axis=None)[-graph.nnz :])
    assert list_id_pairs(graph, corpus) == list_id_pairs(shuffled, corpus.select(order))
    assert np.bincount(np.concatenate(graph.nonzero())).max() < 8 * edges_per_node  # no document takes all its ties


def test_few_ties_are_kept():
    doc_topic = np.random.default_rng(0).dirichlet(np.ones(4), 100).repeat(3, axis=0)
    graph = build_document_graph(create_corpus(300), doc_topic, 5)

    assert graph.nnz > 1500
    assert np.allclose(graph.toarray(), build_semantic_graph(doc_topic, 5))


@pytest.mark.parametrize(("distinct_count", "dense_edges_per_node"), [(1200, 20), (2, 20), (2, 3), (50, 20)])
def test_hybrid_graph_from_denser_graph_equals_direct_search(distinct_count, dense_edges_per_node, monkeypatch):
    generator = np.random.default_rng(0)
    doc_topic = generator.dirichlet(np.ones(4), distinct_count)[np.arange(1200) % distinct_count]
    corpus = create_corpus(1200)
    order = generator.permutation(1200)
    shuffled_fit = SimpleNamespace(corpus=corpus.select(order), doc_topic=doc_topic[order])
    expected = HybridGraphBuilder(shuffled_fit).build_graph(2)
    builder = HybridGraphBuilder(SimpleNamespace(corpus=corpus, doc_topic=doc_topic))
    builder.build_graph(dense_edges_per_node)
    monkeypatch.delattr(HybridSimilarity, "create_screen")

    actual = builder.build_graph(2)

    assert actual.nnz == 2400
    assert list_id_pairs(actual, corpus) == list_id_pairs(expected, shuffled_fit.corpus)


@pytest.mark.parametrize(("noise", "expected_screened_topic_count"), [(0, 10), (0.02, 10), (1, 30)])
def test_mean_graph_screens_merged_topics_only_if_runs_agree(noise, expected_screened_topic_count, monkeypatch):
    def record_topic_count(similarity):
        screened_topic_counts.append(similarity.n_topics)
        return create_screen(similarity)

    screened_topic_counts = []
    create_screen = TopicSimilarity.create_screen
    monkeypatch.setattr(TopicSimilarity, "create_screen", record_topic_count)
    common, *deviations = np.random.default_rng(0).dirichlet(np.full(10, 0.2), (4, 800))
    runs = np.array([(1 - noise) * common + noise * deviation for deviation in deviations])

    graph = build_mean_graph(create_corpus(800), np.hstack(runs) / 3, runs.mean(axis=0), 2)

    mean_weights = np.mean([np.sqrt(run) @ np.sqrt(run).T for run in runs], axis=0)
    assert np.allclose(graph.toarray(), keep_strongest_edges(mean_weights, 2))
    assert screened_topic_counts == [expected_screened_topic_count]


def test_export_limits_ties_in_every_graph(tmp_path):
    documents = [[f"w{index % 2}_{word}" for word in range(8)] for index in range(200)]
    study = ts.Study(tmp_path / "study", ts.Corpus.from_tokens(documents))
    study.sweep(topics=2, alpha_sum=0.1, seeds=2, iterations=50)

    study.export(tmp_path / "out")

    assert pl.read_csv(tmp_path / "out/graph.csv").height == 800
    assert pl.read_csv(tmp_path / "out/consensus_graph.csv").height == 800
    assert pl.read_csv(tmp_path / "out/hybrid_graph.csv").height == 800
    assert (tmp_path / "out/graph.gexf").read_text().count("<edge ") == 800


def test_failed_graph_does_not_prevent_other_parts(study, tmp_path, monkeypatch):
    def raise_memory_error(*_):
        raise MemoryError

    paths = study.export(tmp_path / "out")
    study.choose(n_topics=3)
    monkeypatch.setattr(export, "write_edge_csv", raise_memory_error)

    with pytest.raises(OSError, match=r"graph: Out of memory.*consensus_graph: Out of memory"):
        study.export(tmp_path / "out")

    assert [path.name for path in paths if not path.exists()] == [
        "graph.csv",
        "consensus_graph.csv",
        "hybrid_graph.csv",
    ]
    assert pl.read_csv(tmp_path / "out/topics.csv").height == 3
