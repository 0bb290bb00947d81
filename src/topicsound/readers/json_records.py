"""JSON Lines, JSON arrays and pages of API results."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from numbers import Real
from typing import Any

from topicsound.corpus.frames import normalize_column_name
from topicsound.errors import InputError
from topicsound.readers.layouts import BODY_COLUMNS, match_layout
from topicsound.readers.nested_fields import JsonObject, flatten_record, index_layout_paths, is_nested
from topicsound.readers.table import Table, build_frame

MAX_DEPTH = 100
_PAGE_KEYS = ("results", "data", "records", "papers", "works", "items", "documents")
_TEXT_KEYS = (*BODY_COLUMNS, "title")
_MAX_ENVELOPE_DEPTH = 5
_MIN_PROSE_WORDS = 8
_WHITESPACE_PATTERN = re.compile(r"[ \t\r\n\ufeff]*")


def parse_json(text: str, file_name: str) -> Table:
    """Parse consecutive JSON values, each of which is a record, a page of records, or an array of either."""
    return Table(file_name, build_frame(file_name, _iterate_records(text, file_name)))


def _iterate_records(text: str, file_name: str) -> Iterator[JsonObject]:
    decoder = json.JSONDecoder(strict=False)
    start = _skip_whitespace(text, 0)
    is_first_value = True
    while start < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
            end = _skip_whitespace(text, end)
            if is_first_value and end == len(text) and isinstance(value, dict):
                value = _convert_collection(value)
            # Semantic Scholar returns null for an unknown paper.
            yield from [convert_record(record or {}) for record in _extract_records(value)]
        except (ValueError, RecursionError) as error:
            line_number = getattr(error, "lineno", text.count("\n", 0, start) + 1)
            cause = "nested too deeply" if isinstance(error, RecursionError) else getattr(error, "msg", error)
            raise InputError(
                f"{file_name}, line {line_number}: not a JSON record ({cause}). "
                "Correct it, or export the file again if it is truncated."
            ) from None
        start = end
        is_first_value = False


def _skip_whitespace(text: str, offset: int) -> int:
    match = _WHITESPACE_PATTERN.match(text, offset)
    return match.end() if match else offset


def _convert_collection(root: JsonObject) -> Any:
    """Return the records of a file's only object, if it maps names to columns or ids to records, or has a title."""
    values = list(root.values())
    if _has_text_key(root) and all(isinstance(value, dict | list) for value in values):
        columns = [value if isinstance(value, dict) else dict(enumerate(value)) for value in values]
        if all(column.keys() == columns[0].keys() for column in columns):
            return [{name: column[row] for name, column in zip(root, columns, strict=True)} for row in columns[0]]
    if _has_known_layout(root):
        return root
    if len(values) > 1 and all(map(_is_record, values)):
        return [{"id": key, **record} for key, record in root.items()]
    has_text = any(isinstance(value, str) and value.count(" ") >= _MIN_PROSE_WORDS for value in values)
    keys = _PAGE_KEYS if has_text or _has_text_key(root) else root
    return max((root[key] for key in keys if _is_record_array(root.get(key))), key=len, default=root)


def _extract_records(value: Any) -> list[JsonObject | None]:
    """Return the records in a record, an envelope, or an array of either."""
    items = value if isinstance(value, list) else [value]
    records = [record for item in items for record in _unwrap_records(item, _MAX_ENVELOPE_DEPTH) or [item]]
    records = [record for record in records if not _is_empty_page(record)]
    if not all(record is None or isinstance(record, dict) for record in records):
        raise ValueError("expected an object in braces")
    return records


def _unwrap_records(value: Any, max_depth: int) -> list[Any]:
    """Return the records inside an envelope, which is an object without a text. Any other value contains none."""
    if not isinstance(value, dict) or max_depth == 0 or _has_text_key(value):
        return []
    arrays = [value[key] for key in _PAGE_KEYS if _is_object_array(value.get(key))]
    if not arrays:
        if _has_known_layout(value) or _has_phrase(value):
            return []
        arrays = list(filter(_is_record_array, value.values()))
    if arrays:
        return [record for item in max(arrays, key=len) for record in _unwrap_records(item, max_depth - 1) or [item]]
    children = [child for child in value.values() if isinstance(child, dict)]
    if records := max((_unwrap_records(child, max_depth - 1) for child in children), key=len, default=[]):
        return records
    wrapped_records = list(filter(_is_record, children))
    if len(wrapped_records) != 1:
        return []
    return [{key: item for key, item in value.items() if not isinstance(item, dict | list)} | wrapped_records[0]]


def _is_empty_page(value: Any) -> bool:
    """Return whether `value` is a page without results, such as the one that ends a cursor's pages."""
    if not isinstance(value, dict) or _has_text_key(value) or _has_phrase(value) or _has_known_layout(value):
        return False
    pages = [value, *(child for child in value.values() if isinstance(child, dict))]
    return any(page.get(key) == [] for page in pages for key in _PAGE_KEYS)


def _is_record(value: Any) -> bool:
    return isinstance(value, dict) and (_has_text_key(value) or _has_known_layout(value))


def _is_record_array(value: Any) -> bool:
    """Return whether `value` is an array that starts with a record, or with an object that wraps one."""
    if not isinstance(value, list) or not value or not isinstance(value[0], dict):
        return False
    return _is_record(value[0]) or any(map(_is_record, value[0].values()))


def _is_object_array(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _has_phrase(value: JsonObject) -> bool:
    """Return whether an object has a string of several words, which may be a record's text under any key."""
    return any(isinstance(item, str) and " " in item for item in value.values())


def _has_text_key(value: JsonObject) -> bool:
    return any(map(is_text_key, value))


@lru_cache(4096)
def is_text_key(key: str) -> bool:
    """Return whether `key` names a title or a body of text."""
    return normalize_column_name(key) in _TEXT_KEYS


def _has_known_layout(record: JsonObject) -> bool:
    """Return whether the keys of `record`, with the dotted paths of its objects, match a layout."""
    paths = [
        path
        for key, value in record.items()
        if isinstance(value, dict)
        for path in index_layout_paths().get(key.lower(), ())
        if path.split(".")[1] in value
    ]
    return _matches_layout((*record, *paths))


@lru_cache(256)
def _matches_layout(keys: tuple[str, ...]) -> bool:
    return match_layout(keys).layout is not None


def convert_record(record: JsonObject) -> JsonObject:
    """Convert the nested fields of `record`, so that no text column contains JSON syntax."""
    if _has_known_layout(record):
        return flatten_record(record)
    _validate_depth(record)
    cells: JsonObject = {}
    for key, value in record.items():
        if is_nested(value) and is_text_key(key):
            texts_by_path: dict[str, list[str]] = {}
            _collect_texts(value, key, texts_by_path)
            cells |= {path: " ".join(texts) for path, texts in texts_by_path.items()}
        elif isinstance(value, dict) and not all(isinstance(weight, Real) for weight in value.values()):
            cells[key] = [value]  # A column of lists is never detected as the text.
        elif not (value == [] and is_text_key(key)):
            cells[key] = value
    return cells


def _collect_texts(value: Any, path: str, texts_by_path: dict[str, list[str]]) -> None:
    """Append each string in `value` to the list of its dotted path."""
    if isinstance(value, dict):
        for key, child in value.items():
            _collect_texts(child, f"{path}.{key}", texts_by_path)
    elif isinstance(value, list):
        for item in value:
            _collect_texts(item, path, texts_by_path)
    elif isinstance(value, str):
        texts_by_path.setdefault(path, []).append(value)


def _validate_depth(record: JsonObject) -> None:
    """Raise `RecursionError` if containers are nested more than `MAX_DEPTH` levels deep."""
    containers: list[Any] = [record]
    for _ in range(MAX_DEPTH):
        children = (
            child for parent in containers for child in (parent.values() if isinstance(parent, dict) else parent)
        )
        containers = [child for child in children if isinstance(child, dict | list)]
        if not containers:
            return
    raise RecursionError
