"""The diagnostics that preprocessing and deduplication add to the ingestion report."""

from collections.abc import Iterator, Sequence

from topicsound.corpus.frames import format_column_list
from topicsound.diagnostics import Diagnostic
from topicsound.options import TextOptions
from topicsound.text.languages import get_stop_words
from topicsound.text.pipeline import Pipeline, find_unused_stop_words
from topicsound.text.words import WordSequences

# A long run of characters in a script that is written without spaces, and for which there is no segmenter.
_UNSEGMENTED_TEXT_PATTERN = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{15}"
_MAX_UNSEGMENTED_TOKEN_FRACTION = 0.1
_MAX_LISTED_VALUES = 8


def diagnose_language(
    pipeline: Pipeline, options: TextOptions, words: WordSequences, foreign_count: int
) -> Iterator[Diagnostic]:
    """Report missing language resources, the `foreign_count` documents in other languages, and unsegmented text."""
    if not pipeline.languages and options.language is None and len(words.codes):
        yield Diagnostic(
            "language_not_detected",
            "The language was not detected, so no lemmas or stop words were applied. Set it with {param:language}.",
        )
    if unsupported_languages := [language for language in pipeline.languages if not get_stop_words(language)]:
        yield Diagnostic(
            "no_stop_word_list",
            "There are no stop words for language {language!r}. Provide a list with {param:stop_words}.",
            language=unsupported_languages[0],
        )
    if pipeline.languages and options.lemmas and not pipeline.lemmas and not pipeline.segmenter:
        yield Diagnostic(
            "no_lemma_dictionary",
            "There are no lemmas for language {language!r}, so each inflection is a separate term.",
            severity="info",
            language=pipeline.language,
        )
    if foreign_count:
        yield Diagnostic(
            "foreign_documents_dropped",
            "Documents that are not in language {language!r} were dropped ({count:,}), because they would form a "
            "separate topic. To keep them, list all their languages in {param:language}.",
            language=pipeline.language,
            count=foreign_count,
        )
    if words.count_matches(_UNSEGMENTED_TEXT_PATTERN).sum() > _MAX_UNSEGMENTED_TOKEN_FRACTION * len(words.codes):
        yield Diagnostic(
            "unsegmented_text",
            "The text has no spaces between words, so each clause is one token. Segment the text and read it again.",
        )


def diagnose_removed_text(pipeline: Pipeline, words: WordSequences) -> Iterator[Diagnostic]:
    """Report the user's stop words that matched nothing, and the repeated lines that were removed."""
    if unused_stop_words := find_unused_stop_words(pipeline, words):
        yield Diagnostic(
            "unused_stop_words",
            "Of the words in {param:stop_words}, {count:,} are in no text: {examples}.",
            count=len(unused_stop_words),
            examples=", ".join(word[:40] for word in unused_stop_words[:_MAX_LISTED_VALUES]),
        )
    if pipeline.boilerplate:
        yield Diagnostic(
            "repeated_lines_removed",
            "Lines that occur in many texts were removed ({count:,}), such as {example!r}.",
            severity="info",
            count=len(pipeline.boilerplate),
            example=pipeline.boilerplate[0][:60],
        )


def diagnose_duplicates(
    conflicting_columns: Sequence[str], duplicate_text_count: int, renamed_ids: Sequence[str]
) -> Iterator[Diagnostic]:
    """Report conflicting values of merged records, records that repeat a text, and documents that repeated an id."""
    if conflicting_columns:
        yield Diagnostic(
            "conflicting_duplicates",
            "Duplicates within one file differ in {columns}, and only one of the values is kept. "
            "If a work has several values, list them in one cell, separated by semicolons.",
            columns=format_column_list(conflicting_columns[:_MAX_LISTED_VALUES]),
        )
    if duplicate_text_count:
        yield Diagnostic(
            "duplicate_texts",
            "Records with the same text as a document ({count:,}) are excluded from training, "
            "and receive that document's topic proportions.",
            severity="info",
            count=duplicate_text_count,
        )
    if renamed_ids:
        yield Diagnostic(
            "duplicate_ids_renamed",
            "Documents with the same id as another were renamed ({count:,}), as in {example!r}.",
            count=len(renamed_ids),
            example=renamed_ids[0],
        )
