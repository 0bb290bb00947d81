"""Split-half validation, from the halves' runs to the tables and the command."""

import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from phrasing import PHRASING_WORDS, generate_phrasing_corpus

import topicsound as ts
from topicsound.analysis.half_matches import TopicMatches, match_half_topics
from topicsound.analysis.validation import TopicValidation, Validation
from topicsound.models.imported import ImportedModel
from topicsound.tuning.halves import split_documents

GRID = {"topics": 5, "alpha_sum": 1, "iterations": 100, "seeds": 3}


@pytest.fixture(scope="module")
def trained_study(planted, tmp_path_factory):
    study = ts.Study(tmp_path_factory.mktemp("planted"), planted.corpus)
    study.sweep(**GRID)
    study.score("none")
    return study


@pytest.fixture
def planted_study(trained_study, tmp_path):
    return ts.Study(shutil.copytree(trained_study.path, tmp_path / "planted"), jobs=1)


@pytest.fixture
def record_runs(monkeypatch):
    """A function that returns a list, to which every later run of a model class is appended."""

    def record_runs(model_class):
        runs = []
        resume_training = model_class.resume_training

        def record_run(model, corpus, seed, **arguments):
            runs.append(SimpleNamespace(model=model, corpus=corpus, seed=seed))
            return resume_training(model, corpus, seed, **arguments)

        monkeypatch.setattr(model_class, "resume_training", record_run)
        return runs

    return record_runs


def create_fit(topic_word):
    """Create a fit in which each of 30 documents has one topic."""
    n_topics, n_words = topic_word.shape
    corpus = ts.Corpus.from_tokens([[f"w{word:02}" for word in range(n_words)]] * 30)
    doc_topic = np.eye(n_topics)[np.arange(30) % n_topics]
    return ts.Fit(ImportedModel(n_topics, tool="test"), 0, corpus, {"doc_topic": doc_topic, "topic_word": topic_word})


def test_planted_topics_are_replicated(planted_study, planted):
    validation = planted_study.validate()

    assert validation.replicated_topics == [0, 1, 2, 3, 4]
    assert validation.summary == "Models of two disjoint halves of the documents replicate all 5 topics."
    true_top_words = [{planted.corpus.vocabulary[word] for word in np.argsort(-row)[:10]} for row in planted.topic_word]
    for topic in validation.topics:
        expected_words = max(true_top_words, key=lambda words: len(words.intersection(topic.top_words)))
        assert all(len(expected_words.intersection(words)) >= 8 for words in topic.matches.top_words)


@pytest.mark.parametrize("model", [ts.LDA(3, iterations=100), ts.GLDAW(5, iterations=40)], ids=["lda", "gldaw"])
def test_topics_of_shuffled_words_are_not_replicated(model, planted, tmp_path):
    corpus = replace(planted.corpus, tokens=np.random.default_rng(0).permutation(planted.corpus.tokens))
    study = ts.Study(tmp_path, corpus)
    study.sweep([model], seeds=3)

    validation = study.validate()

    assert validation.replicated_topics == []
    assert f"none of the {model.n_topics} topics" in validation.summary


def test_topic_that_mixes_unrelated_topics_of_the_halves_is_not_replicated():
    # Each topic has two words. The first topic differs between the halves, and the other 29 are common to all fits.
    topics = np.kron(np.eye(31), [0.6, 0.4])
    first_half, second_half = (np.delete(topics, index, axis=0) for index in (1, 0))
    half_fits = [create_fit(first_half), create_fit(second_half[::-1])]

    mixed, *others = match_half_topics(create_fit((first_half + second_half) / 2), half_fits).topics

    assert min(mixed.scores) > 0.5
    assert [words[0] for words in mixed.top_words] == ["w00", "w02"]
    assert mixed.between_halves_score == 0
    assert not mixed.is_replicated
    assert all(topic.is_replicated for topic in others)
    assert [topic.top_words[1][0] for topic in others] == [f"w{word:02}" for word in range(4, 62, 2)]


def test_topic_of_one_word_is_not_replicated():
    topic_word = np.eye(10) * 0.9 + 0.01
    topic_word[1] = (topic_word[1] + topic_word[9]) / 2
    fit = create_fit(topic_word[:9])

    one_word, two_words, *_ = match_half_topics(fit, [fit, fit]).topics

    assert list(one_word.scores) == list(two_words.scores) == [1, 1]
    assert (one_word.is_replicated, two_words.is_replicated) == (False, True)


def test_split_ignores_row_order_and_keeps_equal_documents_together(corpus):
    documents = [*corpus.token_lists(), *(words[::-1] for words in corpus.token_lists()[:50]), []]
    original = ts.Corpus.from_tokens(documents)
    permuted = original.select(np.random.default_rng(0).permutation(len(original)))

    first_ids, second_ids = (set(half.ids) for half in split_documents(original, 0))

    assert sorted(map(int, [*first_ids, *second_ids])) == list(range(len(documents) - 1))
    assert abs(len(first_ids) - len(second_ids)) <= 2
    assert all((str(index) in first_ids) == (str(len(corpus) + index) in first_ids) for index in range(50))
    assert set(split_documents(permuted, 0)[0].ids) == first_ids
    assert 0.35 < len(first_ids.intersection(split_documents(original, 1)[0].ids)) / len(first_ids) < 0.65


def test_halves_use_study_filter_and_random_state_with_own_vectors_and_seeds(record_runs, tmp_path):
    study = ts.Study(tmp_path, generate_phrasing_corpus(300), jobs=1)  # a half is too small to find generic words
    study.sweep([ts.GLDAW(6, iterations=20)], seeds=2, random_state=3, stop_words=["s0w1"], exclude=["d7"])
    fit = study.fit()
    runs = record_runs(ts.GLDAW)

    study.validate()

    assert {"s0w1", *PHRASING_WORDS} <= set(fit.ignored_words)
    assert sorted(run.seed for run in runs) == [3002, 3003, 3004, 3005]
    assert sorted([*runs[0].corpus.ids, *runs[-1].corpus.ids]) == sorted(set(study.corpus.ids) - {"d7"})
    for run, half in zip((runs[0], runs[-1]), split_documents(study.corpus, 3), strict=True):
        assert run.corpus.ids == half.ids
        assert set(fit.vocabulary) - set(np.concatenate(run.corpus.token_lists())) >= set(fit.ignored_words)
        assert run.model.word_vectors == ts.word_vectors(half) != fit.model.word_vectors


def test_given_vectors_are_used_on_both_halves(record_runs, planted, tmp_path):
    vectors = ts.WordVectors(planted.corpus.vocabulary, planted.topic_word.T)
    study = ts.Study(tmp_path, planted.corpus)
    study.sweep([ts.GLDAW(5, iterations=10, vectors=vectors)], seeds=1)
    runs = record_runs(ts.GLDAW)

    assert study.validate().runs_per_half == 1
    assert [run.model.word_vectors for run in runs] == [vectors, vectors]


def test_halves_get_fewer_runs_if_time_does_not_fall_with_corpus_size(planted_study, monkeypatch):
    planted_study.sweep(**GRID | {"seeds": 6})
    monkeypatch.setattr(ts.LDA, "estimate_training_seconds", lambda model, corpus: 1.0)

    assert planted_study.validate().runs_per_half == 3


def test_validation_resumes_after_interrupt_and_failure(run_cli, planted_study, record_runs, tmp_path, monkeypatch):
    expected = ts.Study(shutil.copytree(planted_study.path, tmp_path / "uninterrupted")).validate()
    runs = record_runs(ts.LDA)
    record_run = ts.LDA.resume_training
    errors_by_seed = {7: KeyboardInterrupt(), 6: MemoryError("allocation failed")}

    def raise_once(model, corpus, seed, **arguments):
        if seed in errors_by_seed:
            raise errors_by_seed.pop(seed)
        return record_run(model, corpus, seed, **arguments)

    monkeypatch.setattr(ts.LDA, "resume_training", raise_once)
    with pytest.raises(KeyboardInterrupt):
        planted_study.validate()
    exit_code, _, error_text = run_cli("validate", planted_study.path)

    assert exit_code == 1
    assert "half 2 of the documents failed, with seed 6: MemoryError" in error_text
    assert "replicated" not in planted_study.topics().columns
    assert planted_study.validate().to_dict() == expected.to_dict()
    assert sorted(run.seed for run in runs) == [3, 4, 5, 6, 7, 8]


def test_result_is_stored_for_one_model_and_filter(planted_study, record_runs, tmp_path):
    study = planted_study
    status, scores, topics = study.status(), study.score("none").to_dict(), study.topics()
    expected = study.validate()
    runs = record_runs(ts.LDA)

    assert (study.status(), study.score("none").to_dict()) == (status, scores)
    assert study.topics().equals(topics.with_columns(replicated=True))
    assert pl.read_csv(study.export(tmp_path / "tables", only="topics")[0])["replicated"].to_list() == [True] * 5
    (result_path,) = (study.path / "validation").glob("*.json")
    result_path.write_text("[]")
    assert study.validate().to_dict() == expected.to_dict()
    for directory in (study.path / "validation").glob("half-*"):
        shutil.rmtree(directory)
    assert ts.Study(study.path).validate().to_dict() == expected.to_dict()
    assert runs == []

    study.choose(seed=1)
    assert "replicated" not in study.topics().columns
    study.choose()
    study.sweep(exclude=["0"])
    assert "replicated" not in study.topics().columns
    study.filter(exclude=[])
    assert "replicated" in study.topics().columns


def test_commands_print_validation(run_cli, planted_study):
    assert "replicated" not in run_cli("topics", planted_study.path)[1]
    planted_study.topics({0: "<b>"})

    exit_code, output, progress = run_cli("validate", planted_study.path, "--jobs", 1)
    result = json.loads(run_cli("validate", planted_study.path, "--json")[1])

    validation = planted_study.validate()
    assert exit_code == 0
    assert "Training 3 runs on half 2 of the documents: 100%" in progress
    assert validation.summary in output
    assert "It may still be real" in output
    assert result["topics"] == validation.table().to_dicts()
    assert (result["topics"][0]["name"], result["document_counts"]) == ("<b>", [300, 300])
    assert run_cli("topics", planted_study.path)[1].splitlines()[1].split()[5:8] == ["core", "yes", "<b>"]


def test_summary_counts_replicated_and_core_topics():
    topics = [
        TopicValidation(number, None, status, prevalence, ["<i>"], TopicMatches(scores, [["a"], ["b"]], 0.4))
        for number, (status, prevalence, scores) in enumerate(
            [("core", 0.5, [1, 0.5]), ("core", 0.3, [1, 0.49]), ("unstable", 0.2, [0.8, 0.9])]
        )
    ]

    validation = Validation(topics, [50, 50], 8)

    assert validation.summary.endswith(
        "2 of the 3 topics, with 70% of the topic proportions, and 1 of the 2 core topics."
    )
    assert repr(validation) == "Validation(2 of 3 topics replicated)"
    assert "&lt;i&gt;" in validation._repr_html_()


@pytest.mark.parametrize(
    ("document_count", "n_topics", "expected_message"),
    [(38, 2, "a half has 19 documents.*needs 20. Add records.$"), (50, 30, "needs 30.*fewer topics")],
)
def test_small_corpus_raises(document_count, n_topics, expected_message, planted, tmp_path):
    study = ts.Study(tmp_path, planted.corpus.select(slice(document_count)))
    study.sweep([ts.LDA(n_topics, iterations=5)], seeds=1)

    with pytest.raises(ts.InputError, match=expected_message):
        study.validate()
    assert not (tmp_path / "validation").exists()


def test_imported_model_raises(planted, tmp_path):
    study = ts.Study(tmp_path, planted.corpus)
    study.import_run(planted.doc_topic, ids=planted.corpus.ids, topic_word=planted.topic_word, name="MALLET")

    with pytest.raises(ts.InputError, match=r"imported from MALLET.*Study\.sweep"):
        study.validate()


def test_outdated_model_raises(planted_study, monkeypatch):
    monkeypatch.setattr(ts.LDA, "current_algorithm", ts.LDA.current_algorithm + 1)

    with pytest.raises(ts.InputError, match="outdated algorithm version"):
        planted_study.validate()
