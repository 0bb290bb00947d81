"""BibTeX files from databases and reference managers."""

import logging
import re
from collections.abc import Iterator, Mapping
from itertools import chain

import polars as pl
from bibtexparser import model
from bibtexparser.exceptions import ParsingException
from bibtexparser.splitter import Splitter

from topicsound.corpus.frames import normalize_column_name
from topicsound.errors import InputError
from topicsound.readers.table import Table, build_frame
from topicsound.text.markup import convert_latex_letters

# The parser logs each malformed entry, for which `_iterate_records` raises an error instead.
logging.getLogger("bibtexparser").addHandler(logging.NullHandler())
_KEY_COLUMN = "bibtex key"
_ENTRY_FRAGMENT_PATTERN = re.compile(r"^[ \t]*(?:@\w*[ \t]*$|[\w-]+[ \t]*=[ \t]*[{\"])", re.MULTILINE)
_SYNTAX_TOKEN_PATTERN = re.compile(r'\\.|[{}"]|(?<![\w-])([\w-]++)\s*+=')


class _LenientSplitter(Splitter):
    """From version 2.2, the library rejects an entry with a missing comma, which `_split_field` can read."""

    def _is_field_key_after_closed_value(self, previous_mark: int, equals_index: int) -> bool:
        return False


def parse_bibtex(text: str, file_name: str) -> Table:
    """Return a table with one row per entry and one column per field."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    frame = build_frame(file_name, _iterate_records(text, file_name))
    return Table(file_name, pl.DataFrame([_clean_column(column) for column in frame]))


def _clean_column(column: pl.Series) -> pl.Series:
    """Convert LaTeX letters and escapes, remove grouping braces and unwrap lines."""
    texts = convert_latex_letters(column).str.replace_all(r"\\([&%_#])", "${1}").str.normalize("NFC")
    # A cell with a LaTeX command keeps its braces, because the text pipeline removes them with the command.
    has_command = texts.str.contains(r"\\[a-zA-Z]").fill_null(True)
    texts = texts.zip_with(has_command, texts.str.replace_all("[{}]", ""))
    if column.name == "cited-references":  # Web of Science writes one reference per line, followed by a period.
        return texts.str.replace_all(r"\.?[ \t]*(?:\n\s*|$)", "\n").str.strip_chars().str.split("\n")
    return texts.str.replace_all(r"\s{2,}|\n", " ")


def _iterate_records(text: str, file_name: str) -> Iterator[dict[str, str]]:
    try:
        blocks = _LenientSplitter(text).split().blocks
    except ParsingException as error:
        raise InputError(f"{file_name} cannot be parsed as BibTeX ({error}). Export it again.") from None
    macros = {block.key.lower(): block.value for block in blocks if isinstance(block, model.String)}
    record_count = 0
    for block in blocks:
        # The parser reports duplicate keys and fields as failures, but Scopus writes both.
        entry = block.ignore_error_block if isinstance(block, model.ParsingFailedBlock) else block
        is_fragment = isinstance(block, model.ImplicitComment) and _ENTRY_FRAGMENT_PATTERN.search(block.comment)
        if entry is None or is_fragment:
            raise InputError(
                f"{file_name}, record {record_count + 1}, line {(block.start_line or 0) + 1}: this entry is malformed. "
                "Balance its braces and put commas between its fields, or export the file again if it is truncated."
            )
        if isinstance(entry, model.Entry):
            record_count += 1
            yield _convert_entry(entry, macros)


def _convert_entry(entry: model.Entry, macros: Mapping[str, str]) -> dict[str, str]:
    """Return an entry's key and non-empty fields. The values of a repeated field are joined by semicolons."""
    record = {_KEY_COLUMN: entry.key.strip()}
    for name, raw_value in chain.from_iterable(map(_split_field, entry.fields)):
        key = normalize_column_name(name)
        value = _strip_delimiters(macros.get(raw_value.lower(), raw_value))
        record[key] = f"{record[key]}; {value}" if key in record else value
    return {key: value for key, value in record.items() if value or key == _KEY_COLUMN}


def _split_field(field: model.Field) -> Iterator[tuple[str, str]]:
    """Yield the name and value of `field`, and of the fields that a missing comma made a part of its value."""
    name = field.key
    value_start = 0
    depth = 0
    is_quoted = False
    for token in _SYNTAX_TOKEN_PATTERN.finditer(field.value) if "=" in field.value else ():
        if token[0] == "{":
            depth += 1
        elif token[0] == "}":
            depth -= 1
        elif token[0] == '"' and depth == 0:
            is_quoted = not is_quoted
        elif token[1] and depth == 0 and not is_quoted:
            yield name, field.value[value_start : token.start()].strip()
            name = token[1]
            value_start = token.end()
    yield name, field.value[value_start:].strip()


def _strip_delimiters(value: str) -> str:
    return value[1:-1].strip() if value[:1] + value[-1:] in ("{}", '""') else value
