"""The ingestion report: every record that was read is either a document or is dropped for a stated reason."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import polars as pl

from topicsound.diagnostics import Diagnostic, Message

# The drop reasons. Their values are stored and exported.
NO_TEXT = "no text"
DUPLICATE = "duplicate"
DUPLICATE_TEXT = "duplicate text"
SAME_FAMILY = "same patent family"
GARBLED = "garbled"
OTHER_LANGUAGE = "other language"
NO_WORDS = "no words"
ONLY_STOP_WORDS = "only stop words"
ONLY_SHORT_WORDS = "only short words"
ONLY_RARE_WORDS = "only rare words"
ONLY_COMMON_WORDS = "only common words"
TOO_SHORT = "too short"
NOT_SELECTED = "not selected"
EXCLUDED = "excluded"

DROP_REASON_HINTS = {
    GARBLED: Message("set {param:encoding} to the files' encoding, or export them again"),
    OTHER_LANGUAGE: Message("list every language, as in {param:language='en,es'}"),
    NO_WORDS: Message("set {param:text} to a column that contains running text"),
    ONLY_STOP_WORDS: Message("shorten {param:stop_words}, or pass {param:language='none'}"),
    ONLY_SHORT_WORDS: Message("omit {param:pruning}"),
    ONLY_RARE_WORDS: Message("lower {param:min_docs}"),
    ONLY_COMMON_WORDS: Message("raise {param:max_share}"),
    TOO_SHORT: Message("lower {param:min_words}"),
}
"""For each reason that an option controls, an imperative clause that says how to keep those records."""


class DroppedRecord(NamedTuple):
    """A record that is not a document of the corpus."""

    id: str
    reason: str
    duplicate_of: str | None = None
    """The id of the record that represents this one, if it was dropped as a duplicate."""


@dataclass(frozen=True)
class IngestionReport:
    """What was read to build a corpus, and what was dropped.

    Attributes
    ----------
    records
        The number of records read, which equals the number of documents plus the number of dropped records.
    with_abstract, with_references
        The numbers of records with an abstract and with cited references, including dropped records.
    dropped
        The dropped records, in input order, followed by the documents that `topicsound.Corpus.select` excluded.
    notes
        Diagnostics about reading and preprocessing. A study that stored no diagnostic codes loads plain strings.
    coverage
        For each metadata column, the number of documents that have a value.
    abstracts_by
        For "year" and "source", a mapping from each value to ``[records with an abstract, all records]``.
    renamed
        The standard name of each database column that was renamed.
    derived
        The metadata columns that a database computed from the text.
    advice
        Instructions for exporting cited references from the source databases, which are shown if there are none.
    origin
        The non-default arguments of `topicsound.read`. Paths are relative to the inputs' common directory.
    """

    records: int
    with_abstract: int
    with_references: int
    dropped: Sequence[DroppedRecord] = ()
    notes: Sequence[str] = ()
    coverage: Mapping[str, int] = field(default_factory=dict)
    abstracts_by: Mapping[str, Mapping[str, Sequence[int]]] = field(default_factory=dict)
    renamed: Mapping[str, str] = field(default_factory=dict)
    derived: Sequence[str] = ()
    advice: Sequence[str] = ()
    origin: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def create_without_drops(cls, n_documents: int) -> IngestionReport:
        """Create the report of a corpus that was built without preprocessing, so that no record was dropped."""
        return cls(records=n_documents, with_abstract=n_documents, with_references=0)

    def exclude_documents(self, ids: Sequence[str], coverage: Mapping[str, int]) -> IngestionReport:
        """Derive the report of a subset, which lacks the documents `ids` and has the metadata `coverage`."""
        template = "Documents were excluded after reading ({count:,}), so reading the files again gives another corpus."
        return replace(
            self,
            dropped=(*self.dropped, *(DroppedRecord(document_id, NOT_SELECTED) for document_id in ids)),
            notes=[*self.notes, Diagnostic("documents_excluded", template, severity="info", count=len(ids))],
            coverage=coverage,
        )

    def count_dropped_by_reason(self) -> dict[str, int]:
        """Count the dropped records by reason.

        Returns
        -------
        dict of str to int
            The count of each reason that occurs, in descending order.
        """
        return dict(Counter(record.reason for record in self.dropped).most_common())


def build_dropped_table(report: IngestionReport) -> pl.DataFrame:
    return pl.DataFrame(list(report.dropped), dict.fromkeys(DroppedRecord._fields, pl.String), orient="row")
