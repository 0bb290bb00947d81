"""The words of a model's features, and the corpus's counts of those words."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
lazy from scipy.stats import rankdata

from topicsound.corpus.arguments import validate_collection
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.tokens import find_word_indices, remap_columns
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.importers.records import ExternalRun

_MIN_TOKEN_COVERAGE = 0.8  # the fraction of the corpus's tokens that are in the model's vocabulary
_MIN_FREQUENCY_CORRELATION = 0.3
_MIN_CORRELATED_WORD_COUNT = 50  # with fewer words, a random order often reaches that correlation


def list_words(vocabulary: Any) -> list[str]:
    """List the words of a list, a vectoriser, or a mapping between words and indices, in column order."""
    if hasattr(vocabulary, "get_feature_names_out"):
        try:
            return list(vocabulary.get_feature_names_out())
        except AttributeError:  # the base class of scikit-learn's NotFittedError
            message = Message("{param:vocabulary} is not fitted. Pass the vectoriser that produced the training data.")
            raise InputError(message, parameter="vocabulary") from None
    if isinstance(vocabulary, set | frozenset):
        message = Message("{param:vocabulary} is a set, which has no order. Pass the words in column order.")
        raise InputError(message, parameter="vocabulary")
    if not isinstance(vocabulary, Mapping):
        return list(validate_collection("vocabulary", vocabulary, "a list of words, or a vectoriser"))
    indices = range(len(vocabulary))
    if set(vocabulary) == set(indices):
        return [vocabulary[index] for index in indices]
    word_by_index = {index: word for word, index in vocabulary.items() if isinstance(index, Integral)}
    if set(word_by_index) != set(indices):
        message = Message("{param:vocabulary} is a dict without the indices 0, 1, and so on. Pass a list of words.")
        raise InputError(message, parameter="vocabulary")
    return [word for _, word in sorted(word_by_index.items())]


def resolve_words(vocabulary: Any, feature_count: int, corpus: Corpus) -> list[str]:
    """List the words of a model that stores none. The default is the corpus's vocabulary, if it has the same size."""
    if vocabulary is None:
        if feature_count == corpus.n_words:
            return corpus.vocabulary
        message = Message(
            "{param:vocabulary} is required, because the model has {feature_count:,} features without words, and the "
            "study has {word_count:,} words. Pass the dictionary or the vectoriser that produced its training data.",
            feature_count=feature_count,
            word_count=corpus.n_words,
        )
        raise InputError(message, parameter="vocabulary")
    words = list_words(vocabulary)
    if len(words) != feature_count:
        message = Message(
            "{param:vocabulary} has {word_count:,} words, but the model has {feature_count:,} features. Pass the "
            "dictionary or the vectoriser that produced its training data.",
            word_count=len(words),
            feature_count=feature_count,
        )
        raise InputError(message, parameter="vocabulary")
    return words


def validate_token_coverage(corpus: Corpus, words: Sequence[str]) -> None:
    """Check that the corpus's tokens can replace the training data of a model whose features are `words`."""
    is_covered = find_word_indices(words, corpus.vocabulary) >= 0
    token_coverage = float(is_covered[corpus.tokens].mean())
    if token_coverage < _MIN_TOKEN_COVERAGE:
        message = Message(
            "The model's vocabulary covers only {token_coverage:.0%} of the study's tokens, so it was trained on other "
            "tokens. Pass its training data as {param:documents}, with {param:ids}.",
            token_coverage=token_coverage,
        )
        raise InputError(message, parameter="documents")


def build_count_matrix(corpus: Corpus, words: Sequence[str]) -> sparse.csr_array:
    """Build the corpus's word counts with one column for each of a model's `words`."""
    validate_token_coverage(corpus, words)
    return remap_columns(corpus.build_count_matrix(), find_word_indices(words, corpus.vocabulary), len(words))


def validate_word_order(run: ExternalRun, corpus: Corpus) -> None:
    """Reject a run whose vocabulary is in another order than its columns, by the rank correlation of word frequencies.

    The likelihood cannot detect that fault if the proportions were inferred with the same vocabulary.
    """
    word_indices = find_word_indices(corpus.vocabulary, run.vocabulary or ())
    is_shared = word_indices >= 0
    corpus_frequencies = np.bincount(corpus.tokens, minlength=corpus.n_words)[word_indices[is_shared]]
    if len(corpus_frequencies) < _MIN_CORRELATED_WORD_COUNT or not np.ptp(corpus_frequencies):
        return
    topic_word = run.topic_word / run.topic_word.sum(axis=1, keepdims=True).clip(np.finfo(np.float32).tiny)
    model_frequencies = (run.doc_topic.mean(axis=0) @ topic_word)[is_shared]
    correlation = float(np.corrcoef(rankdata(model_frequencies), rankdata(corpus_frequencies))[0, 1])
    if correlation < _MIN_FREQUENCY_CORRELATION:
        message = Message(
            "The word frequencies of {source} do not match the study's (rank correlation {correlation:.2f}), so its "
            "columns are in another order than the vocabulary. Pass the dictionary or the vectoriser that produced "
            "its training data as {param:vocabulary}, or pass {param:documents} and {param:ids} too.",
            source=run.source,
            correlation=correlation,
        )
        raise InputError(message, parameter="vocabulary")
