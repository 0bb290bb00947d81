"""The merging of acronyms with the long forms that a corpus defines."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from topicsound.text.definitions import Definition
from topicsound.text.ragged import count_codes
from topicsound.text.terms import MergeRules, TermSequences
from topicsound.text.usage import UNIT_SYMBOL_PATTERN, SentenceCases
from topicsound.text.words import encode_strings

_MIN_DEFAULT_DEFINITION_FRACTION = 0.75
# An acronym that is in far more texts than its long form usually means something else.
_MAX_ACRONYM_TO_LONG_FORM_RATIO = 50
_VARIANT_PREFIX_CHARS = 6


class LongForms(NamedTuple):
    """The fitted long forms. The fields are as in `topicsound.text.pipeline.Pipeline`."""

    rules: MergeRules
    long_forms: dict[str, list[str]]
    default_long_forms: dict[str, str]


def select_long_forms(terms: TermSequences, definition_counts: Mapping[Definition, int], min_docs: int) -> LongForms:
    """Select the long forms of each acronym that are frequent enough to remain after pruning."""
    term_by_ngram = _unify_variants(definition_counts)
    counts_by_acronym: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for (acronym, ngram), count in sorted(definition_counts.items()):
        counts_by_acronym[acronym][term_by_ngram[ngram]] += count

    matches = terms.find_ngrams(list(term_by_ngram))
    term_names, term_codes = encode_strings(pl.Series(list(term_by_ngram.values()), dtype=pl.String))
    match_offsets = np.searchsorted(matches["start"].to_numpy(), terms.offsets)
    frequencies = count_codes(term_codes[matches["ngram"].to_numpy()], match_offsets, len(term_names))[1]
    frequency_by_term = dict(zip(term_names, frequencies.tolist(), strict=True))
    document_frequencies = terms.count_terms()[1]

    long_forms = {}
    default_long_forms = {}
    for acronym, counts in counts_by_acronym.items():
        ((top_term, top_count),) = counts.most_common(1)
        frequency = document_frequencies[terms.code_by_term[acronym]]
        if (
            top_count >= _MIN_DEFAULT_DEFINITION_FRACTION * counts.total()
            and frequency <= _MAX_ACRONYM_TO_LONG_FORM_RATIO * frequency_by_term[top_term]
        ):
            default_long_forms[acronym] = top_term
        if selected := [
            term
            for term, _ in counts.most_common()
            if term == default_long_forms.get(acronym) or frequency_by_term[term] >= min_docs
        ]:
            long_forms[acronym] = selected
    selected_terms = {term for acronym_terms in long_forms.values() for term in acronym_terms}
    rules = [[*ngram, term] for ngram, term in term_by_ngram.items() if term in selected_terms and ngram != (term,)]
    return LongForms(sorted(rules, key=lambda rule: (-len(rule), rule)), long_forms, default_long_forms)


def _unify_variants(definition_counts: Mapping[Definition, int]) -> dict[tuple[str, ...], str]:
    """Assign one term to the long forms of an acronym that differ only in hyphens or in the endings of words."""
    term_by_key: dict[tuple[str, ...], str] = {}
    term_by_ngram: dict[tuple[str, ...], str] = {}
    for acronym, ngram in sorted(
        definition_counts, key=lambda definition: (-definition_counts[definition], definition)
    ):
        parts = "-".join(ngram).split("-")
        keys = [(acronym, "".join(parts)), (acronym, "", *(part[:_VARIANT_PREFIX_CHARS] for part in parts))]
        term = next((term_by_key[key] for key in keys if key in term_by_key), "_".join(ngram))
        term = term_by_ngram.setdefault(ngram, term)
        for key in keys:
            term_by_key.setdefault(key, term)
    return term_by_ngram


def replace_acronyms(
    terms: TermSequences,
    cases: SentenceCases,
    long_forms: Mapping[str, Sequence[str]],
    default_long_forms: Mapping[str, str],
    unambiguous_acronyms: Collection[str],
) -> None:
    """Replace each acronym by another long form than its default if its text contains one, or else by the default.

    The long forms must already be merged. A word outside `unambiguous_acronyms` is replaced only where it is written
    as an acronym.
    """
    if not long_forms:
        return
    rows = [
        (terms.intern_term(acronym), terms.intern_term(term), term == default_long_forms.get(acronym))
        for acronym, acronym_terms in long_forms.items()
        for term in acronym_terms
    ]
    schema = {"acronym": pl.Int32, "long_form": pl.Int32, "is_default": pl.Boolean}
    pairs = pl.DataFrame(rows, schema, orient="row").with_row_index("rank")

    positions = terms.find_terms(long_forms)
    is_unit_symbol = terms.words.match_forms(UNIT_SYMBOL_PATTERN)
    positions = positions[~is_unit_symbol[terms.words.form_codes[terms.word_positions[positions]]]]
    is_unambiguous = terms.match_codes(terms.codes[positions], terms.get_codes(unambiguous_acronyms))
    positions = positions[is_unambiguous | cases.match_acronyms(terms.word_positions[positions])]
    acronym_codes = terms.codes[positions]
    new_codes = np.arange(len(terms.code_by_term), dtype=np.int32)
    defaults = pairs.filter("is_default")
    new_codes[defaults["acronym"].to_numpy()] = defaults["long_form"].to_numpy()
    replacement_codes = new_codes[acronym_codes]

    other_pairs = pairs.filter(~pl.col("is_default"))
    is_ambiguous = terms.match_codes(acronym_codes, other_pairs["acronym"].to_numpy())
    acronyms = pl.DataFrame(
        {
            "index": np.flatnonzero(is_ambiguous),
            "acronym": acronym_codes[is_ambiguous],
            "text": terms.find_texts(positions[is_ambiguous]),
        }
    )
    long_form_positions = np.flatnonzero(terms.match_codes(terms.codes, other_pairs["long_form"].to_numpy()))
    present_long_forms = pl.DataFrame(
        {"long_form": terms.codes[long_form_positions], "text": terms.find_texts(long_form_positions)}
    )
    choices = present_long_forms.join(other_pairs, on="long_form").group_by("acronym", "text").agg(pl.min("rank"))
    replacements = acronyms.join(choices, on=["acronym", "text"])
    replacement_codes[replacements["index"].to_numpy()] = pairs["long_form"].gather(replacements["rank"])
    terms.replace_codes(positions, replacement_codes)
