"""The search for the number of topics, and its budget."""

from dataclasses import replace

import numpy as np
import pytest

import topicsound as ts


@pytest.fixture(scope="module")
def six_topic_corpus():
    return ts.synthetic_corpus(250, n_topics=6, n_words=200, beta=0.05, lengths=(30, 50), seed=3).corpus


@pytest.fixture(scope="module")
def searched_study(six_topic_corpus, tmp_path_factory):
    study = ts.Study(tmp_path_factory.mktemp("searched"), six_topic_corpus)
    assert study.sweep().searched
    return study


def test_search_finds_planted_topic_count_and_adds_seeds(searched_study):
    recommendation = searched_study.recommend()
    assert (recommendation.model.n_topics, recommendation.topics_range) == (6, (6, 6))
    assert (recommendation.clear_structure, recommendation.count_confidence.level) == (True, "high")
    assert len(recommendation.configuration.seeds) == 8
    assert searched_study.status()["trained"] < 25
    assert searched_study.sweep().trained == 0


def test_search_extends_beyond_initial_topic_counts(tmp_path):
    corpus = ts.synthetic_corpus(190, n_topics=13, n_words=300, beta=0.03, lengths=(80, 100)).corpus
    study = ts.Study(tmp_path, corpus)
    assert [model.n_topics for model in study.sweep(dry_run=True).settings] == [2, 4, 5, 8]
    study.sweep()
    assert study.recommend().model.n_topics == 13


def test_interrupted_search_resumes_to_same_scores(six_topic_corpus, searched_study, tmp_path):
    def interrupt_at_six_topics(stage, fraction):
        if "of 6 topics" in stage:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ts.Study(tmp_path, six_topic_corpus, progress=interrupt_at_six_topics).sweep(["lda"], alpha_sum=np.array([1]))
    study = ts.Study(tmp_path, jobs=1)
    assert study.status()["searching"]
    assert study.sweep().reused >= 6
    assert study.score().to_dict() == searched_study.score().to_dict()


def test_search_compares_only_requested_alphas(six_topic_corpus, searched_study, tmp_path):
    assert {result.model.alpha_sum for result in searched_study.score().settings} == {1}
    settings = ts.Study(tmp_path / "both", six_topic_corpus).sweep(alpha_sum=[1, 5], iterations=100, seeds=2).settings
    assert {model.alpha_sum for model in settings if model.n_topics == 6} == {1, 5}


def test_shuffled_tokens_have_no_clear_structure(six_topic_corpus, tmp_path):
    shuffled_tokens = np.random.default_rng(0).permutation(six_topic_corpus.tokens)
    study = ts.Study(tmp_path, replace(six_topic_corpus, tokens=shuffled_tokens))
    study.sweep(iterations=200)
    assert study.recommend().clear_structure is False
    assert "No clear structure. Best available" in study.report().read_text("utf-8")


@pytest.mark.parametrize("topics", [None, [3, 6]])
def test_exhausted_budget_leaves_two_runs_and_resumes(topics, six_topic_corpus, tmp_path):
    study = ts.Study(tmp_path, six_topic_corpus, jobs=1)
    result = study.sweep(topics=topics, iterations=100, budget=0.001)
    assert (result.trained, result.out_of_time) == (2, True)
    assert study.recommend().model.n_topics == 3
    assert not study.sweep().out_of_time
    assert study.recommend().model.n_topics == 6


def test_dry_run_writes_no_file(six_topic_corpus, tmp_path):
    study = ts.Study(tmp_path, six_topic_corpus)
    paths_before = set(tmp_path.rglob("*"))
    result = study.sweep(["lda", "gldaw"], dry_run=True)
    assert min(result.estimated_seconds, result.estimated_memory_bytes, result.estimated_disk_bytes) > 0
    assert set(tmp_path.rglob("*")) == paths_before


def test_random_state_shifts_every_seed_and_is_saved(six_topic_corpus, tmp_path):
    study = ts.Study(tmp_path, six_topic_corpus)
    study.sweep(iterations=100, random_state=3)
    assert study.recommend().configuration.seeds == list(range(3000, 3008))
    study.sweep(topics=9, alpha_sum=1, iterations=100, seeds=2)
    assert {result.seeds[0] for result in study.score().settings} == {3000}
    expected = ts.LDA(9, alpha_sum=1, iterations=100).fit(six_topic_corpus, 3001)
    assert np.array_equal(study.fit(expected.model, 3001).doc_topic, expected.doc_topic)
    assert study.sweep(random_state=3).trained == 0
    assert study.sweep(random_state=0).searched


def test_new_filter_repeats_last_search(six_topic_corpus, tmp_path):
    study = ts.Study(tmp_path, six_topic_corpus)
    study.sweep(iterations=100, alpha_sum=1, seeds=2)
    result = study.sweep(exclude=six_topic_corpus.ids[:10])
    assert (result.searched, result.reused) == (True, 0)
    assert {(model.iterations, model.alpha_sum) for model in result.settings} == {(100, 1)}
    assert study.fit().doc_topic.shape == (240, 6)


def test_search_with_more_cores_than_runs_gives_same_scores(corpus, tmp_path):
    scores = []
    for jobs in (1, 16):
        study = ts.Study(tmp_path / str(jobs), corpus.select(range(100)), jobs=jobs)
        study.sweep(iterations=20, seeds=2)
        scores.append(study.score().to_dict())
    assert scores[0]["references"]
    assert scores[0] == scores[1]
