"""Tokenisation of texts into normalised words, numbers and punctuation marks."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.text.chunks import ChunkSequences, split_chunks
from topicsound.text.ragged import (
    compress,
    compute_offsets,
    count_codes,
    expand_codes,
    filter_offsets,
    gather,
    split_segments,
    sum_segments,
)
from topicsound.text.segmentation import segment_texts
from topicsound.text.substitutions import Substitutions, apply_substitutions, transform_matching_texts

# A word contains a letter and at least one other character, or a Han ideograph.
WORD_PATTERN = r"\p{L}.|.\p{L}|\p{Han}"

# Marks a hyphen that is part of a word's written form but not of its token, as in "pre-trained".
_OPTIONAL_HYPHEN = "\u034f"

# A token is a run of letters and digits, or one punctuation mark. A run may include a single letter before a hyphen
# ("x-ray"), a number after one ("covid-19"), a linking preposition ("end-to-end") or a contraction ("don't"). The match
# ends with the hyphen that joins it to the next token, if there is one.
_TOKEN_PATTERN = (
    r"(?:\p{L}-\p{L}|[\p{L}\p{N}])[\p{L}\p{M}\p{N}]*"
    rf"(?:-\p{{N}}+(?-u:\b)|-(?i:of|to|in|on)-(?i:the-)?\p{{L}}+|'[\p{{L}}{_OPTIONAL_HYPHEN}]+)?-?"
    r"|[^\s\p{L}\p{N}'_-]"
)
_BOUND_PREFIXES = "non|pre|post|co|re|multi|semi|anti|sub|inter|intra|micro|macro|un|de|bi|pseudo|quasi"
# Each pair has a prefilter, and the substitutions for the chunks that match it.
_AFFIX_SUBSTITUTIONS: Sequence[tuple[str, Substitutions]] = (
    # Possessives, and French and Italian elisions.
    ("'", [(r"(?i)'s\b|\b(?:[cdjlmnst]|qu|dell|nell|all|un)'", " ")]),
    (
        f"(?i:{_BOUND_PREFIXES})-",
        [(rf"(?i)(^|[^\p{{L}}-])({_BOUND_PREFIXES})-(\p{{L}}{{3}})", f"${{1}}${{2}}{_OPTIONAL_HYPHEN}${{3}}")],
    ),
    ("[2-4]-", [(r"(?i)\b([2-4])-(d)\b", f"${{1}}{_OPTIONAL_HYPHEN}${{2}}")]),  # "3-D"
    (r"-(?:$|[^a-zA-Z0-9])", [(r"-($|[^\p{L}\p{N}])", " ${1}")]),  # the first hyphen of "pre- and post-war"
)
# Function morphemes that pipelines of version 1 treat as words or as parts of words.
_CLITIC_PREFILTER = r"'|[*:_/·(]-?(?i:in)|Innen"
_CLITIC_SUBSTITUTIONS: Substitutions = (
    (r"(?i)\b(?:(?:jus|lors|puis|quoi)qu|(?:da|su|co|que)ll|quest|anch|senz)'", " "),
    (r"(?i)(\p{L})(?:[*:_/·]-?innen|\*in)\b", "${1}"),  # German gender suffixes, as in "Lehrer*innen"
    (r"(\p{Ll}{3})(?:Innen\b|\(-?innen\)|\(inn\)(en))", "${1}${2}"),
)
_UNICODE_SUBSTITUTIONS: Substitutions = (
    (r"[\u{00AD}\u{200B}\u{2060}\u{FEFF}]", ""),  # invisible characters
    ("[’ʼ]", "'"),
    ("[\u2010\u2011]", "-"),
    ("[™®]", " "),
)

# Replacement characters, UTF-8 that was decoded as cp1252, unmapped PDF glyphs, and uuencoded or Base64 data.
_GARBLED_PATTERN = (
    r"[\u{FFFD}\u{80}-\u{9F}\p{Co}]|\?{3}|[ÂÃÐÑ][\u{A1}-\u{BF}€‚ƒ„…†‡ˆ‰Š‹ŒŽ™š›œžŸ˜]|[äåæçèé][\u{A1}-\u{BF}][\u{A1}-\u{BF}€‚ƒ„†‡ˆ‰]"
    r"|\(cid:|^M[!-`]{60}$|^[A-Za-z0-9+/]{60,}=*$"
)
_MAX_GARBLED_CHARACTER_FRACTION = 0.4
_MAX_ISOLATED_LETTER_FRACTION = 0.5


class WordSequences(NamedTuple):
    """Texts as lowercase tokens: text ``d`` is ``unique_tokens[codes[offsets[d]:offsets[d + 1]]]``."""

    codes: NDArray[np.int32]
    offsets: NDArray[np.int64]
    unique_tokens: pl.Series
    """The words, numbers and punctuation marks."""
    form_codes: NDArray[np.int32]
    """For each element of `codes`, the index of its written form in `unique_forms`."""
    unique_forms: pl.Series
    """The tokens as they are written, with their letter case and optional hyphens."""
    form_token_codes: NDArray[np.int32]
    """For each of `unique_forms`, the index of its token in `unique_tokens`."""
    is_hyphenated: NDArray[np.bool_]
    """For each element of `codes`, whether a hyphen joins it to the next."""
    is_garbled: NDArray[np.bool_]
    """For each text, whether much of it is unreadable."""

    def match_pattern(self, pattern: str) -> NDArray[np.bool_]:
        """Return whether each unique token contains a match of the regular expression."""
        return self.unique_tokens.str.contains(pattern).to_numpy()

    def match_forms(self, pattern: str) -> NDArray[np.bool_]:
        """Return whether each unique form contains a match of the regular expression."""
        return self.unique_forms.str.contains(pattern).to_numpy()

    def match_tokens(self, tokens: Collection[str]) -> NDArray[np.bool_]:
        """Return whether the token of each unique form is one of `tokens`."""
        return self.unique_tokens.is_in(list(tokens)).to_numpy()[self.form_token_codes]

    def get_form_tokens(self) -> pl.Series:
        """Get the token of each unique form."""
        return self.unique_tokens.gather(self.form_token_codes)

    def find_texts(self, positions: NDArray[np.integer]) -> NDArray[np.int64]:
        """Find the index of the text that contains each position of `codes`."""
        return np.searchsorted(self.offsets, positions, side="right") - 1

    def count_matches(self, pattern: str) -> NDArray[np.int64]:
        """Count the occurrences of each unique token. Tokens that do not match `pattern` have a count of 0."""
        return count_codes(self.codes, self.offsets, len(self.unique_tokens))[0] * self.match_pattern(pattern)

    def filter_tokens(self, mask: NDArray[np.bool_]) -> WordSequences:
        """Keep the tokens at which `mask`, of the same length as `codes`, is True."""
        return self._replace(
            codes=compress(self.codes, mask),
            offsets=filter_offsets(mask, self.offsets),
            form_codes=compress(self.form_codes, mask),
            is_hyphenated=compress(self.is_hyphenated, mask),
        )

    def filter_texts(self, mask: NDArray[np.bool_]) -> WordSequences:
        """Empty the texts at which `mask` is False. The number of texts does not change."""
        return self if mask.all() else self.filter_tokens(np.repeat(mask, np.diff(self.offsets)))

    def remove_punctuation(self) -> WordSequences:
        """Keep the tokens that contain a letter or a digit."""
        return self.filter_tokens(gather(self.match_pattern(r"[\p{L}\p{N}]"), self.codes))


def fold_text(texts: pl.Series) -> pl.Series:
    """Normalise texts, so that those that differ only in case, Unicode form or invisible characters are equal."""
    return _fold_case(_normalize_unicode(texts))


def _normalize_unicode(texts: pl.Series) -> pl.Series:
    def normalize_matches(matches: pl.Series) -> pl.Series:
        for pattern, replacement in _UNICODE_SUBSTITUTIONS:
            matches = matches.str.replace_all(pattern, replacement)
        return matches.str.normalize("NFKC")

    return transform_matching_texts(texts, r"[^\x00-\x7f]", normalize_matches)


def _fold_case(texts: pl.Series) -> pl.Series:
    """Convert to lowercase, and remove the diaeresis of "ё", which is optional in Russian."""
    return texts.str.to_lowercase().str.replace_all("ё", "е", literal=True)


def split_words(chunks: ChunkSequences, segmenter: str | None, *, remove_clitics: bool = True) -> WordSequences:
    """Split chunks into tokens. `segmenter` is "zh" or "ja" for text without spaces, and otherwise None."""
    normalized_chunks = _normalize_unicode(chunks.unique_chunks)
    if segmenter:
        normalized_chunks = segment_texts(normalized_chunks, segmenter)
    if remove_clitics:
        normalized_chunks = apply_substitutions(normalized_chunks, _CLITIC_PREFILTER, _CLITIC_SUBSTITUTIONS)
    for prefilter, substitutions in _AFFIX_SUBSTITUTIONS:
        normalized_chunks = apply_substitutions(normalized_chunks, prefilter, substitutions)
    match_lists = normalized_chunks.str.extract_all(_TOKEN_PATTERN)
    matches_per_chunk = match_lists.list.len().to_numpy()
    matches = match_lists.filter(matches_per_chunk > 0).explode().drop_nulls()
    match_form_codes, _, unique_forms = split_chunks(matches.str.strip_suffix("-").str.join(" "))
    joined_forms = apply_substitutions(unique_forms, _OPTIONAL_HYPHEN, [(f"(.){_OPTIONAL_HYPHEN}", "${1}")])
    unique_tokens, form_token_codes = encode_strings(_fold_case(joined_forms))

    # The lowest bit holds the hyphen, so that one expansion yields both arrays.
    packed_codes = 2 * match_form_codes + matches.str.ends_with("-").to_numpy()
    packed_codes, offsets = expand_codes(chunks.codes, chunks.offsets, packed_codes, compute_offsets(matches_per_chunk))
    is_hyphenated = (packed_codes.astype(np.uint8) & 1).view(bool)
    form_codes = np.right_shift(packed_codes, 1, out=packed_codes)
    return WordSequences(
        codes=gather(form_token_codes, form_codes),
        offsets=offsets,
        unique_tokens=unique_tokens,
        form_codes=form_codes,
        unique_forms=unique_forms.str.replace_all(_OPTIONAL_HYPHEN, "-", literal=True),
        form_token_codes=form_token_codes,
        is_hyphenated=is_hyphenated,
        is_garbled=_detect_garbled_texts(chunks),
    )


def encode_strings(strings: pl.Series) -> tuple[pl.Series, NDArray[np.int32]]:
    """Return the sorted unique strings, and the index of each string among them."""
    codes = strings.rank("dense").to_numpy().astype(np.int32) - 1
    source_indices = np.empty(codes.max(initial=-1) + 1, np.int64)
    source_indices[codes] = np.arange(len(codes))
    return strings.gather(source_indices), codes


def _detect_garbled_texts(chunks: ChunkSequences) -> NDArray[np.bool_]:
    """Return whether each text consists largely of encoding errors, or of isolated letters as in "s p a c e d"."""
    chunk_lengths = chunks.unique_chunks.str.len_chars().to_numpy()
    features = np.column_stack(
        [chunk_lengths, chunk_lengths * chunks.match_pattern(_GARBLED_PATTERN), chunks.match_pattern(r"^[a-zA-Z]$")]
    )
    text_lengths, garbled_lengths, letter_counts = sum_segments(
        chunks.codes, chunks.offsets, features.astype(np.int32)
    ).T
    has_encoding_errors = garbled_lengths > _MAX_GARBLED_CHARACTER_FRACTION * text_lengths
    return has_encoding_errors | (letter_counts > _MAX_ISOLATED_LETTER_FRACTION * text_lengths)


def tokenize_entries(
    entries: Sequence[str], segmenter: str | None = None, *, remove_clitics: bool = True
) -> list[list[str]]:
    """Split each entry of a word list, such as a stop word or a synonym, into its words and numbers."""
    if not entries:
        return []
    chunks = split_chunks(pl.Series(entries, dtype=pl.String))
    words = split_words(chunks, segmenter, remove_clitics=remove_clitics).remove_punctuation()
    return split_segments(words.unique_tokens.gather(words.codes).to_list(), words.offsets)
