"""A corpus on disk."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from topicsound.corpus.corpus import Corpus, DuplicateRecords
from topicsound.corpus.ingestion_report import DroppedRecord, IngestionReport
from topicsound.corpus.texts import DocumentTexts
from topicsound.diagnostics import Message, deserialize_message, serialize_message
from topicsound.io.arrays import read_arrays, write_arrays
from topicsound.io.atomic import open_atomic_buffered, read_json, write_json
from topicsound.io.corruption import CORRUPTION_ERRORS, translate_read_errors
from topicsound.text.pipeline import Pipeline

REBUILD_CORPUS_HINT = Message("Read the same files into the study again with {command:prepare}; the runs are kept.")

# The key in corpus.json of each field that is not stored under its own name.
_STORED_KEYS: Mapping[type, Mapping[str, str]] = {
    IngestionReport: {},
    Pipeline: {"lemma_by_word": "lemma_of", "phrase_rules": "joins", "surface_forms": "spellings"},
}
_VERSION_2_PIPELINE_KEYS = (
    "version",
    "term_by_form",
    "function_word_acronyms",
    "compounds",
    "expression_rules",
    "label_rules",
    "long_forms",
    "default_long_forms",
)
_TEXTS_FILE = "texts.parquet"
_MESSAGE_FIELDS = ("notes", "advice")


class StoredMetadata(NamedTuple):
    """The metadata of a stored corpus, with the fields of `IngestionReport` that describe its columns."""

    documents: pl.DataFrame
    duplicates: DuplicateRecords
    renamed: Mapping[str, str]
    derived: Sequence[str]


def save_corpus(corpus: Corpus, directory: Path) -> None:
    """Write a corpus. corpus.json is written last, and marks it as complete."""
    tokens = corpus.tokens.astype(np.min_scalar_type(corpus.n_words))
    write_arrays(directory / "tokens.npz", {"tokens": tokens, "offsets": corpus.offsets})
    documents = pl.DataFrame({"id": corpus.ids, "title": corpus.titles}, {"id": pl.String, "title": pl.String})
    for name, table in (("documents", documents), ("metadata", corpus.metadata), ("copies", corpus.copies.metadata)):
        with open_atomic_buffered(directory / f"{name}.parquet") as file:
            table.write_parquet(file)
    texts = None
    with suppress(*CORRUPTION_ERRORS):  # a corrupt source file is reported when a model needs it
        texts = corpus.texts.load_table(corpus.ids)
    if texts is not None:
        with open_atomic_buffered(directory / _TEXTS_FILE) as file:
            texts.write_parquet(file, compression_level=1)
    description = {
        "account": _serialize_fields(corpus.account),
        # "account" has the messages as plain text; this optional key keeps their codes and templates.
        "messages": {name: list(map(serialize_message, getattr(corpus.account, name))) for name in _MESSAGE_FIELDS},
        "pipeline": None if corpus.pipeline is None else _serialize_pipeline(corpus.pipeline),
        "copies": {"ids": corpus.copies.ids, "rows": corpus.copies.rows},
        "vocabulary": corpus.vocabulary,
    }
    write_json(directory / "corpus.json", description)


def load_corpus(directory: Path) -> Corpus:
    with translate_read_errors(directory, REBUILD_CORPUS_HINT):
        description = read_json(directory / "corpus.json")
        arrays = read_arrays(directory / "tokens.npz")
        documents = _read_parquet(directory / "documents.parquet")
        report_fields = _deserialize_fields(IngestionReport, description["account"])
        report_fields["dropped"] = tuple(DroppedRecord(*values) for values in report_fields["dropped"])
        for name, messages in description.get("messages", {}).items():
            report_fields[name] = list(map(deserialize_message, messages))
        duplicates = description["copies"]
        return Corpus(
            tokens=arrays["tokens"],
            offsets=arrays["offsets"],
            vocabulary=description["vocabulary"],
            ids=documents["id"].to_list(),
            titles=documents["title"].to_list(),
            account=IngestionReport(**report_fields),
            metadata=_read_parquet(directory / "metadata.parquet"),
            pipeline=_deserialize_pipeline(description["pipeline"]),
            copies=DuplicateRecords(duplicates["ids"], duplicates["rows"], _read_parquet(directory / "copies.parquet")),
            texts=DocumentTexts(directory.resolve() / _TEXTS_FILE),
        )


def load_stored_pipeline(directory: Path) -> Pipeline | None:
    """Load a corpus's pipeline, or return None if it has none or its file is missing or corrupt."""
    with suppress(*CORRUPTION_ERRORS):
        return _deserialize_pipeline(read_json(directory / "corpus.json")["pipeline"])
    return None


def load_stored_metadata(directory: Path) -> StoredMetadata | None:
    """Load as much of the metadata as is intact, or return None if that of the documents is missing or corrupt."""
    stored = None
    with suppress(*CORRUPTION_ERRORS):
        stored = StoredMetadata(_read_parquet(directory / "metadata.parquet"), DuplicateRecords(), {}, ())
        description = read_json(directory / "corpus.json")
        stored = stored._replace(renamed=description["account"]["renamed"], derived=description["account"]["derived"])
        duplicates = DuplicateRecords(**description["copies"], metadata=_read_parquet(directory / "copies.parquet"))
        if duplicates.metadata.height == len(duplicates.ids):  # an interrupted save may have replaced only one file
            stored = stored._replace(duplicates=duplicates)
    return stored


def _serialize_pipeline(pipeline: Pipeline) -> dict[str, Any]:
    """Omit the fields that version 1 lacks from a pipeline of that version, so that its study stays in format 1."""
    contents = _serialize_fields(pipeline)
    if pipeline.version == 1:
        return {key: value for key, value in contents.items() if key not in _VERSION_2_PIPELINE_KEYS}
    return contents


def _deserialize_pipeline(contents: Mapping[str, Any] | None) -> Pipeline | None:
    return None if contents is None else Pipeline(**_deserialize_fields(Pipeline, {"version": 1, **contents}))


def _serialize_fields(record: IngestionReport | Pipeline) -> dict[str, Any]:
    stored_keys = _STORED_KEYS[type(record)]
    return {stored_keys.get(field.name, field.name): getattr(record, field.name) for field in fields(record)}


def _deserialize_fields(record_class: type, contents: Mapping[str, Any]) -> dict[str, Any]:
    field_names = {key: name for name, key in _STORED_KEYS[record_class].items()}
    return {field_names.get(key, key): value for key, value in contents.items()}


def _read_parquet(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path, glob=False, hive_partitioning=False)
