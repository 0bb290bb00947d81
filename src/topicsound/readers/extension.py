"""The addition of records to a corpus, which is then prepared again as a whole."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from topicsound.corpus import ingestion_report
from topicsound.corpus.building import build_corpus
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.coverage import count_records_with_references
from topicsound.corpus.frames import deduplicate_names, select_rows
from topicsound.corpus.ingestion_report import DroppedRecord, IngestionReport
from topicsound.corpus.records import Records
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.options import SourceOptions, TextOptions
from topicsound.readers.concatenation import concatenate_records
from topicsound.readers.input_names import compute_input_names
from topicsound.readers.python_objects import list_inputs
from topicsound.readers.read import IN_MEMORY_FILE_NAME, read_new_records
from topicsound.text.pipeline import Pipeline

_EARLIER_ORIGIN = "the earlier study"
_PRUNING_KEYS = ("pruning", "min_docs", "max_share", "min_words")


def extend_corpus(corpus: Corpus, source: Any, options: SourceOptions) -> Corpus:
    """Add the records of `source`, which may be a corpus. A repeated record keeps its id and its text."""
    extended = (
        _extend_texts(corpus, corpus.pipeline, source, options) if corpus.pipeline else _extend_tokens(corpus, source)
    )
    notes = [*extended.account.notes, _describe_additions(corpus, extended)]
    return replace(extended, account=replace(extended.account, notes=notes))


def _describe_additions(corpus: Corpus, extended: Corpus) -> Diagnostic:
    def count_duplicates(part: Corpus) -> int:
        return part.account.count_dropped_by_reason().get(ingestion_report.DUPLICATE, 0)

    return Diagnostic(
        "records_added",
        "An update read {read_count:,} of these records. It added {added_count:,} and found {duplicate_count:,} "
        "duplicates; {word_count:,} words are new.",
        severity="info",
        read_count=extended.account.records - corpus.account.records,
        added_count=extended.kept_record_count - corpus.kept_record_count,
        duplicate_count=count_duplicates(extended) - count_duplicates(corpus),
        word_count=len(set(extended.vocabulary).difference(corpus.vocabulary)),
    )


def _extend_texts(corpus: Corpus, pipeline: Pipeline, source: Any, options: SourceOptions) -> Corpus:
    origin = dict(corpus.account.origin)
    if isinstance(source, Corpus):
        added = _convert_to_records(source, IN_MEMORY_FILE_NAME, None)
        file_names = source.account.origin.get("source", [IN_MEMORY_FILE_NAME])
    else:
        inputs = list_inputs(source, "source")
        added = read_new_records(corpus, inputs, options)
        names = compute_input_names(item for item in inputs if isinstance(item, Path))
        file_names = [names[item] if isinstance(item, Path) else IN_MEMORY_FILE_NAME for item in inputs]
    if added.fields.is_empty():
        raise InputError("The new files have a header but no records. Export them again.")

    earlier = _convert_to_records(corpus, _EARLIER_ORIGIN, _find_common_database(corpus, added))
    earlier, added = _separate_row_numbers(earlier, added)
    records = concatenate_records([earlier._replace(notes=[]), added])._replace(earlier_count=earlier.fields.height)
    # Databases spell institutions and count citations differently, so only the same one supersedes a record.
    databases = {note.values["database"] for note in _list_layout_notes(corpus)} or {None}
    records = records._replace(refreshes_metadata=len(databases.union(added.fields["database"])) == 1)
    origin["source"] = list(dict.fromkeys([*origin.get("source", ()), *file_names]))
    extended = build_corpus(records, _get_text_options(pipeline, origin), origin)
    account = _add_omitted_records(extended.account, corpus, earlier)
    if isinstance(source, Corpus):
        account = _add_omitted_records(account, source, added)
    notes = [*_list_layout_notes(corpus), *account.notes]
    return replace(extended, account=replace(account, notes=list(dict.fromkeys(notes))))


def _get_text_options(pipeline: Pipeline, origin: dict[str, Any]) -> TextOptions:
    return TextOptions(
        language=tuple(pipeline.languages) or ("none",),
        lemmas=not origin.get("no_lemmas"),
        phrases=pipeline.phrases,
        stop_words=tuple(pipeline.stop_words),
        synonyms=dict(pipeline.synonyms),
        **{key: origin[key] for key in _PRUNING_KEYS if key in origin},
    )


def _convert_to_records(corpus: Corpus, file_name: str, database: str | None) -> Records:
    if corpus.pipeline is None or (texts := corpus.texts.load_table(corpus.ids)) is None:
        message = Message(
            "An update requires the documents' texts, which this corpus lacks. "
            "Read the same files into its study again with {command:prepare}; the runs are kept."
        )
        raise InputError(message)
    ids, rows, metadata = corpus.with_copies()
    fields = pl.DataFrame({"own_id": ids, "text": texts["text"][rows], "title": pl.Series(corpus.titles)[rows]})
    fields = fields.with_columns(
        heading=texts["heading"][rows],
        id="own_id",
        has_abstract=pl.col("text").is_not_null(),
        database=pl.lit(database, pl.String),
        file=pl.lit(file_name),
    )
    account = corpus.account
    return Records(
        fields, metadata, corpus.pipeline.columns, account.notes, account.renamed, account.derived, account.advice
    )


def _list_layout_notes(corpus: Corpus) -> Iterator[Diagnostic]:
    return (note for note in corpus.account.notes if isinstance(note, Diagnostic) and note.code == "layout_detected")


def _find_common_database(corpus: Corpus, added: Records) -> str | None:
    """Name the earlier records' database. Within one, equal texts may be distinct works, such as renewals."""
    databases = [note.values["database"] for note in _list_layout_notes(corpus)]
    added_databases = set(added.fields["database"])
    return next((database for database in databases if database in added_databases), next(iter(databases), None))


def _separate_row_numbers(earlier: Records, added: Records) -> tuple[Records, Records]:
    """Number the added records that have no id after the earlier ones, and match them by their contents alone."""
    fields = added.fields.select(earlier.fields.columns)
    if not fields["own_id"].count():
        earlier = earlier._replace(fields=earlier.fields.with_columns(own_id=pl.lit(None, pl.String)))
        last_number = earlier.fields["id"].cast(pl.Int64, strict=False).max()
        if isinstance(last_number, int):
            fields = fields.with_columns(id=(pl.int_range(1, pl.len() + 1) + last_number).cast(pl.String))
    return earlier, added._replace(fields=fields)


def _add_omitted_records(account: IngestionReport, part: Corpus, included: Records) -> IngestionReport:
    """Count the records that were dropped when `part` was read. `included` has its other records."""
    copy_ids = set(part.copies.ids)
    reasons = {record.id: record.reason for record in part.account.dropped if record.id in copy_ids}
    omitted = [record for record in part.account.dropped if record.id not in copy_ids]
    dropped = [
        record._replace(reason=reasons.get(record.id, record.reason)) if record.duplicate_of else record
        for record in account.dropped
    ]
    return replace(
        account,
        records=account.records + len(omitted),
        with_abstract=account.with_abstract + part.account.with_abstract - int(included.fields["has_abstract"].sum()),
        with_references=account.with_references
        + part.account.with_references
        - count_records_with_references(included.metadata),
        dropped=(*omitted, *dropped),
    )


def _extend_tokens(corpus: Corpus, added: Any) -> Corpus:
    """Concatenate two corpora of tokens. A document with the id and the words of an earlier one is a duplicate."""
    if not isinstance(added, Corpus) or added.pipeline is not None:
        message = "The study was created from tokens. Pass the new documents as a corpus from Corpus.from_tokens."
        raise InputError(message, parameter="source")
    words_by_id = dict(zip(corpus.ids, corpus.token_lists(), strict=True))
    added_words = added.token_lists()
    is_duplicate = np.array([words_by_id.get(key) == words for key, words in zip(added.ids, added_words, strict=True)])
    rows = np.flatnonzero(~is_duplicate)
    ids = deduplicate_names([*corpus.ids, *(added.ids[row] for row in rows)])
    parts = [(corpus.ids, corpus.metadata), (ids[len(corpus) :], select_rows(added.metadata, rows))]
    batches = [
        Records(pl.DataFrame({"id": keys}, {"id": pl.String}), table, (), (), {}, (), ()) for keys, table in parts
    ]
    extended = Corpus.from_tokens(
        [*words_by_id.values(), *(added_words[row] for row in rows)],
        ids=ids,
        metadata=concatenate_records(batches).metadata if corpus.metadata.width + added.metadata.width else None,
    )
    duplicates = [
        DroppedRecord(key, ingestion_report.DUPLICATE, key) for key in np.array(added.ids)[is_duplicate].tolist()
    ]
    dropped = (*corpus.account.dropped, *added.account.dropped, *duplicates)
    return replace(extended, account=replace(extended.account, records=len(extended) + len(dropped), dropped=dropped))
