"""Side tables, which add abstracts, classes or citations to the records of a primary table by id."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

import polars as pl

from topicsound.corpus.frames import deduplicate_names, find_column, format_column_list, normalize_column_name
from topicsound.corpus.numbers import parse_numbers, strip_zero_fractions
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.readers.columns import cast_to_string, has_text_column
from topicsound.readers.file_keys import find_file_column, is_file_list, resolve_file_ids
from topicsound.readers.join_keys import JoinKeys, align_zero_padding, find_join_keys, normalize_ids
from topicsound.readers.layouts import get_layout_columns, match_frame_layout
from topicsound.readers.table import PrimaryTable, Table

_CITED_COLUMN_PREFIXES = ("cited", "target", "to ", "reference")
_NON_EDGE_COLUMN_PREFIXES = ("references", "cited by", "cited ref")  # Lists of references, and citation counts.
_WEIGHT_COLUMNS = ("weight", "share", "score", "fraction")
_KEY_COLUMN = "\0key"  # A name that no input column has.


class TablePartition(NamedTuple):
    """Tables by their role. The user passed the explicit side tables as such; the others were detected."""

    primary_tables: list[PrimaryTable]
    explicit_side_tables: Sequence[Table] = ()
    detected_side_tables: Sequence[Table] = ()


class JoinedTables(NamedTuple):
    """The primary tables with the side tables' columns, and notes on each join."""

    primary_tables: list[PrimaryTable]
    notes: list[Diagnostic]


def partition_tables(
    tables: Sequence[Table], explicit_side_tables: Sequence[Table], text_columns: Sequence[str]
) -> TablePartition:
    """Find the primary tables among `tables`. A table without text is a side table, unless no table has text.

    A table that lists the plain text files is a side table even if it has a text, such as their descriptions.
    """
    file_ids = next((table.frame["id"] for table in tables if table.has_file_ids), None)
    matches = [match_frame_layout(table.frame) for table in tables]
    primary_layouts = {match.layout for match in matches if match.layout and not match.is_supplement}
    primary_tables = []
    detected_side_tables = []
    for table, (layout, is_supplement) in zip(tables, matches, strict=True):
        if layout:
            is_primary = not is_supplement or layout not in primary_layouts
        elif file_ids is not None and is_file_list(table, file_ids):
            is_primary = False
        else:
            accompanies_export = table.is_optional and bool(primary_layouts)
            is_primary = not accompanies_export and has_text_column(table.frame, text_columns)
        if is_primary:
            primary_tables.append(PrimaryTable(table, layout))
        else:
            detected_side_tables.append(table)
    if not primary_tables:
        return TablePartition([PrimaryTable(table, None) for table in tables])
    return TablePartition(primary_tables, explicit_side_tables, detected_side_tables)


def join_side_tables(partition: TablePartition, id_column: str | None) -> JoinedTables:
    """Join each side table to every primary table with which it has an id in common."""
    primary_tables = list(partition.primary_tables)
    unmatched_tables = []
    notes = []
    explicit_tables = _concatenate_same_schema(partition.explicit_side_tables)
    for side_index, side in enumerate([*explicit_tables, *_concatenate_same_schema(partition.detected_side_tables)]):
        is_explicit = side_index < len(explicit_tables)
        keys_by_index = {
            index: keys
            for index, primary in enumerate(primary_tables)
            if (keys := _find_keys(side, primary, id_column, is_explicit=is_explicit))
        }
        if not keys_by_index:
            if not side.is_optional:
                raise _build_unjoinable_error(side, primary_tables)
            template = "{table} was skipped because it has neither records nor their ids."
            notes.append(Diagnostic("table_skipped", template, table=side.name))
            continue
        is_matched = pl.repeat(False, side.frame.height, eager=True)
        for index, keys in keys_by_index.items():
            primary_tables[index], matched_rows = _join_table(primary_tables[index], side, keys)
            is_matched |= matched_rows
        first_keys = next(iter(keys_by_index.values()))
        notes += [*side.notes, _diagnose_join(side, first_keys.side_column, is_matched)]
        layout = match_frame_layout(side.frame).layout
        if layout and not is_matched.all():  # A database's abstracts are records even without their primary rows.
            unmatched_tables.append(PrimaryTable(Table(side.name, side.frame.filter(~is_matched)), layout))
    return JoinedTables([*primary_tables, *unmatched_tables], notes)


def _find_keys(side: Table, primary: PrimaryTable, id_column: str | None, *, is_explicit: bool) -> JoinKeys | None:
    keys = find_join_keys(side, primary, id_column, is_explicit=is_explicit)
    if not keys and primary.table.has_file_ids and (name := find_file_column(side, primary.table.frame["id"])):
        return JoinKeys(name, "id")
    return keys


def _build_unjoinable_error(side: Table, primary_tables: Sequence[PrimaryTable]) -> InputError:
    for table in (side, max((primary.table for primary in primary_tables), key=lambda table: table.frame.height)):
        if table.frame.is_empty():
            return InputError(f"{table.name} has a header but no rows. Export it again, with the records.")
    message = Message(
        "{table} has no text, and no column with the other files' ids. Pass its text column as {param:text}, "
        "or add a column that is named like their id column. Its columns are: {columns}.",
        table=side.name,
        columns=format_column_list(side.frame.columns),
    )
    return InputError(message)


def _diagnose_join(side: Table, key_column: str, is_matched: pl.Series) -> Diagnostic:
    is_complete = is_matched.all()
    return Diagnostic(
        "side_table_joined" if is_complete else "side_rows_unmatched",
        "{table} was joined by {column!r}: {matched_count:,} of its {row_count:,} rows match a record.",
        severity="info" if is_complete else "warning",
        table=side.name,
        column=key_column[:40],
        matched_count=int(is_matched.sum()),
        row_count=len(is_matched),
    )


def _concatenate_same_schema(tables: Sequence[Table]) -> list[Table]:
    """Concatenate the tables that have the same normalized column names and compatible types."""
    tables_by_schema: dict[tuple[str, ...], list[Table]] = {}
    for table in tables:
        tables_by_schema.setdefault(tuple(map(normalize_column_name, table.frame.columns)), []).append(table)
    concatenated_tables = []
    for first_table, *other_tables in tables_by_schema.values():
        other_frames = [
            table.frame.rename(dict(zip(table.frame.columns, first_table.frame.columns, strict=True)))
            for table in other_tables
        ]
        try:
            frame = pl.concat([first_table.frame, *other_frames], how="vertical_relaxed")
        except pl.exceptions.PolarsError:
            concatenated_tables += [first_table, *other_tables]
            continue
        name = f"{first_table.name} and {len(other_tables):,} like it" if other_tables else first_table.name
        concatenated_tables.append(first_table._replace(frame=frame, name=name))
    return concatenated_tables


class _JoinResult(NamedTuple):
    primary: PrimaryTable
    matched_side_rows: pl.Series


def _join_table(primary: PrimaryTable, side: Table, keys: JoinKeys) -> _JoinResult:
    """Left-join `side`. Its column replaces an empty one of the same name, and otherwise gets its file as a prefix."""
    frame = primary.table.frame
    side_keys = side.frame[keys.side_column]
    if primary.table.has_file_ids and keys.primary_column == "id":
        side_keys = resolve_file_ids(side_keys, frame["id"])
    side_ids, primary_ids = align_zero_padding(
        normalize_ids(side_keys, side.name), normalize_ids(frame[keys.primary_column], primary.table.name)
    )
    side_rows = _aggregate_by_id(side, keys.side_column, side_ids)
    joined = primary_ids.to_frame(_KEY_COLUMN).join(side_rows, on=_KEY_COLUMN, how="left", maintain_order="left")
    file_stem = PurePath(side.name).stem[:40]
    for column in joined.drop(_KEY_COLUMN):
        existing_name = find_column(frame.columns, [column.name])
        if existing_name and not frame[existing_name].count():
            frame = frame.drop(existing_name)
        elif existing_name:
            column = column.alias(deduplicate_names([*frame.columns, f"{file_stem}: {column.name}"])[-1])
        frame = frame.with_columns(column)
    matched_side_rows = side_ids.is_in(primary_ids.implode()).fill_null(False)
    return _JoinResult(primary._replace(table=primary.table._replace(frame=frame)), matched_side_rows)


def _aggregate_by_id(side: Table, key_column: str, ids: pl.Series) -> pl.DataFrame:
    """Reduce `side` to one row per id: references for an edge list, weighted items, or lists for repeated ids."""
    frame = side.frame.drop(key_column)
    columns = frame.columns
    has_repeated_ids = ids.drop_nulls().is_duplicated().any()
    cited_column = _find_cited_column(columns, has_repeated_ids=has_repeated_ids)
    weight_column = find_column(columns, _WEIGHT_COLUMNS)
    item_column = find_column(columns, sorted(get_layout_columns("classes")))
    item_column = item_column or next((name for name in columns if name != weight_column), None)
    rows = frame.with_columns(ids.alias(_KEY_COLUMN)).drop_nulls(_KEY_COLUMN)
    if cited_column:
        cited_ids = strip_zero_fractions(cast_to_string(rows[cited_column], side.name))
        rows = rows.select(_KEY_COLUMN, references=cited_ids).drop_nulls()
    elif weight_column and item_column and (has_repeated_ids or len(columns) == 2):
        items = cast_to_string(rows[item_column], side.name)
        weights = _parse_weights(rows[weight_column], side.name)
        rows = rows.select(_KEY_COLUMN, pl.struct(item=items, weight=weights).alias(item_column))
    elif not has_repeated_ids:
        return rows
    elif match_frame_layout(side.frame).layout:  # A database repeats an id only if its files of abstracts overlap.
        return rows.group_by(_KEY_COLUMN).agg(pl.all().drop_nulls().first())
    return rows.group_by(_KEY_COLUMN).agg(pl.all().drop_nulls())


def _find_cited_column(columns: Sequence[str], *, has_repeated_ids: bool) -> str | None:
    """Return the column of cited works if the non-key `columns` are those of an edge list."""
    for name in columns:
        if f"{normalize_column_name(name)} ".startswith(_CITED_COLUMN_PREFIXES):
            is_only_target = len(columns) == 1 and not name.lower().startswith(_NON_EDGE_COLUMN_PREFIXES)
            return name if has_repeated_ids or is_only_target else None
    return None


def _parse_weights(column: pl.Series, table_name: str) -> pl.Series:
    texts = cast_to_string(column, table_name).str.strip_chars().replace("", None)
    weights = parse_numbers(texts)
    invalid_texts = texts.filter(weights.is_null() & texts.is_not_null())
    if not invalid_texts.is_empty():
        raise InputError(
            f"{table_name}: column {column.name!r} has {invalid_texts[0][:40]!r}; expected a finite number."
        )
    return weights
