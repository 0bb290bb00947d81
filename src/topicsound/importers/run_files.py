"""Discovery of external runs' files, and detection of their formats."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.importers import mallet
from topicsound.importers.records import MATRIX_TOOL_NAME, ExternalRun
from topicsound.importers.tables import read_doc_topic_table, read_topic_word_table
from topicsound.readers.files import decode_text
from topicsound.readers.sources import iterate_sources

_DOC_TOPIC_NAME_PATTERN = r"doc\w*?[-_. ]?topics?(?![-_ ]?sd)|composition|theta"
_TOPIC_WORD_NAME_PATTERN = r"topic[-_. ]?(?:word|term)|word[-_. ]?topic|weights|phi"
_STATE_NAME_PATTERN = r"state"
_IGNORED_NAME_PREFIXES = (".", "~")  # hidden files, and spreadsheet applications' lock files
_BINARY_TABLE_SIGNATURES = (b"PAR1", b"PK\x03\x04", b"\xd0\xcf")  # Parquet, XLSX, XLS


class _RunPaths(NamedTuple):
    doc_topic: Path
    topic_word: Path | None


def read_external_runs(
    directories: Sequence[Path], doc_topic_paths: Sequence[Path], topic_word_paths: Sequence[Path]
) -> list[ExternalRun]:
    """Read one run from each directory, and then one from each pair of paths. `topic_word_paths` may be empty."""
    if topic_word_paths and len(topic_word_paths) != len(doc_topic_paths):
        message = Message(
            "The number of {param:topic_word} files is {topic_word_count}; expected 0 or {doc_topic_count}. "
            "Pass one for each {param:doc_topic} file, in the same order.",
            topic_word_count=len(topic_word_paths),
            doc_topic_count=len(doc_topic_paths),
        )
        raise InputError(message, parameter="topic_word")
    run_paths = [_find_run_paths(directory) for directory in directories]
    run_paths += map(_RunPaths._make, zip_longest(doc_topic_paths, topic_word_paths))
    if not run_paths:
        message = Message(
            "No run was specified. Pass one directory per run, or pass files with {param:doc_topic} and "
            "{param:topic_word}."
        )
        raise InputError(message)
    return [_read_run(paths) for paths in run_paths]


def _find_run_paths(directory: Path) -> _RunPaths:
    """Find a run's files by name. A state file is used only if there is no other topic-word file."""
    if not directory.is_dir():
        message = Message(
            "{directory} is not a directory. Pass individual files with {param:doc_topic} and {param:topic_word}.",
            directory=directory,
        )
        raise InputError(message)
    doc_topic_paths = _find_files(directory, _DOC_TOPIC_NAME_PATTERN)
    topic_word_paths = _find_files(directory, _TOPIC_WORD_NAME_PATTERN) or _find_files(directory, _STATE_NAME_PATTERN)
    # MALLET can write both word weights and word-topic counts for one run. Only the weights include beta.
    weights_paths = [path for path in topic_word_paths if "weights" in path.name]
    if len(weights_paths) == 1:
        topic_word_paths = weights_paths
    if len(doc_topic_paths) != 1 or len(topic_word_paths) > 1:
        message = Message(
            "{directory} has {doc_topic_count} files named like doc_topic and {topic_word_count} named like "
            "topic_word; expected 1 and at most 1. Pass the files with {param:doc_topic} and {param:topic_word}.",
            directory=directory,
            doc_topic_count=len(doc_topic_paths),
            topic_word_count=len(topic_word_paths),
        )
        raise InputError(message)
    return _RunPaths(doc_topic_paths[0], topic_word_paths[0] if topic_word_paths else None)


def _find_files(directory: Path, name_pattern: str) -> list[Path]:
    return sorted(
        path
        for path in directory.iterdir()
        if re.search(name_pattern, path.name.lower())
        and not path.name.startswith(_IGNORED_NAME_PREFIXES)
        and path.is_file()
    )


def _read_run(paths: _RunPaths) -> ExternalRun:
    text = _read_text(paths.doc_topic)
    if mallet.is_doc_topics_format(text):
        tool = mallet.TOOL_NAME
        ids, doc_topic = mallet.parse_doc_topics(text, paths.doc_topic)
    else:
        tool = MATRIX_TOOL_NAME
        ids, doc_topic = read_doc_topic_table(paths.doc_topic)
    source = str(paths.doc_topic)
    if paths.topic_word is None:
        return ExternalRun(source, tool, doc_topic, ids)

    n_topics = doc_topic.shape[1]
    topics = mallet.parse_topics(_read_text(paths.topic_word), paths.topic_word, n_topics)
    if topics is None:
        topics = read_topic_word_table(paths.topic_word, n_topics)
    # In MALLET's sparse layout, the last topics may be below the threshold in every document.
    is_sparse_layout = tool == mallet.TOOL_NAME and not doc_topic.all()
    if is_sparse_layout and len(topics.topic_word) > n_topics:
        doc_topic = np.pad(doc_topic, [(0, 0), (0, len(topics.topic_word) - n_topics)])
    run = ExternalRun(source, tool, doc_topic, ids, topics.topic_word, topics.vocabulary, topics.alpha)
    return run._replace(topic_word_source=str(paths.topic_word))


def _read_text(path: Path) -> str:
    """Decompress and decode a file. Return an empty string for a workbook or a Parquet file."""
    if path.is_dir():
        raise InputError(f"{path} is a directory; expected a file. Pass it as a run directory, or pass a file in it.")
    source = next(iterate_sources(path))
    if source.data.startswith(_BINARY_TABLE_SIGNATURES):
        return ""
    return decode_text(source.data, source.name, None)
