"""The grammar of Russian phrases, whose most frequent form is seldom the nominative."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import takewhile
from typing import Any

lazy from pymorphy3 import MorphAnalyzer

_ADJECTIVE_TAGS = ("ADJF", "PRTF")


@cache
def _load_analyzer() -> Any:
    return MorphAnalyzer()


def group_by_part_of_speech(lemmas: Iterable[str]) -> tuple[list[str], list[str]]:
    """List the adjectives among `lemmas`, and the Russian words that are neither adjectives nor nouns."""
    tags = {lemma: _load_analyzer().tag(lemma)[0].POS for lemma in lemmas}
    adjectives = [lemma for lemma, tag in tags.items() if tag in _ADJECTIVE_TAGS]
    return adjectives, [lemma for lemma, tag in tags.items() if tag not in (*_ADJECTIVE_TAGS, "NOUN", None)]


def convert_to_nominative(forms: Sequence[str]) -> list[str]:
    """Inflect the first noun and the adjectives before it. The words after it depend on it, and are unchanged."""
    parse_lists = [_load_analyzer().parse(form) for form in forms]
    adjectives = list(takewhile(lambda parse: parse.tag.POS in _ADJECTIVE_TAGS, (best for best, *_ in parse_lists)))
    nouns = [parse for parses in parse_lists[len(adjectives) :][:1] for parse in parses if parse.tag.POS == "NOUN"]
    if not nouns:
        return list(forms)
    # A noun's ending can be either singular or plural, and its adjective tells which.
    head = next((noun for noun in nouns if adjectives and noun.tag.number == adjectives[0].tag.number), nouns[0])
    grammemes = {"nomn", head.tag.number, head.tag.gender if head.tag.number == "sing" else None} - {None}
    inflected = [*(adjective.inflect(grammemes) for adjective in adjectives), head.inflect({"nomn"})]
    words = [_copy_case(form, parse.word) if parse else form for form, parse in zip(forms, inflected, strict=False)]
    return [*words, *forms[len(words) :]]


def _copy_case(source: str, word: str) -> str:
    return source if source.isupper() else word.capitalize() if source[0].isupper() else word
