"""The screens and the document order of large corpora lose no edge."""

from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import oracles
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import sparse

import topicsound as ts
from topicsound.analysis.graphs import HybridGraphBuilder, build_document_graph, build_mean_graph
from topicsound.metrics.hybrid import HybridSimilarity
from topicsound.metrics.semantic import TopicSimilarity
from topicsound.metrics.tfidf import LexicalSimilarity
from topicsound.metrics.tile_screening import HybridTileScreen, TileScreen, TopicTileScreen


@st.composite
def draw_documents(draw):
    """Draw topic proportions whose sums deviate from 1, and word counts with empty and repeated rows."""
    generator = np.random.default_rng(draw(st.integers(0, 10**6)))
    n_documents = draw(st.sampled_from([2, 128, 129, 270]))
    concentrations = np.full(draw(st.sampled_from([1, 2, 13, 70])), draw(st.sampled_from([0.02, 0.3, 20])))
    doc_topic = generator.dirichlet(concentrations, n_documents) * generator.uniform(0.991, 1.009, (n_documents, 1))
    frequencies = 1 / np.arange(1, draw(st.sampled_from([1, 20, 300])) + 1)
    lengths = generator.integers(draw(st.sampled_from([0, 3, 60, 1000])) + 1, size=n_documents)
    rows = np.arange(n_documents) % draw(st.sampled_from([n_documents, 40]))
    return doc_topic[rows], generator.multinomial(lengths, frequencies / frequencies.sum())[rows]


def mark_candidates(screen, n_documents, min_weight):
    is_candidate = np.zeros((n_documents, n_documents), bool)
    for first_row in range(0, n_documents, screen.block_size):
        for rows, columns in screen.find_candidates(first_row, min_weight):
            is_candidate[rows, columns] = True
    return is_candidate


def create_hybrid_screen(doc_topic, counts, expected_min_weight):
    similarity = HybridSimilarity(TopicSimilarity(doc_topic), LexicalSimilarity(counts))
    return HybridTileScreen(similarity, expected_min_weight)


@given(draw_documents(), st.sampled_from([0, 0.05, 0.08, 0.6]), st.sampled_from([128, 2**17]))
@example((np.ones((270, 1)), np.ones((270, 1))), 0.05, 128)  # a word with an IDF below 1 / 255
def test_screens_have_no_false_negatives(documents, expected_min_weight, chunk_size):
    doc_topic, counts = documents
    cases = [
        (TopicTileScreen(TopicSimilarity(doc_topic)), np.sqrt(doc_topic) @ np.sqrt(doc_topic).T),
        (create_hybrid_screen(doc_topic, counts, expected_min_weight), oracles.compute_hybrid_weights(*documents)),
    ]
    for screen, weights in cases:
        for min_weight in np.quantile(weights[np.triu_indices(len(weights), 1)], [0.5, 0.9, 0.99, 1], method="lower"):
            with patch("topicsound.metrics.tile_screening._CHUNK_SIZE", chunk_size):
                is_candidate = mark_candidates(screen, len(weights), min_weight)
            assert is_candidate[np.triu(weights >= min_weight, 1)].all()
            assert not np.tril(is_candidate).any()


@pytest.mark.parametrize(("concentration", "is_expected_selective"), [(0.03, True), (20, False)])
def test_topic_screen_is_selective_only_for_sparse_proportions(doc_topic_factory, concentration, is_expected_selective):
    doc_topic = doc_topic_factory(0, 600, 100, concentration)
    min_weight = np.quantile((np.sqrt(doc_topic) @ np.sqrt(doc_topic).T)[np.triu_indices(600, 1)], 0.999)

    assert TopicTileScreen(TopicSimilarity(doc_topic)).is_selective(min_weight) == is_expected_selective


@pytest.mark.parametrize(("length", "is_expected_selective"), [(40, True), (20_000, False)])
def test_hybrid_screen_is_selective_only_for_short_documents(doc_topic_factory, length, is_expected_selective):
    doc_topic = doc_topic_factory(0, 400, 30, 0.03)
    counts = np.random.default_rng(0).poisson(length / 3000, (400, 3000)) * (np.arange(3000) % 7 != np.c_[:400] % 7)
    min_weight = np.quantile(oracles.compute_hybrid_weights(doc_topic, counts)[np.triu_indices(400, 1)], 0.999)

    assert create_hybrid_screen(doc_topic, counts, min_weight).is_selective(min_weight) == is_expected_selective


@settings(max_examples=15)
@given(draw_documents(), st.sampled_from([0.5, 4, 200]), st.booleans())
def test_sorted_search_equals_unsorted_search(documents, edges_per_node, is_selective):
    doc_topic, counts = documents
    corpus = ts.Corpus.from_tokens([["word"]] * len(counts))
    concatenated = np.hstack([0.4 * doc_topic, 0.6 * doc_topic])

    def build_graphs():
        builder = HybridGraphBuilder(SimpleNamespace(corpus=corpus, doc_topic=doc_topic))
        return [
            build_document_graph(corpus, doc_topic, edges_per_node, 0.003),
            build_mean_graph(corpus, concatenated, doc_topic, edges_per_node),
            builder.build_graph(edges_per_node),
            builder.build_graph(edges_per_node / 2),
        ]

    with patch.object(ts.Corpus, "build_count_matrix", return_value=sparse.csr_array(counts)):
        expected_graphs = build_graphs()
        with (
            patch("topicsound.analysis.graphs._MIN_SORTED_DOCUMENT_COUNT", 0),
            patch.object(TileScreen, "is_selective", return_value=is_selective),
        ):
            actual_graphs = build_graphs()

    for actual, expected in zip(actual_graphs, expected_graphs, strict=True):
        assert actual.has_canonical_format
        assert np.array_equal(actual.toarray(), expected.toarray())
