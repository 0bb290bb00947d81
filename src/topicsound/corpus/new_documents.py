"""Encoding of new documents with the pipeline and the vocabulary of an existing corpus."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.document_inputs import list_documents
from topicsound.corpus.tokens import encode_token_lists, find_word_indices, remove_unknown_tokens
from topicsound.errors import InputError
from topicsound.text.pipeline import TokenizedTexts, tokenize_texts

Documents = Corpus | Iterable[str | Sequence[str] | None]


class EncodedDocuments(NamedTuple):
    """Documents in the layout of `Corpus.tokens` and `Corpus.offsets`, without their out-of-vocabulary terms."""

    tokens: NDArray[np.int32]
    offsets: NDArray[np.int64]
    n_terms: NDArray[np.int64]
    """The number of terms in each document, including out-of-vocabulary terms."""
    is_foreign: NDArray[np.bool_]
    """For each document, whether it is in a language other than the corpus's."""
    texts: pl.DataFrame | None = None
    """Each document's raw ``text`` and ``heading``, unless they were given as tokens."""


def encode_texts(corpus: Corpus, texts: pl.Series, headings: pl.Series | None = None) -> EncodedDocuments:
    """Encode raw texts with the corpus's pipeline, or split them at whitespace if the corpus has no pipeline."""
    table = pl.DataFrame({"text": texts}).with_columns(heading=pl.lit(headings, pl.String))
    if corpus.pipeline:
        encoded = _encode_tokenized_texts(corpus, tokenize_texts(corpus.pipeline, texts, headings))
    else:
        joined_texts = table["heading"].fill_null("") + " " + table["text"].fill_null("")
        encoded = _encode_word_lists(corpus, [text.split() for text in joined_texts])
    return encoded._replace(texts=table)


def encode_documents(corpus: Corpus, documents: Documents) -> EncodedDocuments:
    """Encode another corpus, or any container of raw texts and token lists that `list_documents` accepts."""
    if isinstance(documents, Corpus):
        is_foreign = np.zeros(len(documents), bool)
        tokenized = TokenizedTexts(documents.vocabulary, documents.tokens, documents.offsets, is_foreign)
        return _encode_tokenized_texts(corpus, tokenized)
    document_list = ["" if document is None else document for document in list_documents(documents, "documents")]
    text_by_index = {index: document for index, document in enumerate(document_list) if isinstance(document, str)}
    texts = list(text_by_index.values())
    if len(texts) == len(document_list):
        return encode_texts(corpus, pl.Series(texts, dtype=pl.String))
    word_lists = corpus.pipeline.apply(texts) if corpus.pipeline and texts else [text.split() for text in texts]
    for index, words in zip(text_by_index, word_lists, strict=True):
        document_list[index] = words
    return _encode_word_lists(corpus, cast(list[list[str]], document_list))


def validate_encoded_documents(
    tokens: ArrayLike, offsets: ArrayLike, n_words: int
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Check the bounds of `tokens` and `offsets`, and return the tokens that `offsets` spans, with offsets from 0."""
    token_array = _validate_indices("tokens", tokens, n_words - 1).astype(np.int32, copy=False)
    offset_array = _validate_indices("offsets", offsets, len(token_array)).astype(np.int64, copy=False)
    if not len(offset_array) or (np.diff(offset_array) < 0).any():
        message = "offsets must be non-decreasing, and have one more element than there are documents."
        raise InputError(message, parameter="offsets")
    return token_array[offset_array[0] : offset_array[-1]], offset_array - offset_array[0]


def _validate_indices(parameter: str, values: ArrayLike, maximum: int) -> NDArray[Any]:
    error = InputError(f"{parameter} must be a 1-D array of integers from 0 to {maximum:,}.", parameter=parameter)
    try:
        array = np.asarray(values)
    except ValueError:
        raise error from None
    if array.ndim != 1:
        raise error
    if array.size and (array.dtype.kind not in "iu" or array.min() < 0 or array.max() > maximum):
        raise error
    return array


def _encode_word_lists(corpus: Corpus, word_lists: list[list[str]]) -> EncodedDocuments:
    tokens, offsets = encode_token_lists(word_lists, corpus.vocabulary)
    n_terms = np.array([len(words) for words in word_lists], np.int64)
    return EncodedDocuments(tokens, offsets, n_terms, np.zeros(len(word_lists), bool))


def _encode_tokenized_texts(corpus: Corpus, texts: TokenizedTexts) -> EncodedDocuments:
    word_indices = find_word_indices(corpus.vocabulary, texts.vocabulary)
    tokens, offsets = remove_unknown_tokens(word_indices[texts.codes], texts.offsets)
    return EncodedDocuments(tokens, offsets, np.diff(texts.offsets), texts.is_foreign)
