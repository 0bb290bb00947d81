"""Records in JSON envelopes, and nested fields in JSON and in tables."""

import json

import pandas as pd
import polars as pl
import pytest
from exports import WORKS, WRITERS, build_inverted_index, count_shared_references, get_note, write_export

import topicsound as ts
from topicsound.options import SourceOptions
from topicsound.readers.read import read_records

ABSTRACTS = [work.abstract for work in WORKS]
RECORDS = [{"title": work.title, "abstract": work.abstract} for work in WORKS]


def read_texts(source):
    return read_records(source, SourceOptions()).fields["text"].to_list()


@pytest.mark.parametrize(
    "value",
    [
        {"version": "1", "resultList": {"result": RECORDS}},
        {"query": "bronze axes", "found": RECORDS},
        {"hits": {"total": 3, "hits": [{"_id": "a", "_source": record} for record in RECORDS]}},
        {"description": "My papers", "papers": RECORDS},
        [{"results": RECORDS}, {"results": []}],
        {f"key{index}": record for index, record in enumerate(RECORDS)},
        {"abstract": ABSTRACTS, "year": [1, 2, 3]},
        {"abstract": dict(enumerate(ABSTRACTS))},
        [{"content": {"rendered": text, "protected": False}} for text in ABSTRACTS],
        [{"abstract": [{"text": text, "section": "A"}]} for text in ABSTRACTS],
        [{"review": text, "items": [], "user": {"description": text * 5}} for text in ABSTRACTS],
    ],
)
def test_read_finds_texts_in_unknown_json(value, tmp_path):
    assert read_texts(write_export(tmp_path, "a.json", json.dumps(value))) == ABSTRACTS


def test_read_rejects_json_without_text_field(tmp_path):
    path = write_export(tmp_path, "a.json", json.dumps({"status": "ok", "payload": {"notes": ABSTRACTS}}))
    with pytest.raises(ts.InputError, match=r"a\.json has no column named abstract or text.*status, payload"):
        ts.read(path)


def test_read_accepts_single_crossref_work(tmp_path):
    item = json.loads(WRITERS["crossref.json"]())["message"]["items"][0]
    corpus = ts.read(write_export(tmp_path, "a.json", json.dumps({"status": "ok", "message": item})))
    assert corpus.ids == [WORKS[0].doi]


@pytest.mark.parametrize("container", ["parquet", "pandas", "pandas csv"])
def test_read_flattens_openalex_columns(container, tmp_path):
    works = json.loads(WRITERS["openalex.json"]())["results"]
    for work in works:
        work["authorships"] = [{"countries": ["NO"]}, {"countries": []}]
        work["primary_location"] = {"source": {"display_name": "Journal"}}
    source = pd.DataFrame(works)
    if container == "parquet":
        source = tmp_path / "works.parquet"
        rows = [work | {"abstract_inverted_index": json.dumps(work["abstract_inverted_index"])} for work in works]
        pl.DataFrame(rows).write_parquet(source)
    elif container == "pandas csv":
        source = write_export(tmp_path, "works.csv", source.to_csv(index=False))
    corpus = ts.read(source)
    assert read_texts(source) == ABSTRACTS
    assert corpus.metadata["keywords"].to_list() == [work.keywords for work in WORKS]
    assert corpus.metadata.select("country", "source").row(0) == (["Norway"], "Journal")
    assert count_shared_references(corpus)[1] == [1, 2, 1]


def test_read_handles_empty_and_truncated_inverted_index():
    inverted_index = json.dumps(build_inverted_index(ABSTRACTS[0]))
    assert read_texts({"abstract_inverted_index": [inverted_index, "{}", None]}) == [ABSTRACTS[0], None, None]
    with pytest.raises(ts.InputError, match="record 2: column 'abstract_inverted_index' is malformed"):
        ts.read({"abstract_inverted_index": [inverted_index, inverted_index[:-9]]})


def test_read_substitutes_s2orc_body_for_abstract(tmp_path):
    bibliography = {"annotations": {"bib_entry": json.dumps([{"attributes": {"matched_paper_id": 7}}])}}
    record = {"corpusid": 1, "title": "Axes", "body": {"text": ABSTRACTS[0]}, "bibliography": bibliography}
    corpus = ts.read(write_export(tmp_path, "a.jsonl", json.dumps(record)))
    assert "'body.text'" in get_note(corpus.account.notes, "abstract_substituted")
    assert corpus.metadata["references"].to_list() == [["7"]]
