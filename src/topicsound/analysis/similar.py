"""Nearest-neighbour search among a corpus's documents, by their words and their topic proportions."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.corpus.citations import extract_doi
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.new_documents import encode_documents
from topicsound.corpus.tfidf import compute_idf, compute_tfidf
from topicsound.corpus.tokens import count_words
from topicsound.errors import InputError
from topicsound.metrics.hybrid import combine_similarities
from topicsound.models.fit import Fit, top_k_indices
from topicsound.validation import validate_integer

_IDENTIFIER_PATTERN = r"\s*[!-~]*[0-9][!-~]*\s*"  # one ASCII token that contains a digit
_MAX_QUOTED_QUERY_LENGTH = 80


def find_similar_documents(fits: Sequence[Fit], topic_names: Mapping[int, str], query: str, n: int) -> pl.DataFrame:
    """Rank the documents by their edge weight with `query` in the hybrid graph, averaged over `fits`.

    The listed topics are those of the first fit.
    """
    n = validate_integer("n", n, 1, 10**9)
    corpus = fits[0].corpus
    counts = corpus.build_count_matrix()
    query_index = _find_document_index(corpus, query.strip())
    if query_index is None:
        tokens = _encode_query(corpus, query)
        query_counts = count_words(tokens, np.array([0, len(tokens)]), corpus.n_words)
        coefficients = [_compute_text_coefficients(fit, tokens) for fit in fits]
    else:
        query_counts = counts[[query_index]]
        square_roots_by_run = (np.sqrt(fit.compute_doc_topic()) for fit in fits)
        coefficients = [square_roots @ square_roots[query_index] for square_roots in square_roots_by_run]
    idf = compute_idf(counts)
    cosines = compute_tfidf(counts, idf) @ compute_tfidf(query_counts, idf).toarray()[0]
    similarities = combine_similarities(np.mean(coefficients, axis=0), cosines)

    top_indices = top_k_indices(similarities, n + 1).tolist()
    indices = [index for index in top_indices if index != query_index and similarities[index] > 0][:n]
    dominant_columns = fits[0].doc_topic[indices].argmax(axis=1)
    dominant_topics = np.array(fits[0].topic_numbers)[dominant_columns]
    return pl.DataFrame(
        {
            "id": pl.Series([corpus.ids[index] for index in indices], dtype=pl.String),
            "similarity": similarities[indices],
            "topic": dominant_topics,
            "name": pl.Series([topic_names.get(topic) for topic in dominant_topics.tolist()], dtype=pl.String),
            "title": pl.Series([corpus.titles[index] for index in indices], dtype=pl.String),
        }
    )


def _encode_query(corpus: Corpus, query: str) -> NDArray[np.int32]:
    """Encode a query that identifies no document as a text. Raise if it appears to be a mistyped id."""
    cause = f"The query {query[:_MAX_QUOTED_QUERY_LENGTH]!r} is not the id or the DOI of a document"
    if re.fullmatch(_IDENTIFIER_PATTERN, query) and query.strip().casefold() not in corpus.vocabulary:
        raise InputError(f"{cause}. Correct it, or pass a text.", parameter="query")
    tokens = encode_documents(corpus, [query]).tokens
    tokens = tokens[np.isin(tokens, corpus.tokens)]
    if not len(tokens):
        message = f"{cause}, and has no word that the documents contain. Correct the id, or pass a longer text."
        raise InputError(message, parameter="query")
    return tokens


def _compute_text_coefficients(fit: Fit, tokens: NDArray[np.int32]) -> NDArray[np.float64]:
    """Compute a text's Bhattacharyya coefficient with each document. It is 0 if `fit` ignores all the `tokens`."""
    corpus = fit.training_corpus
    tokens = tokens[~np.isin(tokens, corpus.word_filter.removed)]
    if not len(tokens):
        return np.zeros(len(corpus))
    # The prior would flatten a short text's topic proportions, so that it would resemble only other short texts.
    tokens = np.tile(tokens, max(1, int(np.median(corpus.lengths)) // len(tokens)))
    proportions = fit.transform_tokens(tokens, np.array([0, len(tokens)]))[0]
    return np.sqrt(fit.compute_doc_topic()) @ np.sqrt(proportions)


def _find_document_index(corpus: Corpus, identifier: str) -> int | None:
    """Find the document that has this id or DOI, or that a duplicate record with this id or DOI repeats."""
    record_ids, document_indices, metadata = corpus.with_copies()
    if identifier not in record_ids:
        identifier = _resolve_dropped_id(corpus, record_ids, identifier)
    if identifier in record_ids:
        return int(document_indices[record_ids.index(identifier)])
    if " " in identifier or not (doi := extract_doi(pl.Series([identifier]))[0]):
        return None
    doi_columns = [pl.Series(record_ids)]
    if "doi" in metadata.columns:
        doi_columns.append(metadata["doi"].cast(pl.String))
    for column in doi_columns:
        if len(matching_records := (extract_doi(column) == doi).arg_true()):
            return int(document_indices[matching_records[0]])
    return None


def _resolve_dropped_id(corpus: Corpus, record_ids: Sequence[str], identifier: str) -> str:
    """Replace the id of a dropped duplicate with that of the kept record. Raise for any other dropped record."""
    dropped = next((record for record in corpus.account.dropped if record.id == identifier), None)
    if dropped is None:
        return identifier
    if dropped.duplicate_of is None or dropped.duplicate_of not in record_ids:
        message = f"The record {identifier!r} was dropped ({dropped.reason}). Pass another id, or a text."
        raise InputError(message, parameter="query")
    return dropped.duplicate_of
