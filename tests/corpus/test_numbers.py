import polars as pl
import pytest

from topicsound.corpus.numbers import parse_numbers


def test_parse_numbers_accepts_either_decimal_mark():
    numbers = parse_numbers(pl.Series("weight", [" 0.5 ", "1,250", "-2,5e-1", "1,250.5", "many", "", None]))
    assert (numbers.name, numbers.dtype) == ("weight", pl.Float64)
    assert numbers.to_list() == [0.5, 1.25, -0.25, None, None, None, None]


@pytest.mark.parametrize(
    ("decimal_mark", "expected"),
    [(".", [1250, 1250.5, None, 1234567, None, 1250]), (",", [1.25, None, 1250.5, None, 1.5, 1250])],
)
def test_parse_numbers_removes_thousands_separators(decimal_mark, expected):
    column = pl.Series("amount", ["1,250", "1,250.5", "1.250,5", "12,34,567", "1,5", "1 250"])
    numbers = parse_numbers(column, decimal_mark=decimal_mark)
    assert (numbers.name, numbers.to_list()) == ("amount", expected)


@pytest.mark.parametrize(("cells", "expected"), [([3, None], [3.0, None]), ([[1], [2]], [None, None])])
def test_parse_numbers_converts_numeric_and_nested_columns(cells, expected):
    numbers = parse_numbers(pl.Series(cells))
    assert (numbers.dtype, numbers.to_list()) == (pl.Float64, expected)
