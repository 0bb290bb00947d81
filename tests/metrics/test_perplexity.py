import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicsound import metrics


@given(seed=st.integers(0, 10**6))
def test_perplexity_matches_dense_formula(seed):
    rng = np.random.default_rng(seed)
    doc_topic = rng.dirichlet(np.ones(3), 6)
    topic_word = rng.dirichlet(np.ones(9), 3)
    counts = rng.poisson(1, (6, 9))
    expected = math.exp(-(counts * np.log(doc_topic @ topic_word)).sum() / counts.sum())
    assert metrics.perplexity(doc_topic, topic_word, counts) == pytest.approx(expected)
