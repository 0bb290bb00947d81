"""The score of each candidate phrase for the topics that a label must cover."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from topicsound.analysis.labels.english import VAGUE_NOUNS
from topicsound.analysis.labels.phrases import Phrases
from topicsound.analysis.labels.words import lemmatize_terms
from topicsound.models.fit import Fit
from topicsound.text.ragged import compute_offsets
from topicsound.text.words import encode_strings

# A score is a product of powers of the quantities that `PhraseScorer` describes.
_WORD_EXCLUSIVITY_EXPONENT = 0.5
_LEMMA_WEIGHT_EXPONENT = 0.6
_RAREST_LEMMA_EXPONENT = 0.15
_FREQUENCY_EXPONENT = 0.45
_THEME_FREQUENCY_EXPONENT = 0.1
_PRECISION_EXPONENT = 0.5
_RIVALRY_EXPONENT = 0.6

_MIN_RELATIVE_LEMMA_WEIGHT = 0.003
_PRECISION_PRIOR = 2  # documents
_MULTIWORD_FACTOR = 1.5
_VAGUE_LEMMA_FACTOR = 0.25
_VAGUE_PHRASE_FACTOR = 0.1
_MIN_DIVISOR = 1e-300


class PhraseScorer:
    """Scores phrases by their words and by their documents.

    Words: the sum of the topic's weights of the phrase's lemmas, which is reduced if any of them is rare in the topic.
    Documents: the topic's proportions, summed over the documents with the phrase (frequency); that sum as a fraction
    of all topics' (precision); and relative to the highest sum of any topic (rivalry).
    """

    def __init__(self, fit: Fit, phrases: Phrases) -> None:
        self._fit = fit
        term_lemmas = lemmatize_terms(pl.Series(fit.corpus.vocabulary, dtype=pl.String), fit.corpus.pipeline)
        lemmas, incidences = _build_incidence_matrix(pl.concat([term_lemmas, phrases.lemmas]))
        term_lemma, self._phrase_lemma = incidences[: len(term_lemmas)], incidences[len(term_lemmas) :]
        term_weights = 1 / term_lemma.sum(axis=1)
        term_weights[list(fit.training_corpus.word_filter.removed)] = 0
        self._lemma_term = (sparse.diags_array(term_weights) @ term_lemma).T.tocsr()
        self._is_vague = lemmas.is_in(list(VAGUE_NOUNS)).to_numpy()
        self._is_neutral = self._is_vague | (self._lemma_term.sum(axis=1) == 0)
        self._word_probabilities = (fit.topic_shares @ fit.topic_word).clip(_MIN_DIVISOR)

        self._frequencies = np.asfortranarray(phrases.phrase_doc @ fit.doc_topic)
        self._total_frequencies = self._frequencies.sum(axis=1) + _PRECISION_PRIOR
        self._max_frequencies = self._frequencies.max(axis=1).clip(_MIN_DIVISOR)
        word_factors = np.where(phrases.lemmas.is_in(list(VAGUE_NOUNS)), _VAGUE_PHRASE_FACTOR, 1)
        self._phrase_factors = np.where(phrases.lemmas.str.contains(" "), _MULTIWORD_FACTOR, word_factors)

    def score_phrases(self, topics: Sequence[int], *, is_theme: bool) -> NDArray[np.float64]:
        """Score the phrases for the union of `topics`, with shape (phrases, topics). Each topic's best scores 1."""
        frequencies = self._frequencies[:, topics]
        union_frequencies = frequencies.sum(axis=1)
        factors = (
            self._phrase_factors
            * union_frequencies ** (_THEME_FREQUENCY_EXPONENT if is_theme else 0)
            * (union_frequencies / self._total_frequencies) ** _PRECISION_EXPONENT
            * (union_frequencies / self._max_frequencies).clip(0, 1) ** _RIVALRY_EXPONENT
        )
        scores = self._score_words(topics) * frequencies**_FREQUENCY_EXPONENT * factors[:, None]
        return scores / scores.max(axis=0, initial=_MIN_DIVISOR)

    def _score_words(self, topics: Sequence[int]) -> NDArray[np.float64]:
        topic_word = self._fit.topic_word[topics]
        exclusivities = self._fit.topic_shares[topics] @ topic_word / self._word_probabilities
        weights = self._lemma_term @ (topic_word * exclusivities**_WORD_EXCLUSIVITY_EXPONENT).T
        relative_weights = (weights / weights.max(axis=0, initial=_MIN_DIVISOR)).clip(_MIN_RELATIVE_LEMMA_WEIGHT)
        relative_weights[self._is_neutral] = 1
        min_weights = np.minimum.reduceat(relative_weights[self._phrase_lemma.indices], self._phrase_lemma.indptr[:-1])
        weights[self._is_vague] *= _VAGUE_LEMMA_FACTOR
        return (self._phrase_lemma @ weights**_LEMMA_WEIGHT_EXPONENT) * min_weights**_RAREST_LEMMA_EXPONENT


def _build_incidence_matrix(lemma_strings: pl.Series) -> tuple[pl.Series, sparse.csr_array]:
    """Return the unique lemmas, and the matrix of shape (strings, lemmas) that marks those of each string."""
    lemma_lists = lemma_strings.str.split(" ").list.unique(maintain_order=True)
    lemmas, codes = encode_strings(lemma_lists.explode())
    offsets = compute_offsets(lemma_lists.list.len())
    return lemmas, sparse.csr_array((np.ones(len(codes)), codes, offsets), shape=(len(lemma_strings), len(lemmas)))
