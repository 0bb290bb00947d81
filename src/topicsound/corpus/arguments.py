"""Validation of the arguments by which callers identify and select documents."""

import reprlib
from collections.abc import Iterable, Iterator, Set
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from topicsound.corpus.frames import is_frame, is_scalar, normalize_value
from topicsound.diagnostics import Message
from topicsound.errors import InputError


def convert_ids(ids: Any) -> list[str]:
    """Convert ids to strings. A float without a fraction, as in a pandas column with gaps, becomes an integer."""
    if is_scalar(ids) or is_frame(ids) or isinstance(ids, set | frozenset):
        _raise_invalid_argument("ids", ids, "a list with one id for each document")
    values = [normalize_value(value) for value in ids]
    if None in values:
        _raise_invalid_argument("ids", ids, "no missing value")
    return [str(int(value) if isinstance(value, float) and value.is_integer() else value) for value in values]


def validate_collection(parameter: str, values: Any, expected: str) -> Iterable[Any]:
    """Return `values` unless it is a scalar, or a dict or a data frame, whose iteration would not yield its rows."""
    if is_scalar(values) or is_frame(values):
        _raise_invalid_argument(parameter, values, expected)
    return values


def convert_row_indices(rows: Any, row_count: int) -> NDArray[np.int64]:
    """Convert indices, a slice or a boolean mask to distinct indices from 0 to ``row_count - 1``."""
    all_indices = np.arange(row_count)
    try:
        if isinstance(rows, Set | Iterator):
            rows = sorted(rows) if isinstance(rows, Set) else list(rows)
        selector = rows if isinstance(rows, slice) else np.atleast_1d(np.asarray(rows))
        indices = all_indices[selector] if isinstance(selector, slice) or selector.size else all_indices[:0]
    except IndexError, TypeError, ValueError:
        indices = None
    if indices is None or indices.ndim != 1:
        _raise_invalid_argument("rows", rows, f"indices below {row_count:,}, or a mask of {row_count:,} booleans")
    if len(indices) and np.bincount(indices).max() > 1:
        _raise_invalid_argument("rows", rows, "distinct indices")
    return indices


def _raise_invalid_argument(parameter: str, value: object, expected: str) -> NoReturn:
    template = "{param:{name}} is {value}; expected {expected}."
    message = Message(template, name=parameter, value=reprlib.repr(value), expected=expected)
    raise InputError(message, parameter=parameter)
