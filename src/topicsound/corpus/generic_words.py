"""Generic words: those whose documents have nothing else in common, such as "propose" and "embodiment"."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound._internal.norms import normalize_l2
from topicsound.corpus.corpus import Corpus, validate_corpus
from topicsound.corpus.lsa import compute_latent_space
from topicsound.corpus.word_filter import WordFilter, WordSpecificity

_SPECIFICITY_KEY = "word_specificity"
_TRAINING_CORPUS_KEY = "without_generic_words"
_DIMENSION = 60
_MIN_DOCUMENTS = 200  # With fewer, the latent space does not separate subjects from phrasing.
_MAX_RELATIVE_SPECIFICITY = 1 / 3.5  # of the upper quartile over tokens, which is the scale of the subjects' words
_MIN_EVIDENCE_FRACTION = 0.08  # of the tokens
_MIN_FREQUENT_DOCUMENT_FRACTION = 0.3
# A word is evidence of phrasing if its specificity is below this fraction of the threshold.
_EVIDENCE_RATIO = 0.75
_FREQUENT_EVIDENCE_RATIO = 0.2


def get_word_specificity(corpus: Corpus) -> WordSpecificity:
    """Get the corpus's word specificities, which are computed once and do not depend on the order of its documents."""
    return corpus.cache.get_or_compute(
        _SPECIFICITY_KEY, lambda: corpus.word_filter.specificity or _compute_word_specificity(corpus)
    )


def get_ignored_generic_words(corpus: Corpus) -> NDArray[np.int64]:
    """Get the indices of the generic words that the corpus's filter does not keep."""
    if corpus.word_filter.keeps_generic_words:
        return np.empty(0, np.int64)
    return np.setdiff1d(np.flatnonzero(get_word_specificity(corpus).is_generic), corpus.word_filter.kept)


def remove_generic_words(corpus: Corpus) -> Corpus:
    """Get the corpus without the tokens of its ignored generic words. Its filter lists those as removed."""
    if not len(words := get_ignored_generic_words(corpus)):
        return corpus

    def remove_words() -> Corpus:
        word_filter = WordFilter(
            tuple(sorted({*corpus.word_filter.removed, *words.tolist()})), keeps_generic_words=True
        )
        return replace(corpus.filter_tokens(~np.isin(corpus.tokens, words)), word_filter=word_filter)

    return corpus.cache.get_or_compute(_TRAINING_CORPUS_KEY, remove_words)


def list_generic_words(corpus: Corpus) -> pl.DataFrame:
    """List a corpus's generic words, most frequent first.

    Parameters
    ----------
    corpus
        The documents, such as ``study.corpus``.

    Returns
    -------
    polars.DataFrame
        Each ``word``, with its ``specificity``, its number of ``tokens``, and whether the corpus's filter has
        ``kept`` it in the models.
    """
    specificity = get_word_specificity(validate_corpus(corpus))
    words = np.flatnonzero(specificity.is_generic)
    table = {
        "word": pl.Series([corpus.vocabulary[word] for word in words], dtype=pl.String),
        "specificity": specificity.scores[words],
        "tokens": np.bincount(corpus.tokens, minlength=corpus.n_words)[words],
        "kept": ~np.isin(words, get_ignored_generic_words(corpus)),
    }
    return pl.DataFrame(table).sort("tokens", descending=True, maintain_order=True)


def _compute_word_specificity(corpus: Corpus) -> WordSpecificity:
    no_words = np.zeros(corpus.n_words, bool)
    if np.count_nonzero(corpus.lengths) < _MIN_DOCUMENTS:
        return WordSpecificity(np.zeros(corpus.n_words), no_words)
    space = compute_latent_space(corpus, _DIMENSION)
    counts = space.counts.astype(np.float64)
    lengths = counts.sum(axis=1)
    vectors = normalize_l2(space.doc_word @ space.word_directions)
    vectors = normalize_l2(vectors - np.average(vectors, axis=0, weights=lengths))

    # The squared norm of a sum of unit vectors, one for each token, is the sum of the cosines of all ordered pairs.
    token_counts = counts.sum(axis=0)
    same_document_pairs = counts.power(2).sum(axis=0)
    pair_counts = np.maximum(token_counts**2 - same_document_pairs, 1)
    scores = (np.square(counts.T @ vectors).sum(axis=1) - same_document_pairs) / pair_counts

    upper_quartile = np.quantile(scores, 0.75, weights=token_counts, method="inverted_cdf")
    threshold = _MAX_RELATIVE_SPECIFICITY * max(upper_quartile, 0)
    # The variance of a U-statistic whose mean is `threshold`. It keeps a rare word from being generic by chance.
    sample_sizes = np.maximum(token_counts**2 / np.maximum(same_document_pairs, 1), 1)
    variances = 2 / np.maximum(sample_sizes * (sample_sizes - 1), 1) + 4 * threshold / sample_sizes
    upper_bounds = scores + np.sqrt(variances / vectors.shape[1])

    # In any corpus, some of the most frequent words have a low score because many subjects use them. Phrasing shows
    # in less frequent words too, or in scores of almost zero.
    is_frequent = space.document_frequencies > _MIN_FREQUENT_DOCUMENT_FRACTION * len(corpus)
    is_evidence = upper_bounds < threshold * np.where(is_frequent, _FREQUENT_EVIDENCE_RATIO, _EVIDENCE_RATIO)
    if token_counts[is_evidence].sum() < _MIN_EVIDENCE_FRACTION * corpus.n_tokens:
        return WordSpecificity(scores, no_words)
    return WordSpecificity(scores, (upper_bounds < threshold) & (token_counts > 0))
