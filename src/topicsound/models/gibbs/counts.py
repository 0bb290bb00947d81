"""The sparse count tables of a chain."""

from typing import NamedTuple

from scipy import sparse


class Counts(NamedTuple):
    """Token counts with shapes (words, topics) and (documents, topics). Documents are in the schedule's row order."""

    word_topic: sparse.csr_array
    doc_topic: sparse.csr_array
