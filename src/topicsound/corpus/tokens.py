"""Conversions between lists of words, token arrays and document-term matrices."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.corpus.frames import is_frame, is_scalar
from topicsound.errors import InputError
from topicsound.text.ragged import compute_offsets, filter_offsets


def validate_token_lists(documents: Iterable[Sequence[str]], item_name: str = "Document") -> list[list[str]]:
    """Convert documents to lists, or raise an `InputError` if one is a string or is not iterable.

    `item_name` is the capitalised noun by which the message refers to an element of `documents`.
    """
    if is_scalar(documents) or is_frame(documents):
        raise InputError(
            f"The {item_name.lower()}s have type {type(documents).__name__}; expected a list of lists of words. "
            "Select one column of a data frame, or the values of a dict."
        )
    token_lists = []
    for index, words in enumerate(documents):
        if is_scalar(words) or isinstance(words, Mapping):
            raise InputError(
                f"{item_name} {index} is not a list of words, but has type {type(words).__name__}. "
                "Split it into words, or pass raw texts to topicsound.read."
            )
        token_list = list(words)
        if not all(issubclass(token_type, str) for token_type in set(map(type, token_list))):
            token = next(token for token in token_list if not isinstance(token, str))
            raise InputError(f"{item_name} {index} contains the token {token!r:.40}. Convert each token to a string.")
        token_lists.append(token_list)
    return token_lists


def find_word_indices(vocabulary: Sequence[str], words: Iterable[str]) -> NDArray[np.int32]:
    """Find each word's index in `vocabulary`, or -1 if it is out of vocabulary."""
    index_by_word = {word: index for index, word in enumerate(vocabulary)}
    return np.fromiter(map(index_by_word.get, words, repeat(-1)), np.int32)


def remove_unknown_tokens(
    tokens: NDArray[np.int32], offsets: NDArray[np.int64]
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Remove the tokens that are -1, and return the remaining tokens and their offsets."""
    is_known = tokens >= 0
    return tokens[is_known], filter_offsets(is_known, offsets)


def encode_token_lists(
    documents: list[list[str]], vocabulary: list[str]
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Encode lists of words as tokens and offsets. Out-of-vocabulary words are omitted."""
    tokens = find_word_indices(vocabulary, chain.from_iterable(documents))
    return remove_unknown_tokens(tokens, compute_offsets([len(words) for words in documents]))


def compact_tokens(tokens: NDArray[np.int32], n_words: int) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Renumber the tokens without the words that do not occur, and return them with the mask of the words that do."""
    is_used = np.bincount(tokens, minlength=n_words) > 0
    return (np.cumsum(is_used, dtype=np.int32) - 1)[tokens], is_used


def count_words(tokens: NDArray[np.int32], offsets: NDArray[np.int64], n_words: int) -> sparse.csr_array:
    """Build the document-term count matrix, of shape (n_documents, n_words)."""
    csr_components = (np.ones(len(tokens), np.int32), tokens, offsets.astype(np.int32))
    counts = sparse.csr_array(csr_components, shape=(len(offsets) - 1, n_words))
    by_word = counts.tocsc()  # two transpositions are faster than sorting each row
    by_word.sum_duplicates()
    return by_word.tocsr()


def remap_columns(matrix: Any, target_indices: NDArray[np.int32], n_columns: int) -> Any:
    """Add each column ``j`` of `matrix` to column ``target_indices[j]`` of the result. An index of -1 omits it."""
    source_indices = np.flatnonzero(target_indices >= 0)
    entries = (np.ones(len(source_indices)), (source_indices, target_indices[source_indices]))
    return matrix @ sparse.csr_array(entries, shape=(len(target_indices), n_columns))
