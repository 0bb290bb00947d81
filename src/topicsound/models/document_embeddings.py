"""The `document_embeddings` field: its validation, and the loading of its sources."""

import os
from pathlib import Path
from typing import Any

from topicsound.diagnostics import Message
from topicsound.embeddings.documents import DocumentEmbeddings, validate_embedding_matrix
from topicsound.errors import InputError
from topicsound.option_fields import Option
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.embeddings.encoding import (
    create_encoded_embeddings,
    embed_texts,
    load_document_texts,
    parse_encoder_name,
)
lazy from topicsound.readers.embedding_files import read_embedding_file

LSA_SOURCE = "lsa"
DOCUMENT_EMBEDDINGS_OPTION = Option(
    "The source of document embeddings: lsa, hf:NAME for a sentence-transformer, or a file of your own.",
    "SOURCE",
    "lsa, a latent semantic analysis of the corpus",
    "repeated",
)


class EmbeddingRows:
    """A matrix whose rows are in the order of a corpus's documents. Unlike an array, it is hashable."""

    def __init__(self, matrix: Any, name: str = "given") -> None:
        self.matrix = validate_embedding_matrix(matrix, "document_embeddings")
        self.name = name

    def __repr__(self) -> str:
        return f"<array of shape {self.matrix.shape}>"

    def assign_ids(self, corpus: Corpus) -> DocumentEmbeddings:
        if len(self.matrix) != len(corpus):
            raise InputError(
                f"The embeddings {self.name!r} have {len(self.matrix):,} rows, but the corpus has {len(corpus):,} "
                f"documents, from {corpus.account.records:,} records. Provide the records' ids with them, in a table "
                "with a column id or as DocumentEmbeddings(ids, matrix).",
                parameter="document_embeddings",
            )
        return DocumentEmbeddings(corpus.ids, self.matrix, self.name)


type EmbeddingSource = str | EmbeddingRows | DocumentEmbeddings


def validate_embedding_source(source: object) -> EmbeddingSource:
    """Validate a source without loading it. None stands for the default."""
    if source is None or (isinstance(source, str) and source.casefold() == LSA_SOURCE):
        return LSA_SOURCE
    if isinstance(source, str | EmbeddingRows | DocumentEmbeddings):
        return source
    return os.path.abspath(source) if isinstance(source, os.PathLike) else EmbeddingRows(source)


def load_given_embeddings(corpus: Corpus, source: EmbeddingSource) -> EmbeddingSource:
    """Load a file or an array, and check that it covers `corpus`. Other sources are returned unchanged."""
    if isinstance(source, str) and source != LSA_SOURCE and os.path.isfile(source):
        ids, matrix = read_embedding_file(Path(source))
        name = Path(source).name
        source = EmbeddingRows(matrix, name) if ids is None else DocumentEmbeddings(ids, matrix, name)
    if isinstance(source, EmbeddingRows):
        return source.assign_ids(corpus)
    if isinstance(source, DocumentEmbeddings):
        source.find_rows(corpus)
    elif source != LSA_SOURCE and not parse_encoder_name(source):
        message = Message(
            "There is no file {path}. For {param:document_embeddings}, pass a file, lsa or hf:NAME.", path=source
        )
        raise InputError(message, parameter="document_embeddings")
    return source


def load_document_embeddings(corpus: Corpus, source: EmbeddingSource) -> EmbeddingSource:
    """Load any source outside a study. A sentence-transformer's embeddings are computed once for each corpus."""
    source = load_given_embeddings(corpus, source)
    if not (encoder_name := parse_encoder_name(source)):
        return source

    def encode_documents() -> EmbeddingSource:
        texts = load_document_texts(corpus)
        return create_encoded_embeddings(encoder_name, texts["id"], embed_texts(encoder_name, texts))

    return corpus.cache.get_or_compute(("document_embeddings", encoder_name), encode_documents)
