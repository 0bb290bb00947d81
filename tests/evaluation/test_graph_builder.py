import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import topicsound as ts
from topicsound.corpus.sampling import sample_document_indices
from topicsound.evaluation.graph_builder import GraphBuilder, extract_strongest_edges, share_graphs
from topicsound.metrics import semantic_graph


@settings(max_examples=30)
@given(st.integers(0, 999), st.integers(3, 60), st.integers(1, 12))
def test_extracted_graph_is_the_graph_of_the_subset_or_none(seed, distinct_count, edges_per_node):
    rng = np.random.default_rng(seed)
    doc_topic = rng.dirichlet(np.full(4, 0.5), distinct_count)[rng.integers(distinct_count, size=60)]
    rows = np.sort(rng.choice(60, 50, replace=False))

    graph = extract_strongest_edges(semantic_graph(doc_topic, 8), rows, edges_per_node * 50)

    if graph is not None:
        np.testing.assert_array_equal(graph.toarray(), semantic_graph(doc_topic[rows], edges_per_node).toarray())


def test_extraction_requires_a_denser_graph():
    graph = semantic_graph(np.random.default_rng(0).dirichlet(np.ones(4), 60), 8)
    assert extract_strongest_edges(graph, np.arange(5, 60), 300).nnz == 300
    assert extract_strongest_edges(graph, np.arange(5, 60), 470) is None


@pytest.mark.parametrize(("excluded_count", "is_shared"), [(0, True), (5, True), (100, False)])
def test_shared_builders_give_the_same_graphs(corpus, excluded_count, is_shared):
    fit = ts.LDA(5, iterations=10).fit(corpus)
    masks = [None, np.arange(len(corpus)) >= excluded_count]
    builders = [GraphBuilder(sample_document_indices(corpus, mask, None), 5) for mask in masks]

    for builder, shared_builder in zip(builders, share_graphs(builders, [fit], lambda work: None), strict=True):
        assert bool(shared_builder.supergraphs) == is_shared
        assert (shared_builder.build_graph(fit) != builder.build_graph(fit)).nnz == 0
