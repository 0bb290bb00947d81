"""Extraction of the definitions of acronyms, as in "convolutional neural network (CNN)"."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.text.ragged import find_codes, gather
from topicsound.text.terms import BOUNDARY, TermSequences
from topicsound.text.usage import UNIT_SYMBOL_PATTERN

MAX_LONG_FORM_WORDS = 8
# Two uppercase letters, or one in a word that starts otherwise, as in "mAb" and "5G".
_ACRONYM_PATTERN = r"^(?:.*\p{Lu}.*\p{Lu}.*|[\p{Ll}\p{N}]+\p{Lu}.*)$"
_MAX_ACRONYM_CHARS = 10


class Definition(NamedTuple):
    """The terms of an acronym and of its long form."""

    acronym: str
    long_form: tuple[str, ...]


def extract_definitions(terms: TermSequences, stop_words: Collection[str], min_docs: int) -> Counter[Definition]:
    """Count each "long form (ACRONYM)" and "ACRONYM (long form)" whose acronym occurs in `min_docs` texts."""
    words = terms.words
    vocabulary = terms.vocabulary
    tokens = words.unique_tokens.to_list()
    is_frequent = np.append(terms.count_terms()[1] >= min_docs, False)
    is_acronym_form = words.match_forms(_ACRONYM_PATTERN) & is_frequent[terms.form_term_codes]
    is_acronym_form &= ~words.match_forms(UNIT_SYMBOL_PATTERN)
    is_acronym_form &= words.unique_forms.str.len_chars().to_numpy() <= _MAX_ACRONYM_CHARS

    def match_forms(is_match: NDArray[np.bool_], positions: NDArray[np.int64]) -> NDArray[np.bool_]:
        return is_match[words.form_codes[terms.word_positions.take(positions, mode="clip")]]

    is_opening = gather(words.match_tokens("(["), words.form_codes)
    openings = find_codes(terms.word_positions, is_opening)
    is_closing = words.match_tokens(")],;")
    definition_counts: Counter[Definition] = Counter()
    for direction in (-1, 1):  # the direction from the parenthesis to the long form
        is_candidate = match_forms(is_acronym_form, openings - direction)
        if direction < 0:
            is_candidate &= match_forms(is_closing, openings + 2)
        windows = _count_windows(terms, openings[is_candidate], direction)
        for acronym_code, width, term_codes, token_codes, follows_hyphen, count in windows.iter_rows():
            acronym = vocabulary[acronym_code]
            window_words = [tokens[code] for code in token_codes[:width][::direction]]
            word_count = _count_long_form_words(acronym, window_words, stop_words)
            if not word_count and any(follows_hyphen[:width]):
                # A later part of a compound may lack its initial, as in "medium-sized enterprise (ME)".
                optional_words = set(compress(window_words, follows_hyphen[:width][::direction]))
                word_count = _count_long_form_words(acronym, window_words, stop_words, optional_words)
            if word_count and (direction < 0 or word_count == width) and acronym_code not in term_codes[:word_count]:
                long_form = tuple([vocabulary[code] for code in term_codes[:word_count][::direction]])
                definition_counts[Definition(acronym, long_form)] += count
    return definition_counts


def _count_windows(terms: TermSequences, openings: NDArray[np.int64], direction: int) -> pl.DataFrame:
    """Count the unique windows of words that extend in `direction` from the parentheses at `openings`.

    A window has the code of the ``acronym``, its ``width``, and the ``terms``, ``tokens`` and ``hyphens`` in order of
    distance from the parenthesis. A window before an acronym is cut to the words whose initials spell it, if any do.
    """
    words = terms.words
    acronym_codes = terms.codes[openings - direction]
    shifts = np.arange(MAX_LONG_FORM_WORDS)
    windows = openings[:, None] + direction * (shifts + 1)
    term_codes = terms.codes.take(windows, mode="clip")
    word_positions = terms.word_positions.take(windows, mode="clip")
    token_codes = words.codes[word_positions]
    is_inside = np.logical_and.accumulate((term_codes != BOUNDARY) & (windows >= 0), axis=1)
    if direction < 0:
        # Arrays of fixed-width strings are padded with zeros, and each character is 32 bits wide.
        acronyms = pl.Series(terms.vocabulary, dtype=pl.String).gather(acronym_codes).str.reverse()
        letters = acronyms.to_numpy().astype(f"U{_MAX_ACRONYM_CHARS}").view(np.uint32).reshape(-1, _MAX_ACRONYM_CHARS)
        letters = letters[:, :MAX_LONG_FORM_WORDS]
        initials = words.unique_tokens.to_numpy().astype("U1").view(np.uint32)[token_codes]
        is_spelled = ((letters == 0) | (is_inside & (initials == letters))).all(axis=1, keepdims=True)
        is_inside &= ~is_spelled | (letters != 0)
    columns = {
        "acronym": acronym_codes,
        "width": is_inside.sum(axis=1),
        "terms": term_codes * is_inside,
        "tokens": token_codes * is_inside,
        "hyphens": (words.is_hyphenated[word_positions - 1] & is_inside).astype(np.uint8),
    }
    return pl.DataFrame(columns).group_by(*columns, maintain_order=True).len()


def _count_long_form_words(
    acronym: str, words: Sequence[str], stop_words: Collection[str], optional_words: Collection[str] = ()
) -> int:
    """Count the last `words` that spell `acronym`, or return 0 if none do.

    Initials are preferred to inner letters, so "AI" is "artificial intelligence" and not "analysis".
    """
    letters = acronym.replace("-", "")
    if not words or words[-1] in stop_words:
        return 0
    if "".join([word[0] for word in words[-len(letters) :]]) == letters:
        return 0 if words[-len(letters)] in stop_words else len(letters)
    candidates = [letters, letters[:-1]] if letters.endswith("s") and words[-1].endswith("s") else [letters]
    for candidate in candidates:
        starts = [index for index, word in enumerate(words) if word[0] == letters[0] and word not in stop_words]
        for start in sorted(starts, key=lambda index: (index == len(words) - 1, -index)):
            if _is_abbreviation(candidate, words[start:], stop_words, optional_words):
                return len(words) - start
    return 0


def _is_abbreviation(
    letters: str, words: Sequence[str], stop_words: Collection[str], optional_words: Collection[str]
) -> bool:
    """Return whether `letters` has the initial of each word that needs one, and otherwise inner letters."""
    needs_initial = [word not in stop_words and word not in optional_words and not word.isdigit() for word in words]
    if sum(needs_initial) > len(letters):
        return False
    consumed_counts = {0}
    for word, is_required in zip(words, needs_initial, strict=True):
        next_counts = set() if is_required else set(consumed_counts)
        for count in consumed_counts:
            index = 0 if letters[count : count + 1] == word[0] else -1
            while index >= 0:
                count += 1
                next_counts.add(count)
                index = word.find(letters[count], index + 1) if count < len(letters) else -1
        if not next_counts:
            return False
        consumed_counts = next_counts
    return len(letters) in consumed_counts
