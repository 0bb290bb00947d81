"""Countries, funders and the other standard fields."""

from collections import Counter

import polars as pl
import pytest
from exports import get_note
from hypothesis import given
from hypothesis import strategies as st

import topicsound as ts
from topicsound.analysis.facets import build_facets
from topicsound.options import ReportOptions
from topicsound.readers.columns import nullify_placeholders
from topicsound.readers.countries import extract_countries, normalize_countries

TEXTS = ["Bronze axes from graves near the river", "Galaxies and their spiral arms in dust", "Tumour cells of the lung"]
SCOPUS_RECORD = {"EID": ["2-s2.0-1"], "Title": ["One"], "Abstract": TEXTS[:1], "Affiliations": ["Univ, Oslo, Norway"]}


@pytest.mark.parametrize(
    ("addresses", "countries"),
    [
        ("Koç University, Istanbul, 34450, Turkey; Institute of Art, Warsaw, Poland", ["Türkiye", "Poland"]),
        ("Univ A, Leeds, England; Univ B, Perth, Scotland; Univ C, Perth, Australia", ["United Kingdom", "Australia"]),
        (
            "[Li, Jordan; Wu, Chad] Univ A, Xian, Peoples R China; [Ek, B] Lab, Athens, GA 30602 USA",
            ["China", "United States"],
        ),
        (
            "Ek, Jordan; Wu, B., Univ A, Seoul, South Korea. Ng, C, Univ B, Davis, CA 95616.",
            ["South Korea", "United States"],
        ),
        ("Univ A, Tbilisi, Georgia; Timber Labs Inc.", ["Georgia"]),
        ("Lab, Oslo 0316 Norway; Lab, 28040 Madrid (Spain)", ["Norway", "Spain"]),
        ("Lab, Delft, The Netherlands; Lab, Seoul, Republic of Korea", ["Netherlands", "South Korea"]),
        ("Lab, Xian, P.R. China. Lab, Leeds, U.K. Lab, Davis, U.S.A.", ["China", "United Kingdom", "United States"]),
        ("Lab, Baltimore, MD, US", ["United States"]),
        ("Lab, Atlanta, Georgia; Lab, Rome, Georgia 30161; Lab, Taos, New Mexico", ["United States"]),
        ("Lab, Sydney, New South Wales; Lab, Hohhot, Inner Mongolia", None),
        ("Conservation Department, Rijksmuseum; Lab, Davis, CA", None),
        (None, None),
    ],
)
def test_extract_countries_takes_end_of_each_address(addresses, countries):
    assert extract_countries(pl.Series([addresses], dtype=pl.String)).to_list() == [countries]


def test_normalize_countries_merges_codes_and_names():
    countries = pl.Series([["GB", "United Kingdom", "NA"], ["RUSSIAN FEDERATION", "Russia", "Atlantis"]])
    expected = [["United Kingdom", "Namibia"], ["Russian Federation", "Atlantis"]]
    assert normalize_countries(countries).to_list() == expected


@pytest.mark.parametrize("padding_width", [0, 5, 50, 98, 500])
def test_nullify_placeholders_ignores_padding(padding_width):
    padding = " " * padding_width
    texts = [f"{padding}{TEXTS[0]}", f"n/a{padding} {TEXTS[0]}"]
    cells = pl.Series([*texts, f"{padding}[No abstract available]{padding}", padding, None])
    assert nullify_placeholders(cells).to_list() == [*texts, None, None, None]


def test_read_maps_two_databases_to_same_fields():
    scopus_record = SCOPUS_RECORD | {"Cited by": [4], "Document Type": ["Article"]}
    wos_record = {"UT": ["WOS:2"], "TI": ["Two"], "AB": TEXTS[1:2], "C1": ["Univ, Bath, England."]}
    corpus = ts.read([scopus_record, wos_record | {"TC": [7], "DT": ["Review"]}])
    columns = [corpus.resolve_column(name, "group") for name in ("country", "Cited by", "Document type")]
    assert corpus.metadata.select(columns).rows() == [(["Norway"], "4", "Article"), (["United Kingdom"], "7", "Review")]


def test_user_column_keeps_name_of_standard_field():
    corpus = ts.read(SCOPUS_RECORD | {"Country": ["Peru"], "Source": ["Scopus"], "Source title": ["Antiquity"]})
    columns = [corpus.resolve_column(name, "group") for name in ("country", "country (Scopus)", "source")]
    assert corpus.metadata.select(columns).rows() == [("Peru", ["Norway"], "Antiquity")]
    assert get_note(corpus.account.notes, "field_renamed").values == {"field": "country", "name": "country (Scopus)"}


def test_user_column_is_not_marked_as_derived():
    grant = {"Application ID": ["1"], "Project Title": ["One"], "Project Abstract": TEXTS[:1], "Project Terms": ["Axe"]}
    corpus = ts.read(grant | {"Keywords": ["Metal"]})
    assert corpus.metadata[corpus.resolve_column("keywords", "reference")].to_list() == ["Metal"]
    assert list(corpus.account.derived) == [corpus.resolve_column("Project Terms", "reference")] == ["keywords (NIH)"]


@given(
    amounts=st.dictionaries(
        st.tuples(st.integers(0, 2), st.sampled_from(["NCI", "OD", "NIA"])), st.integers(10**3, 10**7), min_size=1
    ),
    copy_count=st.integers(1, 2),
)
def test_aggregate_funders_preserves_each_funders_total(amounts, copy_count):
    rows = [
        (str(grant), f"Grant {grant}", TEXTS[grant], funder, f"${amount:,}")
        for (grant, funder), amount in amounts.items()
    ]
    columns = ["Application ID", "Project Title", "Project Abstract", "Funding IC(s)", "Total Cost IC"]
    corpus = ts.read(pl.DataFrame(rows * copy_count, columns, orient="row"), min_words=1)
    (facet,) = build_facets(corpus, ReportOptions(group=["Funding IC(s)"], weight="Total Cost IC"))
    expected_totals = Counter()
    for (_, funder), amount in amounts.items():
        expected_totals[funder] += amount
    assert dict(zip(facet.labels, facet.weights.sum(axis=1), strict=True)) == pytest.approx(dict(expected_totals))
    assert not any("Cost IC" in note or "Funding IC" in note for note in corpus.account.notes)


def test_aggregate_funders_keeps_invalid_amount():
    grant = {"Application ID": [1, 1], "Project Title": ["A", "A"], "Project Abstract": TEXTS[:1] * 2}
    corpus = ts.read(grant | {"Funding IC（s）": ["NCI", "OD"], "Total Cost IC": ["500", "#REF!"]})
    with pytest.raises(ts.InputError, match="'500; #REF!'"):
        build_facets(corpus, ReportOptions(weight="Total Cost IC"))


def test_read_counts_substituted_abstracts():
    grants = {"Application ID": [1, 2, 3], "Project Title": [*"abc"], "Project Abstract": [TEXTS[0], "n/a", None]}
    notes = ts.read(grants | {"Public Health Relevance": TEXTS}).account.notes
    assert get_note(notes, "abstract_substituted").values == {"record_count": 2, "column": "Public Health Relevance"}


@pytest.mark.parametrize(
    ("columns", "date_column"),
    [
        ({"text": TEXTS, "Date": ["10/1/11", "1-Oct-12", None]}, "Date"),
        ({"id": [1], "acronym": ["A"], "objective": TEXTS[:1], "startDate": ["10/1/11"]}, "startDate"),
    ],
)
def test_read_warns_about_two_digit_years(columns, date_column):
    note = get_note(ts.read(columns).account.notes, "unparsed_years")
    assert (note.values["column"], note.values["example"]) == (date_column, "10/1/11")


def test_read_names_columns_in_which_duplicates_differ():
    notes = ts.read({"id": [1, 1], "text": TEXTS[:1] * 2, "partner": ["FR", "DE"], "cost": [5, None]}).account.notes
    (note,) = (note for note in notes if "partner" in note)
    assert "cost" not in note


def test_read_names_stop_words_that_occur_in_no_text():
    notes = ts.read({"text": TEXTS}, stop_words=["galaxy", "bronse", "tumour_cell"]).account.notes
    (note,) = (note for note in notes if "bronse" in note)
    assert "galaxy" not in note
    assert "tumour" not in note


def test_read_removes_typeface_tags_from_titles():
    corpus = ts.read({"title": ["<i>Pinus</i> and CO<inf>2</inf> where p<q"], "abstract": TEXTS[:1]})
    assert corpus.titles == ["Pinus and CO2 where p<q"]


@pytest.mark.parametrize(
    "columns",
    [
        {"authorships.countries": ["None|NO||nan"]},
        {"authorships.countries": ["https://openalex.org/countries/NO"]},
        {"authorships": [[{"institutions": [{"country_code": "NO"}]}]]},
    ],
)
def test_read_normalizes_openalex_countries(columns):
    corpus = ts.read({"id": ["W1"], "referenced_works": ["W2"], "abstract": TEXTS[:1]} | columns)
    assert corpus.metadata["country"].to_list() == [["Norway"]]
