"""A run can be trained on a sample, and a search of a large corpus trains only its leader on all documents."""

from functools import partial

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import topicsound as ts
from topicsound.tuning import search_sample


@pytest.fixture(scope="module")
def generated():
    return ts.synthetic_corpus(900, n_topics=5, n_words=300, beta=0.05, lengths=(30, 50), seed=1)


@pytest.mark.parametrize("model_class", [ts.LDA, ts.GLDA])
def test_run_on_sample_recovers_proportions_of_all_documents(generated, model_class):
    fit = model_class(5, alpha_sum=1, iterations=150, training_sample=300).fit(generated.corpus)
    correlations = np.corrcoef(fit.doc_topic.T, generated.doc_topic.T)[:5, 5:]
    assert correlations[linear_sum_assignment(-correlations)].min() > 0.9
    counts = fit.model.compute_topic_word_counts(fit.arrays)
    assert counts.sum() == pytest.approx(fit.training_corpus.n_tokens, rel=0.01)


@pytest.mark.parametrize("model_class", [ts.LDA, ts.GLDAW, partial(ts.LDA, seed_words={"First": ["a0", "a1"]})])
def test_sample_omits_rare_words_and_keeps_indices_of_others(model_class):
    rng = np.random.default_rng(0)
    documents = [
        [f"0rare{index // 2}", *(f"{'ab'[index % 2]}{word}" for word in rng.integers(12, size=20))]
        for index in range(200)
    ]
    corpus = ts.filter_corpus(ts.Corpus.from_tokens(documents), generic_words="keep")
    fit = model_class(2, alpha_sum=1, iterations=60, training_sample=100).fit(corpus)
    counts = fit.model.compute_topic_word_counts(fit.arrays)
    assert np.array_equal(counts.any(axis=0), [not word.startswith("0rare") for word in corpus.vocabulary])
    initials = [words[0][0] for words in fit.top_words()]
    assert [initials[topic] for topic in fit.doc_topic.argmax(axis=1)] == ["a", "b"] * 100


def test_sample_does_not_depend_on_order_of_documents(generated):
    model = ts.LDA(5, iterations=20, training_sample=100, plain=True)
    order = np.random.default_rng(0).permutation(900)
    assert np.array_equal(
        model.fit(generated.corpus.select(order)).doc_topic, model.fit(generated.corpus).doc_topic[order]
    )


def test_sample_that_covers_corpus_gives_ordinary_run(generated):
    fits = [ts.LDA(5, iterations=5, training_sample=size).fit(generated.corpus) for size in (900, "all", None)]
    assert all(np.array_equal(fit.doc_topic, fits[0].doc_topic) for fit in fits)
    assert "training_sample" not in fits[1].model.get_parameters()


@pytest.mark.parametrize("size", [0, 19, 0.5, "half", True])
def test_invalid_sample_size_is_rejected(size):
    with pytest.raises(ts.InputError, match="training_sample"):
        ts.LDA(5, training_sample=size)


@pytest.mark.parametrize(
    ("document_count", "length", "expected"),
    [(59_000, 100, None), (60_000, 100, 20_000), (200_000, 100, 20_000), (200_000, 30, 50_000), (200_000, 10, None)],
)
def test_sample_size_depends_on_documents_and_tokens(document_count, length, expected):
    class CorpusSize:
        n_tokens = document_count * length

        def __len__(self):
            return document_count

    assert search_sample.choose_sample_size(CorpusSize()) == expected


def test_search_compares_on_sample_and_trains_leader_on_all_documents(generated, tmp_path, monkeypatch):
    monkeypatch.setattr(search_sample, "choose_sample_size", lambda corpus: 300)
    study = ts.Study(tmp_path / "study", generated.corpus)
    study.sweep(iterations=120)
    scores = study.score()
    recommended = scores.recommended
    assert [
        (result.model.n_topics, len(result.seeds)) for result in scores.settings if not result.model.training_sample
    ] == [(5, 8)]
    assert (recommended.model.n_topics, recommended.model.training_sample) == (5, None)
    assert [reason.code for reason in recommended.reasons[:2]] == ["sample_leader", "selection_score"]
    assert recommended.count_confidence.level == "high"
    assert "sample of 300 documents" in recommended.count_confidence.explanation
    assert study.sweep().trained == study.sweep(iterations=120).trained == 0

    assert study.choose(n_topics=5, training_sample=300).model.training_sample == 300
    assert "--where training_sample=300" in study.report().read_text()
    assert study.sweep(iterations=120, training_sample="all").settings[0].training_sample is None
