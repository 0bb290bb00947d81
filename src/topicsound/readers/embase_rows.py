"""Embase's CSV export with fields by row, in which each line has a field's name and its values."""

import csv
import io
import re
from collections.abc import Iterator

from topicsound.errors import InputError
from topicsound.readers.table import Table, build_frame

_SIGNATURE_PATTERN = re.compile(
    r'^"?TITLE"?([,;\t]).*\n(?:.*\n)?"?(?:AUTHOR NAMES|SOURCE|PUBLICATION YEAR|ABSTRACT)"?\1', re.MULTILINE
)
_LIST_FIELD_PATTERN = re.compile(r"AUTHOR (?:NAMES|ADDRESSES|KEYWORDS)|EMTREE")
_SINGLE_VALUE_FIELDS = ("TITLE", "ABSTRACT", "PUBLICATION YEAR", "DOI")


def detect_embase_separator(prefix: str) -> str | None:
    """Return the separator of a file that starts with `prefix`, or None if it is in another format."""
    match = _SIGNATURE_PATTERN.search(re.sub(r"\r\n?", "\n", prefix))
    return match[1] if match else None


def parse_embase_rows(text: str, file_name: str, separator: str) -> Table:
    """Return a table with one row per record, as in the export with fields by column."""
    return Table(file_name, build_frame(file_name, _iterate_records(_split_rows(text, file_name, separator))))


def _split_rows(text: str, file_name: str, separator: str) -> list[list[str]]:
    """Return the cells of each row that has a field's name, which is converted to upper case."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, strict=True)
    try:
        rows = [[name.strip('\ufeff" ').upper(), *values] for name, *values in filter(None, reader)]
    except csv.Error as error:
        raise InputError(
            f"{file_name}, line {reader.line_num}: this field is malformed ({error}). "
            "Correct it, or export the file again if it is truncated."
        ) from None
    return [row for row in rows if row[0]]


def _iterate_records(rows: list[list[str]]) -> Iterator[dict[str, str | list[str]]]:
    """Group the rows by record. A cell that a user added in a spreadsheet becomes a field such as "column 9"."""
    width = max(map(len, rows), default=0)
    filled_indices = {index for index in range(2, width) if all(index < len(row) and row[index] for row in rows)}
    values_by_field: dict[str, list[str]] = {}
    for row in rows:
        name = row[0]
        if name == "TITLE":
            if values_by_field.keys() & {"TITLE", "ABSTRACT"}:  # The search query may precede the first record.
                yield _convert_record(values_by_field)
            values_by_field = {}
        end = _find_end_of_values(row, filled_indices)
        values_by_field.setdefault(name, []).extend(row[1:end])
        for index in range(end, len(row)):
            added_values = values_by_field.setdefault(f"column {index + 1}", [])
            if row[index] and row[index] not in added_values:
                added_values.append(row[index])
    yield _convert_record(values_by_field)


def _find_end_of_values(row: list[str], filled_indices: set[int]) -> int:
    """Return the index after a field's last value. Its values are adjacent, and none is in a column without gaps."""
    end = min(len(row), 2) if row[0] in _SINGLE_VALUE_FIELDS else len(row)
    return next((index for index in range(1, end) if not row[index] or index in filled_indices), end)


def _convert_record(values_by_field: dict[str, list[str]]) -> dict[str, str | list[str]]:
    return {
        name: values if _LIST_FIELD_PATTERN.match(name) else " ".join(values)
        for name, values in values_by_field.items()
        if values
    }
