"""Files of word vectors. The format is detected from the first bytes."""

import gzip
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Sequence
from io import BufferedIOBase
from pathlib import Path

from topicsound._internal.dependencies import import_optional_dependency
from topicsound.embeddings.matching import select_vectors
from topicsound.embeddings.word2vec_reader import read_word2vec
from topicsound.embeddings.word_vectors import WordVectors
from topicsound.errors import InputError

_HEADER_BYTES = 512
_GZIP_MAGIC = b"\x1f\x8b"
_ZIP_MAGIC = b"PK\x03\x04"
_TAR_MAGIC = b"ustar"
_TAR_MAGIC_OFFSET = 257
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_UTF16_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")


def read_vector_file(path: Path, vocabulary: Sequence[str]) -> WordVectors:
    """Read the vectors of `vocabulary` from a word2vec, GloVe, fastText or Navec file, which may be gzipped."""
    try:
        with path.open("rb") as raw_file:
            is_gzipped = raw_file.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC
        with gzip.open(path) if is_gzipped else path.open("rb") as file:
            header = file.read(_HEADER_BYTES)
            file.seek(0)
            if header.startswith(_ZIP_MAGIC):
                raise InputError(f"{path} is a zip archive. Extract it, and pass the vector file that it contains.")
            if header.startswith(_UTF16_BYTE_ORDER_MARKS):
                raise InputError(f"{path} is encoded in UTF-16. Save it as UTF-8.")
            if header.startswith(_TAR_MAGIC, _TAR_MAGIC_OFFSET):
                return _read_navec(path, vocabulary)
            if header.startswith(_FASTTEXT_MAGIC):
                return _read_fasttext(file, path, vocabulary, is_gzipped=is_gzipped)
            return read_word2vec(file, path, vocabulary)
    except InputError:  # it is a ValueError
        raise
    except (OSError, EOFError, KeyError, ValueError, zlib.error, tarfile.TarError) as error:
        raise InputError(f"{path} cannot be read as word vectors ({error}). Download it again.") from None


def _read_navec(path: Path, vocabulary: Sequence[str]) -> WordVectors:
    model = import_optional_dependency("navec", "navec", "A Navec archive").Navec.load(path)
    return select_vectors(((word, word) for word in model.vocab.words), model.__getitem__, vocabulary, path.name)


def _read_fasttext(file: BufferedIOBase, path: Path, vocabulary: Sequence[str], *, is_gzipped: bool) -> WordVectors:
    fasttext = import_optional_dependency("fasttext", "fasttext", "A fastText .bin file")
    if is_gzipped:  # fastText loads only uncompressed files
        with tempfile.TemporaryDirectory() as directory:
            decompressed_path = Path(directory) / "model.bin"
            with decompressed_path.open("wb") as decompressed_file:
                shutil.copyfileobj(file, decompressed_file)
            model = fasttext.load_model(str(decompressed_path))
    else:
        model = fasttext.load_model(str(path))
    return WordVectors(vocabulary, [model.get_word_vector(word) for word in vocabulary], path.name)
