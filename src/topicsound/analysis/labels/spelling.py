"""The written form of a phrase: its inflection, hyphens and capitals, as the documents have them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.analysis.labels import english
from topicsound.analysis.labels.passages import KEYWORD, TITLE
from topicsound.analysis.labels.phrases import Phrases
from topicsound.analysis.labels.russian import convert_to_nominative
from topicsound.analysis.labels.words import ACRONYM_PATTERN, PassageWords

_MAX_OCCURRENCES = 200
_MAX_CAPITALIZED_FRACTION = 0.5  # of the content words of a title in sentence case
_MAX_UPPERCASE_FRACTION = 0.8  # of the content words of a passage with meaningful capitals
_ACRONYM_WEIGHT = 0.1  # an acronym by itself is less readable than its long form
_MIN_CASE_EVIDENCE = 1.0
_MIN_COUNTABLE_FRACTION = 0.3
_UNINFORMATIVE_WEIGHT = 0.1  # of an occurrence whose previous word does not tell whether it is counted
_CJK_SPACE_PATTERN = re.compile(r"(?<=[\u3005-\u9fff]) (?=[\u3005-\u9fff])")  # which segmentation inserted


class PhraseSpeller:
    """Chooses among the forms in which the passages write a phrase."""

    def __init__(self, passages: pl.DataFrame, words: PassageWords, phrases: Phrases, languages: Sequence[str]) -> None:
        self._codes, self._languages, self._phrases = words.codes, languages, phrases
        self._forms, self._folded_forms = words.forms["form"].to_numpy(), words.forms["folded"].to_numpy()
        self._is_content = words.forms["is_content"].to_numpy()
        self._is_acronym = words.forms["form"].str.contains(ACRONYM_PATTERN).to_numpy()
        self._has_natural_case = _find_natural_case(passages, words)
        forms = words.forms.with_columns(
            natural_count=np.bincount(words.codes[self._has_natural_case], minlength=words.forms.height),
            count=np.bincount(words.codes, minlength=words.forms.height),
        )
        forms = forms.sort("natural_count", "count", "form", descending=True).unique("folded", keep="first")
        # In a corpus without natural case, an uppercase word is taken for an acronym only if it is very short.
        is_lowercased = (pl.col("natural_count") == 0) & pl.col("form").str.contains(r"^[\p{Lu}-]{4,}$")
        usual_forms = pl.when(is_lowercased).then(pl.col("form").str.to_lowercase()).otherwise("form")
        self._usual_forms = dict(forms.select("folded", usual=usual_forms).iter_rows())
        self._lemmas = dict(forms.select("folded", "lemmas").iter_rows())

    def spell_phrase(self, phrase: int) -> str:
        occurrences = self._phrases.get_occurrences(phrase)
        starts, lengths, weights = (
            occurrences[name].to_numpy()[:: 1 + occurrences.height // _MAX_OCCURRENCES]
            for name in ("start", "length", "weight")
        )
        spans = [slice(start, start + length) for start, length in zip(starts, lengths, strict=True)]
        variants = [tuple(self._folded_forms[self._codes[span]]) for span in spans]
        is_acronym = (lengths == 1) & self._is_acronym[self._codes[starts]]
        variant, _ = _find_weighted_mode(zip(variants, weights * np.where(is_acronym, _ACRONYM_WEIGHT, 1), strict=True))
        forms, evidence = _find_weighted_mode(
            (tuple(self._forms[self._codes[span]]), weight)
            for span, other, weight in zip(spans, variants, weights, strict=True)
            if other == variant and self._has_natural_case[span].all()
        )
        if evidence < _MIN_CASE_EVIDENCE:
            forms = tuple(self._usual_forms[word] for word in variant)
        if "en" in self._languages and forms[-1].islower() and "of" not in variant:
            # A label names a class, so a count noun is in the plural, although patents write "a sensor".
            plural = self._find_plural(variant[-1])
            predecessors = self._folded_forms[self._codes[starts - 1]]
            is_counted = np.isin(predecessors, english.COUNTING_DETERMINERS) | [v[-1] == plural for v in variants]
            is_uninformative = (
                np.isin(predecessors, english.DEFINITE_DETERMINERS) | self._is_content[self._codes[starts - 1]]
            )
            weights = weights * np.where(is_uninformative, _UNINFORMATIVE_WEIGHT, 1)
            if plural and np.average(is_counted, weights=weights) >= _MIN_COUNTABLE_FRACTION:
                forms = (*forms[:-1], plural)
        return _CJK_SPACE_PATTERN.sub("", " ".join(convert_to_nominative(forms) if "ru" in self._languages else forms))

    def _find_plural(self, word: str) -> str | None:
        """Find the plural of an English noun among the words of the passages."""
        plurals = () if word in english.SINGULAR_NOUNS else (word + "s", word + "es", word[:-1] + "ies")
        return next((plural for plural in plurals if self._lemmas.get(plural) == self._lemmas[word]), None)


def _find_weighted_mode(weighted_forms: Iterable[tuple[tuple[str, ...], float]]) -> tuple[tuple[str, ...], float]:
    totals: defaultdict[tuple[str, ...], float] = defaultdict(float)
    for forms, weight in weighted_forms:
        totals[forms] += weight
    return max(totals.items(), key=lambda item: item[::-1], default=((), 0.0))


def _find_natural_case(passages: pl.DataFrame, words: PassageWords) -> NDArray[np.bool_]:
    """Find the positions whose letter case is the word's own: not that of a sentence's start, a title or a keyword."""
    forms, codes = words.forms["form"], words.codes
    is_content = words.forms["is_content"].to_numpy()

    def count_content_words(pattern: str) -> NDArray[np.int64]:
        is_match = is_content & forms.str.contains(pattern).to_numpy()
        return np.add.reduceat(is_match[codes], words.offsets[:-1], dtype=np.int64)

    word_counts, sources = count_content_words(""), passages["source"].to_numpy()
    is_title_case = (sources == TITLE) & (count_content_words(r"^\p{Lu}") > _MAX_CAPITALIZED_FRACTION * word_counts)
    is_uppercase = count_content_words(r"^\P{Ll}+$") > _MAX_UPPERCASE_FRACTION * word_counts
    is_natural = ~(is_title_case | is_uppercase | (sources == KEYWORD))
    is_sentence_start = np.roll(forms.is_in([*".?!:"]).to_numpy()[codes], 1)
    return np.repeat(is_natural, np.diff(words.offsets)) & ~is_sentence_start
