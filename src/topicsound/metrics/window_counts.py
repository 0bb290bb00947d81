"""The kernel that counts word co-occurrences in sliding windows."""

from typing import Any

import numpy as np
from numpy import uint32, uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel


@compile_inline
def _remove_active_word(
    counts: NDArray[np.uint32],
    active_words: NDArray[np.uint32],
    entry_windows: NDArray[np.int32],
    active_indices: NDArray[np.uint32],
    active_count: int,
    word: Any,
    window: int,
) -> None:
    """Remove `word` before `window`, and count the windows that it had in common with each active word."""
    index = active_indices[word]
    word_counts = counts[word]
    entry_window = entry_windows[index]
    for other in range(uint64(active_count)):
        word_counts[active_words[other]] += uint32(window - max(entry_window, entry_windows[other]))
    last_index = uint64(active_count - 1)
    active_words[index] = active_words[last_index]
    entry_windows[index] = entry_windows[last_index]
    active_indices[active_words[index]] = index


@compile_kernel
def count_windows(
    tokens: NDArray[np.int32],
    offsets: NDArray[np.int64],
    slots: NDArray[np.int32],
    slot_count: int,
    window_size: int,
    emulate_gensim: bool,
) -> NDArray[np.uint32]:
    """Count the windows that contain each word (the diagonal) and each word pair (the sum of both triangles).

    `slots` maps a vocabulary index to its row in the result, or to -1 if the word is not counted. The counts are
    updated only when a word leaves the window, not at every window position.
    """
    counts = np.zeros((slot_count, slot_count), uint32)
    occurrence_counts = np.zeros(slot_count, np.int32)
    # The distinct words in the window, the window at which each entered, and each word's index in those arrays.
    active_words = np.zeros(slot_count, uint32)
    entry_windows = np.zeros(slot_count, np.int32)
    active_indices = np.zeros(slot_count, uint32)
    for document in range(len(offsets) - 1):
        document_tokens = tokens[offsets[document] : offsets[document + 1]]
        active_count = 0
        for position in range(len(document_tokens)):
            window = max(0, position - window_size + 1)
            if window and slots[uint32(document_tokens[window - 1])] >= 0:
                word = uint32(slots[uint32(document_tokens[window - 1])])
                if occurrence_counts[word] == 1:
                    _remove_active_word(counts, active_words, entry_windows, active_indices, active_count, word, window)
                    active_count -= 1
                occurrence_counts[word] = max(occurrence_counts[word] - 1, 0)
            if slots[uint32(document_tokens[position])] >= 0:
                word = uint32(slots[uint32(document_tokens[position])])
                if not occurrence_counts[word]:
                    active_words[active_count] = word
                    entry_windows[active_count] = window
                    active_indices[word] = active_count
                    active_count += 1
                occurrence_counts[word] = 1 if emulate_gensim else occurrence_counts[word] + 1
        window_count = max(1, len(document_tokens) - window_size + 1)
        while active_count:
            word = active_words[active_count - 1]
            _remove_active_word(counts, active_words, entry_windows, active_indices, active_count, word, window_count)
            occurrence_counts[word] = 0
            active_count -= 1
    return counts
