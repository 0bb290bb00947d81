"""Validation of the path to which a command writes one table."""

from pathlib import Path

from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.io.tables import TABLE_FORMATS
from topicsound.storage.state import DROPPED_RECORDS_FILE, TOPIC_NAMES_FILE

_STUDY_TABLE_FILES = (TOPIC_NAMES_FILE, DROPPED_RECORDS_FILE)


def check_table_path(path: Path, study_directory: Path | None) -> None:
    """Raise unless `path`, the parameter ``output``, has the suffix of a table and is not a file of the study."""
    if path.suffix.lower().removeprefix(".") not in TABLE_FORMATS:
        message = Message("{param:output} is {path}; expected a file that ends in .csv, .parquet or .xlsx.", path=path)
        raise InputError(message, parameter="output")
    if study_directory and path.resolve() in (study_directory.resolve() / name for name in _STUDY_TABLE_FILES):
        message = Message("{param:output} is {path}, which is a file of the study. Specify another name.", path=path)
        raise InputError(message, parameter="output")
