"""Lemma lookup in the dictionaries of simplemma and pymorphy3."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from simplemma.strategies import DictionaryLookupStrategy
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES
lazy from pymorphy3 import MorphAnalyzer

from topicsound.text.english_inflections import is_inflection_of

type _LemmaLookup = Callable[[str], str | None]

_SIMPLEMMA_CODE_BY_LANGUAGE = {"no": "nb", "hr": "hbs", "sr": "hbs", "bs": "hbs"}
_MIN_WORD_CHARS = 3
# pymorphy3 overestimates the probability of imperatives and full participles in written prose.
_PENALIZED_GRAMMEMES = frozenset({"impr", "PRTF"})
_GRAMMEME_PENALTY_FACTOR = 0.2


def has_lemma_dictionary(language: str) -> bool:
    return _SIMPLEMMA_CODE_BY_LANGUAGE.get(language, language) in SUPPORTED_LANGUAGES


def find_dictionary_lemma(word: str, languages: Sequence[str], *, is_capitalized: bool = False) -> str | None:
    """Find the lemma of a case-folded word in the first language whose dictionary has it, or return None.

    The result is the word itself if the word is very short or its lemma contains non-letters. If `is_capitalized`,
    the German dictionary's nouns take precedence over its other words.
    """
    for language in languages:
        if lemma := _load_dictionary(language)(word.capitalize() if is_capitalized and language == "de" else word):
            lemma = lemma.lower().replace("ё", "е")
            return lemma if lemma.isalpha() and len(word) >= _MIN_WORD_CHARS else word
    return None


def is_dictionary_name(word: str, languages: Sequence[str]) -> bool:
    """Return whether a dictionary lists the capitalised word as a lemma. All `languages` have one."""
    name = word.capitalize()
    codes = [_SIMPLEMMA_CODE_BY_LANGUAGE.get(language, language) for language in languages]
    return any(DictionaryLookupStrategy().exact_lemma(name, code) == name for code in codes)


@cache
def _load_dictionary(language: str) -> _LemmaLookup:
    if language == "ru":  # simplemma's Russian dictionary lacks proper nouns and many inflections
        return partial(_find_russian_lemma, MorphAnalyzer(result_type=None))
    if not has_lemma_dictionary(language):
        return lambda word: None
    lookup = partial(DictionaryLookupStrategy().get_lemma, lang=_SIMPLEMMA_CODE_BY_LANGUAGE.get(language, language))
    return partial(_find_english_lemma, lookup) if language == "en" else lookup


def _find_english_lemma(lookup: _LemmaLookup, word: str) -> str | None:
    """Look up a word, and return the word itself if no inflection rule supports the dictionary's lemma."""
    lemma = lookup(word)
    if not lemma:
        return None
    return lemma if lemma == word or is_inflection_of(word, lemma.lower()) else word


def _find_russian_lemma(analyzer: Any, word: str) -> str | None:
    if word.isascii():
        return None
    _, _, lemma, *_ = max(analyzer.parse(word), key=_score_russian_parse)
    return lemma


def _score_russian_parse(parse: tuple[Any, ...]) -> float:
    _, tag, _, probability, *_ = parse
    return probability * _GRAMMEME_PENALTY_FACTOR if _PENALIZED_GRAMMEMES & tag.grammemes else probability
