"""The candidate phrases: the noun phrases that occur in several documents."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from topicsound._internal.task_pool import map_tasks
from topicsound.analysis.labels.english import ACTION_NOUN_PATTERN, IMPLEMENTATION_NOUNS
from topicsound.analysis.labels.words import PassageWords

MIN_DOCUMENTS = 3
"""The number of documents in which a phrase must occur, so that no label quotes one record."""

_MAX_WORDS = 4
_MAX_CHARS = 40
_SOURCE_WEIGHTS = np.array([1.0, 1.5, 0.5])  # indexed by TITLE, KEYWORD and TEXT
_MODIFIED_WEIGHT = 0.1  # of an occurrence after another content word, as "tax" in "income tax"


@dataclass(frozen=True, eq=False)
class Phrases:
    """The phrases of a sample of documents. Phrases with the same lemmas are one phrase.

    Attributes
    ----------
    lemmas
        The lemmas of each phrase, separated by spaces.
    phrase_doc
        Shape (phrases, documents): the weight of the phrase's most prominent occurrence in the document.
    occurrences
        The ``phrase``, ``start`` position, ``length`` in words, ``doc`` and ``weight`` of each occurrence,
        sorted by ``phrase``.
    """

    lemmas: pl.Series
    phrase_doc: sparse.csr_array
    occurrences: pl.DataFrame

    def get_occurrences(self, phrase: int) -> pl.DataFrame:
        start, end = (self.occurrences["phrase"].search_sorted(phrase, side) for side in ("left", "right"))
        return self.occurrences[start:end]


def extract_phrases(passages: pl.DataFrame, words: PassageWords, document_count: int) -> Phrases:
    passage_by_position = np.repeat(np.arange(passages.height), np.diff(words.offsets))

    def find_occurrences(length: int) -> pl.DataFrame:
        spans = _find_spans(words, length).filter(pl.col("lemmas").str.len_chars() <= _MAX_CHARS)
        passage_indices = passage_by_position[spans["start"].to_numpy()]
        return spans.with_columns(
            doc=passages["doc"].gather(passage_indices),
            weight=spans["weight"].to_numpy() * _SOURCE_WEIGHTS[passages["source"].to_numpy()[passage_indices]],
            key=pl.col("lemmas").hash(),  # integers are grouped and joined much faster than strings
        )

    occurrences = pl.concat(map_tasks(find_occurrences, range(1, _MAX_WORDS + 1)))
    document_counts = occurrences.select("key", "doc").unique().group_by("key").len()
    candidates = occurrences.select("key", "lemmas").join(
        document_counts.filter(pl.col("len") >= MIN_DOCUMENTS), "key", "semi"
    )
    candidates = candidates.unique("key").sort("lemmas").with_columns(phrase=pl.int_range(pl.len(), dtype=pl.Int32))
    lemmas = candidates["lemmas"]
    occurrences = occurrences.drop("lemmas").join(candidates.drop("lemmas"), "key").drop("key")
    occurrences = occurrences.sort("phrase", "start", "length")
    phrases, documents, weights = occurrences.group_by("phrase", "doc").agg(pl.max("weight")).iter_columns()
    phrase_doc = sparse.csr_array((weights, (phrases, documents)), shape=(len(lemmas), document_count))
    return Phrases(lemmas, phrase_doc, occurrences)


def _find_spans(words: PassageWords, length: int) -> pl.DataFrame:
    """Find the spans of `length` words that end a run of content words with a noun."""
    codes, forms = words.codes, words.forms
    is_content = forms["is_content"].to_numpy()[codes]
    is_link = forms["is_link"].to_numpy()[codes]
    is_inner = is_content | is_link
    noun_scores = forms["noun_score"].to_numpy()
    is_action = forms["folded"].str.contains(ACTION_NOUN_PATTERN).to_numpy()[codes]
    is_implementation = forms["folded"].is_in(IMPLEMENTATION_NOUNS).to_numpy()[codes]
    ends = np.flatnonzero(is_content[:-1] & (~is_content[1:] | is_action[:-1] & is_implementation[1:]))
    starts = ends[(ends >= length - 1) & (noun_scores[codes[ends]] > 0)] - length + 1
    starts = starts[is_content[starts]]
    for offset in range(1, length - 1):
        starts = starts[is_inner[starts + offset]]
    lemmas = pl.concat_str([pl.lit(forms["lemmas"].gather(codes[starts + n])) for n in range(length)], separator=" ")
    weights = np.where(is_content[starts - 1], _MODIFIED_WEIGHT, 1) * noun_scores[codes[starts + length - 1]] ** 2
    weights *= np.where(is_link[starts + length], _MODIFIED_WEIGHT, 1)
    return pl.DataFrame({"start": starts, "length": np.full(len(starts), length), "weight": weights}).with_columns(
        lemmas=lemmas
    )
