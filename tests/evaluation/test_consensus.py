"""The consensus model, the support of its topics, and its delivery by a study."""

import shutil

import numpy as np
import oracles
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phrasing import PHRASING_WORDS, SUBJECT_COUNT, generate_phrasing_corpus

import topicsound as ts
from topicsound.evaluation.support import assess_topics
from topicsound.metrics.topic_clusters import cluster_topics
from topicsound.models.imported import ImportedModel
from topicsound.models.registry import MODELS

N_TOPICS = 5


def make_run(corpus, seed, doc_topic, topic_word):
    sizes = corpus.lengths @ doc_topic
    arrays = {
        "doc_topic": doc_topic,
        "topic_word": topic_word,
        "topic_sizes": sizes,
        "topic_shares": sizes / sizes.sum(),
    }
    arrays |= {"beta": np.array(0.0), "trace": np.array([[1, -7.0]])}
    return ts.Fit(ImportedModel(len(topic_word), tool="constructed"), seed, corpus, arrays)


def make_permuted_run(planted, seed):
    order = np.random.default_rng(seed).permutation(N_TOPICS)
    return make_run(planted.corpus, seed, planted.doc_topic[:, order], planted.topic_word[order])


@pytest.fixture(scope="module")
def planted_study(planted, tmp_path_factory):
    study = ts.Study(tmp_path_factory.mktemp("planted"), planted.corpus)
    study.sweep(topics=N_TOPICS, alpha_sum=1, iterations=150, seeds=4)
    return study


@given(st.integers(0, 10**6), st.integers(2, 12), st.integers(2, 6))
def test_clustering_recovers_noisy_copies(seed, n_clusters, run_count):
    rng = np.random.default_rng(seed)
    true_labels = np.concatenate([rng.permutation(n_clusters) for _ in range(run_count)])
    directions = rng.normal(size=(n_clusters, 300))[true_labels] + 0.5 * rng.normal(size=(len(true_labels), 300))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    labels = cluster_topics(directions, rng.uniform(0.5, 1, len(true_labels)), n_clusters)
    assert np.array_equal(labels[:, None] == labels, true_labels[:, None] == true_labels)


def test_identical_topics_leave_no_cluster_empty():
    assert set(cluster_topics(np.ones((12, 1)), np.full(12, 0.25), 4)) == {0, 1, 2, 3}


def test_consensus_of_permuted_copies_is_the_original(planted):
    runs = [make_permuted_run(planted, seed) for seed in range(3)]
    consensus = ts.build_consensus(runs)
    order = np.argsort(-planted.corpus.lengths @ planted.doc_topic)
    assert np.allclose(consensus.doc_topic, planted.doc_topic[:, order])
    assert np.allclose(consensus.topic_word, planted.topic_word[order])
    support = assess_topics(consensus, runs)
    assert (support.support, support.other_run_counts) == ([1] * N_TOPICS, [2] * N_TOPICS)
    assert np.array_equal(ts.build_consensus(runs[::-1]).doc_topic, consensus.doc_topic)


def test_topic_is_no_evidence_for_itself(planted):
    """Each run has its own arbitrary last topic, so none of them may have support."""
    runs = []
    for seed in range(3):
        topic_word = planted.topic_word.copy()
        topic_word[-1] = np.random.default_rng(seed).permutation(topic_word[-1])
        runs.append(make_run(planted.corpus, seed, planted.doc_topic, topic_word))
    support = assess_topics(ts.build_consensus(runs), runs)
    assert sorted(support.statuses) == ["core"] * 4 + ["unstable"]
    assert min(support.support) == 0


def test_consensus_rejects_incompatible_runs(planted):
    first, second = (make_permuted_run(planted, seed) for seed in range(2))
    other_model = ts.LDA(N_TOPICS, iterations=5).fit(planted.corpus, 9)
    for fits in [first], [first, first], [first, other_model], [first, ts.build_consensus([first, second])], [1, 2]:
        with pytest.raises(ts.InputError, match="fits must"):
            ts.build_consensus(fits)


@pytest.mark.filterwarnings("ignore:.*unused or duplicate")
@pytest.mark.parametrize("model_name", MODELS)
def test_consensus_of_every_model_has_the_interface_of_a_fit(planted, model_name):
    is_neural = "device" in MODELS[model_name].__dataclass_fields__
    if is_neural:
        pytest.importorskip("torch")
    fit = ts.build_consensus(
        MODELS[model_name](N_TOPICS, iterations=8 if is_neural else 80).fit_many(planted.corpus, 3)
    )
    for matrix in fit.doc_topic, fit.topic_word:
        assert np.allclose(matrix.sum(axis=1), 1)
    assert (np.diff(fit.topic_shares) <= 0).all()
    smoothed_counts = fit.topic_word_counts + fit.beta
    assert np.allclose(fit.topic_word, smoothed_counts / smoothed_counts.sum(axis=1, keepdims=True))
    assert np.corrcoef(fit.transform(planted.corpus).ravel(), fit.doc_topic.ravel())[0, 1] > 0.9


def test_consensus_varies_less_than_its_runs():
    corpus = ts.synthetic_corpus(400, n_topics=12, n_words=400, beta=0.1, lengths=(20, 30), seed=2).corpus
    runs = ts.LDA(12, iterations=100).fit_many(corpus, 12)

    def compute_variability(fits):
        return ts.metrics.scale_free_variability([ts.metrics.semantic_graph(fit.doc_topic, 10) for fit in fits])

    assert (
        compute_variability([ts.build_consensus(runs[:6]), ts.build_consensus(runs[6:])])
        < compute_variability(runs) / 1.5
    )


def test_every_output_uses_the_consensus(planted_study, tmp_path):
    fit = planted_study.fit()
    runs = [planted_study.fit(seed=seed) for seed in range(4)]
    # The topics are well separated, so the nearest topic is also the match.
    orders = [(fit.topic_word @ run.topic_word.T).argmax(axis=1) for run in runs]
    aligned = [run.doc_topic[:, order] for run, order in zip(runs, orders, strict=True)]
    assert fit.seed is None
    assert np.allclose(fit.doc_topic, np.mean(aligned, axis=0))
    assert np.array_equal(planted_study.fit(fit.model).doc_topic, fit.doc_topic)

    planted_study.export(tmp_path, format="parquet", only=["doc_topic", "topics"])
    assert np.array_equal(pl.read_parquet(tmp_path / "doc_topic.parquet").drop("id"), fit.doc_topic)
    topics = pl.read_parquet(tmp_path / "topics.parquet")
    assert topics.select("support", "status", "found_in_other_seeds").rows() == [(1, "core", 3)] * N_TOPICS
    assert f"{N_TOPICS} of the {N_TOPICS} topics and 100%" in planted_study.recommend().confidence.explanation

    texts = [" ".join(words) for words in fit.corpus.token_lists()[:3]]
    expected = np.mean([run.transform(texts)[:, order] for run, order in zip(runs, orders, strict=True)], axis=0)
    assert np.allclose(planted_study.infer({"text": texts}).doc_topic, expected)
    similarities = oracles.compute_hybrid_weights(fit.doc_topic, oracles.count_words(fit.corpus.token_lists()))[0, 1:]
    assert np.allclose(planted_study.similar(fit.corpus.ids[0], 3)["similarity"], np.sort(similarities)[:-4:-1])

    consensus = planted_study.consensus()
    mean_weights = np.mean([np.sqrt(run.doc_topic) @ np.sqrt(run.doc_topic).T for run in runs], axis=0)
    assert np.allclose(consensus.graph(5).toarray(), oracles.keep_strongest_edges(mean_weights, 5))
    assert np.allclose(consensus.share_sd, np.std(aligned, axis=0, ddof=1))
    assert np.allclose(consensus.certainty, 1 - np.abs(fit.doc_topic - aligned).sum(axis=2).mean(axis=0) / 2)


def test_single_run_is_compared_with_the_other_seeds(planted_study):
    runs = [planted_study.fit(seed=seed) for seed in range(4)]
    aligned = [run.doc_topic[:, (runs[0].topic_word @ run.topic_word.T).argmax(axis=1)] for run in runs]
    consensus = planted_study.consensus(seed=0)
    assert np.allclose(consensus.share_sd, np.std(aligned, axis=0, ddof=1))
    assert np.allclose(consensus.certainty, 1 - np.abs(aligned[0] - aligned[1:]).sum(axis=2).mean(axis=0) / 2)


def test_support_of_single_runs_averages_to_reproducible_topics(study):
    model = ts.LDA(16, alpha_sum=1, iterations=150)
    totals = []
    for seed in range(4):
        study.choose(model, seed=seed)
        totals.append(study.topics()["support"].sum())
    (result,) = (result for result in study.score().settings if result.model == model)
    assert np.mean(totals) == pytest.approx(result["reproducible_topics"])


def test_names_follow_consensus_when_seeds_are_added(planted_study, tmp_path):
    study = ts.Study(shutil.copytree(planted_study.path, tmp_path / "copy"))
    words_by_name = {f"name {topic}": words[0] for topic, words in enumerate(study.fit().top_words())}
    study.choose(n_topics=N_TOPICS)
    study.topics(list(words_by_name))
    study.sweep(seeds=6)
    fit = ts.Study(study.path).fit()
    assert len(fit.members) == 6
    assert {fit.names[topic]: words[0] for topic, words in enumerate(fit.top_words())} == words_by_name


def test_stored_consensus_outlives_cache_and_corrupt_one_is_rebuilt(planted_study, tmp_path, monkeypatch):
    expected = planted_study.fit().doc_topic
    path = shutil.copytree(planted_study.path, tmp_path / "copy")
    shutil.rmtree(path / "scores")
    with monkeypatch.context() as patch:
        patch.delattr("topicsound.evaluation.delivery.build_consensus")
        assert np.array_equal(ts.Study(path).fit().doc_topic, expected)
    for file in (path / "consensus").iterdir():
        file.write_bytes(file.read_bytes()[:100])
    assert np.array_equal(ts.Study(path).fit().doc_topic, expected)


def test_plain_study_delivers_one_run_of_all_words(tmp_path):
    corpus = generate_phrasing_corpus()
    study = ts.Study(tmp_path, corpus)
    assert study.sweep(topics=SUBJECT_COUNT + 1, alpha_sum=5, plain=True, iterations=200, seeds=3).generic_words == []
    fit = study.fit()
    assert (fit.seed, study.recommend().is_consensus) == (study.recommend().seed, False)
    assert fit.topic_word_counts.sum() == corpus.n_tokens
    is_phrasing = [set(words) <= set(PHRASING_WORDS) for words in fit.top_words(6)]
    assert any(is_phrasing)
    assert (study.topics()["status"] == "generic").to_list() == is_phrasing
