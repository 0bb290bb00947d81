"""Conditions on a metadata column, such as ``year < 2000`` or ``document_type = Editorial``."""

import operator
import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.frames import has_value
from topicsound.corpus.items import explode_items
from topicsound.corpus.numbers import parse_numbers
from topicsound.corpus.quantities import find_year_columns, parse_years
from topicsound.errors import InputError
from topicsound.text.words import fold_text

_CONDITION_PATTERN = re.compile(r"([^<>=!~]+)(<=|>=|!=|==|<|>|=|~)(.*)", re.DOTALL)
_ORDER_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MAX_QUOTED_LENGTH = 80
_TITLE_COLUMN = "title"


def match_records(corpus: Corpus, condition: str, parameter: str) -> NDArray[np.bool_]:
    """Evaluate a condition for each record of `Corpus.with_copies`. A blank cell satisfies only ``COLUMN =``."""
    quoted = repr(condition[:_MAX_QUOTED_LENGTH])
    if not (match := _CONDITION_PATTERN.fullmatch(condition)):
        message = (
            f"The condition {quoted} has no operator; expected COLUMN = VALUE, or one of != < <= > >= ~ (contains)."
        )
        raise InputError(message, parameter=parameter)
    name, symbol, value = (part.strip().strip("\"'`") for part in match.groups())
    column = _get_column(corpus, name, parameter)
    is_year = bool(find_year_columns([column.name]))
    if symbol in _ORDER_OPERATORS:
        threshold = parse_numbers(pl.Series([value]), decimal_mark=".")[0]
        numbers = parse_years(column) if is_year else _parse_number_column(column)
        if threshold is None or not numbers.count():
            raise InputError(
                f"The condition {quoted} must compare a column of numbers or years with one number. "
                "Conditions cannot be combined; each excludes its own records."
            )
        return _ORDER_OPERATORS[symbol](numbers, threshold).fill_null(False).to_numpy()

    items = explode_items(column)
    is_filled = np.isin(np.arange(len(column)), items["doc"].to_numpy())
    if not value:
        return is_filled if symbol == "!=" else ~is_filled
    key = fold_text(pl.Series([" ".join(value.split())]))[0]
    is_match = items["item"].str.contains(key, literal=True) if symbol == "~" else items["item"] == key
    matches = np.isin(np.arange(len(column)), items["doc"].filter(is_match).to_numpy())
    if column.dtype == pl.String:  # a value may contain the delimiter of items
        cells = fold_text(column.str.strip_chars())
        matches |= (
            (cells.str.contains(key, literal=True) if symbol == "~" else cells == key).fill_null(False).to_numpy()
        )
    if is_year and value.isdecimal():
        matches |= (parse_years(column).cast(pl.String) == value).fill_null(False).to_numpy()
    return is_filled & ~matches if symbol == "!=" else matches


def _get_column(corpus: Corpus, name: str, parameter: str) -> pl.Series:
    _, document_indices, metadata = corpus.with_copies()
    if name.casefold() == _TITLE_COLUMN and _TITLE_COLUMN not in metadata.columns:
        return pl.Series(_TITLE_COLUMN, corpus.titles, pl.String).gather(document_indices)
    return metadata[corpus.resolve_column(name, parameter)]


def _parse_number_column(column: pl.Series) -> pl.Series:
    """Parse the numbers with the decimal mark that is valid for all of them. The point takes precedence."""
    parses = [parse_numbers(column, decimal_mark="."), parse_numbers(column, decimal_mark=",")]
    numbers = max(parses, key=pl.Series.count)
    if numbers.count() and len(invalid_cells := column.filter(has_value(column) & numbers.is_null())):
        cell = str(invalid_cells[0])[:_MAX_QUOTED_LENGTH]
        raise InputError(f"Column {column.name!r} has {cell!r}, which is not a number. Compare it with = or ~ instead.")
    return numbers
