"""Parsing a column of numbers that are written with either decimal mark."""

from typing import Literal

import polars as pl

from topicsound.corpus.frames import nullify_unless

DecimalMark = Literal[".", ","]
ZERO_FRACTION_PATTERN = r"^\s*(-?\d+)[.,]0{1,2}\s*$"
"""An integer that is written as a decimal number. The group is the integer. "1.000" may be one thousand."""


def parse_numbers(column: pl.Series, *, decimal_mark: DecimalMark | None = None) -> pl.Series:
    """Convert a column to Float64, with null for each cell that is not a finite number. Numeric columns are only cast.

    Without `decimal_mark`, both the point and the comma are decimal marks and there are no thousands separators, so
    "1,250" is 1.25. With it, the other mark, spaces and apostrophes are thousands separators.
    """
    if column.dtype.is_numeric():
        return column.cast(pl.Float64)
    if column.dtype.is_nested():
        return pl.repeat(None, len(column), dtype=pl.Float64, eager=True).alias(column.name)
    texts = column.cast(pl.String)
    if decimal_mark is None:
        numbers = texts.str.strip_chars().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    else:
        numbers = _parse_grouped_numbers(texts, decimal_mark)
    return nullify_unless(numbers, numbers.is_finite())


def strip_zero_fractions(texts: pl.Series) -> pl.Series:
    """Convert "11.0" to "11". pandas writes integers in that form if their column has a missing value.

    If another value has a non-zero fraction, as among the section numbers "1.0" and "1.1", all are unchanged.
    """
    if texts.str.contains(r"^\s*-?\d+\.0*[1-9]\d*\s*$").any():
        return texts
    return texts.str.replace(ZERO_FRACTION_PATTERN, "${1}")


def _parse_grouped_numbers(texts: pl.Series, decimal_mark: DecimalMark) -> pl.Series:
    """Parse numbers whose digits may be grouped. Inner groups of two digits are valid, as in the Indian "12,34,567"."""
    separator = "," if decimal_mark == "." else "."
    grouped_integer = rf"[1-9]\d{{0,2}}(?:[{separator}]\d{{2,3}})*[{separator}]\d{{3}}"
    number_pattern = rf"^[-+]?(?:{grouped_integer}|\d*)(?:[{decimal_mark}]\d*)?(?:[eE][-+]?\d+)?$"
    texts = texts.str.replace_all(r"[\s'’]", "")
    ungrouped = texts.str.replace_all(separator, "", literal=True).str.replace(decimal_mark, ".", literal=True)
    numbers = ungrouped.cast(pl.Float64, strict=False)
    return nullify_unless(numbers, texts.str.contains(number_pattern))
