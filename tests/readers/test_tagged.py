"""Irregular RIS, BibTeX and plain text exports, and tagged formats that are not supported."""

import re

import pytest
from exports import (
    WORKS,
    format_cochrane_text,
    format_embase_csv,
    format_ris,
    format_scopus_text,
    get_note,
    write_export,
)

import topicsound as ts
from topicsound.readers.bibtex import parse_bibtex
from topicsound.readers.files import read_tables
from topicsound.readers.sources import Source


def parse_frame(text, file_name="a.txt"):
    (table,) = read_tables([Source(file_name, text.encode())], {"id", "text", "title", "abstract"}, None).tables
    return table.frame


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"^(\w\w)  - ", r"\1  -\t"),
        (r"^(\w\w)  - ", r"\1  -  "),
        (r"^(\w\w)  - ", r"\1  -"),
        (r"^(\w\w)  - ", r"\1 - "),
        (r"^(\w\w)  - ", "\\1\t– "),
        (r"^Y1", " Y1"),
        (r"^Y1  -", "Y1 -"),
        (r"^Y1", "\u200bY1"),
        (r"^(TY.*)\n(T1.*)", r"\2\n\1"),
        (r"^ER.*\nLink.*\n\n?(\d\.)?", ""),
        (r"^ER.*", "ER  -\nER  -"),
    ],
)
def test_ris_parser_accepts_irregular_tags(pattern, replacement):
    text = re.sub(pattern, replacement, format_ris(), flags=re.MULTILINE)
    assert text != format_ris()
    expected_frame = parse_frame(format_ris())
    assert parse_frame(text).select(expected_frame.columns).equals(expected_frame)


def test_ris_parser_continues_abstract():
    lines = ["TY  - Journal Article", "AB  - One", "UK - based", "ER - stress", "AB  - Two", "AB  - Two", "ER  - "]
    assert parse_frame("\n".join(lines))["AB"].to_list() == ["One UK - based ER - stress Two"]


def test_read_splits_keywords_of_mixed_sources(tmp_path):
    keywords = [["tin,lead, copper"], ["Oak, English", "ships"], ["Ice, Polar"]]
    works = [work._replace(keywords=items) for work, items in zip(WORKS, keywords, strict=True)]
    corpus = ts.read(write_export(tmp_path, "a.ris", format_ris(works)))
    assert corpus.metadata["keywords"].to_list() == [["tin", "lead", "copper"], *keywords[1:]]


def test_cochrane_parser_warns_about_missing_records(tmp_path):
    text = format_cochrane_text().partition("Record #3")[0]
    note = get_note(ts.read(write_export(tmp_path, "a.txt", text)).account.notes, "truncated_file")
    assert "record 2 of 3" in note


def test_scopus_text_parser_reads_older_layout():
    text = re.sub(r"(DOI: .*)\n(http.*)", r"\2\n\n\1", format_scopus_text())
    text = re.sub(r"(AUTHOR FULL NAMES|SOURCE): .*\n", "", text).replace("Oak timber", "OAK: timber")
    frame = parse_frame(text + text)
    assert frame["Title"].to_list() == [work.title.replace("Oak timber", "OAK: timber") for work in WORKS] * 2
    assert frame.select("Source title", "Cited by", "DOI").row(0) == ("Ships, Axes and Ice", "2", WORKS[0].doi)


def test_embase_parser_skips_search_query():
    text = '"SEARCH QUERY","axes"\n\n' + format_embase_csv().replace("TITLE", "Title", 1)
    assert parse_frame(text, "a.csv")["TITLE"].to_list() == [work.title for work in WORKS]


def test_bibtex_parser_splits_fields_without_commas():
    text = '@article{a,\n url = {b?c=d}\n year = 2020\n note = "e = f" abstract = {g {h} i = {j}},\n}'
    assert parse_bibtex(text, "a.bib").frame.row(0, named=True) == {
        "bibtex key": "a",
        "url": "b?c=d",
        "year": "2020",
        "note": "e = f",
        "abstract": "g h i = j",
    }


@pytest.mark.parametrize("file_name", ["a.txt", "a.dat"])
@pytest.mark.parametrize(
    ("record_template", "pattern"),
    [
        ("RT Journal Article\nT1 {title}\nYR 2020\nAB {abstract}\n", "is RefWorks's tagged text"),
        ("<{number}>\nTI  - {title}\nAB  - {abstract}\n", "is Ovid's text"),
        ("{number}. Notes. 2020.\n\n{title}\n\n{abstract}\n\nPMID: {number}\n", 'is PubMed\'s abstract .* "PubMed"'),
        ("Title: {title}\nAbstract: {abstract}\n", "has records with the fields 'Title', 'Abstract'"),
        (
            "- titel: {title}\n  jahr: 2020\n  inhalt: {abstract}",
            "has records with the fields 'titel', 'jahr', 'inhalt'",
        ),
        ("<html>\n<p>{abstract}</p>\n</html>", "is HTML"),
        ("{{'abstract': '{abstract}'}}", "is a Python or JSON literal"),
    ],
)
def test_read_rejects_unsupported_structured_text(record_template, pattern, file_name):
    text = "\n".join(record_template.format(**work._asdict()) for work in WORKS)
    with pytest.raises(ts.InputError, match=f"{file_name} {pattern}"):
        parse_frame(text, file_name)


def test_read_rejects_unsupported_exports_in_directory(tmp_path):
    text = "".join(f"Title: {work.title}\nAbstract: {work.abstract}\n" for work in WORKS)
    for file_name in ("a.txt", "b.txt"):
        write_export(tmp_path, file_name, text)
    with pytest.raises(ts.InputError, match=r"a\.txt has records with the fields 'Title', 'Abstract'"):
        ts.read(tmp_path)


def test_read_accepts_prose_with_labels(tmp_path):
    labels = ["Aim", "Background", "Aim", "Purpose", "Background", "Purpose", "Purpose", "Aim", "Background"]
    assert parse_frame("\n".join(f"{label}: {WORKS[0].abstract}" for label in labels)).height == len(labels)
    for work in WORKS:
        write_export(
            tmp_path, f"{work.number}.txt", f"Title: {work.title}\n" + f"Ann: a\nBo: b\nCy: {work.abstract}\n" * 4
        )
    assert ts.read(tmp_path).account.records == len(WORKS)


def test_read_extracts_ris_countries_from_c1_and_removes_keyword_asterisks(tmp_path):
    text = f"TY  - JOUR\nAB  - {WORKS[0].abstract}\nC1  - Lab, Peru\nC1  - Lab, Chile.\nKW  - *Tin\nER  - \n"
    metadata = ts.read(write_export(tmp_path, "a.ris", text)).metadata
    assert metadata.select("country", "keywords").row(0) == (["Peru", "Chile"], ["Tin"])
