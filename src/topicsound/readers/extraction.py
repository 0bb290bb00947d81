"""Extraction of the records' texts, titles, ids and metadata from a primary table."""

from collections.abc import Sequence

import polars as pl

from topicsound.corpus.frames import find_column, has_value, normalize_column_name, require_column
from topicsound.corpus.items import unescape_entities
from topicsound.corpus.numbers import strip_zero_fractions
from topicsound.corpus.quantities import YEAR_COLUMNS, extract_years, find_year_columns, parse_years
from topicsound.corpus.records import Records
from topicsound.diagnostics import Diagnostic
from topicsound.readers.columns import cast_to_string, detect_text_column, nullify_placeholders
from topicsound.readers.layouts import ID_COLUMNS, TITLE_COLUMNS, Layout
from topicsound.readers.standardization import StandardizedTable, standardize_table
from topicsound.readers.table import PrimaryTable, Table

_NULL_STRING = pl.lit(None, pl.String)
_BODY_SEPARATOR = " .\n"  # The period keeps phrases from spanning two columns.
_LABEL_FIELDS = ("keywords", "index_keywords", "classes", "country")
_SHORT_DATE_PATTERN = r"^\s*\w{1,9}[-/. ]\w{1,9}[-/. ]\d\d\b"
_UNKNOWN_YEAR = "9999"


def extract_records(
    primary: PrimaryTable, text_columns: Sequence[str], id_column: str | None, row_qualifier: str | None
) -> Records:
    """Extract one table's records. `text_columns` and `id_column` are detected if they are empty.

    A record without an id is identified by its row number, after `row_qualifier` unless that is None.
    """
    table, layout = primary
    standardized = standardize_table(_repair_cells(primary), layout)
    frame = standardized.frame
    notes = [*table.notes, *standardized.notes, *_diagnose_years(primary, frame)]
    title_column = find_column(frame.columns, TITLE_COLUMNS)
    if text_columns:
        columns = list(dict.fromkeys(_resolve_column(standardized, name, "text", table.name) for name in text_columns))
    else:
        body_column = "abstract" if layout else detect_text_column(table)
        columns = [title_column, body_column] if title_column else [body_column]
        if not layout:
            template = "The text is taken from {columns}; {param:text} selects other columns."
            listing = " and ".join(map(repr, columns))
            notes.append(Diagnostic("text_columns_detected", template, severity="info", columns=listing))

    fields = _extract_texts(primary, frame, columns, title_column, allow_title_only=bool(text_columns))
    if id_column:
        id_column = _resolve_column(standardized, id_column, "id", table.name)
    else:
        id_column = find_column(frame.columns, ID_COLUMNS)
    database = None
    if layout:
        database = table.name if layout.is_generic_format else layout.database
    fields = _add_ids(fields, primary, frame, id_column, row_qualifier).select(
        *("own_id", "text", "title", "heading", "id", "has_abstract"),
        database=pl.lit(database, pl.String),
        file=pl.lit(table.name),
    )

    consumed_columns = {*columns, id_column}
    if layout:
        consumed_columns.add("abstract")
    metadata = frame.drop(name for name in consumed_columns if name and name != title_column)
    records = Records(fields, metadata, text_columns=columns, notes=notes, renamed={}, derived=(), advice=())
    return _add_layout_details(records, layout, standardized.renamed_columns) if layout else records


def _repair_cells(primary: PrimaryTable) -> Table:
    """Remove ".0" from columns of ids, and unescape a database's lists before they are split at semicolons."""
    table, layout = primary
    layout_columns = layout.columns if layout else {}
    label_columns = {normalize_column_name(name) for field in _LABEL_FIELDS for name in layout_columns.get(field, ())}
    columns = []
    for column in table.frame.select(pl.col(pl.String)):
        name = normalize_column_name(column.name)
        if name in label_columns:
            columns.append(unescape_entities(column))
        elif name.endswith(" id") or name in ID_COLUMNS:
            columns.append(strip_zero_fractions(column))
    return table._replace(frame=table.frame.with_columns(columns))


def _resolve_column(table: StandardizedTable, name: str, parameter: str, table_name: str) -> str:
    """Find the column that the argument `name` refers to, by its standard name or its name in the export.

    If `name` is both, "text" takes the export's column and "id" takes the standard field.
    """
    export_name = find_column(list(table.renamed_columns), [name])
    if export_name and (parameter == "text" or not find_column(table.frame.columns, [name])):
        return table.renamed_columns[export_name]
    return require_column(table.frame.columns, name, parameter, table_name)


def _extract_texts(
    primary: PrimaryTable,
    frame: pl.DataFrame,
    text_columns: Sequence[str],
    title_column: str | None,
    *,
    allow_title_only: bool,
) -> pl.DataFrame:
    """Return the fields ``title``, ``text``, ``heading`` and ``has_abstract``."""
    body_columns = [name for name in text_columns if name != title_column]
    required_columns = [*body_columns, title_column, "abstract" if primary.layout else None]
    texts = {
        name: pl.lit(nullify_placeholders(cast_to_string(frame[name], primary.table.name)))
        for name in dict.fromkeys(required_columns)
        if name
    }
    bodies = [texts[name] for name in body_columns]
    if len(bodies) > 1:
        body = pl.concat_str(bodies, separator=_BODY_SEPARATOR, ignore_nulls=True).replace("", None)
    else:
        body = bodies[0] if bodies else _NULL_STRING
    fields = pl.DataFrame(height=frame.height).with_columns(
        title=texts[title_column] if title_column else _NULL_STRING, text=body
    )
    has_body = pl.col("text").is_not_null()
    return fields.with_columns(
        heading=pl.when(has_body | allow_title_only).then("title") if title_column in text_columns else _NULL_STRING,
        has_abstract=texts["abstract"].is_not_null() if primary.layout else has_body,
    )


def _add_ids(
    fields: pl.DataFrame,
    primary: PrimaryTable,
    frame: pl.DataFrame,
    id_column: str | None,
    row_qualifier: str | None,
) -> pl.DataFrame:
    """Add ``own_id``, which is the value in `id_column`, and ``id``, which defaults to the row number."""
    explicit_id = _NULL_STRING
    prefix = ""
    if id_column:
        ids = strip_zero_fractions(cast_to_string(frame[id_column], primary.table.name))
        explicit_id = pl.lit(ids.str.strip_chars().replace("", None))
        prefix = "record "
    if row_qualifier:
        prefix += f"{row_qualifier}:"
    row_number = pl.int_range(1, pl.len() + 1).cast(pl.String)
    return fields.with_columns(own_id=explicit_id).with_columns(id=pl.coalesce("own_id", prefix + row_number))


def _add_layout_details(records: Records, layout: Layout, renamed_columns: dict[str, str]) -> Records:
    """Add the database's name, renamed columns, derived fields and export advice."""
    layout_note = Diagnostic(
        "layout_detected", "Read as {database} records.", severity="info", database=layout.database
    )
    advice = Diagnostic("export_advice", "{advice}", severity="info", advice=layout.advice)
    derived_columns = [
        name
        for name in renamed_columns.values()
        if name.partition(" (")[0] in layout.derived_fields and _has_values(records.metadata, name)
    ]
    return records._replace(
        metadata=records.metadata.with_columns(database=pl.lit(layout.database)),
        notes=[layout_note, *records.notes, *_diagnose_missing_fields(records, layout)],
        renamed=renamed_columns,
        derived=derived_columns,
        advice=[advice],
    )


def _diagnose_missing_fields(records: Records, layout: Layout) -> list[Diagnostic]:
    """Warn if no record has an abstract, or none has the references that the database can export."""
    missing_fields = []
    alternative_hint = ""
    if not records.fields["has_abstract"].any():
        missing_fields.append("abstracts")
    if "references" in layout.columns and not _has_values(records.metadata, "references"):
        missing_fields.append("references")
        for name in ("keywords", "index_keywords", "classes"):
            if _has_values(records.metadata, name):
                alternative_hint = f" Their {name.replace('_', ' ')} can be used instead."
                break
    if not missing_fields:
        return []
    return [
        Diagnostic(
            "missing_abstracts" if "abstracts" in missing_fields else "missing_references",
            "The {database} records have no {fields}.{alternative_hint} {advice}",
            database=layout.database,
            fields=" or ".join(missing_fields),
            alternative_hint=alternative_hint,
            advice=layout.advice,
        )
    ]


def _diagnose_years(primary: PrimaryTable, standardized_frame: pl.DataFrame) -> list[Diagnostic]:
    """Count the records that have a date but no year, as 10/01/11, whose century and order are unknown."""
    table, layout = primary
    years = extract_years(standardized_frame, None)
    if years is not None and not years.has_nulls():
        return []
    standard_column = find_column(
        table.frame.columns, [*(layout.columns.get("year", ()) if layout else ()), *YEAR_COLUMNS]
    )
    for name in [standard_column] if standard_column else find_year_columns(table.frame.columns):
        column = table.frame[name]
        if column.dtype != pl.String and not column.dtype.is_numeric():
            continue
        dates = nullify_placeholders(cast_to_string(column, table.name))
        is_unparsed = has_value(dates) & dates.ne_missing(_UNKNOWN_YEAR)
        dates = dates.filter(is_unparsed if years is None else is_unparsed & years.is_null())
        is_date_column = standard_column or (years is not None and years.name == name)
        if len(dates) and (is_date_column or dates.str.contains(_SHORT_DATE_PATTERN).any()):
            example = dates.filter(parse_years(dates).is_null()).first() or dates[0]
            template = (
                "{table}: column {column!r} has values without a four-digit year, such as {example!r}, so trends by "
                "year omit records ({record_count:,}). Write the years with four digits, and read the records again."
            )
            values = {"table": table.name, "column": name, "example": str(example)[:20], "record_count": len(dates)}
            return [Diagnostic("unparsed_years", template, severity="warning", **values)]
    return []


def _has_values(metadata: pl.DataFrame, column_name: str) -> bool:
    return column_name in metadata.columns and has_value(metadata[column_name]).any()
