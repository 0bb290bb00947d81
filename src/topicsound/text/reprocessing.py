"""Comparison of the terms that a pipeline of version 1 stored with the texts that may be their source.

The pipeline still converts the texts, but the cleaners and the language filter now remove other passages. The stored
terms must therefore lie between two bounds: all words of the raw text, and the words that no cleaner could remove.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache

import polars as pl
import stopwordsiso

from topicsound.text.languages import get_stop_words
from topicsound.text.pipeline import Pipeline, lemmatize_word, tokenize_texts
from topicsound.text.words import tokenize_entries

# A superset of the passages that the cleaners of version 1 removed.
_REMOVABLE_PASSAGE_PATTERNS = (
    r"(?s)<.*>|\$.*\$|function ?[a-zA-Z]*\(.*|\\[a-zA-Z]+(?:\{[^{}]*\})?",
    r"\S*(?:://|www\.|@|10\.[0-9]{4}|\.(?:com|org|edu|gov|ru)|[\\{}&])\S*",
    r"(?s)(?:©|\([cC]\) ?[12]|(?i:(?:crown )?copyright|all rights reserved|this is an open|this article is protected)"
    r"|Published |\(Psyc).*",
    r"\S*\p{L}\p{Lu}\p{Ll}\S*",  # a label without a space after it
    r"^[\s\d.,]*(?:(?i:modified|project|research|program|proposal|summary|narrative|abstract|description|section"
    r"|public|health|relevance|statement|to|resumen)[\s:/.–—-]*)+(?:\([^()\n]*\))?",
    r"(?i)description ?\([^()\n]*\)|\[unreadable\]|the (?:present )?(?:invention|disclosure)(?: relates to)?",
    r"[\p{L} ,/&]+(?::| [-–—] )|\p{Lu}{3,}",
)
_CASE_TRANSITION_PATTERN = re.compile(r"(?<=[A-Za-z])(?=[A-Z][a-z ])")  # as in "METHODSWe"
_MARKUP_PATTERN = re.compile(r"[<\\${&]")
# Version 1 removed a sentence only if it had this many stop words of one other language.
_MIN_FOREIGN_STOP_WORDS = 3
_MIN_FOREIGN_STOP_WORD_FRACTION = 0.15


def list_required_terms(pipeline: Pipeline, texts: pl.DataFrame, vocabulary: Collection[str]) -> list[list[str]]:
    """List the terms of each ``text`` and ``heading`` that are in `vocabulary`, and that version 1 cannot have lost."""
    bodies = texts["text"].fill_null("")
    for pattern in _REMOVABLE_PASSAGE_PATTERNS:
        bodies = bodies.str.replace_all(pattern, " , ")
    native_stop_words = frozenset().union(*map(get_stop_words, pipeline.languages))
    native_bodies, native_headings = (
        pl.Series([_remove_suspected_sentences(text, native_stop_words) for text in column], dtype=pl.String)
        for column in (bodies, texts["heading"].fill_null(""))
    )
    term_lists = tokenize_texts(pipeline, native_bodies, native_headings).decode()
    return [[term for term in terms if term in vocabulary] for terms in term_lists]


def _remove_suspected_sentences(text: str, native_stop_words: frozenset[str]) -> str:
    """Remove the sentences that have enough stop words of one other language."""
    languages_by_word = _index_stop_words()
    sentences = []
    for sentence in re.split(r"[.!?。]", text):
        words = re.findall(r"[^\W\d_]{2,}", sentence.lower())
        foreign_words = (word for word in words if word not in native_stop_words)
        counts = Counter(language for word in foreign_words for language in languages_by_word.get(word, ()))
        if max(counts.values(), default=0) < max(_MIN_FOREIGN_STOP_WORDS, _MIN_FOREIGN_STOP_WORD_FRACTION * len(words)):
            sentences.append(sentence)
    return ".".join(sentences)


@cache
def _index_stop_words() -> dict[str, list[str]]:
    """List the languages of each stop word, as version 1 had them."""
    languages_by_word: dict[str, list[str]] = {}
    for language in stopwordsiso.langs():
        for word in get_stop_words("en") if language == "en" else stopwordsiso.stopwords(language):
            languages_by_word.setdefault(word, []).append(language)
    return languages_by_word


def are_terms_explained(
    pipeline: Pipeline, texts: pl.DataFrame, stored_term_lists: Sequence[list[str]], vocabulary: Collection[str]
) -> bool:
    """Return whether version 1 can have converted each ``text`` and ``heading`` to its stored terms."""

    @cache
    def normalize_word(word: str) -> str:
        # A term is the lemma of a word, but may have another lemma itself.
        return lemmatize_word(pipeline, lemmatize_word(pipeline, lemmatize_word(pipeline, word)))

    def count_words(terms: Iterable[str]) -> Counter[str]:
        return Counter(normalize_word(word) for term in terms for word in term.split("_"))

    raw_texts = texts.select(pl.concat_str("heading", "text", separator=" ", ignore_nulls=True)).to_series().to_list()
    rows = zip(
        stored_term_lists,
        tokenize_texts(pipeline, texts["text"], texts["heading"]).decode(),
        list_required_terms(pipeline, texts, vocabulary),
        tokenize_entries(raw_texts, pipeline.segmenter, remove_clitics=False),
        tokenize_entries([_CASE_TRANSITION_PATTERN.sub(" ", text) for text in raw_texts], pipeline.segmenter),
        raw_texts,
        strict=True,
    )
    for stored_terms, terms, required_terms, raw_words, split_words, raw_text in rows:
        known_terms = [term for term in terms if term in vocabulary]
        if known_terms != stored_terms and sorted(known_terms) == sorted(stored_terms):
            return False
        stored_counts = count_words(stored_terms)
        raw_counts = count_words(raw_words)  # without the words that a cleaner has split from a label
        if not (count_words(known_terms) & count_words(required_terms) & raw_counts) <= stored_counts:
            return False
        unexplained_words = stored_counts - (raw_counts | count_words(split_words) | count_words(terms))
        # The removal of markup may have joined or split words in another way.
        if unexplained_words and not _MARKUP_PATTERN.search(raw_text):
            return False
        if not all(word in "".join(raw_words) for word in unexplained_words):
            return False
    return True
