"""Detection of encodings, and rejection of files whose encoding is ambiguous."""

import warnings

import pytest
from exports import get_note, write_export
from hypothesis import given
from hypothesis import strategies as st

import topicsound as ts
from topicsound.readers.decoding import convert_to_utf8
from topicsound.readers.edited_tables import read_edited_table
from topicsound.readers.files import decode_text

PROSE = "The smiths cast bronze axes in their workshops all year long"
SPANISH = "El análisis de la cerámica y los útiles de piedra en la región de León"
RUSSIAN = "Учёные нашли в пещере древние орудия и кости"


def surround_line(line, filler, preceding_count, following_count):
    return f"{filler}\n" * preceding_count + f"{line}\n" + f"{filler}\n" * following_count


@pytest.mark.parametrize("word", ["Müller", "Иванов"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@given(st.sampled_from([PROSE, "1,2.5,77"]), st.integers(0, 900), st.integers(0, 900))
def test_decode_text_detects_unicode_from_one_word(word, encoding, filler, preceding_count, following_count):
    text = surround_line(word, filler, preceding_count, following_count)
    assert decode_text(text.encode(encoding), "file", None) == text


@pytest.mark.parametrize("word", ["Müller", "Väänänen Jäääär Ångström", "España", "it’s"])
@given(st.integers(1, 9000), st.integers(1, 900))
def test_decode_text_detects_cp1252_from_one_word_in_prose(word, preceding_count, following_count):
    text = surround_line(word, PROSE, preceding_count, following_count)
    assert decode_text(text.encode("cp1252"), "file", None) == text


@pytest.mark.parametrize(("word", "encoding"), [("Müller", "cp1252"), ("Иванов", "cp1251"), ("Ќ", "cp1251")])
@given(st.sampled_from([PROSE, "1,2.5,77"]), st.integers(1, 900), st.integers(0, 900))
def test_convert_to_utf8_samples_the_only_legacy_word(word, encoding, filler, preceding_count, following_count):
    """One word does not always identify its encoding, but the sample shows how it was decoded."""
    data = surround_line(word, filler, preceding_count, following_count).encode(encoding)
    decoded = convert_to_utf8(data, "file", None)
    assert decoded.data.decode() == data.decode(decoded.legacy_encoding.name)
    assert decoded.legacy_encoding.sample_word == word.encode(encoding).decode(decoded.legacy_encoding.name)


@pytest.mark.parametrize("name", ["François", "Università", "Médica für", "Ångström"])
def test_read_detects_cp1252_with_few_accents(name, tmp_path):
    text = "text\n" + "".join(f"{PROSE} {number}\n" for number in range(40)) + f"By {name} of the smiths\n"
    corpus = ts.read(write_export(tmp_path, "a.csv", text.encode("cp1252")), min_docs=1, lemmas=False)
    first_word = name.split()[0]
    assert first_word.lower() in corpus.vocabulary
    note = get_note(corpus.account.notes, "legacy_encoding")
    assert (note.severity, note.values["encoding"], note.values["sample_word"]) == ("warning", "cp1252", first_word)


def test_read_detects_cp1251(tmp_path):
    text = f"text\n{RUSSIAN}\nОни были сделаны из камня и бронзы\n"
    corpus = ts.read(write_export(tmp_path, "a.csv", text.encode("cp1251")))
    assert corpus.pipeline.language == "ru"
    assert corpus.token_lists()[1] == ["сделаны", "камня", "бронзы"]
    assert get_note(corpus.account.notes, "legacy_encoding").values["sample_word"] == "Учёные"


def test_read_detects_mac_roman(tmp_path):
    texts = [SPANISH, "La política agrícola del país cambió después de la sequía"]
    corpus = ts.read(write_export(tmp_path, "a.csv", "\n".join(["text", *texts]).encode("mac-roman")))
    assert corpus.titles == texts
    assert get_note(corpus.account.notes, "legacy_encoding").values["encoding"] == "mac-roman"


def test_read_edited_table_warns_about_legacy_encoding(tmp_path):
    path = write_export(tmp_path, "names.csv", "topic,name\n0,Energía\n".encode("mac-roman"))
    with pytest.warns(UserWarning, match=r"names\.csv is not UTF-8") as caught:
        name = read_edited_table(path, ["topic", "name"])["name"][0]
    assert caught[0].message.args[0].values["sample_word"] == name


def test_read_warns_about_other_code_page_unless_it_is_named(tmp_path):
    text = "Badania wykazały że żelazne narzędzia są częścią osady"
    path = write_export(tmp_path, "a.csv", f"text\n{text}\n".encode("cp1250"))
    assert get_note(ts.read(path).account.notes, "legacy_encoding").values["sample_word"] not in text
    corpus = ts.read(path, encoding="cp1250")
    assert corpus.titles == [text]
    assert not any("a.csv" in note for note in corpus.account.notes)


def test_read_reports_legacy_encoding_once_for_many_files(tmp_path):
    for number in range(3):
        write_export(tmp_path, f"{number}.txt", f"{SPANISH} {number}".encode("cp1252"))
    assert "2 more" in get_note(ts.read(tmp_path).account.notes, "legacy_encoding").values["files"]


def test_read_reports_legacy_encoding_of_word_list(tmp_path):
    path = write_export(tmp_path, "stop.txt", "análisis\ncerámica\n".encode("cp1252"))
    with warnings.catch_warnings(action="error"):  # The CLI prints both warnings and notes.
        corpus = ts.read({"text": [SPANISH]}, stop_words=path, min_words=1)
    assert "cerámica" not in corpus.vocabulary
    assert get_note(corpus.account.notes, "legacy_encoding").values["files"] == "stop.txt"


@pytest.mark.parametrize(
    "text", [SPANISH, RUSSIAN, "Исследователи нашли это"], ids=["es", "ru", "invalid in both code pages"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_count", [1, 30_000])
def test_decode_text_rejects_utf8_with_stray_byte(text, encoding, line_count):
    data = (f"{text}\r\n" * line_count).encode(encoding) + b"genes \x96 and tumours\r\n"
    with pytest.raises(ts.InputError, match=f"file, line {line_count + 1}: the byte 0x96") as raised:
        decode_text(data, "file", None)
    assert raised.value.parameter == "encoding"


def test_decode_text_rejects_truncated_utf8_character():
    with pytest.raises(ts.InputError, match="line 2: the byte 0xD0"):
        decode_text(f"text\n{RUSSIAN}".encode()[:-1], "file", None)


@pytest.mark.parametrize("characters", ["镰彼哀肯", "a\u00a0b\u00a0c", "\x1b[32m", "\0"])
def test_decode_text_keeps_utf8_with_unusual_characters(characters):
    text = f"{SPANISH}\n{characters}\n"
    assert decode_text(text.encode(), "file", None) == text


@pytest.mark.parametrize(
    ("data", "encoding", "pattern"),
    [
        (b"text", "klingon", "`encoding` is 'klingon'"),
        (b"text", "base64", "`encoding` is 'base64'"),
        (f"text\n{SPANISH}".encode("cp1252"), "utf-8", "line 2: the byte 0xE1 is not valid utf-8"),
        (bytes(range(256)), None, "file is not text"),
    ],
    ids=["unknown name", "binary codec", "wrong encoding", "binary data"],
)
def test_decode_text_rejects_unusable_encoding(data, encoding, pattern):
    with pytest.raises(ts.InputError, match=pattern):
        decode_text(data, "file", encoding)
