"""Detection of phrases: collocations that are modelled as one term, such as "bronze_age"."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.text.ngrams import match_ngrams
from topicsound.text.ragged import compress, count_codes, find_codes
from topicsound.text.terms import BOUNDARY, MergeRules, TermSequences

_MIN_NPMI = 0.45
_MIN_DOCUMENT_FREQUENCY = 5
_MIN_ORDER_RATIO = 4  # of a bigram's count to the count of its reverse, plus one
_MAX_PHRASE_WORDS = 4
_MAX_TOP_FORM_RATIO = 5  # of the count of a phrase's most frequent surface form to that of another candidate


def find_collocations(terms: TermSequences, min_docs: int, excluded_terms: Collection[str]) -> MergeRules:
    """Find the bigrams that are collocations, and return their merge rules in descending order of NPMI.

    A high normalised pointwise mutual information (NPMI) excludes independent terms. A consistent word order excludes
    terms that are adjacent only because they belong to the same topic.
    """
    min_count = max(_MIN_DOCUMENT_FREQUENCY, min_docs)
    vocabulary = terms.vocabulary
    is_term = terms.codes != BOUNDARY
    is_start = is_term[:-1] & is_term[1:]
    bigram_keys = compress(terms.codes[:-1], is_start).astype(np.int64)
    bigram_keys *= len(vocabulary)
    bigram_keys += compress(terms.codes[1:], is_start)
    term_counts = terms.count_terms()[0]
    candidates = _find_associated_bigrams(bigram_keys, term_counts, min_count)

    matches = match_ngrams(terms.codes, len(vocabulary), candidates.select("first", "second").rows())
    match_offsets = np.searchsorted(matches["start"].to_numpy(), terms.offsets)
    frequencies = count_codes(matches["ngram"].to_numpy().astype(np.int32), match_offsets, candidates.height)[1]
    collocations = candidates.filter(frequencies >= min_count)

    ranking = sorted(
        (-npmi, vocabulary[first_code], vocabulary[second_code])
        for npmi, first_code, second_code in collocations.select("npmi", "first", "second").rows()
    )
    rules = [
        (first, second, f"{first}_{second}")
        for _, first, second in ranking
        if first not in excluded_terms and second not in excluded_terms
    ]
    return [rule for rule in rules if _count_phrase_words(rule[-1]) <= _MAX_PHRASE_WORDS]


def _find_associated_bigrams(
    bigram_keys: NDArray[np.int64], term_counts: NDArray[np.int64], min_count: int
) -> pl.DataFrame:
    """Find the ``key``, ``first`` and ``second`` code and ``npmi`` of the bigrams that reach the thresholds.

    `bigram_keys` has ``first * n_terms + second`` for each occurrence of a bigram.
    """
    n_terms = len(term_counts)
    n_tokens = int(term_counts.sum())
    all_keys, all_counts = np.unique(bigram_keys, return_counts=True)
    is_frequent = all_counts >= min_count
    keys = all_keys[is_frequent]
    counts = all_counts[is_frequent]
    first_codes, second_codes = np.divmod(keys, n_terms)

    reverse_keys = second_codes * n_terms + first_codes
    reverse_indices = np.searchsorted(all_keys, reverse_keys).clip(max=len(all_keys) - 1)
    reverse_counts = np.where(all_keys[reverse_indices] == reverse_keys, all_counts[reverse_indices], 0)

    pmi = np.log(counts * n_tokens / (term_counts[first_codes] * term_counts[second_codes]))
    npmi = pmi / np.log(n_tokens / counts)
    is_associated = (npmi >= _MIN_NPMI) & (counts >= _MIN_ORDER_RATIO * (reverse_counts + 1))
    return pl.DataFrame({"key": keys, "first": first_codes, "second": second_codes, "npmi": npmi}).filter(is_associated)


def _count_phrase_words(phrase: str) -> int:
    return phrase.count("_") + 1


class _SurfaceForm(NamedTuple):
    """One way in which a phrase is written. The fields are a sort key, and the smallest is preferred."""

    inflected_word_count: int
    negated_frequency: int
    text: str


def select_surface_forms(terms: TermSequences) -> dict[str, str]:
    """Select the least inflected frequent form of each phrase, such as "machine_learning" for "machine_learn".

    Phrases whose selected form consists of their lemmas are omitted.
    """
    vocabulary = terms.vocabulary
    lengths = np.array([*map(_count_phrase_words, vocabulary), 0])
    positions = find_codes(terms.codes, lengths > 1)
    # A phrase that replaced an acronym or a synonym may span another number of words than it has.
    span_lengths = terms.word_positions[positions + 1] - terms.word_positions[positions]
    is_whole = span_lengths == lengths[terms.codes[positions]]
    best_forms: dict[str, _SurfaceForm] = {}
    for length in np.unique(span_lengths[is_whole]).tolist():
        for code, words, lemma_codes, frequency in _iterate_frequent_forms(
            terms, positions[is_whole & (span_lengths == length)], length
        ):
            phrase = vocabulary[code]
            lemmas = phrase.split("_")
            if [vocabulary[lemma_code] for lemma_code in lemma_codes] != lemmas:  # a synonym replaced one of the words
                continue
            inflected_word_count = sum(word != lemma for word, lemma in zip(words, lemmas, strict=True))
            form = _SurfaceForm(inflected_word_count, -frequency, "_".join(words))
            best_forms[phrase] = min(form, best_forms.get(phrase, form))
    return {phrase: form.text for phrase, form in best_forms.items() if form.text != phrase}


def _iterate_frequent_forms(
    terms: TermSequences, positions: NDArray[np.int64], length: int
) -> Iterator[tuple[int, list[str], list[int], int]]:
    """Yield the code, words, lemma codes and frequency of each frequent form of the phrases at `positions`."""
    word_positions = terms.word_positions[positions]
    word_columns = {f"word_{shift}": terms.words.codes[word_positions + shift] for shift in range(length)}
    lemma_columns = {
        f"lemma_{shift}": terms.form_term_codes[terms.words.form_codes[word_positions + shift]]
        for shift in range(length)
    }
    occurrences = pl.DataFrame({"code": terms.codes[positions], **word_columns, **lemma_columns})
    forms = occurrences.group_by(occurrences.columns).len()
    forms = forms.filter(_MAX_TOP_FORM_RATIO * pl.col("len") >= pl.col("len").max().over("code"))
    forms = forms.with_columns(terms.words.unique_tokens.gather(forms[name]).alias(name) for name in word_columns)
    yield from forms.select("code", pl.concat_list(*word_columns), pl.concat_list(*lemma_columns), "len").iter_rows()
