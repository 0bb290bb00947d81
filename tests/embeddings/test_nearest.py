import pickle
from unittest.mock import Mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import topicsound as ts
from topicsound.corpus.demo import DEMO_TOPIC_WORDS
from topicsound.embeddings import nearest
from topicsound.embeddings.nearest import find_nearest_words


@given(seed=st.integers(0, 10**6), n_words=st.integers(1, 300), count=st.integers(1, 12))
def test_find_nearest_words_matches_full_sort(seed, n_words, count):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(n_words, 5)).astype(np.float32).astype(float)
    matrix[rng.random(n_words) >= 0.9] = 0
    matrix = matrix[rng.integers(n_words, size=n_words)]  # duplicate rows produce ties
    covered_words = [word for word in range(n_words) if matrix[word].any()]
    similarities = (matrix @ matrix.T / np.maximum(np.linalg.norm(matrix, axis=1), 1e-30)).round(9)
    actual = find_nearest_words(ts.WordVectors(list(map(str, range(n_words))), matrix), count)
    for word, neighbours in enumerate(actual.tolist()):
        candidates = [other for other in covered_words if other != word and word in covered_words]
        expected = sorted(candidates, key=lambda other: -similarities[word, other])
        assert neighbours == (expected + [-1] * count)[:count]


def test_learned_neighbours_belong_to_same_subject(corpus):
    neighbours = find_nearest_words(ts.word_vectors(corpus), 5)
    is_same_subject = [
        corpus.vocabulary[neighbour] in subject_words.split()
        for subject_words in DEMO_TOPIC_WORDS.values()
        for word in subject_words.split()[:10]
        for neighbour in neighbours[corpus.vocabulary.index(word)]
    ]
    assert np.mean(is_same_subject) > 0.9


def test_find_nearest_words_searches_again_only_for_larger_count(corpus, monkeypatch):
    search = Mock(wraps=nearest._search_neighbours)
    monkeypatch.setattr(nearest, "_search_neighbours", search)
    vectors = ts.WordVectors(corpus.vocabulary[::-1], np.random.default_rng(0).normal(size=(corpus.n_words, 4)))
    for count in (5, 5, 3):
        find_nearest_words(ts.word_vectors(corpus, vectors), count)
    assert search.call_count == 1
    assert find_nearest_words(ts.word_vectors(corpus, vectors), 6).shape == (corpus.n_words, 6)
    assert search.call_count == 2


def test_word_vectors_survive_pickling_after_search():
    vectors = ts.WordVectors(["a", "b", "c"], [[1, 0], [1, 1], [0, 2]], "example")
    expected = find_nearest_words(vectors, 2)
    restored = pickle.loads(pickle.dumps(vectors))
    assert (restored, restored.name) == (vectors, "example")
    assert np.array_equal(find_nearest_words(restored, 2), expected)
