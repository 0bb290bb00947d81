"""The metadata of a study that is prepared again from the same documents."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from topicsound.corpus.corpus import Corpus, DuplicateRecords
from topicsound.corpus.coverage import count_values_by_column
from topicsound.corpus.frames import find_column, has_value
from topicsound.corpus.items import REFERENCE_COLUMNS
from topicsound.corpus.quantities import find_year_columns, parse_year_column
from topicsound.diagnostics import Diagnostic
from topicsound.storage.corpus import StoredMetadata, load_stored_metadata

_AUTHOR_KEYWORD_COLUMNS = ("keywords", "author keywords")  # the other kinds of keywords are different data
_RETAINED_CODE = "stored_columns_kept"
_REPLACED_CODE = "stored_columns_replaced"


def merge_stored_metadata(corpus: Corpus, study_path: Path) -> Corpus:
    """Add the stored columns that no column of `corpus` replaces. Absent or corrupt stored metadata is ignored."""
    if (stored := load_stored_metadata(study_path / "corpus")) is None:
        return corpus
    same_columns = _match_column_names(stored, corpus)
    substitutes = _match_column_roles(stored, corpus, same_columns)
    replacements = same_columns | substitutes
    retained = [column for column in stored.documents if column.name not in replacements]
    retained_names = [column.name for column in retained]

    # Saved options may refer to a column by any of its earlier names.
    current_names = replacements | {name: name for name in retained_names}
    renamed = dict(corpus.account.renamed)
    for name, stored_name in [*((name, name) for name in replacements), *stored.renamed.items()]:
        if stored_name in current_names and not find_column(list(current_names.values()), [name]):
            renamed.setdefault(name, current_names[stored_name])

    notes = [note for note in corpus.account.notes if getattr(note, "code", "") not in (_RETAINED_CODE, _REPLACED_CODE)]
    report = replace(
        corpus.account,
        notes=[*notes, *_diagnose_merge(retained_names, substitutes)],
        coverage={**corpus.account.coverage, **count_values_by_column(pl.DataFrame(retained))},
        renamed=renamed,
        derived=[*corpus.account.derived, *(name for name in stored.derived if name in retained_names)],
    )
    if not retained:
        return replace(corpus, account=report)
    return replace(
        corpus,
        account=report,
        metadata=pl.DataFrame([*corpus.metadata, *retained]),
        copies=_add_duplicate_columns(corpus.copies, stored.duplicates, retained),
    )


def _match_column_names(stored: StoredMetadata, corpus: Corpus) -> dict[str, str]:
    """Map each stored column to the column of `corpus` with the same standard name or name in the input file."""
    matches = {}
    new_renamed = corpus.account.renamed
    for column in stored.documents.columns:
        names = [column, *(original for original, name in stored.renamed.items() if name == column)]
        if original_name := find_column(list(new_renamed), names):
            names.append(new_renamed[original_name])
        if match := find_column(corpus.metadata.columns, names):
            matches[column] = match
    return matches


def _match_column_roles(stored: StoredMetadata, corpus: Corpus, same_columns: Mapping[str, str]) -> dict[str, str]:
    """Map each absent column that would be detected in preference to an added column to that added column.

    Otherwise a stored "year" would override the corrected years in "Publication Year".
    """
    added = [name for name in corpus.metadata.columns if name not in same_columns.values()]
    absent = [name for name in stored.documents.columns if name not in same_columns]
    columns = [*(corpus.metadata[name] for name in added), *(stored.documents[name] for name in absent)]
    matches: dict[str, str] = {}
    for candidates in _list_role_candidates({column.name: column for column in columns}):
        if substitute := next((name for name in candidates if name in added), None):
            matches |= dict.fromkeys(candidates[: candidates.index(substitute)], substitute)
    return matches


def _list_role_candidates(columns: Mapping[str, pl.Series]) -> list[list[str]]:
    """List the usable columns of years, of references and of keywords, each in order of precedence."""
    names = [name for name, column in columns.items() if has_value(column).any()]
    candidates = [[name for name in find_year_columns(names) if parse_year_column(columns[name]) is not None]]
    for role_names in (REFERENCE_COLUMNS, _AUTHOR_KEYWORD_COLUMNS):
        candidates.append([match for name in role_names if (match := find_column(names, [name]))])
    return candidates


def _add_duplicate_columns(
    duplicates: DuplicateRecords, stored: DuplicateRecords, retained: Sequence[pl.Series]
) -> DuplicateRecords:
    """Add each duplicate record's own stored values. A record without any gets null, not its document's value."""
    stored_rows = {record_id: row for row, record_id in enumerate(stored.ids)}
    rows = pl.Series([stored_rows.get(record_id) for record_id in duplicates.ids], dtype=pl.Int64)
    columns = [
        stored.metadata[column.name].gather(rows) if column.name in stored.metadata else column.clear(len(rows))
        for column in retained
    ]
    return replace(duplicates, metadata=pl.DataFrame([*duplicates.metadata, *columns]))


def _diagnose_merge(retained_names: Sequence[str], substitutes: Mapping[str, str]) -> list[Diagnostic]:
    diagnostics = []
    if retained_names:
        template = (
            "Columns that this input lacks are kept from the study's earlier input: {columns}. "
            "To remove them, create a study in another directory."
        )
        diagnostics.append(Diagnostic(_RETAINED_CODE, template, columns=", ".join(retained_names)))
    if substitutes:
        template = "Columns of the study's earlier input were replaced: {columns}."
        listing = ", ".join(f"{name!r} by {substitute!r}" for name, substitute in substitutes.items())
        diagnostics.append(Diagnostic(_REPLACED_CODE, template, severity="info", columns=listing))
    return diagnostics
