"""The XML formats of PubMed, EndNote and NSF, and the conversion of their records to rows."""

from collections.abc import Callable, Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

type Row = dict[str, str | list[str] | None]


class XmlSchema(NamedTuple):
    """The record elements of a format, their maximum depth below the root, and their conversion."""

    record_elements: tuple[str, ...]
    max_record_depth: int
    convert_record: Callable[[Element], Row]


_PUBMED_TEXT_PATHS = {
    "PMID": "*/PMID",
    "TI": ".//ArticleTitle",
    "BTI": ".//BookTitle",
    "AB": ".//Abstract/AbstractText",
    "DP": ".//PubDate/*",
    "JT": ".//Journal/Title",
    "DOI": "*/ArticleIdList/ArticleId[@IdType='doi']",
    "LID": ".//ELocationID[@EIdType='doi']",
    "LA": ".//Language",
}
_PUBMED_LIST_PATHS = {
    "MH": ".//MeshHeading/DescriptorName",
    "OT": ".//KeywordList/Keyword",
    "Agency": "*/Article/GrantList/Grant/Agency",
}
# These have the type that they have in MEDLINE files: one string, with semicolons between the occurrences.
_PUBMED_REPEATED_PATHS = {
    "AD": ".//Affiliation",
    "PT": "*/Article/PublicationTypeList/PublicationType",
}
_REFERENCE_PATHS = (".//ArticleId[@IdType='pubmed']", ".//ArticleId[@IdType='doi']", "Citation")  # By precedence.
_ENDNOTE_TEXT_PATHS = {
    "%T": "titles/title",
    "%X": "abstract",
    "%D": "dates/year",
    "%8": "dates/pub-dates/date",
    "%J": "periodical/full-title",
    "%B": "titles/secondary-title",
    "%R": "electronic-resource-num",
    "%M": "accession-num",
    "%G": "language",
    "%F": "label",
}
_ENDNOTE_LIST_PATHS = {"%A": "contributors/authors/author", "%K": "keywords/keyword"}
# The yearly archives and the award search name their elements differently.
_NSF_TEXT_PATHS = {
    name: name
    for name in (
        *("AwardID", "AwardTitle", "AbstractNarration", "AwardEffectiveDate", "AwardAmount"),
        *("AwardNumber", "Title", "Abstract", "StartDate", "AwardedAmountToDate", "Organization"),
    )
}
_NSF_LIST_PATHS = {
    "ProgramElementCode": "ProgramElement/Code",
    "CountryName": "Institution/CountryName",
    "InstitutionName": "Institution/Name",
}


def _convert_pubmed_article(article: Element) -> Row:
    """Map each MEDLINE tag, and "references", to the article's value."""
    references = _find_texts(article, ".//CommentsCorrections[@RefType='Cites']/PMID")
    for reference in article.iterfind(".//Reference"):
        for path in _REFERENCE_PATHS:
            if identifiers := _find_texts(reference, path):
                references.append(identifiers[0])
                break
    return {
        **_extract_fields(article, _PUBMED_TEXT_PATHS, _PUBMED_LIST_PATHS),
        **{
            tag: "; ".join(dict.fromkeys(_find_texts(article, path))) or None
            for tag, path in _PUBMED_REPEATED_PATHS.items()
        },
        "references": references or None,
    }


def _convert_endnote_record(record: Element) -> Row:
    """Map each tag of EndNote's tagged format to the record's value."""
    reference_type = record.find("ref-type")
    address_text = "\n".join("".join(element.itertext()) for element in record.iterfind("auth-address"))
    return {
        "%0": None if reference_type is None else reference_type.get("name"),
        **_extract_fields(record, _ENDNOTE_TEXT_PATHS, _ENDNOTE_LIST_PATHS),
        "%+": [line.strip() for line in address_text.splitlines() if line.strip()] or None,
    }


def _convert_nsf_award(award: Element) -> Row:
    return _extract_fields(award, _NSF_TEXT_PATHS, _NSF_LIST_PATHS)


def _extract_fields(record: Element, text_paths: Mapping[str, str], list_paths: Mapping[str, str]) -> Row:
    return {
        **{name: " ".join(_find_texts(record, path)) or None for name, path in text_paths.items()},
        **{name: _find_texts(record, path) or None for name, path in list_paths.items()},
    }


def _find_texts(parent: Element, path: str) -> list[str]:
    """Return the non-empty texts of the elements at `path`, with normalized white space."""
    return [text for element in parent.iterfind(path) if (text := " ".join("".join(element.itertext()).split()))]


_PUBMED = XmlSchema(("PubmedArticle", "PubmedBookArticle"), 1, _convert_pubmed_article)
SCHEMAS_BY_ROOT = {
    **dict.fromkeys(("PubmedArticleSet", "PubmedBookArticleSet", *_PUBMED.record_elements), _PUBMED),
    **dict.fromkeys(("xml", "records"), XmlSchema(("record",), 2, _convert_endnote_record)),
    **dict.fromkeys(("rootTag", "AwardsList"), XmlSchema(("Award",), 1, _convert_nsf_award)),
}
