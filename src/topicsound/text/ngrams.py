"""Search for many n-grams of any length in one pass over a sequence of codes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy import uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound.text.ragged import compute_offsets

_HASH_BITS = 18


def match_ngrams(codes: NDArray[np.int32], n_codes: int, ngrams: Sequence[Sequence[int]]) -> pl.DataFrame:
    """Find the ``start``, ``length`` and index in `ngrams` (``ngram``) of each occurrence of an n-gram.

    The rows are in order of ``start``. The elements of `codes` are -1 or less than `n_codes`.
    No n-gram is empty or contains -1.
    """
    if not ngrams:
        return pl.DataFrame(schema=dict.fromkeys(("start", "length", "ngram"), pl.Int64))
    order = np.array(sorted(range(len(ngrams)), key=lambda index: list(ngrams[index])), np.int64)
    lengths = np.array([len(ngrams[index]) for index in order], np.int64)
    ngram_codes = np.array([code for index in order for code in ngrams[index]], np.int32)
    offsets = compute_offsets(lengths)
    first_code_offsets = np.searchsorted(ngram_codes[offsets[:-1]], np.arange(n_codes + 1))
    candidates = np.flatnonzero(_match_prefixes(codes, n_codes, ngram_codes, offsets))
    starts, ranks = _search_ngrams(codes, candidates, ngram_codes, offsets, first_code_offsets)
    return pl.DataFrame({"start": starts, "length": lengths[ranks], "ngram": order[ranks]})


@compile_inline
def _hash_bigram(first_code: int, second_code: int) -> Any:
    return ((uint64(first_code) << uint64(32)) + uint64(second_code)) * uint64(0x9E3779B97F4A7C15) >> uint64(
        64 - _HASH_BITS
    )


@compile_kernel
def _match_prefixes(codes: Any, n_codes: int, ngram_codes: Any, offsets: Any) -> Any:
    """Return whether an n-gram may start at each position, from a hash of its first two codes."""
    is_unigram = np.zeros(n_codes + 1, np.bool_)  # indexed by code + 1, since a code may be -1
    is_prefix_hash = np.zeros(1 << _HASH_BITS, np.bool_)
    for rank in range(len(offsets) - 1):
        if offsets[rank + 1] - offsets[rank] == 1:
            is_unigram[ngram_codes[offsets[rank]] + 1] = True
        else:
            is_prefix_hash[_hash_bigram(ngram_codes[offsets[rank]], ngram_codes[offsets[rank] + 1])] = True
    is_candidate = np.ones(len(codes), np.bool_)
    for index in range(len(codes) - 1):
        code = codes[uint64(index)]
        prefix_hash = _hash_bigram(code, codes[uint64(index + 1)])
        is_candidate[uint64(index)] = is_prefix_hash[prefix_hash] | is_unigram[uint64(code + 1)]
    return is_candidate


@compile_kernel
def _search_ngrams(codes: Any, candidates: Any, ngram_codes: Any, offsets: Any, first_code_offsets: Any) -> Any:
    """Return the start and the rank of each match. The n-grams are sorted, so those with one prefix form a range."""
    starts = []
    ranks = []
    for start in candidates:
        if codes[start] < 0:
            continue
        low = first_code_offsets[codes[start]]
        high = first_code_offsets[codes[start] + 1]
        depth = 1
        while low < high:
            if offsets[low + 1] - offsets[low] == depth:
                starts.append(start)
                ranks.append(low)
                low += 1
            elif start + depth < len(codes):
                low = _find_lower_bound(ngram_codes, offsets, low, high, depth, codes[start + depth])
                high = _find_lower_bound(ngram_codes, offsets, low, high, depth, codes[start + depth] + 1)
                depth += 1
            else:
                break
    return np.array(starts, np.int64), np.array(ranks, np.int64)


@compile_inline
def _find_lower_bound(ngram_codes: Any, offsets: Any, low: int, high: int, depth: int, code: int) -> int:
    """Find the first n-gram from rank `low` to `high` whose element at `depth` is at least `code`."""
    while low < high:
        middle = (low + high) // 2
        if ngram_codes[offsets[middle] + depth] < code:
            low = middle + 1
        else:
            high = middle
    return low
