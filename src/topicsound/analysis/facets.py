"""Facets: weighted partitions of the records by year or by another metadata column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.frames import has_value
from topicsound.corpus.items import explode_items
from topicsound.corpus.quantities import NO_COLUMN, extract_years, parse_amounts
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.options import ReportOptions

MAX_GROUPS = 1000
_MAX_UNREPORTED_EXCLUDED_FRACTION = 0.1
_MAX_LISTED_CURRENCIES = 4
_MONETARY_COLUMN_PATTERN = r"(?i)amount|fund|cost|budget|award|value|contribution|grant"
_CURRENCY_CODE_PATTERN = r"(?i)(?<![a-z])(?:usd|eur|gbp|aud|cad|chf|cny|jpy|nzd|brl|inr|sek|nok|dkk|rub)(?![a-z])"


class WeightedRecords(NamedTuple):
    """Record ``r`` has the weight ``weights[r]``, and the text of document ``document_indices[r]``."""

    document_indices: NDArray[np.int64]
    weights: NDArray[np.float64]
    document_count: int


@dataclass(frozen=True)
class Facet:
    """The records grouped by one column, with fractional counting of the records that are in several groups.

    Attributes
    ----------
    labels
        The years in ascending order, or the groups' names in descending order of size. At most `MAX_GROUPS` are kept.
    weights
        A sparse matrix of shape (groups, documents). The weights of records with the same text are summed.
    record_counts, fractional_record_counts
        For each group, the number of records that belong to it, and the sum of their fractions.
    excluded_record_count
        The number of records that lack a value or a positive weight.
    total_group_count
        The number of groups in the data, including those that `labels` omits.
    document_weights
        Each document's weight in all of those groups together.
    """

    column: str
    is_year: bool
    labels: list[Any]
    weights: sparse.csr_array
    record_counts: NDArray[np.int64]
    fractional_record_counts: NDArray[np.float64]
    excluded_record_count: int
    total_group_count: int
    document_weights: NDArray[np.float64]

    @property
    def group_weights(self) -> NDArray[np.float64]:
        """The total weight of each group."""
        return self.weights.sum(axis=1)

    def select_groups(self, indices: NDArray[np.int64]) -> Facet:
        return replace(
            self,
            labels=[self.labels[index] for index in indices],
            weights=self.weights[indices],
            record_counts=self.record_counts[indices],
            fractional_record_counts=self.fractional_record_counts[indices],
        )


def resolve_report_options(corpus: Corpus, saved: ReportOptions, overrides: ReportOptions) -> ReportOptions:
    """Apply the `overrides` that are not None to the `saved` options, and resolve their column names.

    In the result, `group` is always a tuple. A cleared `year` stays "none", because None requests its detection.
    """

    def resolve_column(name: str | None, parameter: str) -> str | None:
        if name is None or (name.lower() == NO_COLUMN and name not in corpus.metadata):
            return None
        return corpus.resolve_column(name, parameter)

    group_names = saved.group if overrides.group is None else overrides.group
    group_columns = (resolve_column(name, "group") for name in group_names or ())
    year_name = saved.year if overrides.year is None else overrides.year
    return ReportOptions(
        year=None if year_name is None else resolve_column(year_name, "year") or NO_COLUMN,
        group=tuple(dict.fromkeys(filter(None, group_columns))),
        weight=resolve_column(saved.weight if overrides.weight is None else overrides.weight, "weight"),
    )


def build_weighted_records(corpus: Corpus, weight_column: str | None) -> tuple[WeightedRecords, pl.DataFrame]:
    """Weight the documents and their copies, and list the metadata of both."""
    _, document_indices, metadata = corpus.with_copies()
    weights = _parse_weights(metadata, weight_column) if weight_column else np.ones(len(document_indices))
    return WeightedRecords(document_indices, weights, len(corpus)), metadata


def build_facets(corpus: Corpus, options: ReportOptions) -> list[Facet]:
    """Build the facet of years, if the corpus has years, followed by one facet for each column in `options.group`."""
    records, metadata = build_weighted_records(corpus, options.weight)
    facets = []
    if (years := extract_years(metadata, options.year)) is not None:
        facets.append(build_year_facet(years, records))
    for column in options.group or ():
        items = explode_items(metadata[column]).with_columns(pl.col("weight") / pl.col("weight").sum().over("doc"))
        if items.is_empty():
            message = Message("Column {column!r} is empty. Set {param:group} to another column.", column=column)
            raise InputError(message, parameter="group")
        facets.append(_build_facet(column, items, records, is_year=False))
    return facets


def build_year_facet(years: pl.Series, records: WeightedRecords) -> Facet:
    """Group the records by `years`, which has one value or null per record."""
    items = years.to_frame("item").with_row_index("doc").drop_nulls().with_columns(surface_form="item", weight=1.0)
    return _build_facet(years.name, items, records, is_year=True)


def build_overall_facet(records: WeightedRecords) -> Facet:
    """Put all records in one group, which is labelled "all"."""
    items = pl.select(doc=pl.int_range(len(records.weights)))
    items = items.with_columns(item=pl.lit("all"), surface_form=pl.lit("all"), weight=1.0)
    return _build_facet("all", items, records, is_year=False)


def _build_facet(column: str, items: pl.DataFrame, records: WeightedRecords, *, is_year: bool) -> Facet:
    """Build a facet from a table in the layout of `explode_items`, whose column ``doc`` indexes the records."""
    items = items.filter(records.weights[items["doc"].to_numpy()] > 0)
    groups = items.group_by("item").agg(
        label=pl.col("surface_form").mode().min(), count=pl.len(), fractional_count=pl.col("weight").sum().round(9)
    )
    groups = groups.sort("item") if is_year else groups.sort("fractional_count", "item", descending=[True, False])
    kept_groups = groups.head(MAX_GROUPS).with_row_index("group")
    memberships = items.join(kept_groups.select("item", "group"), on="item", how="left", maintain_order="left")
    record_indices = memberships["doc"].to_numpy()
    weights = memberships["weight"].to_numpy() * records.weights[record_indices]
    document_indices = records.document_indices[record_indices]
    is_kept = memberships["group"].is_not_null().to_numpy()
    coordinates = (memberships["group"].drop_nulls().to_numpy(), document_indices[is_kept])
    labels = kept_groups["label"] if is_year else kept_groups["label"].str.strip_chars()
    return Facet(
        column=column,
        is_year=is_year,
        labels=labels.to_list(),
        weights=sparse.csr_array((weights[is_kept], coordinates), shape=(kept_groups.height, records.document_count)),
        record_counts=kept_groups["count"].to_numpy(),
        fractional_record_counts=kept_groups["fractional_count"].to_numpy(),
        excluded_record_count=len(records.weights) - items["doc"].n_unique(),
        total_group_count=groups.height,
        document_weights=np.bincount(document_indices, weights, records.document_count),
    )


def diagnose_facets(facets: Sequence[Facet], corpus: Corpus, options: ReportOptions) -> list[Diagnostic]:
    """Warn if a facet excludes many records. They are seldom a random sample, and may all come from one database."""
    record_count = corpus.kept_record_count
    return [
        Diagnostic(
            "records_excluded_from_facet",
            "The prevalence by {column} excludes {excluded_count:,} of {record_count:,} records, which lack {lacking}.",
            column=facet.column,
            excluded_count=facet.excluded_record_count,
            record_count=record_count,
            lacking=f"a value or a positive {options.weight}" if options.weight else "a value",
        )
        for facet in facets
        if facet.excluded_record_count > _MAX_UNREPORTED_EXCLUDED_FRACTION * record_count
    ]


def _parse_weights(metadata: pl.DataFrame, column: str) -> NDArray[np.float64]:
    weights = parse_amounts(metadata[column])
    if not (weights > 0).any():
        message = Message("Column {column!r} has no positive number. Set {param:weight} to another.", column=column)
        raise InputError(message, parameter="weight")
    check_single_currency(metadata.filter(weights > 0), column, "weight")
    return weights


def check_single_currency(metadata: pl.DataFrame, amount_column: str, parameter: str) -> None:
    """Raise if the amounts have several currencies. Grant databases state each one's currency in another column."""
    if not re.search(_MONETARY_COLUMN_PATTERN, amount_column) or re.search(_CURRENCY_CODE_PATTERN, amount_column):
        return
    for column in metadata.select(pl.col(pl.String)):
        if "currency" not in column.name.lower():
            continue
        currencies = column.filter(has_value(column)).str.strip_chars().str.to_uppercase().unique().sort()
        if len(currencies) > 1:
            message = Message(
                "Column {column!r} mixes currencies ({currency_column!r} has {currencies}). {hint}",
                column=amount_column,
                currency_column=column.name,
                currencies=", ".join(currencies[:_MAX_LISTED_CURRENCIES]),
                hint=_suggest_converted_column(metadata.columns, parameter),
            )
            raise InputError(message, parameter=parameter)


def _suggest_converted_column(columns: Sequence[str], parameter: str) -> Message:
    for column in columns:
        if re.search(_CURRENCY_CODE_PATTERN, column):
            return Message("Use {column!r} for {param:{parameter}} instead.", column=column, parameter=parameter)
    return Message("Add a column in one currency, such as 'amount USD', for {param:{parameter}}.", parameter=parameter)
