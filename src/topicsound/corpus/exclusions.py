"""The exclusion of records from a corpus whose model has already been trained."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.corpus.corpus import Corpus, DuplicateRecords
from topicsound.corpus.coverage import count_values_by_column
from topicsound.corpus.frames import select_rows
from topicsound.corpus.generic_words import get_word_specificity
from topicsound.corpus.ingestion_report import DroppedRecord
from topicsound.corpus.texts import DocumentTexts


def exclude_records(corpus: Corpus, reasons: NDArray[np.object_]) -> tuple[Corpus, NDArray[np.int64]]:
    """Drop each record of `Corpus.with_copies` whose reason is not None. Also return the remaining documents' indices.

    If a document's own record is dropped but a record with the same text is not, that one becomes the document.
    """
    ids, document_indices, metadata = corpus.with_copies()
    is_excluded = reasons.astype(bool)
    kept_records = np.flatnonzero(~is_excluded)
    rows, first_positions, new_rows = np.unique(document_indices[kept_records], return_index=True, return_inverse=True)
    is_copy = np.ones(len(kept_records), bool)
    is_copy[first_positions] = False
    document_records, copy_records = kept_records[first_positions], kept_records[is_copy]

    selected = corpus.select(rows)
    document_ids = [ids[record] for record in document_records.tolist()]
    new_id_by_id = {old: new for old, new in zip(selected.ids, document_ids, strict=True) if old != new}
    excluded = [DroppedRecord(ids[record], reasons[record]) for record in np.flatnonzero(is_excluded).tolist()]
    superseded_ids = {*new_id_by_id.values(), *(record.id for record in excluded)}
    copy_reasons = {record.reason for record in corpus.account.dropped if record.duplicate_of}
    dropped = [
        record._replace(duplicate_of=new_id_by_id.get(record.duplicate_of or "", record.duplicate_of))
        for record in corpus.account.dropped
        if record.id not in superseded_ids or record.reason not in copy_reasons
    ]
    document_metadata = select_rows(metadata, document_records)
    coverage = count_values_by_column(document_metadata) if corpus.account.coverage else {}
    texts = corpus.texts
    if new_id_by_id and (table := texts.load_table(selected.ids)) is not None:
        texts = DocumentTexts(table.with_columns(id=pl.Series(document_ids)))
    word_filter = corpus.word_filter
    if not word_filter.keeps_generic_words:  # they must remain those that the model ignores
        word_filter = replace(word_filter, specificity=get_word_specificity(corpus))
    remaining = replace(
        selected,
        ids=document_ids,
        metadata=document_metadata,
        copies=DuplicateRecords(
            [ids[record] for record in copy_records.tolist()],
            new_rows[is_copy].tolist(),
            select_rows(metadata, copy_records),
        ),
        account=replace(corpus.account, dropped=(*dropped, *excluded), coverage=coverage),
        texts=texts,
        word_filter=word_filter,
    )
    return remaining, rows
