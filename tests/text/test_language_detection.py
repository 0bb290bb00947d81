"""Stop-word lists, and the detection of languages from them."""

import polars as pl
import pytest

import topicsound as ts
from topicsound.text.chunks import split_chunks
from topicsound.text.language_detection import detect_language, remove_foreign_sentences
from topicsound.text.languages import get_stop_words, list_stop_word_languages
from topicsound.text.words import split_words

SENTENCE_BY_LANGUAGE = {
    "en": "The boats of the village were repaired in the spring, when they were not at sea.",
    "de": "Die Boote des Dorfes wurden im Frühling repariert, wenn sie nicht auf dem Meer waren.",
    "fr": "Les bateaux du village ont été réparés au printemps, quand ils ne sont pas en mer.",
    "it": "Le barche del paese sono riparate in primavera, quando non sono in mare con gli uomini.",
    "nl": "De boten van het dorp werden in de lente hersteld, als ze niet op zee waren.",
    "pt": "Os barcos da aldeia foram reparados na primavera, quando não estavam no mar com os homens.",
    "pl": "Łodzie były naprawiane na wiosnę, gdy nie było ich na morzu ani w porcie przy ujściu.",
    "uk": "Човни були відремонтовані навесні, коли вони не виходили в море через шторми.",
}


def tokenize(texts):
    return split_words(split_chunks(pl.Series(texts)), None)


@pytest.mark.parametrize(
    ("language", "function_words", "subject_words"),
    [
        ("pt", "pelo foram pode", "trabalho poder estado sistema tempo"),
        ("es", "para puede", "poder deber trabajo"),
        ("de", "über wurden daß", "zeit menschen recht jahr"),
        ("fr", "dont étaient", "état valeur parole droit"),
        ("it", "degli erano", "lavoro governo stato vita"),
        ("nl", "werden zonder", "weg gewoon"),
        ("nb", "ikke mellom", "arbeid makt folk"),
        ("ms", "yang kerana", "ekonomi kerajaan wanita"),
        ("la", "atque sed", "res"),
        ("zh", "我们 因为", "人 光"),
    ],
)
def test_stop_words_are_function_words_only(language, function_words, subject_words):
    assert get_stop_words(language).issuperset(function_words.split())
    assert get_stop_words(language).isdisjoint(subject_words.split())


def test_every_listed_language_has_stop_words():
    assert all(map(get_stop_words, list_stop_word_languages()))


@pytest.mark.parametrize(("language", "sentence"), SENTENCE_BY_LANGUAGE.items())
def test_sentence_is_detected_and_is_foreign_to_other_language(language, sentence):
    words = tokenize([sentence])
    assert detect_language(words) == language
    assert not remove_foreign_sentences(words, [language])[1].any()
    assert remove_foreign_sentences(words, ["en"])[1][0] == (language != "en")


@pytest.mark.parametrize(("majority", "minority"), [("en", "de"), ("de", "en"), ("fr", "uk")])
def test_detect_language_counts_texts_not_words(majority, minority):
    long_text = " ".join([SENTENCE_BY_LANGUAGE[minority]] * 50)
    assert detect_language(tokenize([long_text, *[SENTENCE_BY_LANGUAGE[majority]] * 2, ""])) == majority


@pytest.mark.parametrize(
    "text",
    [
        "Slag holds La, Se, Al, Ni, Te, Si.",
        "Al-Si-La-Ni-Se alloys resist corrosion.",
        "Al toxicity, Se deficiency, La uptake, Ni stress.",
        "Surveys covered LA, DE, MI, AL, NE, ME.",
    ],
)
def test_symbols_and_codes_are_not_foreign(text):
    words = tokenize([text])
    native_words, is_foreign = remove_foreign_sentences(words, ["en"])
    assert not is_foreign.any()
    assert len(native_words.codes) == len(words.codes)


def test_one_long_chinese_text_does_not_determine_corpus_language():
    english_texts = [
        f"The smiths cast bronze axes in their workshop number {index} all year long" for index in range(10)
    ]
    corpus = ts.read({"text": [*english_texts, "考古学家在河谷中发现了古代青铜工具和陶器。" * 200]}, min_words=1)
    assert (corpus.pipeline.language, len(corpus)) == ("en", 10)
