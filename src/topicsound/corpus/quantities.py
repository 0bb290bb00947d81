"""Parsing of years and amounts from metadata columns."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.corpus.frames import find_column, has_value, normalize_column_name, nullify_unless
from topicsound.corpus.numbers import parse_numbers
from topicsound.diagnostics import Message
from topicsound.errors import InputError

NO_COLUMN = "none"
"""The value of a column option that selects no column."""
YEAR_COLUMNS = (
    *("year", "publication year", "pubyear", "py", "fy", "fiscal year"),
    *("date", "publication date", "start date"),
)
"""The names that take precedence, in this order, over other names that refer to a year or a date."""
CITATION_COUNT_COLUMNS = (
    *("times cited", "cited by count", "citation count", "citationcount", "cited by"),
    *("citations", "n citations", "num citations", "n citation", "tc"),
)

_YEAR_NAME_PATTERN = re.compile(r"year\b|jahr\b|\b(?:yr|fy|año|ano|anio|anno|année|annee|jaar|rok|år|yıl|год)\b|年")
_DATE_NAME_PATTERN = re.compile(
    r"\b(?:pub|start|issue)?date(?:d|time)?\b|datum\b|日期"
    r"|\b(?:published|issued|created|posted|filed|granted|awarded|submitted|released|timestamp|time|fecha|data|дата)\b"
)
_PUBLICATION_NAME_PATTERN = re.compile(r"\b(?:pub|issue|start|award|cover)")
# Dates of the database's entry, of a person or of a project's end, and quantities per year.
_UNRELATED_NAME_PATTERN = re.compile(
    r"\b(?:export|access|download|retriev|modif|updat|revis|index|crawl|scrap|amend|expir|birth|death|cit(?:ed|ation))"
    r"|\b(?:added|end|last|born|per|by|id)\b"
)
_WORD_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W\d]+")
# A year, optionally followed by the month, the day and the time without separators.
_YEAR_PATTERN = r"(?:^|\D)(1[5-9]\d\d|20\d\d)(?:[01]\d(?:[0-3]\d(?:\d{4}|\d{6})?)?)?(?:\D|$)"
_SECONDS_PER_DAY = 86_400
_SPREADSHEET_UNIX_EPOCH = 25_569  # The serial number of 1 January 1970.
_MAX_SPREADSHEET_SERIAL = 55_000
_UNIX_MILLISECONDS_RANGE = (2.1e11, 2e12)  # Lower numbers may be dates with a time, such as 201903151200.
_UNIX_SECONDS_RANGE = (2.1e8, 2e9)
_MIN_AGREEMENT = 0.8
_CURRENCY_PATTERN = r"\p{Sc}|\b[A-Z]{3}\b"
_MAX_AMOUNT = 1e100
_MAX_CITATION_COUNT = 1e7


def parse_years(column: pl.Series) -> pl.Series:
    """Extract the year of each number, date or string. The result is null where there is none from 1500 to 2099.

    A number may also be a spreadsheet's serial date, or a Unix time in seconds or milliseconds.
    """
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(column.name, [None] * len(column), pl.Int64)
    cells = column.cast(pl.String)
    distinct_cells = cells.drop_nulls().unique()  # few, so parsing each once is much faster
    texts = distinct_cells.str.strip_chars().str.normalize("NFKC")
    texts = texts.str.replace(r"^([12])[,. '’](\d{3})(?:[,.]0+)?$", "${1}${2}")  # a thousands separator, as in "2,019"
    texts = texts.str.replace(r"^([12])[,.](\d{3})0*[eE]\+?0*3$", "${1}${2}")  # an exponent, as in "2.019E+03"
    years = texts.str.extract(_YEAR_PATTERN).cast(pl.Int64, strict=False)
    years = _parse_timestamp_years(parse_numbers(texts)).fill_null(years)
    return cells.replace_strict(distinct_cells, years, default=None, return_dtype=pl.Int64)


def _parse_timestamp_years(numbers: pl.Series) -> pl.Series:
    number = pl.lit(numbers)
    seconds = (
        pl.when(number.is_between(_SPREADSHEET_UNIX_EPOCH, _MAX_SPREADSHEET_SERIAL))
        .then((number - _SPREADSHEET_UNIX_EPOCH) * _SECONDS_PER_DAY)
        .when(number.is_between(*_UNIX_SECONDS_RANGE))
        .then(number)
        .when(number.is_between(*_UNIX_MILLISECONDS_RANGE))
        .then(number / 1000)
    )
    return pl.select(pl.from_epoch(seconds.cast(pl.Int64)).dt.year().cast(pl.Int64)).to_series()


def find_year_columns(columns: Sequence[str]) -> list[str]:
    """List the columns whose names refer to the year or date of a record, in order of precedence."""
    standard_columns = [column for name in YEAR_COLUMNS if (column := find_column(columns, [name]))]
    ranks = {}
    for column in columns:
        words = normalize_column_name(_WORD_BOUNDARY_PATTERN.sub(" ", column))
        is_year = bool(_YEAR_NAME_PATTERN.search(words))
        if (is_year or _DATE_NAME_PATTERN.search(words)) and not _UNRELATED_NAME_PATTERN.search(words):
            ranks[column] = (not _PUBLICATION_NAME_PATTERN.search(words), not is_year)
    return list(dict.fromkeys([*standard_columns, *sorted(ranks, key=ranks.__getitem__)]))


def extract_years(metadata: pl.DataFrame, year_column: str | None) -> pl.Series | None:
    """Extract each record's year from `year_column`, or by default from the valid columns of `find_year_columns`.

    A column is valid if most of its values contain a year. The result is None if no default column is valid, or if
    `year_column` is `NO_COLUMN`. An invalid `year_column` raises an `InputError`.
    """
    if year_column == NO_COLUMN and NO_COLUMN not in metadata.columns:
        return None
    if not year_column:
        return _coalesce_years(metadata)
    years = parse_year_column(metadata[year_column])
    if years is None:
        message = Message(
            "Column {name!r} has no four-digit years in most cells. "
            "Set {param:year} to another column, or write the years with four digits.",
            name=year_column,
        )
        raise InputError(message, parameter="year")
    return years


def parse_year_column(column: pl.Series) -> pl.Series | None:
    """Parse the years of a column, or return None unless most of its values contain one."""
    years = parse_years(column)
    return years if 2 * years.count() > has_value(column).sum() else None


def _coalesce_years(metadata: pl.DataFrame) -> pl.Series | None:
    """Take the years of the first valid column, and fill its gaps from each later one that does not contradict it."""
    years = None
    for name in find_year_columns(metadata.columns):
        column_years = parse_year_column(metadata[name])
        if column_years is None:
            continue
        if years is None:
            years = column_years
        is_equal = years == column_years  # null unless both columns have a year
        if is_equal.sum() >= _MIN_AGREEMENT * is_equal.count():
            years = years.fill_null(column_years)
        if not years.has_nulls():
            break
    return years


def extract_citation_counts(metadata: pl.DataFrame) -> NDArray[np.float64] | None:
    """Extract each record's number of citations, with NaN where it is unknown, or return None without such a column.

    If a database's records have counts but none is 0, its blank cells are its uncited records.
    """
    name = find_column(metadata.columns, CITATION_COUNT_COLUMNS)
    if name is None:
        return None
    column = metadata[name]
    counts = parse_numbers(column, decimal_mark=".")
    other_counts = parse_numbers(column, decimal_mark=",")
    # Counts are integers, so "1.250" has a thousands separator.
    counts = nullify_unless(counts, (counts % 1 == 0) & ~(other_counts > counts).fill_null(False)).fill_null(
        nullify_unless(other_counts, other_counts % 1 == 0)
    )
    counts = nullify_unless(counts, counts.is_between(0, _MAX_CITATION_COUNT))
    is_blank = ~has_value(column)
    if 2 * counts.count() <= (~is_blank).sum():  # a list of references, for example
        return None
    databases = (
        metadata["database"] if "database" in metadata.columns else pl.lit(pl.repeat(0, len(column), eager=True))
    )
    omits_zeros = (pl.col("count").min() > 0).over(databases)
    table = pl.DataFrame({"count": counts})
    return table.select(pl.when(omits_zeros & is_blank).then(0.0).otherwise("count")).to_series().to_numpy()


def parse_amounts(column: pl.Series) -> NDArray[np.float64]:
    """Parse non-negative numbers, with NaN for blank cells.

    Strings may have a currency, thousands separators and either decimal mark, if the column uses them consistently.
    """
    if column.dtype.is_nested():
        raise InputError(f"Column {column.name!r} contains lists. Select a column with one number per record.")
    if not column.dtype.is_numeric():
        column = _parse_amount_strings(column.cast(pl.String).str.normalize("NFKC"))
    amounts = column.cast(pl.Float64).to_numpy()
    if invalid_amounts := amounts[(amounts < 0) | (amounts > _MAX_AMOUNT)].tolist():
        raise InputError(
            f"Column {column.name!r} has the value {invalid_amounts[0]:g}. A weight must be finite and not negative."
        )
    return amounts


def _parse_amount_strings(column: pl.Series) -> pl.Series:
    """Parse strings with the decimal mark that is valid for all of them. The point takes precedence."""
    texts = nullify_unless(column, has_value(column) & (column.str.strip_chars() != "-"))
    number_texts = texts.str.replace_all(_CURRENCY_PATTERN, "")
    parses = [parse_numbers(number_texts, decimal_mark="."), parse_numbers(number_texts, decimal_mark=",")]
    valid_parses = [numbers for numbers in parses if numbers.count() == texts.count()]
    if not valid_parses:
        best_parse = max(parses, key=pl.Series.count)
        invalid_text = texts.filter(best_parse.is_null()).drop_nulls()[0]
        raise InputError(
            f"Column {column.name!r} has {invalid_text[:40]!r}, which is not a number in the format of its other "
            "values. Correct the value, or select another column."
        )
    currencies = texts.str.extract(f"({_CURRENCY_PATTERN})").drop_nulls().unique().sort()
    if len(currencies) > 1:
        raise InputError(
            f"Column {column.name!r} mixes currencies ({', '.join(currencies[:4])}). Convert them to one currency."
        )
    # Only the ratios between weights matter, so two valid parses are equivalent if they differ by a constant factor.
    numbers = valid_parses[0]
    alternative_numbers = valid_parses[-1]
    if (numbers / alternative_numbers).fill_nan(None).log10().round().drop_nulls().n_unique() > 1:
        ambiguous_text = texts.filter(numbers != alternative_numbers)[0]
        raise InputError(
            f"Column {column.name!r} has {ambiguous_text!r}, which may contain a decimal mark or a thousands mark. "
            "Save the numbers without thousands separators."
        )
    return numbers
