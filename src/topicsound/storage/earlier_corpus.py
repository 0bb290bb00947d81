"""Recognition of a study's stored corpus when its files are read again by a later version of the text processing."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from topicsound.corpus import ingestion_report
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.coverage import count_values_by_column
from topicsound.corpus.frames import select_rows
from topicsound.corpus.new_documents import encode_texts
from topicsound.corpus.sources import SOURCE_RECORDS, SourceRecords
from topicsound.corpus.texts import DocumentTexts
from topicsound.diagnostics import Diagnostic
from topicsound.errors import InputError
from topicsound.storage.corpus import load_corpus
from topicsound.storage.marker import has_first_format
from topicsound.text.pipeline import Pipeline
from topicsound.text.reprocessing import are_terms_explained, list_required_terms

# The keys of `IngestionReport.origin` that name files. The files' contents are compared instead.
_FILE_KEYS = ("source", "join", "stop_words", "synonyms")
_SHORT_TEXT_REASONS = (
    ingestion_report.NO_TEXT,
    ingestion_report.NO_WORDS,
    ingestion_report.ONLY_STOP_WORDS,
    ingestion_report.ONLY_RARE_WORDS,
    ingestion_report.TOO_SHORT,
)
_STORED_CORPUS_NOTE = Diagnostic(
    "stored_corpus_kept",
    "An earlier version of topicsound prepared this study from the same records, so its documents, terms and runs "
    "are kept. For the terms of this version, create a study in another directory.",
    severity="info",
)


def resolve_stored_corpus(study_path: Path, corpus: Corpus) -> Corpus:
    """Return the corpus that a study at `study_path` would use in place of `corpus`. Nothing is written.

    If the study has a pipeline of version 1 and was read from the same records with the same options, the result is
    its stored corpus with the metadata of `corpus`. Otherwise it is `corpus`.
    """
    stored = None
    with suppress(InputError):  # the caller reports a corrupt study, or repairs it
        stored = load_corpus(study_path / "corpus") if has_first_format(study_path) else None
    if stored is None or stored.pipeline is None or corpus.pipeline is None or corpus.pipeline.version == 1:
        return corpus
    if stored.fingerprint == corpus.fingerprint:
        return replace(corpus, pipeline=stored.pipeline)
    records = SOURCE_RECORDS.get(corpus)
    if records is None or _get_options(stored, stored.pipeline) != _get_options(corpus, corpus.pipeline):
        return corpus
    row_by_id = _match_record_ids(stored, records)
    if row_by_id is None or not _has_same_texts(stored, stored.pipeline, records, row_by_id):
        return corpus
    return _update_metadata(stored, corpus, records, row_by_id)


def _get_options(corpus: Corpus, pipeline: Pipeline) -> Any:
    """Get the options with which a corpus was read, as JSON values."""
    options = {name: value for name, value in corpus.account.origin.items() if name not in _FILE_KEYS}
    return json.loads(json.dumps([options, pipeline.stop_words, pipeline.synonyms], default=str))


def _match_record_ids(stored: Corpus, records: SourceRecords) -> dict[str, int] | None:
    """Find the row of each stored record, or return None if the records or the order of the documents differ."""
    new_rows = {record_id: row for row, record_id in enumerate(records.texts["id"])}
    stored_ids = [*stored.ids, *(record.id for record in stored.account.dropped)]
    # Version 1 wrote the ids of a column of floats as "11.0".
    rows = [new_rows.get(record_id, new_rows.get(record_id.removesuffix(".0"), -1)) for record_id in stored_ids]
    if sorted(rows) != list(range(len(new_rows))) or (np.diff(rows[: len(stored)]) < 0).any():
        return None
    return dict(zip(stored_ids, rows, strict=True))


def _has_same_texts(stored: Corpus, pipeline: Pipeline, records: SourceRecords, row_by_id: Mapping[str, int]) -> bool:
    """Return whether the texts of `records` account for the stored documents, and for the short records."""
    vocabulary = set(stored.vocabulary)
    short_rows = [row_by_id[record.id] for record in stored.account.dropped if record.reason in _SHORT_TEXT_REASONS]
    if short_rows and any(
        len(terms) >= pipeline.min_words
        for terms in list_required_terms(pipeline, records.texts[short_rows], vocabulary)
    ):
        return False

    # A record with the same text as a document must account for that document too.
    duplicate_ids = {record.id for record in stored.account.dropped if record.reason == ingestion_report.DUPLICATE_TEXT}
    duplicates = zip(stored.copies.ids, stored.copies.rows, strict=True)
    pairs = [
        *zip(stored.ids, range(len(stored)), strict=True),
        *(pair for pair in duplicates if pair[0] in duplicate_ids),
    ]
    texts = records.texts[[row_by_id[record_id] for record_id, _ in pairs]]
    encoded = encode_texts(stored, texts["text"], texts["heading"])
    stored_tokens = np.split(stored.tokens, stored.offsets[1:-1])
    expected_tokens = [stored_tokens[document] for _, document in pairs]
    changed_rows = [
        row
        for row, tokens in enumerate(np.split(encoded.tokens, encoded.offsets[1:-1]))
        if not np.array_equal(tokens, expected_tokens[row])
    ]
    term_lists = [[stored.vocabulary[token] for token in expected_tokens[row]] for row in changed_rows]
    return not changed_rows or are_terms_explained(pipeline, texts[changed_rows], term_lists, vocabulary)


def _update_metadata(stored: Corpus, corpus: Corpus, records: SourceRecords, row_by_id: Mapping[str, int]) -> Corpus:
    def select_metadata(ids: Sequence[str]) -> pl.DataFrame:
        return select_rows(records.metadata, np.array([row_by_id[record_id] for record_id in ids], np.int64))

    metadata = select_metadata(stored.ids)
    report = replace(
        stored.account,
        notes=list(dict.fromkeys([*stored.account.notes, _STORED_CORPUS_NOTE])),
        with_references=corpus.account.with_references,
        coverage=count_values_by_column(metadata),
        abstracts_by=corpus.account.abstracts_by,
        renamed=corpus.account.renamed,
        derived=corpus.account.derived,
        advice=corpus.account.advice,
        origin=corpus.account.origin,
    )
    duplicates = replace(stored.copies, metadata=select_metadata(stored.copies.ids))
    title_by_id = dict(zip(corpus.ids, corpus.titles, strict=True))
    new_ids = records.texts["id"].gather([row_by_id[record_id] for record_id in stored.ids])
    titles = [title_by_id.get(record_id, title) for record_id, title in zip(new_ids, stored.titles, strict=True)]
    texts = records.texts[[row_by_id[record_id] for record_id in stored.ids]].with_columns(id=pl.Series(stored.ids))
    return replace(
        stored, texts=DocumentTexts(texts), titles=titles, metadata=metadata, copies=duplicates, account=report
    )
