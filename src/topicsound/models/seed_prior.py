"""The prior of each seeded topic, and the test of whether a corpus has its subject.

A prior on the seed words alone fails for a small subject. If it is weak, a larger subject takes over the topic, and if
it is strong, the topic holds nothing but the seed words. The prior therefore covers every word that is overrepresented
in the documents of the seed words, and its weight is near that of an average topic.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import gammainc

from topicsound.corpus.corpus import Corpus
from topicsound.models.seed_terms import Match, find_documents, get_seed_terms, list_terms
from topicsound.models.seed_words import SeedWords

_PRIOR_WEIGHT = 0.75  # the sum of a topic's pseudo-counts, relative to the mean number of tokens per topic
_EVIDENCE_EXPONENT = 3  # so that documents with several seed words dominate, and an ambiguous word does little harm
_MAX_DOCUMENT_WEIGHT = 4096  # Sums of integer weights do not depend on the order of the documents.
_MIN_SEED_TERM_FRACTION = 0.1
_MAX_PAIR_P_VALUE = 0.05
_MIN_EXCESS_COVERAGE = 0.1

_EVIDENCE_KEY = "seed_evidence"


class SeedEvidence(NamedTuple):
    """What a corpus shows about one seeded topic, before any training."""

    word_distribution: sparse.coo_array
    """Shape (words, 1). It is zero if no seed word occurs."""
    documents: NDArray[np.int64]
    """The documents with a corroborated seed word. It is empty if too few are corroborated."""


def compute_pseudo_counts(corpus: Corpus, seed_words: SeedWords, n_topics: int) -> sparse.coo_array:
    """Compute integer pseudo-counts with shape (words, seeded topics)."""
    distributions = sparse.hstack([topic.word_distribution for topic in _get_evidence(corpus, seed_words)])
    return (distributions * (_PRIOR_WEIGHT * corpus.n_tokens / n_topics)).rint().astype(np.int64).tocoo()


def find_supported_topics(corpus: Corpus, seed_words: SeedWords, doc_topic: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Test whether each topic's seed words occur together, and the topic is concentrated in their documents.

    `doc_topic` has the token counts of the seeded topics, with shape (documents, seeded topics).
    """
    is_supported = []
    for (_, documents), counts in zip(_get_evidence(corpus, seed_words), doc_topic.T, strict=True):
        baseline = corpus.lengths[documents].sum() / corpus.n_tokens
        covered_count = counts[documents].sum()
        min_coverage = baseline + _MIN_EXCESS_COVERAGE * (1 - baseline)
        is_supported.append(covered_count > 0 and covered_count >= min_coverage * counts.sum())
    return np.array(is_supported)


def _get_evidence(corpus: Corpus, seed_words: SeedWords) -> list[SeedEvidence]:
    def collect_all_evidence() -> list[SeedEvidence]:
        counts = corpus.build_count_matrix().astype(np.int64)
        return [_collect_evidence(corpus, counts, list(topic.values())) for topic in get_seed_terms(corpus, seed_words)]

    return corpus.cache.get_or_compute((_EVIDENCE_KEY, seed_words), collect_all_evidence)


def _collect_evidence(corpus: Corpus, counts: sparse.csr_array, matches: list[Match]) -> SeedEvidence:
    """`counts` has shape (documents, words). Entries with the same match, such as two inflections, count once."""
    documents = [find_documents(corpus, match) for match in dict.fromkeys(filter(None, matches))]
    rows = np.concatenate([np.empty(0, np.int64), *documents])
    columns = np.repeat(np.arange(len(documents)), [len(indices) for indices in documents])
    presence = sparse.csr_array((np.ones_like(rows), (rows, columns)), shape=(len(corpus), len(documents)))
    is_corroborated = _corroborate_entries(presence, corpus.lengths, matches.count(()))
    distribution = _estimate_word_distribution(counts, presence, list_terms(matches))
    return SeedEvidence(sparse.coo_array(distribution[:, None]), np.flatnonzero(presence @ is_corroborated))


def _estimate_word_distribution(
    counts: sparse.csr_array, presence: sparse.csr_array, terms: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Weight the documents by their seed words, and keep each word's excess over its expected count plus one SD."""
    scores = presence @ np.log((counts.shape[0] + 1) / presence.sum(axis=0).clip(1))
    if not len(documents := np.flatnonzero(scores)):
        return np.zeros(counts.shape[1])
    weights = np.rint(_MAX_DOCUMENT_WEIGHT * (scores[documents] / scores.max()) ** _EVIDENCE_EXPONENT).astype(np.int64)
    observed = weights @ counts[documents]
    expected = counts.sum(axis=0) * (observed.sum() / counts.sum())
    excess = (observed - expected - np.sqrt(weights**2 @ counts[documents].power(2))).clip(0)
    excess[terms] = np.maximum(excess[terms], _MIN_SEED_TERM_FRACTION * observed[terms])
    return excess / excess.sum()


def _corroborate_entries(
    presence: sparse.csr_array, lengths: NDArray[np.int64], unknown_count: int
) -> NDArray[np.bool_]:
    """Mark the entries that share documents with another one far more often than by chance, if there are enough.

    `presence` has shape (documents, entries in the vocabulary).
    """
    frequencies = presence.sum(axis=0)
    known_count = np.count_nonzero(frequencies)
    entry_count = len(frequencies) + unknown_count
    if known_count < 2:  # there is nothing to test, and a list that is mostly unknown describes another corpus
        return (frequencies > 0) & (entry_count <= 2)
    pairs = sparse.triu(presence.T @ presence, 1).tocoo()
    first, second = frequencies[pairs.row], frequencies[pairs.col]
    expected = first * second * (np.square(lengths).sum() / float(lengths.sum()) ** 2)
    # Twice the expected count is impossible for frequent words, so a third of the possible excess suffices.
    is_strong = pairs.data - expected >= np.minimum(expected, (np.minimum(first, second) - expected) / 3)
    is_significant = gammainc(pairs.data, expected) * (known_count - 1) < _MAX_PAIR_P_VALUE  # Poisson's upper tail
    is_corroborated = np.isin(np.arange(len(frequencies)), np.array(pairs.coords)[:, is_strong & is_significant])
    count = is_corroborated.sum()
    return is_corroborated & (3 * count >= entry_count or 2 * count > known_count)
