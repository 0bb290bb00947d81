import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform
from stub_fits import create_stub_fit, create_two_level_fit

import topicsound as ts
from topicsound.analysis import themes as themes_module
from topicsound.analysis.themes import build_theme_tree, compute_topic_affinities


def list_groups(indices):
    return {frozenset(np.flatnonzero(indices == index)) for index in set(indices)}


@pytest.mark.parametrize("sizes", [[4, 3, 5], [2, 6, 3, 4, 3, 5], [2] * 15, [12, 13, 12, 13]])
@pytest.mark.parametrize(("word_overlap", "theme_concentration"), [(0.2, 10), (0.35, 1), (0, 30)])
def test_default_cut_recovers_planted_themes(sizes, word_overlap, theme_concentration):
    themes = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    fit = create_two_level_fit(themes, word_overlap=word_overlap, theme_concentration=theme_concentration)
    tree = build_theme_tree(fit)
    assert list_groups(tree.cut(tree.default_count)) == list_groups(themes)


@given(st.lists(st.integers(0, 4), min_size=1, max_size=14), st.integers(0, 99))
def test_cuts_are_nested_and_ordered_by_prevalence(themes, seed):
    fit = create_two_level_fit(themes, seed, document_count=50)
    tree = build_theme_tree(fit)
    assert min(2, len(themes)) <= tree.default_count <= len(themes)
    coarser_groups = [frozenset(range(len(themes)))]
    for count in range(1, len(themes) + 1):
        indices = tree.cut(count)
        assert set(indices) == set(range(count))
        assert (np.diff(np.bincount(indices, fit.topic_shares)) <= 0).all()
        assert all(any(group <= coarser for coarser in coarser_groups) for group in list_groups(indices))
        coarser_groups = list_groups(indices)


def test_equal_prevalences_give_average_linkage(monkeypatch):
    monkeypatch.setattr(themes_module, "_SIZE_PENALTY", 0)
    fit = create_two_level_fit(np.arange(20) % 4, word_overlap=0.02, theme_concentration=1)
    fit.topic_shares = np.full(20, 0.05)
    expected = cut_tree(linkage(squareform(2 - compute_topic_affinities(fit), checks=False), "average"))
    tree = build_theme_tree(fit)
    for step in range(19):
        assert list_groups(tree.cut(20 - step)) == list_groups(expected[:, step])


@pytest.mark.parametrize(("topic_count", "low", "high"), [(2, 2, 2), (50, 9, 16), (500, 15, 30)])
def test_default_count_without_structure(topic_count, low, high):
    fit = create_two_level_fit(np.zeros(topic_count, int), word_overlap=0, document_count=500)
    assert low <= build_theme_tree(fit).default_count <= high


def test_identical_and_unused_topics_are_grouped():
    doc_topic = np.tile([0.5, 0.5, 0, 0], (10, 1))
    tree = build_theme_tree(create_stub_fit(doc_topic, np.full((4, 5), 0.2)))
    assert len(set(tree.cut(tree.default_count))) == tree.default_count


@pytest.mark.parametrize("count", [0, 4, 1.5])
def test_invalid_count_is_rejected(count):
    with pytest.raises(ts.InputError, match="themes"):
        build_theme_tree(create_two_level_fit([0, 0, 1])).cut(count)
