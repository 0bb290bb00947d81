"""The documents that the page lists and maps, and the index of its search."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound._internal.task_pool import map_tasks
from topicsound.analysis.document_map import compute_document_map
from topicsound.analysis.relevance import WordRelevance
from topicsound.analysis.selected_run import SelectedRun
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.quantities import extract_years
from topicsound.models.fit import Fit, top_k_indices
from topicsound.text.markup import INLINE_TAG_PATTERN
from topicsound.text.ragged import count_codes

MAX_DOCUMENTS = 100_000
_TOP_DOCUMENT_COUNT = 10
_MIN_TRUNCATED_TITLE_LENGTH = 199
_MAX_TITLE_LENGTH = 1000
_MIN_LISTED_PROPORTION = 0.2
_COORDINATE_RANGE = 9999
_MAX_INDEXED_WORDS = 30_000
_MIN_INDEXED_PERCENTAGE = 5


def select_documents(fit: Fit) -> NDArray[np.int64]:
    """Select all documents, or a sample of about `MAX_DOCUMENTS` that includes each topic's top documents."""
    if len(fit.corpus) <= MAX_DOCUMENTS:
        return np.arange(len(fit.corpus))
    top_documents = map_tasks(lambda column: top_k_indices(column.copy(), _TOP_DOCUMENT_COUNT), fit.doc_topic.T)
    sample = np.argsort(fit.corpus.content_keys, kind="stable")[:MAX_DOCUMENTS]
    return np.union1d(sample, np.concatenate(top_documents))


def build_document_data(
    selected_run: SelectedRun, indices: NDArray[np.int64], year_column: str | None
) -> dict[str, Any]:
    """Build the columns of the documents at `indices`. The page identifies a document by its row in these."""
    fit = selected_run.topics.fit
    corpus = fit.corpus
    years = extract_years(corpus.metadata, year_column)
    coordinates = compute_document_map(fit, selected_run.theme_indices)[indices]
    x, y = (coordinates * _COORDINATE_RANGE).round().astype(int).T.tolist()
    return {
        "titles": _complete_titles(corpus).gather(indices).to_list(),
        "ids": [corpus.ids[index] for index in indices.tolist()],
        "years": None if years is None else years.gather(indices).to_list(),
        "mainTopics": np.array(fit.topic_numbers)[fit.doc_topic.argmax(axis=1)[indices]].tolist(),
        "x": x,
        "y": y,
        "coordinateRange": _COORDINATE_RANGE,
    }


def _complete_titles(corpus: Corpus) -> pl.Series:
    """Restore the titles that ``corpus.titles`` truncates. The start of a text ends with a word and an ellipsis."""
    titles = pl.Series(corpus.titles, dtype=pl.String)
    excerpts = titles.str.replace(r"(?: \S{0,30})?$", "…")
    titles = excerpts.zip_with(titles.str.len_chars() >= _MIN_TRUNCATED_TITLE_LENGTH, titles)
    if corpus.metadata.schema.get("title") != pl.String:
        return titles
    full_titles = corpus.metadata["title"].str.replace_all(INLINE_TAG_PATTERN, "").str.strip_chars()
    return full_titles.zip_with(full_titles.str.len_chars().is_between(1, _MAX_TITLE_LENGTH).fill_null(False), titles)


def rank_documents(fit: Fit, indices: NDArray[np.int64]) -> list[dict[str, list[int]]]:
    """For each column, list the rows in which it is prominent, and at least the top ones, in descending order."""
    return map_tasks(lambda proportions: _rank_rows(proportions[indices]), fit.doc_topic.T)


def _rank_rows(proportions: NDArray[np.float64]) -> dict[str, list[int]]:
    rows = top_k_indices(proportions, max(_TOP_DOCUMENT_COUNT, int((proportions >= _MIN_LISTED_PROPORTION).sum())))
    percentages = (100 * proportions[rows]).round().astype(int)
    return {"documentRows": rows.tolist(), "documentPercentages": percentages.tolist()}


def build_search_data(fit: Fit, relevance: WordRelevance) -> dict[str, Any]:
    """Build the input of ``scripts/search_index.js``."""
    word_topic_index = _build_word_topic_index(fit, relevance)
    indexed_words = {word for term, *_ in word_topic_index for word in str(term).replace("-", "_").split("_")}
    lemma_by_word = fit.corpus.pipeline.lemma_by_word if fit.corpus.pipeline else {}
    return {
        "wordTopicIndex": word_topic_index,
        "genericWords": fit.ignored_words,
        "lemmas": {word: lemma for word, lemma in lemma_by_word.items() if not indexed_words.isdisjoint((word, lemma))},
    }


def _build_word_topic_index(fit: Fit, relevance: WordRelevance) -> list[list[str | int]]:
    """List the most frequent words, each followed by pairs of a topic's number and P(topic | word) as a percentage.

    Small percentages are omitted, except for a word's largest. The lists are flat, to keep the page small.
    """
    corpus = fit.corpus
    token_counts, _ = count_codes(corpus.tokens, corpus.offsets, corpus.n_words)
    word_indices = top_k_indices(token_counts.astype(np.float64), _MAX_INDEXED_WORDS)
    word_indices = word_indices[token_counts[word_indices] > 0]
    topic_given_word = relevance.topic_given_word.T.copy()
    topic_given_word[relevance.ignored_words] = relevance.locate_ignored_words()
    percentages = (100 * topic_given_word[word_indices]).round().astype(int)
    thresholds = percentages.max(axis=1, keepdims=True).clip(1, _MIN_INDEXED_PERCENTAGE)
    rows, columns = np.nonzero(percentages >= thresholds)
    pairs = np.column_stack([np.array(fit.topic_numbers)[columns], percentages[rows, columns]])
    entries: list[list[str | int]] = [[corpus.vocabulary[index]] for index in word_indices.tolist()]
    for row, pair in zip(rows.tolist(), pairs.tolist(), strict=True):
        entries[row] += pair
    return entries
