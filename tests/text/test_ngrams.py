"""The search for n-grams."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from topicsound.text.ngrams import match_ngrams


@settings(deadline=None)
@given(
    st.lists(st.integers(-1, 2), max_size=20),
    st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=4), max_size=8),
)
def test_match_ngrams_equals_exhaustive_search(codes, ngrams):
    expected = [
        (start, len(ngram), index)
        for start in range(len(codes))
        for index, ngram in enumerate(ngrams)
        if codes[start : start + len(ngram)] == ngram
    ]
    assert sorted(match_ngrams(np.array(codes, np.int32), 3, ngrams).rows()) == sorted(expected)
