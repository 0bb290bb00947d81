"""The files of split-half validations: the runs on each half of the documents, and the results."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.filters import CorpusFilter
from topicsound.io.atomic import read_json, write_json
from topicsound.io.corruption import CORRUPTION_ERRORS
from topicsound.storage.marker import write_marker
from topicsound.storage.records import compute_digest
from topicsound.storage.store import Store

_DIRECTORY_NAME = "validation"


def open_half_store(study_path: Path, half: Corpus) -> Store:
    """Open the store of the runs on `half`, which the study's own store never lists. The corpus is not saved in it."""
    path = study_path / _DIRECTORY_NAME / f"half-{compute_digest(half.fingerprint)}"
    write_marker(path, half.fingerprint, has_current_pipeline=False)
    store = Store(path)
    store.prepared_corpus = half
    store.corpus_filter = CorpusFilter(half.word_filter)
    return store


def load_validation_entry[Result](study_path: Path, key: list[Any], parse: Callable[[Any], Result]) -> Result | None:
    """Load and parse the JSON value that was saved under `key`, or return None if it is missing or corrupt."""
    with suppress(*CORRUPTION_ERRORS, TypeError):
        return parse(read_json(_get_entry_path(study_path, key)))
    return None


def save_validation_entry(study_path: Path, key: list[Any], entry: Any) -> None:
    write_json(_get_entry_path(study_path, key), entry)


def _get_entry_path(study_path: Path, key: list[Any]) -> Path:
    return study_path / _DIRECTORY_NAME / f"{compute_digest(key)}.json"
