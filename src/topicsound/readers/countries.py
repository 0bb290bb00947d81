"""Normalization of country names, country codes and authors' addresses to one name per country."""

from functools import cache

import polars as pl
lazy import pycountry

from topicsound.corpus.items import map_distinct_items

# Names that ISO 3166 does not list, by two-letter code. The abbreviations are those of Web of Science.
_ALIASES = {
    "AE": "u arab emirates",
    "BA": "bosnia herceg",
    "BN": "brunei",
    "CD": "dem rep congo, democratic republic congo, democratic republic of the congo, zaire",
    "CF": "cent afr republ",
    "CG": "rep congo",
    "CI": "cote ivoire, cote d ivoire, ivory coast",
    "CN": "peoples r china, p r china, pr china",
    "CV": "cape verde",
    "DE": "fed rep ger, ger dem rep",
    "DO": "dominican rep",
    "GB": "england, scotland, wales, north ireland, northern ireland, uk",
    "KR": "korea, republic of korea, korea rep of",
    "LY": "libyan arab jamahiriya",
    "MK": "macedonia",
    "MO": "macau",
    "PG": "papua n guinea",
    "PS": "palestine, palestinian territory",
    "RU": "russia",
    "SZ": "swaziland",
    "TR": "turkey, turkiye",
    "TT": "trinidad tobago",
    "US": "usa, us",
}
_NON_ISO_COUNTRIES = ("Kosovo", "USSR", "Yugoslavia", "Czechoslovakia")
_US_ADDRESS_END_PATTERN = r"\bUSA$|^[A-Z]{2} [0-9]{5}$"
# A period may end an address, so these are spelled without periods.
_DOTTED_NAMES = {"U.S.A": "USA", "U.S.": "US.", "U.K.": "UK.", "P.R. China": "China", "P. R. China": "China"}
# Georgia is the US state after one of its university towns, or before a ZIP code. The country's postcodes are shorter.
_GEORGIA_STATE_PATTERN = (
    r"(?:Atlanta|Athens|Augusta|Decatur|Kennesaw|Macon|Savannah|Statesboro), Georgia\b|, Georgia,? [0-9]{5}\b"
)


def normalize_countries(country_lists: pl.Series) -> pl.Series:
    """Replace the names and two-letter codes in each list with canonical names. Unknown names are kept."""
    lookup_table = _build_lookup_table(include_codes=True)
    name = pl.first().str.strip_prefix("https://openalex.org/countries/")
    return _map_distinct(country_lists, _to_lookup_key(name).replace_strict(lookup_table, default=name))


def extract_countries(addresses: pl.Series) -> pl.Series:
    """Extract the countries from each cell of addresses. An address that ends in no country or US state is skipped.

    Addresses are separated by semicolons, or by periods if the cell ends in a period.
    """
    addresses = addresses.str.replace_all(r"\[[^\]]*\]", "").str.strip_chars()  # Brackets enclose the authors' names.
    addresses = addresses.str.replace_many(_DOTTED_NAMES, leftmost=True)
    addresses = addresses.str.replace_all(_GEORGIA_STATE_PATTERN, ", USA")
    address_end = pl.first().str.strip_chars(",;. ").str.replace(rf".*(?:{_US_ADDRESS_END_PATTERN})", "USA")
    after_postcode = address_end.str.replace(r".*(?:\d |\()", "")  # as in "Oslo 0316 Norway" and "Madrid (Spain)"
    lookup_table = _build_state_lookup_table() | _build_lookup_table(include_codes=False)
    country = pl.coalesce(
        _to_lookup_key(name).replace_strict(lookup_table, default=None) for name in (address_end, after_postcode)
    )
    before_periods = _map_distinct(addresses.str.extract_all(r",[^,;.]+\."), country)
    before_semicolons = _map_distinct(addresses.str.extract_all(r"[^,;]+(?:;|$)"), country)
    ends_in_period = addresses.str.ends_with(".")
    return pl.select(pl.coalesce(pl.when(ends_in_period).then(before_periods), before_semicolons)).to_series()


def _to_lookup_key(names: pl.Expr) -> pl.Expr:
    return names.str.to_lowercase().str.replace_all(r"\P{L}+", " ").str.strip_chars().str.strip_prefix("the ")


@cache
def _build_state_lookup_table() -> dict[str, str]:
    """Map the lookup key of each US state to the country. Domestic addresses often end in the state."""
    subdivisions = map(dict, pycountry.subdivisions)
    return {state["name"].lower(): "United States" for state in subdivisions if state["code"].startswith("US-")}


@cache
def _build_lookup_table(*, include_codes: bool) -> dict[str, str]:
    """Map the lookup key of every variant to the country's canonical name."""
    name_fields = ["name", "official_name", "common_name"]
    if include_codes:
        name_fields.append("alpha_2")
    rows = [(name, name) for name in _NON_ISO_COUNTRIES]
    for country in map(dict, pycountry.countries):
        variants = [*map(country.get, name_fields), *_ALIASES.get(country["alpha_2"], "").split(", ")]
        canonical_name = country.get("common_name", country["name"])
        rows += [(variant, canonical_name) for variant in variants if variant]
    frame = pl.DataFrame(rows, ["variant", "canonical_name"], orient="row")
    return dict(frame.with_columns(_to_lookup_key(pl.col("variant"))).rows())


def _map_distinct(lists: pl.Series, mapping: pl.Expr) -> pl.Series:
    return map_distinct_items(lists, lambda items: items.to_frame().select(mapping).to_series())
