"""Removal of the labels of structured abstracts and grant applications, such as "Main results." and "METHODS:"."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from topicsound.text.languages import get_stop_words
from topicsound.text.substitutions import transform_matching_texts

# Nouns that rarely start a name. The others do, as in "Importance Sampling" and "Design Science".
_CORE_NOUNS = (
    "abstract|summary|background|introduction|objectives?|aims?|purposes?|methods?|methodology|results?|findings"
    "|discussion|conclusions?"
    "|resumen|resumo|objetivos?|antecedentes|m[ée]todos?|metodolog[íi]a|materia(?:is|les)|resultados?|discusi[óo]n"
    "|discussão|conclusi[óo]n(?:es)?|conclus(?:ão|ões)|introducci[óo]n|introdução|palabras clave|palavras-chave"
    "|résumé|contexte|objectifs?|matériels?|méthodes?|méthodologie|r[ée]sultats?|mots[ -]clés"
    "|zusammenfassung|hintergrund|einleitung|ziele?|zielsetzung|fragestellung|methoden?|methodik|ergebnisse?|diskussion"
    "|schlussfolgerung(?:en)?|fazit|riassunto|introduzione|obiettiv[oi]|materiali|metodi|risultati|conclusioni"
    "|samenvatting|achtergrond|doel|resultaten|conclusies?"
    "|аннотация|введение|актуальность|цель(?: исследования| работы)?|материалы?|методы|результаты|обсуждение|выводы"
    "|заключение|ключевые слова|摘要|背景|目的|方法|结果|结论|結果|結論"
)
_OTHER_NOUNS = (
    "narrative|description|overview|context|importance|rationale|motivation|goals?|hypothes[ie]s|questions?|problem"
    "|design|settings?|location|participants|patients?|subjects?|population|sample|materials?|approach|procedures?"
    "|interventions?|exposures?|measurements?|outcomes?|measures?|analysis|interpretation|significance|relevance"
    "|implications?|limitations?|recommendations?|contributions?|originality|novelty|value|impacts?|merit|funding"
    "|registration|key ?words?|index terms|highlights|report|presentation|sources|selection|extraction|synthesis"
    "|collection|acquisition|criteria|strategy|evidence|statement|section|opinion|covered|availability|implementation"
    "|review|study|practice|applications?|scope|premise|public health|unlabell?ed"
)
_MODIFIERS = (
    "main|key|major|principal|primary|secondary|overall|specific|study|research|clinical|practical|social|managerial"
    "|theoretical|scientific|experimental|statistical|recent|case|data|trial|search|selection|eligibility|inclusion"
    "|outcome|evidence|problem|project|program|proposal|modified|public health|(?:non-?)?technical|lay|graphical"
    "|intellectual|broader|expert|areas|systematic|review|level of|authors?['’]?s?['’]?|reviewers?['’]?s?['’]?"
)
_NOUNS = f"{_CORE_NOUNS}|{_OTHER_NOUNS}"
_NOUN_PHRASE = rf"(?:(?:{_MODIFIERS})\s){{0,2}}(?:{_NOUNS})(?:\(s\))?"
_CONNECTOR = r"(?:,?\s(?:and|&|of(?:\sthe|\sthis)?|for|to|on|y|e|et|und|и)\s|,\s|\s?[/&]\s?)"
_LABEL_PATTERN = re.compile(
    r"[\s*#•]{0,20}(?:(?:\d{1,2}[.)]|\(\d\)|\A\s?\d{1,2})\s?)?(?P<bracket>[\[【(])?"
    rf"(?:(?P<name>(?i:{_NOUN_PHRASE}(?:{_CONNECTOR}{_NOUN_PHRASE}){{0,4}}))|(?P<other>[A-Z][A-Z /&'-]{{6,50}}(?=:)))"
    r"(?(bracket)[:：]?[\]】)])\**"
    r"(?:(?P<colon>\s?\.?[:：]\**)"
    r"|(?:(?P<mark>\s?\.\s?[-–—]*|\s?(?:[–—]|--+)|\s-|-\s|[ \t\r]*\n)|-|)"
    r"\s*+(?=(?P<next>[\[(\"“]?[^\W_a-zà-ÿа-я]\w*)))"
)
_CORE_NOUN_PATTERN = re.compile(rf"(?i)\b(?:{_CORE_NOUNS}|project)\b")
# The end of a sentence, or the position before a label in capitals that follows an unterminated sentence.
_BOUNDARY_PATTERN = re.compile(r"\A|[.!?;)\]\n。；](?<!vs\.)(?=\s{0,20}[^\sa-z])|[a-z\d] (?=[A-Z]{4}[A-Z /&]{0,40}:)")
# The names that make a text's first word prose, although it could be a heading.
_NAME_PATTERN = re.compile(
    r"[A-Z][a-z]+[ -][A-Z][a-z]{3}"
    r"|(?:Expressionis|Algebra|Art\b|Interpretation|Statistics|Judg|Therapy|Inquiry|Review|Feedback)"
)
_HEADING_PATTERN = re.compile(
    r"(?i)abstract|summary|narrative|relevance|health (?:statement|impact)|to public health|r[eé]sum|zusammenfassung"
)
_MIN_CORE_LABEL_COUNT = 2
_LOOKAHEAD_CHARS = 30
_MAX_ACRONYM_CHARS = 4
LABEL_PREFILTER = (
    rf"(?:^|[.!?;)\]\n。；])[\s*#•\[【(0-9]*(?i:{_NOUN_PHRASE}(?:{_CONNECTOR}{_NOUN_PHRASE})*) *[^ a-z,]"
    rf"|[a-z0-9] (?:{_CORE_NOUNS.upper()}):"
)


class _Label(NamedTuple):
    start: int
    end: int
    name: str
    delimiter: str
    """The punctuation between the name and the section's text."""
    is_certain: bool
    """Whether it cannot be prose. Any other is a label only if the text has core labels with the same delimiter."""


def remove_section_labels(texts: pl.Series) -> pl.Series:
    """Remove the labels at the start of sentences, whichever punctuation follows them."""
    return transform_matching_texts(
        texts, LABEL_PREFILTER, lambda matches: [_remove_from_text(text) for text in matches]
    )


def _remove_from_text(text: str) -> str:
    labels = list(_find_labels(text))
    core_labels = {(label.delimiter, label.name) for label in labels if _CORE_NOUN_PATTERN.search(label.name)}
    core_counts = Counter(delimiter for delimiter, _ in core_labels)
    kept_parts = []
    kept_start = 0
    for label in labels:
        if label.is_certain or core_counts[label.delimiter] >= _MIN_CORE_LABEL_COUNT:
            kept_parts.append(text[kept_start : label.start])
            kept_start = label.end
    return " ".join([*kept_parts, text[kept_start:]])


def _find_labels(text: str) -> Iterator[_Label]:
    """Yield the candidates at the start of each sentence, where several may follow each other."""
    position = 0
    for boundary in _BOUNDARY_PATTERN.finditer(text):
        if boundary.end() < position:
            continue
        position = boundary.end()
        while match := _LABEL_PATTERN.match(text, position):
            name = match["name"] or match["other"]
            if name[0].islower() and not (position == 0 and match["colon"]):
                break
            delimiter = (match["colon"] or match["mark"] or "").strip()
            label = _Label(position, match.end(), name, delimiter, _is_certain_label(match))
            yield label
            position = label.end
            if not (label.is_certain and _HEADING_PATTERN.search(name)):
                break


def _is_certain_label(match: re.Match[str]) -> bool:
    """Return whether a match of `_LABEL_PATTERN` cannot be the start of a sentence."""
    name = match["name"]
    if not name:
        return False
    if match["colon"] or match["bracket"] in ("[", "【"):
        return True
    is_core = bool(_CORE_NOUN_PATTERN.search(name))
    is_first = match.start() == 0
    if match["mark"]:
        return is_core or is_first or match["mark"].strip() not in (".", "")

    following_text = match.string[match.end() : match.end() + _LOOKAHEAD_CHARS]
    precedes_name = bool(_NAME_PATTERN.match(following_text))
    is_separate_word = match.end() > match.end("name")
    if _HEADING_PATTERN.search(name) and (is_first or not is_separate_word):
        is_ordinary_word = name.isalpha() and name.istitle() and is_separate_word
        if not (is_ordinary_word and precedes_name):
            return True
    # A capitalised function word starts a sentence, unless it is part of a name or a title.
    next_word = match["next"]
    if len(next_word) > 1 and next_word.istitle() and next_word.lower() in get_stop_words("en"):
        return is_core or not precedes_name
    # A short noun in capitals, such as "AIM", may be an acronym.
    return is_core and name.isupper() and len(name) > _MAX_ACRONYM_CHARS and not following_text.isupper()
