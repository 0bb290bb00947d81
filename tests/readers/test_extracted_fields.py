"""Institutions, funders, citation counts and document types."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topicsound.options import SourceOptions
from topicsound.readers import organizations
from topicsound.readers.name_variants import merge_name_variants
from topicsound.readers.read import read_records

SCOPUS = {"EID": "2-s2.0-1", "Title": "Tides", "Abstract": "Tides erode the cliffs."}
WOS = {"UT": "WOS:1", "TI": "Dunes", "AB": "Winds move the dunes."}
OPENALEX = {"id": "W1", "display_name": "Reefs", "publication_year": 2020, "abstract": "Reefs shelter fish."}
NIH = {"Application ID": "1", "Project Title": "Sleep", "Project Abstract": "Sleep repairs muscles."}


def read_metadata(*sources):
    return read_records(list(sources), SourceOptions()).metadata


def build_table(record, **columns):
    return pl.DataFrame([record | columns])


def merge(*name_lists):
    return merge_name_variants(pl.Series(name_lists, dtype=pl.List(pl.String))).to_list()


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("Tide Fund [12-34; 56]; Reef Trust [A [b] 7]", ["Tide Fund", "Reef Trust"]),
        ("Tide Fund, TF, (82373, 12/7); Tide Fund, TF; (S2024105)", ["Tide Fund"]),
        ("Tide FundTide Fund,\xa0TF,\xa0AB/1398/2018; 001, 3143/2018-0", ["Tide Fund"]),
        ("TF [1] Funding Source: Reef Trust; Tide Fund (TF) under its Coasts scheme", ["Tide Fund"]),
        ("This work was supported by the Tide Fund grant no. 12", ["Tide Fund"]),
        ("Tide Fund (grant numbers: 1234, 5678); Reef Trust RT-2019-1015", ["Tide Fund", "Reef Trust"]),
        ("Horizon 2020 Programme, H2020, (8712); 973 Program", ["Horizon 2020 Programme", "973 Program"]),
        (
            "Ministry of Tides, Dunes and Reefs; Sand &amp; Sea Fund",
            ["Ministry of Tides, Dunes and Reefs", "Sand & Sea Fund"],
        ),
        ("(12345); n/a", None),
    ],
)
def test_funders_have_no_grant_numbers(statement, expected):
    metadata = read_metadata(build_table(WOS, FU=statement))
    assert metadata.to_dicts()[0].get("funders") == expected
    assert metadata["FU"][0] == statement


@pytest.mark.parametrize(
    ("addresses", "expected"),
    [
        ("Department of Tides, Faculty of Science, University of Ys, Ys, 1234, France", ["University of Ys"]),
        (
            "University of Ys, School of Tides, Ys, France; Reef Museum, Tema, Ghana",
            ["University of Ys", "Reef Museum"],
        ),
        ("Institute of Tides, Lyonesse Academy of Sciences, Ys, France", ["Lyonesse Academy of Sciences"]),
        ("Tide Institute, 4 University Avenue, Ys, France. Electronic address: a@example.org.", ["Tide Institute"]),
        ("Ys University Hospital, Ys University School of Medicine, Ys, France", ["Ys University"]),
        ("Dune Works Co., Ltd., Ys, France", ["Dune Works Co. Ltd"]),
        ("Tide Unit, University of California, Davis, CA, USA", ["University of California Davis"]),
        ("(Ames A.; Bell B.) Division of Tides, Ys Hospital, Ys, France.", ["Ys Hospital"]),
        ("Department of Tides, Ys, France; Ys, France", None),
    ],
)
def test_institutions_have_no_departments_or_addresses(addresses, expected):
    assert organizations.extract_institutions(pl.Series([addresses])).to_list() == [expected]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (WOS | {"C1": "[Ames, A; Bell, B] Univ Ys, Dept Tides, Ys, France"}, {"institutions": ["Univ Ys"]}),
        (WOS | {"C1": "Univ Ys, Ys, France", "C3": "Ys University; CNRS"}, {"institutions": ["Ys University", "CNRS"]}),
        (
            {
                "Unique-ID": "1",
                "bibtex key": "a",
                "Affiliation": "Ames, A. B.; Bell, B., Univ Ys, Ys, France. Cole, C., CNRS, Ys, France.",
            },
            {"institutions": ["Univ Ys", "CNRS"]},
        ),
        (
            {
                "PMID": "1",
                "AB": "Tides",
                "GR": "R01 AB/12/AB/Tide Fund/France; Reef Trust/",
                "PT": "Journal Article; Review",
            },
            {"funders": ["Tide Fund", "Reef Trust"], "document_type": "Review"},
        ),
        (
            OPENALEX
            | {
                "authorships": [{"institutions": [{"display_name": "Ys Museum"}]}],
                "funders": [{"display_name": "Tide Fund"}],
            },
            {"institutions": ["Ys Museum"], "funders": ["Tide Fund"]},
        ),
        (
            OPENALEX | {"authorships.institutions": """{'display_name': "King's Lab"}|{'display_name': 'Ys Museum'}"""},
            {"institutions": ["King's Lab", "Ys Museum"]},
        ),
        (
            {
                "Publication ID": "pub.1",
                "Title": "Tides",
                "Authors Affiliations": "Ames (Al) (Ys Lab (France); CNRS); Bell (Dept Tides, Ys Museum, Ys)",
            },
            {"institutions": ["Ys Lab (France)", "CNRS", "Ys Museum"]},
        ),
        (
            NIH | {"FUNDING_ICs": "NCI:100\\NIA:5\\", "ORG_NAME": "YS, INC."},
            {"funders": ["NCI", "NIA"], "institutions": ["YS, INC"]},
        ),
        (
            {"AwardNumber": "1", "Title": "Tides", "Organization": "Ys College, North"},
            {"institutions": ["Ys College, North"], "funders": ["National Science Foundation"]},
        ),
        (
            {
                "TY": "JOUR",
                "M3": "Review",
                "N1": "Export Date: 1 May 2024; Cited By: 12; Funding details: Tide Fund, TF, 12345",
            },
            {"times_cited": "12", "document_type": "Review", "funders": ["Tide Fund"]},
        ),
        (
            {"TY": "JOUR", "M3": "10.1000/1", "N1": "Times Cited in Web of Science Core Collection: 7"},
            {"times_cited": "7", "document_type": "JOUR"},
        ),
        (
            {"bibtex key": "a", "note": "Cited by: 3; All Open Access", "type": "Article"},
            {"times_cited": "3", "document_type": "Article"},
        ),
        ({"paperId": "a", "publicationTypes": ["JournalArticle", "Conference"]}, {"document_type": "Conference"}),
        ({"paperAbstract": "Tides", "inCitations": ["a", "b"]}, {"times_cited": "2"}),
    ],
)
def test_database_columns_become_standard_fields(record, expected):
    fields = read_metadata(pl.DataFrame([record])).to_dicts()[0]
    assert {name: fields.get(name) for name in expected} == expected


def test_blank_citation_count_is_zero_only_where_the_database_omits_zeros():
    with_counts = pl.concat([build_table(SCOPUS, **{"Cited by": count}) for count in ("4", "")])
    metadata = read_metadata(with_counts, build_table(SCOPUS), build_table(WOS, TC=""))
    assert metadata["times_cited"].to_list() == ["4", "0", None, None]


def test_variants_merge_across_databases():
    metadata = read_metadata(
        build_table(SCOPUS, **{"Funding Details": "National Tide Centre, NTC, (1234); National Tide Centre, NTC"}),
        build_table(WOS, FU="NATL TIDE CTR [5]; NTC [6]"),
        build_table(NIH, **{"Funding IC(s)": "NTC", "Total Cost IC": "10"}),
    )
    assert metadata["funders"].to_list() == [["National Tide Centre"]] * 3


def test_added_column_is_unchanged():
    metadata = read_metadata(build_table(WOS, FU="Tide Fund [1]; TIDE FUND", Funders=["Mine (MN)"]))
    assert metadata.select("Funders", "funders (Web of Science)").row(0) == (["Mine (MN)"], ["Tide Fund"])


@pytest.mark.parametrize(
    "names",
    [
        ["University of Ys", "Ys University"],
        ["Tide Foundation", "Tide Foundation of Ghana"],
        ["UNIVERSITY OF YS, NORTH", "UNIVERSITY OF YS, SOUTH"],
        ["Dune Works (Ghana)", "Dune Works (France)"],
        ["海洋基金", "沙丘基金", "The", "For"],
    ],
)
def test_distinct_names_do_not_merge(names):
    assert merge(names) == [names]


def test_ambiguous_or_unrelated_acronym_does_not_merge():
    assert merge(["Tide Fund (TF)"], ["Tree Forum (TF)"], ["TF"])[2] == ["TF"]
    assert merge(["Reef Council (UK)"], ["UK"]) == [["Reef Council"], ["UK"]]


NAMES = ("Tide Fund", "Reef & Dune Trust", "Société des Marées")
SPELLINGS = (str, str.upper, str.lower, "The {}".format, "{} (XYZ)".format, lambda name: name.replace(" ", "-"))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.tuples(st.sampled_from(NAMES), st.sampled_from(SPELLINGS)), min_size=1), min_size=1))
def test_each_name_counts_once_per_record_in_any_record_order(records):
    name_lists = [[spell(name) for name, spell in record] for record in records]
    merged = merge(*name_lists)
    labels = {}
    for record, merged_names in zip(records, merged, strict=True):
        for name, label in zip(dict(record), merged_names, strict=True):
            assert labels.setdefault(name, label) == label
    assert merge(*name_lists[::-1]) == merged[::-1]
