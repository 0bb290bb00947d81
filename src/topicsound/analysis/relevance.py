"""The association between words and topics, from the joint distribution of a run."""

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.task_pool import map_tasks
from topicsound.corpus.tokens import count_words
from topicsound.models.fit import Fit, top_k_indices
from topicsound.text.ragged import compress, count_codes, filter_offsets, gather

_FREX_CANDIDATE_COUNT = 2000
_MIN_PROBABILITY = 1e-300


class WordRelevance:
    """The distributions that rank a topic's words, and that locate a word among the topics.

    Attributes
    ----------
    word_given_topic, topic_given_word
        P(word | topic) and P(topic | word), both with shape (topics, words).
    word_probabilities
        P(word), with shape (words,).
    ignored_words
        The indices of the words that the model ignores.
    """

    def __init__(self, fit: Fit) -> None:
        joint_probabilities = fit.topic_word * fit.topic_shares[:, None]
        self.word_given_topic = fit.topic_word
        self.word_probabilities: NDArray[np.float64] = joint_probabilities.sum(axis=0)
        self.topic_given_word = joint_probabilities / self.word_probabilities.clip(_MIN_PROBABILITY)
        self.ignored_words = list(fit.training_corpus.word_filter.removed)
        self._log_probabilities = np.log(self.word_probabilities.clip(_MIN_PROBABILITY))
        self._fit = fit

    def locate_ignored_words(self) -> NDArray[np.float64]:
        """Average the topic proportions over each ignored word's tokens, with shape (ignored words, topics)."""
        corpus = self._fit.corpus
        mask = gather(np.isin(np.arange(corpus.n_words), self.ignored_words), corpus.tokens)
        counts = count_words(compress(corpus.tokens, mask), filter_offsets(mask, corpus.offsets), corpus.n_words)
        totals = counts[:, self.ignored_words].T @ self._fit.doc_topic
        return totals / totals.sum(axis=1, keepdims=True).clip(_MIN_PROBABILITY)

    def rank_words(self, topic: int, lift_weights: NDArray[np.float64], word_count: int) -> list[list[int]]:
        """List the indices of the `word_count` most relevant words, once for each of `lift_weights`.

        Relevance (Sievert and Shirley, 2014) is log P(word | topic) - weight * log P(word). A weight of 0 ranks the
        words by probability, and a weight of 1 by lift.
        """
        topic_log_probabilities = np.log(self.word_given_topic[topic].clip(_MIN_PROBABILITY))
        # Relevance is linear in the weight. A word is skipped if others outrank it at both extremes, and so everywhere.
        extremes = topic_log_probabilities - np.outer([lift_weights.min(), lift_weights.max()], self._log_probabilities)
        top_words = top_k_indices(extremes.sum(axis=0), word_count)
        words = np.flatnonzero((extremes >= extremes[:, top_words].min(axis=1, keepdims=True) - 1e-9).any(axis=0))
        relevances = topic_log_probabilities[words] - np.outer(lift_weights, self._log_probabilities[words])
        return [words[top_k_indices(row, word_count)].tolist() for row in relevances]


def rank_words_by_frex(fit: Fit, word_count: int) -> list[list[int]]:
    """List the indices of each topic's `word_count` words with the highest FREX, as stm's ``labelTopics`` does.

    FREX (Bischof and Airoldi, 2012) is the harmonic mean of a word's rank in the topic by probability and its rank
    by exclusivity. The words that the model ignores are not ranked.
    """
    corpus = fit.training_corpus
    words = np.setdiff1d(np.arange(corpus.n_words), corpus.word_filter.removed)
    topic_word = fit.topic_word.take(words, axis=1)
    token_counts, _ = count_codes(corpus.tokens, corpus.offsets, corpus.n_words)
    exclusivities = _estimate_exclusivities(topic_word, token_counts[words])
    return map_tasks(
        lambda topic: words[_find_top_frex_words(topic_word[topic], exclusivities[topic], word_count)].tolist(),
        range(len(topic_word)),
    )


def _find_top_frex_words(
    probabilities: NDArray[np.float64], exclusivities: NDArray[np.float64], word_count: int
) -> NDArray[np.int64]:
    """Rank only the most probable words, unless a less probable one could still have one of the highest scores."""
    sorted_probabilities, sorted_exclusivities = np.sort(probabilities), np.sort(exclusivities)

    def compute_scores(probabilities: NDArray[np.float64], exclusivities: NDArray[np.float64]) -> NDArray[np.float64]:
        probability_ranks = _compute_mean_ranks(sorted_probabilities, probabilities)
        return 1 / (1 / probability_ranks + 1 / _compute_mean_ranks(sorted_exclusivities, exclusivities))

    threshold = sorted_probabilities[-_FREX_CANDIDATE_COUNT:][:1]
    words = np.flatnonzero(probabilities > threshold)
    scores = compute_scores(probabilities[words], exclusivities[words])
    if np.count_nonzero(scores > compute_scores(threshold, sorted_exclusivities[-1:])) >= word_count:
        return words[top_k_indices(scores, word_count)]
    return top_k_indices(compute_scores(probabilities, exclusivities), word_count)


def _compute_mean_ranks(sorted_values: NDArray[np.float64], values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Rank `values` among `sorted_values`, from 1. Equal values get the mean of their ranks."""
    return (np.searchsorted(sorted_values, values, "left") + np.searchsorted(sorted_values, values, "right") + 1) / 2


def _estimate_exclusivities(topic_word: NDArray[np.float64], token_counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Normalise each word's column, and shrink it towards the uniform distribution by the James-Stein estimator."""
    uniform = 1 / len(topic_word)
    exclusivities = topic_word / topic_word.sum(axis=0).clip(_MIN_PROBABILITY)
    variances = (exclusivities * (1 - exclusivities)).sum(axis=0) / (token_counts - 1).clip(1)
    squared_deviations = ((exclusivities - uniform) ** 2).sum(axis=0)
    shrinkages = np.where(token_counts > 1, (variances / squared_deviations.clip(_MIN_PROBABILITY)).clip(0, 1), 1)
    return shrinkages * uniform + (1 - shrinkages) * exclusivities
