"""Merging of the spelling variants of organizations' names."""

import re

import polars as pl

from topicsound.corpus.items import map_distinct_items
from topicsound.text.words import fold_text

_ACRONYM = r"\p{Lu}{2}\p{L}*|\p{Lu}(?:\p{Ll}{0,2}[&./\- ]?[\p{Lu}0-9])+\p{Ll}{0,2}\.?"
# The name must have a lower-case letter, because "DAVIS" in "UNIVERSITY OF CALIFORNIA, DAVIS" is no acronym.
_TRAILING_ACRONYM_PATTERN = rf"^(?<name>.*\p{{Ll}}.*?)(?: ?\(|, | [-–] )(?<acronym>{_ACRONYM})(?:,[^()]*\)|\))?$"
_MIN_DEFINITION_FRACTION = 0.8
_FUNCTION_WORDS_PATTERN = r"\b(?:the|of|for|and|at|in|de|di|del|la|fur)\b"
# Web of Science's addresses have the abbreviations. The other entries are British spellings.
_ABBREVIATIONS = {
    "univ": r"universi(?:ty|te|tat|taet|dad|dade|ta|teit|tet)",
    "inst": r"institut[eo]?",
    "natl": r"national",
    "acad": r"academy",
    "sci": r"sciences?",
    "res": r"research",
    "technol": r"technology",
    "ctr": r"cent(?:er|re)",
    "coll": r"college",
    "hosp": r"hospital",
    "program": r"programme",
    "organization": r"organisation",
}


def merge_name_variants(name_lists: pl.Series) -> pl.Series:
    """Replace each name with the most frequent variant of it, and list it once per record.

    Variants differ in letter case, accents, punctuation, function words, common abbreviations or a trailing acronym.
    An acronym alone is a variant of the name that it follows elsewhere in `name_lists`.
    """
    variants = name_lists.explode().drop_nulls().alias("variant").value_counts(name="count")
    parts = variants["variant"].str.extract_groups(_TRAILING_ACRONYM_PATTERN).struct.unnest()
    names = _remove_repetition(parts["name"].fill_null(variants["variant"]))
    variants = variants.with_columns(name=names, key=_compute_keys(names), acronym=_compute_keys(parts["acronym"]))
    variants = _expand_acronyms(variants)
    labels = (
        variants.group_by("key", "name")
        .agg(pl.sum("count"), pl.col("is_acronym").all())
        .sort("is_acronym", "count", "name", descending=[False, True, True])
        .unique("key", keep="first")
    )
    variants = variants.join(labels.select("key", label="name"), on="key")
    return map_distinct_items(name_lists, lambda items: items.replace_strict(variants["variant"], variants["label"]))


def _remove_repetition(names: pl.Series) -> pl.Series:
    """Convert "NameName", which Scopus's BibTeX has, to "Name"."""
    half = pl.first().str.head(pl.first().str.len_chars() // 2)
    is_repeated = (half + half == pl.first()) & half.str.contains(r"^\p{Lu}.*\p{Ll}")
    return names.to_frame().select(pl.when(is_repeated).then(half).otherwise(pl.first())).to_series()


def _compute_keys(names: pl.Series) -> pl.Series:
    """Compute the key that the variants of a name have in common."""
    folded_names = fold_text(names)
    keys = folded_names.str.normalize("NFD").str.replace_all(r"[\u0300-\u036f'’]", "")
    keys = keys.str.replace_all(r"\W+", " ").str.replace_all(_FUNCTION_WORDS_PATTERN, "")
    for abbreviation, pattern in _ABBREVIATIONS.items():
        keys = keys.str.replace_all(rf"\b{pattern}\b", abbreviation)
    return keys.str.replace_all(" ", "", literal=True).replace("", None).fill_null(folded_names)


def _expand_acronyms(variants: pl.DataFrame) -> pl.DataFrame:
    """Give each acronym the key of the name that it abbreviates in nearly all definitions. Add ``is_acronym``."""
    definitions = variants.drop_nulls("acronym").group_by("acronym", "key").agg(pl.sum("count"), pl.min("name"))
    definitions = definitions.filter(
        pl.col("count") >= _MIN_DEFINITION_FRACTION * pl.sum("count").over("acronym"),
        pl.col("acronym").is_in(variants["key"].implode()),
    )
    keys_by_acronym = {
        acronym: key for acronym, key, _, name in definitions.iter_rows() if _is_abbreviation(acronym, name)
    }
    return variants.with_columns(
        pl.col("key").replace(keys_by_acronym), is_acronym=pl.col("key").is_in(list(keys_by_acronym))
    )


def _is_abbreviation(acronym: str, name: str) -> bool:
    """Return whether `name` starts with the first letter of `acronym`, and has its other letters in order."""
    letters = iter(re.sub(r"^the ", "", name.lower()))
    return next(letters, "") == acronym[0] and all(letter in letters for letter in acronym[1:])
