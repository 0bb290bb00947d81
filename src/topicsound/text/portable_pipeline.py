"""A fitted pipeline without the text that it has learned from individual documents."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import chain

import polars as pl

from topicsound.text.boilerplate import remove_lines
from topicsound.text.languages import collect_stop_words
from topicsound.text.lemma_dictionaries import find_dictionary_lemma
from topicsound.text.names import guess_name_term
from topicsound.text.pipeline import Pipeline, lemmatize_word
from topicsound.text.words import fold_text, tokenize_entries

_MAX_LABEL_CHARS = 3  # a label, such as "B" or "III", affects its neighbours even if it is out of vocabulary


@dataclass(frozen=True, kw_only=True)
class PortablePipeline(Pipeline):
    """Its `boilerplate` holds the SHA-256 digest of each line instead of the line."""

    def remove_boilerplate_lines(self, texts: pl.Series) -> pl.Series:
        if not self.boilerplate:
            return texts
        digests = set(self.boilerplate)
        lines = texts.str.split("\n").explode().str.strip_chars().drop_nulls().unique()
        return remove_lines(texts, [line for line in lines if _hash_line(line) in digests])


def create_portable_pipeline(pipeline: Pipeline, vocabulary: Sequence[str]) -> PortablePipeline:
    """Hash the boilerplate, and omit the entries that convert one out-of-vocabulary term to another.

    A text has the same number of terms as with `pipeline`, and the same terms of `vocabulary`.
    """
    if isinstance(pipeline, PortablePipeline):
        return pipeline
    words = set(vocabulary)
    surface_forms = {term: form for term, form in pipeline.surface_forms.items() if term in words or form in words}
    significant_terms = _collect_significant_terms(pipeline, [*words, *surface_forms])

    def is_significant(*terms: str | None) -> bool:
        return any(
            len(term) <= _MAX_LABEL_CHARS or term in significant_terms or significant_terms.issuperset(term.split("-"))
            for term in filter(None, terms)
        )

    def is_lemma_needed(word: str, term: str) -> bool:
        lemma = (find_dictionary_lemma(word, pipeline.languages) if pipeline.lemmas else None) or word
        return is_significant(word, term, lemma, pipeline.lemma_by_word.get(lemma))

    forms = list(pipeline.term_by_form)
    term_by_form = {
        form: pipeline.term_by_form[form]
        for form, word in zip(forms, fold_text(pl.Series(forms, dtype=pl.String)), strict=True)
        if is_significant(pipeline.term_by_form[form], guess_name_term(form, word), lemmatize_word(pipeline, word))
    }
    values = {declared.name: getattr(pipeline, declared.name) for declared in fields(pipeline)}
    values |= {
        "columns": [],
        "boilerplate": sorted(map(_hash_line, pipeline.boilerplate)),
        "lemma_by_word": {
            word: term for word, term in sorted(pipeline.lemma_by_word.items()) if is_lemma_needed(word, term)
        },
        "term_by_form": dict(sorted(term_by_form.items())),
        "surface_forms": surface_forms,
    }
    return PortablePipeline(**values)


def _collect_significant_terms(pipeline: Pipeline, vocabulary_terms: Iterable[str]) -> set[str]:
    """Collect the terms that are in the vocabulary, or that some step of the pipeline matches."""
    rules = chain(pipeline.expression_rules, pipeline.label_rules, *pipeline.phrase_rules)
    entries = [*pipeline.stop_words, *pipeline.synonyms, *pipeline.synonyms.values()]
    entry_words = list(chain.from_iterable(tokenize_entries(entries, pipeline.segmenter)))
    return {
        *vocabulary_terms,
        *chain.from_iterable(rules),
        *chain(pipeline.long_forms, *pipeline.long_forms.values(), pipeline.acronyms, pipeline.function_word_acronyms),
        *collect_stop_words(pipeline.languages),
        *chain(entries, entry_words, (lemmatize_word(pipeline, word) for word in entry_words)),
    }


def _hash_line(line: str) -> str:
    return hashlib.sha256(line.encode()).hexdigest()
