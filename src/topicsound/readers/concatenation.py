"""Concatenation of the records of several tables."""

from collections.abc import Sequence

import polars as pl

from topicsound.corpus.frames import normalize_column_name
from topicsound.corpus.items import split_items
from topicsound.corpus.records import Records
from topicsound.diagnostics import Diagnostic
from topicsound.errors import InputError
from topicsound.readers.table import PrimaryTable


def concatenate_records(batches: Sequence[Records]) -> Records:
    """Concatenate records in order. Metadata columns match by normalized name, and take the first spelling."""
    frames = _align_column_names([batch.metadata for batch in batches])
    columns = []
    for name in dict.fromkeys(name for frame in frames for name in frame.columns):
        segments = [
            frame[name] if name in frame.columns else _build_null_column(name, batch.fields.height)
            for frame, batch in zip(frames, batches, strict=True)
        ]
        columns.append(_concatenate_column(segments))
    return Records(
        fields=pl.concat([batch.fields for batch in batches]),
        metadata=pl.DataFrame(columns),
        text_columns=batches[0].text_columns,
        notes=list(dict.fromkeys(note for batch in batches for note in batch.notes)),
        renamed={export_name: name for batch in batches for export_name, name in batch.renamed.items()},
        derived=list(dict.fromkeys(name for batch in batches for name in batch.derived)),
        advice=list(dict.fromkeys(advice for batch in batches for advice in batch.advice)),
    )


def align_renamed_fields(batches: Sequence[Records], primary_tables: Sequence[PrimaryTable]) -> list[Records]:
    """Rename a standard field in every export if a user's column has its name in one, so that the two do not mix.

    `batches` are the records of `primary_tables`.
    """
    conflicts = {
        note.values["field"]: note
        for batch in batches
        for note in batch.notes
        if isinstance(note, Diagnostic) and note.code == "field_renamed"
    }
    aligned_batches = []
    for batch, (table, layout) in zip(batches, primary_tables, strict=True):
        for field, note in conflicts.items():
            is_user_column = field in table.frame.columns and field not in batch.renamed.values()
            if layout and field in batch.metadata.columns and not is_user_column:
                batch = _rename_field(batch, note, f"{field} ({layout.database})")
        aligned_batches.append(batch)
    return aligned_batches


def _rename_field(batch: Records, conflict: Diagnostic, new_name: str) -> Records:
    field = conflict.values["field"]
    if new_name in batch.metadata.columns:
        return batch
    note = Diagnostic(conflict.code, conflict.template, severity=conflict.severity, field=field, name=new_name)
    return batch._replace(
        metadata=batch.metadata.rename({field: new_name}),
        notes=[*batch.notes, note],
        renamed={export_name: new_name if name == field else name for export_name, name in batch.renamed.items()},
        derived=[new_name if name == field else name for name in batch.derived],
    )


def _align_column_names(frames: Sequence[pl.DataFrame]) -> list[pl.DataFrame]:
    """Rename each column to the first spelling of its normalized name, and convert categories to strings."""
    first_spellings: dict[str, str] = {}
    aligned_frames = []
    for frame in frames:
        spellings = {name: first_spellings.setdefault(normalize_column_name(name), name) for name in frame.columns}
        new_names = {name: spelling for name, spelling in spellings.items() if spelling not in frame.columns}
        aligned_frames.append(frame.with_columns(pl.col(pl.Categorical, pl.Enum).cast(pl.String)).rename(new_names))
    return aligned_frames


def _build_null_column(name: str, row_count: int) -> pl.Series:
    return pl.Series(name, [None] * row_count)


def _concatenate_column(segments: list[pl.Series]) -> pl.Series:
    """Concatenate in a common type. Texts are split if another segment has lists, and all-null segments are untyped."""
    if any(segment.dtype == pl.List(pl.String) for segment in segments):
        segments = [
            split_items(segment) if segment.count() and not segment.dtype.is_nested() else segment
            for segment in segments
        ]
    if any(segment.count() for segment in segments):
        segments = [
            segment if segment.count() else _build_null_column(segment.name, len(segment)) for segment in segments
        ]
    dtypes = {segment.dtype for segment in segments} - {pl.Null()}
    if len(dtypes) > 1 and any(dtype.is_temporal() for dtype in dtypes):  # Polars would cast a date to a day count.
        segments = [
            segment if segment.dtype.is_nested() else segment.cast(pl.String, strict=False) for segment in segments
        ]
    try:
        return pl.concat([segment.to_frame() for segment in segments], how="vertical_relaxed").to_series()
    except pl.exceptions.PolarsError:
        types = " and ".join(dict.fromkeys(str(segment.dtype) for segment in segments))
        raise InputError(
            f"Column {segments[0].name!r} has the types {types} in different files. Convert it to one, or drop it."
        ) from None
