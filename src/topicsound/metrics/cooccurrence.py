"""Topic coherence, from the co-occurrence of each topic's top words."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from topicsound.corpus.corpus import MAX_TOKENS, Corpus
from topicsound.corpus.tokens import validate_token_lists
from topicsound.errors import UndefinedScoreError
from topicsound.metrics.window_counts import count_windows
from topicsound.validation import validate_choice, validate_integer

DEFAULT_WINDOW_SIZES = {"u_mass": MAX_TOKENS, "c_uci": 10, "c_npmi": 10, "c_v": 110}
"""The default window size of each coherence metric, in tokens. u_mass counts entire documents."""

_SMOOTHING = 1e-12
_MAX_BATCH_WORDS = 4096  # one pass over the corpus counts all pairs of this many words, in 64 MB


def coherence(
    topics: Iterable[Sequence[str]],
    corpus: Corpus | Iterable[Sequence[str]],
    measure: str = "c_npmi",
    windows: str = "exact",
    *,
    window_size: int | None = None,
) -> NDArray[np.float64]:
    """Compute the coherence of each topic, by gensim's definitions.

    One pass over the corpus counts thousands of words, so pass the topics of many runs in one call.

    Parameters
    ----------
    topics
        The top words of each topic, in descending order of probability. All of them are used.
    corpus
        The documents to count co-occurrences in: a `Corpus`, or lists of words.
    measure
        "c_npmi", "c_uci", "c_v" or "u_mass". Each is a mean over word pairs, smoothed by 1e-12.
    windows
        "exact", or "gensim" to reproduce gensim, whose sliding window removes a word when one occurrence leaves
        even if another occurrence remains.
    window_size
        The window size in tokens. The default is 10, or 110 for c_v. u_mass ignores it.

    Returns
    -------
    numpy.ndarray
        Shape (topics,). Higher is better.

    Raises
    ------
    InputError
        If `measure`, `windows` or `window_size` is invalid, or a topic or a document is not a list of words.
    UndefinedScoreError
        If a top word does not occur in the corpus, or a topic does not have 2 to 4,096 distinct words.
    """
    measure = validate_choice("measure", measure, tuple(DEFAULT_WINDOW_SIZES))
    emulate_gensim = validate_choice("windows", windows, ("exact", "gensim")) == "gensim"
    if window_size is None or measure == "u_mass":
        window_size = DEFAULT_WINDOW_SIZES[measure]
    else:
        window_size = validate_integer("window_size", window_size, 2, MAX_TOKENS)
    if not isinstance(corpus, Corpus):
        corpus = Corpus.from_tokens(corpus)

    window_count = np.maximum(corpus.lengths - window_size + 1, 1).sum()
    scores = []
    for batch in _split_into_batches(_encode_topics(topics, corpus)):
        batch_words = np.unique(np.concatenate(batch))
        slots = np.full(corpus.n_words, -1, np.int32)
        slots[batch_words] = np.arange(len(batch_words))
        counts = count_windows(corpus.tokens, corpus.offsets, slots, len(batch_words), window_size, emulate_gensim)
        if not counts.diagonal().all():
            raise _build_missing_word_error(corpus.vocabulary[batch_words[counts.diagonal().argmin()]])
        for topic in batch:
            topic_counts = counts[np.ix_(slots[topic], slots[topic])].astype(np.int64)
            symmetric_counts = topic_counts + topic_counts.T - np.diag(topic_counts.diagonal())
            scores.append(_compute_topic_coherence(symmetric_counts / window_count, measure))
    return np.array(scores)


def _encode_topics(topics: Iterable[Sequence[str]], corpus: Corpus) -> list[list[int]]:
    """Validate the topics, and convert their words to vocabulary indices."""
    index_by_word = {word: index for index, word in enumerate(corpus.vocabulary)}
    word_lists = validate_token_lists(topics, "Topic")
    for topic, words in enumerate(word_lists):
        distinct_count = len(set(words))
        if distinct_count != len(words) or not 2 <= distinct_count <= _MAX_BATCH_WORDS:
            raise UndefinedScoreError(
                f"Topic {topic} has {len(words):,} top words, {distinct_count:,} of them distinct; "
                f"expected from 2 to {_MAX_BATCH_WORDS:,} words without duplicates."
            )
    try:
        return [[index_by_word[word] for word in words] for words in word_lists]
    except KeyError as error:
        raise _build_missing_word_error(error.args[0]) from None


def _build_missing_word_error(word: object) -> UndefinedScoreError:
    return UndefinedScoreError(
        f"The top word {word!r} is not in the corpus. Remove it from its topic, or pass a corpus that contains it."
    )


def _split_into_batches(topics: list[list[int]]) -> Iterator[list[list[int]]]:
    """Yield consecutive batches of topics with at most `_MAX_BATCH_WORDS` distinct words."""
    batch: list[list[int]] = []
    batch_words: set[int] = set()
    for topic in topics:
        if len(batch_words) + len(set(topic) - batch_words) > _MAX_BATCH_WORDS:
            yield batch
            batch = []
            batch_words = set()
        batch.append(topic)
        batch_words.update(topic)
    if batch:
        yield batch


def _compute_topic_coherence(joint_probabilities: NDArray[np.float64], metric: str) -> float:
    """Compute a topic's coherence from the fraction of windows that contain each pair of its words."""
    marginals = joint_probabilities.diagonal()
    smoothed = joint_probabilities + _SMOOTHING
    lower_triangle = np.tri(len(marginals), k=-1, dtype=bool)
    if metric == "u_mass":
        return np.log(smoothed / marginals)[lower_triangle].mean()
    pmi = np.log(smoothed / np.outer(marginals, marginals))
    if metric == "c_uci":
        return pmi[lower_triangle].mean()
    npmi = pmi / -np.log(smoothed)
    if metric == "c_npmi":
        return npmi[lower_triangle].mean()
    topic_vector = npmi.sum(axis=0)
    norm_products = np.sqrt(np.square(npmi).sum(axis=1) * np.square(topic_vector).sum())
    return ((npmi * topic_vector).sum(axis=1) / norm_products).mean()
