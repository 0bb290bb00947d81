"""The terms of a corpus's vocabulary that seed words stand for."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.filters import find_words
from topicsound.corpus.generic_words import get_ignored_generic_words, get_word_specificity, remove_generic_words
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.models.seed_words import SeedWords

_TERMS_KEY = "seed_terms"
_TRAINING_CORPUS_KEY = "with_generic_seed_terms"
_MAX_LISTED_ENTRIES = 20


type Match = tuple[tuple[int, ...], ...]
"""The alternative terms of each consecutive token that an entry stands for. It is empty for an unknown entry."""
type SeedTerms = list[dict[str, Match]]
"""For each seeded topic, the match of each entry."""


def get_seed_terms(corpus: Corpus, seed_words: SeedWords) -> SeedTerms:
    """Match each entry in any inflection, and in the phrases that contain it unless another topic lists those."""
    return corpus.cache.get_or_compute((_TERMS_KEY, seed_words), lambda: _match_entries(corpus, seed_words))


def _match_entries(corpus: Corpus, seed_words: SeedWords) -> SeedTerms:
    entries = sorted({entry for topic in seed_words for entry in topic.entries})
    exact_terms = find_words(corpus, entries, include_phrases=False)
    all_terms = find_words(corpus, entries, include_phrases=True)
    removed = set(corpus.word_filter.removed)
    listed = set().union(*exact_terms.values())
    matches: dict[str, Match] = {}
    for entry in entries:
        if terms := ((set(all_terms[entry]) - listed) | set(exact_terms[entry])) - removed:
            matches[entry] = (tuple(sorted(terms)),)
    matches |= _match_sequences(corpus, [entry for entry in entries if entry not in matches])
    return [{entry: matches.get(entry, ()) for entry in topic.entries} for topic in seed_words]


def _match_sequences(corpus: Corpus, entries: list[str]) -> dict[str, Match]:
    """Match the phrases that are not terms themselves, but whose words occur in a row."""
    texts = [re.sub(r"[-_]", " ", entry) for entry in entries]
    word_lists = corpus.pipeline.apply(texts) if corpus.pipeline and texts else [text.split() for text in texts]
    terms = find_words(corpus, sorted(set().union(*word_lists)), include_phrases=False)
    matches = (tuple(tuple(terms[word]) for word in words) for words in word_lists)
    return {
        entry: match
        for entry, match in zip(entries, matches, strict=True)
        if len(match) > 1 and all(match) and len(find_documents(corpus, match))
    }


def find_documents(corpus: Corpus, match: Match) -> NDArray[np.int64]:
    """Find the documents in which a term of each part of `match` occurs, in that order and in a row."""
    starts = np.flatnonzero(np.isin(corpus.tokens, match[0]))
    documents = np.searchsorted(corpus.offsets, starts, side="right") - 1
    is_match = starts + len(match) <= corpus.offsets[documents + 1]
    for offset, terms in enumerate(match[1:], 1):
        is_match &= np.isin(corpus.tokens.take(starts + offset, mode="clip"), terms)
    return np.unique(documents[is_match])


def list_terms(matches: Iterable[Match]) -> NDArray[np.int64]:
    return np.unique(np.array([term for match in matches for terms in match for term in terms], np.int64))


def get_seeded_training_corpus(corpus: Corpus, seed_words: SeedWords) -> Corpus:
    """Get the corpus without its ignored generic words, except those that are seed words."""

    def remove_other_words() -> Corpus:
        terms = list_terms(match for topic in get_seed_terms(corpus, seed_words) for match in topic.values())
        source = corpus
        if len(generic_terms := np.intersect1d(terms, get_ignored_generic_words(corpus))):
            kept = (*corpus.word_filter.kept, *generic_terms.tolist())
            word_filter = replace(corpus.word_filter, kept=kept, specificity=get_word_specificity(corpus))
            source = replace(corpus, word_filter=word_filter)
        return remove_generic_words(source)

    return corpus.cache.get_or_compute((_TRAINING_CORPUS_KEY, seed_words), remove_other_words)


def check_seed_words(corpus: Corpus, seed_words: SeedWords) -> None:
    """Raise an `InputError` if the vocabulary has none of a topic's entries."""
    for (name, entries), terms in zip(seed_words, get_seed_terms(corpus, seed_words), strict=True):
        if not any(terms.values()):
            message = Message(
                "None of the words of {name!r} in {param:seed_words} is in the vocabulary: {entries}. Separate words "
                "with commas, check the spelling, or remove the topic. Stop words and words in fewer than "
                "{param:min_docs} documents are not modelled.",
                name=name[:80],
                entries=_format_entries(list(entries)),
            )
            raise InputError(message, parameter="seed_words")


def warn_about_unknown_entries(corpus: Corpus, seed_words: SeedWords) -> None:
    for (name, _), terms in zip(seed_words, get_seed_terms(corpus, seed_words), strict=True):
        if unknown := [entry for entry, match in terms.items() if not match]:
            diagnostic = Diagnostic(
                "unknown_seed_words",
                "Of the {total:,} seed words of {name!r}, the vocabulary lacks {count:,}: {entries}. They are ignored.",
                total=len(terms),
                name=name[:80],
                count=len(unknown),
                entries=_format_entries(unknown),
            )
            warnings.warn(diagnostic, stacklevel=3)


def _format_entries(entries: list[str]) -> str:
    listed = ", ".join(repr(entry[:80]) for entry in entries[:_MAX_LISTED_ENTRIES])
    return f"{listed}, ..." if len(entries) > _MAX_LISTED_ENTRIES else listed
