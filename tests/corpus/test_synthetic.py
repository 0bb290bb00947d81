import re

import numpy as np
import pytest

import topicsound as ts


def test_synthetic_word_counts_match_true_parameters():
    synthetic = ts.synthetic_corpus(40, n_topics=3, n_words=30, beta=1, lengths=(4000, 5000))
    corpus = synthetic.corpus
    assert 4000 <= corpus.lengths.min() <= corpus.lengths.max() <= 5000
    documents = np.split(corpus.tokens, corpus.offsets[1:-1])
    observed_counts = np.array([np.bincount(tokens, minlength=30) for tokens in documents])
    expected_counts = synthetic.doc_topic @ synthetic.topic_word * corpus.lengths[:, None]
    reduced_chi_squared = np.mean((observed_counts - expected_counts) ** 2 / expected_counts)
    assert reduced_chi_squared == pytest.approx(1, abs=0.15)
    assert np.array_equal(corpus.metadata["true_theta"].to_numpy(), synthetic.doc_topic)


def test_synthetic_corpus_accepts_one_length():
    assert ts.synthetic_corpus(3, n_topics=2, n_words=9, lengths=7).corpus.lengths.tolist() == [7, 7, 7]


@pytest.mark.parametrize(("parameter", "value"), [("lengths", None), ("lengths", (1, 2, 3)), ("seed", -1)])
def test_synthetic_corpus_rejects_invalid_argument(parameter, value):
    with pytest.raises(ts.InputError, match=re.escape(f"`{parameter}` is {value}")):
        ts.synthetic_corpus(3, **{parameter: value})
