"""Recognition of the acronyms and names that are not lemmatised, from the table of `count_form_usage`."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from itertools import pairwise

import polars as pl

from topicsound.text.lemma_dictionaries import is_dictionary_name
from topicsound.text.usage import MIXED_CASE_PATTERN, UPPERCASE_PATTERN

_MAX_ACRONYM_CHARS = 5
_MIN_ACRONYM_FRACTION = 0.1  # of a word's occurrences; rarer uppercase is emphasis or a heading
_MIN_FUNCTION_WORD_ACRONYM_FRACTION = 0.05
_MIN_NOUN_CONTEXT_FRACTION = 0.2
_MIN_ACRONYM_COUNT_WITHOUT_CONTEXT = 3
_MIN_CAPITALIZED_FRACTION = 0.9
_MIN_SINGULAR_TO_PLURAL_RATIO = 0.05  # a rarer singular of a name in mixed case is a misspelling
_ACRONYM_PLURAL_PATTERN = re.compile(r"\w+[A-Z][0-9]*s")

_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})

_IS_UPPERCASE = pl.col("form").str.contains(UPPERCASE_PATTERN)
_FRACTION_OF_WORD = pl.col("count") / pl.col("count").sum().over("word")


def find_acronym_terms(usage: pl.DataFrame) -> dict[str, str]:
    """Find the term of each form that is an acronym ("AIDS") or a name in mixed case ("AdS").

    A final lowercase "s" is removed only if the corpus also has the form without it, as for "CNNs" and "CNN".
    """
    is_acronym = (
        (pl.col("form").str.len_chars() <= _MAX_ACRONYM_CHARS)
        & (3 * pl.col("in_mixed_case") >= pl.col("count"))
        & (_FRACTION_OF_WORD >= _MIN_ACRONYM_FRACTION)
    )
    names = usage.filter(pl.col("form").str.contains(MIXED_CASE_PATTERN), ~_IS_UPPERCASE | is_acronym)
    count_by_stem = dict(
        usage.filter(pl.col("form").is_in(names["form"].str.head(-1).implode())).select("form", "count").iter_rows()
    )
    term_by_form = {}
    for form, word, count in names.select("form", "word", "count").iter_rows():
        min_stem_count = 1 if _ACRONYM_PLURAL_PATTERN.fullmatch(form) else _MIN_SINGULAR_TO_PLURAL_RATIO * count
        is_plural = form.endswith("s") and count_by_stem.get(form[:-1], 0) >= min_stem_count
        term_by_form[form] = word[:-1] if is_plural else word
    return term_by_form


def guess_name_term(form: str, word: str) -> str | None:
    """Return the term of a form in mixed case that the corpus lacks, or None for a form in any other case."""
    if form.isupper() or not any(first.isalnum() and second.isupper() for first, second in pairwise(form)):
        return None
    return word[:-1] if _ACRONYM_PLURAL_PATTERN.fullmatch(form) else word


def find_function_word_acronyms(usage: pl.DataFrame, stop_words: Collection[str]) -> list[str]:
    """Find the stop words whose uppercase form is used as a noun, as in "the US" and "(WHO)"."""
    count = pl.col("in_mixed_case")
    fraction = count / pl.col("count").sum().over("word")
    has_noun_context = pl.col("after_determiner") + pl.col("in_parentheses") >= _MIN_NOUN_CONTEXT_FRACTION * count
    is_usual_form = (count >= _MIN_ACRONYM_COUNT_WITHOUT_CONTEXT) & (fraction >= _MIN_CAPITALIZED_FRACTION)
    acronyms = usage.filter(pl.col("word").is_in(list(stop_words))).filter(
        pl.col("form").str.contains(MIXED_CASE_PATTERN),
        pl.col("form").str.len_chars() <= _MAX_ACRONYM_CHARS,
        (fraction >= _MIN_FUNCTION_WORD_ACRONYM_FRACTION) & (has_noun_context | is_usual_form),
    )
    return acronyms["word"].unique().sort().to_list()


def find_uppercase_stop_words(usage: pl.DataFrame, stop_words: Collection[str]) -> dict[str, str]:
    """Find the stop word of each uppercase form whose lowercase differs from it, as "ETAIT" does from "était"."""
    stop_word_by_key = {_remove_accents(word.upper()): word for word in sorted(stop_words) if not word.isascii()}
    if not stop_word_by_key:
        return {}
    is_in_uppercase_text = _IS_UPPERCASE & (2 * pl.col("in_mixed_case") < pl.col("count"))
    candidates = usage.filter(is_in_uppercase_text | pl.col("form").str.starts_with("İ"))
    keys = {form: _remove_accents(form.upper()) if "İ" in form else form for form in candidates["form"]}
    stop_word_by_key |= {
        spelling.upper(): word for word in stop_word_by_key.values() for spelling in (word, word.translate(_UMLAUTS))
    }
    return {form: stop_word_by_key[key] for form, key in keys.items() if key in stop_word_by_key}


def _remove_accents(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFD", text) if not unicodedata.combining(char))


def find_proper_names(word_usage: pl.DataFrame, languages: Sequence[str]) -> set[str]:
    """Find the words that resemble inflections but are capitalised within sentences, such as "Wales".

    `word_usage` has the counts of each ``word``, its ``capitalized`` count, and its dictionary ``lemma``. A word is not
    a name if its lemma is capitalised too, as for "Romans" and "Roman", unless the dictionary lists it as one.
    """
    capitalized_lemmas = word_usage.filter(2 * pl.col("capitalized") > pl.col("count"))["word"]
    candidates = word_usage.filter(
        pl.col("capitalized") >= _MIN_CAPITALIZED_FRACTION * pl.col("count"),
        pl.col("in_sentence") > 0,
        pl.col("lemma") != pl.col("word"),
    )
    is_name = (pl.col("isolated") > 0) & ~pl.col("lemma").is_in(capitalized_lemmas.implode())
    return {
        word
        for word, is_name_in_corpus in candidates.select("word", is_name).iter_rows()
        if is_name_in_corpus or is_dictionary_name(word, languages)
    }
