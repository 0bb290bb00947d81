"""Three invented works, and functions that format them as each database exports them."""

import csv
import io
import json
import textwrap
from typing import NamedTuple

from topicsound.corpus.items import explode_items


class Reference(NamedTuple):
    surname: str
    initial: str
    title: str
    journal: str
    year: int
    volume: int
    page: int


class Work(NamedTuple):
    number: int
    title: str
    abstract: str
    year: int
    keywords: list[str]
    references: list[Reference]

    @property
    def doi(self):
        return f"10.5555/work.{self.number}"


REFERENCES = [
    Reference("Ålder", "B", "Tin, lead and copper; a survey", "Metal Letters", 1998, 12, 45),
    Reference("de Birch", "C", "Dating oak beams", "Tree Notes", 2004, 7, 101),
    Reference("Cedar", "D", "Ice and rivers", "Cold Review", 2011, 30, 9),
]
WORKS = [
    Work(
        1,
        "Bronze axes of the valley",
        "The smiths cast bronze axes in the workshops of Nîmes, and traded them for salt and amber along the coast.",
        2019,
        ["bronze", "trade routes"],
        REFERENCES[:2],
    ),
    Work(
        2,
        "Oak timber in old ships",
        "We date the oak beams of a wreck by their rings; the timber was felled in a Baltic forest in 50% of cases.",
        2020,
        ["timber"],
        REFERENCES[1:],
    ),
    Work(
        3,
        "Glaciers and their rivers",
        "Melting glaciers feed the rivers of the valley, which carry gravel and silt to the delta in the summer.",
        2021,
        ["ice", "trade routes"],
        REFERENCES[2:],
    ),
]
ADDRESSES = ["Elm College, Bergen, Norway", "Birch Institute, Austin, TX, USA"]
COUNTRIES = ["Norway", "United States"]
SCOPUS_REFERENCE_STYLES = {
    "old": "{surname}, {initial}., Elm, E.F., {title} ({year}) {journal}, {volume} (2), pp. {page}-200",
    "new": "{surname} {initial}., Elm E.F., {title}, {journal}, {volume}, 2, pp. {page}-200, ({year})",
    "semicolons": "{surname} {initial}.; Elm E.F., {title}, {journal}, {volume}, p. {page}, ({year})",
    "full names": "{surname}, {initial}ee, {title}, {journal}, {volume}, 2, pp. {page}-200, ({year})",
}


def format_csv(rows, **dialect):
    """Format a list of dicts as CSV."""
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue()


def wrap_field(tag, text, indent_width):
    return textwrap.fill(text, 60, initial_indent=tag, subsequent_indent=" " * indent_width, break_on_hyphens=False)


def format_scopus_references(work, style):
    return "; ".join(SCOPUS_REFERENCE_STYLES[style].format(**reference._asdict()) for reference in work.references)


def format_wos_references(work):
    return [
        f"{reference.surname.upper()} {reference.initial}, {reference.year}, {reference.journal.upper()[:9]}, "
        f"V{reference.volume}, P{reference.page}, DOI 10.5555/(SICI){reference.page}<1::AID>3.0.CO;2-X"
        for reference in work.references
    ]


def format_scopus_csv(works=WORKS, style="new"):
    rows = [
        {
            "Title": work.title,
            "Year": work.year,
            "Source title": "Journal",
            "DOI": work.doi,
            "Abstract": f"{work.abstract} © {work.year} Example Press B.V.",
            "Author Keywords": "; ".join(work.keywords),
            "References": format_scopus_references(work, style),
            "EID": f"2-s2.0-{work.number}",
        }
        for work in works
    ]
    return format_csv(rows)


def format_wos_text(works=WORKS):
    lines = ["FN Clarivate Analytics Web of Science", "VR 1.0"]
    for work in works:
        lines += [
            "PT J",
            "AU Elm, E",
            wrap_field("TI ", work.title.upper(), 3),
            "DE " + ";\n   ".join(work.keywords),
            wrap_field("AB ", work.abstract, 3),
            "CR " + "\n   ".join(format_wos_references(work)),
            f"PY {work.year}",
            f"DI {work.doi.upper()}",
            f"UT WOS:{work.number}",
            "ER",
            "",
        ]
    return "\n".join([*lines, "EF"])


def format_wos_tsv(works=WORKS):
    rows = [
        [
            "J",
            work.title,
            "; ".join(work.keywords),
            "PLUS",
            work.abstract,
            "; ".join(format_wos_references(work)),
            str(work.year),
            work.doi,
            f"WOS:{work.number}",
            "",
        ]
        for work in works
    ]
    return "\r\n".join(map("\t".join, [["PT", "TI", "DE", "ID", "AB", "CR", "PY", "DI", "UT"], *rows]))


def format_medline(works=WORKS):
    lines = []
    for work in works:
        lines += [
            f"PMID- {work.number}",
            f"DP  - {work.year} Jan-Feb",
            wrap_field("TI  - ", work.title, 6),
            "PT  - Journal Article",
            wrap_field("AB  - ", f"BACKGROUND: {work.abstract}", 6),
            "MH  - *Bone, Human/anatomy/*injuries",
            *(f"OT  - {keyword}" for keyword in work.keywords),
            "AID - S01 [pii]",
            f"AID - {work.doi} [doi]",
            "SO  - Journal.",
            "",
        ]
    return "\r\n".join(lines)


def format_pubmed_article(work):
    keywords = "".join(f"<Keyword>{keyword}</Keyword>" for keyword in work.keywords)
    references = "".join(
        f'<Reference><ArticleIdList><ArticleId IdType="doi">10.5555/{reference.page}</ArticleId>'
        "</ArticleIdList></Reference>"
        for reference in work.references
    )
    return (
        f"<PubmedArticle><MedlineCitation><PMID>{work.number}</PMID><Article><Journal><JournalIssue><PubDate>"
        f"<Year>{work.year}</Year></PubDate></JournalIssue></Journal>"
        f"<ArticleTitle>{work.title.replace('of', '<i>of</i>')}</ArticleTitle>\n"
        f'<Abstract><AbstractText Label="AIM">{work.abstract}</AbstractText>'
        "<CopyrightInformation>Press</CopyrightInformation></Abstract></Article>"
        f"<KeywordList>{keywords}</KeywordList></MedlineCitation>"
        f'<PubmedData><ArticleIdList><ArticleId IdType="doi">{work.doi}</ArticleId></ArticleIdList>'
        f"<ReferenceList>{references}</ReferenceList></PubmedData></PubmedArticle>\n"
    )


def format_pubmed_xml(works=WORKS):
    articles = "".join(map(format_pubmed_article, works))
    return f'<?xml version="1.0"?>\n<PubmedArticleSet>\n{articles}</PubmedArticleSet>'


def format_ris(works=WORKS):
    lines = []
    for work in works:
        lines += [
            f"{work.number}.",
            "TY  - JOUR",
            f"T1  - {work.title}",
            wrap_field("N2  - ", work.abstract, 0),
            f"Y1  - {work.year}/01-02//",
            "KW  - " + "\n".join(work.keywords),
            f"DO  - {work.doi}",
            *(f"AD  - {address}" for address in ADDRESSES),
            "N1  - Cited By :2",
            "N1  - References: " + format_scopus_references(work, "old").replace("200; ", "200;\n"),
            "ER  - ",
            "Link to the full text",
            "",
        ]
    return "\n".join(lines)


def format_bibtex(works=WORKS):
    lines = ["Scopus", "EXPORT DATE: 3 May", ""]
    for work in works:
        lines += [
            "@ARTICLE{de Elm2020,",
            "title={{" + work.title + "}},",
            f"year={work.year},",
            f'doi="{work.doi}",',
            "note={a},",
            "note={b},",
            "abstract={" + work.abstract.replace("î", r"{\^i}") + "},",
            "author_keywords={" + ";  ".join(work.keywords) + "},",
            "references={" + format_scopus_references(work, "old") + "},",
            "}",
            "",
        ]
    return "\n".join(lines) + "\n"


def build_inverted_index(text):
    positions_by_word = {}
    for position, word in enumerate(text.split()):
        positions_by_word.setdefault(word, []).append(position)
    return positions_by_word


def format_openalex_json(works=WORKS):
    results = [
        {
            "id": f"https://openalex.org/W{work.number}",
            "doi": f"https://doi.org/{work.doi}",
            "display_name": work.title,
            "publication_year": work.year,
            "abstract_inverted_index": build_inverted_index(work.abstract),
            "primary_location": None,
            "keywords": [{"display_name": keyword, "score": 0.5} for keyword in work.keywords],
            "referenced_works": [f"https://openalex.org/W{reference.page}0" for reference in work.references],
        }
        for work in works
    ]
    return json.dumps({"meta": {"count": len(works)}, "results": results}, indent=1)


def format_semantic_scholar_jsonl(works=WORKS):
    records = [
        {
            "paperId": f"p{work.number}",
            "title": work.title,
            "abstract": work.abstract,
            "year": work.year,
            "entities": work.keywords,
            "externalIds": {"DOI": work.doi},
            "references": [{"paperId": None}, *({"paperId": f"c{reference.page}"} for reference in work.references)],
        }
        for work in works
    ]
    return "\n".join(map(json.dumps, records))


def format_dimensions_csv(works=WORKS):
    reference_template = "[{surname}; Elm, E]|[ur.1; ur.2]|{journal}|{year}|{volume}|2|{page}||pub.{page}|5"
    rows = [
        {
            "Publication ID": f"pub.{work.number}",
            "DOI": work.doi,
            "Title": work.title,
            "Abstract": work.abstract,
            "PubYear": work.year,
            "Cited references": ";".join(
                reference_template.format(**reference._asdict()) for reference in work.references
            ),
        }
        for work in works
    ]
    return '"About the data: Exported on 3 May. Criteria: title, abstract"\n' + format_csv(rows)


def format_lens_csv(works=WORKS):
    rows = [
        {
            "Lens ID": f"000-00{work.number}",
            "Title": work.title,
            "Publication Year": work.year,
            "Abstract": work.abstract,
            "Keywords": "; ".join(work.keywords),
            "DOI": work.doi,
            "References": "; ".join(f"111-{reference.page}" for reference in work.references),
        }
        for work in works
    ]
    return format_csv(rows)


def format_scopus_text(works=WORKS):
    lines = ["Scopus", "EXPORT DATE: 03 May 2025", ""]
    for work in works:
        lines += [
            "Elm E.F.",
            "AUTHOR FULL NAMES: Elm, Eve F. (10000000001)",
            "10000000001",
            work.title,
            f"({work.year}) Ships, Axes and Ice, 4 (2), pp. 1 - 9, Cited 2 times.",
            f"DOI: {work.doi}",
            f"https://www.scopus.com/inward/record.uri?eid=2-s2.0-{work.number}&partnerID=40",
            "",
            "AFFILIATIONS: " + "; \n".join(ADDRESSES),
            f"ABSTRACT: {work.abstract}",
            "AUTHOR KEYWORDS: " + "; ".join(work.keywords),
            "REFERENCES: " + format_scopus_references(work, "new").replace("); ", "); \n"),
            "SOURCE: Scopus",
            "",
        ]
    return "\n".join(lines)


def format_cochrane_text(works=WORKS):
    lines = []
    for position, work in enumerate(works, 1):
        lines += [
            f"Record #{position} of {len(works)}",
            f"ID: CD00{work.number}",
            "AU: Elm E",
            f"TI: {work.title}",
            f"YR: {work.year}",
            "KY: *" + " [methods];".join(work.keywords) + "[checkword]",
            f"DOI: {work.doi}",
            wrap_field("AB: ", work.abstract, 0),
            f"US: https://example.org/{work.number}",
            "",
        ]
    return "\r\n".join(lines)


def format_endnote_tagged(works=WORKS):
    lines = []
    for work in works:
        lines += [
            "%0 Journal Article",
            f"%T {work.title}",
            "%A Elm, E",
            "%+ " + ".\n".join(ADDRESSES) + ". elm@example.org",
            f"%D {work.year}",
            f"%R {work.doi}",
            "%K " + ", ".join(work.keywords),
            wrap_field("%X ", work.abstract, 0),
            "",
        ]
    return "\n".join(lines)


def format_endnote_xml(works=WORKS):
    records = [
        f'<record><ref-type name="Journal Article">17</ref-type><titles><title><style>{work.title}</style></title>'
        f"</titles><auth-address><style>{'&#xD;'.join(ADDRESSES)}</style></auth-address>"
        f"<keywords>{''.join(f'<keyword>{keyword}</keyword>' for keyword in work.keywords)}</keywords>"
        f"<dates><year>{work.year}</year></dates><abstract><style>{work.abstract}</style></abstract>"
        f"<electronic-resource-num>{work.doi}</electronic-resource-num></record>"
        for work in works
    ]
    return f'<?xml version="1.0" encoding="UTF-8" ?><xml><records>{"".join(records)}</records></xml>'


def format_crossref_json(works=WORKS):
    items = [
        {
            "DOI": work.doi,
            "title": [work.title],
            "abstract": f"<jats:p>{work.abstract}</jats:p>",
            "issued": {"date-parts": [[work.year, 5, 20]]},
            "author": [{"family": "Elm", "affiliation": [{"name": address}]} for address in ADDRESSES],
            "reference": [
                {
                    "author": f"{reference.surname} {reference.initial}",
                    "year": str(reference.year),
                    "journal-title": reference.journal,
                    "volume": str(reference.volume),
                    "first-page": str(reference.page),
                }
                for reference in work.references
            ],
        }
        for work in works
    ]
    return json.dumps({"status": "ok", "message": {"facets": {}, "items": items, "query": {"search-terms": "a b"}}})


def format_csl_json(works=WORKS):
    items = [
        {
            "id": f"elm{work.number}",
            "title": work.title,
            "abstract": work.abstract,
            "DOI": work.doi,
            "author": [{"family": "Elm"}],
            "keyword": ", ".join(work.keywords),
            "issued": {"date-parts": [[str(work.year), 5]]} if work.number > 1 else {"raw": f"May {work.year}"},
        }
        for work in works
    ]
    return json.dumps(items, indent=1)


def format_citing_papers_json(works=WORKS):
    papers = map(json.loads, format_semantic_scholar_jsonl(works).splitlines())
    citations = [{"contexts": ["As others found"], "isInfluential": False, "citingPaper": paper} for paper in papers]
    return json.dumps({"offset": 0, "data": citations})


def format_s2orc_jsonl(works=WORKS):
    records = []
    for work in works:
        text = f"\n{work.title}\nEve Elm\n{work.abstract}\nIntroduction"
        spans = {
            name: [{"start": text.index(part), "end": text.index(part) + len(part)}] * 2
            for name, part in (("title", work.title), ("abstract", work.abstract))
        }
        spans["bibentry"] = [{"attributes": {"matched_paper_id": reference.page}} for reference in work.references]
        annotations = {name: json.dumps(items) for name, items in spans.items()} | {"table": None}
        content = {"text": text, "annotations": annotations}
        records.append({"corpusid": work.number, "externalids": {"doi": work.doi}, "content": content})
    return "\n".join(map(json.dumps, records))


def format_ieee_csv(works=WORKS):
    lines = ['"Document Title","Author Affiliations","Publication Title","Publication Year","Abstract","DOI",PDF Link,']
    lines[0] += '"Author Keywords",Document Identifier'
    for work in works:
        cells = [
            work.title,
            "; ".join(ADDRESSES),
            'Workshop "Tin", "Oak" and "Ice"',
            work.year,
            work.abstract,
            work.doi,
            f"https://example.org/stamp.jsp?arnumber={work.number}",
            ";".join(work.keywords),
            "IEEE Conferences",
        ]
        lines.append(",".join(f'"{cell}"' for cell in cells))
    return "\r\n".join(lines)


def format_openalex_website_csv(works=WORKS):
    rows = [
        {
            "Title": work.title,
            "Abstract": work.abstract,
            "Year": work.year,
            "DOI": f"https://doi.org/{work.doi}",
            "Keyword": "|".join(work.keywords),
            "Country": "NO|US|NO",
            "Citation count": 2,
            "Cites": "|".join(f"https://openalex.org/W{reference.page}0" for reference in work.references),
        }
        for work in works
    ]
    return format_csv(rows)


def format_covidence_csv(works=WORKS):
    rows = [
        {
            "Title": work.title,
            "Abstract": work.abstract,
            "Published Year": work.year,
            "DOI": work.doi,
            "Covidence #": f"#{work.number}",
        }
        for work in works
    ]
    return format_csv(rows)


def format_nsf_csv(works=WORKS):
    rows = [
        {
            "AwardNumber": f"090000{work.number}",
            "Title": work.title,
            "StartDate": f"09/15/{work.year}",
            "ProgramElementCode(s)": "1001, 1002",
            "Abstract": work.abstract,
        }
        for work in works
    ]
    return format_csv(rows, quoting=csv.QUOTE_ALL)


def format_nsf_jsonl(works=WORKS):
    records = [
        {
            "awd_id": f"090000{work.number}",
            "awd_titl_txt": work.title,
            "awd_eff_date": f"{work.year}-09-15",
            "awd_abstract_narration": work.abstract,
            "pgm_ele": [{"pgm_ele_code": "1001"}, {"pgm_ele_code": "1002"}],
        }
        for work in works
    ]
    return "\n".join(map(json.dumps, records))


def format_nsf_xml(works=WORKS):
    awards = "".join(
        f"<Award><AwardTitle>{work.title}</AwardTitle><AwardEffectiveDate>09/15/{work.year}</AwardEffectiveDate>"
        f"<AbstractNarration>{work.abstract}</AbstractNarration><AwardID>090000{work.number}</AwardID></Award>\n"
        for work in works
    )
    return f"<rootTag>\n{awards}</rootTag>"


def format_embase_csv(works=WORKS):
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)
    for work in works:
        writer.writerows(
            [
                ["TITLE", work.title],
                ["AUTHOR NAMES", "Elm E.", "Birch C."],
                ["AUTHOR ADDRESSES", *(f"(Elm E.) {address}." for address in ADDRESSES)],
                ["PUBLICATION YEAR", work.year],
                ["ABSTRACT", work.abstract],
                ["AUTHOR KEYWORDS", *work.keywords],
                ["DOI", work.doi],
                [],
            ]
        )
    return buffer.getvalue()


WRITERS = {
    "scopus.csv": format_scopus_csv,
    "savedrecs.txt": format_wos_text,
    "tab.txt": format_wos_tsv,
    "pubmed.txt": format_medline,
    "pubmed.xml": format_pubmed_xml,
    "export.ris": format_ris,
    "scopus.bib": format_bibtex,
    "openalex.json": format_openalex_json,
    "papers.jsonl": format_semantic_scholar_jsonl,
    "dimensions.csv": format_dimensions_csv,
    "lens.csv": format_lens_csv,
    "scopus.txt": format_scopus_text,
    "cochrane.txt": format_cochrane_text,
    "endnote.enw": format_endnote_tagged,
    "endnote.xml": format_endnote_xml,
    "crossref.json": format_crossref_json,
    "csl.json": format_csl_json,
    "citations.json": format_citing_papers_json,
    "s2orc.jsonl": format_s2orc_jsonl,
    "ieee.csv": format_ieee_csv,
    "openalex.csv": format_openalex_website_csv,
    "covidence.csv": format_covidence_csv,
    "embase.csv": format_embase_csv,
    "nsf.csv": format_nsf_csv,
    "nsf.jsonl": format_nsf_jsonl,
    "nsf.xml": format_nsf_xml,
}


def write_export(directory, file_name, content=None):
    """Write `content`, or by default the output of ``WRITERS[file_name]``, and return the path."""
    path = directory / file_name
    path.parent.mkdir(parents=True, exist_ok=True)
    if content is None:
        content = WRITERS[file_name]()
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def count_shared_references(corpus):
    """Return the bibliographic coupling matrix: the number of references that each pair of documents shares."""
    items = explode_items(corpus.metadata["references"])
    reference_sets = [set(items.filter(doc=document)["item"]) for document in range(len(corpus))]
    return [[len(first & second) for second in reference_sets] for first in reference_sets]


def get_note(notes, code):
    """Return the only diagnostic among `notes` that has `code`."""
    (note,) = (note for note in notes if getattr(note, "code", None) == code)
    return note
