"""Construction of a corpus from records or from tokens."""

import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicsound as ts


def test_read_prunes_terms_by_document_frequency():
    document_frequencies = {"ten": 10, "nine nine": 9, "sixty": 1200, "more": 1201}
    texts = []
    for index in range(2000):
        words = [word for word, frequency in document_frequencies.items() if index < frequency]
        texts.append(" ".join([f"filler{index % 4}", f"number{index}", *words]))
    vocabulary = ts.read({"text": texts}, language="none", phrases=False).vocabulary
    assert vocabulary == ["filler0", "filler1", "filler2", "filler3", "sixty", "ten"]


@pytest.mark.parametrize(("level", "expected"), [(1, ["gold", "iron"]), (2, ["gold"])])
def test_read_prunes_terms_by_level(level, expected):
    text = "tin tin tin tin tin iron iron iron iron, gold gold gold gold gold"
    assert ts.read({"text": [text]}, pruning=level).vocabulary == expected


def test_read_reports_drop_reasons_and_aligns_metadata():
    texts = ["", "bronze axe", None, "Bronze  AXE", "the of", "12 34", "iron sword", "[No abstract available]"]
    corpus = ts.read({"id": list("abcdefgh"), "text": texts, "year": range(8)}, language="en")
    assert corpus.ids == ["b", "g"]
    assert corpus.metadata["year"].to_list() == [1, 6]
    assert list(corpus.account.dropped) == [
        ("a", "no text", None),
        ("c", "no text", None),
        ("d", "duplicate text", "b"),
        ("e", "only stop words", None),
        ("f", "no words", None),
        ("h", "no text", None),
    ]


@given(st.lists(st.none() | st.text(max_size=12) | st.text("ab ", max_size=8), max_size=40))
def test_read_keeps_or_drops_every_record(texts):
    corpus = ts.read(pl.DataFrame({"text": texts, "row": range(len(texts))}, {"text": pl.String, "row": pl.Int64}))
    dropped_ids = [record.id for record in corpus.account.dropped]
    assert sorted(map(int, corpus.ids + dropped_ids)) == list(range(1, len(texts) + 1))
    assert (corpus.metadata["row"] + 1).cast(pl.String).to_list() == corpus.ids
    assert corpus.lengths.all()


def test_read_renames_repeated_ids():
    corpus = ts.read({"id": ["x", "x", "x (2)"], "text": ["bronze", "iron", "flint"]}, text="text")
    assert corpus.ids == ["x", "x (3)", "x (2)"]
    [note] = [note for note in corpus.account.notes if note.code == "duplicate_ids_renamed"]
    assert (note.severity, note.values) == ("warning", {"count": 1, "example": "x (3)"})


@given(st.lists(st.lists(st.text(max_size=3), max_size=6), max_size=8))
def test_from_tokens_preserves_token_lists(token_lists):
    assert ts.Corpus.from_tokens(token_lists).token_lists() == token_lists


def test_from_tokens_rejects_raw_text():
    with pytest.raises(ts.InputError, match=r"Document 0 .* type str"):
        ts.Corpus.from_tokens(["one text"])


def test_resolve_column_error_names_parameter():
    corpus = ts.Corpus.from_tokens([["bronze"]], metadata={"Country": ["Kenya"]})
    assert corpus.resolve_column("country", "group") == "Country"
    with pytest.raises(ts.InputError, match=r"'city' for `group`.*Country") as error_info:
        corpus.resolve_column("city", "group")
    assert error_info.value.parameter == "group"


@pytest.mark.parametrize(
    ("arguments", "pattern"),
    [
        ({"documents": None}, "type NoneType"),
        ({"documents": {"a": ["bronze"]}}, "type dict"),
        ({"documents": [{"bronze": 2}]}, "Document 0 .* type dict"),
        ({"documents": [[["bronze"]]]}, r"token \['bronze'\]"),
        ({"documents": [["a"], ["b"]], "ids": "xy"}, "`ids` is 'xy'"),
        ({"documents": [["a"], ["b"]], "ids": [1, None]}, r"`ids` is \[1, None\]"),
    ],
)
def test_from_tokens_rejects_invalid_type(arguments, pattern):
    with pytest.raises(ts.InputError, match=pattern):
        ts.Corpus.from_tokens(**arguments)


def test_from_tokens_converts_float_ids_to_integers():
    assert ts.Corpus.from_tokens([["a"], ["b"]], ids=[4.0, 4.5]).ids == ["4", "4.5"]


def test_select_keeps_ingestion_report_and_duplicates():
    texts = ["bronze axe", "iron sword", "", "iron sword", "bronze axe", "flint blade"]
    corpus = ts.read({"id": list("abcdef"), "text": texts, "site": list("uvwxyz")}, text="text", language="en")
    subset = corpus.select([2, 1])
    ids, rows, metadata = subset.with_copies()
    assert (ids, rows.tolist(), metadata["site"].to_list()) == (["f", "b", "d"], [0, 1, 1], ["z", "v", "x"])
    assert list(subset.account.dropped) == [*corpus.account.dropped, ("a", "not selected", None)]
    assert subset.account.records == len(subset) + len(subset.account.dropped) == 6
    assert (subset.account.coverage, subset.account.origin) == ({"site": 2}, corpus.account.origin)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [([], []), (1, ["1"]), (slice(1, None), ["1", "2"]), ({2, 0}, ["0", "2"]), ([False, True, False], ["1"])],
)
def test_select_accepts_indices_slices_and_masks(rows, expected):
    assert ts.Corpus.from_tokens([["a"], ["b"], ["c"]]).select(rows).ids == expected


@pytest.mark.parametrize("rows", [[3], [0.5], ["a"], [True], [[0]], [0, -3], None])
def test_select_rejects_invalid_rows(rows):
    with pytest.raises(ts.InputError, match=re.escape(f"`rows` is {rows}")):
        ts.Corpus.from_tokens([["a"], ["b"], ["c"]]).select(rows)
