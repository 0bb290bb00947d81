"""Conversion of tables to Polars frames, and lookup of their columns by name."""

import json
import math
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.diagnostics import Message
from topicsound.errors import InputError

WEIGHTED_ITEMS_DTYPE = pl.List(pl.Struct({"item": pl.String, "weight": pl.Float64}))
"""The data type of a column in which each cell is a list of weighted items."""

_MISSING_VALUE_PATTERN = r"^\s*(?:\[\s*\]|(?i:#?n/a|nan|null)|NA|na|<NA>)?\s*$"
_CODE_PATTERN = r"^\s*[A-Z]{2,5}\s*$"
_BOOLEAN_WORDS = ("YES", "TRUE", "FALSE")
_MAX_LISTED_COLUMNS = 80
_MAX_LISTED_NAME_CHARS = 40
_FLOAT64_INTEGER_LIMIT = 2**53
_INT64_LIMIT = 2**63


def normalize_column_name(name: str) -> str:
    """Normalise a name, so that letter case, Unicode form, underscores and spacing do not affect comparisons."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").split()).casefold()


def find_column(columns: Sequence[str], names: Iterable[str]) -> str | None:
    """Find the column that matches the earliest of `names`, exactly or after normalisation, or return None."""
    column_by_key = {normalize_column_name(column): column for column in reversed(columns)}
    for name in names:
        if name in columns:
            return name
        if (key := normalize_column_name(name)) in column_by_key:
            return column_by_key[key]
    return None


def require_column(columns: Sequence[str], name: str, parameter: str | None, source: str) -> str:
    """Find the column that matches `name`, or raise an `InputError` that lists the available columns.

    `parameter` is the Python parameter that supplied `name`, or None if a file format prescribes the column.
    `source` names the table in the message.
    """
    if (column := find_column(columns, [name])) is not None:
        return column
    message = Message(
        "{source} has no column {name!r}{purpose}. Its columns are: {columns}.",
        source=source,
        name=name,
        purpose=Message(" for {param:{parameter}}", parameter=parameter) if parameter else "",
        columns=format_column_list(columns),
    )
    raise InputError(message, parameter=parameter)


def format_column_list(columns: Sequence[str]) -> str:
    """Format column names for a message, truncating long names and long lists."""
    names = [name[:_MAX_LISTED_NAME_CHARS] for name in columns[:_MAX_LISTED_COLUMNS]]
    if len(columns) > _MAX_LISTED_COLUMNS:
        names.append("...")
    return ", ".join(names) or "(none)"


def deduplicate_names(names: Iterable[str]) -> list[str]:
    """Make names unique by appending " (2)", " (3)" and so on to repetitions. Suffixes that are in use are skipped."""
    original_names = list(names)
    reserved_names = set(original_names)
    last_suffixes: dict[str, int] = {}
    unique_names = []
    for name in original_names:
        suffix = last_suffixes.get(name, 0) + 1
        while suffix > 1 and f"{name} ({suffix})" in reserved_names:
            suffix += 1
        last_suffixes[name] = suffix
        unique_names.append(name if suffix == 1 else f"{name} ({suffix})")
    return unique_names


def has_value(column: pl.Series) -> pl.Series:
    """Return whether each cell is not null, blank, an empty list or a missing-value marker such as "N/A"."""
    if isinstance(column.dtype, pl.List):
        return column.list.len().fill_null(0) > 0
    if column.dtype == pl.String:
        is_present = ~column.fill_null("").str.contains(_MISSING_VALUE_PATTERN)
        is_na = column.eq_missing("NA")
        return is_present | is_na if is_na.any() and _contains_codes(column.filter(is_present)) else is_present
    return (column.fill_nan(None) if column.dtype.is_float() else column).is_not_null()


def _contains_codes(values: pl.Series) -> bool:
    """Return whether half of `values` are codes such as "EU", among which "NA" is North America or Namibia."""
    return (
        2 * values.str.contains(_CODE_PATTERN).sum() >= max(1, len(values)) and not values.is_in(_BOOLEAN_WORDS).any()
    )


def nullify_unless(column: pl.Series, condition: pl.Series) -> pl.Series:
    """Replace each cell by null unless `condition` is True for it."""
    return pl.select(pl.when(condition).then(column)).to_series()


def nullify_empty_lists(lists: pl.Series) -> pl.Series:
    return nullify_unless(lists, lists.list.len() > 0)


def select_rows(frame: pl.DataFrame, rows: NDArray[np.int64]) -> pl.DataFrame:
    """Select rows by index. A frame without columns stays empty."""
    return frame[rows] if frame.width else pl.DataFrame()


def is_frame(table: object) -> bool:
    """Return whether `to_frame` accepts `table`. A pandas frame is detected by duck typing, as pandas is optional."""
    return isinstance(table, pl.DataFrame | pl.LazyFrame | Mapping) or (
        hasattr(table, "columns") and (hasattr(table, "iloc") or hasattr(table, "__arrow_c_stream__"))
    )


def is_scalar(value: object) -> bool:
    """Return whether `value` is a single value, rather than a collection."""
    return isinstance(value, str | bytes) or not isinstance(value, Iterable) or getattr(value, "ndim", None) == 0


def to_frame(table: Any) -> pl.DataFrame:
    """Convert a Polars, pandas or Arrow table or a dict of columns to a Polars frame. A scalar fills its column."""
    if not is_frame(table):
        raise InputError(f"Expected a data frame or a dict of columns, but got {type(table).__name__}.")
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table.lazy().collect()
    if not isinstance(table, Mapping):
        if not hasattr(table, "iloc"):
            return pl.DataFrame(table)
        if any(table.index.names):
            table = table.reset_index(allow_duplicates=True)
        table = table.astype(object).where(table.notna(), None)
    names = deduplicate_names(str(name) for name, _ in table.items())
    values_by_name = dict(zip(names, (values for _, values in table.items()), strict=True))
    converted = {
        name: _convert_column(name, values) for name, values in values_by_name.items() if not is_scalar(values)
    }
    row_count = max(map(len, converted.values()), default=1)
    columns = [
        converted[name] if name in converted else _convert_column(name, [values] * row_count)
        for name, values in values_by_name.items()
    ]
    if len({len(column) for column in columns}) > 1:
        lengths = ", ".join(f"{column.name} {len(column):,}" for column in columns)
        raise InputError(f"The columns differ in length: {lengths}. Each must have one value per record.")
    return pl.DataFrame(columns)


def _convert_column(name: str, raw_values: Iterable[Any]) -> pl.Series:
    """Convert Python values to a column. Values of mixed types become strings, so that none is lost."""
    if isinstance(raw_values, Mapping):
        raw_values = raw_values.values()
    elif is_frame(raw_values):
        raise InputError(f"Column {name!r} is a data frame; expected one value per record. Select one of its columns.")
    values = [normalize_value(value) for value in raw_values]
    non_null_values = [value for value in values if value is not None]
    if non_null_values and all(map(_is_weight_dict, non_null_values)):
        cells = [
            [{"item": str(item), "weight": weight} for item, weight in weights.items()] if weights else None
            for weights in values
        ]
        return pl.Series(name, cells, WEIGHTED_ITEMS_DTYPE)
    if any(isinstance(value, list) for value in non_null_values):
        return _convert_list_column(name, values)
    value_types = set(map(type, non_null_values))
    if value_types == {int, float} and all(abs(value) < _FLOAT64_INTEGER_LIMIT for value in non_null_values):
        return pl.Series(name, values, pl.Float64)
    is_int64 = value_types == {int} and all(abs(value) < _INT64_LIMIT for value in non_null_values)
    if is_int64 or value_types in ({float}, {bool}):
        return pl.Series(name, values)
    return pl.Series(name, list(map(_format_value, values)), pl.String)


def _convert_list_column(name: str, values: list[Any]) -> pl.Series:
    """Convert values to lists of floats or of strings. A scalar becomes a list of one item."""
    cells = [value if value is None or isinstance(value, list) else [value] for value in values]
    item_types = {type(item) for items in cells for item in items or ()}
    is_float = float in item_types and item_types <= {int, float}
    convert_item = float if is_float else _format_value
    converted_cells = [None if items is None else list(map(convert_item, items)) for items in cells]
    return pl.Series(name, converted_cells, pl.List(pl.Float64 if is_float else pl.String))


def normalize_value(value: Any) -> Any:
    """Convert NumPy values to Python values, sets and tuples to lists, and NaN and pandas's NA and NaT to None."""
    if value is None or type(value) is str:
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, np.datetime64) and np.datetime_data(value.dtype)[0] == "ns":
        value = value.astype("datetime64[us]")  # tolist converts nanoseconds to an integer
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    elif isinstance(value, pl.Series):
        value = value.to_list()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, tuple | list):
        return [item.item() if isinstance(item, np.generic) else item for item in value]
    return None if isinstance(value, float) and math.isnan(value) else value


def _is_weight_dict(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(weight, Real) for weight in value.values())


def _to_json_value(value: Any) -> Any:
    """Convert the NumPy arrays and scalars that pandas nests in cells read from Parquet."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _format_value(value: Any) -> str | None:
    if value is None:
        return None
    text = (
        json.dumps(value, ensure_ascii=False, default=_to_json_value) if isinstance(value, dict | list) else str(value)
    )
    # JSON permits unpaired surrogates, which UTF-8 cannot encode.
    return text if text.isascii() else text.encode(errors="replace").decode()
