import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from stub_fits import create_stub_fit, create_two_level_fit

from topicsound.analysis.document_map import compute_document_map


@pytest.fixture(scope="module", params=[12, 80])
def mapped(request):
    themes = np.arange(request.param) % 5
    fit = create_two_level_fit(themes, document_count=4000)
    return fit, themes, compute_document_map(fit, themes)


def test_map_is_deterministic(mapped):
    fit, themes, coordinates = mapped
    np.testing.assert_array_equal(compute_document_map(fit, themes), coordinates)


def test_documents_are_evenly_spaced_among_those_of_their_topic(mapped):
    fit, _, coordinates = mapped
    distances, neighbours = KDTree(coordinates).query(coordinates, [2])
    topics = fit.doc_topic.argmax(axis=1)
    assert distances.min() > 0.5 * np.median(distances)
    assert (topics[neighbours[:, 0]] == topics).mean() > 0.98


def test_each_topic_is_nearest_to_one_of_its_theme(mapped):
    fit, themes, coordinates = mapped
    discs = [coordinates[fit.doc_topic.argmax(axis=1) == topic] for topic in range(len(themes))]
    centres = np.array([disc.mean(axis=0) for disc in discs])
    radii = np.array([np.linalg.norm(disc - disc.mean(axis=0), axis=1).max() for disc in discs])
    gaps = cdist(centres, centres) - radii - radii[:, None] + np.eye(len(themes)) * 9
    np.testing.assert_array_equal(themes[gaps.argmin(axis=1)], themes)


def test_neighbours_are_more_similar_than_other_documents_of_the_topic(mapped):
    fit, _, coordinates = mapped
    roots = np.sqrt(fit.doc_topic)
    neighbours = KDTree(coordinates).query(coordinates, 2)[1][:, 1]
    order = np.argsort(fit.doc_topic.argmax(axis=1), kind="stable")
    same_topic_similarity = np.median((roots[order[1:]] * roots[order[:-1]]).sum(axis=1))
    assert np.median((roots * roots[neighbours]).sum(axis=1)) > same_topic_similarity + 0.03


@settings(max_examples=20)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=8), st.integers(1, 30), st.booleans())
def test_small_and_degenerate_fits_get_distinct_coordinates(themes, document_count, is_uniform):
    fit = create_two_level_fit(themes, document_count=document_count)
    if is_uniform:
        fit = create_stub_fit(np.full_like(fit.doc_topic, 1 / len(themes)), np.full_like(fit.topic_word, 1e-3))
    coordinates = compute_document_map(fit, np.array(themes))
    assert (coordinates.shape, coordinates.dtype) == ((document_count, 2), np.float32)
    assert ((coordinates >= 0) & (coordinates <= 1)).all()
    assert len(np.unique(coordinates, axis=0)) == document_count
