"""Lookup of a formula's columns in the records' metadata, and their conversion to numbers."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from topicsound.analysis.facets import check_single_currency
from topicsound.analysis.weighted_means import Array
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.frames import find_column, has_value, normalize_column_name
from topicsound.corpus.quantities import NO_COLUMN, extract_years, find_year_columns, parse_amounts, parse_year_column
from topicsound.errors import InputError

_NUMBER_PATTERN = r"^[\s\p{Sc}+\-−]*(?:[A-Z]{3} )?[0-9.,][0-9.,'’\s]*(?:[eE][-+]?[0-9]+)?\s*(?:\p{Sc}|[A-Z]{3})?\s*$"
_SIGN_PATTERN = r"^([\s\p{Sc}]*)[-−](\s*\S)"


@dataclass(frozen=True)
class RecordColumns:
    """The metadata of the documents and their copies. `year_column` is the report's option ``year``."""

    corpus: Corpus
    metadata: pl.DataFrame
    year_column: str | None

    def get_column(self, name: str, parameter: str) -> pl.Series:
        """Find a column by its name, its name in the export, or its singular or plural. "year" may be any date."""
        key = normalize_column_name(name)
        inflections = [name, f"{key}s", f"{key}es", key.removesuffix("s"), f"{key[:-1]}ies", f"{key[:-3]}y"]
        known_name = find_column([*self.metadata.columns, *self.corpus.account.renamed], inflections)
        if known_name is None and key == "year":
            years = extract_years(self.metadata, None if self.year_column == NO_COLUMN else self.year_column)
            if years is not None:
                return years
        return self.metadata[self.corpus.resolve_column(known_name or name, parameter)]

    def parse_numbers(self, column: pl.Series) -> Array | None:
        """Convert numbers, amounts and dates to floats, with NaN where missing. Return None for any other column."""
        if column.dtype.is_nested():
            return None
        if column.dtype.is_numeric():
            numbers = column
        elif (years := parse_dates(column)) is not None:
            numbers = years
        else:
            texts = column.cast(pl.String)
            if 2 * texts.str.contains(_NUMBER_PATTERN).sum() <= has_value(texts).sum():
                return None
            numbers = pl.Series(_parse_signed_amounts(texts))
        values = numbers.cast(pl.Float64).to_numpy()
        check_single_currency(self.metadata.filter(np.isfinite(values)), column.name, "formula")
        return values


def parse_dates(column: pl.Series) -> pl.Series | None:
    """Return the years of a column that has the type or the name of a date, or else None."""
    return parse_year_column(column) if column.dtype.is_temporal() or find_year_columns([column.name]) else None


def _parse_signed_amounts(texts: pl.Series) -> Array:
    try:
        amounts = parse_amounts(texts.str.replace(_SIGN_PATTERN, "${1}${2}"))
    except InputError as error:
        raise InputError(f"{error} To treat its values as categories, put it in C().", parameter="formula") from None
    return np.where(texts.str.contains(_SIGN_PATTERN).fill_null(False), -amounts, amounts)
