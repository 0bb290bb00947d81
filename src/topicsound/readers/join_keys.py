"""Detection of the columns by which a side table joins a primary table."""

from typing import NamedTuple

import polars as pl

from topicsound.corpus.frames import find_column, normalize_column_name
from topicsound.corpus.numbers import ZERO_FRACTION_PATTERN
from topicsound.errors import InputError
from topicsound.readers.columns import cast_to_string
from topicsound.readers.layouts import ID_COLUMNS
from topicsound.readers.table import PrimaryTable, Table

_FOREIGN_KEY_PREFIXES = ("citing", "source", "from", "file")
_ID_URL_PREFIX_PATTERN = r"^https?://(?:openalex|(?:dx\.)?doi)\.org/"


class JoinKeys(NamedTuple):
    """A side table's column, and the primary table's column that it refers to."""

    side_column: str
    primary_column: str


def normalize_ids(column: pl.Series, table_name: str) -> pl.Series:
    """Convert ids to lower-case strings without a URL prefix or ".0". Blanks and PATSTAT's family 0 become null."""
    ids = cast_to_string(column, table_name).str.strip_chars().str.to_lowercase()
    ids = ids.str.replace(ZERO_FRACTION_PATTERN, "${1}")
    null_values = ["", "0"] if "family" in column.name else [""]
    return ids.str.replace(_ID_URL_PREFIX_PATTERN, "").replace(null_values, None)


def align_zero_padding(side_ids: pl.Series, primary_ids: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Remove the leading zeros of numeric ids, as spreadsheets do, unless that would merge distinct ids of a table."""
    stripped_side_ids, stripped_primary_ids = (ids.str.replace(r"^0+(\d+)$", "${1}") for ids in (side_ids, primary_ids))
    if stripped_side_ids.n_unique() < side_ids.n_unique() or stripped_primary_ids.n_unique() < primary_ids.n_unique():
        return side_ids, primary_ids
    return stripped_side_ids, stripped_primary_ids


def find_join_keys(side: Table, primary: PrimaryTable, id_column: str | None, *, is_explicit: bool) -> JoinKeys | None:
    """Return the first candidate pair of columns that have an id in common, or None if no pair does.

    `is_explicit` is whether the user passed `side` as a side table, in which case all its columns are candidates.
    """
    for candidate in _list_candidate_keys(side, primary, id_column, is_explicit=is_explicit):
        side_column = find_column(side.frame.columns, [candidate.side_column])
        primary_column = find_column(primary.table.frame.columns, [candidate.primary_column])
        if not side_column or not primary_column or side.frame[side_column].dtype.is_nested():
            continue
        side_ids, primary_ids = align_zero_padding(
            normalize_ids(side.frame[side_column], side.name),
            normalize_ids(primary.table.frame[primary_column], primary.table.name),
        )
        if side_ids.is_in(primary_ids.implode()).any():
            name_ids, primary_ids = align_zero_padding(normalize_ids(pl.Series([side_column]), side.name), primary_ids)
            is_name_an_id = name_ids.is_in(primary_ids.implode()).any()
            if is_name_an_id:
                raise InputError(f"{side.name} has no header row. Add a first line that names its columns.")
            return JoinKeys(side_column, primary_column)
    return None


def _list_candidate_keys(
    side: Table, primary: PrimaryTable, id_column: str | None, *, is_explicit: bool
) -> list[JoinKeys]:
    """List the candidates by precedence: the id, the layout's keys, shared id columns, and then foreign keys."""
    side_columns = side.frame.columns
    primary_columns = primary.table.frame.columns
    layout_ids = primary.layout.columns["id"] if primary.layout else ()
    layout_keys = primary.layout.join_keys if primary.layout else {}
    primary_id = find_column(primary_columns, [id_column] if id_column else [*layout_ids, *ID_COLUMNS])

    candidates = [JoinKeys(primary_id, primary_id)] if primary_id else []
    candidates += [JoinKeys(*pair) for pair in layout_keys.items()]
    candidates += [
        JoinKeys(name, name)
        for name in side_columns
        if find_column(primary_columns, [name]) and normalize_column_name(name).endswith(("id", "doi"))
    ]
    foreign_keys = [name for name in side_columns if normalize_column_name(name).startswith(_FOREIGN_KEY_PREFIXES)]
    if is_explicit:
        foreign_keys += side_columns
    elif not side.is_optional:
        foreign_keys += [name for name in side_columns if normalize_column_name(name).endswith("id")]
    referenced_columns = [name for name in (primary_id, find_column(primary_columns, ["doi", "di"])) if name]
    candidates += [JoinKeys(name, referenced) for name in foreign_keys for referenced in referenced_columns]
    if side.is_optional and layout_keys:  # In a database's archive, "id" is each table's separate primary key.
        return [candidate for candidate in candidates if candidate.side_column != "id"]
    return candidates
