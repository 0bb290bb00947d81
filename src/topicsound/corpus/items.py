"""Parsing of multi-valued metadata columns, such as references, keywords and classes, into weighted items."""

import html
import re
from collections.abc import Callable
from html.entities import html5

import polars as pl

from topicsound.corpus.citation_keys import compute_citation_keys
from topicsound.corpus.citations import CITATION_YEAR_PATTERN, SCOPUS_YEAR_PATTERN, split_citations
from topicsound.corpus.frames import has_value, normalize_column_name, nullify_empty_lists, nullify_unless
from topicsound.corpus.numbers import strip_zero_fractions
from topicsound.errors import InputError
from topicsound.text.words import fold_text

REFERENCE_COLUMNS = ("references", "cited references", "referenced works", "cr", "refs", "reference list")
KEYWORD_COLUMNS = ("keywords", "author keywords", "index keywords", "keywords plus", "mesh terms", "tags")
CLASS_COLUMNS = ("classes", "class", "categories", "category", "cpc", "ipc", "labels", "label")

# Placeholders for an unknown value are not items, because they would link unrelated documents.
_ITEM_PLACEHOLDER_PATTERN = r"^(?:\[anonymous\]|\[?no title captured\]?$|no nih category available$|-+$|$)"
_REFERENCE_PLACEHOLDER_PATTERN = r"^(?:0+(?:\.0)?|none|n/?a|nan|null|-+|)$"
_CITATION_PATTERN = rf", {CITATION_YEAR_PATTERN}, \p{{Lu}}|, .*{SCOPUS_YEAR_PATTERN}"
# A list that pandas or JSON serialised into one cell.
_LIST_LITERAL_PATTERN = r"""^\s*\[\s*(?:['"][\s\S]*['"]|[\d\s,]*)\s*\]\s*$"""
_LIST_ELEMENT_PATTERN = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+"""
_DELIMITERS = (";", "|", "\n")
_MIN_COMMA_TO_DELIMITER_RATIO = 10
_MIN_EXCHANGED_FRACTION = 0.3
_ENTITY_PATTERN = r"&(?:[a-zA-Z][a-zA-Z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});"
_MAX_WEIGHT = 1e12


def explode_items(column: pl.Series) -> pl.DataFrame:
    """Convert a column to a long table with one row for each document and unique item.

    A cell may be a list, a delimited string, a single label, or a mapping from items to weights. The columns are:

    - ``doc``: the row index in `column`.
    - ``item``: the normalised key, which all variants of an item have in common.
    - ``weight``: the item's weight. Without explicit weights, a document's items have equal weights that sum to 1.
    - ``surface_form``: the item as the cell has it.
    - ``code``: the index of ``item`` among the sorted unique items.
    """
    items = pl.DataFrame({"item": split_items(column)}).with_row_index("doc").explode("item").drop_nulls("item")
    is_weighted = isinstance(items["item"].dtype, pl.Struct)
    if is_weighted:
        items = _unnest_weights(items, column.name)
    elif items["item"].dtype.is_nested():
        raise InputError(f"Column {column.name!r} contains lists of lists; expected one list of items per document.")
    items = _encode_items(items, is_reference_column=normalize_column_name(column.name) in REFERENCE_COLUMNS)
    if is_weighted:
        items = items.group_by("doc", "code", maintain_order=True).agg(
            pl.first("item", "surface_form"), pl.sum("weight")
        )
    else:
        pair_key = pl.col("doc").cast(pl.UInt64) * 2**32 + pl.col("code")  # hashes much faster than a struct
        items = items.filter(pair_key.is_first_distinct()).with_columns(weight=1 / pl.len().over("doc"))
    return items.select("doc", "item", "weight", "surface_form", "code")


def _unnest_weights(items: pl.DataFrame, column_name: str) -> pl.DataFrame:
    """Split a struct column ``item`` into ``item`` and ``weight``, and keep the rows with a positive weight."""
    fields = sorted(items["item"].struct.unnest().iter_columns(), key=lambda field: field.dtype.is_float())
    if len(fields) != 2 or fields[0].dtype.is_nested() or not fields[1].dtype.is_numeric():
        raise InputError(f"Each item of column {column_name!r} must be a name, or a name and a weight.")
    names, weights = fields
    items = items.select("doc", item=names, weight=weights.cast(pl.Float64).fill_null(0))
    if not ((items["weight"] >= 0) & (items["weight"] < _MAX_WEIGHT)).all():
        raise InputError(f"Column {column_name!r} has a negative or infinite weight. Correct it in the input.")
    return items.filter(pl.col("weight") > 0)


def _encode_items(items: pl.DataFrame, *, is_reference_column: bool) -> pl.DataFrame:
    """Replace ``item`` by its key, add ``surface_form`` and ``code``, and drop the rows of placeholders."""
    # Dictionary encoding hashes each string once, so that only unique strings are normalised and the join is on ids.
    variants = items["item"].cast(pl.String).cast(pl.Categorical(pl.Categories.random()))
    unique_variants = variants.unique()
    variant_texts = strip_zero_fractions(unescape_entities(unique_variants.cast(pl.String)))
    keys = _compute_item_keys(variant_texts, is_reference_column=is_reference_column)
    lookup_table = pl.DataFrame(
        {
            "variant_id": unique_variants.to_physical(),
            "surface_form": variant_texts,
            "item": keys,
            "code": keys.rank("dense") - 1,
        }
    )
    items = items.drop("item").with_columns(variant_id=variants.to_physical())
    return items.join(lookup_table.drop_nulls(), on="variant_id", maintain_order="left")


def _compute_item_keys(items: pl.Series, *, is_reference_column: bool) -> pl.Series:
    """Compute the key that all variants of an item have in common, or null for a placeholder."""
    texts = items.str.replace_all(r"\s{2,}|[^\S ]", " ").str.strip_chars()
    if is_reference_column or _contains_citations(texts):
        keys = compute_citation_keys(texts)
        return nullify_unless(keys, ~keys.str.contains(_REFERENCE_PLACEHOLDER_PATTERN))
    keys = fold_text(texts)
    return nullify_unless(keys, has_value(texts) & ~keys.str.contains(_ITEM_PLACEHOLDER_PATTERN))


def _contains_citations(texts: pl.Series) -> bool:
    """Return whether most of the texts have the format of bibliographic references."""
    return int(texts.str.contains(_CITATION_PATTERN).sum()) > len(texts) / 2


def split_items(column: pl.Series) -> pl.Series:
    """Convert each cell to a list of its items. Each field of a struct becomes a weighted item."""
    if isinstance(column.dtype, pl.Array):
        return column.arr.to_list()
    if isinstance(column.dtype, pl.List):
        return column
    if isinstance(column.dtype, pl.Struct):
        weighted_items = [
            pl.struct(item=pl.lit(name), weight=pl.col(name).cast(pl.Float64, strict=False))
            for name in column.struct.fields
        ]
        return column.struct.unnest().select(pl.concat_list(weighted_items)).to_series()
    texts = unescape_entities(column.cast(pl.String))
    non_blank_texts = texts.filter(texts.str.strip_chars() != "")
    if (item_lists := parse_list_literals(texts)) is not None:
        return item_lists
    normalized_name = normalize_column_name(column.name)
    if normalized_name in REFERENCE_COLUMNS or _contains_citations(non_blank_texts):
        citations = split_citations(texts)
        if citations is not None:
            return citations
    return texts.str.split(_detect_delimiter(non_blank_texts, is_keyword_column=normalized_name in KEYWORD_COLUMNS))


def map_distinct_items(item_lists: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply `convert` once to the distinct strings in the lists, and drop each list's null and repeated results."""
    items = item_lists.explode().drop_nulls().unique()
    mapping = pl.element().replace_strict(items, convert(items), default=None, return_dtype=pl.String)
    return nullify_empty_lists(item_lists.list.eval(mapping).list.drop_nulls().list.unique(maintain_order=True))


def parse_list_literals(texts: pl.Series) -> pl.Series | None:
    """Parse cells such as "['a', 'b']", which pandas and JSON write. Return None if a non-blank cell has other text."""
    is_literal = texts.str.contains(rf"{_LIST_LITERAL_PATTERN}|^\s*$")
    if not is_literal.all():
        return None
    return texts.str.extract_all(_LIST_ELEMENT_PATTERN).list.eval(pl.element().str.strip_chars("'\""))


def unescape_entities(texts: pl.Series) -> pl.Series:
    """Replace HTML entities, whose semicolons are not delimiters. A sequence such as the end of "R&D;" is unchanged."""
    for _ in range(2):  # Databases often escape text that is already escaped.
        matches = texts.filter(texts.str.contains(_ENTITY_PATTERN)).str.extract_all(_ENTITY_PATTERN)
        entities = [match for match in matches.explode().drop_nulls().unique() if "#" in match or match[1:] in html5]
        if not entities:
            break
        texts = texts.str.replace_many(entities, [html.unescape(entity) for entity in entities])
    return texts


def _detect_delimiter(texts: pl.Series, *, is_keyword_column: bool) -> str:
    """Detect the delimiter between the items of a cell.

    References and class names contain commas, so the comma is a candidate only for keywords and single-word items.
    """
    cell_counts = {delimiter: texts.str.contains(re.escape(delimiter)).sum() for delimiter in _DELIMITERS}
    best_delimiter = max(_DELIMITERS, key=lambda delimiter: cell_counts[delimiter])
    if texts.str.contains(",").sum() <= _MIN_COMMA_TO_DELIMITER_RATIO * cell_counts[best_delimiter]:
        return best_delimiter
    return "," if is_keyword_column or _contains_word_lists(texts) else best_delimiter


def _contains_word_lists(texts: pl.Series) -> bool:
    """Return whether the cells list single words, as "Spain, France" does, unlike the qualified name "Salem, OR".

    A word of a list can have any position, whereas a name and its qualifier do not exchange theirs.
    """
    texts = texts.str.strip_chars().unique()
    if not texts.str.contains(" ").any():
        return True
    cells = texts.str.replace_all(r"\s*,\s*", ",")
    if cells.str.contains(" ").any():
        return False
    word_lists = cells.str.split(",")
    single_words = set(word_lists.filter(word_lists.list.len() == 1).list.first())
    word_lists = word_lists.filter(word_lists.list.len() > 1)
    first_words = word_lists.list.first()
    later_words = word_lists.list.slice(1).explode()
    first_fraction = first_words.is_in(list({*later_words, *single_words})).sum() / len(first_words)
    later_fraction = later_words.is_in(list({*first_words, *single_words})).sum() / len(later_words)
    return min(first_fraction, later_fraction) >= _MIN_EXCHANGED_FRACTION
