"""Fixed expressions that contain a function word ("quality of life"), and the spellings of hyphenated terms."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import polars as pl

from topicsound.text.terms import MergeRules, TermSequences
from topicsound.text.words import WORD_PATTERN

_LINKING_WORDS_BY_LANGUAGE = {
    "en": ("of",),
    "es": ("de",),
    "fr": ("de",),
    "it": ("di",),
    "pt": ("de",),
}
# Expressions that are kept whole even in a corpus that is too small to provide evidence.
_FIXED_EXPRESSIONS = (
    "balance of payments",
    "cost of living",
    "degree of freedom",
    "division of labor",
    "division of labour",
    "internet of things",
    "length of stay",
    "point of view",
    "quality of care",
    "quality of life",
    "quality of service",
    "rule of law",
    "standard of living",
    "theory of mind",
    "calidad de vida",
    "qualidade de vida",
    "qualité de vie",
)
_MIN_NPMI = 0.5
_MIN_DOCUMENT_FREQUENCY = 5
# An unhyphenated spelling is merged with a hyphenated term unless it is more than this many times as frequent.
_MAX_OPEN_TO_HYPHENATED_RATIO = 2


def find_linked_expressions(
    terms: TermSequences,
    languages: Sequence[str],
    stop_words: Collection[str],
    min_docs: int,
    lemmatize_word: Callable[[str], str],
) -> MergeRules:
    """Find the pairs of content words that are strongly associated across a linking word, such as "of"."""
    linking_words = [word for language in languages for word in _LINKING_WORDS_BY_LANGUAGE.get(language, ())]
    vocabulary = pl.Series(terms.vocabulary, dtype=pl.String)
    is_content_word = vocabulary.str.contains(WORD_PATTERN) & ~vocabulary.is_in(list(stop_words))
    is_content_code = np.append(is_content_word.to_numpy(), False)
    positions = terms.find_terms(linking_words)
    positions = positions[is_content_code[terms.codes[positions - 1]] & is_content_code[terms.codes[positions + 1]]]
    columns = {"first": terms.codes[positions - 1], "link": terms.codes[positions], "last": terms.codes[positions + 1]}
    trigrams = (
        pl.DataFrame({**columns, "text": terms.find_texts(positions)})
        .group_by(*columns)
        .agg(count=pl.len(), frequency=pl.n_unique("text"))
        .filter(pl.col("frequency") >= min_docs)
    )
    term_counts = terms.count_terms()[0]
    n_tokens = term_counts @ is_content_code[:-1]
    counts = trigrams["count"].to_numpy().astype(np.float64)
    expected_counts = (
        term_counts[trigrams["first"].to_numpy()] * term_counts[trigrams["last"].to_numpy()] / max(n_tokens, 1)
    )
    npmi = np.log(counts / expected_counts) / np.log(n_tokens / counts)
    is_associated = (npmi >= _MIN_NPMI) & (trigrams["frequency"].to_numpy() >= _MIN_DOCUMENT_FREQUENCY)

    fixed_ngrams = {tuple(map(lemmatize_word, expression.split())) for expression in _FIXED_EXPRESSIONS}
    ngrams = zip(*(vocabulary.gather(trigrams[name]) for name in columns), strict=True)
    ranking = sorted(
        (-score, ngram)
        for ngram, score, is_selected in zip(ngrams, npmi, is_associated, strict=True)
        if is_selected or ngram in fixed_ngrams
    )
    return [[*ngram, "_".join(ngram)] for _, ngram in ranking]


def find_spelling_rules(
    terms: TermSequences,
    merged_terms: Collection[str],
    long_forms: Collection[str],
    lemmatize_word: Callable[[str], str],
) -> MergeRules:
    """Find the rules that give one term to a hyphenated word and to its spelling with spaces.

    The term is the hyphenated word, unless the other spelling is far more frequent. In that case, both are merged only
    if the other spelling is one of `merged_terms`, as "t_cell" may be. One of `long_forms` is always the term.
    """
    term_counts = terms.count_terms()[0]
    hyphenated_terms = sorted(
        term for term, code in terms.code_by_term.items() if "-" in term and "_" not in term and term_counts[code]
    )
    ngrams = [[lemmatize_word(part) for part in term.split("-")] for term in hyphenated_terms]
    open_counts = np.bincount(terms.find_ngrams(ngrams)["ngram"].to_numpy(), minlength=len(ngrams))
    rules = []
    for term, ngram, open_count in zip(hyphenated_terms, ngrams, open_counts, strict=True):
        open_term = "_".join(ngram)
        if open_term in long_forms:
            rules.append([term, open_term])
        elif open_count > _MAX_OPEN_TO_HYPHENATED_RATIO * term_counts[terms.code_by_term[term]]:
            if open_term in merged_terms:
                rules.append([term, open_term])
        elif open_count:
            rules.append([*ngram, term])
    return sorted(rules, key=lambda rule: (-len(rule), rule))
