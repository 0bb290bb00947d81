"""The alignment of two models' topics by their words. The models may have different corpora and vocabularies."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from topicsound.analysis.levels import TopicLevel
from topicsound.metrics.matching import solve_assignment
from topicsound.metrics.reproducibility import compute_topic_directions
from topicsound.models.base import normalize_rows
from topicsound.models.fit import Fit

MIN_SAME_COSINE = 0.8
MIN_SIMILAR_COSINE = 0.5
_PART_PATTERN = re.compile(r"[^_-]+")


def align_topics(level: TopicLevel, other: TopicLevel) -> pl.DataFrame:
    """Match the topics one to one. An unmatched one is listed with the most similar topic, if any is similar."""
    cosines = compute_topic_cosines(level.fit, other.fit)
    rows, columns = solve_assignment((cosines - MIN_SIMILAR_COSINE).clip(0))
    matches = {
        row: column for row, column in zip(rows, columns, strict=True) if cosines[row, column] >= MIN_SIMILAR_COSINE
    }
    pairs: list[tuple[int | None, int | None, str, float]] = []
    for row, column in enumerate(cosines.argmax(axis=1)):
        if row in matches:
            cosine = cosines[row, matches[row]]
            pairs.append((row, matches[row], "same" if cosine >= MIN_SAME_COSINE else "similar", cosine))
        elif (cosine := cosines[row, column]) >= MIN_SIMILAR_COSINE:
            pairs.append((row, column, "merged", cosine))
        else:
            pairs.append((row, None, "absent", cosine))
    for column, row in enumerate(cosines.argmax(axis=0)):
        if column not in matches.values():
            is_similar = cosines[row, column] >= MIN_SIMILAR_COSINE
            pairs.append((row if is_similar else None, column, "split" if is_similar else "new", cosines[row, column]))
    first_columns, second_columns, relations, similarities = zip(*pairs, strict=True)
    return pl.DataFrame(
        {
            **_describe_topics(level, first_columns, ""),
            **_describe_topics(other, second_columns, "other_"),
            "relation": relations,
            "similarity": np.clip(similarities, -1, 1),
        }
    ).sort(level.kind, nulls_last=True, maintain_order=True)


def compute_topic_cosines(fit: Fit, other: Fit) -> NDArray[np.float64]:
    """Compute the cosines between the topics' deviations from the two corpora's mean word distribution.

    The words that either model ignores are omitted. A phrase that only one vocabulary has counts as its words.
    """
    common_terms = set(fit.vocabulary) & set(other.vocabulary)
    ignored_terms = {*fit.ignored_words, *other.ignored_words}
    columns: dict[str, int] = {}
    conversions = []
    for vocabulary in (fit.vocabulary, other.vocabulary):
        parts = [[term] if term in common_terms else _PART_PATTERN.findall(term) for term in vocabulary]
        conversions.append(
            [
                (row, columns.setdefault(part, len(columns)))
                for row, term_parts in enumerate(parts)
                for part in term_parts
                if part not in ignored_terms and vocabulary[row] not in ignored_terms
            ]
        )
    topic_words = [
        model.topic_word
        @ sparse.csr_array((np.ones(len(pairs)), np.reshape(pairs, (-1, 2)).T), (model.corpus.n_words, len(columns)))
        for model, pairs in zip((fit, other), conversions, strict=True)
    ]
    prevalences = np.concatenate([fit.topic_shares, other.topic_shares]) / 2
    directions, _ = compute_topic_directions(normalize_rows(np.vstack(topic_words), 1e-300), prevalences)
    return directions[: fit.n_topics] @ directions[fit.n_topics :].T


def _describe_topics(level: TopicLevel, columns: Sequence[int | None], prefix: str) -> dict[str, pl.Series]:
    indices = pl.Series([None if column is None else int(column) for column in columns], dtype=pl.Int64)
    values: dict[str, Sequence[object]] = {
        level.kind: level.numbers,
        "label": level.labels,
        "share": level.support.prevalences,
    }
    return {f"{prefix}{name}": pl.Series(items).gather(indices) for name, items in values.items()}
