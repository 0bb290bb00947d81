"""The conversion of a user's word lists and lists of ids to a filter of a corpus."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from topicsound.corpus.corpus import Corpus, validate_corpus
from topicsound.corpus.filters import CorpusFilter, apply_filter, find_words
from topicsound.corpus.frames import find_column
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.option_fields import document_options
from topicsound.options import FilterOptions
from topicsound.readers.edited_tables import read_edited_table
from topicsound.readers.word_lists import read_word_list
from topicsound.text.configuration import normalize_stop_words

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
_MAX_LISTED_ENTRIES = 5
_MAX_QUOTED_LENGTH = 60


@document_options(FilterOptions)
def filter_corpus(corpus: Corpus, **options: Any) -> Corpus:
    """Derive a corpus without some records and words, or one whose generic words are modelled.

    Parameters
    ----------
    corpus
        The documents.
    stop_words
        Words to remove, with the phrases that contain them, or the `pathlib.Path` of a file that lists them.
    exclude
        The ids of the records to drop, or the `pathlib.Path` of a file that lists them.

    Returns
    -------
    Corpus
        It has the same vocabulary. ``account.dropped`` lists the documents that it lacks.

    Raises
    ------
    InputError
        If a file cannot be read, a word to keep is not in the vocabulary, or none of the ids is in the corpus.
    """
    corpus = validate_corpus(corpus)
    words = corpus.word_filter
    updated = update_filter(corpus, CorpusFilter(words), FilterOptions(**options))
    removed = tuple(sorted({*words.removed, *updated.words.removed}))  # removed tokens cannot be restored
    return apply_filter(corpus, replace(updated, words=replace(updated.words, removed=removed)))


def update_filter(corpus: Corpus, current: CorpusFilter, options: FilterOptions) -> CorpusFilter:
    """Replace the parts of the filter of the prepared `corpus` for which `options` has a value."""
    words, excluded_ids = current.words, current.excluded_ids
    if options.generic_words is not None:
        words = replace(words, keeps_generic_words=options.generic_words == "keep")
    if options.keep_words is not None:
        words = replace(words, kept=_find_kept_words(corpus, options.keep_words))
    if options.stop_words is not None:
        words = replace(words, removed=_find_stop_words(corpus, options.stop_words))
    if options.exclude is not None:
        excluded_ids = find_excluded_ids(corpus, options.exclude)
    if (words.removed, excluded_ids) != (current.words.removed, current.excluded_ids):
        words = replace(words, specificity=None)
    return CorpusFilter(words, excluded_ids)


def read_stop_words(source: PathLike[str] | Sequence[str], segmenter: str | None) -> list[str]:
    """Read stop words in the form in which a pipeline holds them."""
    lines = list(read_word_list(source).lines.values()) if isinstance(source, PathLike) else source
    return normalize_stop_words(lines, segmenter)


def _find_kept_words(corpus: Corpus, entries: Sequence[str]) -> tuple[int, ...]:
    indices_by_entry = find_words(corpus, entries, include_phrases=False)
    if unknown := [entry for entry, indices in indices_by_entry.items() if not indices]:
        message = Message(
            "{param:keep_words} has words that are not in the vocabulary: {examples}. Correct or omit them.",
            examples=_format_examples(unknown),
        )
        raise InputError(message, parameter="keep_words")
    return tuple(sorted(set().union(*indices_by_entry.values())))


def _find_stop_words(corpus: Corpus, source: PathLike[str] | Sequence[str]) -> tuple[int, ...]:
    pipeline = corpus.pipeline
    entries = read_stop_words(source, pipeline.segmenter if pipeline else None)
    entries = [entry for entry in entries if not pipeline or entry not in pipeline.stop_words]
    indices_by_entry = find_words(corpus, entries, include_phrases=True)
    if unused := [entry for entry, indices in indices_by_entry.items() if not indices]:
        template = "Of the words in {param:stop_words}, {count:,} are not in the vocabulary: {examples}."
        diagnostic = Diagnostic("unused_stop_words", template, count=len(unused), examples=_format_examples(unused))
        warnings.warn(diagnostic, stacklevel=2)
    return tuple(sorted(set().union(*indices_by_entry.values())))


def find_excluded_ids(corpus: Corpus, source: PathLike[str] | Sequence[str]) -> tuple[str, ...]:
    """Match ids exactly, or else as a spreadsheet may have saved them."""
    record_ids = [*corpus.ids, *(record.id for record in corpus.account.dropped)]
    ids_by_key: dict[str, list[str]] = {}
    for record_id in record_ids:
        ids_by_key.setdefault(_normalize_id(record_id), []).append(record_id)
    entries = _read_ids(Path(source)) if isinstance(source, PathLike) else source
    excluded_ids, unknown = set(), []
    for entry in entries:
        candidates = ids_by_key.get(_normalize_id(entry), [])
        if entry in candidates or len(candidates) == 1:
            excluded_ids.add(entry if entry in candidates else candidates[0])
        elif entry.casefold() != "id":
            unknown.append(entry)
    examples = _format_examples(unknown)
    if unknown and not excluded_ids:
        template = "No id in {param:exclude} is in the corpus: {examples}. List ids as they are exported, as in {id!r}."
        raise InputError(Message(template, id=record_ids[0], examples=examples), parameter="exclude")
    if unknown:
        template = "Of the ids in {param:exclude}, {count:,} are not in the corpus: {examples}."
        warnings.warn(Diagnostic("unknown_excluded_ids", template, count=len(unknown), examples=examples), stacklevel=2)
    return tuple(sorted(excluded_ids))


def _normalize_id(record_id: str) -> str:
    key = record_id.strip().strip('"').strip().casefold()
    return key.removesuffix(".0").lstrip("0") if key.removesuffix(".0").isdecimal() else key


def _read_ids(path: Path) -> list[str]:
    """Read one id per line, or the column "id" of a table. A table of one column requires no header."""
    if path.suffix.lower() not in _TABLE_SUFFIXES[2:]:
        lines = [line.strip() for line in read_word_list(path).lines.values()]
        if path.suffix.lower() not in _TABLE_SUFFIXES or not any(set(line) & set(",;\t") for line in lines):
            return lines
    table = read_edited_table(path, ["id"])
    if (column := find_column(table.columns, ["id"])) is None and table.width > 1:
        message = f"{path} has no column called id. Rename the column of ids, or list one id on each line."
        raise InputError(message, parameter="exclude")
    cells = table[column or table.columns[0]].cast(pl.String).drop_nulls().to_list()
    return [cell for cell in (cells if column else [*table.columns, *cells]) if cell.strip()]


def _format_examples(entries: Sequence[str]) -> str:
    return ", ".join(entry[:_MAX_QUOTED_LENGTH] for entry in entries[:_MAX_LISTED_ENTRIES])
