"""Detection of a corpus's language, and of passages in other languages, from stop words and scripts.

"Native" refers to the corpus's languages, and "foreign" to all others.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from topicsound.text.languages import get_script_pattern, get_stop_words, list_stop_word_languages, load_stop_word_list
from topicsound.text.ragged import expand_codes, gather, sum_segments
from topicsound.text.words import WORD_PATTERN, WordSequences

_SENTENCE_TERMINATORS = (".", "!", "?", "。")
_MIN_STOP_WORD_FRACTION = 0.1  # function words make up at least a third of running text

# A passage is foreign if it has enough letters and almost none is in a native script,
_MIN_LETTER_COUNT = 20
_MIN_NATIVE_SCRIPT_FRACTION = 0.15
# or if the stop words of one foreign language reach all three of these thresholds.
_MIN_UNIQUE_FOREIGN_STOP_WORDS = 3
_MIN_FOREIGN_STOP_WORD_FRACTION = 0.15
_MIN_FOREIGN_TO_NATIVE_RATIO = 0.6
_LIST_SEPARATOR_PATTERN = r"^[,;/+=)\]]$"
# Tokens are in lowercase, in which "La", "Se" and "Ni" are function words. At least one stop word must be no symbol.
_CHEMICAL_SYMBOL_PATTERN = (
    "^(?:a[cglmrstu]|b[aeir]|c[adelmorsu]|dy|e[rsu]|f[er]|g[ade]|h[efgo]|i[nr]|kr|l[aiu]|m[gno]|n[abdeiop]|os"
    "|p[abdmortu]|r[abehnu]|s[bceimnr]|t[abcehilm]|xe|yb|z[nr])$"
)

# A text includes its own translation if it has enough words in clearly native sentences, and many in foreign ones.
_MIN_NATIVE_STOP_WORD_FRACTION = 0.2
_MIN_NATIVE_WORD_COUNT = 40
_MIN_TRANSLATION_FRACTION = 0.4

_PASSAGES_PER_BATCH = 5_000


@cache
def _load_stop_word_table() -> pl.DataFrame:
    """Load every stop ``word`` that matches `WORD_PATTERN`, with the index of its ``language``."""
    word_lists = [list(load_stop_word_list(language)) for language in list_stop_word_languages()]
    table = pl.DataFrame({"word": word_lists}).with_row_index("language").explode("word")
    return table.filter(pl.col("word").str.contains(WORD_PATTERN))


def _build_stop_word_matrix(tokens: pl.Series) -> sparse.csr_array:
    """Build a matrix of shape (n_tokens, n_languages) that is 1 where the token is a stop word of the language."""
    matches = tokens.to_frame("word").with_row_index().join(_load_stop_word_table(), on="word")
    coordinates = (matches["index"].to_numpy(), matches["language"].to_numpy())
    shape = (len(tokens), len(list_stop_word_languages()))
    return sparse.csr_array((np.ones(matches.height, np.int32), coordinates), shape=shape)


def detect_language(words: WordSequences) -> str | None:
    """Return the language of most texts, or None if its stop words are too infrequent for running text.

    Each text votes for the languages of which it has the most stop words, so its length gives it no more weight.
    """
    stop_word_matrix = _build_stop_word_matrix(words.unique_tokens)
    is_word = words.match_pattern(WORD_PATTERN).astype(np.int32)
    word_counts = sum_segments(words.codes, words.offsets, is_word[:, None])[:, 0]
    votes = np.zeros(stop_word_matrix.shape[1], np.int64)
    fraction_sums = np.zeros(stop_word_matrix.shape[1])
    for batch in _split_batches(np.flatnonzero(word_counts)):
        stop_word_counts = (_build_token_matrix(words, words.offsets, batch) @ stop_word_matrix).toarray()
        votes += (stop_word_counts == stop_word_counts.max(axis=1, keepdims=True)).sum(axis=0)
        fraction_sums += (stop_word_counts / word_counts[batch, None]).sum(axis=0)
    # Related languages can tie on short texts. The first, which is the most widely used, then wins.
    best_index = int(np.argmax(np.where(votes == votes.max(), fraction_sums, 0)))
    if fraction_sums[best_index] > _MIN_STOP_WORD_FRACTION * np.count_nonzero(word_counts):
        return list_stop_word_languages()[best_index]
    return None


def _split_batches(indices: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    return [indices[start : start + _PASSAGES_PER_BATCH] for start in range(0, len(indices), _PASSAGES_PER_BATCH)]


def _build_token_matrix(
    words: WordSequences, offsets: NDArray[np.int64], passages: NDArray[np.int64]
) -> sparse.csr_array:
    """Build a matrix of shape (n_passages, n_unique_tokens), with a separate entry of 1 for each occurrence."""
    codes, row_offsets = expand_codes(passages.astype(np.int32), np.arange(len(passages) + 1), words.codes, offsets)
    shape = (len(passages), len(words.unique_tokens))
    return sparse.csr_array((np.ones(len(codes), np.int32), codes, row_offsets.astype(np.int32)), shape=shape)


class _PassageCounts(NamedTuple):
    """The features of passages, which are sentences or texts. Each array has one count per passage."""

    words: NDArray[np.int64]
    native_stop_words: NDArray[np.int64]
    foreign_stop_words: NDArray[np.int64]
    letters: NDArray[np.int64]
    native_script_letters: NDArray[np.int64]


class _PassageClassifier:
    """Classifies passages as native or foreign. The passages are defined by offsets into ``words.codes``."""

    def __init__(self, words: WordSequences, languages: Sequence[str]) -> None:
        self._words = words
        native_stop_words = frozenset().union(*map(get_stop_words, languages))
        is_native_stop_word = words.unique_tokens.is_in(list(native_stop_words)).to_numpy()
        # Related languages share function words, so a native stop word is never evidence of a foreign language.
        row_mask = sparse.diags_array(~is_native_stop_word, dtype=np.int32)
        self._foreign_stop_word_matrix = row_mask @ _build_stop_word_matrix(words.unique_tokens)
        symbol_mask = sparse.diags_array(~words.match_pattern(_CHEMICAL_SYMBOL_PATTERN), dtype=np.int32)
        self._unambiguous_stop_word_matrix = symbol_mask @ self._foreign_stop_word_matrix
        self._is_list_separator = words.match_pattern(_LIST_SEPARATOR_PATTERN)
        is_word = words.match_pattern(WORD_PATTERN)
        letter_counts = words.unique_tokens.str.len_chars().to_numpy() * is_word
        self._token_features = np.column_stack(  # in the order of the fields of _PassageCounts
            [
                is_word,
                is_native_stop_word,
                self._foreign_stop_word_matrix.sum(axis=1) > 0,
                letter_counts,
                letter_counts * words.match_pattern("|".join(map(get_script_pattern, languages))),
            ]
        ).astype(np.int32)

    def count_features(self, offsets: NDArray[np.int64]) -> _PassageCounts:
        return _PassageCounts(*sum_segments(self._words.codes, offsets, self._token_features).astype(np.int64).T)

    def detect_foreign_passages(self, offsets: NDArray[np.int64], counts: _PassageCounts) -> NDArray[np.bool_]:
        """Return whether each passage is in a foreign script, or has many stop words of one foreign language."""
        is_foreign = (counts.letters >= _MIN_LETTER_COUNT) & (
            counts.native_script_letters < _MIN_NATIVE_SCRIPT_FRACTION * counts.letters
        )
        thresholds = np.maximum(
            _MIN_FOREIGN_STOP_WORD_FRACTION * counts.words, _MIN_FOREIGN_TO_NATIVE_RATIO * counts.native_stop_words
        ).clip(min=_MIN_UNIQUE_FOREIGN_STOP_WORDS)
        # The total over all foreign languages is an upper bound for each, so few passages need per-language counts.
        candidates = np.flatnonzero((counts.foreign_stop_words >= thresholds) & ~is_foreign)
        for batch in _split_batches(candidates):
            token_counts = _build_token_matrix(self._words, offsets, batch)
            # A function word introduces a phrase. A token before a separator is a list item, as in "LA, DE, MI".
            token_counts.data[:-1] *= ~self._is_list_separator[token_counts.indices[1:]]
            token_counts.sum_duplicates()
            stop_word_counts = (token_counts @ self._foreign_stop_word_matrix).toarray()
            unique_counts = (token_counts.sign() @ self._foreign_stop_word_matrix).toarray()
            unambiguous_counts = (token_counts @ self._unambiguous_stop_word_matrix).toarray()
            is_match = (stop_word_counts >= thresholds[batch, None]) & (unique_counts >= _MIN_UNIQUE_FOREIGN_STOP_WORDS)
            is_foreign[batch] = (is_match & (unambiguous_counts > 0)).any(axis=1)
        return is_foreign


def remove_foreign_sentences(words: WordSequences, languages: Sequence[str]) -> tuple[WordSequences, NDArray[np.bool_]]:
    """Remove the sentences that are not in `languages`, and return whether each text is foreign overall.

    Every non-empty text must end with a sentence terminator. A native text that is followed by its translations is
    not foreign. Nothing is removed unless all the languages have stop-word lists.
    """
    if not (languages and all(map(get_stop_words, languages)) and len(words.codes)):
        return words, np.zeros(len(words.is_garbled), bool)
    classifier = _PassageClassifier(words, languages)
    is_terminator = gather(words.unique_tokens.is_in(_SENTENCE_TERMINATORS).to_numpy(), words.codes)
    sentence_offsets = np.concatenate([[0], np.flatnonzero(is_terminator) + 1])
    sentence_counts = classifier.count_features(sentence_offsets)
    is_foreign_sentence = classifier.detect_foreign_passages(sentence_offsets, sentence_counts)
    first_sentences = np.searchsorted(sentence_offsets, words.offsets)

    def sum_by_text(sentence_values: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.diff(np.cumulative_sum(sentence_values, include_initial=True)[first_sentences])

    text_counts = _PassageCounts(*map(sum_by_text, sentence_counts))
    is_foreign_text = classifier.detect_foreign_passages(words.offsets, text_counts)
    is_foreign_text |= 2 * sum_by_text(sentence_counts.letters * is_foreign_sentence) > text_counts.letters

    is_native_sentence = ~is_foreign_sentence & (
        sentence_counts.native_stop_words >= _MIN_NATIVE_STOP_WORD_FRACTION * sentence_counts.words
    )
    native_word_counts = sum_by_text(sentence_counts.words * is_native_sentence)
    foreign_word_counts = sum_by_text(sentence_counts.words * is_foreign_sentence)
    has_translation = (native_word_counts >= _MIN_NATIVE_WORD_COUNT) & (
        foreign_word_counts > _MIN_TRANSLATION_FRACTION * text_counts.words
    )
    if is_foreign_sentence.any():
        words = words.filter_tokens(np.repeat(~is_foreign_sentence, np.diff(sentence_offsets)) | is_terminator)
    return words, is_foreign_text & ~has_translation
