"""Recognition of a database's table from a subset of its columns."""

import pytest
from exports import WORKS, format_bibtex, get_note, write_export

import topicsound as ts
from topicsound.readers.layouts import match_layout


@pytest.mark.parametrize(
    ("columns", "expected_database"),
    [
        (["Abstract", "Times Cited, WoS Core"], "Web of Science"),
        (["Article Title", "Abstract", "Source Title", "Author Keywords"], "Web of Science"),
        (["AB", "C1", "DE"], "Web of Science"),
        (["Title", "Abstract", "Source title", "Affiliations"], "Scopus"),
        (["Title", "Abstract", "PubYear", "Times cited"], "Dimensions"),
        (["Title", "Abstract", "Citing Works Count"], "Lens"),
        (["Title", "Abstract", "Citation count", "Open access"], "OpenAlex"),
        (["Document Title", "Abstract", "Author Affiliations"], "IEEE Xplore"),
        (["objective", "ecMaxContribution"], "CORDIS"),
        (["id", "title", "abstract", "year", "doi", "keywords", "references", "country", "source"], None),
        (["DOI", "Times Cited, WoS Core"], None),
        (["title", "description", "issued"], None),
    ],
)
def test_match_layout_recognizes_subset_of_columns(columns, expected_database):
    layout = match_layout(columns).layout
    assert (layout.database if layout else None) == expected_database


def test_read_keeps_added_id_column_of_subset():
    corpus = ts.read(
        {
            "id": ["a7"],
            "Article Title": ["Axes"],
            "Abstract": [WORKS[0].abstract],
            "Addresses": ["[Elm, E] Oslo, Norway"],
        },
    )
    assert corpus.ids == ["a7"]
    assert corpus.metadata["country"].to_list() == [["Norway"]]


def test_read_splits_cordis_keywords_at_either_separator():
    corpus = ts.read(
        {
            "id": [1, 2],
            "acronym": ["A", "B"],
            "objective": [work.abstract for work in WORKS[:2]],
            "keywords": ["tin, lead; trade", "oak, ships"],
        }
    )
    assert corpus.metadata["keywords"].to_list() == [["tin, lead", "trade"], ["oak", "ships"]]


def test_read_recommends_csv_for_references_of_bibtex(tmp_path):
    path = write_export(tmp_path, "a.bib", format_bibtex([work._replace(references=[]) for work in WORKS]))
    assert "export CSV from Scopus" in get_note(ts.read(path).account.notes, "missing_references")


def test_read_detects_openalex_from_work_ids_in_cites():
    corpus = ts.read({"Abstract": [WORKS[0].abstract], "Cites": ["W7|W8"]})
    assert corpus.metadata["references"].to_list() == [["W7", "W8"]]


def test_read_keeps_citation_counts_in_cites_as_metadata():
    corpus = ts.read({"Title": ["Axes"], "Abstract": [WORKS[0].abstract], "Cites": [3], "Country": ["Peru"]})
    assert corpus.metadata.columns == ["Title", "Cites", "Country"]
