"""Protection against sheets with distant cells.

fastexcel allocates every cell of a sheet's bounding rectangle, and aborts the process if the allocation fails.
"""

import io
import re
import struct
import zipfile
from collections.abc import Collection

from topicsound.errors import InputError

_MAX_UNCHECKED_CELLS = 20_000_000  # A cell takes 32 bytes.
_MAX_CELLS_PER_VALUE = 50
_MAX_BLANK_ROWS = 1000
_MAX_BLANK_COLUMNS = 20
_ROW_PATTERN = re.compile(rb"""(<(?:\w+:)?row\s(?:[^<>]*?\s)?r=["'])(\d{1,9})""")
_CELL_PATTERN = re.compile(rb"""(<(?:\w+:)?c\s(?:[^<>]*?\s)?r=["'])([A-Za-z]{1,6})(\d{1,9})""")
_XLSB_DIMENSION_HEADER = b"\x94\x01\x10"  # The record BrtWsDim, of 16 bytes.
_ALPHABET_SIZE = 26


def compact_workbook(data: bytes, file_name: str) -> bytes:
    """Remove the blank rows and columns from the sparse sheets of an XLSX file. Other formats are unchanged.

    Raise an `InputError` if a sheet's rectangle remains much larger than its number of cells.
    """
    if not data.startswith(b"PK"):  # An XLS sheet has at most 2**24 cells.
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        compacted_sheets = {}
        for name in archive.namelist():
            if "sheet" in name.lower() and name.endswith(".bin"):
                _validate_binary_sheet(archive.read(name), file_name)
            elif name.endswith(".xml") and (sheet := _compact_sheet(archive.read(name), file_name)):
                compacted_sheets[name] = sheet
        if not compacted_sheets:
            return data
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as output:
            for name in dict.fromkeys(archive.namelist()):
                output.writestr(name, compacted_sheets.get(name) or archive.read(name))
    return buffer.getvalue()


def _compact_sheet(xml: bytes, file_name: str) -> bytes | None:
    """Renumber the rows and the columns consecutively. Return None if few are blank, or `xml` is not a sheet."""
    if b"sheetData" not in xml:
        return None
    rows = {int(match[2]) for match in _ROW_PATTERN.finditer(xml)}
    column_names = set()
    cell_count = 0
    for match in _CELL_PATTERN.finditer(xml):
        column_names.add(match[2])
        rows.add(int(match[3]))
        cell_count += 1
    columns = {_parse_column_name(name) for name in column_names}
    _validate_rectangle(file_name, len(rows), len(columns), cell_count)
    if _count_gaps(rows) <= _MAX_BLANK_ROWS and _count_gaps(columns) <= _MAX_BLANK_COLUMNS:
        return None
    new_rows = {row: b"%d" % number for number, row in enumerate(sorted(rows), 1)}
    new_columns = {column: _format_column_name(number) for number, column in enumerate(sorted(columns), 1)}
    new_names = {name: new_columns[_parse_column_name(name)] for name in column_names}
    xml = _ROW_PATTERN.sub(lambda match: match[1] + new_rows[int(match[2])], xml)
    return _CELL_PATTERN.sub(lambda match: match[1] + new_names[match[2]] + new_rows[int(match[3])], xml)


def _validate_binary_sheet(data: bytes, file_name: str) -> None:
    bounds = data.partition(_XLSB_DIMENSION_HEADER)[2][:16]
    if len(bounds) == 16:
        first_row, last_row, first_column, last_column = struct.unpack("<4I", bounds)
        max_cell_count = len(data) // 10  # A cell's record has at least 10 bytes.
        _validate_rectangle(file_name, last_row - first_row + 1, last_column - first_column + 1, max_cell_count)


def _validate_rectangle(file_name: str, row_count: int, column_count: int, cell_count: int) -> None:
    if row_count * column_count > max(_MAX_UNCHECKED_CELLS, _MAX_CELLS_PER_VALUE * cell_count):
        raise InputError(
            f"{file_name} has a sheet of {row_count:,} rows and {column_count:,} columns, in which almost all cells "
            "are empty. Delete the cells outside its table, or save the table as CSV."
        )


def _count_gaps(numbers: Collection[int]) -> int:
    return max(numbers, default=0) - len(numbers)


def _parse_column_name(name: bytes) -> int:
    """Convert a name such as "AB" to the column's number, counted from 1."""
    number = 0
    for letter in name.upper():
        number = number * _ALPHABET_SIZE + letter - ord("A") + 1
    return number


def _format_column_name(number: int) -> bytes:
    letters = bytearray()
    while number:
        number, letter_index = divmod(number - 1, _ALPHABET_SIZE)
        letters.insert(0, ord("A") + letter_index)
    return bytes(letters)
