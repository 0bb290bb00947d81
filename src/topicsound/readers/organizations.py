"""Extraction of the names of institutions and funders from addresses and funding statements.

Each parser maps a column of strings to a column of lists of names.
"""

from collections.abc import Callable

import polars as pl

from topicsound.corpus.frames import has_value, nullify_unless
from topicsound.corpus.items import map_distinct_items

_MAX_NAME_CHARACTERS = 160  # A longer item is a sentence.
_BRACKETS_PATTERN = r"\[(?:[^\[\]]|\[[^\]]*\])*\]"
_PARENTHESES_PATTERN = r"\((?:[^()]|\([^()]*\))*\)"

_NUMBERED_PARENTHESES_PATTERN = r"\([^()]*[0-9][^()]*[0-9][^()]*\)"
# Years and three-digit numbers occur in names: "Horizon 2020", "973 Program".
_GRANT_NUMBER = r"(?:[^\s,]*(?:[0-9]{5}|[0-9][^\s,0-9]+[0-9]|[^\s,0-9]{2}[0-9]{3}|[0-9]{3}[^\s,0-9]{2}))"
_GRANT_LABEL = r"(?i:\b(?:grants?|awards?|contracts?|agreement|projects?(?: no| number)|numbers?|nos?)\b[.:# ]*)"
_FUNDING_SUFFIX_PATTERN = (
    rf"(?:{_GRANT_LABEL}*{_GRANT_NUMBER}|{_GRANT_LABEL}+[0-9]|(?:^|,\s*)[^\s,]*[0-9]{{3}}[^\s,]*\s*(?:,|$)"
    r"|Funding Source:| (?:through|under|within|via) ).*"
)
_FUNDING_PREFIX_PATTERN = (
    r"^(?:(?i:(?:this|the) \w+ (?:was|is) (?:\w+ )*?(?:supported|funded)(?: in part)? by) )?(?:the )?"
)

_DEPARTMENT_PATTERN = (
    r"(?i)^(?:the )?(?:dept|d[eé]part[ae]?ment|dipartiment|divisi|facult|fakult|section|unit[eé]?\b|servi[cz]"
    r"|(?:graduate )?(?:school|college) (?:of|for)|(?:state )?(?:key )?lab|program|chair\b|abteilung|and\b)"
)
_UNIVERSITY_PATTERN = (
    r"(?i)\buniv\b|univer[sz]|uniwers|üniversi|egyetem|yliopisto|pol[yi]t[eé]ch?ni|hochschule"
    r"|institute of (?:science and )?technology|\b(?-i:ETH|EPFL|MIT)\b|\w college\b|\w school of (?:economics|medicine)"
    r"|\w medical school\b"
)
_ORGANIZATION_PATTERN = (
    r"(?i)a[ck]adem|h[oô]s?pita|ospedal|[ck]lini[ckq]|in?stitu|\bmuse|\bcent(?:er|re|ro|rum)|council|agenc|minist"
    r"|f[ou]+nda[tczç]|laborator|college|school|survey|\bbank\b|societ|association|company|corporation|\b(?:inc|ltd|gmbh)\b"
    r"|^(?-i:[A-Z]{4,})$"
)
# Streets, postcodes, e-mail addresses, towns that are named after a university, and legal forms without a name.
_NON_NAME_PATTERN = (
    r"(?i)[0-9]{3}|^(?:no\.? ?)?[0-9]+[a-z]? |\s[0-9]+[a-z]?$|@|\b(?:road|rd|street|avenue|ave|blvd|drive|campus)\.?$"
    r"|^(?:via|viale|rue|av|avda|avenida|calle|campus)\b|^university (?:park|city|town)$|^college (?:park|station)$"
    r"|^(?:inc|ltd|llc)\.?$"
)
_FOOTNOTE_MARK_PATTERN = r"^(?:[a-z] (?:[0-9]{1,2} )?|[0-9]{1,2})(\p{Lu}\p{Ll})"
_SCHOOL_SUFFIX_PATTERN = (
    r"^(.+ University|(?:The )?University of \w+) (?:(?:Graduate )?School|College|Faculty|Department|Laboratory) of .*"
)
# The commas before a company's legal form, and between these university systems and their campuses, are in a name.
_INNER_COMMA_PATTERN = r"(University of California|California State University),|,( ?(?i:inc|ltd|llc|corp|s\.a)\b)"


def split_names(texts: pl.Series) -> pl.Series:
    """Split lists of names that contain nothing else."""
    return _map_items(texts.str.replace_all("|", ";", literal=True).str.split(";"), lambda names: names)


def extract_funders(texts: pl.Series) -> pl.Series:
    """Split lists such as "Name [123]; Name, ACRONYM, (456, 789)", and remove the grant numbers."""
    texts = texts.str.replace_all(f"{_BRACKETS_PATTERN}|{_NUMBERED_PARENTHESES_PATTERN}", "")
    return _map_items(texts.str.split(";"), _remove_grant_details)


def extract_noted_funders(notes: pl.Series) -> pl.Series:
    """Extract the funders from the notes "Funding details: ..." of Scopus's RIS."""
    details = notes.str.extract_all(r"Funding details: [^;]*").list.join(";")
    return extract_funders(details.str.replace_all("Funding details: ", "", literal=True))


def extract_medline_funders(texts: pl.Series) -> pl.Series:
    """Extract the agencies from MEDLINE's "number/acronym/agency/country", whose first two parts are optional."""
    return _map_items(texts.str.split(";"), lambda grants: _remove_grant_details(grants.str.extract(r"([^/]*)/[^/]*$")))


def extract_exporter_funders(texts: pl.Series) -> pl.Series:
    r"""Extract the institutes from ExPORTER's "NCI:1000\NIA:250\"."""
    return split_names(texts.str.replace_all(r":[^\\]*\\?", ";"))


def extract_parenthesized_names(texts: pl.Series) -> pl.Series:
    """Extract the institutions from Dimensions's "Author (Name; Name); Author (Name)"."""
    groups = texts.str.extract_all(_PARENTHESES_PATTERN + r"(?:;|$)").list.join("")
    return _map_items(groups.str.replace_all(r"^\(|\);\(|\);?$", ";").str.split(";"), _reduce_raw_addresses)


def extract_display_names(texts: pl.Series) -> pl.Series:
    """Extract the names from the Python dicts that OpenAlex's CSV joins with "|"."""
    entries = texts.str.extract_all(r"""'display_name': (?:'(?:[^'\\]|\\.)*'|"[^"]*")""")
    return _map_items(entries, lambda items: items.str.extract(r": .(.*).$").str.replace_all(r"\\'", "'"))


def extract_leading_institutions(texts: pl.Series) -> pl.Series:
    """Extract the first part of each of Web of Science's addresses: "[Authors] Name, Department, City, Country"."""
    addresses = texts.str.replace_all(_BRACKETS_PATTERN, "").str.replace_all(r",[^;]*", "").str.split(";")
    return _map_items(addresses, lambda names: names)


def extract_institutions_after_authors(texts: pl.Series) -> pl.Series:
    """Extract the names from Web of Science's BibTeX: "Last, First; Last, First, Name, Department, Country. ..."."""
    addresses = texts.str.replace_all(r"(\w\w)\. ", "${1}\n").str.split("\n")
    return _map_items(addresses, lambda items: items.str.extract(r"^(?:.*;)?[^,]+,[^,]+,([^,]+),"))


def extract_institutions(texts: pl.Series) -> pl.Series:
    """Select the institution among the comma-separated parts of each address, which may have any order."""
    texts = texts.str.replace_all(rf"{_BRACKETS_PATTERN}|(?:^|[.;] ?){_PARENTHESES_PATTERN}", ";")  # authors' names
    return _map_items(texts.str.split(";"), _select_institutions)


def _remove_grant_details(items: pl.Series) -> pl.Series:
    names = items.str.strip_chars().str.replace(_FUNDING_SUFFIX_PATTERN, "")
    return names.str.replace(_FUNDING_PREFIX_PATTERN, "").str.replace(r"\s*\([^)]*$", "")


def _reduce_raw_addresses(items: pl.Series) -> pl.Series:
    """Select the institution of each item that Dimensions could not standardize, and that is still an address."""
    is_address = (items.str.count_matches(",") > 1) | items.str.strip_chars().str.contains(_DEPARTMENT_PATTERN)
    return _select_institutions(items).zip_with(is_address, items)


def _select_institutions(addresses: pl.Series) -> pl.Series:
    """Select each address's first university; or else its last other organization; or else its first part.

    Departments and streets are never selected.
    """
    parts = (
        addresses.str.replace_all(_INNER_COMMA_PATTERN, "${1}${2}")
        .str.split(",")
        .to_frame("part")
        .with_row_index("address")
    )
    parts = parts.with_columns(part_count=pl.col("part").list.len()).explode("part")
    parts = parts.with_columns(
        pl.col("part").str.strip_chars().str.replace(_FOOTNOTE_MARK_PATTERN, "${1}"),
        is_first=pl.col("address").is_first_distinct(),
    )
    part = pl.col("part")
    candidates = parts.select(part.unique()).filter(
        ~part.str.contains(_DEPARTMENT_PATTERN), ~part.str.contains(_NON_NAME_PATTERN)
    )
    candidates = candidates.with_columns(
        is_university=part.str.contains(_UNIVERSITY_PATTERN), is_organization=part.str.contains(_ORGANIZATION_PATTERN)
    )
    selected = (
        parts.join(candidates, on="part", maintain_order="left")
        .group_by("address")
        .agg(
            university=part.filter("is_university", ~part.str.contains("(?i)hospital")).first(),
            university_hospital=part.filter("is_university").first(),
            organization=part.filter("is_organization").last(),
            first_part=part.filter("is_first", pl.col("part_count") > 2).first(),  # "City, Country" has no name
        )
    )
    names = selected.select(pl.coalesce(pl.exclude("address"))).to_series().str.replace(_SCHOOL_SUFFIX_PATTERN, "${1}")
    return addresses.clear(len(addresses)).scatter(selected["address"], names)


def _map_items(item_lists: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Apply `convert` once to the distinct items, and keep the results that can be names."""

    def convert_and_trim(items: pl.Series) -> pl.Series:
        names = convert(items).str.replace_all(r"\s+", " ").str.strip_chars(" ,.:-–")
        is_name = names.str.contains(r"\p{L}.*\p{L}|[0-9]\p{L}") & (names.str.len_chars() <= _MAX_NAME_CHARACTERS)
        return nullify_unless(names, is_name & has_value(names) & (names != "None"))

    return map_distinct_items(item_lists, convert_and_trim)
