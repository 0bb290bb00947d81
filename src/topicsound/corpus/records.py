"""The records that the readers produce, before text preprocessing."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl


class Records(NamedTuple):
    """Records in a format that is independent of their source.

    Attributes
    ----------
    fields
        One row per record, with these columns: ``id``; ``own_id``, the id from the source, which is null where ``id``
        is a row number; ``text`` and ``heading``, which are modelled together; ``title``; ``has_abstract``; and the
        ``database`` and ``file`` of origin.
    metadata
        The other columns, with one row per record.
    text_columns
        The source columns of ``text`` and ``heading``.
    notes
        The readers' `topicsound.diagnostics.Diagnostic` objects.
    renamed, derived, advice
        As in `topicsound.corpus.ingestion_report.IngestionReport`.
    earlier_count
        The number of leading records that are from an earlier corpus. Each represents the records that repeat it, so
        that its id and its text persist.
    refreshes_metadata
        Whether the metadata of those repeats replaces its own. Otherwise it only fills the gaps.
    """

    fields: pl.DataFrame
    metadata: pl.DataFrame
    text_columns: Sequence[str]
    notes: Sequence[str]
    renamed: Mapping[str, str]
    derived: Sequence[str]
    advice: Sequence[str]
    earlier_count: int = 0
    refreshes_metadata: bool = False
