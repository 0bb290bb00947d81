"""CSV and TSV files from databases, spreadsheets and text editors."""

import io
import re
from collections.abc import Collection

import polars as pl

from topicsound.diagnostics import Diagnostic
from topicsound.errors import InputError
from topicsound.readers.delimited_header import Header, find_header, split_leading_lines
from topicsound.readers.delimited_overflow import find_overflow_column
from topicsound.readers.delimited_repair import repair_records
from topicsound.readers.headers import apply_header, diagnose_preamble
from topicsound.readers.table import Table, validate_shape

_NON_BLANK_PATTERN = r"[^\s\x1c-\x1f]"  # A character that str.strip does not remove.
_TEXT_FORMULA_PATTERN = r'^="([^"]*)"$'
_FORMULA_PROBE_ROWS = 100
_ZLIB_SIGNATURES = (b"x\x01", b"x^", b"x\xda")  # Polars decompresses input that starts with one.


def parse_delimited(data: bytes, file_name: str, expected_names: Collection[str]) -> Table:
    """Parse UTF-8 `data` into string columns. The normalized `expected_names` identify the header line."""
    lines = split_leading_lines(data)
    header = find_header(lines, expected_names)
    if header is None:
        raise InputError(f"{file_name} is empty. Export it again, with a header row and the records.")
    has_overflow_padding = find_overflow_column(header.cells) is not None and not header.cells[-1].strip()
    if has_overflow_padding:  # A spreadsheet pads the header to the length of the longest record.
        header = header._replace(cells=header.cells[: header.count_required_fields()])
    column_count = len(header.cells)
    validate_shape(file_name, 0, column_count)
    preamble = lines[: header.line_index]
    header_line = lines[header.line_index]
    records_start = len("".join([*preamble, header_line]).encode())
    records = repair_records(data, records_start, header, header_line, file_name)

    is_modified = records.data is not None or has_overflow_padding
    if is_modified or preamble or not _can_polars_parse(header_line, header.separator):
        # Polars takes the number of columns from the first line, so empty fields replace the header.
        placeholder_line = header.separator.join(['""'] * column_count) + "\n"
        data = placeholder_line.encode() + (memoryview(data)[records_start:] if records.data is None else records.data)
    validate_shape(file_name, sum(1 for _ in io.BytesIO(data)), column_count)
    rows = (
        pl.read_csv(
            data,
            has_header=False,
            separator=header.separator,
            schema={str(index): pl.String for index in range(column_count)},
            null_values=[""],
            truncate_ragged_lines=True,
        )
        .slice(1)
        .rechunk()
    )

    notes = diagnose_preamble(file_name, sum(bool(line.strip()) for line in preamble))
    if records.has_unescaped_quotes:
        template = (
            "{file} has unescaped quotes inside its fields. They were repaired, and each record's fields counted."
        )
        notes.append(Diagnostic("unescaped_quotes", template, file=file_name))
    columns = [_unwrap_text_formulas(column) for column in _drop_non_records(rows, header)]
    return Table(file_name, apply_header(header.cells, columns), notes)


def _unwrap_text_formulas(column: pl.Series) -> pl.Series:
    """Convert ``="007"`` to ``007``. Databases write that formula so that spreadsheets do not convert the value."""
    if not any(text and text.startswith('="') for text in column.head(_FORMULA_PROBE_ROWS).to_list()):
        return column
    return column.str.replace(_TEXT_FORMULA_PATTERN, "${1}").replace("", None)


def _can_polars_parse(header_line: str, separator: str) -> bool:
    """Return whether Polars splits the header line as `find_header` did, so that the file need not be copied."""
    separator = re.escape(separator)
    field = rf'(?:"[^"\r\n]*+"|[^"{separator}\r\n]*+)'
    is_conforming = re.fullmatch(rf"{field}(?:{separator}{field})*+\r?\n", header_line) is not None
    return is_conforming and not header_line.encode().startswith(_ZLIB_SIGNATURES)


def _drop_non_records(rows: pl.DataFrame, header: Header) -> pl.DataFrame:
    """Drop blank rows and repetitions of the header."""
    cells = [pl.col(name).fill_null("") for name in rows.columns]
    # Concatenated files have a byte order mark before each header, which also turns its first quotes into text.
    cells[0] = cells[0].str.strip_chars('\ufeff"')
    is_header = pl.all_horizontal(cell == name for cell, name in zip(cells, header.cells, strict=True))
    has_content = pl.any_horizontal(pl.all().str.contains(_NON_BLANK_PATTERN).fill_null(False))
    return rows.filter(has_content & ~is_header)
