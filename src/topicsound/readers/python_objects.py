"""Conversion of the Python objects that `topicsound.read` accepts to paths and tables."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from topicsound.corpus.frames import (
    deduplicate_names,
    find_column,
    is_frame,
    is_scalar,
    normalize_column_name,
    normalize_value,
    to_frame,
)
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.readers.columns import has_text_column
from topicsound.readers.files import read_tables
from topicsound.readers.layouts import ID_COLUMNS, match_frame_layout
from topicsound.readers.sources import Source, resolve_paths
from topicsound.readers.table import Table, build_frame

_SPLIT_KEYS = frozenset({"columns", "data"})
_SPLIT_INDEX_KEYS = frozenset({"index", "index_names", "column_names"})


class _LabelledFrame(NamedTuple):
    frame: pl.DataFrame
    labels: Sequence[Any] = ()
    """The rows' labels in an unnamed pandas index or in a dict, if there are any."""


def list_inputs(source: Any, parameter: str) -> list[Any]:
    """List the paths and the in-memory tables of an argument. Glob patterns are expanded."""
    if isinstance(source, str | PathLike) or is_frame(source):
        items = [source]
    elif isinstance(source, Iterable) and not isinstance(source, bytes) and not hasattr(source, "readline"):
        items = list(source)
    else:
        items = [source]
    for item in items:
        if not (isinstance(item, str | PathLike) or is_frame(item)):
            message = Message(
                "{param:{name}} has a value of type {type_name}; expected a path, a data frame, a dict of columns "
                "such as {{'text': texts}}, or a list of these.",
                name=parameter,
                type_name=type(item).__name__,
            )
            raise InputError(message, parameter=parameter)
    if any(map(is_frame, items)):
        return [entry for item in items for entry in ([item] if is_frame(item) else resolve_paths(item))]
    paths = resolve_paths(items) if items else []
    # The order of a set, and of Path.glob, differs between runs and between machines.
    return sorted(paths) if isinstance(source, Set | Iterator) else paths


def convert_to_tables(inputs: Sequence[Any], expected_names: Collection[str]) -> list[Table]:
    """Convert the in-memory tables of `inputs`. Dicts that are single records form one table, which is the last.

    `expected_names` are normalized column names, which distinguish a dict's columns from its rows' labels.
    """
    frames = []
    records = []
    for item in inputs:
        if isinstance(item, Mapping) and _is_record(item, expected_names, is_listed=len(inputs) > 1):
            records.append(item)
        elif isinstance(item, Mapping):
            frames.append(_convert_mapping(item, expected_names))
        elif not isinstance(item, Path):
            frames.append(_LabelledFrame(to_frame(item), _get_index_labels(item)))
    if records:
        frames.append(_LabelledFrame(_convert_records(records, expected_names)))
    if len(frames) == 1:
        return [Table("The data frame", _add_labels(frames[0], is_only_frame=True))]
    return [
        Table(f"Data frame {number}", _add_labels(frame, is_only_frame=False)) for number, frame in enumerate(frames, 1)
    ]


def _select_expected_keys(keys: Iterable[Any], expected_names: Collection[str]) -> list[Any]:
    return [key for key in keys if isinstance(key, str) and normalize_column_name(key) in expected_names]


def _is_record(mapping: Mapping[Any, Any], expected_names: Collection[str], *, is_listed: bool) -> bool:
    """Return whether `mapping` has one record's values, rather than columns or several records."""
    values = [mapping[key] for key in _select_expected_keys(mapping, expected_names)]
    if not values:
        values = list(mapping.values())
        has_only_texts = all(isinstance(normalize_value(value), str | None) for value in filter(is_scalar, values))
        if not is_listed and has_only_texts:  # A dict from ids to texts, or a dict of columns.
            return False
    has_column = any(not is_scalar(value) and not isinstance(value, Mapping) for value in values)
    return any(map(is_scalar, values)) and (is_listed or not has_column)


def _convert_records(records: Sequence[Mapping[Any, Any]], expected_names: Collection[str]) -> pl.DataFrame:
    """Build a frame with one row per record. Nested records, as web APIs return them, are flattened as in JSON."""
    rows = [{str(key): normalize_value(value) for key, value in record.items()} for record in records]
    frame = build_frame("The list of records", rows)
    if not match_frame_layout(frame).layout:
        return frame
    source = Source("The list of records", json.dumps(rows, default=str, skipkeys=True).encode())
    return read_tables([source], expected_names, None).tables[0].frame


def _convert_mapping(mapping: Mapping[Any, Any], expected_names: Collection[str]) -> _LabelledFrame:
    """Convert a dict of columns, any orientation of pandas's ``DataFrame.to_dict``, or a dict from ids to texts."""
    values = list(mapping.values())
    if not values:
        raise InputError("The dict is empty; expected columns, such as {'text': texts}.")
    if _SPLIT_KEYS <= mapping.keys() <= _SPLIT_KEYS | _SPLIT_INDEX_KEYS:
        return _convert_split_mapping(mapping)
    if all(map(is_scalar, values)):
        return _LabelledFrame(to_frame({"text": values}), list(mapping))
    if all(isinstance(value, Mapping) for value in values) and _has_row_keys(mapping, expected_names):
        return _LabelledFrame(_convert_records(values, expected_names), list(mapping))
    labels = list(dict.fromkeys(label for value in values if isinstance(value, Mapping) for label in value))
    if labels:
        columns = {
            name: [column.get(label) for label in labels] if isinstance(column, Mapping) else column
            for name, column in mapping.items()
        }
        return _LabelledFrame(to_frame(columns), labels)
    indices = [list(value.index) for value in values if hasattr(value, "iloc")]
    has_common_index = bool(indices) and all(index == indices[0] for index in indices)
    return _LabelledFrame(to_frame(mapping), indices[0] if has_common_index else ())


def _has_row_keys(mapping: Mapping[Any, Mapping[Any, Any]], expected_names: Collection[str]) -> bool:
    """Return whether the outer keys of a dict of dicts are the rows' labels, and the inner keys the columns."""
    inner_keys = {key for value in mapping.values() for key in value}
    for keys, has_row_keys in ((mapping, False), (inner_keys, True)):
        if _select_expected_keys(keys, expected_names):
            return has_row_keys
    has_string_keys = all(isinstance(key, str) for key in mapping)
    if has_string_keys != all(isinstance(key, str) for key in inner_keys):
        return not has_string_keys
    raise InputError(
        "The dict of dicts has no key such as 'id' or 'text', so its rows and its columns cannot be distinguished. "
        "Pass a data frame, or a dict of lists."
    )


def _convert_split_mapping(mapping: Mapping[Any, Any]) -> _LabelledFrame:
    """Convert pandas's orientations "split" and "tight"."""
    try:
        names = deduplicate_names(map(str, mapping["columns"]))
        rows = [dict(zip(names, row, strict=True)) for row in mapping["data"]]
        labels = list(mapping.get("index", ()))
    except TypeError, ValueError:
        raise InputError("The dict's 'data' must be a list of rows, with one value for each of 'columns'.") from None
    columns = {name: [row[name] for row in rows] for name in names}
    index_names = list(mapping.get("index_names", ()))
    if len(index_names) == 1 and index_names[0] is not None:
        return _LabelledFrame(to_frame({index_names[0]: labels} | columns))
    return _LabelledFrame(to_frame(columns), labels)


def _get_index_labels(frame: Any) -> Sequence[Any]:
    """Get the labels of an unnamed pandas index. `to_frame` converts a named one to columns."""
    return list(frame.index) if hasattr(frame, "iloc") and not any(frame.index.names) else ()


def _add_labels(labelled: _LabelledFrame, *, is_only_frame: bool) -> pl.DataFrame:
    """Add the rows' labels as the column ``date`` if they are dates, or else as ``id`` if no column has ids.

    Integers may be what remains of a default index. They are ids only if they are distinct, are not the default
    index, and cannot collide with those of another frame or become the key of a side table.
    """
    frame, labels = labelled
    if not len(labels) or len(labels) != frame.height:
        return frame
    column = to_frame({"id": labels}).to_series()
    has_ids = find_column(frame.columns, ID_COLUMNS) or match_frame_layout(frame).layout
    if column.dtype.is_numeric():
        is_identifier = column.is_unique().all() and column.to_list() != list(range(frame.height))
        if has_ids or not (is_identifier and is_only_frame and has_text_column(frame)):
            return frame
    name = "date" if hasattr(labels[0], "year") else "id"
    if find_column(frame.columns, [name]) or (has_ids and name == "id"):
        name = deduplicate_names([*frame.columns, "index"])[-1]
    return frame.with_columns(column.alias(name))
