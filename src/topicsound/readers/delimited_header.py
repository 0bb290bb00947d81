"""Detection of the header line and the separator of a delimited file."""

import csv
import re
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

from topicsound.readers.headers import MAX_HEADER_SEARCH_ROWS, HeaderScore, has_expected_name, score_header

_LINE_PATTERN = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_SEPARATORS = ",;\t|"
_SINGLE_COLUMN_SEPARATOR = "\x1f"  # A character that ordinary text does not contain.
_MAX_LINE_CHARACTERS = 1_000_000
_TAB_PROBE_LINES = 4


class Header(NamedTuple):
    """A header line. `line_index` is zero-based."""

    line_index: int
    separator: str
    cells: list[str]

    def count_required_fields(self) -> int:
        """Count the cells up to the last named one. A record may omit the fields after it."""
        return max((number for number, cell in enumerate(self.cells, 1) if cell.strip()), default=1)


def split_leading_lines(data: bytes) -> list[str]:
    """Return the lines that `find_header` examines, with their terminators. `data` is UTF-8."""
    return [match[0].decode() for match in islice(_LINE_PATTERN.finditer(data), 2 * MAX_HEADER_SEARCH_ROWS)]


def find_header(lines: list[str], expected_names: Collection[str]) -> Header | None:
    """Find the line and the separator with the highest header score. Return None if the lines are blank."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_HEADER_SEARCH_ROWS * _MAX_LINE_CHARACTERS))
    candidates = [
        Header(line_index, separator, _split_line(line, separator))
        for line_index, line in enumerate(lines[:MAX_HEADER_SEARCH_ROWS])
        for separator in _SEPARATORS
        if line.strip() and not line.startswith("sep=")  # Excel's declaration of the separator
    ]
    named_candidates = [candidate for candidate in candidates if has_expected_name(candidate.cells, expected_names)]

    def score_candidate(candidate: Header) -> HeaderScore:
        matches_next_row = _matches_next_record(lines, candidate)
        return score_header(candidate.cells, expected_names, candidate.line_index, matches_next_row=matches_next_row)

    header = max(named_candidates or candidates, key=score_candidate, default=None)
    if header and len(header.cells) == 1:
        return header._replace(separator=_SINGLE_COLUMN_SEPARATOR)
    return header


def has_header(prefix: str, expected_names: Collection[str], *, strict: bool) -> bool:
    """Return whether `prefix` starts a table rather than prose, in which "Abstract" may be a heading.

    With `strict`, the header must have several columns and an expected name, and the next lines must match it.
    """
    lines = split_leading_lines(prefix.encode())
    header = find_header(lines, expected_names)
    if header is None:
        return False
    is_named = has_expected_name(header.cells, expected_names)
    is_accepted_by_position = not strict and header.line_index == 0
    if len(header.cells) == 1:
        return is_named and is_accepted_by_position
    is_tab_separated = _is_tab_separated(lines, header)
    if is_named:
        return is_tab_separated or _matches_next_record(lines, header) or is_accepted_by_position
    return is_tab_separated and is_accepted_by_position


def _split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:_MAX_LINE_CHARACTERS]], delimiter=separator, skipinitialspace=True))


def _matches_next_record(lines: list[str], header: Header) -> bool:
    """Return whether the next non-blank record, if there is one, has as many fields as `header`."""
    next_lines = lines[header.line_index + 1 : header.line_index + MAX_HEADER_SEARCH_ROWS]
    rows = csv.reader(
        (line[:_MAX_LINE_CHARACTERS] for line in next_lines), delimiter=header.separator, skipinitialspace=True
    )
    next_record = next((row for row in rows if "".join(row).strip()), header.cells)
    return len(next_record) == len(header.cells)


def _is_tab_separated(lines: list[str], header: Header) -> bool:
    start = header.line_index + 1
    next_lines = [line for line in lines[start : start + _TAB_PROBE_LINES] if line.strip()]
    complete_lines = next_lines[:-1] or next_lines  # The last line of a prefix may be truncated.
    return header.separator == "\t" and all(line.count("\t") >= len(header.cells) - 1 for line in complete_lines)
