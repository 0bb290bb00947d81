"""Fitting of the term of each single word, from its letter case, its context and the dictionaries."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from topicsound.text.lemma_dictionaries import find_dictionary_lemma
from topicsound.text.lemmas import CorpusLemmatizer
from topicsound.text.names import find_acronym_terms, find_proper_names
from topicsound.text.usage import MIXED_CASE_PATTERN
from topicsound.text.words import WORD_PATTERN

# Elsewhere, names are inflected for case, or all nouns are capitalised.
_LANGUAGES_WITH_UNINFLECTED_NAMES = frozenset(("ca", "en", "es", "fr", "gl", "it", "nl", "pt"))
_MIN_UNAMBIGUOUS_FRACTION = 0.9


class WordTerms(NamedTuple):
    """The terms of a corpus's words."""

    lemma_by_word: dict[str, str]
    """As in `topicsound.text.pipeline.Pipeline`."""
    term_by_form: dict[str, str]
    """The term of each acronym and name in mixed case, and of their lowercase homographs."""


def learn_word_terms(usage: pl.DataFrame, languages: Sequence[str], stop_words: Collection[str]) -> WordTerms:
    """Assign a term to each word and form of `usage`, which is the result of `count_form_usage`."""
    usage = usage.filter(pl.col("count") > 0, pl.col("word").str.contains(WORD_PATTERN))
    term_by_form = find_acronym_terms(usage)
    word_usage = _sum_by_word(usage, term_by_form.keys())
    words = word_usage["word"].to_list()
    # Lowercased German has no capitals, so a determiner is evidence of a noun too.
    is_noun = word_usage.select(2 * pl.max_horizontal("capitalized", "after_determiner") > pl.col("count")).to_series()
    dictionary_lemmas = {
        word: find_dictionary_lemma(word, languages, is_capitalized=is_capitalized)
        for word, is_capitalized in zip(words, is_noun.to_list(), strict=True)
    }

    acronyms = word_usage.filter(2 * pl.col("as_acronym") > pl.col("count"))["word"]
    acronym_usage = usage.filter(pl.col("word").is_in(acronyms.implode()), pl.col("form").is_in(list(term_by_form)))
    # The most frequent form of each word comes last.
    acronym_forms = acronym_usage.sort("count", "form").select("word", "form")
    term_by_acronym = {word: term_by_form[form] for word, form in acronym_forms.iter_rows()}
    names = set(term_by_acronym)
    if _LANGUAGES_WITH_UNINFLECTED_NAMES.issuperset(languages):
        lemmas = pl.Series(list(dictionary_lemmas.values()), dtype=pl.String)
        names |= find_proper_names(word_usage.with_columns(lemma=lemmas), languages)

    word_counts = dict(zip(words, word_usage["count"].to_list(), strict=True))
    determiner_counts = dict(
        word_usage.filter(pl.col("after_determiner") > 0).select("word", "after_determiner").rows()
    )
    lemmatizer = CorpusLemmatizer(word_counts, determiner_counts, dictionary_lemmas, languages, names, stop_words)
    term_by_word = lemmatizer.assign_terms()
    term_by_word |= {word: term_by_word.get(term, term) for word, term in term_by_acronym.items() if term != word}

    # "hearing aids" are not "AIDS".
    for form, word in (
        usage.filter(pl.col("word").is_in(list(term_by_acronym)), ~pl.col("form").str.contains(MIXED_CASE_PATTERN))
        .select("form", "word")
        .iter_rows()
    ):
        lemma = dictionary_lemmas[word]
        if lemma and lemma != word and lemma in word_counts and lemma not in stop_words:
            term_by_form[form] = term_by_word[lemma]

    # `dictionary_lemmas` may differ from a lookup without case, which is the default for new texts.
    is_case_sensitive = "de" in languages
    lemma_by_word = {
        word: term
        for word, term in term_by_word.items()
        if term != word
        or (dictionary_lemmas.get(word) or word) != word
        or (is_case_sensitive and (find_dictionary_lemma(word, languages) or word) != word)
    }
    return WordTerms(dict(sorted(lemma_by_word.items())), term_by_form)


def _sum_by_word(usage: pl.DataFrame, acronym_forms: Collection[str]) -> pl.DataFrame:
    """Sum the counts of each word's forms, and add its counts when ``capitalized`` and ``as_acronym``."""
    is_acronym = pl.col("form").is_in(list(acronym_forms))
    cased_usage = usage.with_columns(
        capitalized=pl.col("count") * pl.col("form").str.contains(r"^\p{Lu}"), as_acronym=pl.col("count") * is_acronym
    )
    return cased_usage.group_by("word", maintain_order=True).agg(pl.exclude("form").sum())


def find_unambiguous_acronyms(usage: pl.DataFrame, words: Collection[str]) -> list[str]:
    """Find those of `words` that are nearly always written with an inner uppercase letter."""
    acronym_count = (pl.col("count") * pl.col("form").str.contains(MIXED_CASE_PATTERN)).sum()
    fractions = (
        usage.filter(pl.col("word").is_in(list(words))).group_by("word").agg(fraction=acronym_count / pl.sum("count"))
    )
    return fractions.filter(pl.col("fraction") >= _MIN_UNAMBIGUOUS_FRACTION)["word"].sort().to_list()


def select_spellings(usage: pl.DataFrame) -> dict[str, str]:
    """Select the most frequent spelling of each word that is never written as its token, such as "pre-trained"."""
    spelled_usage = usage.filter(pl.col("count") > 0).with_columns(spelling=pl.col("form").str.to_lowercase())
    is_token = pl.col("spelling") == pl.col("word")
    spellings = (
        spelled_usage.filter(~is_token)
        .join(spelled_usage.filter(is_token), on="word", how="anti")
        .group_by("word", "spelling")
        .agg(pl.sum("count"))
        .sort("word", "count", "spelling")
    )
    return dict(spellings.select("word", "spelling").iter_rows())
