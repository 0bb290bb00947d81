"""Removal of HTML, scripts, LaTeX, URLs and e-mail addresses from texts."""

import html
import re

import polars as pl

from topicsound.text.substitutions import Substitutions, apply_substitutions, transform_matching_texts

INLINE_TAG_PATTERN = r"(?i)</?(?:jats:)?(?:su[bp]|inf|i|b|u|em|strong|italic|bold|sc|scp)>"
_HTML_ENTITY_PATTERN = r"&#?[a-zA-Z0-9]+;"
# Attributes must have values, so that "p<0.05 and n>30" and "a<b and b>c" do not match as tags.
_TAG_END_PATTERN = r"""(?:\s+[a-zA-Z:-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s<>]+))*\s*/?>"""
_HTML_PREFILTER = r"<[a-zA-Z/!]"
_HTML_SUBSTITUTIONS: Substitutions = (
    (r"(?is)<script\b.*?</script>|<style\b.*?</style>|<!--.*?-->|<jats:title>[^<]*</jats:title>", " "),
    (INLINE_TAG_PATTERN, ""),
    (r"<<([^<>]*)>>", "«${1}»"),
    (r"(?i)</?(?:jats:)?(?:p|br|h[1-6]|div|li|sec|title)" + _TAG_END_PATTERN, "\n"),
    (r"</?[a-zA-Z][a-zA-Z0-9:-]*" + _TAG_END_PATTERN, " "),
)
# Scraped pages often contain JavaScript without its <script> tags.
_JAVASCRIPT_PATTERN = r"function ?[a-zA-Z]*\([a-zA-Z, ]*\) ?\{|\(var [a-z]+ ?=|\); ?\}|\) \{ ?return "
# A line that ends with a full stop is prose that quotes code.
_JAVASCRIPT_LINE_PATTERN = rf"(?m)\n[^\n]*(?:{_JAVASCRIPT_PATTERN})(?:[^\n]*[^.\s])?[ \t\r]*$"

_COMBINING_MARK_BY_COMMAND = dict(
    zip("`'^~=u.\"rHvck", "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328", strict=True)
)
_LETTER_BY_COMMAND = dict(zip("ss ae AE oe aa AA o O l L i".split(), "ßæÆœåÅøØłŁi", strict=True))  # noqa: SIM905


def _build_accent_pattern(command: str) -> str:
    """Build the pattern of a LaTeX accent command. Its only group captures the accented letter."""
    if command.isalpha():
        return rf"\\{command}[{{ ]([a-zA-Z])\}}?"
    return rf"\\\x{ord(command):02x}\{{?([a-zA-Z])\}}?"


_LATEX_LETTER_PREFILTER = r"""\\(?:[`'^~=."]|(?:[urHvckoOlLi]|ss|ae|AE|oe|aa|AA)[^a-zA-Z])"""
_LATEX_LETTER_SUBSTITUTIONS: Substitutions = (
    *((rf"\\{command}(?:\{{\}}|\b ?)", letter) for command, letter in _LETTER_BY_COMMAND.items()),
    *((_build_accent_pattern(command), "${1}" + mark) for command, mark in _COMBINING_MARK_BY_COMMAND.items()),
)
_LATEX_PREFILTER = r"[\\$]"
_FONT_COMMAND = r"\\(?:text[a-z]*|emph|underline|boldsymbol|math[a-z]+)"
_LATEX_TEXT_SUBSTITUTIONS: Substitutions = (
    (r"\\(?:cite[a-z]*|(?:eq)?ref|label|url|href|(?:text)?color|unicode|begin|end)\{[^{}]*\}", " "),
    (r"(?:\\[rnt])+([A-Z\s]|$)", " ${1}"),  # an escaped line break, which would join the next word as a command
    (r"\$[_^]\{?([0-9]+)\}?\$", "${1}"),  # a subscript or superscript, as in CO$_2$
    (rf"\$(?:{_FONT_COMMAND}\{{)+([^{{}}$\\^_]*)\}}+\$", "${1}"),  # words that are in a formula only for their font
    (rf"{_FONT_COMMAND}\{{([^{{}}$]*)\}}", "${1}"),
)
# Dollar signs also mark prices, so the text between two is a formula only if it has no words. A word has at least
# three letters, and unlike a variable or a command it is delimited by a space.
_FORMULA_PATTERN = re.compile(
    r"\$(?![^$\n]*?(?:\s[^\W\d_]{3,}(?![\w({^])|(?<![\w\\])[^\W\d_]{3,},?\s|[\u3040-\u9fff]))[^$\n]+\$"
)
_LATEX_COMMAND_SUBSTITUTIONS: Substitutions = (
    (r"((?:^|\s)[a-zA-Z]{3,})\\([a-z]{3,}[\s.,;])", "${1} ${2}"),  # a backslash for a slash, as in input\output
    (r"\\[a-zA-Z]+", " "),
    (r"[{}\\]", ""),
)

# URLs, e-mail addresses, DOIs and domain names.
_ADDRESS_PREFILTER = r"://|www\.|@|10\.[0-9]{4,9}/|\.(?:com|org|edu|gov|ru)"
# Chinese and Japanese prose follows an address without a space.
_URL_CHARACTER = r"[^\s<>\u{3000}-\u{9FFF}\u{FF00}-\u{FFEF}]"
_URL_END = rf"{_URL_CHARACTER}*[{_URL_CHARACTER}&&[^.,;:)]]"
_ADDRESS_PATTERN = (
    rf"(?:https?://|www\.|(?-u:\b)10\.[0-9]{{4,9}}/){_URL_END}"
    r"|[a-zA-Z0-9._+-]+@(?:[a-zA-Z0-9-]+\.)+(?:[a-z]{2,}|[A-Z]{2,})"
    rf"|[a-zA-Z0-9.-]+\.(?:com|org|edu|gov|ru)(?-u:\b)(?:/{_URL_CHARACTER}*)?"
)


def remove_markup(texts: pl.Series) -> pl.Series:
    """Convert HTML and LaTeX to plain text, and remove scripts, formulas and addresses."""
    texts = transform_matching_texts(texts, _HTML_ENTITY_PATTERN, _unescape_entities)
    texts = apply_substitutions(texts, _JAVASCRIPT_PATTERN, [(_JAVASCRIPT_LINE_PATTERN, "")])
    texts = apply_substitutions(texts, _HTML_PREFILTER, _HTML_SUBSTITUTIONS)
    texts = transform_matching_texts(texts, _LATEX_PREFILTER, _remove_latex)
    # The comma prevents a phrase from spanning the removed address.
    return apply_substitutions(texts, _ADDRESS_PREFILTER, [(_ADDRESS_PATTERN, " , ")])


def _remove_latex(texts: pl.Series) -> pl.Series:
    texts = apply_substitutions(convert_latex_letters(texts), _LATEX_PREFILTER, _LATEX_TEXT_SUBSTITUTIONS)
    texts = transform_matching_texts(
        texts, r"\$", lambda matches: [_FORMULA_PATTERN.sub(" ", text) for text in matches]
    )
    return apply_substitutions(texts, r"[{}\\]", _LATEX_COMMAND_SUBSTITUTIONS)


def _unescape_entities(texts: pl.Series) -> list[str]:
    """Unescape HTML entities twice, because databases often escape text that is already escaped."""
    return [html.unescape(html.unescape(text)) for text in texts]


def convert_latex_letters(texts: pl.Series) -> pl.Series:
    """Convert LaTeX accents and special letters to Unicode."""
    return apply_substitutions(texts, _LATEX_LETTER_PREFILTER, _LATEX_LETTER_SUBSTITUTIONS)
