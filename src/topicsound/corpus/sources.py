"""The records from which a corpus was read. They are kept in memory only."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import polars as pl

from topicsound.corpus.corpus import Corpus


class SourceRecords(NamedTuple):
    """Every record that was read, including the dropped ones, in input order."""

    texts: pl.DataFrame
    """The unique ``id``, the ``text`` and the ``heading`` of each record."""
    metadata: pl.DataFrame


SOURCE_RECORDS: WeakKeyDictionary[Corpus, SourceRecords] = WeakKeyDictionary()
"""The records of each corpus that `topicsound.read` returned, for comparison with a study of an earlier version."""
