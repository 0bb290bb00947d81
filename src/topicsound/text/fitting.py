"""The fitting of a pipeline to a corpus."""

from collections import Counter
from dataclasses import replace
from functools import partial

import polars as pl

from topicsound.text.compounds import find_compounds, join_compounds, select_frequent_compounds
from topicsound.text.definitions import extract_definitions
from topicsound.text.expressions import find_linked_expressions, find_spelling_rules
from topicsound.text.labels import find_label_pairs, select_label_rules
from topicsound.text.languages import collect_stop_words, get_stop_words
from topicsound.text.lemma_dictionaries import has_lemma_dictionary
from topicsound.text.long_forms import select_long_forms
from topicsound.text.names import find_function_word_acronyms, find_uppercase_stop_words
from topicsound.text.phrases import find_collocations, select_surface_forms
from topicsound.text.pipeline import (
    Pipeline,
    convert_to_terms,
    lemmatize_form,
    lemmatize_word,
    list_preferred_terms,
    merge_expressions,
    remove_custom_stop_words,
)
from topicsound.text.terms import MergeRules, TermSequences
from topicsound.text.usage import SentenceCases, count_form_usage
from topicsound.text.word_terms import find_unambiguous_acronyms, learn_word_terms, select_spellings
from topicsound.text.words import WordSequences, tokenize_entries

_PHRASE_PASS_COUNT = 2  # each pass merges bigrams, so phrases have up to four words


def fit_pipeline(pipeline: Pipeline, words: WordSequences) -> tuple[Pipeline, TermSequences]:
    """Learn the lemmas, acronyms and phrases of a corpus, and return the fitted pipeline and the corpus's terms."""
    pipeline, words = _fit_compounds(pipeline, words)
    cases = SentenceCases(words)
    usage = count_form_usage(words, cases, pipeline.languages)
    pipeline, terms = _fit_words(pipeline, words, usage)

    label_pairs = find_label_pairs(terms, collect_stop_words(pipeline.languages))
    pipeline = replace(pipeline, label_rules=select_label_rules(terms, label_pairs, pipeline.min_docs))
    pipeline = _fit_expressions(pipeline, terms, usage)
    merge_expressions(pipeline, terms, cases, label_pairs)

    phrase_rules = []
    if pipeline.phrases:
        # A phrase with a long form that replaced an acronym would be a form that the corpus lacks.
        long_forms = {term for acronym_terms in pipeline.long_forms.values() for term in acronym_terms}
        for _ in range(_PHRASE_PASS_COUNT):
            rules = find_collocations(terms, pipeline.min_docs, long_forms)
            terms.merge_ngrams(rules)
            phrase_rules.append(rules)
    surface_forms = _select_written_forms(pipeline, terms, usage)
    remove_custom_stop_words(pipeline, terms)
    return replace(pipeline, phrase_rules=phrase_rules, surface_forms=surface_forms), terms


def _fit_compounds(pipeline: Pipeline, words: WordSequences) -> tuple[Pipeline, WordSequences]:
    """Join the English compounds. Elsewhere, a hyphenated function word is usually a clitic, as in "trata-se"."""
    if "en" not in pipeline.languages:
        return replace(pipeline, compounds=[]), words
    compounds = find_compounds(words, get_stop_words("en"))
    # The parts of a synonym must remain separate words to match it.
    entries = tokenize_entries([*pipeline.synonyms, *pipeline.synonyms.values()])
    synonym_text = "".join(f"-{'-'.join(entry)} " for entry in entries)
    keys = select_frequent_compounds(words, compounds, pipeline.min_docs)
    keys = [key for key in keys if f"-{key}" not in synonym_text]
    return replace(pipeline, compounds=keys), join_compounds(words, compounds, keys)


def _fit_words(pipeline: Pipeline, words: WordSequences, usage: pl.DataFrame) -> tuple[Pipeline, TermSequences]:
    """Learn the term of each written form, and convert `words` to terms."""
    stop_words = collect_stop_words(pipeline.languages)
    has_lemmas = pipeline.lemmas and any(map(has_lemma_dictionary, pipeline.languages))
    lemma_by_word, term_by_form = learn_word_terms(usage, pipeline.languages, stop_words) if has_lemmas else ({}, {})
    term_by_form |= find_uppercase_stop_words(usage, stop_words)
    pipeline = replace(
        pipeline,
        lemmas=has_lemmas,
        lemma_by_word=lemma_by_word,
        function_word_acronyms=find_function_word_acronyms(usage, stop_words),
    )
    exceptions = {
        form: term_by_form[form]
        for form, word in usage.filter(pl.col("form").is_in(list(term_by_form))).select("form", "word").iter_rows()
        if term_by_form[form] != lemmatize_form(pipeline, form, word)
    }
    pipeline = replace(pipeline, term_by_form=exceptions)
    terms = convert_to_terms(
        pipeline, words, lambda form, word: term_by_form.get(form) or lemma_by_word.get(word, word)
    )
    return pipeline, terms


def _fit_expressions(pipeline: Pipeline, terms: TermSequences, usage: pl.DataFrame) -> Pipeline:
    """Learn the long forms of acronyms, the fixed expressions, and the spelling variants of hyphenated terms."""

    lemmatize = partial(lemmatize_word, pipeline)
    stop_words = collect_stop_words(pipeline.languages)
    preferred_terms = set(list_preferred_terms(pipeline))
    definitions = extract_definitions(terms, stop_words, pipeline.min_docs) if pipeline.phrases else Counter()
    long_forms = select_long_forms(
        terms,
        {definition: count for definition, count in definitions.items() if definition.acronym not in preferred_terms},
        pipeline.min_docs,
    )
    linked_rules: MergeRules = []
    if pipeline.phrases:
        linked_rules = find_linked_expressions(terms, pipeline.languages, stop_words, pipeline.min_docs, lemmatize)
    merged_terms = {rule[-1] for rule in [*linked_rules, *pipeline.label_rules]}
    long_form_terms = {rule[-1] for rule in long_forms.rules}
    spelling_rules = find_spelling_rules(terms, merged_terms, long_form_terms, lemmatize)
    return replace(
        pipeline,
        expression_rules=[*long_forms.rules, *spelling_rules, *linked_rules],
        long_forms=long_forms.long_forms,
        default_long_forms=long_forms.default_long_forms,
        acronyms=find_unambiguous_acronyms(usage, long_forms.long_forms.keys() - stop_words),
    )


def _select_written_forms(pipeline: Pipeline, terms: TermSequences, usage: pl.DataFrame) -> dict[str, str]:
    """Compute `Pipeline.surface_forms`. The user's preferred terms keep their spelling."""
    phrase_forms = select_surface_forms(terms)
    spellings = select_spellings(usage)
    for term in list_preferred_terms(pipeline):
        spellings.pop(term, None)
    surface_forms = {term: spellings[term] for term in spellings if term in terms.code_by_term}
    for phrase in terms.vocabulary:
        if "_" in phrase:
            form = "_".join(spellings.get(word, word) for word in phrase_forms.get(phrase, phrase).split("_"))
            if form != phrase:
                surface_forms[phrase] = form
    return dict(sorted(surface_forms.items()))
