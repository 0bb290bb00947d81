"""Views of a corpus without some of its records and words. The vocabulary is never changed."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from topicsound.corpus import ingestion_report
from topicsound.corpus.corpus import Corpus, DuplicateRecords
from topicsound.corpus.frames import select_rows
from topicsound.corpus.ingestion_report import DroppedRecord
from topicsound.corpus.word_filter import WordFilter
from topicsound.text.pipeline import lemmatize_word


@dataclass(frozen=True, eq=False)
class CorpusFilter:
    """The difference between a prepared corpus and the corpus that is modelled."""

    words: WordFilter = field(default_factory=WordFilter)
    excluded_ids: tuple[str, ...] = ()


def apply_filter(corpus: Corpus, corpus_filter: CorpusFilter) -> Corpus:
    """Drop the excluded records, the removed words, and the documents that consist only of those words."""
    filtered = _exclude_records(corpus, set(corpus_filter.excluded_ids)) if corpus_filter.excluded_ids else corpus
    if removed := corpus_filter.words.removed:
        had_tokens = filtered.lengths > 0
        filtered = filtered.filter_tokens(~np.isin(filtered.tokens, removed))
        filtered = _drop_documents(filtered, had_tokens & (filtered.lengths == 0), ingestion_report.ONLY_STOP_WORDS)
    return replace(filtered, word_filter=corpus_filter.words)


def _exclude_records(corpus: Corpus, ids: Collection[str]) -> Corpus:
    """A document takes the records that repeat its text with it. Such a record can also be excluded alone."""
    copies = corpus.copies
    is_kept = np.array([record_id not in ids for record_id in copies.ids], bool)
    excluded_copy_ids = {record_id for record_id in copies.ids if record_id in ids}
    dropped = corpus.account.dropped
    represented_ids = {record.duplicate_of for record in dropped if record.id in ids} - {
        record.duplicate_of for record in dropped if record.id in excluded_copy_ids
    }
    indices = np.flatnonzero(is_kept)
    corpus = replace(
        corpus,
        copies=DuplicateRecords(
            [copies.ids[index] for index in indices.tolist()],
            [copies.rows[index] for index in indices.tolist()],
            select_rows(copies.metadata, indices),
        ),
        account=replace(
            corpus.account,
            dropped=tuple(
                DroppedRecord(record.id, ingestion_report.EXCLUDED) if record.id in excluded_copy_ids else record
                for record in dropped
            ),
        ),
    )
    is_excluded = np.array([record_id in ids or record_id in represented_ids for record_id in corpus.ids], bool)
    return _drop_documents(corpus, is_excluded, ingestion_report.EXCLUDED)


def _drop_documents(corpus: Corpus, mask: NDArray[np.bool_], reason: str) -> Corpus:
    if not mask.any():
        return corpus
    selected = corpus.select(~mask)
    dropped = (*corpus.account.dropped, *(DroppedRecord(corpus.ids[index], reason) for index in np.flatnonzero(mask)))
    return replace(selected, account=replace(selected.account, dropped=dropped, notes=corpus.account.notes))


def find_words(corpus: Corpus, entries: Sequence[str], *, include_phrases: bool) -> dict[str, list[int]]:
    """Find the vocabulary's indices of each entry, in any inflection and letter case.

    With `include_phrases`, a phrase or a compound also matches every entry that it contains.
    """
    pipeline = corpus.pipeline

    def split_lemmas(term: str) -> tuple[str, ...]:
        parts = re.findall(r"[^\s_-]+", term.casefold())
        return tuple(lemmatize_word(pipeline, part) if pipeline else part for part in parts)

    indices_by_key: dict[tuple[str, ...], list[int]] = {}
    for index, term in enumerate(corpus.vocabulary if entries else ()):
        lemmas = split_lemmas(term)
        for key in set(_iterate_ngrams(lemmas)) if include_phrases else [lemmas]:
            indices_by_key.setdefault(key, []).append(index)

    # The pipeline replaces an acronym by its long form, and a synonym by its preferred term.
    converted = pipeline.apply([*entries, *map(str.upper, entries)]) if pipeline and entries else []
    indices_by_entry = {}
    for entry_index, entry in enumerate(entries):
        terms = [entry, *(terms[0] for terms in converted[entry_index :: len(entries)] if len(terms) == 1)]
        keys = map(split_lemmas, terms if len(split_lemmas(entry)) == 1 else [entry])
        indices_by_entry[entry] = sorted({index for key in keys for index in indices_by_key.get(key, ())})
    return indices_by_entry


def _iterate_ngrams(parts: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for start in range(len(parts)):
        for end in range(start + 1, len(parts) + 1):
            yield parts[start:end]
