"""The tool-independent representation of an external run, before it is matched to a study."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.diagnostics import Diagnostic
from topicsound.errors import InputError

MATRIX_TOOL_NAME = "matrices"
"""The tool name of a run that comes from plain matrices or tables."""

MIN_ALPHA = 1e-8
"""The lower bound on an imported prior, which keeps it positive for inference."""


class ExternalRun(NamedTuple):
    """A run in the document, topic and word order of the tool that trained it. The matrices are not yet validated.

    Attributes
    ----------
    source
        The file path or noun phrase that identifies the run in messages.
    tool
        The default name of the run's configuration. It is part of the configuration's key.
    doc_topic
        Topic proportions or counts, with shape (documents, topics). Small values may have been truncated to 0.
    ids
        The document id of each row of `doc_topic`.
    topic_word
        Word probabilities or counts, with shape (topics, words).
    vocabulary
        The word of each column of `topic_word`.
    alpha
        The Dirichlet prior on topic proportions, with shape (topics,).
    topic_numbers
        The tool's number for each topic. By default, its index.
    has_unassigned_documents
        Whether a row of zeros is a result of the model, such as an outlier, and not missing data.
    warnings
        The assumptions that were made to extract the run.
    topic_word_source
        The file path that identifies `topic_word` in messages, if it differs from `source`.
    """

    source: str
    tool: str
    doc_topic: Any
    ids: Sequence[object] | None = None
    topic_word: Any = None
    vocabulary: Sequence[str] | None = None
    alpha: NDArray[np.float64] | None = None
    topic_numbers: Sequence[int] | None = None
    has_unassigned_documents: bool = False
    warnings: Sequence[Diagnostic] = ()
    topic_word_source: str | None = None

    def select_topics(self, indices: NDArray[np.intp]) -> ExternalRun:
        """Keep the topics at `indices`, and renormalise the proportions. Both matrices must be arrays."""
        topic_numbers = indices if self.topic_numbers is None else np.array(self.topic_numbers)[indices]
        return self._replace(
            doc_topic=normalize_nonzero_rows(self.doc_topic[:, indices]),
            topic_word=self.topic_word[indices],
            alpha=None if self.alpha is None else self.alpha[indices],
            topic_numbers=topic_numbers.tolist(),
        )


class DocTopicData(NamedTuple):
    """The fields of `ExternalRun` that a document-topic file contains."""

    ids: list[str]
    doc_topic: NDArray[np.float64]


class TopicWordData(NamedTuple):
    """The fields of `ExternalRun` that a topic-word file contains."""

    vocabulary: list[str]
    topic_word: NDArray[np.float64]
    alpha: NDArray[np.float64] | None = None


def validate_weight_matrix(values: Any, description: str) -> NDArray[np.float64]:
    """Copy `values` to a dense matrix of finite, non-negative numbers. `description` is a plural noun phrase."""
    try:
        matrix = np.array(values.toarray() if sparse.issparse(values) else values, np.float64)
    except TypeError, ValueError:
        raise InputError(f"The {description} are not a numeric matrix. Pass rows of equal length.") from None
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"The {description} have shape {matrix.shape}; expected a non-empty matrix.")
    if not 0 <= matrix.min() <= matrix.max() < np.inf:
        raise InputError(
            f"The {description} contain a negative, infinite or missing value; expected probabilities or counts."
        )
    return matrix


def validate_external_topic_count(topic_count: int, source: str) -> None:
    if topic_count < 2:
        raise InputError(
            f"The number of topics in {source} is {topic_count}; the minimum is 2. Train it with hyperparameters that "
            "give more topics."
        )


def normalize_nonzero_rows(weights: NDArray[Any]) -> NDArray[np.float64]:
    """Scale each row to sum to 1. A row of zeros, which marks a missing document, is preserved."""
    totals = weights.sum(axis=1, keepdims=True, dtype=np.float64)
    return weights / np.where(totals > 0, totals, 1)


def clip_alpha(alpha: Any) -> NDArray[np.float64]:
    return np.asarray(alpha, np.float64).clip(MIN_ALPHA)
