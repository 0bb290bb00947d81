"""The search for subjects that added documents have, and an earlier model lacks.

A new subject makes some words more frequent. Those are found by a test that depends on no model, so documents from the
earlier distribution yield no topic. The added documents with the most such words are then modelled by themselves.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import betainc

from topicsound.analysis.weighted_means import compute_q_values
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.word_filter import WordFilter
from topicsound.evaluation.consensus import build_consensus
from topicsound.evaluation.support import MIN_CORE_SUPPORT
from topicsound.metrics.reproducibility import compute_topic_directions
from topicsound.models.consensus_fit import ConsensusFit
from topicsound.models.fit import top_k_indices
from topicsound.models.fold_in import fold_in_documents
from topicsound.models.lda import LDA

_FALSE_DISCOVERY_RATE = 0.05  # of surging words
_MIN_RATE_RATIO = 2
_TOP_WORD_COUNT = 10
_MAX_EARLIER_COSINE = 0.6
_MIN_DOMINANCE_RATIO = 4
_MIN_TOPIC_DOCUMENTS = 5
_MIN_DOMINANT_PROPORTION = 0.25
_MIN_CANDIDATE_DOCUMENTS = 300
_MAX_CANDIDATE_DOCUMENTS = 5000
_CANDIDATE_DOCUMENT_FRACTION = 0.25
_MAX_CANDIDATE_COUNT = 40
_MAX_EARLIER_DOCUMENTS = 20_000
_MAX_ROUNDS = 5
_MIN_RUN_COUNT = 4
_ITERATIONS = 300


class NewTopics(NamedTuple):
    topic_word: NDArray[np.float64]
    match_scores: NDArray[np.float64]
    """How closely each run that found the topics reproduces them, with shape (runs, topics)."""


def find_new_topics(
    corpus: Corpus, is_added: NDArray[np.bool_], topic_word: NDArray[np.float64], seeds: list[int], jobs: int | None
) -> NewTopics:
    """Find the topics of the added documents that `topic_word` lacks. `corpus` has only the modelled tokens."""
    corpus = replace(corpus, word_filter=WordFilter(keeps_generic_words=True))
    run_count = len(seeds)
    seeds = [*seeds, *range(max(seeds) + 1, max(seeds) + 1 + _MIN_RUN_COUNT - run_count)]
    found = NewTopics(np.empty((0, corpus.n_words)), np.empty((run_count, 0)))
    added_rows, earlier_rows = (
        _sort_by_content(corpus, np.flatnonzero(mask & (corpus.lengths > 0))) for mask in (is_added, ~is_added)
    )
    if len(added_rows) < _MIN_TOPIC_DOCUMENTS or not len(earlier_rows):
        return found
    counts = corpus.build_count_matrix()
    surges = _measure_surges(counts[added_rows], counts[earlier_rows])
    scores = counts[added_rows] @ surges / corpus.lengths[added_rows]
    added, earlier = corpus.select(added_rows), corpus.select(earlier_rows[:_MAX_EARLIER_DOCUMENTS])
    candidate_count = int(
        np.clip(_CANDIDATE_DOCUMENT_FRACTION * len(added), _MIN_CANDIDATE_DOCUMENTS, _MAX_CANDIDATE_DOCUMENTS)
    )

    # A round omits the documents of the topics found so far, which would otherwise hide smaller subjects.
    for _ in range(_MAX_ROUNDS):
        if np.count_nonzero(scores > 0) < _MIN_TOPIC_DOCUMENTS:
            break
        candidates = _fit_candidates(added.select(np.argsort(-scores, kind="stable")[:candidate_count]), seeds, jobs)
        known = np.vstack([topic_word, found.topic_word])
        accepted, is_explained = _select_candidates(candidates, known, surges, added, earlier)
        if not len(accepted):
            break
        found = NewTopics(
            np.vstack([found.topic_word, candidates.topic_word[accepted]]),
            np.hstack([found.match_scores, candidates.arrays["match_scores"][:run_count, accepted]]),
        )
        scores[is_explained] = -1
    return found


def _sort_by_content(corpus: Corpus, rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """Shuffle documents in a way that does not depend on their order."""
    return rows[np.argsort(corpus.content_keys[rows], kind="stable")]


def _measure_surges(added: sparse.csr_array, earlier: sparse.csr_array) -> NDArray[np.float64]:
    """Compute the fraction of each word's added documents that exceeds the earlier rate, or 0 unless it is significant.

    The test is binomial, with Benjamini and Hochberg's correction. Rates are per distinct word of a document,
    since abstracts vary in length between periods and databases.
    """
    added_counts, earlier_counts = (np.bincount(part.indices, minlength=part.shape[1]) for part in (added, earlier))
    added_fraction = added.nnz / (added.nnz + earlier.nnz)
    p_values = np.where(added_counts > 0, betainc(added_counts.clip(1), earlier_counts + 1, added_fraction), 1)
    rate_ratios = (earlier_counts / earlier.nnz) / (added_counts.clip(1) / added.nnz)
    is_surging = (compute_q_values(p_values) < _FALSE_DISCOVERY_RATE) & (rate_ratios < 1 / _MIN_RATE_RATIO)
    return np.where(is_surging, 1 - rate_ratios, 0)


def _fit_candidates(documents: Corpus, seeds: list[int], jobs: int | None) -> ConsensusFit:
    n_topics = int(np.clip(np.sqrt(len(documents)) / 1.5, 2, _MAX_CANDIDATE_COUNT))
    return build_consensus(LDA(n_topics, alpha_sum=1, iterations=_ITERATIONS).fit_many(documents, seeds, jobs=jobs))


def _select_candidates(
    candidates: ConsensusFit, known: NDArray[np.float64], surges: NDArray[np.float64], added: Corpus, earlier: Corpus
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Select the new topics, and find the added documents in which they are dominant."""
    topic_word = np.vstack([known, candidates.topic_word])
    prevalences = np.append(np.full(len(known), 1 / len(known)), np.zeros(candidates.n_topics))
    directions, _ = compute_topic_directions(topic_word, prevalences)
    (indices,) = np.nonzero(
        (candidates.arrays["match_scores"].mean(axis=0) >= MIN_CORE_SUPPORT)
        & np.array([surges[top_k_indices(weights, _TOP_WORD_COUNT)].any() for weights in candidates.topic_word])
        & ((directions[len(known) :] @ directions[: len(known)].T).max(axis=1) < _MAX_EARLIER_COSINE)
    )
    if not len(indices):
        return indices, np.zeros(len(added), bool)
    topic_word = np.vstack([known, candidates.topic_word[indices]])
    alpha = np.full(len(topic_word), 1 / len(topic_word))
    in_added, in_earlier = (
        fold_in_documents(part.tokens, part.offsets, topic_word, alpha)[:, len(known) :] for part in (added, earlier)
    )
    is_new = find_surging_topics(in_added, in_earlier)
    return indices[is_new], (in_added[:, is_new] >= _MIN_DOMINANT_PROPORTION).any(axis=1)


def find_surging_topics(in_added: NDArray[np.float64], in_earlier: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Find the topics that are larger, and far more often dominant, in the added documents than in the earlier ones."""
    added_rates, earlier_rates = ((part >= _MIN_DOMINANT_PROPORTION).mean(axis=0) for part in (in_added, in_earlier))
    return (
        (added_rates >= _MIN_TOPIC_DOCUMENTS / len(in_added))
        & (added_rates >= _MIN_DOMINANCE_RATIO * earlier_rates)
        & (in_added.mean(axis=0) >= _MIN_RATE_RATIO * in_earlier.mean(axis=0))
    )
