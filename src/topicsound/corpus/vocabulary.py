"""Vocabulary pruning, and the encoding of a corpus's texts as indices into the pruned vocabulary."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.corpus import ingestion_report
from topicsound.corpus.tokens import compact_tokens
from topicsound.text.fitting import fit_pipeline
from topicsound.text.pipeline import Pipeline, get_surface_forms
from topicsound.text.ragged import compress, count_codes, filter_offsets, gather, sum_segments
from topicsound.text.words import WORD_PATTERN, WordSequences, encode_strings

_DEFAULT_MIN_WORDS = 5
_MEDIAN_TO_MIN_WORDS_RATIO = 4
_ROUNDING_TOLERANCE = 1e-9

# The filters that a term passes in order, by the drop reason of a text that has no term that gets further.
_FILTER_DROP_REASONS = (
    ingestion_report.ONLY_STOP_WORDS,
    ingestion_report.ONLY_SHORT_WORDS,
    ingestion_report.ONLY_COMMON_WORDS,
    ingestion_report.ONLY_RARE_WORDS,
)
_FILTER_COUNT = len(_FILTER_DROP_REASONS)


class EncodedCorpus(NamedTuple):
    """Texts as indices into `vocabulary`. Dropped texts are empty."""

    tokens: NDArray[np.int32]
    offsets: NDArray[np.int64]
    vocabulary: list[str]
    drop_reasons: NDArray[np.object_]
    """For each text, the reason why too few of its terms remain, or None if it is kept."""
    pipeline: Pipeline
    """The fitted pipeline."""


def encode_corpus(words: WordSequences, n_documents: int, pipeline: Pipeline, min_words: int | None) -> EncodedCorpus:
    """Fit the pipeline, prune the terms, and encode the texts with a sorted vocabulary.

    `n_documents` of the texts are training documents. The other texts must be empty.
    """
    pipeline, terms = fit_pipeline(pipeline, words)
    vocabulary, sorted_codes = encode_strings(pl.Series(get_surface_forms(pipeline, terms), dtype=pl.String))
    boundary_code = len(vocabulary)
    codes = gather(np.append(sorted_codes, boundary_code).astype(np.int32), terms.codes)

    filters_passed = _count_filters_passed(codes, terms.offsets, vocabulary, n_documents, pipeline)
    # Element (d, i) is the number of tokens of text d that pass exactly i filters.
    token_counts = sum_segments(codes, terms.offsets, np.eye(_FILTER_COUNT + 1, dtype=np.int32)[filters_passed])
    drop_reasons = _find_filter_drop_reasons(token_counts, words)

    # A text's length is its number of terms before pruning, or 0 if no term remains after pruning.
    lengths = token_counts[:, 1:].sum(axis=1) * (token_counts[:, -1] > 0)
    if min_words is None:
        min_words = _compute_default_min_words(lengths)
    drop_reasons[(lengths > 0) & (lengths < min_words)] = ingestion_report.TOO_SHORT

    is_kept = gather(filters_passed == _FILTER_COUNT, codes) & np.repeat(lengths >= min_words, np.diff(terms.offsets))
    tokens, is_used = compact_tokens(compress(codes, is_kept), len(vocabulary))
    return EncodedCorpus(
        tokens=tokens,
        offsets=filter_offsets(is_kept, terms.offsets),
        vocabulary=vocabulary.filter(is_used).to_list(),
        drop_reasons=drop_reasons,
        pipeline=replace(pipeline, min_words=min_words),
    )


def _count_filters_passed(
    codes: NDArray[np.int32], offsets: NDArray[np.int64], vocabulary: pl.Series, n_documents: int, pipeline: Pipeline
) -> NDArray[np.int64]:
    """Count the filters that each code passes before one rejects it. The code after the last term is the boundary."""
    term_counts, document_frequencies = count_codes(codes, offsets, len(vocabulary) + 1)
    is_boundary = np.arange(len(vocabulary) + 1) == len(vocabulary)
    is_short = np.append(vocabulary.str.len_chars().to_numpy() < pipeline.min_letters, False)
    is_common = document_frequencies > pipeline.max_share * n_documents + _ROUNDING_TOLERANCE
    is_rare = (document_frequencies < pipeline.min_docs) | (term_counts < pipeline.min_count) | (term_counts == 0)
    return np.select([is_boundary, is_short, is_common, is_rare], range(_FILTER_COUNT), _FILTER_COUNT)


def _find_filter_drop_reasons(token_counts: NDArray[np.int32], words: WordSequences) -> NDArray[np.object_]:
    """Find the filter that rejects the last remaining tokens of each text, or None if some token passes them all."""
    max_filters_passed = ((token_counts > 0) * np.arange(_FILTER_COUNT + 1)).max(axis=1, initial=0)
    drop_reasons = np.array([*_FILTER_DROP_REASONS, None], object)[max_filters_passed]
    is_word = words.match_pattern(WORD_PATTERN).astype(np.int32)
    word_counts = sum_segments(words.codes, words.offsets, is_word[:, None])[:, 0]
    drop_reasons[word_counts == 0] = ingestion_report.NO_WORDS
    return drop_reasons


def _compute_default_min_words(lengths: NDArray[np.int64]) -> int:
    """Compute the default `min_words`, which is lower for corpora of short texts such as titles or tweets."""
    if not lengths.any():
        return 1
    return int(np.clip(np.median(lengths[lengths > 0]) // _MEDIAN_TO_MIN_WORDS_RATIO, 1, _DEFAULT_MIN_WORDS))
