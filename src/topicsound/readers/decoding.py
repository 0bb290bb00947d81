"""Conversion of a text file's bytes to UTF-8."""

import codecs
import re
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl
lazy import chardet

from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError

_UNICODE_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# cp1250 is omitted because chardet selects it for most cp1252 tables of authors' names. A cp1250 file gets the warning
# of `diagnose_legacy_encodings`.
_LEGACY_ENCODINGS = ("cp1252", "cp1251", "mac-roman")
_VALIDATION_CHUNK_BYTES = 1 << 20
_UTF16_PROBE_BYTES = 4096
_SAMPLE_CONTEXT_CHARACTERS = 20


class LegacyEncoding(NamedTuple):
    """A detected single-byte encoding, and a non-ASCII word by which the user can verify it."""

    name: str
    sample_word: str


class DecodedFile(NamedTuple):
    """A file's text as valid UTF-8 without a byte order mark."""

    data: bytes
    legacy_encoding: LegacyEncoding | None = None


def convert_to_utf8(data: bytes, file_name: str, encoding: str | None) -> DecodedFile:
    """Convert `data` from `encoding` to UTF-8. If `encoding` is None, chardet detects it.

    Valid UTF-8 is returned without decoding or detection, which take longer than parsing it as CSV.
    """
    if encoding:
        _validate_encoding_name(encoding)
        return DecodedFile(_encode_utf8(_decode_strictly(data, file_name, encoding)))
    # UTF-16 that contains only ASCII characters is valid UTF-8 too, but has null bytes.
    if b"\0" not in data[:_UTF16_PROBE_BYTES] and _is_valid_utf8(data):
        return DecodedFile(data.removeprefix(codecs.BOM_UTF8))

    detected = chardet.detect(
        data,
        max_bytes=len(data),
        include_encodings=[*_UNICODE_ENCODINGS, *_LEGACY_ENCODINGS],
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    if detected not in _UNICODE_ENCODINGS and _is_mostly_utf8(data):
        # A legacy encoding would garble every multibyte character. Decoding as UTF-8 reports the invalid line instead.
        detected = "utf-8"
    if detected is None:
        message = Message(
            "{file} is not text in UTF-8, UTF-16, cp1252, cp1251 or Mac Roman. "
            "Save it as UTF-8, or pass {param:encoding}.",
            file=file_name,
        )
        raise InputError(message, parameter="encoding")
    text = _decode_strictly(data, file_name, detected)
    sample_word = _find_sample_word(text) if detected in _LEGACY_ENCODINGS else None
    return DecodedFile(_encode_utf8(text), LegacyEncoding(detected, sample_word) if sample_word else None)


def diagnose_legacy_encodings(encodings_by_file: dict[str, LegacyEncoding]) -> list[Diagnostic]:
    """Return one warning for each detected legacy encoding, with the first file that has it."""
    files_by_encoding: dict[str, list[str]] = {}
    for file_name, encoding in encodings_by_file.items():
        files_by_encoding.setdefault(encoding.name, []).append(file_name)
    return [
        Diagnostic(
            "legacy_encoding",
            "{files} is not UTF-8 and was decoded as {encoding}, which gives {sample_word!r}. "
            "If that is misspelled, save the file as UTF-8 or pass {param:encoding}.",
            files=f"{first_file} (like {len(other_files):,} more)" if other_files else first_file,
            encoding=encoding_name,
            sample_word=encodings_by_file[first_file].sample_word,
        )
        for encoding_name, (first_file, *other_files) in files_by_encoding.items()
    ]


def recommend_utf8(notes: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Return the legacy-encoding warnings of `notes`, with the remedy for files to which `encoding` does not apply."""
    template = (
        "{files} is not UTF-8 and was decoded as {encoding}, which gives {sample_word!r}. "
        "If that is misspelled, correct it and save the file as UTF-8."
    )
    return [Diagnostic(note.code, template, **note.values) for note in notes if note.code == "legacy_encoding"]


def _validate_encoding_name(encoding: str) -> None:
    try:
        "a".encode(encoding)  # Unlike codecs.lookup, this also rejects binary codecs such as base64.
    except LookupError, ValueError:
        message = Message("{param:encoding} is {value!r}; expected a name such as utf-8 or cp1250.", value=encoding)
        raise InputError(message, parameter="encoding") from None


def _decode_strictly(data: bytes, file_name: str, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        preceding_text = error.object[: error.start].decode(encoding, errors="replace")
        message = Message(
            "{file}, line {line}: the byte 0x{byte:02X} is not valid {encoding}, so the text would be garbled. "
            "Correct that line, or pass {param:encoding} if the file has another encoding.",
            file=file_name,
            line=len(re.findall(r"\r\n?|\n", preceding_text)) + 1,
            byte=error.object[error.start],
            encoding=encoding.removesuffix("-sig"),
        )
        raise InputError(message, parameter="encoding") from None


def _encode_utf8(text: str) -> bytes:
    return text.removeprefix("\ufeff").encode(errors="replace")


def _is_valid_utf8(data: bytes) -> bool:
    """Validate with Polars, which is faster than decoding, in chunks of lines that fit in the processor's cache."""
    start = 0
    while start < len(data):
        end = data.find(b"\n", start + _VALIDATION_CHUNK_BYTES) + 1 or len(data)
        try:
            pl.Series([data[start:end]]).cast(pl.String)
        except pl.exceptions.ComputeError:
            return False
        start = end
    return True


def _is_mostly_utf8(data: bytes) -> bool:
    """Return whether valid multibyte characters, which are rare in legacy text, are as frequent as invalid bytes."""
    valid_text = data.decode(errors="ignore")
    invalid_byte_count = len(data) - len(valid_text.encode())
    multibyte_character_count = len(valid_text) - len(valid_text.encode("ascii", errors="ignore"))
    return multibyte_character_count >= invalid_byte_count


def _find_sample_word(text: str) -> str | None:
    """Find the first word with a non-ASCII letter, or else with any non-ASCII character."""
    match = re.search(r"[^\W\x00-\x7f]", text) or re.search(r"[^\x00-\x7f]", text)
    if match is None:
        return None
    start, end = match.span()
    word_delimiter = r"[^A-Za-z0-9\x80-\U0010ffff]"
    prefix = re.split(word_delimiter, text[max(0, start - _SAMPLE_CONTEXT_CHARACTERS) : start])[-1]
    suffix = re.split(word_delimiter, text[end : end + _SAMPLE_CONTEXT_CHARACTERS])[0]
    return prefix + match[0] + suffix
