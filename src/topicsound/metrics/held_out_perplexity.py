"""The perplexity of a topic model on held-out tokens."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from topicsound.corpus.corpus import Corpus
from topicsound.errors import InputError, UndefinedScoreError
from topicsound.metrics.inputs import convert_to_matrix, validate_distributions
from topicsound.metrics.row_products import compute_row_dot_products, pad_rows


def perplexity(doc_topic: ArrayLike, topic_word: ArrayLike, held_out: Any) -> float:
    """Compute the exponential of the negative mean log-probability of the held-out tokens.

    Parameters
    ----------
    doc_topic
        Shape (documents, topics), with rows that sum to 1.
    topic_word
        Shape (topics, words), with rows that sum to 1.
    held_out
        A `Corpus` in the model's vocabulary, or a count matrix of shape (documents, words). Its tokens must not
        have been used to estimate `doc_topic` or `topic_word`.

    Returns
    -------
    float
        The perplexity. Lower is better.

    Raises
    ------
    InputError
        If the rows are not probability distributions, or the shapes are inconsistent.
    UndefinedScoreError
        If there are no held-out tokens, or one has probability 0.
    """
    doc_topic = validate_distributions("doc_topic", doc_topic)
    topic_word = validate_distributions("topic_word", topic_word)
    if isinstance(held_out, Corpus):
        held_out = held_out.build_count_matrix()
    counts = sparse.coo_array(convert_to_matrix("held_out", held_out), copy=True)
    counts.eliminate_zeros()
    if (len(doc_topic), topic_word.shape[1]) != counts.shape or doc_topic.shape[1] != len(topic_word):
        raise InputError(
            f"doc_topic, topic_word and held_out have shapes {doc_topic.shape}, {topic_word.shape} and "
            f"{counts.shape}; expected (documents, topics), (topics, words) and (documents, words)."
        )
    if not counts.nnz:
        raise UndefinedScoreError("Perplexity is undefined because there are no held-out tokens.")
    probabilities = compute_token_probabilities(doc_topic, topic_word, counts.row, counts.col)
    if not probabilities.all():
        raise UndefinedScoreError("A held-out token has probability 0, so perplexity is infinite. Smooth topic_word.")
    return math.exp(-(counts.data * np.log(probabilities)).sum() / counts.data.sum())


def compute_token_probabilities(
    doc_topic: NDArray[np.float64], topic_word: NDArray[np.float64], documents: NDArray[Any], words: NDArray[Any]
) -> NDArray[np.float64]:
    """Compute the probability of ``words[i]`` in ``documents[i]``, for each i."""
    return compute_row_dot_products(
        pad_rows(doc_topic), pad_rows(topic_word.T), documents.astype(np.int32), words.astype(np.int32)
    )
