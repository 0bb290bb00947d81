"""Data frames, dicts and iterators as the source of `topicsound.read`."""

import io

import numpy as np
import pandas as pd
import pytest

import topicsound as ts

TEXTS = ["Copper ingots from a wreck", "Pollen cores from a lake"]
FRAME = pd.DataFrame({"id": ["p", "q"], "text": TEXTS, "year": [2001, 2002]})


@pytest.mark.parametrize("orientation", ["dict", "list", "series", "split", "tight", "records", "index"])
def test_read_accepts_every_dict_orientation(orientation):
    corpus = ts.read(FRAME.to_dict(orientation))
    assert (corpus.ids, corpus.titles, corpus.metadata.rows()) == (["p", "q"], TEXTS, [(2001,), (2002,)])


@pytest.mark.parametrize("orientation", ["dict", "series", "split", "tight", "index"])
def test_read_takes_ids_from_dict_labels(orientation):
    assert ts.read(FRAME.set_index("id").to_dict(orientation)).ids == ["p", "q"]


@pytest.mark.parametrize(
    ("index", "expected"),
    [(["x", "y"], ["x", "y"]), ([71, 40], ["71", "40"]), ([0, 1], ["1", "2"]), ([0, 0], ["1", "2"])],
)
def test_read_takes_ids_from_unnamed_index(index, expected):
    assert ts.read(pd.DataFrame({"text": TEXTS}, index)).ids == expected


def test_read_prefers_id_column_to_index():
    corpus = ts.read(pd.DataFrame({"doc id": [5, 6], "text": TEXTS}, ["x", "y"]))
    assert (corpus.ids, corpus.metadata["index"].to_list()) == (["5", "6"], ["x", "y"])


def test_read_accepts_dict_from_ids_to_texts():
    corpus = ts.read({"p": TEXTS[0], "q": TEXTS[1]})
    assert (corpus.ids, corpus.titles) == (["p", "q"], TEXTS)


def test_read_converts_scalars_and_missing_values():
    dates = np.array(["2003-04-05", "NaT"], "datetime64[ns]")
    corpus = ts.read({"text": TEXTS, "site": "Kas", "date": dates, "count": pd.array([None, 3], "Int64")})
    assert corpus.metadata.rows() == [("Kas", "2003-04-05 00:00:00", None), ("Kas", None, 3)]


def test_read_flattens_nested_api_records():
    work = {"id": "https://openalex.org/W7", "abstract_inverted_index": {"ingots": [1], "Copper": [0]}}
    corpus = ts.read([work])
    assert (corpus.ids, corpus.titles) == (["W7"], ["Copper ingots"])


def test_read_consumes_generators_once(tmp_path):
    FRAME[1:].to_csv(tmp_path / "b.csv", index=False)
    FRAME[:1].to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "sites.tsv").write_text("id\tsite\nq\tVan\n")
    corpus = ts.read(tmp_path.glob("*.csv"), join=tmp_path.glob("*.tsv"))
    assert (corpus.ids, corpus.metadata["site"].to_list()) == (["p", "q"], [None, "Van"])
    assert corpus.account.origin == {"source": ["a.csv", "b.csv"], "join": ["sites.tsv"]}


@pytest.mark.parametrize(
    ("source", "options", "pattern"),
    [
        (None, {}, "`source` has a value of type NoneType"),
        (io.StringIO("text"), {}, "`source` has a value of type StringIO"),
        ([["copper"]], {}, "`source` has a value of type list"),
        ([], {}, "`source` is empty"),
        ("", {}, "file name is empty"),
        ("a\0b", {}, "look like texts"),
        ({}, {}, "dict is empty"),
        ({"a": {"b": "c"}}, {}, "cannot be distinguished"),
        ({"columns": ["text"], "data": [["a", "b"]]}, {}, "one value for each of 'columns'"),
        (FRAME, {"join": FRAME["year"]}, "`join` has a value of type int"),
    ],
)
def test_read_rejects_invalid_object(source, options, pattern):
    with pytest.raises(ts.InputError, match=pattern):
        ts.read(source, **options)


def test_read_accepts_single_record():
    corpus = ts.read([{"pitch": f"{TEXTS[0]} near the coast of the island", "year": 2004}])
    assert (corpus.account.records, corpus.metadata.rows()) == (1, [(2004,)])
