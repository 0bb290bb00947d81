"""The syntax of cited references: DOIs, author names, and the delimiters of databases' reference lists."""

import polars as pl

CITATION_YEAR_PATTERN = r"(?:1[5-9]|20)[0-9]{2}"
_INITIALS_PATTERN = r"(?:\p{Lu}{1,3}\p{Ll}?\.[ -]?)+"
# "Rubino D.L." or "Rubino, D.L."
ABBREVIATED_NAME_PATTERN = rf"[^,.()]{{2,40}},? {_INITIALS_PATTERN}(?:,? (?:Jr|Sr|II|III)\.?)?"
# "Rubino, Darrin L."
FULL_NAME_PATTERN = r"[^,()\d]{2,30}, (?:\p{Lu}[^\s,\d]* ?){1,3}"
SCOPUS_YEAR_PATTERN = rf"\({CITATION_YEAR_PATTERN}\)"
_DOI_PATTERN = r"(?i)10\.[0-9]{4,9}/[^\s,\]|]+"
_UNIT_SEPARATOR = "\x1f"


def extract_doi(texts: pl.Series) -> pl.Series:
    """Extract the first DOI of each text, in lowercase. The result is null where there is none."""
    return texts.str.extract(_DOI_PATTERN, 0).str.strip_chars_end(".;").str.to_lowercase()


def fold_accents(texts: pl.Series) -> pl.Series:
    """Convert texts to lowercase, and remove their diacritics."""
    lowercase_texts = texts.str.to_lowercase()
    non_ascii_rows = (lowercase_texts.str.len_bytes() != lowercase_texts.str.len_chars()).arg_true()
    folded_texts = lowercase_texts.gather(non_ascii_rows).str.normalize("NFKD").str.replace_all(r"\p{M}", "")
    # These letters have no Unicode decomposition.
    folded_texts = folded_texts.str.replace_many(["ø", "ł", "ß", "ı"], ["o", "l", "ss", "i"])
    return lowercase_texts.scatter(non_ascii_rows, folded_texts)


def normalize_titles(titles: pl.Series) -> pl.Series:
    """Reduce titles to their letters and digits, in lowercase and without diacritics."""
    return fold_accents(titles).str.replace_all(r"[^\p{L}\p{N}]+", "")


def split_citations(cells: pl.Series) -> pl.Series | None:
    """Split reference lists in the format of Scopus, Web of Science or Dimensions. Return None for other formats."""
    if _is_in_most_cells(cells, ";;"):
        return cells.str.split(";;")
    # Dimensions also separates the bracketed authors by semicolons, so only its publication ids are extracted.
    if cells.str.contains(r"\]\|.*\|pub\.[0-9]").any():
        return cells.str.extract_all(r"\|pub\.[0-9]+").list.eval(pl.element().str.strip_prefix("|"))
    # A semicolon without a following space is not a delimiter, because some DOIs contain one.
    if not cells.str.contains(r";\s").any():
        return None
    fragment_lists = cells.str.replace_all(r";\s+", _UNIT_SEPARATOR).str.split(_UNIT_SEPARATOR)
    if _is_in_most_cells(cells, SCOPUS_YEAR_PATTERN):
        return _merge_scopus_fragments(fragment_lists).alias(cells.name)
    return fragment_lists


def _is_in_most_cells(cells: pl.Series, pattern: str) -> bool:
    return int(cells.str.contains(pattern).sum()) > cells.count() / 2


def _merge_scopus_fragments(fragment_lists: pl.Series) -> pl.Series:
    """Rejoin each reference's fragments. Scopus also has semicolons in titles and, in one style, between authors."""
    fragment = pl.col("fragment")
    has_year = fragment.str.contains(SCOPUS_YEAR_PATTERN)
    is_only_name = fragment.str.contains(rf"^(?:{ABBREVIATED_NAME_PATTERN}|{FULL_NAME_PATTERN})$")
    starts_with_abbreviated_name = fragment.str.contains(rf"^{ABBREVIATED_NAME_PATTERN}(?:,|$)")
    starts_with_full_name = fragment.str.contains(rf"^\p{{Lu}}{FULL_NAME_PATTERN}(?:,|$)")
    starts_with_author = starts_with_abbreviated_name | (starts_with_full_name & ~starts_with_abbreviated_name.shift())
    is_first_in_cell = pl.col("row") != pl.col("row").shift()
    is_reference_start = is_first_in_cell | (~is_only_name.shift() & (has_year.shift() | starts_with_author))
    reference_lists = (
        fragment_lists.to_frame("fragment")
        .with_row_index("row")
        .explode("fragment")
        .drop_nulls()
        .with_columns(reference=is_reference_start.fill_null(True).cum_sum())
        .group_by("reference", maintain_order=True)
        .agg(pl.col("row").first(), fragment.str.join("; "))
        .group_by("row", maintain_order=True)
        .agg(fragment)
    )
    all_rows = pl.DataFrame({"row": pl.int_range(len(fragment_lists), dtype=pl.UInt32, eager=True)})
    return all_rows.join(reference_lists, on="row", how="left", maintain_order="left")["fragment"]
