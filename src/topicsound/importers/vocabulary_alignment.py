"""Alignment of an external run's word weights with a corpus's vocabulary, by spelling or lemma."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.frames import normalize_column_name
from topicsound.corpus.new_documents import encode_texts
from topicsound.corpus.tokens import find_word_indices, remap_columns
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.importers.records import ExternalRun
from topicsound.models.base import normalize_rows

# Bounds on the matched mass: the topics' probability on in-vocabulary words, weighted by mean topic proportion.
_MIN_MATCHED_MASS = 0.25
_MATCHED_MASS_WARNING_THRESHOLD = 0.99
_PSEUDOCOUNT = 1e-30  # makes a topic without in-vocabulary words uniform


class AlignedTopics(NamedTuple):
    topic_word: NDArray[np.float64]
    """One normalised row per topic, and one column per word of the corpus."""
    warnings: list[Diagnostic]


def align_vocabulary(run: ExternalRun, doc_topic: NDArray[np.float64], corpus: Corpus) -> AlignedTopics:
    """Map the validated ``run.topic_word`` to the corpus's vocabulary. `doc_topic` has the aligned proportions."""
    source = run.topic_word_source or run.source
    external_weights = run.topic_word
    external_words = [str(word) for word in run.vocabulary or ()]
    expected_shape = (doc_topic.shape[1], len(external_words))
    if external_weights.shape != expected_shape:
        raise InputError(
            f"The word weights of {source} have shape {external_weights.shape}; expected {expected_shape}. "
            "Supply one row per topic and one column per word, from the same run."
        )
    weights = remap_columns(external_weights, _match_words(external_words, corpus), corpus.n_words)
    matched_mass_by_topic = weights.sum(axis=1) / external_weights.sum(axis=1).clip(1e-300)
    matched_mass = float(matched_mass_by_topic @ doc_topic.mean(axis=0))
    if matched_mass < _MIN_MATCHED_MASS:
        message = Message(
            "Only {matched_mass:.0%} of the topics' probability mass in {source} is on words in the study's "
            "vocabulary; the minimum is {min_matched_mass:.0%}. Train on the file that {command:export} writes with "
            "{param:only='corpus'}, or import the topic proportions without the word weights.",
            matched_mass=matched_mass,
            source=source,
            min_matched_mass=_MIN_MATCHED_MASS,
        )
        raise InputError(message)
    warnings = []
    if matched_mass < _MATCHED_MASS_WARNING_THRESHOLD:
        warnings.append(
            Diagnostic(
                "import_words_unmatched",
                "{unmatched_mass:.0%} of the topics' probability mass in {source} is on words outside the study's "
                "vocabulary. Those words were dropped.",
                unmatched_mass=1 - matched_mass,
                source=source,
            )
        )
    return AlignedTopics(normalize_rows(np.ascontiguousarray(weights), _PSEUDOCOUNT), warnings)


def _match_words(words: list[str], corpus: Corpus) -> NDArray[np.int32]:
    """Find each word's index in the corpus's vocabulary, or -1.

    A word without an exact match is passed through the corpus's pipeline, so "graves" matches the lemma "grave".
    """
    word_indices = find_word_indices(corpus.vocabulary, words)
    unmatched_indices = np.flatnonzero(word_indices < 0)
    if len(unmatched_indices):
        encoded = encode_texts(corpus, pl.Series([words[index] for index in unmatched_indices]))
        is_single_term = (np.diff(encoded.offsets) == 1) & (encoded.n_terms == 1)
        word_indices[unmatched_indices[is_single_term]] = encoded.tokens[encoded.offsets[:-1][is_single_term]]
        word_indices = np.where(word_indices < 0, _match_normalized_words(words, corpus), word_indices)
    return word_indices


def _match_normalized_words(words: list[str], corpus: Corpus) -> NDArray[np.int32]:
    """Match words regardless of letter case, Unicode form and apostrophe style, which spreadsheets can change."""

    def normalize_word(word: str) -> str:
        return normalize_column_name(word).replace("’", "'")

    return find_word_indices(list(map(normalize_word, corpus.vocabulary)), map(normalize_word, words))
