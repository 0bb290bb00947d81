"""Records that are merged across files."""

import datetime

import polars as pl
import pytest
from exports import get_note

import topicsound as ts
from topicsound.corpus.quantities import extract_years

TEXTS = ["Copper ingots from a wreck", "Pollen cores from a lake", "Comets beyond the planets"]


def test_read_sums_funders_across_tables():
    grant = {"Application ID": ["5"], "Project Title": ["Ingots"], "Project Abstract": TEXTS[:1]}
    first = grant | {"Funding IC(s)": ["NEI"], "Total Cost IC": ["$1,500"]}
    second = grant | {"Application ID": ["5.0"], "Funding IC(s)": ["OD"], "Total Cost IC": [250]}
    funders, total = ts.read([first, second, first]).metadata.select("Funding IC(s)", "Total Cost IC").row(0)
    assert (funders, total) == ([{"item": "NEI", "weight": 1500}, {"item": "OD", "weight": 250}], 1750)


def test_read_renames_conflicting_field_in_every_export():
    def build_scopus_table(index):
        return {"EID": [f"2-s2.0-{index}"], "Abstract": [TEXTS[index]], "Affiliations": ["Univ, Oslo, Norway"]}

    wos_table = {"UT": ["WOS:2"], "TI": ["Comets"], "AB": TEXTS[2:], "C1": ["Univ, Lund, Sweden."]}
    metadata = ts.read([build_scopus_table(0), build_scopus_table(1) | {"Country": ["Chile"]}, wos_table]).metadata
    assert metadata.select("Country", "country (Scopus)", "country (Web of Science)").rows() == [
        (None, ["Norway"], None),
        ("Chile", ["Norway"], None),
        (None, None, ["Sweden"]),
    ]


def test_read_unescapes_export_keywords_before_splitting():
    table = {"EID": ["2-s2.0-1"], "Abstract": TEXTS[:1], "Author Keywords": ["Oil &amp; gas; Trade"]}
    assert ts.read(table).metadata["keywords"].to_list() == [["Oil & gas", "Trade"]]


def test_read_matches_ids_with_zero_fraction():
    tables = [{"id": ["4.0", "5.0"], "text": TEXTS[:2]}, {"id": [4], "text": TEXTS[:1]}]
    corpus = ts.read(tables, join={"id": ["4", "5.00"], "site": ["Kas", "Van"]})
    assert corpus.with_copies()[0] == ["4", "5"]
    assert corpus.metadata["site"].to_list() == ["Kas", "Van"]


def test_read_keeps_section_numbers_as_ids():
    assert ts.read({"id": ["1.0", "1.1", "1"], "text": TEXTS}).ids == ["1.0", "1.1", "1"]


@pytest.mark.parametrize("name", ["year", "date", "Published"])
def test_read_takes_years_from_each_tables_column(name):
    dated_table = pl.DataFrame({"text": TEXTS[1:2], name: [datetime.date(2015, 6, 1)]})
    corpus = ts.read([{"text": TEXTS[:1], "year": [2011]}, dated_table])
    assert extract_years(corpus.metadata, None).to_list() == [2011, 2015]


@pytest.mark.parametrize("columns", [{}, {"EID": ["2-s2.0-1", "2-s2.0-2", "2-s2.0-3"]}], ids=["plain", "export"])
def test_read_counts_unparsed_years_among_valid_ones(columns):
    report = ts.read({"abstract": TEXTS, "year": ["2011", "98", "2012"]} | columns).account
    values = get_note(report.notes, "unparsed_years").values
    assert (values["record_count"], values["example"], report.coverage["year"]) == (1, "98", 2)
