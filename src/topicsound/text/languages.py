"""Language codes, and the script and stop words of each language."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

import polars as pl
import stopwordsiso

from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.text.words import fold_text

_STOP_WORD_DIRECTORY = files(__package__) / "stop_words"
_MAJOR_LANGUAGES = ("en", "es", "ru", "pt", "fr", "de", "it", "nl")
# Written standards that use the stop words of other lists. Serbian is written in two scripts.
_LIST_NAMES_BY_LANGUAGE = {"nb": ("no",), "nn": ("no",), "bs": ("hr",), "sr": ("sr", "hr")}

_LATIN_SCRIPT_PATTERN = r"\p{Latin}"
_LANGUAGES_BY_SCRIPT_PATTERN = {
    r"\p{Cyrillic}": ("ru", "uk", "bg", "mk", "be", "kk"),
    r"[\p{Cyrillic}\p{Latin}]": ("sr",),
    r"\p{Arabic}": ("ar", "fa", "ur", "ku"),
    r"\p{Greek}": ("el",),
    r"\p{Hebrew}": ("he",),
    r"\p{Armenian}": ("hy",),
    r"\p{Georgian}": ("ka",),
    r"\p{Devanagari}": ("hi", "mr"),
    r"\p{Bengali}": ("bn",),
    r"\p{Gujarati}": ("gu",),
    r"\p{Thai}": ("th",),
    r"\p{Hangul}": ("ko",),
    r"\p{Han}": ("zh",),
    r"[\p{Han}\p{Hiragana}\p{Katakana}]": ("ja",),
}


def parse_language_codes(language: str | Sequence[str]) -> tuple[str, ...]:
    """Parse values such as "en", "en,es" and "en-GB" into ISO 639-1 codes. The value "none" yields no codes."""
    value = language if isinstance(language, str) else ",".join(language)
    tags = re.findall(r"[^,;\s]+", value.lower())
    if tags == ["none"]:
        return ()
    codes = tuple(dict.fromkeys(re.split("[-_]", tag)[0] for tag in tags))
    if not codes or not all(re.fullmatch("[a-z]{2}", code) for code in codes):
        message = Message(
            "{param:language} is {value!r}; expected two-letter ISO 639-1 codes, such as 'en' or 'en,es', or 'none'.",
            value=value,
        )
        raise InputError(message, parameter="language")
    return codes


def get_script_pattern(language: str) -> str:
    """Get the regular expression that matches one character of the language's script."""
    for pattern, languages in _LANGUAGES_BY_SCRIPT_PATTERN.items():
        if language in languages:
            return pattern
    return _LATIN_SCRIPT_PATTERN


@cache
def list_stop_word_languages() -> tuple[str, ...]:
    """List the ISO 639-1 codes of the stop-word lists, starting with the most widely used languages."""
    file_names = [path.name for path in _STOP_WORD_DIRECTORY.iterdir()]
    bundled_languages = {name.removesuffix(".txt") for name in file_names if name.endswith(".txt")}
    return tuple(dict.fromkeys([*_MAJOR_LANGUAGES, *sorted(bundled_languages | stopwordsiso.langs())]))


@cache
def get_stop_words(language: str) -> frozenset[str]:
    """Get the case-folded function words for an ISO 639-1 code. The set is empty if the language has no list."""
    return frozenset().union(*map(load_stop_word_list, _LIST_NAMES_BY_LANGUAGE.get(language, (language,))))


def load_stop_word_list(language: str) -> frozenset[str]:
    """Load the bundled list for an ISO 639-1 code, or else stopwordsiso's list without its content words.

    Many of stopwordsiso's lists were compiled by frequency, and contain words such as "trabalho" and "Zeit".
    """
    path = _STOP_WORD_DIRECTORY / f"{language}.txt"
    if path.is_file():
        return _fold_words(path.read_text("utf-8").split())
    content_words = tomllib.loads((_STOP_WORD_DIRECTORY / "content_words.toml").read_text("utf-8"))
    return _fold_words(stopwordsiso.stopwords(language)) - _fold_words(content_words.get(language, "").split())


def _fold_words(words: Iterable[str]) -> frozenset[str]:
    return frozenset(fold_text(pl.Series(list(words), dtype=pl.String)))


def collect_stop_words(languages: Sequence[str]) -> frozenset[str]:
    """Collect the stop words of all the languages.

    English is included for non-Latin scripts, in which its function words come from quotations and names.
    """
    if any(get_script_pattern(language) != _LATIN_SCRIPT_PATTERN for language in languages):
        languages = [*languages, "en"]
    return frozenset().union(*map(get_stop_words, languages))
