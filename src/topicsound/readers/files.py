"""Detection of each file's format from its content, and dispatch to the parser of that format."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import polars as pl

from topicsound.diagnostics import Diagnostic
from topicsound.errors import InputError
from topicsound.readers.columns import has_text_column
from topicsound.readers.decoding import LegacyEncoding, convert_to_utf8, diagnose_legacy_encodings
from topicsound.readers.delimited import parse_delimited
from topicsound.readers.delimited_header import has_header
from topicsound.readers.dialects import detect_dialect
from topicsound.readers.embase_rows import detect_embase_separator, parse_embase_rows
from topicsound.readers.json_records import parse_json
from topicsound.readers.layouts import match_frame_layout
from topicsound.readers.scopus_text import is_scopus_text, parse_scopus_text
from topicsound.readers.sources import Source, replace_surrogates
from topicsound.readers.table import Table
from topicsound.readers.tagged import parse_tagged
from topicsound.readers.unsupported_formats import reject_markup, reject_unsupported_export
from topicsound.readers.xml_records import XML_PREFIXES, parse_xml
lazy from topicsound.readers.bibtex import parse_bibtex
lazy from topicsound.readers.workbook import parse_workbook

_PLAIN_TEXT_SUFFIXES = ("", ".txt", ".text", ".md")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_BIBTEX_SUFFIXES = (".bib", ".bibtex")
_TAGGED_SUFFIXES = (".ris", ".nbib", ".ciw", ".enw")
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab")
_RECORD_SUFFIXES = (".xml", ".json")  # An archive may have one such file per record.
_SUPPORTED_SUFFIXES = (
    *_PLAIN_TEXT_SUFFIXES,
    *_JSON_SUFFIXES,
    *_BIBTEX_SUFFIXES,
    *_TAGGED_SUFFIXES,
    *_DELIMITED_SUFFIXES,
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".xml", ".isi"),
)
_PARQUET_SIGNATURE = b"PAR1"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UNSUPPORTED_SIGNATURES = (b"%PDF", b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!")
_BIBTEX_ENTRY_PATTERN = re.compile(r"^[ \t]*@\w+[ \t]*[{(][^\n=]*,\s*[\w-]+\s*=", re.MULTILINE)
_FORMAT_PROBE_CHARACTERS = 20_000
_MAX_UTF8_CHARACTER_BYTES = 4


class ParsedFiles(NamedTuple):
    """The tables of some files, the names of the files that were skipped, and notes on their encodings."""

    tables: list[Table]
    skipped_files: list[str]
    notes: list[Diagnostic]


class _PlainTextFile(NamedTuple):
    name: str
    member_path: str | None
    text: str


def read_tables(sources: Iterable[Source], expected_names: Collection[str], encoding: str | None) -> ParsedFiles:
    """Parse files into tables. All plain text files form one table, which is the last.

    `expected_names` are normalized column names that identify a header row.
    """
    tables: list[Table] = []
    text_files: list[_PlainTextFile] = []
    skipped_files: list[str] = []
    legacy_encodings: dict[str, LegacyEncoding] = {}
    for source in sources:
        is_empty_record = not source.data and source.suffix in _RECORD_SUFFIXES
        if source.member_path and (source.suffix not in _SUPPORTED_SUFFIXES or is_empty_record):
            skipped_files.append(source.name)
            continue
        file_tables = _parse_binary_file(source, expected_names)
        if file_tables is None:
            decoded = convert_to_utf8(source.data, source.name, encoding)
            if decoded.legacy_encoding:
                legacy_encodings[source.name] = decoded.legacy_encoding
            table = _parse_text_file(source._replace(data=decoded.data), expected_names)
            if table is None:
                text_files.append(_PlainTextFile(source.name, source.member_path, decoded.data.decode()))
                continue
            file_tables = [table]
        tables += [table._replace(is_optional=True) if source.member_path else table for table in file_tables]

    if text_files and len(text_files) <= _count_optional_records(tables):
        # Next to exports, a few plain text files are READMEs or descriptions of the search.
        for file in text_files:
            if file.member_path:
                skipped_files.append(file.name)
                legacy_encodings.pop(file.name, None)
        text_files = [file for file in text_files if not file.member_path]
    if len(text_files) == 1 and not tables and not text_files[0].member_path:
        tables.append(_build_table_from_lines(text_files[0]))
    elif text_files:
        tables.append(_build_table_from_files(text_files))
    return ParsedFiles(tables, skipped_files, diagnose_legacy_encodings(legacy_encodings))


def decode_text(data: bytes, file_name: str, encoding: str | None) -> str:
    """Decode a file's bytes in `encoding`, or in the detected encoding if it is None."""
    return convert_to_utf8(data, file_name, encoding).data.decode()


def _parse_binary_file(source: Source, expected_names: Collection[str]) -> list[Table] | None:
    """Parse a Parquet file or a workbook. Return None if the file has no known binary signature."""
    data = source.data
    if data.startswith(_PARQUET_SIGNATURE) and (
        source.suffix not in _PLAIN_TEXT_SUFFIXES or data.endswith(_PARQUET_SIGNATURE)
    ):
        try:
            return [Table(source.name, pl.read_parquet(data))]
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(f"{source.name} is a corrupt Parquet file ({error}). Copy or export it again.") from None
    if data.startswith(_WORKBOOK_SIGNATURES):
        return parse_workbook(data, source.name, expected_names)
    is_tar_archive = data[257:262] == b"ustar"
    if data.startswith(_UNSUPPORTED_SIGNATURES) or is_tar_archive:
        raise InputError(
            f"{source.name} is a PDF, or an archive other than zip or gzip. Extract it, or save it as text."
        )
    return None


def _parse_text_file(source: Source, expected_names: Collection[str]) -> Table | None:
    """Parse a UTF-8 file. Return None if it is plain text."""
    name, data, member_path = source
    suffix = source.suffix
    prefix = data[: _FORMAT_PROBE_CHARACTERS * _MAX_UTF8_CHARACTER_BYTES].decode(errors="ignore")
    prefix = prefix[:_FORMAT_PROBE_CHARACTERS].lstrip()
    if re.match(r'\[?\s*\{\s*"', prefix) or suffix in _JSON_SUFFIXES:
        return parse_json(data.decode(), name)
    if prefix.startswith(XML_PREFIXES) or suffix == ".xml":
        return parse_xml(data.decode(), name)
    if separator := detect_embase_separator(prefix):
        return parse_embase_rows(data.decode(), name, separator)
    if suffix not in _DELIMITED_SUFFIXES:
        if dialect := detect_dialect(prefix):
            return parse_tagged(data.decode(), name, dialect)
        if _BIBTEX_ENTRY_PATTERN.search(prefix) or suffix in _BIBTEX_SUFFIXES:
            return parse_bibtex(data.decode(), name)
        if is_scopus_text(prefix):
            return parse_scopus_text(data.decode(), name)
        if not has_header(prefix, expected_names, strict=bool(member_path)):
            if suffix in _PLAIN_TEXT_SUFFIXES:
                return None
            reject_unsupported_export(prefix, name, is_one_document=False)
    reject_markup(prefix, name)
    if suffix in _TAGGED_SUFFIXES:
        raise InputError(f"{name} has no record that starts with 'TY  -', 'PMID-', 'PT' or '%0'. Export it again.")
    return parse_delimited(data, name, expected_names)


def _count_optional_records(tables: Sequence[Table]) -> int:
    """Count the rows of the optional tables that have a known layout or a text column."""
    frames = [table.frame for table in tables if table.is_optional]
    return sum(frame.height for frame in frames if match_frame_layout(frame).layout or has_text_column(frame))


def _build_table_from_lines(file: _PlainTextFile) -> Table:
    """Build a table with one document per non-blank line."""
    prefix = file.text[:_FORMAT_PROBE_CHARACTERS].lstrip()
    reject_markup(prefix, file.name)
    reject_unsupported_export(prefix, file.name, is_one_document=False)
    lines = [line for line in re.split(r"[\r\n]+", file.text) if line.strip()]
    if not lines:
        raise InputError(f"{file.name} is empty. Export it again, with the records.")
    template = "{file} has no header, so each line is a document."
    note = Diagnostic("lines_as_documents", template, severity="info", file=file.name)
    return Table(file.name, pl.DataFrame({"text": lines}), [note])


def _build_table_from_files(files: Sequence[_PlainTextFile]) -> Table:
    """Build a table with one document per file."""
    for file in files:
        reject_unsupported_export(file.text[:_FORMAT_PROBE_CHARACTERS].lstrip(), file.name, is_one_document=True)
    paths = [PurePosixPath(replace_surrogates(file.member_path or file.name)) for file in files]
    columns = {
        "id": [str(path) for path in paths],
        "text": [file.text for file in files],
        "folder": [path.parent.name or None for path in paths],
    }
    note = Diagnostic("files_as_documents", "Each text file is a document.", severity="info")
    return Table("The text files", pl.DataFrame(columns, dict.fromkeys(columns, pl.String)), [note])
