"""Removal of copyright notices, licence statements and funders' standard sentences.

A notice is removed one sentence at a time, and only while the sentences have a standard wording or consist of names,
numbers and legal terms. Prose that follows a notice, or that only starts like one, is therefore kept.
"""

import re

import polars as pl

from topicsound.text.substitutions import transform_matching_texts

_PUBLICATION = r"(?:article|paper|work|book|chapter|content|manuscript|publication|abstract|summary)"
# The beginnings of sentences that are never part of an abstract. Each has one of the keywords in `NOTICE_PREFILTER`.
_STATEMENTS = (
    r"copyright (?:of|for|in) [^\n]{1,250}? (?:is|remains) the property of [^\n]{1,250}? (?:its )?content may not",
    rf"this {_PUBLICATION} is protected by copyright(?=\s*(?:\.|$|and all rights))",
    rf"this is an open[ -]access {_PUBLICATION},? (?:distributed|licensed|published|under|made|which)",
    rf"this (?:open[ -]access )?{_PUBLICATION} is (?:licen[cs]ed|distributed|published|(?:made )?available) under"
    r"[^.\n]{0,60}(?:creative commons|cc[ -]by)",
    rf"this (?:{_PUBLICATION} )?(?:is a|has been contributed to by) u\.? ?s\.? government (?:work|employees)",
    r"this award reflects (?:the )?nsf\S{0,8}(?: s)? statutory mission",
    r"this (?:award|project) is funded (?:in whole or in part )?under the american (?:recovery|rescue)",
    r"this (?:award|project) is jointly funded by",
    r"this (?:project|work|research) has received funding from (?:the )?(?-i:[A-Z])",
    r"this subproject is one of many research subprojects",
    rf"(?:the )?(?:views|opinions)(?: and \w+)? expressed (?:here(?:in)?|in this {_PUBLICATION}|[^\n]{{0,60}}?\bauthor)"
    r"[^\n]{0,150}?necessarily (?:reflect|represent)",
    r"the (?:funders?|funding (?:sources?|bod(?:y|ies)|agenc(?:y|ies))|sponsors?) (?:of (?:the|this) study )?"
    r"(?:had|played) no role in (?:the )?(?:study design|design(?:,| and| of (?:the|this) study))",
    r"(?:the|this|its) contents? (?:is|are) solely the responsibility of (?:the |its )?(?:author|(?-i:[A-Z]))",
    r"this (?:work|research|study) received no (?:external|specific) (?:funding|grant)",
    r"(?:reprinted|reproduced) (?:with|by) permission (?:of|from) (?:the )?(?:publisher|author|(?-i:[A-Z]))",
    r"adapted from the source document(?=\.)",
)
# Sentences that are part of a notice only if they follow one.
_CONTINUATIONS = (
    r"for (?:commercial re-?use|(?:all )?permissions?)",
    r"(?:no commercial |non-commercial )?re-?use(?: permitted| is permitted|\.)",
    r"(?:the use, distribution or reproduction|no use, distribution or reproduction|no warranty|no claim to original)",
    r"(?:see rights and permissions|to view a copy of this licen[cs]e|personal use (?:of this material )?is permitted)",
    r"(?:distribution or reproduction of this work|one print or electronic copy|systematic reproduction)",
    r"copyright applies to",
    r"(?:primary support for the subproject|the subproject and|the institution listed|the total cost listed)",
)
# The terms of use that follow a statement, in wordings that vary. After a mere copyright mark, they could be prose.
_TERMS_OF_USE = (
    rf"(?:\w+, )?(?:users|readers|(?:this |the |its )?{_PUBLICATION}) (?:may|should|must) [^.\n]{{0,80}}?"
    r"\b(?:print|download|e-?mail|cop[iy]|abridge|shorten|refer to|be used with|redistribut|reproduc)"
)

_YEAR = r"(?:19|20)\d\d(?!\d)"
_COPYRIGHT_WORD = r"(?:(?:Crown|Journal compilation|Abstract) )?(?:Copyright|COPYRIGHT|copyright(?= ?[©(]))"
_MARKS = (
    rf"(?:{_COPYRIGHT_WORD}\W{{0,3}})?(?:[©Ⓒⓒ]|\([cC]\)(?= ?(?:{_YEAR}|The Author|Copyright)))",
    rf"{_COPYRIGHT_WORD}(?=\W{{0,3}}(?:{_YEAR}|[cC]\W|by\b|The Author))",
    r"Published (?:by|under licen[cs]e|on behalf|\d{4})|Psyc(?:INFO|Info) Database|Licensee\b|Communicated by",
    r"(?:Funded|Supported) (?:in part )?by|Georg Thieme Verlag",
    r"(?:This material is based (?:up)?on work|Research reported in this \w+ was) supported (?:in part )?by",
    r"(?:All|ALL) (?i:rights? reserved)|Tous droits r|Todos (?:los derechos|os direitos) r|Alle Rechte v|Все права з",
    r"This (?:work|research|study|project) (?:was|is) (?:\w+ly )?(?:supported|funded) (?:in part )?by",
)
NOTICE_PREFILTER = (
    r"[©Ⓒⓒ]|\([cC]\) ?[12TC]|opyright|OPYRIGHT|Published |Psyc(?:INFO|Info)|Licensee|Communicated by|ights? [rR]eserved"
    r"|IGHTS RESERVED|Tous droits|Todos l?os d|Alle Rechte|Все права|is an [oO]pen[ -][aA]|Creative Commons|CC[ -]BY"
    r"|overnment (?:work|employees)|statutory|STATUTORY|Statutory|(?:supported|funded) (?:by|in |under)"
    r"|received funding|subproject|necessarily re[fp]|the responsibility of|no role in"
    r"|(?:Funded|Supported) (?:by|in part)|Thieme|received no [es]|(?:with|by) permission|the source document"
)


def _compile_phrases(*phrases: str) -> re.Pattern[str]:
    """Compile alternatives that match in any letter case, and across line breaks."""
    pattern = re.sub(r"(?<!\[) (?![?-])", r"\\s{1,9}+", "|".join(phrases))
    return re.compile(rf"(?i:{pattern})")


_STATEMENT_PATTERN = _compile_phrases(*_STATEMENTS)
_CONTINUATION_PATTERN = _compile_phrases(*_STATEMENTS, *_CONTINUATIONS)
_TERMS_OF_USE_PATTERN = _compile_phrases(_TERMS_OF_USE)
_MARK_PATTERN = re.compile("|".join(_MARKS))
_START_PATTERN = re.compile(rf"(?=[©Ⓒⓒ(A-ZВ]|copyright|this)(?:{_STATEMENT_PATTERN.pattern}|{_MARK_PATTERN.pattern})")
_DATED_MARK_PATTERN = re.compile(rf"(?i:(?:crown )?copyright\W{{0,3}}(?:c\W{{1,3}})?|(?:[©Ⓒⓒ]|\(c\))\W{{0,2}}){_YEAR}")

# A sentence of names ends at each full stop, since a holder's name often ends with an abbreviation ("B.V.We show").
_FRAGMENT_END_PATTERN = re.compile(r"[.!?](?![a-z\d])|\n|\Z")
_SENTENCE_END_PATTERN = re.compile(r"(?<!\b[A-Z])[.!?](?=\s*[^\sa-z\d,])|\n(?=\s*[A-Z][a-z]+ [a-z])|\n\s*\n|\Z")
_SEPARATOR_PATTERN = re.compile(r"[\s.,;()\[\]]*")
_WORD_PATTERN = re.compile(r"[^\W\d_]{2,}")
_LEGAL_WORDS = frozenset(
    """
    all an and article as at author authors behalf between by contributors copyright editor editors employer employers
    et exclusive for from grant grants in inc is its licence licensed licensee license ltd no number of on or other
    owner part permission published publisher reserved right rights respective subsidiary the their to trading under
    unless was with al da de del della delle der des di do du em en für fur la le les los os par por und van von
    derechos direitos droits publicado publie publié reservados reserves réservés vorbehalten права защищены
    applicable award based if funded material others partially partly project publication reported research study
    supported this upon work
    """.split()  # noqa: SIM905
)
_COMPANY_SUFFIX = r"(?:Ltd|Inc|LLC|GmbH|SAS|B\. ?V|Authors?|Author\(s\))"
_COMPANY_SUFFIX_PATTERN = re.compile(rf"\b{_COMPANY_SUFFIX}(?![a-z])\.?")
_NOTICE_KEYWORD_PATTERN = re.compile(
    rf"\b{_COMPANY_SUFFIX}|(?i:reserv|réserv|licen[cs]|publi[sc]|copyright|©|\b(?:press|society|association|institute"
    r"|foundation|council|grants?|university|elsevier|springer|wiley|ieee|acm)\b)"
)
_IMPRINT_PATTERN = re.compile(r"[©®]|CC[ -]BY|Creative Commons|on behalf of|hosting by|Elsevier|Springer|Wiley")
_INITIAL_PATTERN = re.compile(r"(?:\b[A-Z]|\bSt|\d)\. ?\Z")
_LEADING_NAMES_PATTERN = re.compile(r"[\W\d]*(?:[A-Z][\w&-]*,? )*(?=[A-Z])")
_MAX_NOTICE_CHARS = 1000
_MAX_FRAGMENT_WORDS = 40
_MAX_NAME_WORDS = 5
_MAX_CREDIT_CHARS = 120


def remove_notices(texts: pl.Series) -> pl.Series:
    """Remove the notices of publishers, vendors and funders."""
    return transform_matching_texts(
        texts, NOTICE_PREFILTER, lambda matches: [_remove_from_text(text) for text in matches]
    )


def _remove_from_text(text: str) -> str:
    kept_parts = []
    kept_start = 0
    search_start = 0
    while match := _START_PATTERN.search(text, search_start):
        start = match.start()
        preceding_text = text[max(0, start - _MAX_NOTICE_CHARS) : start]
        length = _measure_notice(text[start : start + _MAX_NOTICE_CHARS], preceding_text)
        if length:
            kept_parts.append(text[kept_start:start])
            kept_start = start + length
        search_start = max(kept_start, match.end())
    return " ".join([*kept_parts, text[kept_start:]])


def _measure_notice(text: str, preceding_text: str) -> int:
    """Return the length of the notice at the start of `text`, or 0 if `text` starts with prose."""
    is_sentence_start = not re.search(r"[\w,][ \t]*\Z", preceding_text[-20:])
    follows_prose = bool(preceding_text.strip())
    if statement := _STATEMENT_PATTERN.match(text):
        if text[0].islower() and not is_sentence_start:
            return 0
        return _extend_notice(text, _find_end(_SENTENCE_END_PATTERN, text, statement.end()), has_statement=True)

    if text.startswith(("Funded", "Supported")) and not is_sentence_start:
        return 0
    is_list_item = text[:3].lower() == "(c)" and "(b)" in preceding_text.lower()
    is_dated = bool(_DATED_MARK_PATTERN.match(text)) and not is_list_item
    first_end = _find_end(_FRAGMENT_END_PATTERN, text, 0)
    if _consists_of_names(text[:first_end]):
        length = _extend_notice(text, first_end, follows_prose=follows_prose)
        is_certain = is_dated or text.lower().startswith("all") or (is_sentence_start and not is_list_item)
        has_keyword = _NOTICE_KEYWORD_PATTERN.search(text, _find_end(_MARK_PATTERN, text, 0), length)
        is_sponsor = text.startswith(("This", "Supported")) or (text.startswith("Funded") and not follows_prose)
        return length if has_keyword or (is_certain and not is_sponsor) else 0

    line = text.partition("\n")[0].rstrip()
    is_own_line = text[0] == "©" and preceding_text.rstrip(" \t").endswith("\n")
    if is_own_line and len(line) <= _MAX_CREDIT_CHARS and not line.endswith("."):
        return len(line)  # a picture's credit
    if is_sentence_start and (is_dated or text[0] == "©"):
        return _measure_holder(text, first_end, is_dated=is_dated, follows_prose=follows_prose)
    return 0


def _measure_holder(text: str, first_end: int, *, is_dated: bool, follows_prose: bool) -> int:
    """Measure a notice whose first sentence, ``text[:first_end]``, has other words than names.

    They are either part of the copyright holder's name, or prose that follows the name without a full stop.
    """
    suffix_ends = [match.end() for match in _COMPANY_SUFFIX_PATTERN.finditer(text, 0, first_end)]
    holder_end = max((end for end in suffix_ends if _consists_of_names(text[:end])), default=0)
    precedes_sentence = holder_end and text[holder_end:].lstrip()[:1].isupper()
    if is_dated and follows_prose and not precedes_sentence and not text.lower().startswith("copyright"):
        length = _extend_notice(text, first_end, follows_prose=True)
        if not text[length:].strip(" .\n"):
            return length
    if holder_end or not is_dated:
        return holder_end
    names = _LEADING_NAMES_PATTERN.match(text, _find_end(_MARK_PATTERN, text, 0))
    return names.end() if names else 0


def _extend_notice(text: str, end: int, *, has_statement: bool = False, follows_prose: bool = False) -> int:
    """Return the end of the sentences that continue the notice ``text[:end]``."""
    position = end
    while (start := _find_end(_SEPARATOR_PATTERN, text, position)) < len(text):
        statement = _CONTINUATION_PATTERN.match(text, start)
        if statement := statement or (_TERMS_OF_USE_PATTERN.match(text, start) if has_statement else None):
            has_statement = True
            position = end = _find_end(_SENTENCE_END_PATTERN, text, statement.end() - 1)
            continue
        follows_initial = position == end and _INITIAL_PATTERN.search(text[max(0, end - 4) : start])
        position = _find_end(_FRAGMENT_END_PATTERN, text, start)
        fragment = text[start:position]
        if not (_consists_of_names(fragment) or (follows_prose and _IMPRINT_PATTERN.search(fragment))):
            return end
        # Other names could be a heading, unless they end the text, as a journal's citation does.
        if _NOTICE_KEYWORD_PATTERN.search(fragment) or (follows_initial and len(fragment.split()) <= _MAX_NAME_WORDS):
            end = position
    return len(text.rstrip()) if len(text) < _MAX_NOTICE_CHARS else end


def _find_end(pattern: re.Pattern[str], text: str, start: int) -> int:
    """Return the end of the first match of `pattern` from `start`, or the end of `text` if there is none."""
    match = pattern.search(text, start)
    return match.end() if match else len(text)


def _consists_of_names(fragment: str) -> bool:
    """Return whether each word is a legal term or has a capital, as names do."""
    words = _WORD_PATTERN.findall(fragment)
    is_in_capitals = len(words) > _MAX_NAME_WORDS and fragment.isupper()
    if len(words) > _MAX_FRAGMENT_WORDS or (is_in_capitals and not _NOTICE_KEYWORD_PATTERN.search(fragment)):
        return False
    return all(word in _LEGAL_WORDS or word != word.lower() for word in words)
