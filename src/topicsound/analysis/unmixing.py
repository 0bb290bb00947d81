"""Topic proportions whose expectation does not depend on the length of a document.

A model's own proportions are shrunk towards its prior, and assign part of an ambiguous word to the wrong topics. Both
errors fall with length, so they imitate trends and flatten differences between groups. Linear unmixing has neither: it
gives each word a fixed score for each topic, and a document the mean score of its tokens.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound._internal.task_pool import map_row_blocks
from topicsound.analysis.consensus import Consensus
from topicsound.corpus.tokens import count_words
from topicsound.models.consensus_fit import ConsensusFit
from topicsound.models.fit import Fit, map_fits
from topicsound.models.gibbs.base import GibbsModel
from topicsound.models.imported import ImportedModel
from topicsound.models.topic_mapping import NO_TARGET, Matrix, TopicMapping
from topicsound.models.word_scores import apply_word_scores
from topicsound.text.ragged import count_codes

type WordScores = tuple[Matrix, Matrix]
"""The result of `compute_word_scores`."""

_MIN_EIGENVALUE = 0.01  # of the confusion matrix; it limits the variance for topics that have nearly the same words
_MIN_COUNT = 1e-9
_MAX_CACHED_BYTES = 1_000_000_000
# Fitted to planted corpora of 8 and 20 topics, 15 to 90 tokens per document, and alpha sums of 1 and 5.
_PRIOR_BIAS_FACTOR = 4.5
_PRIOR_BIAS_EXPONENT = 0.75


class Unmixer:
    """Computes the corrected proportions of `fit`, which may be curated. `consensus` has its other runs."""

    def __init__(self, fit: Fit, consensus: Consensus | None) -> None:
        self.fit = fit
        self.consensus = consensus
        corpus = fit.base_fit.training_corpus
        self._is_modelled = count_codes(corpus.tokens, corpus.offsets, corpus.n_words)[0] > 0
        self._scores_by_run: dict[Fit, WordScores] = {}

    def compute_word_frequencies(self, tokens: NDArray[np.int32], offsets: NDArray[np.int64]) -> sparse.csr_array:
        """Compute each document's distribution over the modelled words. Without any, its row is zero."""

        def compute_rows(rows: slice) -> sparse.csr_array:
            row_offsets = offsets[rows.start : rows.stop + 1]
            row_tokens = tokens[row_offsets[0] : row_offsets[-1]]
            counts = count_words(row_tokens, row_offsets - row_offsets[0], len(self._is_modelled))
            counts.data = np.multiply(counts.data, self._is_modelled[counts.indices], dtype=np.float64)
            counts.eliminate_zeros()
            counts.data /= np.repeat(counts.sum(axis=1), np.diff(counts.indptr))
            return counts

        return sparse.vstack(map_row_blocks(compute_rows, len(offsets)), "csr")

    def compute_doc_topic(self, word_frequencies: sparse.csr_array) -> Matrix:
        """Compute proportions with shape (documents, topics). Rows sum to 1, but values may lie outside 0 to 1."""
        return apply_word_scores(word_frequencies, *self.word_scores)

    def compute_run_doc_topic(self, run: Fit, word_frequencies: sparse.csr_array) -> Matrix:
        """Compute the same for one of ``consensus.others``. A topic that it lacks has a column of zeros."""
        return apply_word_scores(word_frequencies, *self._get_run_scores(run))

    def estimate_prior_bias(self) -> NDArray[np.float64]:
        """Estimate the bias that remains in each topic's overall level. It is the same in every year and group.

        A symmetric prior also evens out the topics' sizes during training, by moving shared words to the small topics.
        The effect grows with the prior's weight in a document and with the fraction of tokens that are ambiguous.
        """
        base_fit = self.fit.base_fit
        _, sizes = self.word_scores
        if not isinstance(base_fit.model, GibbsModel):
            return np.zeros(sizes.shape[1])
        alpha = base_fit.arrays["alpha"]
        prior_weight = alpha.sum() / (alpha.sum() + base_fit.training_corpus.lengths.mean())
        prior = self.fit.mapping.convert_sizes(alpha) if self.fit.mapping else alpha
        factor = _PRIOR_BIAS_FACTOR * prior_weight**_PRIOR_BIAS_EXPONENT * self.ambiguity
        return factor * (prior / prior.sum() - sizes)[0]

    @cached_property
    def ambiguity(self) -> float:
        """The probability that another token of a token's word has another topic, averaged over the trained topics."""
        base_fit = self.fit.base_fit
        word_topic = self._estimate_word_topic(base_fit.members[0] if isinstance(base_fit, ConsensusFit) else base_fit)
        word_counts = word_topic.sum(axis=1).clip(_MIN_COUNT)
        return float(1 - np.mean((1 / word_counts) @ word_topic**2 / word_topic.sum(axis=0).clip(_MIN_COUNT)))

    @cached_property
    def word_scores(self) -> WordScores:
        """A consensus averages its runs' scores. Unmixing its blurred topics would exaggerate their differences."""
        base_fit = self.fit.base_fit
        if not isinstance(base_fit, ConsensusFit):
            return self._compute_curated_scores(self._estimate_word_topic(base_fit))
        scores, sizes = np.zeros((base_fit.corpus.n_words, self.fit.n_topics)), np.zeros((1, self.fit.n_topics))
        for run_scores, run_sizes in map_fits(self._get_run_scores, base_fit.members):
            scores += run_scores
            sizes += run_sizes
        return scores / len(base_fit.members), sizes / len(base_fit.members)

    def _get_run_scores(self, run: Fit) -> WordScores:
        """Get the scores of a member of the consensus, or of another seed. Those of the first runs are cached."""
        if (word_scores := self._scores_by_run.get(run)) is None:
            base_fit, word_topic = self.fit.base_fit, self._estimate_word_topic(run)
            if isinstance(base_fit, ConsensusFit):
                word_topic = base_fit.align_member_columns(base_fit.members.index(run), word_topic)
            elif self.consensus:
                word_topic = self.consensus.align_run_columns(run, word_topic)
            word_scores = self._compute_curated_scores(word_topic)
            if len(self._scores_by_run) * word_scores[0].nbytes < _MAX_CACHED_BYTES:
                self._scores_by_run[run] = word_scores
        return word_scores

    @cached_property
    def _base_counts(self) -> sparse.csr_array:
        return self.fit.base_fit.training_corpus.build_count_matrix()

    def _estimate_word_topic(self, run: Fit) -> Matrix:
        """Estimate the number of tokens of each word in each topic of one run, with shape (words, topics)."""
        if isinstance(run.model, GibbsModel):
            counts = run.topic_word_counts
            counts *= self._is_modelled
            return counts.T
        doc_topic = run.compute_doc_topic()
        if isinstance(run.model, ImportedModel) and run.model.alpha_sum is not None:
            alpha = run.arrays["alpha"]
            doc_topic += (alpha.sum() * doc_topic - alpha) / self._base_counts.sum(axis=1).clip(1)[:, None]
        return regress_word_topic(self._base_counts, doc_topic)

    def _compute_curated_scores(self, word_topic: Matrix) -> WordScores:
        """Unmix before merging and dropping, so that those topics' words are not attributed to the others."""
        if (mapping := self.fit.mapping) is None:
            return compute_word_scores(word_topic)
        is_leaf = np.ones(len(mapping.targets), bool)
        for split in mapping.splits:
            is_leaf[split.columns] = False
        leaf_mapping = TopicMapping(mapping.splits, np.where(is_leaf, np.cumsum(is_leaf) - 1, NO_TARGET))
        scores, sizes = compute_word_scores(leaf_mapping.convert_word_weights(word_topic.T).T)
        merging = TopicMapping((), mapping.targets[is_leaf])
        scores, sizes = merging.convert_weights(scores, ()), merging.convert_weights(sizes, ())
        # Dividing a document by its own total without the dropped topics would not be linear. This is the tangent.
        kept_size = max(sizes.sum(), _MIN_COUNT)
        sizes /= kept_size
        return (scores - scores.sum(axis=1, keepdims=True) * sizes) / kept_size, sizes


class ThemeUnmixer(Unmixer):
    """Sums the scores of `topic_unmixer` by theme, which equals unmixing the runs again for the themes' `fit`."""

    def __init__(self, fit: Fit, topic_unmixer: Unmixer, theme_indices: NDArray[np.int64]) -> None:
        super().__init__(fit, topic_unmixer.consensus)
        self._topic_unmixer = topic_unmixer
        self._mapping = TopicMapping((), theme_indices)

    @cached_property
    def ambiguity(self) -> float:
        return self._topic_unmixer.ambiguity

    @cached_property
    def word_scores(self) -> WordScores:
        return self._sum_by_theme(*self._topic_unmixer.word_scores)

    def _get_run_scores(self, run: Fit) -> WordScores:
        return self._sum_by_theme(*self._topic_unmixer._get_run_scores(run))

    def _sum_by_theme(self, scores: Matrix, sizes: Matrix) -> WordScores:
        return self._mapping.convert_weights(scores, ()), self._mapping.convert_weights(sizes, ())


def regress_word_topic(doc_word: sparse.csr_array, doc_topic: Matrix) -> Matrix:
    """Attribute each word's tokens to the topics by least squares, for a model that does not assign tokens itself."""
    lengths = doc_word.sum(axis=1)
    gram_inverse = np.linalg.pinv((doc_topic.T * lengths) @ doc_topic, rtol=1e-9, hermitian=True)
    return (doc_word.T @ doc_topic) @ gram_inverse * (lengths @ doc_topic)


def compute_word_scores(word_topic: Matrix) -> WordScores:
    """Compute each word's effect on the proportions, with shape (words, topics), and the topics' sizes as one row.

    With word distributions B and overall word frequencies p, the generalised least-squares estimate of the proportions
    from word frequencies f is (B W B')^-1 B W f, where W = diag(1 / p). It equals ``sizes + f @ scores``.
    """
    topic_counts = word_topic.sum(axis=0).clip(0)
    sizes = topic_counts / topic_counts.sum()
    word_counts = word_topic.sum(axis=1, keepdims=True)
    is_used = word_counts > _MIN_COUNT
    root_counts = np.sqrt(word_counts.clip(_MIN_COUNT))
    # (P(topic | word) - P(topic)) * sqrt(word count / topic count)
    deviations = word_topic / root_counts**2
    deviations -= sizes
    deviations *= root_counts * is_used
    deviations /= np.sqrt(topic_counts).clip(_MIN_COUNT)
    eigenvalues, eigenvectors = np.linalg.eigh(deviations.T @ deviations)
    inverse = eigenvectors / eigenvalues.clip(_MIN_EIGENVALUE) @ eigenvectors.T
    scores = deviations @ (inverse * np.sqrt(topic_counts))
    scores /= root_counts
    return scores, sizes[None]
