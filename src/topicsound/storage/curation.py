"""curation.toml: the edits of a study's model, which users may also write by hand or download from the report."""

import tomllib
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

lazy import tomlkit

from topicsound.errors import InputError
from topicsound.io.atomic import open_atomic, write_text
from topicsound.readers.decoding import convert_to_utf8
from topicsound.storage.edits import Edit, parse_edit, serialize_edit
from topicsound.storage.state import CURATION_FILE

MAX_EDIT_COUNT = 10_000
_MAX_FILE_BYTES = 50 * 2**20
_HEADER = "# The edits apply in order. To undo one, delete it. The numbers are those of this run's topics.\n"


class Curation(NamedTuple):
    run_name: str | None = None
    """The model whose topic numbers the edits use."""
    edits: Sequence[Edit] = ()


def format_curation(curation: Curation) -> str:
    """Format the text of a file. More ``[[edit]]`` tables can be appended to it."""
    return _update_text(_HEADER, Curation(), curation)


def read_curation(path: Path) -> Curation:
    """Read a file that must exist."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check its name and directory.", parameter="file")
    if (curation := _parse_text(_read_text(path), path)) == Curation(None, []):
        raise InputError(f"{path} has no run and no edit. Save or download it again.", parameter="file")
    return curation


class CurationFile:
    def __init__(self, study_directory: Path) -> None:
        self.path = study_directory / CURATION_FILE

    def load_curation(self) -> Curation:
        return _parse_text(_read_text(self.path), self.path)

    def save_curation(self, curation: Curation) -> Path | None:
        """Save the edits. Those that the file already has keep their comments and their formatting.

        If the file is for another model, it is replaced, and the path of its backup is returned.
        """
        backup_path = None
        text = _read_text(self.path)
        stored = _parse_text(text, self.path)
        if stored.run_name not in (None, curation.run_name):
            backup_path = self.discard_curation()
            text, stored = "", Curation()
        write_text(self.path, _update_text(text or _HEADER, stored, curation))
        return backup_path

    def discard_curation(self) -> Path | None:
        """Move the file to a backup, even if it is invalid, and return that path. No backup is overwritten."""
        if not self.path.exists():
            return None
        contents = self.path.read_bytes()
        paths = (self.path.with_suffix(f".previous{f'-{number}' if number > 1 else ''}.toml") for number in count(1))
        backup_path = next(path for path in paths if not path.exists() or path.read_bytes() == contents)
        with open_atomic(backup_path) as backup:
            backup.write(contents)
        self.path.unlink()
        return backup_path


def _read_text(path: Path) -> str:
    if not path.is_file():
        return ""
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise InputError(f"{path} exceeds {_MAX_FILE_BYTES >> 20} MB. Exclude records by metadata instead.")
    try:
        lines = convert_to_utf8(path.read_bytes(), str(path), None).data.splitlines()
    except InputError:
        raise InputError(f"The encoding of {path} cannot be determined. Save the file as UTF-8.") from None
    return b"".join(line + b"\n" for line in lines).decode()


def _parse_text(text: str, path: Path) -> Curation:
    try:
        contents = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put names in straight double quotes, and lists in brackets, "
            'as in name = "Pottery" and merge = [3, 7].'
        ) from None
    run_name, tables = contents.pop("run", None), contents.pop("edit", [])
    if contents or not isinstance(run_name, str | None) or not _is_table_list(tables):
        found = f"{next(iter(contents))[:60]!r} outside an edit" if contents else "a malformed run or edit"
        raise InputError(f"{path} has {found}. Begin each edit with the line [[edit]].")
    if len(tables) > MAX_EDIT_COUNT:
        raise InputError(f"{path} has {len(tables):,} edits; the maximum is {MAX_EDIT_COUNT:,}.")
    edits = []
    for number, table in enumerate(tables, 1):
        try:
            edits.append(parse_edit(table))
        except InputError as error:
            raise InputError(f"{path}, edit {number}: {error}") from None
    return Curation(run_name, edits)


def _is_table_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _update_text(text: str, stored: Curation, curation: Curation) -> str:
    """Change the `text` of `stored`: delete the edits that `curation` lacks, and append its new ones."""
    if stored.run_name is None:
        text = tomlkit.dumps({"run": curation.run_name}) + text
    document = tomlkit.parse(text)
    tables: Any = document.get("edit", [])
    kept_count = 0
    for edit in stored.edits:
        values = serialize_edit(curation.edits[kept_count]) if kept_count < len(curation.edits) else {}
        stored_values = serialize_edit(edit)
        if all(values.get(key) == value for key, value in stored_values.items()):
            tables[kept_count].update({key: value for key, value in values.items() if key not in stored_values})
            kept_count += 1
        else:
            del tables[kept_count]
    new_tables = (tomlkit.dumps({"edit": [serialize_edit(edit)]}) for edit in curation.edits[kept_count:])
    return "\n".join([tomlkit.dumps(document).rstrip("\n") + "\n", *new_tables])
