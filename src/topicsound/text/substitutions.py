"""Regular-expression substitutions that run only on the texts that match a fast prefilter."""

from collections.abc import Callable, Sequence

import polars as pl

type Substitutions = Sequence[tuple[str, str]]
"""Pairs of a pattern and its replacement, in order of application."""


def transform_matching_texts(
    texts: pl.Series, prefilter: str, transform: Callable[[pl.Series], pl.Series | list[str]]
) -> pl.Series:
    """Apply `transform` to the texts that match the pattern `prefilter`, and leave the others unchanged."""
    rows = texts.str.contains(prefilter).arg_true()
    if rows.is_empty():
        return texts
    return texts.clone().scatter(rows, transform(texts.gather(rows)))


def apply_substitutions(texts: pl.Series, prefilter: str, substitutions: Substitutions) -> pl.Series:
    """Apply the substitutions in order to the texts that match the pattern `prefilter`."""

    def substitute_patterns(matching_texts: pl.Series) -> pl.Series:
        for pattern, replacement in substitutions:
            matching_texts = matching_texts.str.replace_all(pattern, replacement)
        return matching_texts

    return transform_matching_texts(texts, prefilter, substitute_patterns)
