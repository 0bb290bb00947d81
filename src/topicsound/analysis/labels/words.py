"""The words of the passages, as they are written, with the features that delimit noun phrases."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from topicsound.analysis.labels import english
from topicsound.analysis.labels.passages import KEYWORD
from topicsound.analysis.labels.russian import group_by_part_of_speech
from topicsound.corpus.generic_words import get_word_specificity
from topicsound.models.fit import Fit
from topicsound.text.chunks import split_chunks
from topicsound.text.pipeline import Pipeline, get_default_stop_words
from topicsound.text.ragged import compute_offsets, expand_codes, gather
from topicsound.text.segmentation import segment_texts
from topicsound.text.words import encode_strings, fold_text

ACRONYM_PATTERN = r"^[^-]*\p{Lu}[^-]*\p{Lu}"

# A word keeps its hyphens and apostrophes, as in "COVID-19" and "women's", and the punctuation of "U.S." and "R&D".
_TOKEN_PATTERN = r"(?:\p{Lu}\.){2,}|[\p{L}\p{N}][\p{L}\p{M}\p{N}]*(?:(?:[-‐'’&]|\.\p{N})[\p{L}\p{M}\p{N}]+)*|\S"
_MIN_VERB_FRACTION = 0.2
_NOUN_FRACTION = 0.2
_MIN_TAGGED_COUNT = 3
_LINKING_WORDS = {"en": ["of"], "es": ["de", "del"], "fr": ["de", "des", "du"], "it": ["di"], "pt": ["de", "da", "do"]}


@dataclass(frozen=True, eq=False)
class PassageWords:
    """Passage ``p`` is ``forms[codes[offsets[p]:offsets[p + 1]]]``, which ends with a punctuation mark.

    Attributes
    ----------
    forms
        One row for each written form. ``form`` is the form itself and ``folded`` its case-folded version. ``lemmas``
        has the lemmas of its hyphenated parts, separated by spaces. ``is_content`` is False for punctuation, numbers,
        stop words and verbs. ``is_link`` marks the prepositions that a phrase may contain, such as "of".
        ``noun_score``, from 0 to 1, is the evidence that the word can end a noun phrase.
    """

    codes: NDArray[np.int32]
    offsets: NDArray[np.int64]
    forms: pl.DataFrame


def split_passages(passages: pl.DataFrame, fit: Fit) -> PassageWords:
    pipeline = fit.corpus.pipeline
    # A keyword can be an adjective, so its end is no evidence of a noun, unlike a full stop.
    terminator = pl.when(pl.col("source") == KEYWORD).then(pl.lit(" |")).otherwise(pl.lit(" ."))
    chunks = split_chunks(passages.select(pl.col("text") + terminator).to_series())
    unique_chunks = chunks.unique_chunks
    if pipeline and pipeline.segmenter:
        unique_chunks = segment_texts(unique_chunks, pipeline.segmenter)
    token_lists = unique_chunks.str.extract_all(_TOKEN_PATTERN)
    token_counts = token_lists.list.len().to_numpy()
    unique_forms, token_codes = encode_strings(token_lists.filter(token_counts > 0).explode())
    codes, offsets = expand_codes(chunks.codes, chunks.offsets, token_codes, compute_offsets(token_counts))
    forms = pl.DataFrame({"form": unique_forms, "folded": fold_text(unique_forms)})
    terms = forms["folded"]
    if pipeline:  # the vocabulary has an acronym's long form
        long_forms = {
            f"{key}{suffix}": term for suffix in ("s", "") for key, term in pipeline.default_long_forms.items()
        }
        terms = terms.replace(long_forms).zip_with(unique_forms.str.contains(ACRONYM_PATTERN), terms)
    forms = forms.with_columns(lemmas=lemmatize_terms(terms, pipeline))
    return PassageWords(codes, offsets, _classify_forms(forms, codes, fit))


def lemmatize_terms(terms: pl.Series, pipeline: Pipeline | None) -> pl.Series:
    """Replace each case-folded word or vocabulary term by the lemmas of its parts, separated by spaces."""
    parts = terms.str.replace(r"'s$", "").str.replace_all(r"\.|^[-_]+", "").str.replace_all("[-_]", " ").str.split(" ")
    if pipeline:
        parts = parts.list.eval(pl.element().replace(dict(pipeline.lemma_by_word)))
    return parts.list.join(" ")


def _classify_forms(forms: pl.DataFrame, codes: NDArray[np.int32], fit: Fit) -> pl.DataFrame:
    """Add ``is_content``, ``is_link`` and ``noun_score``. Except in Russian, a word's neighbours replace a tagger."""
    folded, pipeline = pl.col("folded"), fit.corpus.pipeline
    languages = pipeline.languages if pipeline else ()
    stop_words = list(get_default_stop_words(pipeline)) if pipeline else []
    is_content = folded.str.contains(r"\p{L}") & ~folded.is_in(stop_words)
    is_content &= ~pl.col("lemmas").is_in(_list_custom_stop_lemmas(fit))
    forms = forms.with_columns(
        is_link=folded.is_in([word for key in languages for word in _LINKING_WORDS.get(key, ())])
    )
    _, word_codes = encode_strings(forms["folded"])
    word_counts = np.bincount(word_codes, np.bincount(codes, minlength=forms.height))

    def compute_fraction(shift: int, is_neighbour: pl.Expr) -> pl.Expr:
        """Compute the fraction of a word's occurrences at which the word `shift` positions later is a neighbour."""
        is_match = np.roll(gather(forms.select(is_neighbour).to_series().to_numpy(), codes), -shift)
        counts = np.bincount(word_codes[codes[is_match]], minlength=len(word_counts))
        return pl.lit(pl.Series((counts / word_counts)[word_codes]))

    if "ru" in languages:
        counts = forms.select("lemmas", count=np.bincount(codes, minlength=forms.height)).group_by("lemmas").sum()
        adjectives, others = group_by_part_of_speech(counts.filter(pl.col("count") >= _MIN_TAGGED_COUNT)["lemmas"])
        lemmas = pl.col("lemmas")
        return forms.with_columns(
            is_content=is_content & ~lemmas.is_in(others), noun_score=1.0 - lemmas.is_in(adjectives)
        )
    if "en" not in languages:
        noun_score = compute_fraction(1, ~is_content) / _NOUN_FRACTION
        return forms.with_columns(is_content=is_content, noun_score=noun_score.clip(0, 1))
    is_verb = compute_fraction(1, folded.is_in(english.VERB_SUCCESSORS)) > _MIN_VERB_FRACTION
    is_predicate = compute_fraction(-1, folded.is_in(english.PREDICATE_PREDECESSORS)) > _MIN_VERB_FRACTION
    has_other_suffix = folded.str.contains(english.NON_NOUN_PATTERN) & ~folded.str.contains(english.NOUN_PATTERN)
    noun_score = compute_fraction(1, folded.is_in(english.NOUN_SUCCESSORS)) / _NOUN_FRACTION
    return forms.with_columns(
        is_content=is_content & ~is_verb, noun_score=noun_score.clip(0, 1) * ~(is_predicate | has_other_suffix)
    )


def _list_custom_stop_lemmas(fit: Fit) -> list[str]:
    """List the user's stop words. Unlike them, a generic word can be part of a label, as in "economic growth"."""
    corpus, removed = fit.corpus, fit.training_corpus.word_filter.removed
    stop_words = [corpus.vocabulary[word] for word in removed if not get_word_specificity(corpus).is_generic[word]]
    stop_words += corpus.pipeline.stop_words if corpus.pipeline else []
    return lemmatize_terms(fold_text(pl.Series(stop_words, dtype=pl.String)), corpus.pipeline).to_list()
