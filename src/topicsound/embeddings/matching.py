"""Matching of a corpus's words to the spellings in a pretrained vocabulary."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from topicsound.embeddings.word_vectors import WordVectors, split_phrase

_PART_OF_SPEECH_TAG = re.compile(r"(?<=.)_[A-Z]{1,5}$")  # as in RusVectōrēs' "вода_NOUN"


def normalize_word(word: str) -> str:
    """Compute the key that a word's spelling variants have in common. Russian is written with and without "ё"."""
    return unicodedata.normalize("NFKC", _PART_OF_SPEECH_TAG.sub("", word)).lower().replace("ё", "е")


def select_vectors[Entry](
    entries: Iterable[tuple[str, Entry]], decode_vector: Callable[[Entry], Any], vocabulary: Sequence[str], name: str
) -> WordVectors:
    """Select the vectors of `vocabulary` and of the words in its phrases.

    `entries` yields each pretrained word with a value that `decode_vector` converts to its vector. Only the selected
    values are decoded. An exact match takes precedence. Otherwise a word takes the vector of its first spelling
    variant, which in most files is the most frequent one.
    """
    requested_words = {*vocabulary, *(word for term in vocabulary for word in split_phrase(term))}
    requested_keys = set(map(normalize_word, requested_words))
    vector_by_word: dict[str, Any] = {}
    vector_by_key: dict[str, Any] = {}
    for word, entry in entries:
        key = normalize_word(word)
        if key not in requested_keys:
            continue
        is_first_exact_match = word in requested_words and word not in vector_by_word
        if is_first_exact_match or key not in vector_by_key:
            vector = decode_vector(entry)
            vector_by_key.setdefault(key, vector)
            if is_first_exact_match:
                vector_by_word[word] = vector
    zero_vector = np.zeros_like(next(iter(vector_by_key.values()), [0.0]))
    words = sorted(requested_words)
    rows = [vector_by_word.get(word, vector_by_key.get(normalize_word(word), zero_vector)) for word in words]
    return WordVectors(words, rows, name)
