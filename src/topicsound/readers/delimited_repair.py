"""Validation of delimited records, and repair of those that do not conform to RFC 4180.

Polars leaves its behaviour on non-conforming input undefined, pads short records silently, and reports no line
numbers. One regular expression therefore skips each run of conforming records, and only the others are rewritten.
"""

import io
import re
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from topicsound.errors import InputError
from topicsound.readers.delimited_header import Header
from topicsound.readers.delimited_overflow import merge_overflow_fields

# The text between the enclosing quotes of a field. The regex engine scans a single excluded character fastest.
_QUOTED_TEXT = r'[^"]*+(?:""[^"]*+)*+'
_SINGLE_LINE_QUOTED_TEXT = r'[^"\r\n]*+(?:""[^"\r\n]*+)*+'
_MIN_REPAIRABLE_FIELDS = 3  # With fewer, a matching field count is weak evidence of a correct split.


class _Quoting(Enum):
    """The meaning of a double quote."""

    STANDARD = auto()
    """Quotes enclose a field, and are doubled inside it. In a field that does not start with one, they are text."""
    SINGLE_LINE = auto()
    """As STANDARD, but no field contains a line break."""
    NONE = auto()
    """Quotes are text, as in many tab-separated exports."""


class RepairedRecords(NamedTuple):
    """Conforming records. `data` is None if the input conforms already."""

    data: bytes | None
    has_unescaped_quotes: bool = False


def repair_records(data: bytes, start: int, header: Header, header_line: str, file_name: str) -> RepairedRecords:
    """Make the records in ``data[start:]`` conform, or raise an `InputError` with the line of a malformed one."""
    if _has_one_record_per_line(data, start, header):
        # An unclosed quote must not consume the records that follow it.
        try:
            return _rewrite_records(data, start, header, header_line, _Quoting.SINGLE_LINE, file_name)
        except InputError:
            return _rewrite_records(data, start, header, header_line, _Quoting.NONE, file_name)
    return _rewrite_records(data, start, header, header_line, _Quoting.STANDARD, file_name)


def _has_one_record_per_line(data: bytes, start: int, header: Header) -> bool:
    """Return whether the file is tab-separated and every non-blank line has at least the header's number of tabs."""
    if header.separator != "\t":
        return False
    stream = io.BytesIO(data)
    stream.seek(start)
    lines = (line for lf_line in stream for line in lf_line.splitlines(keepends=True))  # A lone CR also ends a line.
    return all(line.count(b"\t") >= len(header.cells) - 1 or line.decode().isspace() for line in lines)


class _Record(NamedTuple):
    fields: list[bytes]
    end: int


def _rewrite_records(
    data: bytes, start: int, header: Header, header_line: str, quoting: _Quoting, file_name: str
) -> RepairedRecords:
    """Rewrite each non-conforming record in ``data[start:]``."""
    min_field_count = header.count_required_fields()
    conforming_records = _compile_conforming_records(header, min_field_count, quoting)
    field_pattern = _compile_field(header.separator, quoting)
    column_count = len(header.cells)
    has_unescaped_quotes = False
    chunks: list[bytes] = []
    position = start
    while (match := conforming_records.match(data, position)) and (record_start := match.end()) < len(data):
        chunks.append(match[0])
        record = _split_record(data, record_start, field_pattern, header)
        if record and _are_blank(record.fields):
            position = record.end
            continue
        if not record or not _has_field_count(record, min_field_count, column_count):
            # Programs that do not escape quotes enclose every field in them.
            may_be_unescaped = quoting is _Quoting.STANDARD and (
                '"' in header_line or data.startswith(b'"', record_start)
            )
            repaired_record = _split_unescaped_record(data, record_start, header) if may_be_unescaped else None
            if repaired_record is None:
                raise _build_record_error(record, header, f"{file_name}, line {_get_line_number(data, record_start)}")
            record = repaired_record
            has_unescaped_quotes = True
        quoted_fields = (b'"%s"' % field.replace(b'"', b'""') for field in record.fields[:column_count])
        chunks.append(header.separator.encode().join(quoted_fields) + b"\n")
        position = record.end
    return RepairedRecords(b"".join([*chunks, data[position:]]) if chunks else None, has_unescaped_quotes)


def _has_field_count(record: _Record, min_field_count: int, column_count: int) -> bool:
    return len(record.fields) >= min_field_count and _are_blank(record.fields[column_count:])


def _build_record_error(record: _Record | None, header: Header, location: str) -> InputError:
    if record is None:
        return InputError(
            f"{location}: this record has unbalanced quotes. Close them and double those inside a field, or export "
            "the file again if it is truncated."
        )
    return InputError(
        f"{location}: this record has {len(record.fields)} fields and the header has {len(header.cells)}. Put a field "
        f"that contains {header.separator!r} or a line break in double quotes, and remove notes and truncated records."
    )


def _split_unescaped_record(data: bytes, start: int, header: Header) -> _Record | None:
    """Split a record whose inner quotes are not all doubled, by the first rule that gives the header's field count."""
    min_field_count = header.count_required_fields()
    if min_field_count < _MIN_REPAIRABLE_FIELDS:
        return None
    for field_pattern in _compile_unescaped_fields(header.separator):
        record = _split_record(data, start, field_pattern, header)
        # A line that is truncated in its first field would otherwise become a part of the next record.
        if record and b"\n" not in record.fields[0] and _has_field_count(record, min_field_count, len(header.cells)):
            return record
    return None


@cache
def _compile_unescaped_fields(separator: str) -> list[re.Pattern[bytes]]:
    """Compile the alternatives to `_compile_field` for the inconsistent quoting of CORDIS and IEEE Xplore."""
    separator = re.escape(separator)
    terminators = (
        rf"(?:{separator}(?! )|\r\n?|\n|\Z)",  # A separator that is followed by a space is punctuation.
        rf'(?:{separator}(?=")|(?:\r\n?|\n)(?=\s*+(?:"|\Z))|\Z)',  # Every field starts with a quote.
    )
    fields = [
        rf'(?:"((?:[^"]++|{quote_pair}|"(?!{terminator}))*+)"|([^"{separator}\r\n]*+))({terminator})'
        for terminator in terminators
        # Two quotes before a terminator are an escaped quote, or an unescaped quote and the closing one.
        for quote_pair in ('""', f'""(?!{terminator})')
    ]
    return [re.compile(field.encode()) for field in fields]


def _compile_conforming_records(header: Header, min_field_count: int, quoting: _Quoting) -> re.Pattern[bytes]:
    """Compile a pattern for a run of empty lines and conforming records, which may end in surplus separators."""
    separator = re.escape(header.separator)
    field = rf'(?! )[^"{separator}\r\n]*+'
    if quoting is not _Quoting.NONE:
        field = f'"{_get_quoted_text_pattern(quoting)}"|{field}'
    record = f"(?>{field})(?:{separator}(?>{field})){{{min_field_count - 1},{len(header.cells) - 1}}}+{separator}*+"
    return re.compile(rf"(?:\r?\n|{record}(?:\r?\n|\Z))*+".encode())


def _compile_field(separator: str, quoting: _Quoting) -> re.Pattern[bytes]:
    """Compile a pattern for one field, whose groups are its quoted text, its unquoted text and its terminator."""
    separator = re.escape(separator)
    unquoted_text = rf"([^{separator}\r\n]*+)"
    if quoting is _Quoting.NONE:
        field = f"(?!)()|{unquoted_text}"  # The group of quoted text never matches.
    else:
        field = f'"({_get_quoted_text_pattern(quoting)})"|(?!"){unquoted_text}'
    return re.compile(rf" *+(?:{field})({separator}|\r\n?|\n|\Z)".encode())


def _get_quoted_text_pattern(quoting: _Quoting) -> str:
    return _SINGLE_LINE_QUOTED_TEXT if quoting is _Quoting.SINGLE_LINE else _QUOTED_TEXT


def _split_record(data: bytes, start: int, field_pattern: re.Pattern[bytes], header: Header) -> _Record | None:
    """Split the record at offset `start` into unescaped fields. Return None if its quotes are malformed."""
    separator_bytes = header.separator.encode()
    fields = []
    position = start
    while match := field_pattern.match(data, position):
        quoted_text, unquoted_text, terminator = match.groups()
        fields.append(unquoted_text if quoted_text is None else quoted_text.replace(b'""', b'"'))
        position = match.end()
        if terminator != separator_bytes:
            return _Record(merge_overflow_fields(fields, header.cells), position)
    return None


def _are_blank(fields: list[bytes]) -> bool:
    return not any(field.decode().strip() for field in fields)


def _get_line_number(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + data.count(b"\r", 0, offset) - data.count(b"\r\n", 0, offset) + 1
