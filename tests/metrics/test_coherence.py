import numpy as np
import oracles
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicsound as ts
from topicsound.metrics import coherence

METRICS = ["u_mass", "c_uci", "c_npmi", "c_v"]
DOCUMENTS = [list("abacdb"), list("bc"), [], list("cadda"), list("e")]


def assert_coherence_matches_gensim(topics, corpus, metric):
    gensim = pytest.importorskip("gensim")
    texts = corpus.token_lists()
    model = gensim.models.CoherenceModel(
        topics=topics, texts=texts, dictionary=gensim.corpora.Dictionary(texts), coherence=metric, processes=1
    )
    assert coherence(topics, corpus, metric, "gensim") == pytest.approx(model.get_coherence_per_topic(), abs=1e-6)


@pytest.mark.parametrize(
    ("windows", "expected"),
    [
        ("gensim", [-0.2310490602, -0.2525619006, -0.0561257771, 0.4950520573]),
        ("exact", [-0.2310490602, 0.0743811838, 0.0744966314, 0.6415885976]),
    ],
)
def test_coherence_matches_worked_example(windows, expected):
    actual = [coherence([list("abc")], DOCUMENTS, metric, windows, window_size=3)[0] for metric in METRICS]
    assert actual == pytest.approx(expected, abs=1e-9)


@given(
    documents=st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=25), max_size=8),
    topics=st.lists(st.lists(st.sampled_from("abcdef"), min_size=2, max_size=5, unique=True), min_size=1, max_size=3),
    metric=st.sampled_from(METRICS),
    window_size=st.integers(2, 12),
)
def test_coherence_matches_window_enumeration(documents, topics, metric, window_size):
    documents = [*documents, list("abcdef"), ["g"]]
    expected = [oracles.compute_coherence(topic, documents, metric, window_size) for topic in topics]
    assert coherence(topics, documents, metric, window_size=window_size) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("metric", METRICS)
def test_coherence_matches_gensim_on_synthetic_corpus(metric):
    corpus = ts.synthetic_corpus(120, n_topics=4, n_words=200, beta=0.1, lengths=(1, 260)).corpus
    assert_coherence_matches_gensim(ts.LDA(4, iterations=30).fit(corpus).top_words(10), corpus, metric)


def test_coherence_matches_gensim_on_real_abstracts(public_corpora):
    corpus = ts.read(pl.read_parquet(public_corpora / "wos46985_sample1k.parquet").head(400))
    topics = ts.LDA(7, iterations=50).fit(corpus).top_words(20)
    for metric in METRICS:
        assert_coherence_matches_gensim(topics, corpus, metric)


def test_coherence_is_independent_of_batch_size(corpus, monkeypatch):
    topics = ts.LDA(8, iterations=20).fit(corpus).top_words(10)
    expected = coherence(topics, corpus)
    monkeypatch.setattr("topicsound.metrics.cooccurrence._MAX_BATCH_WORDS", 25)
    assert np.array_equal(coherence(topics, corpus), expected)


@pytest.mark.parametrize(
    ("topics", "pattern"),
    [
        ([["a", "z"]], "'z' is not in the corpus"),
        ([["a"]], "Topic 0 has 1 top words"),
        ([["a", "b"], ["a", "a"]], "Topic 1 has 2 top words, 1 of them distinct"),
        (["ab"], "Topic 0 .*list"),
    ],
)
def test_coherence_rejects_invalid_topics(topics, pattern):
    with pytest.raises(ts.InputError, match=pattern):
        coherence(topics, DOCUMENTS)


@pytest.mark.parametrize(("parameter", "value"), [("measure", "c_w"), ("windows", "sliding"), ("window_size", 1)])
def test_coherence_rejects_invalid_option(parameter, value):
    with pytest.raises(ts.InputError, match=f"{parameter}.*{value}"):
        coherence([["a", "b"]], DOCUMENTS, **{parameter: value})
