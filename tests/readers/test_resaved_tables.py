"""Exports that were saved again by pandas or a spreadsheet."""

import csv
import io

import pandas as pd
import pytest
from exports import WORKS, format_csv, format_embase_csv, format_nsf_xml, get_note, write_export

import topicsound as ts

TITLES = [work.title for work in WORKS]
YEARS = [work.year for work in WORKS]
CITATIONS = [
    {"citingPaper": {"paperId": f"p{work.number}", "title": work.title, "abstract": work.abstract, "year": work.year}}
    for work in WORKS
]


@pytest.mark.parametrize("build_frame", [pd.DataFrame, pd.json_normalize])
@pytest.mark.parametrize("is_csv", [False, True])
def test_read_unwraps_column_of_records(build_frame, is_csv, tmp_path):
    frame = build_frame(CITATIONS)
    corpus = ts.read(write_export(tmp_path, "a.csv", frame.to_csv(index=False)) if is_csv else frame)
    assert (corpus.ids, corpus.titles, corpus.metadata["year"].to_list()) == (["p1", "p2", "p3"], TITLES, YEARS)


def test_read_extracts_text_from_serialized_object():
    corpus = ts.read({"content": [str({"rendered": work.abstract, "protected": False}) for work in WORKS]})
    assert corpus.token_lists() == ts.read({"text": [work.abstract for work in WORKS]}).token_lists()


def test_read_rejects_serialized_objects_of_unknown_schema():
    with pytest.raises(ts.InputError, match="no column named abstract or text"):
        ts.read({"payload": [str({"story": work.abstract}) for work in WORKS]})


def test_read_parses_list_literals_in_standard_fields(tmp_path):
    rows = [
        {"DOI": work.doi, "title": [work.title], "abstract": work.abstract, "subject": work.keywords} for work in WORKS
    ]
    corpus = ts.read(write_export(tmp_path, "a.csv", format_csv([row | {"reference-count": 0} for row in rows])))
    assert corpus.titles == TITLES
    assert corpus.metadata["classes"].to_list() == [work.keywords for work in WORKS]


def test_read_unwraps_text_formulas(tmp_path):
    path = write_export(tmp_path, "a.csv", f'id,issn,text\n="007",="","{WORKS[0].abstract}"\n')
    corpus = ts.read(path)
    assert (corpus.ids, corpus.metadata["issn"].to_list()) == (["007"], [None])


@pytest.mark.parametrize(
    ("ids", "expected_labels"), [(["01", "02", "10"], ["a", "b", "c"]), (["01", "1", "10"], [None, "a", "c"])]
)
def test_read_joins_ids_without_leading_zeros_if_distinct(ids, expected_labels):
    records = {"id": ids, "text": [work.abstract for work in WORKS]}
    corpus = ts.read(records, join={"id": [1, 2, 10], "label": ["a", "b", "c"]})
    assert corpus.metadata["label"].to_list() == expected_labels


def test_read_parses_serial_dates_of_cordis(tmp_path):
    rows = [
        {"id": work.number, "objective": work.abstract, "startDate": date}
        for work, date in zip(WORKS, ["43466", "43831,5", "44197"], strict=True)
    ]
    corpus = ts.read(write_export(tmp_path, "a.csv", format_csv(rows, delimiter=";")))
    assert corpus.metadata["year"].to_list() == YEARS


@pytest.mark.parametrize(("index", "field_prefix"), [(3, ""), (5, "AUTHOR KEYWORDS"), (2, "TITLE"), (2, "ABSTRACT")])
def test_read_separates_added_column_from_embase_values(index, field_prefix, tmp_path):
    rows = list(filter(None, csv.reader(io.StringIO(format_embase_csv()))))
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        [*row, *[""] * (index - len(row)), "include"] if row[0].startswith(field_prefix) else row for row in rows
    )
    corpus = ts.read(write_export(tmp_path, "a.csv", buffer.getvalue()))
    assert corpus.token_lists() == ts.read(write_export(tmp_path, "embase.csv")).token_lists()
    assert corpus.metadata["keywords"].to_list() == [work.keywords for work in WORKS]
    assert corpus.metadata[f"column {index + 1}"].to_list() == ["include"] * len(WORKS)


def test_read_skips_empty_record_file_in_directory(tmp_path):
    write_export(tmp_path, "1.xml", format_nsf_xml())
    write_export(tmp_path, "2.xml", "")
    corpus = ts.read(tmp_path)
    assert corpus.titles == TITLES
    assert get_note(corpus.account.notes, "files_skipped").values["files"].endswith("2.xml")
