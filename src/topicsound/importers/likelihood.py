"""The likelihood of a corpus under fixed topic proportions, the topics that maximise it, and the checks that use it."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.diagnostics import Diagnostic
from topicsound.errors import InputError
from topicsound.metrics.held_out_perplexity import compute_token_probabilities
from topicsound.models.base import normalize_rows

_EM_ITERATIONS = 20
_EM_PSEUDOCOUNT = 0.01
_MIN_WORD_PROBABILITY = 1e-30
_UNIGRAM_WEIGHT = 0.1
_MIN_BASELINE_GAP_NATS = 0.01  # per token
_MIN_GAIN_RATIO = 1.2  # of the supplied rows' log-likelihood gain to that of permuted rows
_MIN_CHECKED_DOCUMENT_COUNT = 100


def compute_log_likelihood(
    doc_topic: NDArray[np.float64], topic_word: NDArray[np.float64], counts: sparse.csr_array
) -> float:
    """Compute the log-likelihood per token of `counts`, which has shape (documents, words)."""
    probabilities = _compute_word_probabilities(doc_topic, topic_word, counts)
    return float(counts.data @ np.log(probabilities)) / int(counts.data.sum(dtype=np.int64))


def estimate_topic_word(doc_topic: NDArray[np.float64], counts: sparse.csr_array) -> NDArray[np.float64]:
    """Estimate the topics' word distributions by expectation-maximisation, with `doc_topic` fixed."""
    n_topics = doc_topic.shape[1]
    n_words = counts.shape[1]
    topic_word = np.full((n_topics, n_words), 1 / n_words)
    for _ in range(_EM_ITERATIONS):
        probabilities = _compute_word_probabilities(doc_topic, topic_word, counts)
        count_ratios = sparse.csr_array((counts.data / probabilities, counts.indices, counts.indptr), counts.shape)
        expected_counts = topic_word * (count_ratios.T @ doc_topic).T
        topic_word = normalize_rows(expected_counts, _EM_PSEUDOCOUNT)
    return topic_word


def validate_log_likelihood(
    doc_topic: NDArray[np.float64], topic_word: NDArray[np.float64], counts: sparse.csr_array, source: str
) -> None:
    """Reject a run whose rows belong to other documents, or whose two matrices come from different runs.

    There are two baselines: the rows in random order, and the mean row for every document. A run is rejected if its
    log-likelihood is below their midpoint. The check is skipped if the baselines are too close to discriminate.
    """
    # Sparse topics give many words a probability of 0. Without smoothing, those words would decide the comparison.
    word_counts = counts.sum(axis=0)
    topic_word = (1 - _UNIGRAM_WEIGHT) * topic_word + _UNIGRAM_WEIGHT * word_counts / word_counts.sum()
    log_likelihood = compute_log_likelihood(doc_topic, topic_word, counts)
    permutation_baseline = compute_log_likelihood(_permute_rows(doc_topic), topic_word, counts)
    mean_baseline = _compute_mean_baseline(doc_topic, topic_word, counts)
    are_baselines_distinct = mean_baseline > permutation_baseline + _MIN_BASELINE_GAP_NATS
    if are_baselines_distinct and log_likelihood < (mean_baseline + permutation_baseline) / 2:
        raise InputError(
            f"The topic proportions of {source} do not predict their documents' words: the log-likelihood per token is "
            f"{log_likelihood:.2f}, against {permutation_baseline:.2f} with the rows in random order. Check that the "
            "ids are in the order of the rows, that the vocabulary is in the order of the columns, and that the word "
            "weights come from the same run."
        )


def check_estimated_topics(
    doc_topic: NDArray[np.float64], topic_word: NDArray[np.float64], counts: sparse.csr_array, source: str
) -> list[Diagnostic]:
    """Warn if topics that are estimated from permuted rows fit about as well as `topic_word`.

    Estimated topics adapt to rows in any order, so they always pass `validate_log_likelihood`.
    """
    if len(doc_topic) < _MIN_CHECKED_DOCUMENT_COUNT:
        return []
    mean_baseline = _compute_mean_baseline(doc_topic, topic_word, counts)
    gain = compute_log_likelihood(doc_topic, topic_word, counts) - mean_baseline
    permuted_doc_topic = _permute_rows(doc_topic)
    permuted_topic_word = estimate_topic_word(permuted_doc_topic, counts)
    permuted_gain = compute_log_likelihood(permuted_doc_topic, permuted_topic_word, counts) - mean_baseline
    if gain > _MIN_GAIN_RATIO * permuted_gain:
        return []
    warning = Diagnostic(
        "import_rows_uninformative",
        "The topic proportions of {source} predict their documents' words about as poorly as rows in random order. "
        "Check that the ids are in the order of the rows.",
        source=source,
    )
    return [warning]


def _permute_rows(doc_topic: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.random.default_rng(0).permutation(doc_topic)


def _compute_mean_baseline(
    doc_topic: NDArray[np.float64], topic_word: NDArray[np.float64], counts: sparse.csr_array
) -> float:
    return compute_log_likelihood(np.broadcast_to(doc_topic.mean(axis=0), doc_topic.shape), topic_word, counts)


def _compute_word_probabilities(
    doc_topic: NDArray[np.float64], topic_word: NDArray[np.float64], counts: sparse.csr_array
) -> NDArray[np.float64]:
    """Compute p(word | document) for each stored entry of `counts`."""
    entries = counts.tocoo()
    return compute_token_probabilities(doc_topic, topic_word, entries.row, entries.col).clip(_MIN_WORD_PROBABILITY)
