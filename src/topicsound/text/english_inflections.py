"""Validation of the dictionary's English lemmas, which include dialect forms and homographs ("spin" for "span")."""

import re
from collections.abc import Callable, Mapping

# Inflections that no suffix rule explains, except frequent homographs such as "bore" and "wound".
_IRREGULAR_FORMS = frozenset(
    """arisen arose ate beaten became began begun bent best better bled blew blown borne bought bred broke broken
    brought built burnt came caught children chose chosen crept dealt drank drawn drew driven drove dug dying
    eaten fallen farther fed feet fell felt fled flew flown forbade forbidden forgave forgiven forgot forgotten
    fought found froze frozen gave geese given got gotten grew grown heard held hid hidden hung kept knew known
    lain learnt led lent lit lost lying made meant met mice mistaken oxen paid proven ran ridden risen rode said
    sang sank sat saw seen sent sewn shaken shook shown shrunk slept sold sought sown spent spoke spoken sprang
    spun stole stolen stood stricken struck stuck sung sunk swept swollen swore sworn swung taken taught teeth
    thought threw thrown told took tore torn tying undergone went woke won wore worn worst woven written wrote
    """.split()  # noqa: SIM905
)
_VERB_PREFIX_PATTERN = re.compile("^(?:mis|out|over|re|under|up|with)+")
# Pairs of an inflection's suffix and the lemma's suffix.
_SUFFIX_RULES = (
    *(("s", ""), ("es", ""), ("ies", "y"), ("ied", "y"), ("ier", "y"), ("iest", "y"), ("ves", "f"), ("ves", "fe")),
    *((suffix, lemma_suffix) for suffix in ("ed", "ing", "er", "est") for lemma_suffix in ("", "e")),
    *(("men", "man"), ("ae", "a"), ("a", "um"), ("a", "on"), ("i", "us"), ("es", "is"), ("ices", "ex"), ("ices", "ix")),
    *(("ora", "us"), ("era", "us"), ("ence", "ense"), ("mme", "m")),
)
# Words that match a suffix rule, but are usually not inflections.
_SUFFIX_RULE_EXCEPTIONS = frozenset(("cola", "inning", "media", "stranger", "weed"))
_SPELLING_SUBSTITUTIONS = (("our", "or"), ("is", "iz"), ("ys", "yz"), ("ll", "l"), ("re", "er"), ("-", ""))

_REGULAR_INFLECTION_PATTERN = re.compile(r"(.{3,})(?:ed|ing)|(.+(?:[sxz]|[cs]h))es")
# The final consonant of such a stem is doubled unless the base form ends in "e": "hopping", but "hoping".
_SHORT_STEM_PATTERN = re.compile(r"(?:[^aeiou]|qu)*[aeiou][^aeiouwxy]")
# No base form adds a silent "e" to such a stem.
_STEM_WITHOUT_E_PATTERN = re.compile(r".+(?:[aeiou][wxy]|fy)")
# A verb of several syllables that ends in "ic" adds a "k" before a suffix: "mimic", but "mimicked".
_STEM_WITH_ADDED_K_PATTERN = re.compile(r".*[aeiou][^aeiou]+ick")
# Verbs that are rarely used uninflected, and that are unrelated to the word without their final "e".
_VERBS_WITH_FINAL_E = frozenset(("breathe", "clothe", "paste", "repose", "route", "secrete", "unite"))
_MIN_UNDOUBLED_STEM_CHARS = 4
_BASE_FORM_DOMINANCE_RATIO = 20


def select_base_form(word: str, lemma: str, word_counts: Mapping[str, int], lookup: Callable[[str], str | None]) -> str:
    """Select the base form of a regular inflection, for which the dictionary may give an obsolete spelling.

    The dictionary's `lemma` ("develope") is replaced by another spelling of the stem ("develop") if `lookup` gives
    that spelling for a related inflection ("develops"), and if it is far more frequent in `word_counts`.
    """
    match = _REGULAR_INFLECTION_PATTERN.fullmatch(word)
    if not match or lemma in _VERBS_WITH_FINAL_E:
        return lemma
    stem = match[1] or match[2]
    if _STEM_WITH_ADDED_K_PATTERN.fullmatch(lemma) and lookup(f"{lemma[:-1]}s") == lemma[:-1]:
        return lemma[:-1]
    if lemma == f"{stem}e" and _STEM_WITHOUT_E_PATTERN.fullmatch(stem):
        return stem
    if lemma not in (stem, f"{stem}e") or _SHORT_STEM_PATTERN.fullmatch(stem):
        return lemma
    if lemma in word_counts and word_counts[lemma] >= word_counts.get(word, 0):
        return lemma
    participle_lemmas = [lookup(f"{stem}ed"), lookup(f"{stem}ing")]
    alternatives = [stem] if lemma != stem else []
    if stem[-1] == stem[-2] and len(stem) > _MIN_UNDOUBLED_STEM_CHARS:
        alternatives.append(stem[:-1])
    alternatives = [base for base in alternatives if base in participle_lemmas or lookup(f"{base}s") == base]
    if lemma == stem and f"{stem}e" in participle_lemmas:
        alternatives.append(f"{stem}e")

    def count_base_form(base: str) -> int:
        return word_counts.get(base, 0) + (word_counts.get(f"{base}s", 0) if f"{base}s" != word else 0)

    best = max(alternatives, key=count_base_form, default=lemma)
    if count_base_form(best) > _BASE_FORM_DOMINANCE_RATIO * count_base_form(lemma):
        return best
    # Without a base form in the corpus, the shortest spelling is selected, so that all inflections agree.
    if not count_base_form(lemma):
        return min([lemma, *alternatives], key=len)
    return lemma


def is_inflection_of(word: str, lemma: str) -> bool:
    """Return whether `word` is an irregular form, a spelling variant of `lemma`, or `lemma` with a known suffix.

    The suffix rules cover English inflections and Latin and Greek plurals.
    """
    if word.startswith(lemma) and word[len(lemma) :] in ("s", "ed", "ing") and word not in _SUFFIX_RULE_EXCEPTIONS:
        return True
    if word in _IRREGULAR_FORMS or _VERB_PREFIX_PATTERN.sub("", word) in _IRREGULAR_FORMS:
        return True
    normalized_lemma = _normalize_spelling(lemma)
    if _normalize_spelling(word) == normalized_lemma:
        return True
    if word in _SUFFIX_RULE_EXCEPTIONS:
        return False
    for suffix, lemma_suffix in _SUFFIX_RULES:
        if word.endswith(suffix):
            stem = word.removesuffix(suffix)
            undoubled_stem = stem[:-1] if stem[-2:-1] == stem[-1:] else stem  # "referr" to "refer"
            if normalized_lemma in (_normalize_spelling(stem + lemma_suffix), _normalize_spelling(undoubled_stem)):
                return True
    return False


def _normalize_spelling(word: str) -> str:
    """Map British and American spellings, with or without hyphens, to one string."""
    for variant, replacement in _SPELLING_SUBSTITUTIONS:
        word = word.replace(variant, replacement)
    return word
