"""The base class of the models that are fitted to TF-IDF weights, or that describe their topics by them."""

from abc import abstractmethod

lazy import numpy as np
lazy from numpy.typing import NDArray
lazy from scipy import sparse

from topicsound.models.base import Arrays, ResourceEstimate, normalize_rows
from topicsound.models.trainable import IterationCount, TrainableModel
from topicsound.validation import define_validated_dataclass
lazy from topicsound._internal.parallel import WorkCallback
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.corpus.tfidf import compute_idf, compute_tfidf
lazy from topicsound.corpus.tokens import count_words
lazy from topicsound.models.tfidf.training import (
    Optimizer,
    TopicWeights,
    TrainingData,
    TrainingTrace,
    count_extra_topics,
    optimize_topics,
)

_BETA = 0.01
_SMOOTHING_TOKENS = 0.1  # added to each document, evenly over the topics, so that no proportion is zero
_TYPICAL_ITERATIONS = 80


@define_validated_dataclass
class TfidfModel(TrainableModel):
    """A run stores its documents' and words' weights as token counts, so that it is scored like any other."""

    iterations: IterationCount = 300

    @abstractmethod
    def _fit_topics(self, data: TrainingData) -> TopicWeights:
        """Fit `n_topics` topics, in any order."""

    @abstractmethod
    def _infer_doc_weights(self, arrays: Arrays, doc_word: sparse.csr_array) -> NDArray[np.floating]:
        """Compute non-negative topic weights for TF-IDF rows, each independently of the others."""

    @abstractmethod
    def _estimate_iteration_seconds(self, corpus: Corpus) -> float:
        """Estimate the time of one iteration, including its part of the steps before and after training."""

    def estimate_training_seconds(self, corpus: Corpus) -> float:
        return self._expected_iterations * self._estimate_iteration_seconds(corpus)

    def estimate_resources(self, corpus: Corpus) -> ResourceEstimate:
        row_count = len(corpus) + corpus.n_words
        return ResourceEstimate(
            training_bytes=60 * corpus.n_tokens + 40 * row_count * (self._initial_topic_count + 32),
            disk_bytes=4 * self.n_topics * (row_count + corpus.n_words),
        )

    def train(self, corpus: Corpus, seed: int, on_work: WorkCallback) -> Arrays:
        iteration_seconds = self._estimate_iteration_seconds(corpus)

        def report_iteration(iteration: int) -> None:
            on_work(iteration_seconds if iteration <= self._expected_iterations else 0)

        def optimize(optimizer: Optimizer) -> TrainingTrace:
            return optimize_topics(optimizer, self.n_topics, self.iterations, report_iteration, plain=self.plain)

        order = self._sort_documents(corpus)
        counts = corpus.build_count_matrix()[order]
        idf = compute_idf(counts)
        generator = np.random.Generator(np.random.SFC64(seed))
        data = TrainingData(corpus, order, compute_tfidf(counts, idf), generator, self._initial_topic_count, optimize)
        weights = self._fit_topics(data)
        on_work(iteration_seconds * max(0, self._expected_iterations - weights.trace.points[-1, 0]))
        return {**_pack_run(weights, data), "idf": idf}

    def compute_doc_topic(self, arrays: Arrays) -> NDArray[np.float64]:
        return normalize_rows(arrays["doc_topic"].astype(np.float64, order="C"))

    def compute_topic_word_counts(self, arrays: Arrays) -> NDArray[np.float64]:
        return arrays["word_topic"].T.astype(np.float64, order="C")

    def infer_doc_topic(
        self, arrays: Arrays, tokens: NDArray[np.int32], offsets: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        doc_word = compute_tfidf(count_words(tokens, offsets, len(arrays["idf"])), arrays["idf"])
        return smooth_doc_weights(self._infer_doc_weights(arrays, doc_word), np.diff(offsets))

    def _sort_documents(self, corpus: Corpus) -> NDArray[np.int64]:
        return np.argsort(corpus.content_keys, kind="stable")

    def _describe_iterations(self, arrays: Arrays) -> str:
        description = f"for {int(arrays['trace'][-1, 0]):,} iterations"
        if self._initial_topic_count > self.n_topics:
            description += f", from {self._initial_topic_count} random topics that were merged into {self.n_topics}"
        return description

    @property
    def _initial_topic_count(self) -> int:
        return self.n_topics + count_extra_topics(self.n_topics, self.iterations, plain=self.plain)

    @property
    def _expected_iterations(self) -> int:
        return self.iterations if self.plain else min(self.iterations, _TYPICAL_ITERATIONS)


def smooth_doc_weights(doc_weights: NDArray[np.floating], lengths: NDArray[np.int64]) -> NDArray[np.float64]:
    """Convert weights to positive proportions. A document without any weight gets uniform ones."""
    counts = _scale_to_totals(doc_weights, lengths.clip(1))
    return normalize_rows(counts, _SMOOTHING_TOKENS / counts.shape[1])


def _scale_to_totals(rows: NDArray[np.floating], totals: NDArray[np.number]) -> NDArray[np.float64]:
    weights = rows.astype(np.float64, order="C")
    return weights / weights.sum(axis=1, keepdims=True).clip(np.finfo(float).tiny) * totals[:, None]


def _pack_run(weights: TopicWeights, data: TrainingData) -> Arrays:
    """Put the topics in descending order of size, and the documents in the order of the corpus."""
    lengths = data.corpus.lengths[data.document_indices]
    doc_topic = smooth_doc_weights(weights.doc_weights, lengths)
    topic_sizes = (doc_topic * lengths[:, None]).sum(axis=0)
    topic_order = np.argsort(-topic_sizes, kind="stable")
    tables = {
        "doc_topic": doc_topic[np.argsort(data.document_indices)],
        "word_topic": _scale_to_totals(weights.word_weights.T, topic_sizes).T,
        **weights.inference_arrays,
    }
    return {
        **{name: np.ascontiguousarray(table[:, topic_order], np.float32) for name, table in tables.items()},
        "topic_shares": topic_sizes[topic_order] / topic_sizes.sum(),
        "beta": np.array(_BETA),
        "trace": weights.trace.points,
        "converged": np.array(weights.trace.has_converged),
    }
