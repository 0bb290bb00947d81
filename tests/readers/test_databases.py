"""Every database's export of the same works gives the same corpus."""

import csv
import re

import polars as pl
import pytest
from exports import (
    COUNTRIES,
    SCOPUS_REFERENCE_STYLES,
    WORKS,
    WRITERS,
    count_shared_references,
    format_crossref_json,
    format_csv,
    format_medline,
    format_pubmed_xml,
    format_scopus_csv,
    format_wos_text,
    get_note,
    write_export,
)

import topicsound as ts
from topicsound.corpus.items import explode_items

EXPECTED_COUPLING = [[2, 1, 0], [1, 2, 1], [0, 1, 1]]
NSF_FILES = ("nsf.csv", "nsf.jsonl", "nsf.xml")
FILES_WITHOUT_FIELD = {
    "year": ("s2orc.jsonl",),
    "doi": NSF_FILES,
    "keywords": ("dimensions.csv", "crossref.json", "s2orc.jsonl", "covidence.csv", *NSF_FILES),
    "references": (
        *("pubmed.txt", "cochrane.txt", "endnote.enw", "endnote.xml", "csl.json", "ieee.csv", "covidence.csv"),
        *("embase.csv", *NSF_FILES),
    ),
}
FILES_WITH_COUNTRIES = (
    *(
        "export.ris",
        "scopus.txt",
        "endnote.enw",
        "endnote.xml",
        "crossref.json",
        "ieee.csv",
        "openalex.csv",
        "embase.csv",
    ),
)


@pytest.fixture(scope="module")
def expected_tokens():
    columns = {"title": [work.title for work in WORKS], "abstract": [work.abstract for work in WORKS]}
    return ts.read(columns).token_lists()


@pytest.mark.parametrize(
    ("file_name", "encoding"),
    [
        pytest.param(file_name, encoding, marks=pytest.mark.extended if (file_index + index) % 3 else ())
        for file_index, file_name in enumerate(WRITERS)
        for index, encoding in enumerate(["utf-8-sig", "utf-16", "cp1252"])
    ],
)
def test_read_extracts_same_fields_from_every_format(file_name, encoding, expected_tokens, tmp_path):
    corpus = ts.read(write_export(tmp_path, file_name, WRITERS[file_name]().encode(encoding)))
    assert corpus.token_lists() == expected_tokens
    assert get_note(corpus.account.notes, "layout_detected").severity == "info"
    for field in ("year", "doi", "keywords"):
        if file_name not in FILES_WITHOUT_FIELD[field]:
            assert corpus.metadata[field].to_list() == [getattr(work, field) for work in WORKS]
    if file_name not in FILES_WITHOUT_FIELD["references"]:
        assert count_shared_references(corpus) == EXPECTED_COUPLING
    if file_name in FILES_WITH_COUNTRIES:
        assert corpus.metadata["country"].to_list() == [COUNTRIES] * len(WORKS)


def test_read_merges_all_formats_into_one_document_per_work(expected_tokens, tmp_path):
    corpus = ts.read([write_export(tmp_path, file_name) for file_name in WRITERS])
    assert corpus.token_lists() == expected_tokens
    assert corpus.account.count_dropped_by_reason() == {"duplicate": 3 * len(WRITERS) - 3}
    assert corpus.metadata["index_keywords"].count() == 3  # The first file has no index keywords.


def test_read_merges_near_duplicates_without_dois(tmp_path):
    edited_works = [
        work._replace(abstract=work.abstract.replace("the valley", "this vale"), title=work.title + " [Titre]")
        for work in WORKS
    ]
    scopus_path = write_export(tmp_path, "s.csv", format_scopus_csv(edited_works))
    wos_path = write_export(tmp_path, "w.txt", re.sub("DI .*\n", "", format_wos_text()))
    assert ts.read((scopus_path, wos_path)).account.count_dropped_by_reason() == {"duplicate": 3}


@pytest.mark.parametrize("style", SCOPUS_REFERENCE_STYLES)
def test_references_match_across_styles_and_databases(style, tmp_path):
    paths = [
        write_export(tmp_path, "a.csv", format_scopus_csv(WORKS[:1], "old")),
        write_export(tmp_path, "b.csv", format_scopus_csv(WORKS[1:2], style)),
        write_export(tmp_path, "c.txt", format_wos_text(WORKS[2:])),
    ]
    crossref_path = write_export(tmp_path, "e.json", format_crossref_json(WORKS[:1]))
    assert count_shared_references(ts.read([crossref_path, *paths[1:]]))[0][:2] == EXPECTED_COUPLING[0][:2]
    assert count_shared_references(ts.read(paths)) == EXPECTED_COUPLING
    single_style_path = write_export(tmp_path, "d.csv", format_scopus_csv(WORKS, style))
    assert count_shared_references(ts.read(single_style_path)) == EXPECTED_COUPLING


def test_options_accept_export_column_names(tmp_path):
    corpus = ts.read(write_export(tmp_path, "tab.txt"), text="ti", id="DI")
    assert corpus.token_lists()[0] == ["bronze", "axes", "valley"]
    assert corpus.ids[0] == WORKS[0].doi
    assert corpus.resolve_column("cr", "reference") == "references"


def test_read_removes_mesh_qualifiers(tmp_path):
    assert ts.read(write_export(tmp_path, "pubmed.txt")).metadata["index_keywords"][0].to_list() == ["Bone, Human"]


def test_read_keeps_thousands_of_references(tmp_path):
    references = [WORKS[0].references[1]._replace(page=page) for page in range(3000)]
    corpus = ts.read(write_export(tmp_path, "s.csv", format_scopus_csv([WORKS[0]._replace(references=references)])))
    assert explode_items(corpus.metadata["references"]).height == 3000


def test_read_reports_missing_references_and_abstracts(tmp_path):
    works = [
        WORKS[0]._replace(
            number=number, references=[], year=2000 + number % 2, abstract=f"{WORKS[0].abstract} {number}"
        )
        for number in range(20)
    ]
    frame = pl.read_csv(format_scopus_csv(works).encode()).with_columns(
        Abstract=pl.when(pl.col("Year") == 2000).then("Abstract").otherwise(pl.lit("[No abstract available]"))
    )
    corpus = ts.read(frame)
    note = get_note(corpus.account.notes, "missing_references")
    assert note.severity == "warning"
    assert "keywords" in note
    assert '"Include references"' in note
    summary = corpus.summary()
    assert "2001 (0 of 10)" in " ".join(summary["notes"])
    assert summary["abstracts_by"] == {"year": {"2000": [10, 10], "2001": [0, 10]}, "source": {"Journal": [10, 20]}}
    assert summary["dropped"] == {"no text": 10}
    assert "no text" not in ts.read(frame, text=["title", "abstract"]).summary()["dropped"]


def test_read_repairs_unescaped_quotes_in_cordis_export(tmp_path):
    rows = [
        {"id": work.number, "acronym": "X", "title": work.title, "objective": work.abstract, "rcn": "1"}
        for work in WORKS
    ]
    rows[1] |= {"title": 'The "Oak"', "objective": 'We date "old"; and young "beams" too'}
    escaped_csv = format_csv(rows, delimiter=";", quoting=csv.QUOTE_ALL)
    unescaped_csv = escaped_csv.replace('""Oak""', '"Oak"').replace('""old""', '"old"')
    corpus = ts.read(write_export(tmp_path, "a.csv", unescaped_csv))
    assert corpus.titles == ts.read(write_export(tmp_path, "b.csv", escaped_csv)).titles
    assert get_note(corpus.account.notes, "unescaped_quotes").severity == "warning"
    with pytest.raises(ts.InputError, match="line 3"):
        ts.read(write_export(tmp_path, "c.csv", escaped_csv.replace('too";"1"', "")))


@pytest.mark.parametrize(
    "file_name", [file_name for file_name in WRITERS if file_name not in ("tab.txt", "endnote.enw")]
)
def test_read_locates_truncated_record(file_name, tmp_path):
    text = WRITERS[file_name]()
    with pytest.raises(ts.InputError, match=rf"{file_name}, (record 3|line \d+)"):
        ts.read(write_export(tmp_path, file_name, text[: text.index("gravel")]))


@pytest.mark.parametrize(
    ("file_name", "original", "replacement", "pattern"),
    [
        ("savedrecs.txt", "UT WOS:1\nER", "UT WOS:1", "record 1, line 16: .* ER"),
        ("savedrecs.txt", "ER\n\nPT J", "ER\n", "AU is outside a record"),
        ("export.ris", "ER  - \nLink to the full text\n\n2.", "", "record 1, line 16: .* ER"),
        ("scopus.txt", "(2020) Ships", "Ships", "record 2, line 20: .*Scopus's plain text .* as CSV"),
        ("endnote.xml", "record>", "item>", "root element <xml>, but not PubMed, EndNote or NSF"),
        ("scopus.bib", "year=2020,", "year={2020,", "record 2"),
        ("scopus.bib", "}\n\n@ARTICLE{de Elm2020,\ntitle={{Oak", "}\n\ntitle={{Oak", "record 2"),
        ("pubmed.xml", "<PubmedArticleSet>", '<!DOCTYPE a [<!ENTITY b SYSTEM "x">]><PubmedArticleSet>', "an entity"),
        ("pubmed.xml", "<Abstract>", "<i>" * 200, "nested over 100"),
        ("pubmed.xml", "PubmedArticleSet", "html", "not PubMed"),
    ],
)
def test_read_rejects_malformed_export(file_name, original, replacement, pattern, tmp_path):
    with pytest.raises(ts.InputError, match=pattern):
        ts.read(write_export(tmp_path, file_name, WRITERS[file_name]().replace(original, replacement)))


def test_read_warns_about_concatenated_files_without_end_tag(tmp_path):
    text = "\ufeff" + format_wos_text(WORKS[:1]) + "\n\ufeff" + format_wos_text(WORKS[1:]).removesuffix("EF")
    corpus = ts.read(write_export(tmp_path, "all.txt", text))
    assert len(corpus) == 3
    assert get_note(corpus.account.notes, "truncated_file").severity == "warning"


def test_read_accepts_pubmed_export_with_one_record(tmp_path):
    assert len(ts.read(write_export(tmp_path, "one.nbib", format_medline(WORKS[:1])))) == 1
    assert len(ts.read(write_export(tmp_path, "one.xml", format_pubmed_xml(WORKS[:1])))) == 1


def test_read_keeps_id_that_does_not_match_layout_pattern():
    corpus = ts.read({"id": ["NEW12"], "text": [WORKS[0].abstract], "referenced_works": ["a"]})
    assert corpus.ids == ["NEW12"]
