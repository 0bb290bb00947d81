"""Conversion of the containers in which Python callers pass documents to lists of texts or of token lists."""

from collections.abc import Mapping, Set
from itertools import chain
from typing import Any, NoReturn

import numpy as np
from scipy import sparse

from topicsound.corpus.frames import is_frame, is_scalar, normalize_value, to_frame
from topicsound.corpus.tokens import validate_token_lists
from topicsound.diagnostics import Message
from topicsound.errors import InputError

type Document = str | list[str] | None
"""A raw text, a list of words, or None for a missing value."""

_MAX_SPACES_PER_TOKEN = 20  # a token may be a phrase or a name, but a longer string is a text


def list_documents(documents: Any, parameter: str, *, join_columns: bool = False) -> list[Document]:
    """List the documents of an iterable, a table, or a dict of texts, or raise an `InputError` that names `parameter`.

    A table is a data frame, a 2-D array or a dict of columns, and must have one column. With `join_columns`, a data
    frame or an array may have several columns of texts. A dict may not, since its values could also be token lists.
    """
    is_collection = is_frame(documents) or not is_scalar(documents)
    if not is_collection or isinstance(documents, Set) or sparse.issparse(documents):
        problem = f"has type {type(documents).__name__}; expected a list of texts or of token lists"
        _raise_input_error(parameter, problem, "Wrap a single text in a list.")
    columns = _split_columns(documents)
    if len(columns) == 1:
        return _convert_documents(columns[0], parameter)
    if not columns or not join_columns or isinstance(documents, Mapping):
        remedy = "Select the text column, or pass a list of texts or of token lists."
        _raise_input_error(parameter, f"has {len(columns):,} columns; expected 1", remedy)
    return [_join_texts(row, parameter) for row in zip(*columns, strict=True)]


def _split_columns(documents: Any) -> list[Any]:
    """Split a table into its columns. Any other container is a single column."""
    if isinstance(documents, Mapping):
        values = list(documents.values())
        if all(map(is_scalar, values)):
            return [values]
        if len(values) == 1:
            return _split_columns(values[0])
        return values
    if hasattr(documents, "iloc") or isinstance(documents, np.ndarray):
        return list(np.asarray(documents, object).T) if documents.ndim == 2 else [documents]
    return to_frame(documents).get_columns() if is_frame(documents) else [documents]


def _convert_documents(values: Any, parameter: str) -> list[Document]:
    values = list(values)
    if set(map(type, values)) == {list} and (tokens := _collect_string_tokens(values)) is not None:
        documents = token_lists = values
    else:
        documents = [_convert_value(value, parameter) for value in values]
        token_lists = validate_token_lists([] if isinstance(item, str | None) else item for item in documents)
        tokens = set(chain.from_iterable(token_lists))
    for token in tokens:
        if token.count(" ") > _MAX_SPACES_PER_TOKEN:
            problem = f"has a token list that contains the text {token[:40]!r}...; expected words"
            _raise_input_error(parameter, problem, "Join the texts of each document into one string.")
    return [
        document if isinstance(document, str | None) else token_list
        for document, token_list in zip(documents, token_lists, strict=True)
    ]


def _collect_string_tokens(token_lists: list[list[Any]]) -> set[str] | None:
    """Collect the distinct tokens, or return None if any needs conversion. No Python loop visits the tokens."""
    try:
        tokens = set(chain.from_iterable(token_lists))
    except TypeError:  # an unhashable token
        return None
    return tokens if set(map(type, tokens)) <= {str} else None


def _convert_value(value: Any, parameter: str) -> Any:
    """Convert a value to its Python type. Bytes are decoded, and missing values become None."""
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            _raise_input_error(parameter, f"contains {value[:40]!r}, which is not UTF-8", "Decode each text.")
    value = normalize_value(value)
    if isinstance(value, str) and not value.isascii():
        return value.encode(errors="replace").decode()  # Polars cannot store unpaired surrogates
    return value


def _join_texts(row: tuple[Any, ...], parameter: str) -> str:
    cells = [_convert_value(cell, parameter) for cell in row]
    for cell in cells:
        if not isinstance(cell, str | None):
            problem = f"has {len(cells):,} columns, and contains {cell!r:.40}; expected only texts"
            _raise_input_error(parameter, problem, "Select the text columns.")
    return "\n".join(filter(None, cells))


def _raise_input_error(parameter: str, problem: str, remedy: str) -> NoReturn:
    message = Message("{param:{name}} {problem}. {remedy}", name=parameter, problem=problem, remedy=remedy)
    raise InputError(message, parameter=parameter) from None
