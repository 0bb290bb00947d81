"""Detection and removal of the boilerplate that publishers, funders and websites add to texts."""

from collections.abc import Sequence

import polars as pl

from topicsound.text.notices import NOTICE_PREFILTER, remove_notices
from topicsound.text.section_labels import LABEL_PREFILTER, remove_section_labels
from topicsound.text.substitutions import apply_substitutions, transform_matching_texts

_PLACEHOLDER_PATTERN = (
    r"^[\[(<]?(?:n/?a|nan|null|none|abstract|no data|not (?:available|applicable|provided)|[-.?]+"
    r"|(?:no|without|this \w+ (?:has no|does not have an)) (?:abstract|summary|text)"
    r"(?: text)?(?: is| was)?(?: available| provided| found| present| received)?(?: for this \w+)?"
    r"|(?:an )?(?:abstract|summary)(?: text)?(?: is)? (?:not |un)(?:available|provided)(?: for this [\s\S]*)?"
    r"|abstracts are not currently available in gtr[\s\S]*"
    r"|sin resumen|resumen no disponible|аннотация отсутствует|)[.\])>]*$"
)
_PLACEHOLDER_SEARCH_CHARS = 80

# The markers of vendors and funders, and the standard phrases of patents, which may occur anywhere in a text.
_BRACKETED_MARKER = (
    r"unreadable|graphics?|abridged|(?:\w+ )?abstract (?:from|by) (?:the )?(?:author|publisher)s?|publication abstract"
    r"|abstract (?:truncated|shortened) (?:at|by) [^()\[\]]{1,20}|end of abstract|see instructions?"
    r"|(?:formula|figure|image|table|reaction|structure|equation)(?: not available)?: see (?:full ?)?text"
    r"|(?:formula|figure|image|table|equation) (?:presented|omitted)"
    r"|copyright &y& \w+|contains \d+ (?:table|figure|reference|note)[^()]{0,60}"
)
_APPLICANT = r"(?:the )?(?:applica(?:nt|tion)|investigator|candidate)(?:['’]?s)?(?: abstract| description)?"
_ATTRIBUTION = (
    rf"(?:(?:as )?(?:provided|supplied|adapted|verbatim|taken)(?: directly| verbatim)? (?:by|from) {_APPLICANT})"
)
_MARKER_PREFILTER = (
    r"[\[(](?i-u:unread|graphic|abridg|abstract|publi|author|end of|see in|formula|figure|image|table|reaction"
    r"|structure|equation|contains|copyright)|pplica(?:nt|tion['’]s)|PPLICA|nvestigator|andidate\)|pplication\)"
    r"| invention|present disclosure"
)
_MARKER_PATTERN = (
    rf"(?i:[\[(](?:{_BRACKETED_MARKER})\.?[\])]"
    rf"|(?:description|abstract)[\s:,-]*[\[(]\s*(?:{_ATTRIBUTION}|(?:from )?{_APPLICANT})\s*[\])]\s*:?"
    rf"|[\[(]{_ATTRIBUTION}[\])]:?)|^\W*(?i:description[\s:,-]*{_ATTRIBUTION})\s*:?|DESCRIPTION\W*(?i:{_ATTRIBUTION})\s*:?"
    r"|[Tt]he (?:present (?:invention|disclosure)(?: relates to)?|invention relates to)"
).replace(" ", r"\s+")

_MIN_REPEATED_LINE_COUNT = 20
_MIN_REPEATED_LINE_FRACTION = 0.005
_MAX_REPEATED_LINE_CHARS = 300
_MAX_REMOVED_BYTE_FRACTION = 0.25


def has_text(texts: pl.Series) -> pl.Series:
    """Return whether each cell contains more than whitespace or a placeholder such as "No abstract available"."""
    prefixes = texts.fill_null("").str.strip_chars().str.slice(0, _PLACEHOLDER_SEARCH_CHARS).str.to_lowercase()
    return ~prefixes.str.contains(_PLACEHOLDER_PATTERN)


def remove_boilerplate(texts: pl.Series) -> pl.Series:
    """Remove markers, template phrases, notices and section labels."""
    # One pass over all the texts is faster than one for each step.
    prefilter = f"{_MARKER_PREFILTER}|{NOTICE_PREFILTER}|{LABEL_PREFILTER}"
    return transform_matching_texts(texts, prefilter, _apply_boilerplate_steps)


def _apply_boilerplate_steps(texts: pl.Series) -> pl.Series:
    texts = apply_substitutions(texts, _MARKER_PREFILTER, [(_MARKER_PATTERN, " ")])
    return remove_section_labels(remove_notices(texts))


def find_repeated_lines(texts: pl.Series) -> list[str]:
    """Find the short lines that many multi-line texts contain, such as navigation links and form labels.

    The most frequent line is first. The result is empty if the lines make up much of the corpus: the texts are then
    lists of recurring items, and those items are their content.
    """
    line = pl.col("line")
    candidates = (
        texts.filter(texts.str.contains("\n", literal=True))
        .unique()
        .str.split("\n")
        .to_frame("line")
        .with_row_index()
        .explode("line")
        .with_columns(line.str.strip_chars())
        # A line that starts with a lowercase letter continues a sentence.
        .filter(line.str.len_chars() <= _MAX_REPEATED_LINE_CHARS, line.str.contains(r"^[^\p{Ll}].*\p{L}"))
    )
    min_count = max(_MIN_REPEATED_LINE_COUNT, _MIN_REPEATED_LINE_FRACTION * len(texts))
    line_counts = candidates.unique()["line"].value_counts().filter(pl.col("count") >= min_count)
    repeated_bytes = (line_counts["line"].str.len_bytes() * line_counts["count"]).sum()
    if repeated_bytes > _MAX_REMOVED_BYTE_FRACTION * int(texts.str.len_bytes().sum()):
        return []
    return line_counts.sort("count", "line", descending=[True, False])["line"].to_list()


def remove_lines(texts: pl.Series, lines: Sequence[str]) -> pl.Series:
    """Remove every line that is in `lines`, ignoring leading and trailing whitespace."""
    if not lines:
        return texts
    line = pl.element()
    return texts.str.split("\n").list.eval(line.filter(~line.str.strip_chars().is_in(lines))).list.join("\n")
