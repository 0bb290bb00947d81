"""Formats with a tag before each field: RIS, MEDLINE, EndNote's, and Web of Science's and Cochrane's plain text.

The libraries for these formats silently drop a truncated last record, or all but the first value of a repeated field.
"""

import re
from collections.abc import Iterator

import polars as pl

from topicsound.diagnostics import Diagnostic
from topicsound.errors import InputError
from topicsound.readers.dialects import Dialect, normalize_whitespace
from topicsound.readers.table import Table, build_frame

_LINE_PATTERN = re.compile(r".+")
_LOGICAL_LINE_PATTERN = re.compile(r"^.+(?:\n[ \t].*)*", re.MULTILINE)  # A line and its indented continuations.
_ABSTRACT_TAGS = ("AB", "N2", "%X")
_SCOPUS_REFERENCES_PREFIX = "References: "

type _RawRecord = dict[str, list[str]]
"""The text of each occurrence of each tag. A continuation is an item that starts with a line break."""


def parse_tagged(text: str, file_name: str, dialect: Dialect) -> Table:
    """Return a table with one row per record and one column per tag."""
    text = normalize_whitespace(text)
    if not dialect.has_indented_continuations:
        text = text.replace("\t", " ")
    if dialect.has_unordered_tags and not re.search(rf"^ *{dialect.end_tag} +[-–—]", text, re.MULTILINE):
        dialect = dialect._replace(end_tag=None, has_unordered_tags=False)  # Some programs write no end tags.
    records = (_convert_record(record, dialect) for record in _iterate_records(text, file_name, dialect))
    frame = build_frame(file_name, records)
    return Table(file_name, frame, _diagnose_truncation(text, frame, file_name, dialect))


def build_record_error(file_name: str, record_number: int, text: str, offset: int, cause: str) -> InputError:
    """Build the error for a malformed record at the character index `offset` of `text`."""
    line_number = text.count("\n", 0, offset) + 1
    return InputError(
        f"{file_name}, record {max(record_number, 1)}, line {line_number}: {cause}. "
        "Correct it, or export the file again if it is truncated."
    )


def _diagnose_truncation(text: str, frame: pl.DataFrame, file_name: str, dialect: Dialect) -> list[Diagnostic]:
    """Warn if a file lacks Web of Science's end tag, or ends before the total of Cochrane's record numbers."""
    if dialect.file_tags and text.lstrip().startswith("FN") and not text.rstrip().endswith("EF"):
        template = "{file} does not end with the tag EF, so it may be truncated after its last record."
        return [Diagnostic("truncated_file", template, file=file_name)]
    if "Record" in frame.columns and not re.match(r"(\d+) of \1\b", frame["Record"][-1]):
        template = "{file} ends with record {position}, so it may be truncated."
        return [Diagnostic("truncated_file", template, file=file_name, position=frame["Record"][-1][:40])]
    return []


def _iterate_records(text: str, file_name: str, dialect: Dialect) -> Iterator[_RawRecord]:
    tag_pattern = re.compile(dialect.tag_pattern, re.MULTILINE)
    line_pattern = _LOGICAL_LINE_PATTERN if dialect.has_indented_continuations else _LINE_PATTERN
    record_count = 0
    record: _RawRecord | None = None
    previous_record: _RawRecord = {}
    current_values: list[str] = []

    for line_match in line_pattern.finditer(text):
        line = line_match[0]
        tag_match = tag_pattern.match(line)
        if tag_match is None:
            # Some databases write numbers and links between records.
            if record is not None and line.strip():
                current_values.append("\n" + line)
            continue
        tag = tag_match[tag_match.lastindex or 0]
        if record is not None and tag == dialect.start_tag and tag in record:
            if dialect.end_tag:
                cause = f"the next record starts before the tag {dialect.end_tag}"
                raise build_record_error(file_name, record_count, text, line_match.start(), cause)
            yield record
            previous_record = record
            record = None
        if record is None:
            if tag in dialect.file_tags or (tag == dialect.end_tag and dialect.has_unordered_tags):
                continue
            if tag != dialect.start_tag and not dialect.has_unordered_tags:
                cause = f"the field {tag} is outside a record, which must start with {dialect.start_tag}"
                raise build_record_error(file_name, record_count, text, line_match.start(), cause)
            record = {}
            record_count += 1
        if tag == dialect.end_tag:
            yield record
            record = None
        else:
            current_values = record.setdefault(tag, [])
            current_values.append(line[tag_match.end() :])
    if record is not None:
        has_final_tags = not previous_record.keys().isdisjoint(dialect.final_tags[:1])
        if dialect.end_tag or (has_final_tags and record.keys().isdisjoint(dialect.final_tags)):
            raise build_record_error(file_name, record_count, text, len(text), "the file ends inside this record")
        yield record


def _convert_record(record: _RawRecord, dialect: Dialect) -> dict[str, str | list[str] | None]:
    """Unwrap each field's lines, and join the distinct occurrences of a field that is not a list."""
    cells: dict[str, str | list[str] | None] = {}
    for tag, values in record.items():
        if len(values) > 1:  # Append each continuation to the preceding value.
            values = "\0".join(values).replace("\0\n", "\n").split("\0")
        if tag in dialect.line_item_tags:
            values = [line.strip() for value in values for line in value.split("\n")]
        else:
            values = [" ".join(value.split()) for value in values]
        if tag == "N1":  # Scopus writes the references as a note.
            references = next((value for value in values if value.startswith(_SCOPUS_REFERENCES_PREFIX)), None)
            if references:
                cells["references"] = references.removeprefix(_SCOPUS_REFERENCES_PREFIX)
                values.remove(references)
        values = [value for value in values if value]
        if tag in dialect.list_tags:
            cells[tag] = values or None
        elif tag in _ABSTRACT_TAGS:
            cells[tag] = " ".join(dict.fromkeys(values)) or None
        else:
            cells[tag] = "; ".join(values) or None
    return cells
