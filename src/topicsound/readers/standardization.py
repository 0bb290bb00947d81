"""Conversion of a database's columns to standard fields, so that records from several databases form one corpus."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from topicsound.corpus.citations import extract_doi
from topicsound.corpus.frames import (
    WEIGHTED_ITEMS_DTYPE,
    deduplicate_names,
    find_column,
    normalize_column_name,
    nullify_empty_lists,
)
from topicsound.corpus.items import split_items
from topicsound.corpus.quantities import parse_years
from topicsound.diagnostics import Diagnostic
from topicsound.readers.columns import cast_to_string, nullify_placeholders
from topicsound.readers.countries import extract_countries, normalize_countries
from topicsound.readers.extracted_fields import extract_fields
from topicsound.readers.funders import aggregate_funders
from topicsound.readers.layouts import BODY_COLUMNS, Layout
from topicsound.readers.nested_fields import flatten_columns
from topicsound.readers.table import Table

_LIST_FIELDS = ("references", "keywords", "index_keywords", "classes", "country")
_RESERVED_FIELDS = ("id", "title", "abstract", "doi", "source")  # These keep their names in a conflict.
_EMAIL_SUFFIX_PATTERN = r"(?i)[.,;]? +(?:(?:electronic address|e-?mail): *)?[^\s@]+@\S+$"
_EMPTY_ITEMS = ["", "None", "nan", "No NIH Category available"]


class StandardizedTable(NamedTuple):
    """The standard fields followed by the other non-empty columns, and the new name of each renamed column."""

    frame: pl.DataFrame
    renamed_columns: dict[str, str]
    notes: list[Diagnostic]


def standardize_table(table: Table, layout: Layout | None) -> StandardizedTable:
    """Convert the columns that `layout` describes to standard fields. A table without a layout is unchanged."""
    if layout is None:
        return StandardizedTable(table.frame, {}, [])
    frame = flatten_columns(table, layout)
    fields: dict[str, pl.Series] = {}
    fields_by_column: dict[str, str] = {}
    notes = []
    for field, candidates in layout.columns.items():
        if not find_column(frame.columns, candidates):
            candidates = _list_fallback_columns(field, layout)
        matches = (find_column(frame.columns, [candidate]) for candidate in candidates)
        column_names = [name for name in matches if name and name not in fields_by_column]
        if not column_names:
            continue
        columns = [_convert_column(frame[name], field, layout, table.name) for name in column_names]
        if columns[0].dtype == WEIGHTED_ITEMS_DTYPE:
            columns = columns[:1]
        fields[field] = pl.select(pl.coalesce(*columns).alias(field)).to_series()
        if field == "abstract":
            notes += _diagnose_abstract_substitutes(dict(zip(column_names, columns, strict=True)), layout)
        if _is_lossless_conversion(column_names[0], field):
            fields_by_column[column_names[0]] = field
    if "abstract" not in fields:
        fields["abstract"] = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
    if address_column := find_column(frame.columns, layout.address_columns):
        countries = extract_countries(_join_addresses(frame[address_column], table.name))
        if countries.count() or not layout.is_generic_format:
            fields["country"] = countries
    if "id" in fields and layout.funder_columns:
        frame = aggregate_funders(frame, fields["id"], layout.funder_columns)
    if "times_cited" in fields and layout.omits_zero_citations:
        fields["times_cited"] = fields["times_cited"].fill_null("0")
    for field, values in extract_fields(frame, layout).items():
        fields.setdefault(field, values)

    other_columns = [column for column in frame if column.name not in fields_by_column and column.count()]
    other_names = [column.name for column in other_columns]
    renamed_fields = _rename_conflicting_fields(fields, other_names, layout)
    template = "The table already has a column {field!r}, so the database's field is named {name!r}."
    notes += [
        Diagnostic("field_renamed", template, severity="info", field=field, name=name)
        for field, name in renamed_fields.items()
    ]
    field_names = [renamed_fields.get(field, field) for field in fields]
    other_names = _rename_conflicting_columns(other_names, fields.keys() - renamed_fields.keys(), layout)
    names = deduplicate_names([*field_names, *other_names])
    columns = [column.alias(name) for column, name in zip([*fields.values(), *other_columns], names, strict=True)]
    renamed_columns = {column: renamed_fields.get(field, field) for column, field in fields_by_column.items()}
    return StandardizedTable(pl.DataFrame(columns), renamed_columns, notes)


def _list_fallback_columns(field: str, layout: Layout) -> list[str]:
    """List the names that a user may have given to a renamed or added column for `field`."""
    names = {"abstract": BODY_COLUMNS, "id": ("id",), "title": ("title",)}.get(field, ())
    return [name for name in names if not find_column(layout.list_columns(), [name])]


def _join_addresses(column: pl.Series, table_name: str) -> pl.Series:
    """Convert a column of addresses to strings. The items of a list are separated by semicolons."""
    if column.dtype == pl.List(pl.String):
        address = pl.element().str.replace(_EMAIL_SUFFIX_PATTERN, "").str.strip_chars_end(". ")
        return column.list.eval(address).list.join("; ")
    return cast_to_string(column, table_name)


def _is_lossless_conversion(column_name: str, field: str) -> bool:
    """Return whether `field` can replace its column. A date, link or DOI has more than the year or id taken from it."""
    name = normalize_column_name(column_name)
    if field == "id":
        return name not in ("link", "pdf link", "doi", "do", "%r")
    if field == "doi":
        return name not in ("l3", "m3")
    if field == "year":
        return name.endswith(("year", "py", "fy"))
    return True


def _rename_conflicting_fields(fields: Collection[str], other_columns: Sequence[str], layout: Layout) -> dict[str, str]:
    """Return new names for the unreserved fields whose name a user-added column has."""
    layout_columns = {normalize_column_name(name) for names in layout.columns.values() for name in names}
    user_columns = [name for name in other_columns if normalize_column_name(name) not in layout_columns]
    return {
        field: f"{field} ({layout.database})"
        for field in fields
        if field not in _RESERVED_FIELDS and find_column(user_columns, [field])
    }


def _rename_conflicting_columns(columns: Sequence[str], fields: Collection[str], layout: Layout) -> list[str]:
    """Append the database to each column name that one of `fields` or a reserved field of `layout` has."""
    reserved_fields = layout.columns.keys() & _RESERVED_FIELDS
    used_names = set(map(normalize_column_name, [*reserved_fields, *fields]))
    return [f"{name} ({layout.database})" if normalize_column_name(name) in used_names else name for name in columns]


def _diagnose_abstract_substitutes(candidates: dict[str, pl.Series], layout: Layout) -> list[Diagnostic]:
    """Count the records whose abstract is another text. `candidates` are the abstract's columns by precedence."""
    substitute = find_column(list(candidates), layout.abstract_substitutes)
    if not substitute:
        return []
    used_column = pl.coalesce(pl.when(texts.is_not_null()).then(pl.lit(name)) for name, texts in candidates.items())
    record_count = pl.select((used_column == substitute).sum()).item()
    if not record_count:
        return []
    template = "In {record_count:,} records, the column {column!r} substitutes for the abstract."
    return [Diagnostic("abstract_substituted", template, record_count=record_count, column=substitute)]


def _convert_column(column: pl.Series, field: str, layout: Layout, table_name: str) -> pl.Series:
    """Convert a column to the type of `field`, with null for blank cells."""
    if field in _LIST_FIELDS:
        if column.dtype == WEIGHTED_ITEMS_DTYPE:
            return column
        item_lists = _split_into_items(column, field, layout, table_name)
        return normalize_countries(item_lists) if field == "country" else item_lists
    if field == "year" and column.dtype == pl.List(pl.Float64):  # The parts of a date.
        column = column.list.first()
    texts = cast_to_string(column, table_name).str.strip_chars()
    if field == "year":
        return parse_years(texts)
    if field == "doi":
        return extract_doi(texts)
    if field == "id" and layout.id_pattern:
        ids = texts.str.extract(layout.id_pattern)
        return ids if normalize_column_name(column.name).endswith("link") else ids.fill_null(texts)
    return nullify_placeholders(texts)


def _split_keywords(texts: pl.Series) -> pl.Series:
    """Split keywords. A reference manager's library mixes sources, so a cell with several commas is split at them."""
    item_lists = split_items(texts.alias("keywords"))
    is_comma_separated = (item_lists.list.len() == 1) & (texts.str.count_matches(",") > 1)
    return texts.str.split(",").zip_with(is_comma_separated.fill_null(False), item_lists)


def _split_into_items(column: pl.Series, field: str, layout: Layout, table_name: str) -> pl.Series:
    """Convert a column to lists of non-empty, trimmed strings."""
    if isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
        item_lists = column.cast(pl.List(pl.String))
        if layout.is_generic_format and field == "keywords":  # Some RIS writers put all keywords in one tag.
            item_lists = _split_keywords(item_lists.list.join(";"))
    elif layout.item_separator != ";;" and (field == "references" or layout.is_generic_format):
        # split_items selects its separators by the column's name.
        name = "references" if field == "references" else "keywords"
        item_lists = split_items(cast_to_string(column, table_name).alias(name))
    else:
        texts = cast_to_string(column, table_name)
        item_lists = texts.str.split(layout.item_separator)
        if layout.keyword_separator and field.endswith("keywords"):
            has_item_separator = texts.str.contains(layout.item_separator, literal=True).fill_null(True)
            item_lists = item_lists.zip_with(has_item_separator, texts.str.split(layout.keyword_separator))
    item = pl.element().str.strip_chars()
    if layout.has_mesh_terms and field == "index_keywords":
        item = item.str.replace_all(r"^\*|/.*", "")
    if layout.qualifier_pattern and field == "keywords":
        item = item.str.replace_all(layout.qualifier_pattern, "")
    return nullify_empty_lists(
        item_lists.list.eval(item).list.eval(pl.element().filter(~pl.element().is_in(_EMPTY_ITEMS)))
    )
