"""The domain check, which tests whether a new document has the subject words of a corpus.

A likelihood cannot do this, because the phrasing that all fields share is as probable as any subject word. Instead,
each word has a weight, which is high if the corpus uses the word often, at the start of documents, and repeatedly
within a document. A document's score is the mean weight of its terms.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.new_documents import EncodedDocuments
from topicsound.corpus.tokens import find_word_indices
from topicsound.text.pipeline import tokenize_texts
from topicsound.text.ragged import compute_offsets, concatenate_ranges, count_codes, filter_offsets

FALSE_POSITIVE_RATE = 0.03
"""The fraction of a corpus's own unseen documents that the calibration lets fail the check."""

_CACHE_KEY = "domain_check"
_MIN_DOCUMENTS = 50  # fewer cannot estimate the quantile
_MAX_SAMPLE_DOCUMENTS = 2000
_MAX_SAMPLE_TOKENS = 1_000_000
_FOLD_COUNT = 20
_PREFIX_LENGTHS = 2 ** np.arange(2, 32)

# The constants of the weights. benchmarks/domain.py states the corpora on which they were chosen.
_LEADING_TOKENS = 8  # about the length of a title
_FREQUENCY_SCALE = 2e4
_LEADING_PRIOR_TOKENS = 10
_LEADING_EXPONENT = 1.5
_REPETITION_PRIOR_DOCUMENTS = 5
_REPETITION_EXPONENT = 2
_PHRASE_FACTOR = 4


class DomainScores(NamedTuple):
    scores: NDArray[np.float64]
    """Each document's score, as a multiple of the median score of the corpus's own documents."""
    is_in_domain: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class DomainCheck:
    """The weights of a corpus's words, and the lowest scores of its own documents.

    Attributes
    ----------
    word_weights
        Shape (words,). It is 0 for a word that the corpus's documents lack, as for an out-of-vocabulary term.
    lengths, thresholds
        Increasing numbers of terms, and the score that a document of each length needs.
    counts_unknown_terms
        Whether the mean includes the terms of weight 0. Only a corpus with raw texts knows how many its documents had.
    """

    word_weights: NDArray[np.float32]
    lengths: NDArray[np.float64]
    thresholds: NDArray[np.float64]
    counts_unknown_terms: bool

    def score_documents(self, documents: EncodedDocuments) -> DomainScores:
        """Score each document independently of the others."""
        weights = self.word_weights[documents.tokens]
        known_counts = np.diff(documents.offsets)
        totals = np.bincount(np.repeat(np.arange(len(known_counts)), known_counts), weights, len(known_counts))
        lengths = documents.n_terms
        if not self.counts_unknown_terms:
            lengths = np.diff(filter_offsets(weights > 0, documents.offsets))
        scores = totals / lengths.clip(1)
        thresholds = np.interp(np.log(lengths.clip(1)), np.log(self.lengths), self.thresholds)
        return DomainScores(scores, (scores >= thresholds) & (scores > 0))


def get_domain_check(corpus: Corpus) -> DomainCheck | None:
    """Get the corpus's domain check, which is calibrated on first use, or None if it has too few documents."""
    return corpus.cache.get_or_compute(_CACHE_KEY, lambda: _calibrate_domain_check(corpus))


def set_domain_check(corpus: Corpus, check: DomainCheck | None) -> None:
    corpus.cache[_CACHE_KEY] = check


def _calibrate_domain_check(corpus: Corpus) -> DomainCheck | None:
    """Score a sample of the documents by cross-validation, whole and truncated to each length."""
    order = np.argsort(corpus.content_keys, kind="stable")
    order = order[corpus.lengths[order] > 0]
    if len(order) < _MIN_DOCUMENTS:
        return None
    affordable_count = int(np.searchsorted(np.cumsum(corpus.lengths[order]), _MAX_SAMPLE_TOKENS))
    sample = order[: np.clip(affordable_count, 10 * _MIN_DOCUMENTS, _MAX_SAMPLE_DOCUMENTS)]
    unpruned = _encode_unpruned_documents(corpus, sample)
    tokens, offsets = unpruned or _select_tokens(corpus, sample)

    is_phrase = np.array(["_" in word for word in corpus.vocabulary])
    total_counts = _count_word_usage(corpus.tokens, corpus.offsets, corpus.n_words)
    min_docs = corpus.pipeline.min_docs if corpus.pipeline else 1
    token_weights = np.empty(len(tokens))
    for fold in np.array_split(np.arange(len(sample)), _FOLD_COUNT):
        counts = total_counts - _count_word_usage(*_select_tokens(corpus, sample[fold]), corpus.n_words)
        counts[:, counts[0] < min_docs] = 0  # without the fold, these words would have been pruned
        span = slice(offsets[fold[0]], offsets[fold[-1] + 1])
        token_weights[span] = np.append(_compute_word_weights(counts, is_phrase), 0)[tokens[span]]
    if unpruned is None:
        token_weights, offsets = token_weights[token_weights > 0], filter_offsets(token_weights > 0, offsets)

    scores_by_length = _score_prefixes(token_weights, offsets)
    if not scores_by_length or not (median_score := np.median(scores_by_length[max(scores_by_length)])):
        return None  # most documents share no word with the others
    thresholds = [np.quantile(scores, FALSE_POSITIVE_RATE, method="weibull") for scores in scores_by_length.values()]
    return DomainCheck(
        word_weights=(_compute_word_weights(total_counts, is_phrase) / median_score).astype(np.float32),
        lengths=np.array(list(scores_by_length)),
        thresholds=np.array(thresholds) / median_score,
        counts_unknown_terms=unpruned is not None,
    )


def _encode_unpruned_documents(
    corpus: Corpus, rows: NDArray[np.int64]
) -> tuple[NDArray[np.int32], NDArray[np.int64]] | None:
    """Encode the raw texts of `rows`, with -1 for each out-of-vocabulary term, or return None without the texts."""
    if not corpus.pipeline or (texts := corpus.texts.load_table([corpus.ids[row] for row in rows])) is None:
        return None
    terms = tokenize_texts(corpus.pipeline, texts["text"], texts["heading"])
    return find_word_indices(corpus.vocabulary, terms.vocabulary)[terms.codes], terms.offsets


def _select_tokens(corpus: Corpus, rows: NDArray[np.int64]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    lengths = corpus.offsets[rows + 1] - corpus.offsets[rows]
    return corpus.tokens[concatenate_ranges(corpus.offsets[rows], lengths)], compute_offsets(lengths)


def _count_word_usage(tokens: NDArray[np.int32], offsets: NDArray[np.int64], n_words: int) -> NDArray[np.int64]:
    """Count each word's documents, its tokens, and its tokens at the start of a document, with shape (3, words)."""
    token_counts, document_counts = count_codes(tokens, offsets, n_words)
    leading_tokens = tokens[concatenate_ranges(offsets[:-1], np.diff(offsets).clip(max=_LEADING_TOKENS))]
    return np.stack([document_counts, token_counts, np.bincount(leading_tokens, minlength=n_words)])


def _compute_word_weights(counts: NDArray[np.int64], is_phrase: NDArray[np.bool_]) -> NDArray[np.float64]:
    document_counts, token_counts, leading_counts = counts
    if not token_counts.any():
        return np.zeros(len(is_phrase))
    return (
        np.log1p(_FREQUENCY_SCALE * document_counts / document_counts.sum())
        * _estimate_relative_rates(leading_counts, token_counts, _LEADING_PRIOR_TOKENS) ** _LEADING_EXPONENT
        * _estimate_relative_rates(token_counts, document_counts, _REPETITION_PRIOR_DOCUMENTS) ** _REPETITION_EXPONENT
        * np.where(is_phrase, _PHRASE_FACTOR, 1)
    )


def _estimate_relative_rates(
    numerators: NDArray[np.int64], denominators: NDArray[np.int64], prior_count: int
) -> NDArray[np.float64]:
    """Divide each word's rate by that of all words, with shrinkage towards 1."""
    return (numerators * (denominators.sum() / numerators.sum()) + prior_count) / (denominators + prior_count)


def _score_prefixes(token_weights: NDArray[np.float64], offsets: NDArray[np.int64]) -> dict[float, NDArray[np.float64]]:
    """Score ever longer prefixes of the documents, up to the whole documents. The keys are their median lengths."""
    is_nonempty = np.diff(offsets) > 0
    starts, lengths = offsets[:-1][is_nonempty], np.diff(offsets)[is_nonempty]
    cumulative_weights = np.append(0, np.cumsum(token_weights))
    scores_by_length = {}
    for max_length in _PREFIX_LENGTHS if len(lengths) else ():
        prefix_lengths = lengths.clip(max=max_length)
        totals = cumulative_weights[starts + prefix_lengths] - cumulative_weights[starts]
        scores_by_length[float(np.median(prefix_lengths))] = totals / prefix_lengths
    return scores_by_length
