"""Scopus's plain text export, as a table with the columns of its CSV export.

A record starts with unlabelled lines: the authors, their ids, the title, "(year) source, volume, pages" and a link.
Labelled fields follow. The export has only the fields that the user selected.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from topicsound.errors import InputError
from topicsound.readers.dialects import normalize_whitespace
from topicsound.readers.table import Table, build_frame
from topicsound.readers.tagged import build_record_error

# Titles and references may also start with capitals and a colon, so the labels are enumerated.
_LABEL_PATTERN = re.compile(
    r"(ABBREVIATED SOURCE TITLE|ABSTRACT|AFFILIATIONS|AUTHOR FULL NAMES|(?:AUTHOR|INDEX|INDEXED) KEYWORDS|CHEMICALS/CAS"
    r"|CODEN|CONFERENCE [A-Z]+|CORRESPONDENCE ADDRESS|DOCUMENT TYPE|DOI|EDITORS?|EID|FUNDING DETAILS"
    r"|FUNDING TEXTS?(?: \d+)?|ISBN|ISSN|LANGUAGE OF ORIGINAL DOCUMENT|MANUFACTURERS?|MOLECULAR SEQUENCE NUMBERS"
    r"|OPEN ACCESS|PUBLICATION STAGE|PUBLISHER|PUBMED ID|REFERENCES|SOURCE|SPONSORS?|TRADENAMES?):(?: |$)"
)
_ACRONYM_LABELS = ("CODEN", "DOI", "EID", "ISBN", "ISSN")
_FINAL_LABELS = ("SOURCE", "EID")
_SIGNATURE_PATTERN = re.compile(r"\A\W*Scopus\W+EXPORT DATE:|^SOURCE: Scopus *$", re.MULTILINE)
_FILE_HEADER_PATTERN = re.compile(r"(?:# )?(?:Scopus$|EXPORT DATE:)")
_LINK_PATTERN = re.compile(r"https?://\S+$")
_CITATION_PATTERN = re.compile(r"\((\d{4})\)[ ,]*(.*)")
_SOURCE_END_PATTERN = re.compile(r", (?:\d|pp?\. |art\. no\.|\(|\.)|[,.] Cited \d|[,.]$")
_TIMES_CITED_PATTERN = re.compile(r"Cited (\d+) time")


@dataclass
class _RawRecord:
    offset: int
    heading_lines: list[str] = field(default_factory=list)
    """The unlabelled lines above the citation."""
    citation: re.Match[str] | None = None
    link: str | None = None
    lines_by_label: dict[str, list[str]] = field(default_factory=dict)


def is_scopus_text(prefix: str) -> bool:
    """Return whether a file that starts with `prefix`, and is not BibTeX, is Scopus's plain text."""
    return _SIGNATURE_PATTERN.search(normalize_whitespace(prefix)) is not None


def parse_scopus_text(text: str, file_name: str) -> Table:
    """Return a table with one row per record."""
    text = normalize_whitespace(text)
    records = list(_iterate_records(text))
    if len(records) > 1 and "SOURCE" in records[-2].lines_by_label and "SOURCE" not in records[-1].lines_by_label:
        raise build_record_error(file_name, len(records), text, len(text), "the file ends inside this record")
    rows = []
    for record_number, record in enumerate(records, 1):
        if record.citation is None:
            line_number = text.count("\n", 0, record.offset) + 1
            raise InputError(
                f"{file_name}, record {record_number}, line {line_number}: this record of Scopus's plain text has no "
                "line that starts with the year in parentheses. Export the records as CSV."
            )
        rows.append(_convert_record(record, record.citation))
    return Table(file_name, build_frame(file_name, rows))


def _iterate_records(text: str) -> Iterator[_RawRecord]:
    """Split the text at each unlabelled line that follows a blank line or a record's final field."""
    record: _RawRecord | None = None
    label = None
    follows_blank_line = False
    for line_match in re.finditer(r"^.*$", text, re.MULTILINE):
        line = line_match[0].strip()
        if not line or _FILE_HEADER_PATTERN.match(line):
            follows_blank_line = True
            continue
        label_match = _LABEL_PATTERN.match(line)
        is_link = _LINK_PATTERN.match(line) is not None
        is_after_record = record is not None and (label in _FINAL_LABELS or (record.citation and follows_blank_line))
        if record is None or (is_after_record and not label_match and not is_link):
            if record:
                yield record
            record = _RawRecord(line_match.start())
            label = None
        follows_blank_line = False
        if label_match:
            label = label_match[1]
            record.lines_by_label.setdefault(label, []).append(line[label_match.end() :])
        elif is_link and record.link is None:
            record.link = line
        elif record.citation is None:
            record.citation = _CITATION_PATTERN.match(line) if record.heading_lines else None
            if record.citation is None:
                record.heading_lines.append(line)
        elif label:
            record.lines_by_label[label].append(line)
    if record:
        yield record


def _convert_record(record: _RawRecord, citation: re.Match[str]) -> dict[str, str | None]:
    year, publication = citation.groups()
    *author_lines, title = record.heading_lines
    times_cited = _TIMES_CITED_PATTERN.search(publication)
    cells = {
        "Authors": author_lines[0] if author_lines else None,
        "Title": title,
        "Year": year,
        "Source title": _SOURCE_END_PATTERN.split(publication, maxsplit=1)[0] or None,
        **({"Cited by": times_cited[1]} if times_cited else {}),  # An export without counts must lack the column.
        "Link": record.link,
    }
    for label, lines in record.lines_by_label.items():
        separator = "; " if label == "AFFILIATIONS" else " "
        column_name = label if label in _ACRONYM_LABELS else label.title()
        cells[column_name] = separator.join(lines).strip() or None
    return cells
