"""Files of stop words and synonyms."""

import re
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from topicsound.diagnostics import Diagnostic
from topicsound.errors import InputError
from topicsound.readers.decoding import convert_to_utf8, diagnose_legacy_encodings, recommend_utf8
from topicsound.readers.sources import read_bytes, replace_surrogates


class WordListFile(NamedTuple):
    """The lines of a file that are neither blank nor comments, by line number, and notes on its encoding."""

    name: str
    lines: dict[int, str]
    notes: list[Diagnostic]


def read_word_list(path: PathLike[str]) -> WordListFile:
    """Read a file of stop words or synonyms. A line that starts with "#" is a comment."""
    name = replace_surrogates(Path(path).name)
    decoded = convert_to_utf8(read_bytes(Path(path)), name, None)
    lines = {
        line_number: line
        for line_number, line in enumerate(decoded.data.decode().splitlines(), 1)
        if line.strip() and not line.lstrip().startswith("#")
    }
    notes = diagnose_legacy_encodings({name: decoded.legacy_encoding}) if decoded.legacy_encoding else []
    return WordListFile(name, lines, recommend_utf8(notes))


def parse_synonyms(file: WordListFile) -> dict[str, str]:
    """Map each lower-case variant to its preferred term. Each line has a preferred term and then its variants."""
    synonyms: dict[str, str] = {}
    for line_number, line in file.lines.items():
        terms = [term for cell in re.split(r"[,;:=|\t]", line) if (term := cell.strip(' "'))]
        if len(terms) == 1:
            raise InputError(
                f"{file.name}, line {line_number}: expected a term and then its variants, as in 'tumour, tumor'.",
                parameter="synonyms",
            )
        for variant in terms[1:]:
            preferred_term = synonyms.setdefault(variant.lower(), terms[0])
            if preferred_term.lower() != terms[0].lower():
                raise InputError(
                    f"{file.name}, line {line_number}: {variant!r} is already a variant of {preferred_term!r}. "
                    "Put the preferred term first, and all its variants after it.",
                    parameter="synonyms",
                )
    return synonyms
