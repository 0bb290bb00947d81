"""Detection of structured text that no parser reads, which must not become one document per line or per file."""

import re
from collections import Counter
from itertools import groupby

from topicsound.errors import InputError
from topicsound.readers.dialects import normalize_whitespace

_DEFAULT_REMEDY = "Export the records as RIS, CSV or BibTeX."
_EXPORT_PATTERNS = {
    "PubMed's abstract or summary text": r"^PMID: \d+.*\n\s*\n\d+\. |\A1: (?:.+\n){0,6}.*PMID:\s\d",
    "Ovid's text": r"^<\d+\.? ?>\s*\n *(?:[A-Z]{2} +- |Accession Number|Unique Identifier)",
    "RefWorks's tagged text": r"^RT [A-Z].*\n(?:[A-Z][A-Z0-9] .*\n){2}",
    "ProQuest's text": r"^ProQuest document ID: \d",
    "Embase's text": r"^RECORD \d+\s*\nTITLE\b",
    "Cochrane's text without its line breaks or ids": r"\ARecord #\d+ of \d+",
    "MARC": r"\A=LDR |\A\d{5}[a-z ]{3}[a ]{2}22\d{5}",
}
_MARKUP_PATTERNS = {
    "HTML": r"(?i)\A<(?:!doctype html|html|head|body|table)\b",
    "RTF": r"\A\{\\rtf",
    "XML without a declaration": r"\A<[\w:.-]+(?: [^<>]*)?>\s*<[\w:.-]+[ >]",
    "a Python or JSON literal": r"""\A(?:\[\s*)*\{\s*'[^'\n]*'\s*:|\A\[\s*(?:\[\s*)?"[^\n]*",""",
}
_LABEL_PATTERN = re.compile(
    r"^[ \t-]{0,8}(?:([^\W\d][\w /()-]{0,30}?)(?: *[:：]|  - )|([A-Z%][A-Z0-9]) |([A-Z][A-Za-z ]{1,20})$)", re.MULTILINE
)
_FIELDS_BY_LABEL = {
    **dict.fromkeys(("title", "ti", "t1", "%t"), "title"),
    **dict.fromkeys(("abstract", "ab", "n2", "%x"), "abstract"),
    **dict.fromkeys(("author", "authors", "author(s)", "au", "a1", "%a"), "author"),
}
_MIN_RECORDS = 3
_MIN_REGULARITY = 0.7  # The fraction of a label's occurrences that are in the most common sequence of labels.


def reject_markup(prefix: str, file_name: str) -> None:
    """Raise an `InputError` if a file that starts with `prefix` is in a markup or serialization language."""
    _reject_patterns(_MARKUP_PATTERNS, prefix, file_name)


def reject_unsupported_export(prefix: str, file_name: str, *, is_one_document: bool) -> None:
    """Raise an `InputError` if a text that starts with `prefix` consists of records with labelled fields.

    With `is_one_document`, the file would otherwise be one document, which may repeat headings or speakers' names.
    """
    prefix = normalize_whitespace(prefix)
    _reject_patterns(_EXPORT_PATTERNS, prefix, file_name)
    line_labels = (match[match.lastindex or 0].strip() for match in _LABEL_PATTERN.finditer(prefix))
    labels = [label for label, _ in groupby(line_labels)]
    repeated_labels = _find_bibliographic_labels(labels, _MIN_RECORDS if is_one_document else 2)
    if not repeated_labels and not is_one_document:
        repeated_labels = _find_label_sequence(labels)
    if repeated_labels:
        raise InputError(
            f"{file_name} has records with the fields {', '.join(map(repr, repeated_labels))}, in a tagged format "
            f"that is not supported. {_DEFAULT_REMEDY} If it is prose, put it in a table with a column named text."
        )


def _reject_patterns(patterns_by_format: dict[str, str], prefix: str, file_name: str) -> None:
    for format_name, pattern in patterns_by_format.items():
        if re.search(pattern, prefix, re.MULTILINE):
            remedy = 'Save the records in the format "PubMed".' if "PubMed" in format_name else _DEFAULT_REMEDY
            raise InputError(f"{file_name} is {format_name}, which is not supported. {remedy}")


def _find_bibliographic_labels(labels: list[str], min_count: int) -> list[str]:
    """Return the labels of titles, abstracts and authors, if two of these fields occur at least `min_count` times."""
    labels_by_field = {
        _FIELDS_BY_LABEL[label.lower()]: label
        for label, count in Counter(labels).items()
        if count >= min_count and label.lower() in _FIELDS_BY_LABEL
    }
    return list(labels_by_field.values()) if len(labels_by_field) > 1 else []


def _find_label_sequence(labels: list[str]) -> list[str]:
    """Return three distinct labels, in any language, that regularly occur in the same order."""
    label_counts = Counter(labels)
    repeated_labels = [label for label in labels if label_counts[label] >= _MIN_RECORDS]
    sequences = Counter(zip(repeated_labels, repeated_labels[1:], repeated_labels[2:], strict=False))
    for sequence, count in sequences.most_common():
        min_count = max(_MIN_RECORDS, _MIN_REGULARITY * max(label_counts[label] for label in sequence))
        if count >= min_count and len(set(sequence)) == len(sequence):
            return list(sequence)
    return []
