"""The labels of a study's topics and themes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import count

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.task_pool import iterate_tasks, run_concurrently
from topicsound.analysis.labels.combinations import LabelRanker
from topicsound.analysis.labels.passages import sample_passages
from topicsound.analysis.labels.phrases import extract_phrases
from topicsound.analysis.labels.spelling import PhraseSpeller
from topicsound.analysis.labels.words import split_passages
from topicsound.models.fit import Fit

LABELS_VERSION = 4
"""Incremented by every change that alters the labels, which invalidates the cached ones."""

_BYTES_PER_SCORE = 64  # with the temporary arrays
_CONJUNCTIONS = {"en": "and", "de": "und", "es": "y", "fr": "et", "it": "e", "nl": "en", "pt": "e", "ru": "и"}


def generate_labels(
    fit: Fit,
    theme_fit: Fit,
    theme_indices: NDArray[np.int64],
    fixed_topic_labels: Mapping[int, str],
    fixed_theme_labels: Mapping[int, str],
) -> tuple[list[str], list[str]]:
    """Label each column of `fit` and of `theme_fit`. `theme_indices` has the theme column of each topic column.

    The fixed labels, by column index, are returned unchanged. Every other label differs from all the rest in more than
    letter case and word order. Topics are labelled first, so that their labels do not depend on `theme_indices`.
    """
    corpus = fit.corpus
    languages = corpus.pipeline.languages if corpus.pipeline else ()
    conjunction = _CONJUNCTIONS.get(languages[0]) if languages else None
    passages = sample_passages(fit)
    words = split_passages(passages, fit)
    phrases = extract_phrases(passages, words, len(corpus))
    ranker, speller = run_concurrently(
        lambda: LabelRanker(fit, phrases), lambda: PhraseSpeller(passages, words, phrases, languages)
    )
    spell_phrase = cache(speller.spell_phrase)
    used_keys = {_compute_label_key(label) for label in (*fixed_topic_labels.values(), *fixed_theme_labels.values())}

    def label_level(
        kind: str, numbers: Sequence[int], groups: Sequence[list[int]], fixed_labels: Mapping[int, str]
    ) -> list[str]:
        labels = dict(fixed_labels)
        used_phrases: set[int] = set()
        is_theme = kind == "Theme"

        def iterate_candidates(column: int, scores: NDArray[np.float64]) -> Iterator[tuple[str, list[int]]]:
            for label_phrases in ranker.rank_labels(groups[column], scores, used_phrases, is_theme=is_theme):
                yield _join_phrases([*map(spell_phrase, label_phrases)], conjunction), label_phrases
            yield f"{kind} {numbers[column]}", []
            yield from ((f"{kind} {numbers[column]}-{suffix}", []) for suffix in count(2))

        columns = [column for column in range(len(groups)) if column not in labels]
        task_bytes = _BYTES_PER_SCORE * len(phrases.lemmas) * max(map(len, groups))
        all_scores = iterate_tasks(
            lambda column: ranker.score_phrases(groups[column], is_theme=is_theme), columns, task_bytes
        )
        for column, scores in zip(columns, all_scores, strict=True):
            labels[column], label_phrases = next(
                candidate
                for candidate in iterate_candidates(column, scores)
                if _compute_label_key(candidate[0]) not in used_keys
            )
            used_keys.add(_compute_label_key(labels[column]))
            used_phrases.update(label_phrases)
        return [labels[column] for column in range(len(groups))]

    topic_groups = [[topic] for topic in range(fit.n_topics)]
    theme_groups = [np.flatnonzero(theme_indices == theme).tolist() for theme in range(theme_fit.n_topics)]
    return (
        label_level("Topic", fit.topic_numbers, topic_groups, fixed_topic_labels),
        label_level("Theme", theme_fit.topic_numbers, theme_groups, fixed_theme_labels),
    )


def _compute_label_key(label: str) -> tuple[str, ...]:
    """Compute the key that labels share if they differ only in letter case, word order, punctuation or conjunctions."""
    return tuple(sorted(word for word in re.findall(r"\w+", label.casefold()) if word not in _CONJUNCTIONS.values()))


def _join_phrases(phrases: Sequence[str], conjunction: str | None) -> str:
    """Join phrases in sentence case. A first word with its own capitals, such as "mRNA", is unchanged."""
    label = ", ".join(phrases)
    if conjunction and len(phrases) > 1:
        label = f"{', '.join(phrases[:-1])} {conjunction} {phrases[-1]}"
    return label[0].upper() + label[1:] if re.split("[ -]", label)[0].islower() and label[0] not in "αβγδ" else label
