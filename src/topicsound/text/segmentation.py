"""Word segmentation of Chinese and Japanese, which are written without spaces."""

import re
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np
import polars as pl

from topicsound._internal.dependencies import import_optional_dependency
from topicsound.text.chunks import ChunkSequences
from topicsound.text.ragged import sum_segments

_CJK_CHARACTER = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
_CJK_RUN_PATTERN = re.compile(r"[\u3005\u3041-\u30ff\u3400-\u9fff]+")
_MIN_UNSPACED_BYTE_FRACTION = 0.4
_MIN_UNSPACED_TEXT_FRACTION = 0.4
_MIN_HIRAGANA_BYTE_FRACTION = 0.5
# Janome's tags for particles, auxiliaries, conjunctions, adnominals, dependent verbs, verb suffixes, dependent nouns
# and pronouns.
_JAPANESE_FUNCTION_TAGS = (
    "助詞",
    "助動詞",
    "接続詞",
    "連体詞",
    "動詞,非自立",
    "動詞,接尾",
    "名詞,非自立",
    "名詞,代名詞",
)


def detect_unspaced_language(chunks: ChunkSequences) -> str | None:
    """Return "zh" or "ja" if many texts are unsegmented text in that language, and otherwise None."""
    if not (is_unspaced := chunks.match_pattern(_CJK_CHARACTER + "{5}")).any():
        return None
    is_counted = np.column_stack(
        [
            chunks.match_pattern(""),
            is_unspaced,
            chunks.match_pattern(_CJK_CHARACTER),
            chunks.match_pattern(r"\p{Hiragana}"),
        ]
    )
    chunk_bytes = chunks.unique_chunks.str.len_bytes().to_numpy().astype(np.int64)
    total_bytes, unspaced_bytes, cjk_bytes, hiragana_bytes = sum_segments(
        chunks.codes, chunks.offsets, is_counted * chunk_bytes[:, None]
    ).T
    # Each text has one vote, so that one long text cannot determine the language of the corpus.
    is_unspaced_text = unspaced_bytes > _MIN_UNSPACED_BYTE_FRACTION * total_bytes
    if is_unspaced_text.sum() <= _MIN_UNSPACED_TEXT_FRACTION * np.count_nonzero(total_bytes):
        return None
    is_japanese = (hiragana_bytes > _MIN_HIRAGANA_BYTE_FRACTION * cjk_bytes)[is_unspaced_text]
    return "ja" if is_japanese.mean() > 0.5 else "zh"


def segment_texts(texts: pl.Series, language: str) -> pl.Series:
    """Insert spaces between the words of each run of CJK characters. `language` is "zh" or "ja"."""
    segment_run = _load_segmenter(language)
    segmented_texts = [_CJK_RUN_PATTERN.sub(lambda run: f" {' '.join(segment_run(run[0]))} ", text) for text in texts]
    return pl.Series(segmented_texts, dtype=pl.String)


@cache
def _load_segmenter(language: str) -> Callable[[str], Iterable[str]]:
    """Load a segmenter. The Japanese one returns base forms, and a comma in place of each function word."""
    if language == "zh":
        return import_optional_dependency("rjieba", "cjk", "Chinese text").cut
    tokenizer = import_optional_dependency("janome.tokenizer", "cjk", "Japanese text").Tokenizer()

    def segment_japanese(text: str) -> Iterable[str]:
        for token in tokenizer.tokenize(text):
            yield "," if token.part_of_speech.startswith(_JAPANESE_FUNCTION_TAGS) else token.base_form

    return segment_japanese
