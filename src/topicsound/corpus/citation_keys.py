"""Record linkage of cited references, which assigns one key to all the references to a work."""

from typing import NamedTuple

import numpy as np
import polars as pl

from topicsound._internal.task_pool import map_tasks
from topicsound.corpus.citations import (
    ABBREVIATED_NAME_PATTERN,
    CITATION_YEAR_PATTERN,
    FULL_NAME_PATTERN,
    SCOPUS_YEAR_PATTERN,
    extract_doi,
    fold_accents,
    normalize_titles,
)
from topicsound.corpus.components import label_components

_AUTHOR_LIST_PATTERN = (
    rf"^(?:(?:{ABBREVIATED_NAME_PATTERN}[,;] )+|(?:{FULL_NAME_PATTERN}; )*{FULL_NAME_PATTERN}, )(?:[Ee]t al\.?, )?"
)
_NAME_PARTICLES_PATTERN = r"^(?:(?:de|del|der|den|di|da|van|von|le|la|al|el)[ -])+"
_ANONYMOUS_PATTERN = r"(?i)^\W*(?:anonymous|anon|undefined)\b"
_PLACEHOLDER_PATTERN = rf"{_ANONYMOUS_PATTERN}|no title captured|^\W*(?:[0-9]{{4}}\W+)?$"
_TITLE_STOP_WORDS = ("the", "a", "an", "of", "and", "in", "on", "for", "to", "from", "with", "de", "la", "der", "und")
_ID_URL_PREFIX_PATTERN = r"(?i)^(?:https?://(?:openalex\.org|(?:www\.)?lens\.org|pubmed\.ncbi\.nlm\.nih\.gov)/)"
_MAX_TITLE_CHARS = 60
_MIN_ACRONYM_CHARS = 2
_MAX_ACRONYM_CHARS = 3
_BLOCK_SIZE = 16_384  # references; Polars applies a regular expression to a series on one thread


class _MatchRule(NamedTuple):
    """References with equal `keys` cite one work, unless two of them have different values in one of `constraints`."""

    keys: tuple[str, ...]
    constraints: tuple[str, ...] = ()


_MATCH_RULES = (
    _MatchRule(("normalized_text",)),
    _MatchRule(("doi",)),
    _MatchRule(("surname", "year", "volume", "page")),
    _MatchRule(("surname", "year", "title"), ("doi", "volume", "page")),
    _MatchRule(("surname", "initial", "year", "volume"), ("doi", "page", "title", "source_initial")),
    _MatchRule(("surname", "initial", "year", "acronym"), ("doi", "page", "title")),
)


def compute_citation_keys(references: pl.Series) -> pl.Series:
    """Compute the key of the work that each unique reference cites, or null if the reference identifies no work.

    References cite one work if they have the same DOI, or the same first author, year, volume and page. Weaker
    matches apply only if no other field conflicts. The key is the smallest normalised text of the work's references.
    """
    blocks = [references.slice(start, _BLOCK_SIZE) for start in range(0, len(references) or 1, _BLOCK_SIZE)]
    fields = pl.concat(map_tasks(_extract_match_fields, blocks), rechunk=True).with_row_index("row")
    edges = pl.concat(map_tasks(lambda rule: _find_matches(fields, rule).collect(), _MATCH_RULES)).to_numpy()
    rows = np.unique(edges)
    texts = fields["normalized_text"]
    matched = pl.DataFrame({"text": texts.gather(rows), "work": label_components(len(fields), edges)[rows]})
    return texts.scatter(rows, matched.select(pl.col("text").min().over("work")).to_series())


def _find_matches(fields: pl.DataFrame, rule: _MatchRule) -> pl.LazyFrame:
    """Find the edges from the first row of each matching group to all its rows."""
    constraint_checks = [
        (pl.col(name).min() == pl.col(name).max()).fill_null(True).alias(name) for name in rule.constraints
    ]
    return (
        fields.lazy()
        .drop_nulls(rule.keys)
        .with_columns(group=pl.struct(rule.keys).hash())
        .filter(pl.col("group").is_duplicated())
        .group_by("group")
        .agg(pl.col("row").alias("rows"), pl.col("row").min().alias("first_row"), *constraint_checks)
        .filter(True, *rule.constraints)
        .select("first_row", "rows")
        .explode("rows")
    )


def _extract_match_fields(references: pl.Series) -> pl.DataFrame:
    """Extract the normalised fields that `_MATCH_RULES` compare. All are null if a reference identifies no work."""
    parsed = _parse_references(references)
    dois = extract_doi(references)
    authors = fold_accents(parsed["author"]).str.replace(_NAME_PARTICLES_PATTERN, "")
    # "Reimer PJ", "Reimer Paula J." and "Reimer, P.J." all start with the surname.
    surnames = authors.str.extract(r"^[\p{L}'’]+", 0).str.replace_all("['’]", "")
    has_author = ~references.str.contains(_ANONYMOUS_PATTERN)
    titles = normalize_titles(parsed["title"]).str.head(_MAX_TITLE_CHARS)
    acronyms = _compute_title_acronyms(parsed)
    texts = fold_accents(references.str.replace(_ID_URL_PREFIX_PATTERN, ""))
    fields = parsed.select(
        "year",
        "volume",
        doi=dois,
        normalized_text=texts.str.replace_all(r"[\s.,;:]+", " ").str.strip_chars(),
        surname=pl.when(has_author).then(surnames),
        initial=authors.str.extract(r"^[^ ,]+,? (\p{L})"),
        page=pl.col("page").str.to_lowercase(),
        title=pl.when(titles != "").then(titles),
        source_initial=pl.col("source").str.head(1).str.to_lowercase(),
        acronym=pl.when(acronyms.str.len_chars() >= _MIN_ACRONYM_CHARS).then(acronyms.str.head(_MAX_ACRONYM_CHARS)),
    )
    has_full_citation = has_author & parsed["volume"].is_not_null() & parsed["page"].is_not_null()
    is_identifiable = ~references.str.contains(_PLACEHOLDER_PATTERN) | has_full_citation | dois.is_not_null()
    return fields.select(pl.when(is_identifiable).then(pl.all()).name.keep())


def _compute_title_acronyms(parsed: pl.DataFrame) -> pl.Series:
    """Compute the initials of the title or source of each reference that has no volume, as books do not.

    The initials of an abbreviated title, such as "OUTLINE THEORY TRADE", equal those of the full title.
    """
    titles = parsed.select(pl.when(pl.col("volume").is_null()).then(pl.coalesce("title", "source"))).to_series()
    words = fold_accents(titles).str.replace_all(r"[^\p{L}\p{N} ]+", " ").str.split(" ")
    return words.list.eval(pl.element().filter(~pl.element().is_in(_TITLE_STOP_WORDS)).str.head(1)).list.join("")


def _parse_references(references: pl.Series) -> pl.DataFrame:
    """Parse the first ``author``, ``year``, ``volume``, ``page``, ``title`` and ``source`` of each reference.

    Two formats are recognised; the fields of any other reference are null.

    - Web of Science: "Binford LR, 1962, AM ANTIQUITY, V28, P217, DOI 10.2307/278380"
    - Scopus: "Binford L.R., Archaeology as anthropology, American Antiquity, 28, pp. 217-225, (1962)"
    """
    reference = pl.col("reference")
    is_wos = reference.str.contains(rf"^[^,]+, {CITATION_YEAR_PATTERN}, ")
    is_scopus = ~is_wos & reference.str.contains(SCOPUS_YEAR_PATTERN)
    table = references.to_frame("reference").select(
        wos=pl.when(is_wos).then(reference), scopus=pl.when(is_scopus).then(reference)
    )
    scopus = pl.col("scopus")
    table = table.with_columns(
        wos=pl.col("wos").str.splitn(", ", 4).struct.rename_fields(["author", "year", "source", "tail"]),
        scopus_tail=pl.when(scopus.str.contains(_AUTHOR_LIST_PATTERN)).then(
            scopus.str.replace(_AUTHOR_LIST_PATTERN, "")
        ),
    )
    wos = pl.col("wos").struct
    scopus_tail = pl.col("scopus_tail")
    scopus_author = pl.when(scopus_tail.is_not_null()).then(scopus.str.extract(r"^[^,.]+(?:, \p{Lu})?", 0))
    return table.select(
        author=pl.coalesce(wos["author"], scopus_author),
        year=pl.coalesce(wos["year"], scopus.str.extract(rf".*\(({CITATION_YEAR_PATTERN})\)")),
        volume=pl.coalesce(
            wos["tail"].str.extract(r"^V[0-9]+", 0).str.slice(1),
            scopus_tail.str.extract(r", ([0-9]{1,4})(?:,| \(|\.?$)"),
        ),
        page=pl.coalesce(
            wos["tail"].str.extract(r"(?:^|, )[Pp]([A-Za-z]?[0-9]+)"),
            scopus_tail.str.extract(r" pp?\. ([A-Za-z]?[0-9]+)"),
        ),
        title=scopus_tail.str.extract(r"^[^,(]+", 0),
        source=wos["source"],
    )
