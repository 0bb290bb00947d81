"""Expansion of paths, glob patterns, directories, zip archives and gzip files to the files that they contain."""

import glob
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from compression.zstd import ZstdError
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, NoReturn

from topicsound.errors import InputError

MAX_FILE_BYTES = 4 * 2**30
MAX_FILES = 2_000_000
MAX_ARCHIVE_DEPTH = 3
MAX_COMPRESSION_RATIO = 200  # The typical ratio for text is 5.
_RATIO_EXEMPT_BYTES = 100 * 2**20  # Output up to this size may have any compression ratio.
_MAX_FILE_NAME_CHARACTERS = 255
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_GZIP_SIGNATURE = b"\x1f\x8b"
_OFFICE_DOCUMENT_ENTRIES = frozenset({"[Content_Types].xml", "mimetype"})
ARCHIVE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    ZstdError,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


class Source(NamedTuple):
    """A file's name and decompressed content."""

    name: str
    data: bytes
    member_path: str | None = None
    """The path within the directory or archive that contains the file, or None if the user named the file."""

    @property
    def suffix(self) -> str:
        """The lower-case suffix before any ".gz". It is empty if the name ends otherwise, as in "report.2024"."""
        suffix = PurePosixPath(self.name.lower().removesuffix(".gz")).suffix
        return suffix if re.fullmatch(r"\.[a-z]\w*", suffix) else ""


def resolve_paths(source: Any) -> list[Path]:
    """Convert one path or several to a list. Expand glob patterns, which Windows shells and Python callers do not."""
    items = list(source) if isinstance(source, Iterable) and not isinstance(source, str) else [source]
    if not items or not all(isinstance(item, str | PathLike) for item in items):
        raise InputError("Pass a file, a list of files, a data frame or a dict of columns such as {'text': texts}.")
    if "" in items:
        raise InputError("A file name is empty. Pass '.' for the current directory.")
    is_prose = all(isinstance(item, str) and _is_prose(item) for item in items)
    is_long = len(items) > 1 or len(str(items[0])) > _MAX_FILE_NAME_CHARACTERS
    if (is_prose and is_long) or any("\0" in str(item) for item in items):
        raise InputError("These strings look like texts rather than file names. Pass them as {'text': texts}.")
    return [Path(path) for item in items for path in _expand_pattern(os.fspath(item))]


def iterate_sources(path: Path, name: str | None = None) -> Iterator[Source]:
    """Yield the file at `path`, or the files under it in sorted order. Archives are replaced with their members.

    The sources' names start with `name`, which defaults to `path`.
    """
    name = name or replace_surrogates(str(path))
    if not os.path.isdir(path):
        yield from _extract_recursively(Source(name, read_bytes(path)))
        return
    for file_path in _list_files(path):
        member_path = replace_surrogates(file_path.relative_to(path).as_posix())
        source = Source(f"{name}/{member_path}", read_bytes(file_path), member_path)
        yield from _extract_recursively(source)


def read_bytes(path: Path) -> bytes:
    """Read a file of at most `MAX_FILE_BYTES`, or raise an `InputError`."""
    try:
        _validate_size(str(path), path.stat().st_size, MAX_FILE_BYTES)
        return path.read_bytes()
    except OSError as error:
        _raise_read_error(error, path)


def replace_surrogates(file_name: str) -> str:
    """Replace the undecodable bytes of a file name with "?", so that it can be stored as UTF-8."""
    return file_name.encode(errors="replace").decode()


def _is_prose(name: str) -> bool:
    has_suffix = os.path.splitext(name)[1][1:].isalnum()
    return name.count(" ") > 3 and not has_suffix and not os.path.exists(name)


def _expand_pattern(pattern: str) -> list[str]:
    """Return the paths that match `pattern`; or `pattern` itself, if it exists or nothing matches."""
    if os.path.exists(pattern):
        return [pattern]
    return sorted(glob.glob(pattern)) or [pattern]


def _list_files(root_directory: Path) -> list[Path]:
    """List the files under a directory, except hidden files, named pipes and the contents of studies."""
    file_paths: list[Path] = []
    for directory, subdirectories, file_names in os.walk(root_directory, onerror=_raise_read_error):
        if "topicsound.json" in file_names:  # A study, which may have been prepared from this directory.
            subdirectories.clear()
            continue
        subdirectories[:] = [name for name in subdirectories if not _is_hidden(name)]
        visible_paths = (Path(directory, name) for name in file_names if not _is_hidden(name))
        file_paths += [path for path in visible_paths if not path.is_fifo()]
        _validate_file_count(str(root_directory), len(file_paths))
    if not file_paths:
        raise InputError(f"The directory {root_directory} has no files. Pass the one with the exports or the texts.")
    return sorted(file_paths)


def _raise_read_error(error: OSError, path: Path | None = None) -> NoReturn:
    message = f"{path or error.filename} cannot be read: {error.strerror}. Check the name and its permissions."
    raise InputError(message) from None


def _is_hidden(name: str) -> bool:
    """Return whether `name` is a dotfile, or metadata of a file manager or an office program."""
    return name.startswith((".", "~$", "__MACOSX")) or name.lower() in ("thumbs.db", "desktop.ini")


def _validate_file_count(name: str, file_count: int) -> None:
    if file_count > MAX_FILES:
        raise InputError(f"{name} contains over {MAX_FILES:,} files. Pass a subset of them.")


def _validate_size(name: str, byte_count: int, max_extracted_bytes: int) -> None:
    if byte_count > MAX_FILE_BYTES:
        raise InputError(f"{name} is larger than {MAX_FILE_BYTES >> 30} GB. Split it, or remove unused columns.")
    if byte_count > max_extracted_bytes:
        raise InputError(
            f"{name} decompresses to over {MAX_COMPRESSION_RATIO} times its size. If you trust it, extract it first."
        )


def _extract_recursively(source: Source, depth: int = 0, max_bytes: int | None = None) -> Iterator[Source]:
    """Yield `source`, or its members if it is an archive.

    `max_bytes` limits the decompressed size. Each nested archive gets a part of it in proportion to its size.
    """
    if not source.data.startswith((*_ZIP_SIGNATURES, _GZIP_SIGNATURE)):
        yield source
        return
    if depth == MAX_ARCHIVE_DEPTH:
        raise InputError(f"{source.name} has archives more than {MAX_ARCHIVE_DEPTH} levels deep. Extract it first.")
    max_bytes = max_bytes or min(MAX_FILE_BYTES, max(_RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * len(source.data)))
    try:
        if source.data.startswith(_GZIP_SIGNATURE):
            members: list[Source] | None = [_decompress_gzip(source, max_bytes)]
        else:
            members = _extract_zip(source, max_bytes)
    except InputError:
        raise
    except ARCHIVE_ERRORS as error:
        raise InputError(
            f"{source.name} is a corrupt or encrypted archive ({error}). Download it again, or extract it first."
        ) from None
    if members is None:
        yield source
        return
    total_bytes = max(1, sum(len(member.data) for member in members))
    for member in members:
        yield from _extract_recursively(member, depth + 1, max_bytes * len(member.data) // total_bytes)


def _decompress_gzip(source: Source, max_bytes: int) -> Source:
    with gzip.open(io.BytesIO(source.data)) as file:
        data = file.read(max_bytes + 1)
    _validate_size(source.name, len(data), max_bytes)
    return source._replace(data=data)


def _extract_zip(source: Source, max_bytes: int) -> list[Source] | None:
    """Return the visible files of a zip archive in sorted order, or None if it is an office document."""
    with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
        entries = archive.infolist()
        _validate_file_count(source.name, len(entries))
        _validate_size(source.name, sum(entry.file_size for entry in entries), max_bytes)
        if not _OFFICE_DOCUMENT_ENTRIES.isdisjoint(archive.namelist()):
            return None
        path_prefix = f"{source.member_path}/" if source.member_path else ""
        members = [
            Source(f"{source.name}/{entry.filename}", archive.read(entry), path_prefix + entry.filename)
            for entry in sorted(entries, key=lambda entry: entry.filename)
            if entry.filename and not entry.is_dir() and not any(map(_is_hidden, PurePosixPath(entry.filename).parts))
        ]
    if not members:
        raise InputError(f"{source.name} is an empty archive. Export the records again.")
    return members
