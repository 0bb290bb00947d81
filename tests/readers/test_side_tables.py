"""Joins of side tables to records."""

import polars as pl
import pytest
from exports import WORKS, count_shared_references, format_csv, get_note, write_export

import topicsound as ts
from topicsound.corpus.items import explode_items

ABSTRACTS = [work.abstract for work in WORKS]


def test_read_joins_patstat_tables(tmp_path):
    rows_by_name = {
        "tls203.csv": [
            {"appln_id": work.number, "appln_abstract_lg": "en", "appln_abstract": work.abstract} for work in WORKS
        ],
        "tls201.csv": [
            {"appln_id": number, "appln_filing_year": year, "docdb_family_id": family}
            for number, year, family in [(1, 2001, 70), (2, 9999, 0), (3, 2003, 0), (4, 2004, 71)]
        ],
        "tls202.csv": [{"appln_id": work.number, "appln_title": work.title} for work in WORKS],
        "tls230.csv": [
            {"appln_id": number, "techn_field_nr": field, "weight": weight}
            for number, field, weight in [(1, 6, "0,25"), (1, 35, "0,75"), (2, 6, "1"), (9, 6, "1")]
        ],
    }
    corpus = ts.read(
        [write_export(tmp_path, name, format_csv(rows, delimiter=";")) for name, rows in rows_by_name.items()]
    )
    assert corpus.titles == [work.title for work in WORKS]
    assert corpus.account.dropped == (("4", "no text", None),)
    assert corpus.metadata["year"].to_list() == [2001, None, 2003]
    classes = explode_items(corpus.metadata["classes"]).select("doc", "item", "weight")
    assert classes.rows() == [(0, "6", 0.25), (0, "35", 0.75), (1, "6", 1)]
    note = get_note(corpus.account.notes, "side_rows_unmatched")
    assert (note.severity, note.values["matched_count"], note.values["row_count"]) == ("warning", 3, 4)


def test_read_trains_on_one_application_per_patent_family():
    corpus = ts.read({"appln_id": [1, 2, 3], "docdb_family_id": [7, 7, 8], "appln_abstract": ABSTRACTS})
    assert corpus.account.count_dropped_by_reason() == {"same patent family": 1}
    assert sorted(corpus.with_copies()[0]) == ["1", "2", "3"]


def test_read_joins_nih_exporter_projects_and_abstracts(tmp_path):
    projects = [
        {"APPLICATION_ID": work.number, "PROJECT_TITLE": work.title, "FY": work.year, "PROJECT_TERMS": "a;b;"}
        for work in WORKS[:2]
    ]
    abstracts = [
        {"APPLICATION_ID": work.number, "ABSTRACT_TEXT": f"DESCRIPTION (provided by applicant): {work.abstract}"}
        for work in WORKS
    ]
    corpus = ts.read(
        [
            write_export(tmp_path, "abs.csv", format_csv(abstracts)),
            write_export(tmp_path, "prj.csv", format_csv(projects)),
        ]
    )
    assert corpus.ids == ["1", "2", "3"]  # The last record has only an abstract.
    assert corpus.metadata["keywords"].to_list() == [["a", "b"], ["a", "b"], None]
    assert "applicant" not in corpus.vocabulary
    assert corpus.account.derived == ["keywords"]


@pytest.mark.parametrize("header", ["cited,citing", "Target,Source", "cited_id,id"])
def test_read_converts_edge_list_to_references(header, tmp_path):
    papers = pl.DataFrame({"id": [1, 2, 3], "text": ABSTRACTS})
    edges_path = write_export(tmp_path, "edges.csv", f"{header}\n2,1\n0,1\n8,1\n8,2\n0,3\n")
    for corpus in (ts.read([papers, edges_path]), ts.read(papers, join=edges_path)):
        assert count_shared_references(corpus) == [[2, 1, 0], [1, 1, 0], [0, 0, 0]]
        assert get_note(corpus.account.notes, "side_table_joined").severity == "info"


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        ("id,class\n7,a\n", "no column with the other files' ids"),
        ("id,class\n", "side.csv has a header but no rows"),
        ("1,5\n2,5\n", "no header row"),
        ("id,a,weight\n1,b,x\n", "'weight' has 'x'"),
        ("id,a,weight\n1,b,inf\n", "'weight' has 'inf'"),
        ("id,a,weight\n1,b,NaN\n", "'weight' has 'NaN'"),
    ],
)
def test_read_rejects_invalid_side_table(content, pattern, tmp_path):
    with pytest.raises(ts.InputError, match=pattern):
        ts.read({"id": [1, 2], "text": ["bronze", "iron"]}, join=write_export(tmp_path, "side.csv", content))
