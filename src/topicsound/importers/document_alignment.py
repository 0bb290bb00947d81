"""Alignment of an external run's rows with a corpus's documents, by document id."""

from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound._internal.formatting import format_count
from topicsound.corpus.corpus import Corpus
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.importers.records import ExternalRun
from topicsound.models.base import normalize_rows

_MAX_MISSING_DOCUMENT_FRACTION = 0.05
_MIN_UNTRUNCATED_ROW_SUM = 0.99
_MAX_PATH_SUFFIX_DEPTH = 3
_MAX_DISPLAYED_ID_LENGTH = 60


class AlignedDocuments(NamedTuple):
    doc_topic: NDArray[np.float64]
    """One normalised row per document of the corpus. A missing document has uniform proportions."""
    is_missing: NDArray[np.bool_]
    """For each document, whether the run has no row for it, or a row of zeros."""
    warnings: list[Diagnostic]


def align_documents(run: ExternalRun, corpus: Corpus) -> AlignedDocuments:
    """Reorder and normalise the rows of ``run.doc_topic``, which has been validated."""
    external_ids = _validate_ids(run, len(run.doc_topic), corpus)
    row_indices = _find_row_indices(external_ids, corpus)
    has_row = row_indices >= 0
    doc_topic = run.doc_topic[row_indices]
    row_sums = doc_topic.sum(axis=1) * has_row
    is_missing = row_sums == 0
    is_absent = ~has_row if run.has_unassigned_documents and not is_missing.all() else is_missing
    if is_absent.mean() > _MAX_MISSING_DOCUMENT_FRACTION:
        message = Message(
            "The topic proportions of {missing_count:,} of the study's {document_count:,} documents, such as "
            "{missing_id!r}, are missing from {source}, whose first id is {first_id!r}. Train on the file that "
            "{command:export} writes with {param:only='corpus'}, or prepare a study of the same records.",
            missing_count=int(is_absent.sum()),
            document_count=len(corpus),
            missing_id=corpus.ids[is_absent.argmax()],
            source=run.source,
            first_id=external_ids[0][:_MAX_DISPLAYED_ID_LENGTH],
        )
        raise InputError(message)

    warnings = []
    if unmatched_row_count := len(external_ids) - len(set(row_indices[has_row])):
        warnings.append(
            Diagnostic(
                "import_rows_unmatched",
                "Ignored {rows} of {source} with no matching document in the study.",
                rows=format_count(unmatched_row_count, "row"),
                source=run.source,
            )
        )
    is_truncated = ~is_missing & (row_sums < _MIN_UNTRUNCATED_ROW_SUM)
    if is_truncated.any():
        warnings.append(
            Diagnostic(
                "import_proportions_truncated",
                "The topic proportions of {documents} in {source} sum to less than 1 (minimum {min_row_sum:.2f}), "
                "probably because small values were truncated. They were renormalised. For exact scores, save every "
                "proportion.",
                documents=format_count(int(is_truncated.sum()), "document"),
                source=run.source,
                min_row_sum=float(row_sums[is_truncated].min()),
            )
        )
    doc_topic[is_missing] = 1
    return AlignedDocuments(normalize_rows(doc_topic), is_missing, warnings)


def _validate_ids(run: ExternalRun, row_count: int, corpus: Corpus) -> list[str]:
    """Return the run's ids as strings, after checking that they identify its rows unambiguously."""
    external_ids = [str(document_id) for document_id in run.ids or ()]
    if len(external_ids) != row_count:
        message = Message(
            "{param:ids} has length {id_count:,}, but {source} has {rows} of topic proportions. "
            "Pass one id per row, in the order of the rows.",
            id_count=len(external_ids),
            source=run.source,
            rows=format_count(row_count, "row"),
        )
        raise InputError(message, parameter="ids")
    is_duplicate = pl.Series(external_ids).is_duplicated()
    if is_duplicate.any():
        duplicate_id = external_ids[is_duplicate.arg_true()[0]]
        raise InputError(f"The id {duplicate_id!r} occurs more than once in {run.source}. Keep one row per document.")
    # Zero-based row numbers would match all but one of the one-based record numbers, each to the wrong document.
    boundary_ids = {"0", str(row_count)}
    is_zero_based = boundary_ids.intersection(external_ids) == {"0"}
    is_corpus_one_based = boundary_ids.intersection(corpus.ids) == {str(row_count)}
    if is_zero_based and is_corpus_one_based:
        raise InputError(
            f"The ids of {run.source} are numbered from 0, but the study's are numbered from 1. Use the study's ids."
        )
    return external_ids


def _find_row_indices(external_ids: list[str], corpus: Corpus) -> NDArray[np.int64]:
    """Find each document's row in the run, or -1. A document without a row uses that of a duplicate record."""
    row_by_id = {document_id: row for row, document_id in enumerate(_decode_ids(external_ids, set(corpus.ids)))}
    row_indices = np.array([row_by_id.get(document_id, -1) for document_id in corpus.ids])
    for duplicate_id, document_index in zip(corpus.copies.ids, corpus.copies.rows, strict=True):
        if row_indices[document_index] < 0:
            row_indices[document_index] = row_by_id.get(duplicate_id, -1)
    return row_indices


def _decode_ids(external_ids: list[str], corpus_ids: set[str]) -> list[str]:
    """Return the first interpretation of `external_ids` that matches the most documents.

    The ids may be literal, percent-encoded as in the exported corpus file, or the file URIs that MALLET assigns when
    it imports a directory. A URI is matched by its stem or by its last path components.
    """
    if corpus_ids.issubset(external_ids):
        return external_ids
    unquoted_ids = [unquote(document_id) for document_id in external_ids]
    paths = [PurePosixPath(document_id) for document_id in unquoted_ids]
    candidates = [external_ids, unquoted_ids, [path.stem for path in paths]]
    for depth in range(1, _MAX_PATH_SUFFIX_DEPTH + 1):
        candidates.append(["/".join(path.parts[-depth:]) for path in paths])
    return max(candidates, key=lambda candidate_ids: len(corpus_ids.intersection(candidate_ids)))
