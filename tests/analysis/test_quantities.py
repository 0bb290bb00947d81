"""Parsing of the years and the weights by which trends group the records."""

import datetime

import numpy as np
import polars as pl
import pytest

import topicsound as ts
from topicsound.corpus.quantities import parse_amounts, parse_years


def test_parse_years_accepts_common_formats():
    texts = ["2019", "2019.0", "3/1/2019", "1 March 2019", "2019-03-01T10:00", "20190301", "FY2019", "2,019", " 2019 "]
    assert parse_years(pl.Series(texts)).to_list() == [2019] * len(texts)
    assert parse_years(pl.Series([datetime.date(2019, 3, 1), None])).to_list() == [2019, None]


def test_parse_years_returns_null_without_plausible_year():
    assert parse_years(pl.Series(["9999", "3/1/19", "123456", ""])).count() == 0


@pytest.mark.parametrize(
    "texts",
    [
        ["1234567.5", "950", ""],
        ["$1,234,567.50", "$950", "n/a"],
        ["1.234.567,50 €", "950 €", "-"],
        ["1 234 567,5", "950", None],
        ["INR 12,34,567.5", "9.5e2", " "],
    ],
)
def test_parse_amounts_accepts_locale_formats(texts):
    assert parse_amounts(pl.Series(texts)) == pytest.approx([1234567.5, 950, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("texts", "pattern"),
    [
        (["1,234", "950"], "'1,234'.*thousands mark"),
        (["$1", "€2"], "mixes currencies"),
        (["1", "lots"], "'lots'"),
        (["-5"], "-5.*negative"),
        (["MIA", "NEW WAYS"], "not a number"),  # three capitals alone are not a currency code
    ],
)
def test_parse_amounts_rejects_ambiguous_or_invalid_values(texts, pattern):
    with pytest.raises(ts.InputError, match=pattern):
        parse_amounts(pl.Series(texts))
