"""Tables that were made from JSON, with the records or their texts still nested in a column."""

import polars as pl

from topicsound.corpus.frames import find_column
from topicsound.readers.json_records import convert_record, is_text_key
from topicsound.readers.layouts import BODY_COLUMNS, match_frame_layout, match_layout
from topicsound.readers.nested_fields import JsonObject, deserialize_value, expand_column, has_objects, is_nested
from topicsound.readers.table import Table


def unwrap_records(table: Table) -> Table:
    """In a table without a layout, expand a column of a database's records, and texts that are serialized objects."""
    frame = table.frame
    if table.has_file_ids or match_frame_layout(frame).layout:
        return table
    has_body_column = bool(find_column(frame.columns, BODY_COLUMNS))
    for name in frame.columns:
        value = _get_first_object(frame[name])
        if is_text_key(name) and frame[name].dtype == pl.String and is_nested(value):
            frame = expand_column(frame, name, table.name, convert_record)
        elif not has_body_column and isinstance(value, dict) and match_layout(map(str, value)).layout:
            return table._replace(frame=expand_column(frame, name, table.name, _convert_wrapped_record))
    return table._replace(frame=frame if has_body_column else _strip_wrapper_prefix(frame))


def _get_first_object(column: pl.Series) -> object:
    """Return the first non-null value if it is nested or serialized, and otherwise None."""
    index = column.is_not_null().arg_max()
    if index is None or not has_objects(column.slice(index, 1)):
        return None
    try:
        return deserialize_value(column.to_frame().row(index)[0])
    except ValueError:  # A text may start with a brace.
        return None


def _convert_wrapped_record(wrapper: JsonObject) -> JsonObject:
    (record,) = wrapper.values()
    if not isinstance(record, dict | None):
        raise ValueError("expected an object in braces")
    return convert_record(record or {})


def _strip_wrapper_prefix(frame: pl.DataFrame) -> pl.DataFrame:
    """Rename columns such as ``citingPaper.title``, which ``pandas.json_normalize`` writes, to those of a layout."""
    for prefix in dict.fromkeys(name.partition(".")[0] + "." for name in frame.columns if "." in name):
        names = [name.removeprefix(prefix) for name in frame.columns]
        if len(set(names)) == len(names) and match_layout(names).layout:
            return frame.rename(dict(zip(frame.columns, names, strict=True)))
    return frame
