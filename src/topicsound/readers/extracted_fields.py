"""The standard fields that are parsed from a database's columns, which remain in the metadata."""

from collections.abc import Callable, Sequence

import polars as pl

from topicsound.corpus.frames import WEIGHTED_ITEMS_DTYPE, find_column, nullify_unless
from topicsound.corpus.items import unescape_entities
from topicsound.corpus.records import Records
from topicsound.readers import organizations
from topicsound.readers.columns import cast_to_string
from topicsound.readers.layouts import Layout
from topicsound.readers.name_variants import merge_name_variants
from topicsound.readers.table import PrimaryTable

_ORGANIZATION_FIELDS = ("institutions", "funders")
_CITATION_NOTE_PATTERN = r"(?i)\b(?:cited by(?: \(since \d+\))?|times cited[^:;]*:)\s*:?\s*(\d+)"
# A record has several publication types. The earliest of these that it has is its document type.
_PUBLICATION_TYPES = (
    *("Editorial", "Letter", "Comment", "Published Erratum", "Review", "Systematic Review", "Case Reports"),
    *("Conference", "Journal Article"),
)


def extract_fields(frame: pl.DataFrame, layout: Layout) -> dict[str, pl.Series]:
    """Parse the `extracted_fields` of `layout`, and omit those that no record has."""
    fields = {}
    for field, syntaxes in layout.extracted_fields.items():
        values = None
        for candidate, syntax in syntaxes.items():
            name = find_column(frame.columns, [candidate])
            if name is None or (texts := _join_items(frame[name])) is None:
                continue
            if values is not None:  # Only the records that still lack a value are parsed.
                texts = nullify_unless(texts, values.is_null())
            parsed = _PARSERS[syntax](unescape_entities(texts))
            values = parsed if values is None else values.fill_null(parsed)
        if values is not None and values.count():
            fields[field] = values
    if layout.sole_funder:
        fields["funders"] = pl.repeat([layout.sole_funder], frame.height, dtype=pl.List(pl.String), eager=True)
    return fields


def merge_organization_variants(records: Records, primary_tables: Sequence[PrimaryTable]) -> Records:
    """Merge the variants of the institutions' and funders' names in all exports. A user's column is unchanged."""
    databases = dict.fromkeys(layout.database for _, layout in primary_tables if layout)
    metadata = records.metadata
    names = []
    for field in _ORGANIZATION_FIELDS if databases else ():
        renamed_fields = [name for database in databases if (name := f"{field} ({database})") in metadata.columns]
        names += renamed_fields or [field]
    columns = [merge_name_variants(metadata[name]) for name in names if metadata.schema.get(name) == pl.List(pl.String)]
    return records._replace(metadata=metadata.with_columns(columns))


def _join_items(column: pl.Series) -> pl.Series | None:
    """Convert a column to strings, with semicolons between the items of a list. Return None for any other nesting."""
    if column.dtype == WEIGHTED_ITEMS_DTYPE:
        column = column.list.eval(pl.element().struct.field("item"))
    if isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
        return column.cast(pl.List(pl.String)).list.join(";")
    if column.dtype.is_numeric():
        return cast_to_string(column, column.name)
    return column.cast(pl.String) if column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null) else None


def _parse_citation_notes(notes: pl.Series) -> pl.Series:
    """Extract N from "Cited By: N" or "Times Cited: N". Scopus writes only its export date for an uncited paper."""
    counts = notes.str.extract(_CITATION_NOTE_PATTERN)
    is_uncited = notes.str.contains("Export Date:") & (counts.count() > 0)
    return counts.fill_null(pl.select(pl.when(is_uncited).then(pl.lit("0"))).to_series())


def _count_items(texts: pl.Series) -> pl.Series:
    return texts.str.count_matches(r"[^;]+").fill_null(0).cast(pl.String)


def _select_publication_type(texts: pl.Series) -> pl.Series:
    types = pl.lit(texts)
    matches = (types.str.extract(rf"(?i)(?:^|; ?)({name.replace(' ', ' ?')})(?:;|$)") for name in _PUBLICATION_TYPES)
    return pl.select(pl.coalesce(*matches, types.str.extract(r"^([^;]+)"))).to_series()


_PARSERS: dict[str, Callable[[pl.Series], pl.Series]] = {
    "names": organizations.split_names,
    "funding": organizations.extract_funders,
    "funding_notes": organizations.extract_noted_funders,
    "medline_grants": organizations.extract_medline_funders,
    "exporter_amounts": organizations.extract_exporter_funders,
    "addresses": organizations.extract_institutions,
    "wos_addresses": organizations.extract_leading_institutions,
    "wos_bibtex_addresses": organizations.extract_institutions_after_authors,
    "parenthesized_names": organizations.extract_parenthesized_names,
    "display_names": organizations.extract_display_names,
    "citation_notes": _parse_citation_notes,
    "item_count": _count_items,
    "publication_types": _select_publication_type,
    "words": lambda texts: texts.str.extract(r"^\s*(\p{L}[\p{L} -]*\p{L})\s*$"),
    "value": lambda texts: texts.str.strip_chars().replace("", None),
}
