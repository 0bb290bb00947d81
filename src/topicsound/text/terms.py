"""Texts as mutable sequences of terms, in which n-grams can be merged and terms removed."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound._internal.jit import compile_kernel
from topicsound.text.ngrams import match_ngrams
from topicsound.text.ragged import compress_in_place, count_codes, filter_offsets, gather
from topicsound.text.words import WordSequences

type MergeRules = Sequence[Sequence[str]]
"""Each rule lists the terms of an n-gram, followed by the term that replaces them. Earlier rules take precedence."""

BOUNDARY = -1
"""The code that replaces punctuation and removed terms. No phrase spans it."""


class TermSequences:
    """Texts as terms: text ``d`` is ``codes[offsets[d]:offsets[d + 1]]``, which ends with `BOUNDARY` if not empty.

    Parameters
    ----------
    words
        The tokenised texts.
    form_terms
        The term of each of ``words.unique_forms``, or None for a boundary.

    Attributes
    ----------
    code_by_term
        The index of each term in `vocabulary`.
    form_term_codes
        The code of each of ``words.unique_forms``, before any merge.
    word_positions
        For each element of `codes`, the position of its first word in ``words.codes``.
    """

    def __init__(self, words: WordSequences, form_terms: Sequence[str | None]) -> None:
        self.words = words
        code_by_term: dict[str, int] = {}
        self.form_term_codes = np.array(
            [BOUNDARY if term is None else code_by_term.setdefault(term, len(code_by_term)) for term in form_terms],
            np.int32,
        )
        self.code_by_term = code_by_term
        self.codes = gather(self.form_term_codes, words.form_codes)
        self.offsets = words.offsets
        self.word_positions = np.arange(len(words.codes), dtype=np.int32)
        self._counts: tuple[NDArray[np.int64], NDArray[np.int64]] | None = None

    @property
    def vocabulary(self) -> list[str]:
        """The terms in code order, including those that no longer occur."""
        return list(self.code_by_term)

    def get_codes(self, terms: Iterable[str]) -> list[int]:
        """Get the codes of those `terms` that are in `vocabulary`."""
        return [self.code_by_term[term] for term in terms if term in self.code_by_term]

    def find_terms(self, terms: Iterable[str]) -> NDArray[np.int64]:
        """Find the positions in `codes` of all occurrences of `terms`."""
        return np.flatnonzero(self.match_codes(self.codes, self.get_codes(terms)))

    def find_texts(self, positions: NDArray[np.integer]) -> NDArray[np.int64]:
        """Find the index of the text that contains each position of `codes`."""
        return self.words.find_texts(self.word_positions[positions])

    def count_terms(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Count the occurrences of each term of `vocabulary`, and the texts that contain it."""
        if self._counts is None or len(self._counts[0]) != len(self.code_by_term):
            self._counts = count_codes(self.codes, self.offsets, len(self.code_by_term))
        return self._counts

    def replace_codes(self, positions: NDArray[np.integer], codes: NDArray[np.integer]) -> None:
        """Replace the terms at `positions`."""
        self.codes[positions] = codes
        self._counts = None

    def remove_terms(self, is_removed: NDArray[np.bool_], kept_positions: NDArray[np.int64] | None = None) -> None:
        """Replace terms by boundaries, except at `kept_positions`. `is_removed` is a mask of `vocabulary`."""
        is_boundary = gather(np.append(is_removed, True), self.codes)
        if kept_positions is not None:
            is_boundary[kept_positions] = False
        self.codes |= -is_boundary.view(np.int8)  # -1 has all bits set, and is BOUNDARY
        self._collapse_boundaries()

    def match_codes(
        self, codes: NDArray[np.int32], selected_codes: Sequence[int] | NDArray[np.int32]
    ) -> NDArray[np.bool_]:
        """Return whether each of `codes` is one of `selected_codes`."""
        is_selected = np.zeros(len(self.code_by_term) + 1, bool)  # BOUNDARY indexes the extra element
        is_selected[selected_codes] = True
        return gather(is_selected, codes)

    def merge_ngrams(self, rules: MergeRules) -> None:
        """Replace each occurrence of a rule's n-gram by its term, unless it overlaps one of higher precedence."""
        self.merge_matches(self.match_rules(rules))

    def match_rules(self, rules: MergeRules) -> pl.DataFrame:
        """Find the ``start``, ``length`` and replacement ``code`` of each match of a rule, in order of precedence."""
        matches = self.find_ngrams([rule[:-1] for rule in rules]).sort("ngram", maintain_order=True)
        merged_codes = np.array([self.intern_term(rule[-1]) for rule in rules], np.int64)
        return matches.select("start", "length", code=merged_codes[matches["ngram"].to_numpy()])

    def merge_matches(self, matches: pl.DataFrame) -> None:
        """Apply a table like that of `match_rules`. A match is skipped if it overlaps an earlier row."""
        if matches.is_empty():
            return
        starts, lengths, merged_codes = (matches[name].to_numpy(writable=True) for name in ("start", "length", "code"))
        self._filter_positions(_apply_matches(self.codes, starts, lengths, merged_codes))

    def find_ngrams(self, ngrams: Sequence[Sequence[str]]) -> pl.DataFrame:
        """Find the ``start``, ``length`` and index in `ngrams` (``ngram``) of each occurrence of an n-gram."""
        ngram_codes = {
            index: codes for index, ngram in enumerate(ngrams) if len(codes := self.get_codes(ngram)) == len(ngram)
        }
        matches = match_ngrams(self.codes, len(self.code_by_term), list(ngram_codes.values()))
        return matches.with_columns(ngram=np.array(list(ngram_codes), np.int64)[matches["ngram"].to_numpy()])

    def intern_term(self, term: str) -> int:
        """Return the term's code, and assign the next code to a new term."""
        return self.code_by_term.setdefault(term, len(self.code_by_term))

    def _collapse_boundaries(self) -> None:
        """Remove each boundary that does not directly follow a term."""
        is_kept = self.codes != BOUNDARY
        is_kept[1:] |= is_kept[:-1].copy()
        self._filter_positions(is_kept)

    def _filter_positions(self, mask: NDArray[np.bool_]) -> None:
        self.codes = compress_in_place(self.codes, mask)
        self.word_positions = compress_in_place(self.word_positions, mask)
        self.offsets = filter_offsets(mask, self.offsets)
        self._counts = None


@compile_kernel
def _apply_matches(codes: Any, starts: Any, lengths: Any, merged_codes: Any) -> Any:
    """Write the code of each match that overlaps no earlier one, and return the mask of the positions that remain."""
    is_matched = np.zeros(len(codes), np.bool_)
    is_kept = np.ones(len(codes), np.bool_)
    for index in range(len(starts)):
        start = starts[index]
        end = start + lengths[index]
        if not is_matched[start:end].any():
            codes[start] = merged_codes[index]
            is_kept[start + 1 : end] = False
        is_matched[start:end] = True
    return is_kept
