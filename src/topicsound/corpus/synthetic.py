"""Corpora sampled from the generative model of LDA, with their true parameters."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.corpus.corpus import MAX_TOKENS, Corpus
from topicsound.corpus.ingestion_report import IngestionReport
from topicsound.corpus.tokens import compact_tokens
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.options import MAX_SEED
from topicsound.text.ragged import compute_offsets, concatenate_ranges
from topicsound.validation import to_tuple, validate_integer, validate_real

_MAX_TOPICS = 10_000
_MAX_WORDS = 10**7
_MIN_PRIOR = 1e-4
_MAX_PRIOR = 1e6


@dataclass(frozen=True)
class SyntheticCorpus:
    """A sampled corpus and its true parameters.

    Attributes
    ----------
    corpus
        The documents. The metadata column ``true_theta`` equals `doc_topic`, and can be a study's reference.
    doc_topic
        The true topic proportions, of shape (n_documents, n_topics).
    topic_word
        The true word distributions, of shape (n_topics, corpus.n_words). Words that were never sampled are omitted
        from it and from the vocabulary, and its rows are renormalised.
    """

    corpus: Corpus
    doc_topic: NDArray[np.float64]
    topic_word: NDArray[np.float64]


def synthetic_corpus(
    n_documents: int = 100_000,
    *,
    n_topics: int = 50,
    n_words: int = 10_000,
    alpha_per_topic: float = 0.1,
    beta: float = 0.01,
    lengths: int | tuple[int, int] = (150, 250),
    seed: int = 0,
) -> SyntheticCorpus:
    """Sample a corpus from LDA. The defaults are those of Vázquez et al. (2022).

    Parameters
    ----------
    n_documents, n_topics
        The numbers of documents and of topics.
    n_words
        The vocabulary size before unused words are removed. The paper's text states 50,000, but its table of corpora
        reports 9,826 words in use, which is consistent with 10,000.
    alpha_per_topic, beta
        The parameters of the symmetric Dirichlet priors on topic proportions and on word distributions.
    lengths
        The minimum and the maximum number of tokens in a document, or one number for both. Lengths are uniform in
        this inclusive range.
    seed
        The seed of the random number generator.

    Returns
    -------
    SyntheticCorpus
        The ``corpus``, with its true ``doc_topic`` and ``topic_word``.

    Raises
    ------
    InputError
        If an argument is out of range, or if the corpus could exceed 2**31 - 1 tokens.
    """
    bounds = list(to_tuple(lengths) or ())
    if len(bounds) not in (1, 2):
        message = Message("{param:lengths} is {value}; expected a minimum and a maximum.", value=f"{lengths!r:.80}")
        raise InputError(message, parameter="lengths")
    min_length = validate_integer("lengths", bounds[0], 1, MAX_TOKENS)
    max_length = validate_integer("lengths", bounds[-1], min_length, MAX_TOKENS)
    seed = validate_integer("seed", seed, 0, MAX_SEED)
    n_documents = validate_integer("n_documents", n_documents, 1, MAX_TOKENS // max_length)
    n_topics = validate_integer("n_topics", n_topics, 1, _MAX_TOPICS)
    alpha_per_topic = validate_real("alpha_per_topic", alpha_per_topic, _MIN_PRIOR, _MAX_PRIOR)
    n_words = validate_integer("n_words", n_words, 2, _MAX_WORDS)
    beta = validate_real("beta", beta, _MIN_PRIOR, _MAX_PRIOR)

    rng = np.random.default_rng(seed)
    doc_topic = rng.dirichlet(np.full(n_topics, alpha_per_topic), n_documents)
    topic_word = rng.dirichlet(np.full(n_words, beta), n_topics)
    tokens, offsets = draw_tokens(doc_topic, topic_word, rng.integers(min_length, max_length + 1, n_documents), rng)
    tokens, is_used = compact_tokens(tokens, n_words)

    digit_count = len(str(n_words - 1))
    ids = [str(index) for index in range(n_documents)]
    corpus = Corpus(
        tokens=tokens,
        offsets=offsets,
        vocabulary=[f"w{word_index:0{digit_count}}" for word_index in np.flatnonzero(is_used)],
        ids=ids,
        titles=[f"Document {document_id}" for document_id in ids],
        account=IngestionReport.create_without_drops(n_documents),
        metadata=pl.DataFrame({"true_theta": doc_topic}),
    )
    topic_word = topic_word[:, is_used]
    return SyntheticCorpus(corpus, doc_topic, topic_word / topic_word.sum(axis=1, keepdims=True))


def draw_tokens(
    doc_topic: NDArray[np.float64],
    topic_word: NDArray[np.float64],
    lengths: NDArray[np.int64],
    rng: np.random.Generator,
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Sample a topic and then a word for each token of documents with these lengths. Return the tokens and offsets."""
    offsets = compute_offsets(lengths)
    doc_topic_counts = rng.multinomial(lengths, doc_topic)
    tokens = np.empty(offsets[-1], np.int32)
    next_positions = offsets[:-1].copy()
    for token_counts, word_probabilities in zip(doc_topic_counts.T, topic_word, strict=True):
        positions = concatenate_ranges(next_positions, token_counts)
        tokens[positions] = rng.choice(len(word_probabilities), len(positions), p=word_probabilities)
        next_positions += token_counts
    for document in np.split(tokens, offsets[1:-1]):
        rng.shuffle(document)
    return tokens, offsets
