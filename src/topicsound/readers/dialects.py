"""The syntax of each format that has a tag before each field."""

import re
from typing import NamedTuple


class Dialect(NamedTuple):
    """The syntax of one tagged format."""

    signature_pattern: str
    """Matches near the start of a file in this format."""
    tag_pattern: str
    """Matches the start of a tagged line. Its last group is the tag."""
    start_tag: str
    end_tag: str | None
    list_tags: tuple[str, ...]
    """The fields that are lists."""
    line_item_tags: tuple[str, ...] = ()
    """The list fields that have one item per line."""
    file_tags: tuple[str, ...] = ()
    """The tags that occur outside records."""
    final_tags: tuple[str, ...] = ()
    """In a format without an end tag, the tags of which a complete record has one, if the export includes them."""
    has_indented_continuations: bool = False
    """Whether an indented line always continues a field."""
    has_unordered_tags: bool = False
    """Whether other tags may precede the start tag."""


_RIS_TAG = r"[A-Z][A-Z0-9]"
_COMMON_RIS_TAG = (
    r"A[1-4BDNU]|C[1-8Y]|D[ABOP]|E[PRT]|I[DS]|J[12AFO]|KW|L[1-4A]|M[1-3]|N[12]|P[BY]|S[NPT]|T[1-3IY]|UR|VL|Y[12]"
)
_RIS_END_GUARD = r"(?! *ER - \S)"  # A wrapped line that starts with the acronym ER.
_LOOSE_RIS_SEPARATOR = r" +[-–—](?: +|$)"
_RIS = Dialect(
    signature_pattern=r"^ *TY  -",
    # With non-standard spacing, only a common tag is accepted, because "UK - based" may start a wrapped line.
    tag_pattern=rf"{_RIS_END_GUARD} *(?:({_RIS_TAG}[A-Z]{{0,3}})  - *|({_COMMON_RIS_TAG}){_LOOSE_RIS_SEPARATOR})",
    start_tag="TY",
    end_tag="ER",
    list_tags=("KW", "AU", "A1", "AD", "C1"),
    line_item_tags=("KW", "AD"),
    has_unordered_tags=True,
)
_RESPACED_RIS = _RIS._replace(
    signature_pattern=r"^ *TY +[-–—] *[A-Za-z][A-Za-z ]{1,30}$",
    tag_pattern=rf"{_RIS_END_GUARD} *({_RIS_TAG}){_LOOSE_RIS_SEPARATOR}",
)
_MEDLINE = Dialect(
    signature_pattern=r"^PMID- ?\d+ *$",
    tag_pattern=r"(?=.{4}-)([A-Z]{2,4}) *-(?: |$)",
    start_tag="PMID",
    end_tag=None,
    list_tags=("MH", "OT", "AU", "FAU"),
    final_tags=("SO", "BTI"),  # Books have no source.
    has_indented_continuations=True,
)
_WEB_OF_SCIENCE_LIST_TAGS = ("CR", "AU", "AF", "C1")
_WEB_OF_SCIENCE = Dialect(
    signature_pattern=r"\AFN .*\n+VR |^PT [A-Z] *\n(?:AU|BA|GP|CA|TI|PN) ",
    tag_pattern=r"([A-Z][A-Z0-9])(?: |$)",
    start_tag="PT",
    end_tag="ER",
    list_tags=_WEB_OF_SCIENCE_LIST_TAGS,
    line_item_tags=_WEB_OF_SCIENCE_LIST_TAGS,
    file_tags=("FN", "VR", "EF"),
    has_indented_continuations=True,
)
# Abstracts have lines such as "AIM: ...", so the tags are enumerated.
_COCHRANE_TAG = r"A[BDNU]|CC|DE|DOI|EM|ID|KY|LA|NO|P[BGMT]|S[NO]|TI|US|VL|XR|YR"
_COCHRANE = Dialect(
    signature_pattern=r"^ *Record #\d+ of \d+\s*\n *ID: ",
    tag_pattern=rf" *(?:(Record) #(?=\d+ of \d)|({_COCHRANE_TAG}):(?: +|$))",
    start_tag="Record",
    end_tag=None,
    list_tags=("AU",),
    final_tags=("US",),
)
_ENDNOTE = Dialect(
    signature_pattern=r"^ *%0 +\w.*\n\s*%\S ",
    tag_pattern=r" *(%[!-`~])(?: +|$)",
    start_tag="%0",
    end_tag=None,
    list_tags=("%A", "%K", "%+"),
    line_item_tags=("%A", "%K", "%+"),
)
_DIALECTS = (_RIS, _RESPACED_RIS, _MEDLINE, _WEB_OF_SCIENCE, _COCHRANE, _ENDNOTE)
_INVISIBLE_CHARACTERS = "\ufeff\u200b\u2060\u200e\u200f"


def detect_dialect(prefix: str) -> Dialect | None:
    """Return the dialect of a file that starts with `prefix`, or None if it is not in a tagged format."""
    prefix = normalize_whitespace(prefix)
    for dialect in _DIALECTS:
        # Tabs separate the tags in the header of a tab-delimited file.
        lines = prefix if dialect.has_indented_continuations else prefix.replace("\t", " ")
        if re.search(dialect.signature_pattern, lines, re.MULTILINE):
            return dialect
    return None


def normalize_whitespace(text: str) -> str:
    """Normalize line breaks, and the no-break spaces and invisible characters of pasted or concatenated text."""
    for character in _INVISIBLE_CHARACTERS:
        text = text.replace(character, "")
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\u00a0", " ")
