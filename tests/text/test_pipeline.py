"""Phrases, custom stop words, synonyms, and the application of a fitted pipeline to new texts."""

import numpy as np
import pytest

import topicsound as ts


@pytest.fixture(scope="module")
def texts_with_phrases(records):
    suffixes = [
        "in the Bronze Age",
        "by machine learning",
        "with deep neural networks",
        "of bronze, age and tin",
        "of it",
    ]
    return [f"{text[:-1]} {suffixes[row % len(suffixes)]}." for row, text in enumerate(records["abstract"])]


def test_read_detects_only_planted_phrases(texts_with_phrases):
    corpus = ts.read({"text": texts_with_phrases})
    phrases = [term for term in corpus.vocabulary if "_" in term and term != "neural_network"]
    assert phrases == ["bronze_age", "deep_neural_networks", "machine_learning"]
    assert corpus.token_lists()[3][-3:] == ["bronze", "age", "tin"]


@pytest.mark.parametrize("options", [{"phrases": False}, {"stop_words": ["Bronze_Age"]}])
def test_read_options_exclude_phrase(texts_with_phrases, options):
    assert "bronze_age" not in ts.read({"text": texts_with_phrases}, **options).vocabulary


def test_reloaded_pipeline_reproduces_corpus_terms(texts_with_phrases, tmp_path):
    corpus = ts.read({"text": texts_with_phrases}, synonyms={"tumour": "cancer"}, stop_words=["galaxies"])
    reloaded_corpus = ts.Study(ts.Study(tmp_path, corpus).path).corpus
    pipeline = reloaded_corpus.pipeline
    vocabulary = set(corpus.vocabulary)
    pruned_term_lists = [[term for term in terms if term in vocabulary] for terms in pipeline.apply(texts_with_phrases)]
    assert pruned_term_lists == corpus.token_lists()
    new_text = "<p>Tumours, a galaxy and one deep neural network in both Bronze Ages.</p>"
    assert pipeline.apply([new_text, ""]) == [["cancer", "deep_neural_networks", "bronze_age"], []]
    fit = ts.LDA(4, iterations=20).fit(reloaded_corpus)
    assert np.array_equal(fit.transform(texts_with_phrases[:3]), fit.transform(corpus.token_lists()[:3]))


def test_terms_are_independent_of_row_order(texts_with_phrases):
    expected = ts.read({"text": texts_with_phrases}).token_lists()[::-1]
    assert ts.read({"text": texts_with_phrases[::-1]}).token_lists() == expected


def test_read_removes_custom_stop_words(tmp_path):
    path = tmp_path / "stop_words.txt"
    path.write_text("Bronze, AXE\n")
    for stop_words in (["Bronze", "axe"], path):
        assert ts.read({"text": ["bronze axe hoard"]}, stop_words=stop_words).vocabulary == ["hoard"]


def test_read_replaces_synonyms_from_file(tmp_path):
    path = tmp_path / "synonyms.txt"
    path.write_text("# comment\nAI: artificial intelligence\nquality of life, QoL\ntumour; tumor\n")
    text = "Artificial intelligence and AI raise the quality of life (QoL) of those with tumors"
    expected = ["ai", "ai", "raise", "quality_of_life", "quality_of_life", "tumour"]
    assert ts.read({"text": [text]}, synonyms=path).token_lists() == [expected]


def test_read_rejects_variant_with_two_preferred_terms(tmp_path):
    path = tmp_path / "synonyms.txt"
    path.write_text("a1, b1\na2, b1\n")
    with pytest.raises(ts.InputError, match="line 2"):
        ts.read({"text": ["bronze axe"]}, synonyms=path)


def test_read_rejects_preferred_term_without_letters():
    with pytest.raises(ts.InputError, match=r"`synonyms`.*'--'") as error_info:
        ts.read({"text": ["bronze axe"]}, synonyms={"axe": "adze", "bronze": "--"})
    assert error_info.value.parameter == "synonyms"
