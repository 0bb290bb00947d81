"""Validation of `TextOptions`, and construction of the unfitted pipeline that they describe.

The files of stop words and synonyms must already be read: `stop_words` is a tuple, and `synonyms` a dict or None.
"""

from collections.abc import Mapping, Sequence
from typing import cast

from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.options import TextOptions
from topicsound.text.languages import parse_language_codes
from topicsound.text.pipeline import Pipeline
from topicsound.text.words import tokenize_entries

# The defaults of Vázquez et al. (2022), which are relaxed for small corpora.
_DEFAULT_MIN_DOCS = 10
_DEFAULT_MAX_DOCUMENT_FRACTION = 0.6
_DOCUMENTS_PER_MIN_DOC = 200
_MIN_DOCUMENTS_TO_PRUNE = 20
# The pruning levels of Koltcov et al. (2024): level 1 sets the first threshold, and level 2 both.
_PRUNING_MIN_LETTERS = 4
_PRUNING_MIN_COUNT = 5


def validate_text_options(options: TextOptions) -> None:
    """Raise an `InputError` if a language code is invalid, or if a preferred term has no letter or digit."""
    if options.language is not None:
        parse_language_codes(options.language)
    preferred_terms = list(_get_synonyms(options).values())
    for term, words in zip(preferred_terms, tokenize_entries(preferred_terms), strict=True):
        if not words:
            message = Message(
                "{param:synonyms} has the preferred term {term!r}, which has no letters or digits. "
                "To remove words, use {param:stop_words}.",
                term=term,
            )
            raise InputError(message, parameter="synonyms")


def create_pipeline(
    options: TextOptions,
    *,
    n_documents: int,
    columns: Sequence[str],
    languages: Sequence[str],
    segmenter: str | None,
    boilerplate: Sequence[str],
) -> Pipeline:
    """Create an unfitted pipeline, with default pruning thresholds for a corpus of `n_documents` documents."""
    if options.pruning or n_documents < _MIN_DOCUMENTS_TO_PRUNE:
        default_min_docs = 1
        default_max_fraction = 1.0
    else:
        default_min_docs = min(_DEFAULT_MIN_DOCS, max(2, n_documents // _DOCUMENTS_PER_MIN_DOC))
        default_max_fraction = _DEFAULT_MAX_DOCUMENT_FRACTION
    return Pipeline(
        columns=list(columns),
        languages=list(languages),
        lemmas=options.lemmas,
        phrases=options.phrases,
        stop_words=normalize_stop_words(cast(Sequence[str], options.stop_words), segmenter),
        synonyms=_get_synonyms(options),
        min_docs=options.min_docs or default_min_docs,
        max_share=options.max_share or default_max_fraction,
        min_letters=_PRUNING_MIN_LETTERS if options.pruning else 1,
        min_count=_PRUNING_MIN_COUNT if options.pruning == 2 else 1,
        segmenter=segmenter,
        boilerplate=boilerplate,
    )


def _get_synonyms(options: TextOptions) -> dict[str, str]:
    return dict(cast(Mapping[str, str], options.synonyms or {}))


def normalize_stop_words(lines: Sequence[str], segmenter: str | None) -> list[str]:
    """Split lines into sorted, case-folded stop words. An entry that contains an underscore is one phrase."""
    entries = [entry for line in lines for entry in line.replace(",", " ").replace(";", " ").split()]
    stop_words = set()
    for entry, words in zip(entries, tokenize_entries(entries, segmenter), strict=True):
        if "_" in entry:
            stop_words.add("_".join(words))
        else:
            stop_words.update(words)
    return sorted(stop_words)
