"""Detection and parsing of years."""

import polars as pl
import pytest

from topicsound.corpus.quantities import extract_years, parse_years


@pytest.mark.parametrize(
    "name", ["Published Year", "awardYear", "StartDate", "pub_date", "Year of publication", "issued", "Año", "Год"]
)
def test_extract_years_finds_column_by_words_of_its_name(name):
    metadata = pl.DataFrame({"Date Added": ["2026-01-01"], "pages": ["1999"], name: ["2014-05-06"]})
    assert extract_years(metadata, None).to_list() == [2014]


@pytest.mark.parametrize("name", ["Date of Export", "EndDate", "Last Updated Date", "Birth year", "candidate", "pages"])
def test_extract_years_ignores_unrelated_column(name):
    assert extract_years(pl.DataFrame({name: ["2014"]}), None) is None


@pytest.mark.parametrize(
    ("dates", "expected"),
    [([None, "3/4/2012"], [2010, 2012]), (["1/2/2010", "3/4/2012"], [2010, 2012]), (["2024", "2024"], [2010, None])],
    ids=["disjoint", "consistent", "contradictory"],
)
def test_extract_years_fills_gaps_from_consistent_column(dates, expected):
    assert extract_years(pl.DataFrame({"date": dates, "year": [2010, None]}), None).to_list() == expected


@pytest.mark.parametrize(
    "text",
    ["2,016.00", "2.016E+03", "42500", "1462924800", "1462924800000", "20160511093000", "201605110930", "FY2016"],
)
def test_parse_years_reads_serial_dates_and_timestamps(text):
    assert parse_years(pl.Series([text])).to_list() == [2016]
