"""Detection of a table's database from its columns. layouts.toml describes each database's layout."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import polars as pl

from topicsound.corpus.frames import find_column, normalize_column_name

BODY_COLUMNS = (
    *("abstract", "text", "abstract text", "abstract note", "objective", "description", "summary", "content", "body"),
    *("resumen", "texto", "аннотация", "текст"),
)
TITLE_COLUMNS = ("title", "article title", "project title", "document title", "título", "название", "заголовок")
ID_COLUMNS = ("id", "doc id", "document id", "eid", "pmid")
_MAX_SAMPLE_VALUES = 100


@dataclass(frozen=True, eq=False)
class Layout:
    """An entry of layouts.toml, whose first comment describes the fields."""

    database: str
    signatures: Sequence[Sequence[str]]
    columns: Mapping[str, Sequence[str]]
    advice: str
    unique_columns: Sequence[str] = ()
    typical_columns: Sequence[str] = ()
    value_patterns: Mapping[str, str] = field(default_factory=dict)
    supplement_signatures: Sequence[Sequence[str]] = ()
    join_keys: Mapping[str, str] = field(default_factory=dict)
    address_columns: Sequence[str] = ()
    extracted_fields: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    sole_funder: str | None = None
    omits_zero_citations: bool = False
    abstract_substitutes: Sequence[str] = ()
    funder_columns: Sequence[str] = ()
    id_pattern: str | None = None
    item_separator: str = ";"
    keyword_separator: str | None = None
    qualifier_pattern: str | None = None
    has_mesh_terms: bool = False
    derived_fields: Sequence[str] = ()
    is_generic_format: bool = False

    def list_columns(self) -> list[str]:
        """List the candidate columns of all standard fields and of the addresses."""
        candidates = [*self.columns.values(), *self.extracted_fields.values(), self.address_columns]
        return [name for names in candidates for name in names]


class LayoutMatch(NamedTuple):
    """A table's layout, or None if it has no known layout; and whether it matched only a supplement's signature."""

    layout: Layout | None
    is_supplement: bool = False


@cache
def load_layouts() -> list[Layout]:
    """Load the layouts in order of precedence."""
    document = tomllib.loads(files(__package__).joinpath("layouts.toml").read_text("utf-8"))
    return [Layout(**entry) for entry in document["layout"]]


def match_layout(columns: Iterable[str]) -> LayoutMatch:
    """Find the first layout with a signature in `columns`, then with a supplement's, and then by a subset."""
    names = set(map(normalize_column_name, columns))
    for is_supplement in (False, True):
        for layout in load_layouts():
            signatures = layout.supplement_signatures if is_supplement else layout.signatures
            if any(names.issuperset(map(normalize_column_name, signature)) for signature in signatures):
                return LayoutMatch(layout, is_supplement)
    candidates = [layout for layout in load_layouts() if _is_subset_of_export(names, layout)]
    return LayoutMatch(max(candidates, key=lambda layout: _count_matches(names, layout.list_columns()), default=None))


def match_frame_layout(frame: pl.DataFrame) -> LayoutMatch:
    """Apply `match_layout` to the columns of `frame`, with the evidence of the layouts' `value_patterns`."""
    columns = frame.columns
    for layout in load_layouts():
        for name, pattern in layout.value_patterns.items():
            column = find_column(columns, [name])
            if not column or frame[column].dtype.is_nested() or not frame[column].count():
                continue
            values = frame[column].drop_nulls().head(_MAX_SAMPLE_VALUES).cast(pl.String, strict=False)
            if not values.str.contains(pattern).any():
                columns.remove(column)
            elif find_column(columns, layout.columns["abstract"]):
                return LayoutMatch(match_layout(columns).layout or layout)
    return match_layout(columns)


def _is_subset_of_export(names: set[str], layout: Layout) -> bool:
    """Return whether the normalized `names` have the layout's abstract, and a unique column or two typical ones."""
    if not _count_matches(names, layout.columns["abstract"]):
        return False
    return _count_matches(names, layout.unique_columns) > 0 or _count_matches(names, layout.typical_columns) > 1


def _count_matches(names: set[str], candidates: Iterable[str]) -> int:
    return len(names.intersection(map(normalize_column_name, candidates)))


def get_layout_columns(*standard_fields: str) -> set[str]:
    """Return every layout's candidate columns for `standard_fields`, or for all fields if none is passed."""
    return {
        name
        for layout in load_layouts()
        for standard_field, names in layout.columns.items()
        if not standard_fields or standard_field in standard_fields
        for name in names
    }
