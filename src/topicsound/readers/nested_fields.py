"""Flattening of a known database's nested fields, in JSON records and in the columns of tables."""

import ast
import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import polars as pl

from topicsound.corpus.frames import find_column
from topicsound.corpus.items import parse_list_literals
from topicsound.errors import InputError
from topicsound.readers.layouts import Layout, load_layouts
from topicsound.readers.table import Table, build_frame

type JsonObject = dict[str, Any]

_INVERTED_INDEX_KEY = "abstract_inverted_index"
# The start of an object, or of an array of objects, that JSON or Python's repr serialized into a cell.
_SERIALIZED_OBJECT_PATTERN = r"""^\s*(?:\[\s*)?\{\s*["'}]"""


def flatten_record(record: JsonObject) -> JsonObject:
    """Replace each nested field with the dotted paths that the layouts name, or with its decoded values."""
    flattened: JsonObject = {}
    for key, value in record.items():
        name = key.lower()
        if name == _INVERTED_INDEX_KEY:
            flattened[key] = _reconstruct_abstract(deserialize_value(value))
        elif not is_nested(value):
            flattened[key] = None if value == [] else value
        elif name in _DECODERS:
            flattened |= _DECODERS[name](value)
        else:
            flattened |= {path: resolve_path(value, path.split(".")[1:]) for path in index_layout_paths().get(name, ())}
    return flattened


def flatten_columns(table: Table, layout: Layout) -> pl.DataFrame:
    """Apply `flatten_record` to the nested columns that `layout` uses, which hold structs or serialized objects."""
    frame = table.frame
    root_keys = {name.partition(".")[0].lower() for name in layout.list_columns()} | _DECODERS.keys()
    root_keys &= {_INVERTED_INDEX_KEY, *_DECODERS, *index_layout_paths()}
    nested_columns = [column for column in frame if column.name.lower() in root_keys and has_objects(column)]
    for column in nested_columns:
        frame = expand_column(frame, column.name, table.name, flatten_record)
    for name in layout.list_columns():
        if (column_name := find_column(frame.columns, [name])) and _get_first_text(frame[column_name]).startswith("["):
            item_lists = parse_list_literals(frame[column_name])
            frame = frame if item_lists is None else frame.with_columns(item_lists)
    return frame


def expand_column(
    frame: pl.DataFrame, column_name: str, table_name: str, convert_record: Callable[[JsonObject], JsonObject]
) -> pl.DataFrame:
    """Replace a column of objects with the fields that `convert_record` returns for each ``{column_name: object}``."""
    records = []
    for row_number, (value,) in enumerate(frame[column_name].to_frame().iter_rows(), 1):
        try:
            records.append(convert_record({column_name: deserialize_value(value)}))
        except ValueError as error:
            raise InputError(
                f"{table_name}, record {row_number}: column {column_name!r} is malformed ({error}). "
                "Correct that cell, or export the records as JSON if a spreadsheet truncated it."
            ) from None
    frame = frame.drop(column_name)
    new_columns = [new for new in build_frame(table_name, records) if new.count() and new.name not in frame.columns]
    return pl.DataFrame([*frame, *new_columns])


def is_nested(value: Any) -> bool:
    """Return whether `value` is an object, or an array that contains objects or arrays."""
    return isinstance(value, dict) or (isinstance(value, list) and any(isinstance(item, dict | list) for item in value))


@cache
def index_layout_paths() -> dict[str, list[str]]:
    """Group the layouts' dotted paths by their first key, in lower case."""
    paths_by_key: dict[str, list[str]] = {}
    for path in sorted({name for layout in load_layouts() for name in layout.list_columns() if "." in name}):
        paths_by_key.setdefault(path.split(".")[0].lower(), []).append(path)
    return paths_by_key


def resolve_path(value: Any, keys: list[str]) -> Any:
    """Return the scalar at the path `keys`. If the path crosses arrays, return the scalars as one flat list."""
    if isinstance(value, list):
        leaves = []
        for item in value:
            resolved = resolve_path(item, keys)
            if isinstance(resolved, list):
                leaves += resolved
            elif resolved is not None:
                leaves.append(resolved)
        return leaves or None
    if isinstance(value, dict):
        # Semantic Scholar's bulk files have the keys of its API in lower case.
        return resolve_path(value.get(keys[0], value.get(keys[0].lower())), keys[1:]) if keys else None
    return None if keys else value


def _get_first_text(column: pl.Series) -> str:
    """Return the first non-null value of a string column, or else an empty string."""
    return str(column.first(ignore_nulls=True) or "") if column.dtype == pl.String else ""


def has_objects(column: pl.Series) -> bool:
    """Return whether `column` has structs or serialized objects."""
    if isinstance(column.dtype, pl.List):
        column = column.explode()
    if column.dtype == pl.String:
        return column.str.contains(_SERIALIZED_OBJECT_PATTERN).any()
    return column.dtype.is_nested()


def deserialize_value(value: Any) -> Any:
    """Parse a serialized object, or those in a list. Other values are returned as they are."""
    if isinstance(value, list):
        return [deserialize_value(item) for item in value]
    if not isinstance(value, str) or not re.match(_SERIALIZED_OBJECT_PATTERN, value):
        return None if value == "[]" else value
    try:
        try:
            return json.loads(value, strict=False)
        except ValueError:
            return ast.literal_eval(value.strip())
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        raise ValueError(f"{value[:30]!r}... is not a complete JSON object") from None


def _reconstruct_abstract(inverted_index: Any) -> str | None:
    """Rebuild a text from OpenAlex's mapping of each word to its positions. A text is returned as it is."""
    if not inverted_index or isinstance(inverted_index, str):
        return inverted_index or None
    try:
        if isinstance(inverted_index, list):  # The entries of a Parquet map.
            inverted_index = {entry["key"]: entry["value"] for entry in inverted_index}
        if isinstance(inverted_index.get("InvertedIndex"), dict):  # The form in older snapshots.
            inverted_index = inverted_index["InvertedIndex"]
        occurrences = [
            (int(position), word) for word, positions in inverted_index.items() for position in positions or ()
        ]
        return " ".join(word for _, word in sorted(occurrences)) or None
    except TypeError, AttributeError, OverflowError, KeyError:
        raise ValueError(f"{_INVERTED_INDEX_KEY} must list each word's positions") from None


def _decode_crossref_references(references: Any) -> JsonObject:
    formatted_references = [_format_crossref_reference(item) for item in references if isinstance(item, dict)]
    return {"reference": [reference for reference in formatted_references if reference] or None}


def _format_crossref_reference(reference: JsonObject) -> Any:
    """Return the DOI, or else the parts in Web of Science's style, which matches other databases' references."""
    source = reference.get("journal-title") or reference.get("volume-title") or reference.get("article-title")
    if reference.get("DOI") or not (source and reference.get("author") and reference.get("year")):
        return reference.get("DOI") or reference.get("unstructured") or reference.get("article-title")
    parts = [reference["author"], str(reference["year"])[:4], source]
    parts += [f"{prefix}{reference[key]}" for prefix, key in (("V", "volume"), ("P", "first-page")) if key in reference]
    return ", ".join(str(part).replace(",", "") for part in parts)


def _decode_s2orc_content(content: Any) -> JsonObject:
    """Extract the title, the abstract and the references, which S2ORC annotates as spans of the full text."""
    text = resolve_path(content, ["text"])
    if not isinstance(text, str) or "annotations" not in content:
        return {}
    try:
        titles, paragraphs = (
            [text[int(span["start"]) : int(span["end"])] for span in _load_annotations(content, name)]
            for name in ("title", "abstract")
        )
    except TypeError, KeyError, OverflowError:
        raise ValueError("each annotation must have a start and an end") from None
    return {
        "title": titles[0] if titles else None,
        "abstract": " ".join(dict.fromkeys(paragraphs)) or None,
        **_decode_s2orc_bibliography(content),
    }


def _decode_s2orc_bibliography(section: Any) -> JsonObject:
    entries = [*_load_annotations(section, "bibentry"), *_load_annotations(section, "bib_entry")]
    return {"references": resolve_path(entries, ["attributes", "matched_paper_id"])} if entries else {}


def _load_annotations(section: Any, name: str) -> list[Any]:
    annotations = section.get("annotations") if isinstance(section, dict) else None
    spans = deserialize_value(annotations.get(name)) if isinstance(annotations, dict) else None
    return spans if isinstance(spans, list) else []


_DECODERS: dict[str, Callable[[Any], JsonObject]] = {
    "reference": _decode_crossref_references,
    "content": _decode_s2orc_content,
    "bibliography": _decode_s2orc_bibliography,
}
