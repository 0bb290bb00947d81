import re
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stub_fits import create_stub_fit

import topicsound as ts
from topicsound.analysis.labels.generation import generate_labels
from topicsound.analysis.labels.russian import convert_to_nominative
from topicsound.corpus.texts import DocumentTexts

SUBJECTS = ["P300 speller", "COVID-19", "mRNA vaccines", "Parkinson's disease", "time-lapse imaging", "Bronze Age"]
EXPECTED = ["P300 speller", "COVID-19", "mRNA vaccines", "Parkinson's disease", "Time-lapse imaging", "Bronze Age"]
DOCUMENTS_PER_TOPIC = 12


def read_subjects(subjects, text_template="We report on {0}, and on the {1} of {0}.", title_template=None, **options):
    """Each subject has `DOCUMENTS_PER_TOPIC` documents. The second field of a template is a word of one document."""
    fields = [
        (subject, f"qx{chr(97 + topic)}{chr(97 + index)}")
        for (topic, subject), index in product(enumerate(subjects), range(DOCUMENTS_PER_TOPIC))
    ]
    records = pl.DataFrame({"text": [text_template.format(*values) for values in fields]})
    if title_template:
        records = records.with_columns(title=pl.Series([title_template(*values) for values in fields]))
    return ts.read(records, **{"language": "en", "min_words": 1, "min_docs": 1, **options})


def create_subject_fit(corpus):
    topics = np.arange(len(corpus)) // DOCUMENTS_PER_TOPIC
    return create_stub_fit(np.eye(topics.max() + 1)[topics], corpus=corpus)


def label_fit(fit, theme_indices=None, fixed_topic_labels=None, fixed_theme_labels=None):
    theme_indices = np.zeros(fit.n_topics, int) if theme_indices is None else np.array(theme_indices)
    theme_count = theme_indices.max() + 1
    theme_fit = SimpleNamespace(n_topics=theme_count, topic_numbers=list(range(theme_count)))
    return generate_labels(fit, theme_fit, theme_indices, fixed_topic_labels or {}, fixed_theme_labels or {})


def label_topics(corpus):
    return label_fit(create_subject_fit(corpus))[0]


@pytest.mark.parametrize(
    "title_template",
    [None, lambda subject, word: f"On {subject}: {word}".title(), lambda *words: "; ".join(words).upper()],
)
def test_labels_have_the_spelling_of_running_text(title_template):
    assert label_topics(read_subjects(SUBJECTS, title_template=title_template)) == EXPECTED


def test_titles_suffice_without_raw_texts():
    corpus = read_subjects(SUBJECTS, title_template=lambda subject, word: f"A {word} note: all we know on {subject}")
    assert label_topics(replace(corpus, texts=DocumentTexts()))[:3] == EXPECTED[:3]


def test_count_nouns_are_plural_and_mass_nouns_are_not():
    subjects = ["a heat exchanger", "a rotor blade", "exchangers and blades", "nitrogen"]
    labels = label_topics(read_subjects(subjects))
    assert [labels[0], labels[1], labels[3]] == ["Heat exchangers", "Rotor blades", "Nitrogen"]


def test_keywords_supply_a_phrase_that_the_texts_lack():
    corpus = read_subjects(["the coral of a reef", *SUBJECTS[1:]])
    keywords = [["Coral Reef" if row < DOCUMENTS_PER_TOPIC else "Surveys"] for row in range(len(corpus))]
    assert label_topics(corpus)[0].lower() != "coral reef"
    labelled = replace(corpus, metadata=pl.DataFrame({"keywords": keywords}))
    assert label_topics(labelled)[0] == "Coral reef"


def test_long_form_is_preferred_to_a_more_frequent_acronym():
    subjects = ["optical coherence tomography (OCT), for OCT, as OCT, by OCT", *SUBJECTS[1:]]
    assert label_topics(read_subjects(subjects))[0] == "Optical coherence tomography"


def test_theme_labels_cover_their_topics():
    fit = create_subject_fit(read_subjects(["glaciers", "volcanoes", "rivers", "inflation", "tariffs", "copper"]))
    topic_labels, theme_labels = label_fit(fit, [0, 0, 0, 1, 1, 2])
    assert set(re.split(", | and ", theme_labels[0].lower())) == {"glaciers", "volcanoes", "rivers"}
    assert set(theme_labels[1].lower().split(" and ")) == {"inflation", "tariffs"}
    assert theme_labels[2] not in topic_labels
    assert label_fit(fit, [0, 1, 0, 1, 0, 1])[0] == topic_labels


def test_phrases_of_fewer_than_three_documents_are_never_used():
    documents = [["secret_formula"] * 50, ["secret_formula"] * 50, ["tides"], ["tides"], ["tides"]]
    fit = create_stub_fit(np.eye(2)[[0, 0, 1, 1, 1]], corpus=ts.Corpus.from_tokens(documents))
    fit.topic_numbers = [7, 9]
    assert label_fit(fit) == (["Topic 7", "Tides"], ["Theme 0"])
    assert label_fit(fit, None, {1: "topic 7"})[0] == ["Topic 7-2", "topic 7"]


def test_corpus_without_a_repeated_word_gets_numbers():
    fit = create_stub_fit(np.eye(2)[[0, 1, 1]], corpus=ts.Corpus.from_tokens([["sand"], ["clay"], []]))
    assert label_fit(fit) == (["Topic 0", "Topic 1"], ["Theme 0"])


def test_tokens_give_labels_with_spaces():
    documents = [words for words in (["solar_cell", "silicon"], ["sea_ice"]) for _ in range(DOCUMENTS_PER_TOPIC)]
    assert label_topics(ts.Corpus.from_tokens(documents)) == ["Solar cell, silicon", "Sea ice"]


def test_stop_words_of_the_user_are_not_in_labels():
    subjects = ["acme turbines", *SUBJECTS[1:]]
    assert label_topics(read_subjects(subjects, phrases=False))[0] == "Acme turbines"
    assert label_topics(read_subjects(subjects, phrases=False, stop_words=["acme"]))[0] == "Turbines"
    corpus = ts.filter_corpus(read_subjects(subjects, phrases=False), stop_words=["acme"], generic_words="keep")
    assert label_topics(corpus)[0] == "Turbines"


def test_russian_labels_are_in_the_nominative():
    subjects = ["атомной энергетики", "зимних игр", "курса рубля", "Северной Кореи"]
    corpus = read_subjects(subjects, "Это всё из-за {0}, но не для {1}. Нет {0}.", language="ru")
    assert label_topics(corpus) == ["Атомная энергетика", "Зимние игры", "Курс рубля", "Северная Корея"]
    assert convert_to_nominative(["Windows"]) == ["Windows"]


def test_order_of_documents_changes_no_label(corpus):
    fit = ts.LDA(6, iterations=30).fit(corpus)
    order = np.random.default_rng(0).permutation(len(corpus))
    shuffled = create_stub_fit(fit.doc_topic[order], fit.topic_word, corpus.select(order))
    assert label_fit(shuffled) == label_fit(create_stub_fit(fit.doc_topic, fit.topic_word, corpus))


WORDS = ["oak", "elm", "Oak", "pine_cone", "=1+1", "<b>", "", " ", "_", "水", "7"]


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6), min_size=1, max_size=20),
    st.integers(1, 8),
    st.sampled_from(["OAK", "elm and oak", "Topic 1", "Theme 1"]),
)
def test_labels_are_distinct_and_fixed_labels_are_kept(documents, topic_count, fixed_label):
    doc_topic = np.random.default_rng(0).dirichlet(np.ones(topic_count), len(documents))
    fit = create_stub_fit(doc_topic, corpus=ts.Corpus.from_tokens(documents))
    topic_labels, theme_labels = label_fit(fit, np.arange(topic_count) // 2, None, {0: fixed_label})
    assert (len(topic_labels), theme_labels[0]) == (topic_count, fixed_label)
    word_sets = [frozenset(re.findall(r"\w+", label.lower())) - {"and"} for label in topic_labels + theme_labels]
    assert all(word_sets)
    assert len(set(word_sets)) == len(word_sets)
