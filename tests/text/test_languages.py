"""Language detection, segmentation and lemmatisation."""

import sys

import pytest

import topicsound as ts
from topicsound.text import segmentation
from topicsound.text.languages import parse_language_codes

SPANISH = "Los resultados de este estudio muestran que las mujeres de la región trabajan en los mercados y en el campo."
RUSSIAN = "Учёные нашли в пещерах древние орудия, которые были сделаны из камня, и описали их с помощью AI и 3D."
CHINESE = "我们研究了中国经济的发展和环境保护之间的关系，并且分析了城市的数据。"
JAPANESE = "この研究では、古い寺院で見つかった土器を詳しく調べました。"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The mice and the mouse were studied in a study of AIDS and AI", "mouse mouse study study aids ai"),
        ("An LLM of the LLMs, a sherd of the sherds; the news is new", "llm llm sherd sherd news new"),
        ("The span and the spans of a LAN in the media, on bare weeds", "span span lan media bare weeds"),
        ("It was founded, and they found what we find in the paintings", "founded find find paintings"),
        ("The strata of a stratum that we refer to, or referred to", "stratum stratum refer refer"),
        ("An e-mail is an email", "email email"),
        (SPANISH, "resultados estudio muestran mujeres región trabajan mercados campo"),
        (RUSSIAN, "учёные нашли пещерах древние орудия сделаны камня описали помощью ai 3d"),
        ("Это пещера, и в этой пещере они нашли то, что хотели найти", "пещера пещера найти хотели найти"),
        ("La mujer y las mujeres de la región trabajan para trabajar", "mujer mujer región trabajar trabajar"),
        (CHINESE, "研究 中国 经济 发展 环境保护 之间 关系 分析 城市 数据"),
        (JAPANESE, "研究 古い 寺院 見つかる 土器 詳しい 調べる"),
    ],
)
def test_read_detects_language_and_lemmatizes(text, expected):
    assert ts.read({"text": [text]}).token_lists() == [expected.split()]


@pytest.mark.parametrize(
    ("language", "expected_severities"),
    [
        (None, {"language_not_detected": "warning"}),
        ("qq", {"no_stop_word_list": "warning", "no_lemma_dictionary": "info"}),
    ],
)
def test_read_reports_unknown_language_and_skips_lemmas(language, expected_severities):
    corpus = ts.read({"text": ["zorbs zorb glimmed blorf"]}, text="text", language=language)
    assert corpus.token_lists() == [["zorbs", "zorb", "glimmed", "blorf"]]
    assert expected_severities.items() <= {(note.code, note.severity) for note in corpus.account.notes}


@pytest.mark.parametrize(
    ("language", "expected"), [("en-GB", ("en",)), (("EN, es", "en"), ("en", "es")), (("none",), ())]
)
def test_parse_language_codes_accepts_tags_and_lists(language, expected):
    assert parse_language_codes(language) == expected


def test_read_rejects_invalid_language():
    with pytest.raises(ts.InputError, match="`language` is 'english'") as error_info:
        ts.read({"text": ["bronze axe"]}, language="english")
    assert error_info.value.parameter == "language"


def test_missing_segmenter_error_names_cjk_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "rjieba", None)
    monkeypatch.setattr(segmentation, "_load_segmenter", segmentation._load_segmenter.__wrapped__)
    with pytest.raises(ts.InputError, match=r"\[cjk\]"):
        ts.read({"text": [CHINESE]})


def test_read_drops_foreign_garbled_and_short_texts(records):
    texts = records["abstract"].to_list()
    invalid_texts_by_reason = {
        "other language": [SPANISH, RUSSIAN, CHINESE],
        "garbled": [RUSSIAN.encode().decode("cp1252", "replace"), "t h e g a l a x y i s f a r"],
        "too short": ["The galaxy and the star."],
    }
    invalid_texts = [text for group in invalid_texts_by_reason.values() for text in group]
    text_with_translation = f"{texts[0]} {SPANISH * 9}"
    corpus = ts.read({"text": [text_with_translation, *texts[1:], *invalid_texts]})
    expected_counts = {reason: len(group) for reason, group in invalid_texts_by_reason.items()}
    assert corpus.account.count_dropped_by_reason() == expected_counts
    assert corpus.token_lists() == ts.read({"text": texts}).token_lists()


def test_read_keeps_all_requested_languages(records):
    corpus = ts.read({"text": [*records["abstract"], SPANISH]}, language="en,es", min_docs=1)
    assert corpus.token_lists()[-1][:2] == ["resultados", "estudio"]
