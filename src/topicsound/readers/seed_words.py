"""Files of seed words: lines such as "Pottery: sherd, kiln", or a table with a row or a column for each topic."""

import csv
import re
import unicodedata
import warnings
from itertools import zip_longest
from os import PathLike
from pathlib import Path

from topicsound.errors import InputError
from topicsound.readers.sources import read_bytes
from topicsound.readers.word_lists import read_word_list
from topicsound.readers.workbook import read_sheet_grids

MAX_FILE_BYTES = 2**20
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_ENTRY_SEPARATOR = re.compile("[,;|\t\n\N{FULLWIDTH COMMA}\N{IDEOGRAPHIC COMMA}\N{FULLWIDTH SEMICOLON}]")
_ENCLOSING_CHARACTERS = " *\"'[]\u201c\u201d\u201e\u00ab\u00bb\u2018\u2019"
_LIST_MARKER = re.compile(r"\s*(?:[-*\N{BULLET}]|[0-9]{1,3}[.)])\s+")
_NAMED_LINE = re.compile(r"([^\t]*?(?:: [^\t:]+(?=: ))?)[:=\N{FULLWIDTH COLON}](.*)")  # a name may contain one colon
_NAME_HEADER = re.compile(r"(?i)(?:(?:seeded )?(?:topic|theme|subject|category)s?(?: names?| labels?)?|names?|labels?)")
_WORD_HEADER = re.compile(r"(?i)(?:seed |key)?(?:word|term|seed|phrase)s?(?: ?[0-9]+)?")
_FORMAT_HINT = "Write one topic on each line, as in 'Pottery: sherd, kiln, firing temperature'."

type Grid = list[list[str]]
type NamedLists = list[tuple[str, list[str]]]


def read_seed_words(source: PathLike[str] | str) -> NamedLists:
    """Read each topic's name, with texts that `split_entries` splits. A name may occur several times."""
    path = Path(source)
    if path.is_file() and path.stat().st_size > MAX_FILE_BYTES:
        raise _build_error(path.name, f"it is larger than {MAX_FILE_BYTES:,} bytes, the limit for seed words")
    if path.suffix.lower() in _WORKBOOK_SUFFIXES:
        grids = read_sheet_grids(read_bytes(path), path.name).values()
        rows_by_sheet = ([[cell or "" for cell in row] for row in grid.iter_rows()] for grid in grids)
        topics = [topic for rows in rows_by_sheet for topic in _parse_grid(rows, path.name)]
    else:
        file = read_word_list(path)
        for note in file.notes:
            warnings.warn(note, stacklevel=2)
        topics = _parse_text(file.lines, file.name)
    if not topics:
        raise _build_error(path.name, "it has no seed words")
    return topics


def split_entries(text: str) -> list[str]:
    """Split a list of words and phrases as it was typed."""
    return [entry for part in _ENTRY_SEPARATOR.split(text) if (entry := clean_cell(part.strip().rstrip(".")))]


def clean_cell(text: str) -> str:
    """Normalise the Unicode form and the white space, and remove enclosing quotes."""
    return " ".join(unicodedata.normalize("NFC", text).split()).strip(_ENCLOSING_CHARACTERS)


def _parse_text(lines: dict[int, str], file_name: str) -> NamedLists:
    lines = {number: line for number, line in lines.items() if not re.fullmatch(r'"?sep=."?|```.*', line.strip())}
    delimiter = max("\t;,", key=lambda delimiter: sum(delimiter in line for line in lines.values()))
    try:
        rows = list(csv.reader((f"{line}\n" for line in lines.values()), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise _build_error(file_name, str(error)) from None
    if _find_header(rows) is None and any(_NAMED_LINE.match(line) for line in lines.values()):
        return _parse_lines(lines, file_name)
    return _parse_grid(rows, file_name)


def _parse_lines(lines: dict[int, str], file_name: str) -> NamedLists:
    """A list continues on lines that are indented or marked, and after a line that ends with a colon or a comma."""
    topics: NamedLists = []
    is_list_open = False
    for number, line in lines.items():
        marker = _LIST_MARKER.match(line)
        text = (line[marker.end() :] if marker else line).partition(" # ")[0].strip()
        if match := _NAMED_LINE.fullmatch(text):
            if not (name := clean_cell(match[1])):
                raise _build_error(f"{file_name}, line {number}", "the topic has no name")
            topics.append((name, [match[2]]))
            is_list_open = not split_entries(topics[-1][1][0])
        elif topics and (is_list_open or marker or line[0].isspace() or topics[-1][1][-1].endswith((",", ";"))):
            topics[-1][1].append(text)
        elif split_entries(text):
            raise _build_error(f"{file_name}, line {number}", f"{text[:60]!r} has no colon after a topic's name")
    return topics


def _parse_grid(rows: Grid, file_name: str) -> NamedLists:
    rows = _remove_empty_lines([[cell.strip() for cell in row] for row in rows])
    if (header := _find_header(rows)) is not None:
        return _parse_table(rows, *header, file_name)
    if all(len(row) == 1 for row in rows) and any(_NAMED_LINE.match(row[0]) for row in rows):
        return _parse_lines({number: row[0] for number, row in enumerate(rows, 1)}, file_name)
    lists = _transpose(rows) if rows and _has_topics_in_columns(rows, file_name) else rows
    if len(lists) == 1 and _NAME_HEADER.fullmatch(lists[0][0]):
        raise _build_error(file_name, f"it has a column {lists[0][0]!r}, but no column 'words'")
    if not all(name for name, *_ in lists):
        raise _build_error(file_name, "some words have no topic's name before them")
    return [(name, cells) for name, *cells in lists]


def _find_header(rows: Grid) -> tuple[int, int, list[int]] | None:
    """Find the index of the header row, of its column of names, and of its columns of words."""
    for row_index, row in enumerate(rows):
        cells = [clean_cell(re.sub(r"[-_]", " ", cell)) for cell in row]
        name_columns = [index for index, cell in enumerate(cells) if _NAME_HEADER.fullmatch(cell)]
        word_columns = [index for index, cell in enumerate(cells) if _WORD_HEADER.fullmatch(cell)]
        if name_columns and word_columns and not any(len(list(filter(None, row))) > 2 for row in rows[:row_index]):
            # Further words may follow in columns without a header.
            word_columns += [index for index, cell in enumerate(cells) if index > word_columns[0] and not cell]
            return row_index, name_columns[-1], word_columns
    return None


def _parse_table(
    rows: Grid, header_index: int, name_column: int, word_columns: list[int], file_name: str
) -> NamedLists:
    """A row without a name belongs to the topic above it, as with merged cells."""
    topics: NamedLists = []
    for row in rows[header_index + 1 :]:
        if not row[name_column] and not topics:
            raise _build_error(file_name, "the first row of words has no topic's name")
        if row != rows[header_index]:
            topics.append((row[name_column] or topics[-1][0], [row[column] for column in word_columns]))
    return topics


def _has_topics_in_columns(rows: Grid, file_name: str) -> bool:
    """Determine the orientation of a table without a header, from the first test that holds for only one of the two."""
    columns = _transpose(rows)

    def is_contiguous(lists: Grid) -> bool:
        return all(len(cells) > 1 and cells[1] and all(cells[: len(list(filter(None, cells)))]) for cells in lists)

    def has_capitalized_names(lists: Grid) -> bool:
        return all(cells[0][:1].isupper() for cells in lists)

    def has_lists_in_cells(lists: Grid) -> bool:
        return all(len(cells) == 2 for cells in lists) and any(len(split_entries(cells[1])) > 1 for cells in lists[:1])

    for test in (is_contiguous, has_lists_in_cells, has_capitalized_names):
        if test(columns) != test(rows):
            return test(columns)
    raise _build_error(file_name, "it is unclear which cells are the topics' names. Add the header 'topic, words'")


def _remove_empty_lines(rows: Grid) -> Grid:
    """Remove the empty rows and columns, and pad the rows to one length."""
    return _transpose([column for column in _transpose([row for row in rows if any(row)]) if any(column)])


def _transpose(rows: Grid) -> Grid:
    return [list(column) for column in zip_longest(*rows, fillvalue="")]


def _build_error(location: str, cause: str) -> InputError:
    return InputError(f"{location}: {cause}. {_FORMAT_HINT}", parameter="seed_words")
