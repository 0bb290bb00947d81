"""The entry points that read files and data frames into records or a corpus."""

import dataclasses
from collections.abc import Sequence
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from topicsound.command_syntax import get_flag_values
from topicsound.corpus.building import build_corpus
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.frames import find_column, normalize_column_name
from topicsound.corpus.records import Records
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.option_fields import document_options
from topicsound.options import ReadOptions, SourceOptions
from topicsound.readers.concatenation import align_renamed_fields, concatenate_records
from topicsound.readers.extracted_fields import merge_organization_variants
from topicsound.readers.extraction import extract_records
from topicsound.readers.funders import aggregate_funders_across_tables
from topicsound.readers.input_names import compute_input_names
from topicsound.readers.inputs import load_tables
from topicsound.readers.layouts import BODY_COLUMNS, ID_COLUMNS, TITLE_COLUMNS, get_layout_columns
from topicsound.readers.python_objects import list_inputs
from topicsound.readers.side_tables import TablePartition, join_side_tables, partition_tables
from topicsound.readers.standardization import standardize_table
from topicsound.readers.table import PrimaryTable
from topicsound.readers.word_lists import parse_synonyms, read_word_list
from topicsound.text.languages import parse_language_codes
from topicsound.validation import to_tuple

IN_MEMORY_FILE_NAME = "FILE"
_MAX_LISTED_FILES = 5


@document_options(ReadOptions)
def read(source: Any, **options: Any) -> Corpus:
    """Read records, and convert their texts to a corpus.

    Parameters
    ----------
    source
        The path of a database export, a table, an archive or a directory; a pandas or Polars frame; a dict of
        columns, or any result of pandas's ``to_dict``; or an iterable of these.
    join
        Side tables to join to the records by id, in any form that `source` takes. A table in `source` that has no
        text is a side table too.
    stop_words
        Additional stop words, or the `pathlib.Path` of a file that lists them.
    synonyms
        A dict from each variant to its preferred term, or the `pathlib.Path` of a file with a preferred term and its
        variants on each line.

    Returns
    -------
    Corpus
        ``corpus.account.dropped`` lists the records that are not in the corpus, with the reasons.

    Raises
    ------
    InputError
        If an option is invalid, a file is unreadable or malformed, or the text column is missing or ambiguous.
    """
    read_options = ReadOptions(**options)
    # The codes are parsed first, so that an invalid one raises before any file is read.
    languages = None if read_options.language is None else parse_language_codes(read_options.language)
    loaded_options, word_list_notes = _load_word_lists(read_options)
    # An iterator can be consumed only once.
    inputs = list_inputs(source, "source")
    read_options = dataclasses.replace(read_options, join=_list_side_inputs(read_options))
    records = read_records(inputs, read_options)
    records = records._replace(notes=[*records.notes, *word_list_notes])
    return build_corpus(records, loaded_options, _describe_origin(inputs, read_options, languages))


def read_records(
    source: Any, options: SourceOptions, *, fallback_text: Sequence[str] = (), fallback_id: str | None = None
) -> Records:
    """Read the records of `source`, without tokenizing their texts.

    `fallback_text` and `fallback_id` are the columns from which a study's records were read. Each replaces an unset
    option if every primary table has its columns.
    """
    text_columns = options.text or fallback_text
    id_column = options.id or fallback_id
    expected_names = _get_expected_names(text_columns, id_column)
    source_inputs = list_inputs(source, "source")
    if not source_inputs:
        message = Message("{param:source} is empty. Pass at least one file or data frame.")
        raise InputError(message, parameter="source")
    inputs = load_tables(source_inputs, expected_names, options.encoding)
    if not inputs.tables:
        raise InputError(f"No file has a supported format; the first is {inputs.skipped_files[0]}. Save them as text.")
    side_inputs = load_tables(_list_side_inputs(options), expected_names, options.encoding)

    partition = partition_tables(inputs.tables, side_inputs.tables, text_columns)
    if fallback_text and not options.text and not _has_columns(partition, fallback_text):
        text_columns = ()
        partition = partition_tables(inputs.tables, side_inputs.tables, text_columns)
    if fallback_id and not options.id and not _has_columns(partition, [fallback_id]):
        id_column = None

    primary_tables, join_notes = join_side_tables(partition, id_column)
    primary_tables = aggregate_funders_across_tables(primary_tables)
    batches = [
        extract_records(primary, text_columns, id_column, row_qualifier)
        for primary, row_qualifier in zip(primary_tables, _list_row_qualifiers(primary_tables), strict=True)
    ]
    records = concatenate_records(align_renamed_fields(batches, primary_tables))
    records = merge_organization_variants(records, primary_tables)
    skipped_file_notes = _diagnose_skipped_files([*inputs.skipped_files, *side_inputs.skipped_files])
    return records._replace(notes=[*records.notes, *inputs.notes, *side_inputs.notes, *join_notes, *skipped_file_notes])


def read_new_records(corpus: Corpus, source: Any, options: SourceOptions) -> Records:
    """Read records. Unset columns default to those that `corpus` was read with, if the new tables have them."""
    origin = corpus.account.origin
    return read_records(source, options, fallback_text=to_tuple(origin.get("text")) or (), fallback_id=origin.get("id"))


def _list_side_inputs(options: SourceOptions) -> list[Any]:
    return [] if options.join is None else list_inputs(options.join, "join")


def _list_row_qualifiers(primary_tables: Sequence[PrimaryTable]) -> Sequence[str | None]:
    """Return the prefix of each table's row numbers: its file name, with its directories if two names are equal."""
    if len(primary_tables) == 1:
        return [None]
    paths = [primary.table.name for primary in primary_tables]
    file_names = [PurePosixPath(path).name for path in paths]
    return file_names if len(set(file_names)) == len(set(paths)) else paths


class _LoadedOptions(NamedTuple):
    options: ReadOptions
    notes: list[Diagnostic]


def _load_word_lists(options: ReadOptions) -> _LoadedOptions:
    """Replace the paths in `stop_words` and `synonyms` with the contents of their files."""
    notes = []
    if isinstance(options.stop_words, PathLike):
        file = read_word_list(options.stop_words)
        options = dataclasses.replace(options, stop_words=tuple(file.lines.values()))
        notes += file.notes
    if isinstance(options.synonyms, PathLike):
        file = read_word_list(options.synonyms)
        options = dataclasses.replace(options, synonyms=parse_synonyms(file))
        notes += file.notes
    return _LoadedOptions(options, notes)


def _describe_origin(inputs: list[Any], options: ReadOptions, languages: Sequence[str] | None) -> dict[str, Any]:
    """Return the inputs and the non-default options by flag name, from which the report builds its commands."""
    inputs_by_parameter = {"source": inputs, "join": options.join}
    for parameter, word_list in (("stop_words", options.stop_words), ("synonyms", options.synonyms)):
        if word_list:
            inputs_by_parameter[parameter] = [Path(word_list) if isinstance(word_list, PathLike) else word_list]
    names = compute_input_names(
        item for items in inputs_by_parameter.values() for item in items if isinstance(item, Path)
    )
    origin: dict[str, Any] = {"source": None, **get_flag_values(options)}
    for parameter, items in inputs_by_parameter.items():
        origin[parameter] = list(
            dict.fromkeys(names[item] if isinstance(item, Path) else IN_MEMORY_FILE_NAME for item in items)
        )
    if languages is not None:
        origin["language"] = ",".join(languages) or "none"
    return {name: value for name, value in origin.items() if value}


def _get_expected_names(text_columns: Sequence[str], id_column: str | None) -> set[str]:
    """Return the normalized column names that identify a header row."""
    layout_columns = get_layout_columns("id", "title", "abstract")
    names = [*text_columns, id_column or "id", *BODY_COLUMNS, *TITLE_COLUMNS, *ID_COLUMNS, *layout_columns]
    return set(map(normalize_column_name, names))


def _has_columns(partition: TablePartition, names: Sequence[str]) -> bool:
    """Return whether every primary table has all `names`, as a column, as a standard field or in a side table."""
    side_tables = [*partition.explicit_side_tables, *partition.detected_side_tables]
    side_columns = [name for table in side_tables for name in table.frame.columns]
    for primary in partition.primary_tables:
        standardized = standardize_table(*primary)
        columns = [*standardized.frame.columns, *standardized.renamed_columns, *side_columns]
        if not all(find_column(columns, [name]) for name in names):
            return False
    return True


def _diagnose_skipped_files(file_names: Sequence[str]) -> list[Diagnostic]:
    if not file_names:
        return []
    template = "Files that are not exports were skipped ({file_count:,}): {files}."
    listing = ", ".join(file_names[:_MAX_LISTED_FILES])
    return [Diagnostic("files_skipped", template, file_count=len(file_names), files=listing)]
