"""The input file of MALLET."""

from pathlib import Path
from urllib.parse import quote

from topicsound.corpus.corpus import Corpus
from topicsound.io.atomic import open_atomic


def write_mallet_corpus(corpus: Corpus, path: Path) -> None:
    """Write one document per line, in the format that ``mallet import-file`` reads."""
    with open_atomic(path) as file:
        for document_id, words in zip(corpus.ids, corpus.token_lists(), strict=True):
            file.write(f"{_percent_encode_id(document_id)}\ttext\t{' '.join(words)}\n".encode())


def _percent_encode_id(document_id: str) -> str:
    """Encode an id so that it is a single field, and does not start with a hyphen."""
    encoded = quote(document_id, safe=":/")
    return f"%2D{encoded[1:]}" if encoded.startswith("-") else encoded
