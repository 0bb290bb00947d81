"""Lemmatisation that corrects dictionary lemmas with the word frequencies of a corpus."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial

from topicsound.text.english_inflections import select_base_form
from topicsound.text.lemma_dictionaries import find_dictionary_lemma

# Dictionaries lack new words, and list some participles and plurals as lemmas. Such an inflection is recognised by a
# pair of its suffix and its base form's suffix, provided that the corpus also contains the base form.
_SUFFIX_RULES_BY_LANGUAGE = {
    "en": [("s", ""), ("ies", "y"), ("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", ""), ("women", "woman")],
    "es": [("s", ""), ("es", "")],
    "pt": [("s", "")],
    "fr": [("s", "")],
}
_UNINFLECTED_SUFFIXES = ("ss", "us", "is", "eed")
_UNINFLECTED_ENGLISH_WORDS = frozenset(
    "news goods means lens series species arms customs accounting bearing casing clothing engineering evening "  # noqa: SIM905
    "housing marketing meaning mining nursing setting spring string united".split()
)
# The noun of each English word that is also an inflection of an unrelated word.
_ENGLISH_NOUN_BY_HOMOGRAPH = {
    "calves": "calf",
    "diagnoses": "diagnosis",
    "halves": "half",
    "leaves": "leaf",
    "lives": "life",
    "shelves": "shelf",
    **{noun: noun for noun in ("fed", "felt", "rose", "saw", "spoke", "stole", "thought")},
}
_INFINITIVE_SUFFIXES_BY_LANGUAGE = {
    **dict.fromkeys(("ca", "es", "fr", "gl", "it", "pt"), ("ar", "er", "ir", "re", "ôr", "por")),
    "nl": ("en",),
}
# The minimum fraction of a noun's occurrences that follow a determiner, without and with a plural in the dictionary.
_MIN_DETERMINER_FRACTION = 0.2
_MIN_KNOWN_NOUN_DETERMINER_FRACTION = 0.05
_MIN_PLURAL_TO_SINGULAR_RATIO = 0.2
_MAX_INFLECTION_TO_BASE_RATIO = 5
# A spelling or an inflection replaces the lemma if it is more than this many times as frequent.
_DOMINANCE_RATIO = 10
_MIN_DOMINANT_FORM_COUNT = 20


class CorpusLemmatizer:
    """Maps the words of a corpus to terms, so that all inflections of a lemma have one term that occurs in it.

    Parameters
    ----------
    word_counts, determiner_counts
        The number of occurrences of each word, and the number of those that follow a determiner.
    dictionary_lemmas
        The lemma of each word in `word_counts`, or None if no dictionary has the word.
    languages
        ISO 639-1 codes. The rules for English apply if it is the first.
    names, stop_words
        Words that are never changed.
    """

    def __init__(
        self,
        word_counts: Mapping[str, int],
        determiner_counts: Mapping[str, int],
        dictionary_lemmas: Mapping[str, str | None],
        languages: Sequence[str],
        names: Collection[str],
        stop_words: Collection[str],
    ) -> None:
        self._word_counts = word_counts
        self._dictionary_lemmas = dictionary_lemmas
        self._determiner_counts = determiner_counts
        self._lookup = partial(find_dictionary_lemma, languages=languages)
        self._names = names
        self._stop_words = stop_words
        self._is_english = languages[0] == "en"
        self._suffix_rules = [rule for language in languages for rule in _SUFFIX_RULES_BY_LANGUAGE.get(language, ())]
        self._suffixes = tuple(suffix for suffix, _ in self._suffix_rules)
        self._infinitive_suffixes = tuple(
            suffix for language in languages for suffix in _INFINITIVE_SUFFIXES_BY_LANGUAGE.get(language, ())
        )
        self._lemma_counts: defaultdict[str, int] = defaultdict(int)
        for word, count in word_counts.items():
            self._lemma_counts[dictionary_lemmas[word] or word] += count

    def assign_terms(self) -> dict[str, str]:
        """Return the term of each word, and of each lemma that the corpus lacks."""
        term_by_word = {}
        term_by_lemma = {}
        for lemma, forms in self._group_by_lemma().items():
            term = self._select_term(lemma, forms)
            for form in forms:
                term_by_word[form] = term
            if lemma not in self._word_counts and self._lookup(lemma) in (lemma, None):
                term_by_lemma[lemma] = term
            if self._is_english and self._dictionary_lemmas.get(lemma):
                term_by_lemma |= dict.fromkeys(self._list_obsolete_spellings(lemma), term)
        return term_by_lemma | term_by_word

    def _list_obsolete_spellings(self, lemma: str) -> list[str]:
        """List the lemmas that the dictionary gives for the participles of `lemma`, which new texts may contain."""
        # Only the spellings that add or drop a final "e" are obsolete.
        spelling = lemma[:-1] if lemma.endswith("e") else f"{lemma}e"
        if spelling in self._word_counts or not self._lookup(spelling):
            return []
        participles = [f"{lemma.removesuffix('e')}{suffix}" for suffix in ("ed", "ing")]
        return [
            spelling
            for participle in participles
            if self._lookup(participle) == spelling
            and select_base_form(participle, spelling, self._word_counts, self._lookup) == lemma
        ]

    def _group_by_lemma(self) -> dict[str, list[str]]:
        lemma_by_word = {word: self._resolve_lemma(word) for word in self._word_counts}
        # A lemma of other words is not reduced to a stop word: "estado" is a form of "estar", but also the lemma of
        # "estados".
        lemma_by_word |= {
            lemma: lemma for lemma in lemma_by_word.values() if lemma_by_word.get(lemma) in self._stop_words
        }
        forms_by_lemma = defaultdict(list)
        for word, lemma in lemma_by_word.items():
            # A lemma that is itself an inflection is resolved once more. In English it is then a homograph instead:
            # "founded" has the lemma "found", but is not a form of "find".
            root = lemma if self._is_english else lemma_by_word.get(lemma, lemma)
            is_fixed_point = lemma_by_word.get(root, root) == root
            forms_by_lemma[root if is_fixed_point else lemma].append(word)
        return forms_by_lemma

    def _resolve_lemma(self, word: str) -> str:
        dictionary_lemma = self._dictionary_lemmas[word]
        lemma = dictionary_lemma or word
        has_suffix = word.endswith(self._suffixes) and not word.endswith(_UNINFLECTED_SUFFIXES)
        if (lemma == word and not has_suffix) or word in self._names or word in self._stop_words:
            return word
        if self._is_english:
            if word in _ENGLISH_NOUN_BY_HOMOGRAPH and self._is_english_noun(word, lemma):
                return _ENGLISH_NOUN_BY_HOMOGRAPH[word]
            if self._is_english_base_form(word, lemma):
                return word
            if lemma != word:
                return select_base_form(word, lemma, self._word_counts, self._lookup)
        elif lemma != word:
            return self._find_noun(word, lemma) or lemma
        if self._is_english or not dictionary_lemma:
            return self._apply_suffix_rules(word)
        return word

    def _is_english_noun(self, homograph: str, verb: str) -> bool:
        """Return whether a homograph follows determiners, or the corpus has its singular and lacks `verb`."""
        singular = _ENGLISH_NOUN_BY_HOMOGRAPH[homograph]
        if singular != homograph and singular in self._word_counts and verb not in self._word_counts:
            return True
        return self._compute_determiner_fraction(homograph) >= _MIN_DETERMINER_FRACTION

    def _is_english_base_form(self, word: str, lemma: str) -> bool:
        # The English stop-word list includes all inflections, so any other word with such a lemma is a homograph:
        # "AI" is not a form of "be".
        if word in _UNINFLECTED_ENGLISH_WORDS or lemma in self._stop_words:
            return True
        # A word with a frequent plural is a noun, as "painting" and "weed" are.
        plural = f"{word}s"
        return (
            self._dictionary_lemmas.get(plural) == word
            and self._word_counts[plural] >= _MIN_PLURAL_TO_SINGULAR_RATIO * self._word_counts[word]
        )

    def _compute_determiner_fraction(self, *words: str) -> float:
        """Compute the fraction of the occurrences of `words` that follow a determiner."""
        count = sum(self._word_counts.get(word, 0) for word in words)
        return sum(self._determiner_counts.get(word, 0) for word in words) / count

    def _find_noun(self, word: str, lemma: str) -> str | None:
        """Find the singular of a word that the corpus uses as a noun, although its `lemma` is an infinitive."""
        if not lemma.endswith(self._infinitive_suffixes) or word.startswith(lemma):
            return None
        singular = word.removesuffix("s")
        if self._lookup(singular) not in (lemma, singular):
            singular = word
        plural = f"{singular}s"
        fraction = self._compute_determiner_fraction(singular, plural)
        if self._lookup(plural) == singular:
            is_noun = plural in self._word_counts or fraction >= _MIN_KNOWN_NOUN_DETERMINER_FRACTION
        else:
            is_noun = fraction >= _MIN_DETERMINER_FRACTION
        return singular if is_noun else None

    def _apply_suffix_rules(self, word: str) -> str:
        """Return the first base form that is frequent enough in the corpus, or else the word."""
        min_base_length = 4 if self._dictionary_lemmas[word] else 3
        for suffix, base_suffix in self._suffix_rules:
            base = word.removesuffix(suffix) + base_suffix
            if "-" in base:  # the lemma of "trade-off" is "tradeoff"
                base = self._dictionary_lemmas.get(base) or base
            if (
                word.endswith(suffix)
                and len(base) >= min_base_length
                and (base in self._word_counts or "-" in word)
                and _MAX_INFLECTION_TO_BASE_RATIO * self._lemma_counts[base] >= self._word_counts[word]
            ):
                return word if base in self._stop_words else base
        return word

    def _select_term(self, lemma: str, forms: Sequence[str]) -> str:
        """Select the lemma if it is one of `forms`, and otherwise the most frequent form.

        In English, the most frequent form is also preferred if it is a dictionary lemma, or if it dominates as
        "bacteria" does "bacterium".
        """
        if lemma in self._stop_words:
            return lemma
        if len(forms) == 1:
            return forms[0]
        top_form = min(forms, key=lambda form: (-self._word_counts[form], len(form), form))
        if lemma not in forms:
            return top_form
        if not self._is_english:
            return lemma
        top_count = self._word_counts[top_form]
        is_regular_plural = top_form in (f"{lemma}s", f"{lemma}es", f"{lemma[:-1]}ies")
        is_dominant = (
            top_count >= _MIN_DOMINANT_FORM_COUNT
            and top_count > _DOMINANCE_RATIO * self._word_counts.get(lemma, 0)
            and not is_regular_plural
        )
        return top_form if is_dominant or self._dictionary_lemmas[top_form] == top_form else lemma
