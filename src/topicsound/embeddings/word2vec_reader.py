"""A streaming reader of word2vec, GloVe and fastText .vec files.

Other libraries load the entire file, which takes gigabytes of memory. A corpus needs only a few thousand of its words.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from io import BufferedIOBase
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topicsound.embeddings.matching import select_vectors
from topicsound.embeddings.word_vectors import MAX_DIMENSION, WordVectors
from topicsound.errors import InputError

_NumberedLine = tuple[int, bytes]
"""A 1-based line number and the line. A plain tuple, because a file has millions of lines."""

_MAX_LINE_BYTES = 40 * MAX_DIMENSION
_MAX_WORD_BYTES = 10_000
_CHUNK_BYTES = 1 << 20
_UTF8_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_HEADER = re.compile(rb"(\d{1,12})\s+(\d{1,12})")  # the number of vectors and their dimension
_NUMBER = re.compile(rb"[-+.,\dEe]{2,}|\d|nan|-?inf")
_FORMAT_HINT = "Pass a word2vec, GloVe, fastText or Navec file."


def read_word2vec(file: BufferedIOBase, path: Path, vocabulary: Sequence[str]) -> WordVectors:
    """Read the vectors of `vocabulary` from word2vec's binary format, or from text with or without a header."""
    line_number, first_line = next(_read_lines(file, 1), (1, b""))
    header = _HEADER.fullmatch(first_line)
    dimension = int(header[2]) if header else len(first_line.split()) - 1
    if not 1 < dimension <= MAX_DIMENSION:
        raise InputError(f"{path} does not start with a word and 2 to {MAX_DIMENSION:,} numbers. {_FORMAT_HINT}")

    parse_vector = partial(_parse_text_vector, path=path, dimension=dimension)
    lines = _read_lines(file, line_number + 1)
    vector_count = None
    if header:
        vector_count = int(header[1])
        if not _is_next_entry_text(file):
            binary_entries = _read_binary_entries(file, path, vector_count, dimension)
            return select_vectors(binary_entries, partial(np.frombuffer, dtype="<f4"), vocabulary, path.name)
    else:
        parse_vector((line_number, first_line))  # rejects a file that does not contain vectors
        lines = chain([(line_number, first_line)], lines)
    return select_vectors(_read_text_entries(lines, path, vector_count, dimension), parse_vector, vocabulary, path.name)


def _read_lines(file: BufferedIOBase, first_line_number: int) -> Iterator[_NumberedLine]:
    """Yield the non-blank lines from the current position, stripped."""
    for line_number, raw_line in enumerate(iter(partial(file.readline, _MAX_LINE_BYTES), b""), first_line_number):
        if line := raw_line.removeprefix(_UTF8_BYTE_ORDER_MARK).strip():
            yield line_number, line


def _is_next_entry_text(file: BufferedIOBase) -> bool:
    """Check whether the next line is a word and at least two numbers. The file position is unchanged."""
    position = file.tell()
    _, line = next(_read_lines(file, 1), (1, b""))
    file.seek(position)
    values = line.split()[1:]
    return len(values) > 1 and all(map(_NUMBER.fullmatch, values))


def _parse_text_vector(numbered_line: _NumberedLine, *, path: Path, dimension: int) -> NDArray[np.float64]:
    line_number, line = numbered_line
    try:
        return np.array(line.split()[-dimension:], np.float64)
    except ValueError:
        raise InputError(f"{path}, line {line_number}: expected numbers with decimal points. {_FORMAT_HINT}") from None


def _read_text_entries(
    lines: Iterator[_NumberedLine], path: Path, expected_count: int | None, dimension: int
) -> Iterator[tuple[str, _NumberedLine]]:
    """Yield each word with its unparsed line."""
    entry_count = 0
    for line_number, line in lines:
        word = line.partition(b" ")[0]
        if line.count(b" ") != dimension or b"  " in line:  # tabs, padding, or a GloVe word that contains spaces
            fields = line.split()
            if len(fields) <= dimension:
                raise InputError(
                    f"{path}, line {line_number}: expected a word and {dimension} numbers. "
                    "Remove the line, or download the file again if it is truncated."
                )
            word = b" ".join(fields[:-dimension])
        entry_count += 1
        yield word.decode(errors="replace"), (line_number, line)
    if expected_count is not None and entry_count < expected_count:
        raise _build_truncation_error(path, entry_count, expected_count)


def _read_binary_entries(
    file: BufferedIOBase, path: Path, expected_count: int, dimension: int
) -> Iterator[tuple[str, bytes]]:
    """Yield each word with the bytes of its float32 vector."""
    vector_bytes = 4 * dimension
    buffer = b""
    offset = 0
    for entry_count in range(expected_count):
        if len(buffer) - offset < _MAX_WORD_BYTES + vector_bytes:
            buffer = buffer[offset:] + file.read(_CHUNK_BYTES)
            offset = 0
        word_end = buffer.find(b" ", offset, offset + _MAX_WORD_BYTES)
        vector_end = word_end + 1 + vector_bytes
        if word_end < 0 or vector_end > len(buffer):
            raise _build_truncation_error(path, entry_count, expected_count)
        yield buffer[offset:word_end].lstrip(b"\n").decode(errors="replace"), buffer[word_end + 1 : vector_end]
        offset = vector_end


def _build_truncation_error(path: Path, entry_count: int, expected_count: int) -> InputError:
    return InputError(
        f"{path} is truncated: it has {entry_count:,} of the {expected_count:,} vectors that its header declares. "
        "Download it again."
    )
