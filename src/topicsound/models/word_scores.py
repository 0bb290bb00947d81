"""The product of documents' word frequencies with a table of word scores."""

from typing import Any

import numpy as np
from scipy import sparse

from topicsound._internal.jit import compile_kernel
from topicsound._internal.task_pool import map_row_blocks
from topicsound.models.topic_mapping import Matrix


def apply_word_scores(word_frequencies: sparse.csr_array, scores: Matrix, sizes: Matrix) -> Matrix:
    """Compute ``sizes + word_frequencies @ scores``. `sizes` has one row."""
    if word_frequencies.shape[1] != len(scores):
        raise ValueError(f"word_frequencies has {word_frequencies.shape[1]} columns; expected {len(scores)}")
    doc_topic = np.empty((word_frequencies.shape[0], scores.shape[1]))
    offsets, words = word_frequencies.indptr.astype(np.int64), word_frequencies.indices.astype(np.int32, copy=False)
    scores = np.ascontiguousarray(scores)

    def compute_rows(rows: slice) -> None:
        doc_topic[rows] = sizes
        _add_scores(offsets[rows.start :], words, word_frequencies.data, scores, doc_topic[rows])

    map_row_blocks(compute_rows, len(doc_topic))
    return doc_topic


@compile_kernel
def _add_scores(offsets: Any, words: Any, frequencies: Any, scores: Matrix, doc_topic: Matrix) -> None:
    for row in range(len(doc_topic)):
        totals = doc_topic[row]
        entry, end = offsets[row], offsets[row + 1]
        while entry + 4 <= end:  # four words at a time overlap their cache misses
            word_0, word_1, word_2, word_3 = words[entry], words[entry + 1], words[entry + 2], words[entry + 3]
            weight_0, weight_1 = frequencies[entry], frequencies[entry + 1]
            weight_2, weight_3 = frequencies[entry + 2], frequencies[entry + 3]
            for topic in range(len(totals)):
                first_pair = weight_0 * scores[word_0, topic] + weight_1 * scores[word_1, topic]
                second_pair = weight_2 * scores[word_2, topic] + weight_3 * scores[word_3, topic]
                totals[topic] += first_pair + second_pair
            entry += 4
        for remaining in range(entry, end):
            word, weight = words[remaining], frequencies[remaining]
            for topic in range(len(totals)):
                totals[topic] += weight * scores[word, topic]
