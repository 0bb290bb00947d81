"""Embedding of texts with a sentence-transformer."""

import re
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from topicsound.corpus.corpus import Corpus
from topicsound.diagnostics import Message
from topicsound.embeddings.documents import DocumentEmbeddings
from topicsound.embeddings.libraries import load_sentence_transformer
from topicsound.errors import InputError
from topicsound.io.corruption import translate_read_errors
from topicsound.text.cleaning import clean_texts
from topicsound.text.markup import remove_markup

_MISSING_TEXTS_HINT = Message(
    "Read the records from their files again, as with {command:prepare} into the same study; its runs are kept."
)

_load_last_transformer = lru_cache(maxsize=1)(load_sentence_transformer)


def parse_encoder_name(source: object) -> str | None:
    """Get the model's name or absolute directory in a source such as "hf:NAME", or None for any other source."""
    if not isinstance(source, str) or not re.match(r"hf:|sentence-transformers/", source):
        return None
    name = source.removeprefix("hf:")
    return str(Path(name).resolve()) if name and Path(name).is_dir() else name


def load_document_texts(corpus: Corpus) -> pl.DataFrame:
    """Load the ``id``, ``text`` and ``heading`` of each document in order of id, or raise an `InputError`."""
    with translate_read_errors(Path("texts.parquet"), _MISSING_TEXTS_HINT):
        texts = corpus.texts.load_table(sorted(corpus.ids))
    if texts is None:
        message = Message(
            "A sentence-transformer needs the documents' texts, but this corpus has only their tokens. {hint}",
            hint=_MISSING_TEXTS_HINT,
        )
        raise InputError(message, parameter="document_embeddings")
    return texts


def embed_texts(
    encoder_name: str, texts: pl.DataFrame, device: str = "cpu", jobs: int | None = None
) -> NDArray[np.float32]:
    """Embed each row's ``heading`` and ``text``, without markup and notices. An empty row gets a zero vector."""
    parts = pl.DataFrame([remove_markup(texts["heading"].fill_null("")), clean_texts(texts["text"])])
    nonempty_parts = pl.all().str.strip_chars().replace("", None)
    documents = parts.select(pl.concat_str(nonempty_parts, separator=". ", ignore_nulls=True)).to_series()
    transformer = _load_last_transformer(encoder_name, device)
    with threadpool_limits(jobs):
        matrix = transformer.encode(documents.to_list(), show_progress_bar=False)
    return np.asarray(matrix, np.float32) * (documents != "").to_numpy()[:, None]


def create_encoded_embeddings(encoder_name: str, ids: pl.Series, matrix: NDArray[np.float32]) -> DocumentEmbeddings:
    """Name the embeddings as their source is written, without the parents of a directory."""
    path = Path(encoder_name)
    return DocumentEmbeddings(
        ids.to_list(), matrix, f"hf:{path.name if path.is_absolute() else encoder_name}", encoder_name
    )
