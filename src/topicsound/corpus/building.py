"""Construction of a corpus and its ingestion report from records."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.corpus import ingestion_report
from topicsound.corpus.corpus import Corpus, DuplicateRecords
from topicsound.corpus.coverage import (
    count_abstracts_by_group,
    count_records_with_references,
    count_values_by_column,
    diagnose_abstract_coverage,
)
from topicsound.corpus.duplicates import RecordGroups, find_conflicting_columns, group_records, merge_metadata
from topicsound.corpus.frames import deduplicate_names, select_rows
from topicsound.corpus.ingestion_diagnostics import diagnose_duplicates, diagnose_language, diagnose_removed_text
from topicsound.corpus.ingestion_report import DroppedRecord, IngestionReport
from topicsound.corpus.records import Records
from topicsound.corpus.sources import SOURCE_RECORDS, SourceRecords
from topicsound.corpus.texts import DocumentTexts
from topicsound.corpus.vocabulary import EncodedCorpus, encode_corpus
from topicsound.diagnostics import Diagnostic
from topicsound.options import TextOptions
from topicsound.text.boilerplate import find_repeated_lines, remove_lines
from topicsound.text.chunks import split_chunks
from topicsound.text.cleaning import clean_texts, prepend_headings
from topicsound.text.configuration import create_pipeline, validate_text_options
from topicsound.text.language_detection import detect_language, remove_foreign_sentences
from topicsound.text.languages import parse_language_codes
from topicsound.text.markup import INLINE_TAG_PATTERN
from topicsound.text.segmentation import detect_unspaced_language
from topicsound.text.words import WordSequences, split_words

_MAX_TITLE_CHARS = 200


class _TokenizedRecords(NamedTuple):
    words: WordSequences
    repeated_lines: list[str]
    segmenter: str | None


class _PreprocessingResult(NamedTuple):
    encoded: EncodedCorpus
    groups: RecordGroups
    drop_reasons: NDArray[np.object_]
    """For each record, the reason why the text that represents it cannot be modelled, or None."""
    diagnostics: list[Diagnostic]


def build_corpus(records: Records, options: TextOptions, origin: Mapping[str, Any]) -> Corpus:
    """Merge duplicate records, drop those that cannot be modelled, and encode the others.

    ``options.stop_words`` must be a tuple and ``options.synonyms`` a dict or None, not paths. `origin` becomes
    `IngestionReport.origin`.
    """
    validate_text_options(options)
    fields = records.fields
    encoded, groups, drop_reasons, text_diagnostics = _preprocess_records(records, options)
    is_in_output = ~drop_reasons.astype(bool) & groups.is_work_representative
    document_rows = np.flatnonzero(is_in_output & groups.is_text_representative)
    duplicate_rows = np.flatnonzero(is_in_output & ~groups.is_text_representative)

    ids = _assign_unique_ids(fields["id"], is_in_output)
    document_ids = ids[document_rows].tolist()
    id_pairs = zip(fields["id"].gather(document_rows), document_ids, strict=True)
    renamed_ids = [new_id for original_id, new_id in id_pairs if new_id != original_id]

    outdated_count = records.earlier_count if records.refreshes_metadata else 0
    metadata = merge_metadata(records.metadata, groups.work_rows, outdated_count)
    document_metadata = select_rows(metadata, document_rows)
    conflicting_columns = find_conflicting_columns(records.metadata, groups.work_rows, fields["file"])
    abstract_counts = count_abstracts_by_group(records)
    report = IngestionReport(
        records=fields.height,
        with_abstract=int(fields["has_abstract"].sum()),
        with_references=count_records_with_references(records.metadata),
        dropped=_list_dropped_records(ids, groups, drop_reasons, duplicate_rows),
        notes=[
            *records.notes,
            *text_diagnostics,
            *diagnose_abstract_coverage(records, abstract_counts),
            *diagnose_duplicates(conflicting_columns, len(duplicate_rows), renamed_ids),
        ],
        coverage=count_values_by_column(document_metadata),
        abstracts_by=abstract_counts,
        renamed=records.renamed,
        derived=records.derived,
        advice=records.advice,
        origin=origin,
    )
    texts = fields.select("text", "heading", id=pl.Series(ids.tolist(), dtype=pl.String))
    corpus = Corpus(
        tokens=encoded.tokens,
        offsets=np.append(encoded.offsets[document_rows], len(encoded.tokens)),
        vocabulary=encoded.vocabulary,
        ids=document_ids,
        titles=_format_titles(fields, document_rows),
        account=report,
        metadata=document_metadata,
        pipeline=encoded.pipeline,
        copies=DuplicateRecords(
            ids=ids[duplicate_rows].tolist(),
            rows=np.searchsorted(document_rows, groups.text_rows[duplicate_rows]).tolist(),
            metadata=select_rows(metadata, duplicate_rows),
        ),
        texts=DocumentTexts(texts),
    )
    SOURCE_RECORDS[corpus] = SourceRecords(texts, metadata)
    return corpus


def _preprocess_records(records: Records, options: TextOptions) -> _PreprocessingResult:
    """Tokenise and group the records, then fit a pipeline to one text of each group and encode those texts."""
    fields = records.fields
    words, repeated_lines, segmenter = _tokenize_records(fields)
    groups = group_records(fields, records.metadata, words, records.earlier_count)

    drop_reasons = np.full(fields.height, None, object)
    drop_reasons[words.is_garbled] = ingestion_report.GARBLED
    drop_reasons[(fields["text"].is_null() & fields["heading"].is_null()).to_numpy()] = ingestion_report.NO_TEXT
    words = words.filter_texts(~drop_reasons.astype(bool) & groups.is_text_representative)

    languages = _resolve_languages(options, words, segmenter)
    words, is_foreign = remove_foreign_sentences(words, languages)
    drop_reasons[is_foreign] = ingestion_report.OTHER_LANGUAGE
    is_training_text = ~drop_reasons.astype(bool) & groups.is_text_representative
    words = words.filter_texts(is_training_text)

    n_documents = int(is_training_text.sum())
    pipeline = create_pipeline(
        options,
        n_documents=n_documents,
        columns=records.text_columns,
        languages=languages,
        segmenter=segmenter,
        boilerplate=repeated_lines,
    )
    encoded = encode_corpus(words, n_documents, pipeline, options.min_words)
    drop_reasons[is_training_text] = encoded.drop_reasons[is_training_text]
    diagnostics = [
        *diagnose_language(encoded.pipeline, options, words, int(is_foreign.sum())),
        *diagnose_removed_text(encoded.pipeline, words),
    ]
    return _PreprocessingResult(encoded, groups, drop_reasons[groups.text_rows], diagnostics)


def _tokenize_records(fields: pl.DataFrame) -> _TokenizedRecords:
    texts = clean_texts(fields["text"])
    repeated_lines = find_repeated_lines(texts)
    chunks = split_chunks(prepend_headings(remove_lines(texts, repeated_lines), fields["heading"]))
    del texts  # lowers the peak memory of split_words
    segmenter = detect_unspaced_language(chunks)
    return _TokenizedRecords(split_words(chunks, segmenter), repeated_lines, segmenter)


def _resolve_languages(options: TextOptions, words: WordSequences, segmenter: str | None) -> tuple[str, ...]:
    """Return the requested languages, or else the detected language if there is one."""
    if options.language is not None:
        return parse_language_codes(options.language)
    language = segmenter or detect_language(words)
    return (language,) if language else ()


def _assign_unique_ids(ids: pl.Series, is_in_output: NDArray[np.bool_]) -> NDArray[np.object_]:
    """Add suffixes to repeated ids. Records that appear in the outputs have priority for the unchanged id."""
    priority_order = np.argsort(~is_in_output, kind="stable")
    unique_ids = np.empty(len(ids), object)
    unique_ids[priority_order] = deduplicate_names(ids.gather(priority_order))
    return unique_ids


def _list_dropped_records(
    ids: NDArray[np.object_],
    groups: RecordGroups,
    text_drop_reasons: NDArray[np.object_],
    duplicate_rows: NDArray[np.int64],
) -> tuple[DroppedRecord, ...]:
    """List the records that are not documents. `duplicate_rows` are the works that another work's text represents."""
    reasons = text_drop_reasons.copy()
    duplicate_of = np.full(len(ids), None, object)

    document_rows = groups.text_rows[duplicate_rows]
    has_same_text = groups.text_digests[duplicate_rows] == groups.text_digests[document_rows]
    reasons[duplicate_rows] = np.where(has_same_text, ingestion_report.DUPLICATE_TEXT, ingestion_report.SAME_FAMILY)
    duplicate_of[duplicate_rows] = ids[document_rows]

    is_repeated_work = ~groups.is_work_representative
    reasons[is_repeated_work] = ingestion_report.DUPLICATE
    duplicate_of[is_repeated_work] = ids[groups.work_rows[is_repeated_work]]
    return tuple(
        DroppedRecord(ids[row], str(reasons[row]), duplicate_of[row]) for row in np.flatnonzero(reasons.astype(bool))
    )


def _format_titles(fields: pl.DataFrame, rows: NDArray[np.int64]) -> list[str]:
    """Format the title of each row, or else the start of its text, as one line without inline tags."""
    titles = fields.select(pl.coalesce("title", "text").gather(rows).str.head(_MAX_TITLE_CHARS)).to_series()
    titles = titles.str.replace_all(INLINE_TAG_PATTERN, "").fill_null("")
    return titles.str.replace_all(r"\s+", " ").str.strip_chars().to_list()
