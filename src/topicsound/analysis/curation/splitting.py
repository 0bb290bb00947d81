"""The division of a topic, by a topic model of the tokens that belong to it."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from topicsound.corpus.word_filter import WordFilter
from topicsound.errors import InputError
from topicsound.evaluation.consensus import build_consensus
from topicsound.models.base import Arrays
from topicsound.models.fit import Fit
from topicsound.models.lda import LDA
from topicsound.models.topic_mapping import SPLIT_ALPHA_SUM, find_topic_tokens

_RUN_COUNT = 4
_ITERATIONS = 300
_MIN_DOCUMENT_TOKENS = 3
_MIN_DOCUMENTS_PER_PART = 2
_MAX_TOKENS = 300_000


def fit_topic_split(fit: Fit, column: int, part_count: int) -> Arrays:
    """Fit the parts of one topic. The arrays are the fields of a `TopicSplit`, and each part's "support"."""
    corpus = fit.training_corpus
    word_odds = _compute_word_odds(fit, column)
    mask = find_topic_tokens(fit.doc_topic[:, column], word_odds, corpus.tokens, corpus.offsets)
    topic_corpus = replace(corpus.filter_tokens(mask), word_filter=WordFilter(keeps_generic_words=True))
    rows = np.flatnonzero(topic_corpus.lengths >= min(_MIN_DOCUMENT_TOKENS, np.median(corpus.lengths) // 2 or 1))
    if len(rows) < _MIN_DOCUMENTS_PER_PART * part_count:
        raise InputError(
            f"Topic {fit.topic_numbers[column]} has {len(rows)} documents, which is too few for {part_count} parts. "
            "Merge or drop it instead."
        )
    rows = rows[np.argsort(topic_corpus.content_keys[rows], kind="stable")]
    rows = rows[: np.searchsorted(np.cumsum(topic_corpus.lengths[rows]), _MAX_TOKENS) + 1]
    model = LDA(part_count, alpha_sum=SPLIT_ALPHA_SUM, iterations=_ITERATIONS)
    parts = build_consensus(model.fit_many(topic_corpus.select(rows), _RUN_COUNT))
    sizes = parts.topic_shares.clip(1e-6)
    return {
        "word_odds": word_odds,
        "topic_word": parts.topic_word,
        "sizes": sizes / sizes.sum(),
        "support": parts.arrays["match_scores"].mean(axis=0),
    }


def _compute_word_odds(fit: Fit, column: int) -> NDArray[np.float64]:
    other_sizes = fit.topic_shares.copy()
    other_sizes[column] = 0
    word_odds = fit.topic_word[column] * other_sizes.sum() / (other_sizes @ fit.topic_word).clip(1e-100)
    word_odds[list(fit.training_corpus.word_filter.removed)] = 0
    return word_odds
