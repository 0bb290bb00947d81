"""A trained model after its topics have been merged, split or dropped, or some of its records excluded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topicsound.corpus.new_documents import EncodedDocuments, validate_encoded_documents
from topicsound.errors import InputError
from topicsound.models.base import normalize_rows
from topicsound.models.fit import Fit
from topicsound.models.topic_mapping import Matrix, TopicMapping

_MIN_WEIGHT = 1e-300


@dataclass(frozen=True, eq=False, repr=False)
class CuratedFit(Fit):
    """Its `model`, `seed` and `arrays` are those of `base`, and its `corpus` lacks the excluded records.

    Attributes
    ----------
    numbers
        The number of each curated topic.
    """

    base: Fit = field(kw_only=True)
    mapping: TopicMapping = field(kw_only=True)
    numbers: Sequence[int] = field(kw_only=True)

    def __repr__(self) -> str:
        return f"Fit({self.model!r}, {self.origin}, curated to {self.n_topics} topics)"

    @property
    def base_fit(self) -> Fit:
        return self.base

    @property
    def origin(self) -> str:
        return self.base.origin

    @property
    def log_likelihood(self) -> float:
        return self.base.log_likelihood

    @property
    def topic_numbers(self) -> list[int]:
        return list(self.numbers)

    @cached_property
    def topic_shares(self) -> NDArray[np.float64]:
        sizes = self.base.topic_shares
        if self.rows is not None:
            lengths, doc_topic = self.base.training_corpus.lengths, self.base.doc_topic
            sizes = sizes * (lengths[self.rows] @ doc_topic[self.rows]) / (lengths @ doc_topic).clip(_MIN_WEIGHT)
        sizes = self.mapping.convert_sizes(sizes)
        return sizes / sizes.sum()

    @property
    def topic_word_counts(self) -> Matrix:
        return self.mapping.convert_word_weights(self.base.topic_word_counts)

    def compute_topic_word(self) -> Matrix:
        return normalize_rows(self._joint_probabilities.copy())

    def compute_doc_topic(self) -> Matrix:
        return self.convert_doc_topic(self.base.doc_topic)

    def compute_doc_topic_rows(self, rows: NDArray[np.int64]) -> Matrix:
        return self.doc_topic[rows]

    def convert_doc_topic(self, doc_topic: Matrix) -> Matrix:
        proportions = self._convert_proportions(doc_topic, self._doc_fractions)
        return proportions if self.rows is None else proportions[self.rows]

    def create_converter(
        self, doc_topic: Matrix, tokens: NDArray[np.int32], offsets: NDArray[np.int64]
    ) -> Callable[[Matrix], Matrix]:
        fractions = self.mapping.compute_doc_fractions(doc_topic, tokens, offsets)
        return lambda proportions: self._convert_proportions(proportions, fractions)

    def transform_encoded(self, documents: EncodedDocuments, jobs: int | None) -> Matrix:
        doc_topic = self.base.transform_encoded(documents, jobs)
        return self.create_converter(doc_topic, documents.tokens, documents.offsets)(doc_topic)

    def transform_tokens(
        self, tokens: NDArray[np.int32], offsets: NDArray[np.int64], *, jobs: int | None = None
    ) -> Matrix:
        tokens, offsets = validate_encoded_documents(tokens, offsets, self.corpus.n_words)
        doc_topic = self.base.transform_tokens(tokens, offsets, jobs=jobs)
        return self.create_converter(doc_topic, tokens, offsets)(doc_topic)

    def transform_embeddings(self, embeddings: ArrayLike) -> Matrix:
        if self.mapping.splits:
            raise InputError("A split topic is divided by the documents' words. Pass the texts to transform instead.")
        return self._convert_proportions(self.base.transform_embeddings(embeddings), [])

    @cached_property
    def _joint_probabilities(self) -> Matrix:
        """P(topic, word), without the dropped topics."""
        sizes = self.base.topic_shares.clip(1e-12)  # so that a topic without tokens keeps its word distribution
        return self.mapping.convert_word_weights(self.base.topic_word * sizes[:, None])

    @cached_property
    def _doc_fractions(self) -> list[Matrix]:
        corpus = self.base.corpus
        return self.mapping.compute_doc_fractions(self.base.doc_topic, corpus.tokens, corpus.offsets)

    def _convert_proportions(self, doc_topic: Matrix, fractions: Sequence[Matrix]) -> Matrix:
        """A document that has only dropped topics gets the topics' sizes, as one without a known word does."""
        proportions = self.mapping.convert_weights(doc_topic, fractions)
        if (is_empty := proportions.sum(axis=1) <= 0).any():
            proportions[is_empty] = self._joint_probabilities.sum(axis=1)
        return normalize_rows(proportions)
