"""Runs that are trained on a sample of the documents, and then infer the topic proportions of the others."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound._internal.cores import get_core_lease
from topicsound._internal.parallel import WorkCallback
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.sampling import sample_document_indices
from topicsound.corpus.tokens import remove_unknown_tokens
from topicsound.corpus.word_filter import WordFilter
from topicsound.models.base import Arrays
from topicsound.models.fold_in import fold_in_documents
from topicsound.models.gibbs.run_arrays import pack_counts, unpack_counts
from topicsound.text.ragged import compute_offsets, concatenate_ranges, count_codes

_MIN_DOCUMENTS_PER_WORD = 5
_MAX_DROPPED_TOKEN_FRACTION = 0.1
_ROWS_PER_TASK = 8192
_FOLD_IN_NANOSECONDS = 5.0  # per token and topic


class TrainingSample(NamedTuple):
    corpus: Corpus
    rows: NDArray[np.int64]
    """The sample's documents in the whole corpus."""
    words: NDArray[np.int64]
    """The index of each of the sample's words in the whole corpus's vocabulary."""


def get_training_sample(corpus: Corpus, size: int) -> TrainingSample:
    """Get `size` nonempty documents, which depend on neither the seed nor the order, without their rarest words.

    Many words of a large corpus have few or no tokens in a sample, and would make its topics less reproducible.
    """

    def draw_sample() -> TrainingSample:
        rows = sample_document_indices(corpus, None, size)
        documents = corpus.select(rows)
        words = _select_words(documents)
        tokens, offsets = _restrict_tokens(documents.tokens, documents.offsets, words, corpus.n_words)
        vocabulary = [corpus.vocabulary[word] for word in words]
        restricted = replace(documents, tokens=tokens, offsets=offsets, vocabulary=vocabulary, word_filter=WordFilter())
        return TrainingSample(restricted, rows, words)

    return corpus.cache.get_or_compute(("training_sample", size), draw_sample)


def _select_words(documents: Corpus) -> NDArray[np.int64]:
    """Select the words of at least `_MIN_DOCUMENTS_PER_WORD` documents, or of fewer if that drops too many tokens."""
    token_counts, frequencies = count_codes(documents.tokens, documents.offsets, documents.n_words)
    token_fractions = np.bincount(frequencies, token_counts).cumsum() / documents.n_tokens
    min_frequency = min(_MIN_DOCUMENTS_PER_WORD, int(token_fractions.searchsorted(_MAX_DROPPED_TOKEN_FRACTION)))
    return np.flatnonzero(frequencies >= min_frequency)


def _restrict_tokens(
    tokens: NDArray[np.int32], offsets: NDArray[np.int64], words: NDArray[np.int64], n_words: int
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Replace each token by its index in `words`, or remove it."""
    indices = np.full(n_words, -1, np.int32)
    indices[words] = np.arange(len(words))
    return remove_unknown_tokens(indices[tokens], offsets)


def estimate_extension_seconds(corpus: Corpus, sample: Corpus, n_topics: int) -> float:
    return (corpus.n_tokens - sample.n_tokens) * n_topics * _FOLD_IN_NANOSECONDS * 1e-9


def extend_run(
    arrays: Arrays, corpus: Corpus, sample: TrainingSample, topic_word: NDArray[np.float64], on_work: WorkCallback
) -> Arrays:
    """Add the expected counts of the documents outside the sample, and scale the words' counts to the whole corpus.

    `arrays` and `topic_word` have the sample's vocabulary.
    """
    alpha = arrays["alpha"]
    other_rows = np.setdiff1d(np.arange(len(corpus)), sample.rows)
    lengths = corpus.lengths

    def infer_counts(task: int) -> sparse.csr_array:
        on_work(0)  # raises if the run is cancelled
        rows = other_rows[task * _ROWS_PER_TASK : (task + 1) * _ROWS_PER_TASK]
        tokens = corpus.tokens[concatenate_ranges(corpus.offsets[rows], lengths[rows])]
        tokens, offsets = _restrict_tokens(tokens, compute_offsets(lengths[rows]), sample.words, corpus.n_words)
        counts = (
            fold_in_documents(tokens, offsets, topic_word, alpha) * (np.diff(offsets)[:, None] + alpha.sum()) - alpha
        )
        return sparse.csr_array(np.rint(counts.clip(0) * arrays["samples"]).astype(np.int64))

    blocks = get_core_lease().map_indices(infer_counts, -(-len(other_rows) // _ROWS_PER_TASK))
    doc_topic = sparse.vstack([unpack_counts(arrays, "doc_topic", len(alpha)), *blocks], format="csr")
    cells = unpack_counts(arrays, "word_topic", len(alpha)).tocoo()
    scaled_counts = np.rint(cells.data * (corpus.n_tokens / sample.corpus.n_tokens)).astype(np.int64)
    word_topic = sparse.csr_array((scaled_counts, (sample.words[cells.row], cells.col)), (corpus.n_words, len(alpha)))
    return {
        **arrays,
        **pack_counts("doc_topic", doc_topic[np.argsort(np.concatenate([sample.rows, other_rows]))]),
        **pack_counts("word_topic", word_topic),
    }
