"""The preprocessing pipeline, which is fitted to one corpus and then converts any text to terms."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.text.boilerplate import remove_lines
from topicsound.text.chunks import split_chunks
from topicsound.text.cleaning import clean_texts, prepend_headings
from topicsound.text.compounds import find_compounds, join_compounds
from topicsound.text.labels import find_label_pairs, match_label_rules
from topicsound.text.language_detection import remove_foreign_sentences
from topicsound.text.languages import collect_stop_words, get_stop_words
from topicsound.text.lemma_dictionaries import find_dictionary_lemma
from topicsound.text.long_forms import replace_acronyms
from topicsound.text.names import guess_name_term
from topicsound.text.ragged import filter_offsets, split_segments
from topicsound.text.terms import BOUNDARY, MergeRules, TermSequences
from topicsound.text.usage import SentenceCases
from topicsound.text.words import WORD_PATTERN, WordSequences, split_words, tokenize_entries
from topicsound.validation import validate_value

PIPELINE_VERSION = 2
_MAX_WORD_CHARS = 40


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """The configuration and the fitted state that convert texts to a corpus's terms.

    Attributes
    ----------
    version
        The version of the text processing with which the pipeline was fitted. Version 1 has none of the fields from
        `term_by_form` to `default_long_forms`.
    columns
        The columns that were concatenated into each text.
    languages
        ISO 639-1 codes. Empty if the language was not detected or was "none".
    lemmas, phrases
        Whether lemmatisation and phrase detection are enabled.
    stop_words, synonyms
        The user's additional stop words, and the preferred term of each variant.
    min_docs, max_share, min_letters, min_count
        The vocabulary contains a term if it occurs in at least `min_docs` documents and at most the fraction
        `max_share` of them, has at least `min_letters` characters, and occurs at least `min_count` times.
    min_words
        The minimum number of terms in a document, before pruning.
    segmenter
        "zh" or "ja" if the texts are segmented as Chinese or Japanese, and otherwise None.
    boilerplate
        The lines that many texts repeat, which are removed.
    lemma_by_word
        The term of each word of the corpus, unless both the term and the dictionary's lemma equal the word.
    acronyms
        The words that are acronyms in any letter case. They are not default stop words.
    term_by_form
        The term of each written form whose letter case gives it another term than its word, such as "AdS".
    function_word_acronyms
        The default stop words that are terms where they are written as acronyms, such as "WHO".
    compounds
        The hyphenated compounds with a function word that are one word, without a final "s".
    expression_rules, label_rules
        The merge rules of long forms, fixed expressions and spelling variants; and those of words with a label.
    long_forms, default_long_forms
        The terms that each acronym stands for, and the one that applies to a text that contains none of them.
    phrase_rules
        The merge rules of each pass of phrase detection.
    surface_forms
        The form in which the vocabulary lists a term, where it differs from the term.
    """

    version: int = PIPELINE_VERSION
    columns: Sequence[str]
    languages: Sequence[str]
    lemmas: bool
    phrases: bool
    stop_words: Sequence[str]
    synonyms: Mapping[str, str]
    min_docs: int = 1
    max_share: float = 1.0
    min_letters: int = 1
    min_count: int = 1
    min_words: int = 1
    segmenter: str | None = None
    boilerplate: Sequence[str] = field(default=(), repr=False)
    lemma_by_word: Mapping[str, str] = field(default_factory=dict, repr=False)
    acronyms: Sequence[str] = field(default=(), repr=False)
    term_by_form: Mapping[str, str] = field(default_factory=dict, repr=False)
    function_word_acronyms: Sequence[str] = field(default=(), repr=False)
    compounds: Sequence[str] = field(default=(), repr=False)
    expression_rules: MergeRules = field(default=(), repr=False)
    label_rules: MergeRules = field(default=(), repr=False)
    long_forms: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)
    default_long_forms: Mapping[str, str] = field(default_factory=dict, repr=False)
    phrase_rules: Sequence[MergeRules] = field(default=(), repr=False)
    surface_forms: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def language(self) -> str:
        """The language codes separated by commas, or "none"."""
        return ",".join(self.languages) or "none"

    def remove_boilerplate_lines(self, texts: pl.Series) -> pl.Series:
        """Remove the lines of `boilerplate` from cleaned texts."""
        return remove_lines(texts, self.boilerplate)

    def apply(self, texts: Sequence[str]) -> list[list[str]]:
        """Convert texts to terms in the same way as the corpus's texts.

        Parameters
        ----------
        texts
            The raw texts.

        Returns
        -------
        list of list of str
            The terms of each text. They are not pruned, so they may include terms outside the corpus's vocabulary.
            A missing text has none.

        Raises
        ------
        InputError
            If `texts` is a single string, or contains other values than strings and missing values.
        """
        cells = validate_value("texts", texts, list[Any])
        cells = [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in cells]
        strings = validate_value("texts", cells, list[str | None])
        return tokenize_texts(self, pl.Series(strings, dtype=pl.String)).decode()


class TokenizedTexts(NamedTuple):
    """Texts as terms: text ``d`` is ``vocabulary[code]`` for each of ``codes[offsets[d]:offsets[d + 1]]``."""

    vocabulary: list[str]
    codes: NDArray[np.int32]
    offsets: NDArray[np.int64]
    is_foreign: NDArray[np.bool_]
    """For each text, whether it is in a language other than the pipeline's."""

    def decode(self) -> list[list[str]]:
        """List the terms of each text."""
        return split_segments(np.array(self.vocabulary, object)[self.codes].tolist(), self.offsets)


def tokenize_texts(pipeline: Pipeline, texts: pl.Series, headings: pl.Series | None = None) -> TokenizedTexts:
    """Apply a fitted pipeline to raw texts and their optional headings."""
    cleaned_texts = prepend_headings(pipeline.remove_boilerplate_lines(clean_texts(texts)), headings)
    words = split_words(split_chunks(cleaned_texts), pipeline.segmenter, remove_clitics=pipeline.version > 1)
    words, is_foreign = remove_foreign_sentences(words, pipeline.languages)
    if pipeline.compounds:
        words = join_compounds(words, find_compounds(words, get_stop_words("en")), pipeline.compounds)
    terms = convert_to_terms(pipeline, words, lambda form, word: lemmatize_form(pipeline, form, word))
    label_pairs = find_label_pairs(terms, get_default_stop_words(pipeline)) if pipeline.label_rules else None
    merge_expressions(pipeline, terms, SentenceCases(words), label_pairs)
    for rules in pipeline.phrase_rules:
        terms.merge_ngrams(rules)
    remove_custom_stop_words(pipeline, terms)
    is_term = terms.codes != BOUNDARY
    return TokenizedTexts(
        get_surface_forms(pipeline, terms), terms.codes[is_term], filter_offsets(is_term, terms.offsets), is_foreign
    )


def get_surface_forms(pipeline: Pipeline, terms: TermSequences) -> list[str]:
    """Get each term of ``terms.vocabulary`` in the form in which a corpus's vocabulary lists it."""
    return [pipeline.surface_forms.get(term, term) for term in terms.vocabulary]


def find_unused_stop_words(pipeline: Pipeline, words: WordSequences) -> list[str]:
    """Find the user's stop words of which no inflection occurs in `words`, to which `pipeline` was fitted."""
    if not pipeline.stop_words:
        return []
    corpus_lemmas = {pipeline.lemma_by_word.get(word, word) for word in words.unique_tokens}
    entries = zip(pipeline.stop_words, _lemmatize_entries(pipeline, pipeline.stop_words), strict=True)
    return [stop_word for stop_word, lemmas in entries if not corpus_lemmas.issuperset(lemmas)]


def get_default_stop_words(pipeline: Pipeline) -> frozenset[str]:
    return collect_stop_words(pipeline.languages) - set(pipeline.acronyms)


def lemmatize_word(pipeline: Pipeline, word: str) -> str:
    """Return the term of a word that need not occur in the corpus."""
    if pipeline.lemmas and word not in pipeline.lemma_by_word:
        word = find_dictionary_lemma(word, pipeline.languages) or word
    return pipeline.lemma_by_word.get(word, word)


def lemmatize_form(pipeline: Pipeline, form: str, word: str) -> str:
    """Return the term of a written `form` of `word`. Neither needs to occur in the corpus."""
    if term := pipeline.term_by_form.get(form):
        return term
    if pipeline.lemmas and pipeline.version > 1 and (term := guess_name_term(form, word)):
        return term
    return lemmatize_word(pipeline, word)


def _lemmatize_entries(pipeline: Pipeline, entries: Sequence[str]) -> list[list[str]]:
    word_lists = tokenize_entries(entries, pipeline.segmenter)
    return [[lemmatize_word(pipeline, word) for word in words] for words in word_lists]


def convert_to_terms(pipeline: Pipeline, words: WordSequences, lemmatize: Callable[[str, str], str]) -> TermSequences:
    """Apply `lemmatize` to each form and its word, then the synonyms. Punctuation becomes boundaries."""
    pairs = zip(words.unique_forms.to_list(), words.get_form_tokens().to_list(), strict=True)
    terms = TermSequences(words, [lemmatize(form, word) if word[0].isalnum() else None for form, word in pairs])
    terms.merge_ngrams(_build_synonym_rules(pipeline, list_preferred_terms(pipeline)))
    remove_custom_stop_words(pipeline, terms)
    return terms


def merge_expressions(
    pipeline: Pipeline, terms: TermSequences, cases: SentenceCases, label_pairs: pl.DataFrame | None
) -> None:
    """Merge the terms that may contain stop words or labels, then replace the other stop words and numbers."""
    matches = [terms.match_rules(pipeline.expression_rules)]
    if label_pairs is not None:
        matches.append(match_label_rules(terms, label_pairs, pipeline.label_rules))
    terms.merge_matches(pl.concat(matches))
    replace_acronyms(terms, cases, pipeline.long_forms, pipeline.default_long_forms, pipeline.acronyms)

    vocabulary = pl.Series(terms.vocabulary, dtype=pl.String)
    is_stop_word = vocabulary.is_in(list(get_default_stop_words(pipeline)))
    is_too_long = vocabulary.str.contains(f"[^_]{{{_MAX_WORD_CHARS + 1}}}")
    is_removed = (is_stop_word | is_too_long | ~vocabulary.str.contains(WORD_PATTERN)) & ~vocabulary.is_in(
        list_preferred_terms(pipeline)
    )
    positions = terms.find_terms(pipeline.function_word_acronyms)
    terms.remove_terms(is_removed.to_numpy(), positions[cases.match_acronyms(terms.word_positions[positions])])
    remove_custom_stop_words(pipeline, terms)


def list_preferred_terms(pipeline: Pipeline) -> list[str]:
    """List the term that replaces each variant in ``pipeline.synonyms``."""
    return ["_".join(words) for words in tokenize_entries(list(pipeline.synonyms.values()), pipeline.segmenter)]


def _build_synonym_rules(pipeline: Pipeline, preferred_terms: list[str]) -> MergeRules:
    """Build the rules that merge the lemmas of each variant, and of each preferred term, into the preferred term.

    Longer n-grams take precedence. If two entries have the same lemmas, the first applies.
    """
    ngrams = _lemmatize_entries(pipeline, [*pipeline.synonyms, *pipeline.synonyms.values()])
    term_by_ngram: dict[tuple[str, ...], str] = {}
    for ngram, term in zip(ngrams, [*preferred_terms, *preferred_terms], strict=True):
        if ngram:
            term_by_ngram.setdefault(tuple(ngram), term)
    return sorted(([*ngram, term] for ngram, term in term_by_ngram.items()), key=lambda rule: (-len(rule), rule))


def remove_custom_stop_words(pipeline: Pipeline, terms: TermSequences) -> None:
    """Replace the user's stop words, in any inflection, by boundaries."""
    if pipeline.stop_words:
        lemmatized_stop_words = ("_".join(lemmas) for lemmas in _lemmatize_entries(pipeline, pipeline.stop_words))
        stop_words = {*pipeline.stop_words, *lemmatized_stop_words}
        # An entry such as "follow-up" was split into its parts.
        is_removed = [term in stop_words or stop_words.issuperset(term.split("-")) for term in terms.vocabulary]
        terms.remove_terms(np.array(is_removed, bool))
