"""Statistics and diagnostics of missing metadata values and missing abstracts."""

from collections.abc import Mapping, Sequence

import polars as pl

from topicsound.corpus.frames import find_column, has_value
from topicsound.corpus.items import REFERENCE_COLUMNS
from topicsound.corpus.quantities import extract_years, find_year_columns, parse_year_column
from topicsound.corpus.records import Records
from topicsound.diagnostics import Diagnostic

_SOURCE_COLUMNS = ("source", "source title", "venue", "journal")
_MAX_UNREPORTED_MISSING_FRACTION = 0.05
_MIN_GROUP_RECORDS = 5
_MAX_LISTED_GROUPS = 4


def count_values_by_column(metadata: pl.DataFrame) -> dict[str, int]:
    """Count the rows that have a value in each column. In a column of years, only a valid year counts."""
    counts = {column.name: int(has_value(column).sum()) for column in metadata}
    for name in find_year_columns(metadata.columns):
        if (years := parse_year_column(metadata[name])) is not None:
            counts[name] = years.count()
    return counts


def count_records_with_references(metadata: pl.DataFrame) -> int:
    name = find_column(metadata.columns, REFERENCE_COLUMNS)
    return int(has_value(metadata[name]).sum()) if name else 0


def count_abstracts_by_group(records: Records) -> dict[str, dict[str, list[int]]]:
    """Count ``[records with an abstract, all records]`` for each value of the groupings "year" and "source"."""
    source_column = find_column(records.metadata.columns, _SOURCE_COLUMNS)
    columns = {
        "year": extract_years(records.metadata, None),
        "source": records.metadata[source_column] if source_column else None,
    }
    counts_by_grouping = {}
    for grouping, column in columns.items():
        if column is not None and (column.dtype == pl.String or column.dtype.is_numeric()):
            table = records.fields.select("has_abstract", group=column.cast(pl.String))
            counts = table.drop_nulls().group_by("group").agg(pl.col("has_abstract").sum(), pl.len()).sort("group")
            counts_by_grouping[grouping] = {
                group: [abstract_count, record_count] for group, abstract_count, record_count in counts.iter_rows()
            }
    return counts_by_grouping


def diagnose_abstract_coverage(
    records: Records, abstract_counts: Mapping[str, Mapping[str, Sequence[int]]]
) -> list[Diagnostic]:
    """Warn if many records are dropped for lack of an abstract, and name the groups that lose the most.

    Publishers withhold abstracts unevenly, which biases the topics. `abstract_counts` is the result of
    `count_abstracts_by_group`, or is empty to name no groups.
    """
    fields = records.fields
    is_title_only = pl.col("text").is_null() & pl.col("heading").is_null() & pl.col("title").is_not_null()
    missing_count = fields.filter(is_title_only).height
    if missing_count <= _MAX_UNREPORTED_MISSING_FRACTION * fields.height:
        return []
    diagnostics = [
        Diagnostic(
            "missing_abstracts",
            "Records that have a title but no abstract were dropped ({count:,}, including duplicates). "
            "To model them by their titles, pass {param:text=['title', 'abstract']}.",
            count=missing_count,
        )
    ]
    overall_coverage = int(fields["has_abstract"].sum()) / fields.height
    for grouping, counts in abstract_counts.items():
        if labels := _list_underrepresented_groups(counts, overall_coverage):
            diagnostics.append(
                Diagnostic(
                    "uneven_abstract_coverage",
                    "By {grouping}, abstracts are scarcest in {groups}.",
                    grouping=grouping,
                    groups=", ".join(labels[:_MAX_LISTED_GROUPS]),
                )
            )
    return diagnostics


def _list_underrepresented_groups(counts: Mapping[str, Sequence[int]], overall_coverage: float) -> list[str]:
    """Format the groups whose coverage is below `overall_coverage`, in descending order of missing abstracts."""
    groups = [
        (abstract_count - record_count, f"{group[:60]} ({abstract_count:,} of {record_count:,})")
        for group, (abstract_count, record_count) in counts.items()
        if record_count >= _MIN_GROUP_RECORDS and abstract_count / record_count < overall_coverage
    ]
    return [label for _, label in sorted(groups)]
