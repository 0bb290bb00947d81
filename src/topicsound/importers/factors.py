"""Conversion of a matrix factorisation's document weights to topic proportions."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from topicsound.corpus.corpus import Corpus
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.importers.records import ExternalRun, normalize_nonzero_rows

_PROPORTION_TOTALS = (1, 100)  # fractions and percentages
_TOTAL_TOLERANCE = 0.05
_MIN_MEDIAN_TRUNCATED_FRACTION = 0.5  # of a row's total, which remains after small proportions are truncated
_MIN_COUNTED_TOKEN_FRACTION = 0.25


def convert_factor_to_proportions(weights: NDArray[Any], topic_word: NDArray[Any]) -> NDArray[np.float64]:
    """Compute each topic's fraction of a document's reconstruction, ``weights @ topic_word``.

    A factorisation can put a topic's scale in either factor, so normalising `weights` alone would be arbitrary.
    """
    return normalize_nonzero_rows(weights * topic_word.sum(axis=1, dtype=np.float64))


def rescale_factor_matrices(run: ExternalRun, corpus: Corpus) -> ExternalRun:
    """Convert ``run.doc_topic`` to proportions if the run's two validated matrices are a factorisation."""
    if run.topic_word is None or not _is_factorization(run.doc_topic, run.topic_word, corpus):
        return run
    warning = Diagnostic(
        "import_factors_rescaled",
        "The topic weights of {source} are neither proportions nor token counts, so they were treated as a matrix "
        "factor: each topic's were multiplied by the sum of its word weights.",
        source=run.source,
    )
    return run._replace(
        doc_topic=convert_factor_to_proportions(run.doc_topic, run.topic_word),
        has_unassigned_documents=True,
        warnings=(*run.warnings, warning),
    )


def reject_signed_model(model: object, alternative: str) -> NoReturn:
    """Raise the error for a decomposition with negative weights. `alternative` names its library's NMF class."""
    message = Message(
        "{param:model} has type {type_name}, whose components have negative weights, so they are not distributions "
        "over words and documents have no proportions. Train {alternative} on the same data, and import that.",
        type_name=type(model).__name__,
        alternative=alternative,
    )
    raise InputError(message, parameter="model")


def _is_factorization(doc_topic: NDArray[np.float64], topic_word: NDArray[np.float64], corpus: Corpus) -> bool:
    if doc_topic.shape[1] != len(topic_word):
        return False
    topic_sums = topic_word.sum(axis=1)
    has_topic_scales = not np.allclose(topic_sums, topic_sums[0], rtol=_TOTAL_TOLERANCE, atol=0)
    row_sums = doc_topic.sum(axis=1)
    are_proportions = (
        np.isclose(row_sums.max(), _PROPORTION_TOTALS, rtol=_TOTAL_TOLERANCE).any()
        and np.median(row_sums) >= _MIN_MEDIAN_TRUNCATED_FRACTION * row_sums.max()
    )
    are_counts = row_sums.mean() >= _MIN_COUNTED_TOKEN_FRACTION * corpus.lengths.mean()
    return has_topic_scales and not are_proportions and not are_counts
