"""The sample of titles, keywords and texts from which the labels are taken."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.frames import find_column
from topicsound.corpus.items import KEYWORD_COLUMNS, split_items
from topicsound.models.fit import Fit
from topicsound.text.cleaning import clean_texts
from topicsound.text.markup import remove_markup

TITLE, KEYWORD, TEXT = range(3)
"""The values of the column ``source``."""

_MAX_DOCUMENTS = 30_000
_MAX_TEXT_DOCUMENTS = 4000
_MIN_DOCUMENTS_PER_TOPIC = 20
_MAX_TEXT_CHARS = 700
_MAX_TEXT_TOKENS = 80
_MAX_KEYWORDS_PER_DOCUMENT = 20


def sample_passages(fit: Fit) -> pl.DataFrame:
    """Sample the documents of each topic, and list their passages in the columns ``doc``, ``source`` and ``text``."""
    corpus = fit.corpus
    ranks = _rank_within_topics(fit)
    order = np.argsort(corpus.content_keys, kind="stable")  # so that the order of the input changes no label
    rows, text_rows = (
        order[_select_lowest_ranks(ranks[order], count)] for count in (_MAX_DOCUMENTS, _MAX_TEXT_DOCUMENTS)
    )
    if corpus.pipeline:
        titles = pl.Series([corpus.titles[row] for row in rows.tolist()], dtype=pl.String)
        tables = [_tabulate_passages(rows, TITLE, remove_markup(titles))]
        if (texts := corpus.texts.load_table([corpus.ids[row] for row in text_rows.tolist()])) is not None:
            tables.append(_tabulate_passages(text_rows, TEXT, clean_texts(texts["text"].str.head(_MAX_TEXT_CHARS))))
    else:
        tables = [_tabulate_passages(text_rows, TEXT, _join_terms(corpus, text_rows))]
    if column := find_column(corpus.metadata.columns, KEYWORD_COLUMNS):
        keywords = split_items(corpus.metadata[column].gather(rows))
        if keywords.dtype == pl.List(pl.String):
            table = _tabulate_passages(rows, KEYWORD, keywords.list.head(_MAX_KEYWORDS_PER_DOCUMENT))
            tables.append(table.explode("text").drop_nulls())
    return pl.concat(tables)


def _rank_within_topics(fit: Fit) -> NDArray[np.int64]:
    """Rank each document among those with the same largest topic, in a pseudorandom order that its words determine."""
    documents = pl.DataFrame({"topic": fit.doc_topic.argmax(axis=1), "key": fit.corpus.content_keys})
    return documents.select(pl.col("key").rank("min").over("topic")).to_series().to_numpy().astype(np.int64)


def _select_lowest_ranks(ranks: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    max_rank = np.sort(ranks)[:count][-1]
    return np.flatnonzero(ranks <= max(max_rank, _MIN_DOCUMENTS_PER_TOPIC))


def _join_terms(corpus: Corpus, rows: NDArray[np.int64]) -> pl.Series:
    """List the first terms of each document. Commas separate them, because they need not have been adjacent."""
    terms = np.array([term.replace("_", " ") for term in corpus.vocabulary], object)
    documents = (corpus.tokens[corpus.offsets[row] : corpus.offsets[row + 1]] for row in rows)
    return pl.Series([", ".join(terms[tokens[:_MAX_TEXT_TOKENS]]) for tokens in documents], dtype=pl.String)


def _tabulate_passages(rows: NDArray[np.int64], source: int, texts: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"doc": rows, "source": np.full(len(rows), source, np.int8), "text": texts})
