import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from stub_fits import create_stub_fit

import topicsound as ts
from topicsound.analysis.relevance import rank_words_by_frex


def compute_reference_frex(topic_word, token_counts):
    """Follow the definition one word at a time, with the shrinkage of Hausser and Strimmer (2009)."""
    topic_count, word_count = topic_word.shape
    exclusivities = np.empty_like(topic_word)
    for word, token_count in enumerate(token_counts):
        estimates = topic_word[:, word] / topic_word[:, word].sum()
        shrinkage = 1
        if token_count > 1:
            variance = (1 - sum(estimates**2)) / (token_count - 1)
            shrinkage = min(1, variance / sum((estimates - 1 / topic_count) ** 2))
        exclusivities[:, word] = shrinkage / topic_count + (1 - shrinkage) * estimates

    def compute_quantiles(values):
        return np.array([(sum(values < value) + sum(values <= value) + 1) / 2 / word_count for value in values])

    pairs = zip(topic_word, exclusivities, strict=True)
    return np.array([1 / (0.5 / compute_quantiles(first) + 0.5 / compute_quantiles(second)) for first, second in pairs])


@given(st.integers(2, 5), st.integers(0, 99))
def test_frex_matches_the_definition(topic_count, seed):
    rng = np.random.default_rng(seed)
    token_counts = rng.integers(1, 15, 25)
    corpus = ts.Corpus.from_tokens([[f"w{word:02}"] * count for word, count in enumerate(token_counts)])
    topic_word = rng.dirichlet(np.full(25, 0.5), topic_count)
    ranked = rank_words_by_frex(create_stub_fit(np.eye(topic_count), topic_word, corpus), 8)
    for words, expected in zip(ranked, compute_reference_frex(topic_word, token_counts), strict=True):
        np.testing.assert_allclose(expected[words], np.sort(expected)[::-1][:8])


def test_frex_omits_ignored_words(corpus):
    fit = ts.LDA(3, iterations=10).fit(ts.filter_corpus(corpus, stop_words=corpus.vocabulary[10:13]))
    expected = set(fit.vocabulary) - set(fit.ignored_words)
    assert fit.ignored_words
    assert all({fit.vocabulary[word] for word in words} == expected for words in rank_words_by_frex(fit, 10**6))
