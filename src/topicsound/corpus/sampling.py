"""Samples of documents that do not depend on the order of a corpus."""

import numpy as np
from numpy.typing import NDArray

from topicsound.corpus.corpus import Corpus


def sample_document_indices(
    corpus: Corpus, eligible: NDArray[np.bool_] | None, max_count: int | None
) -> NDArray[np.int64]:
    """Sample at most `max_count` of the non-empty documents in the mask `eligible`. None lifts either restriction.

    Documents are selected and ordered by a hash of their content, so the sample does not depend on the corpus's order.
    """
    is_candidate = corpus.lengths > 0
    if eligible is not None:
        is_candidate &= eligible
    indices = np.flatnonzero(is_candidate)
    return indices[np.argsort(corpus.content_keys[indices], kind="stable")[:max_count]]
