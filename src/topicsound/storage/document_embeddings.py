"""The document embeddings of a study's runs. They are computed once, and the study resumes without their source."""

import json
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicsound._internal.parallel import ProgressCallback
from topicsound.corpus.corpus import Corpus
from topicsound.embeddings.documents import DocumentEmbeddings
from topicsound.embeddings.encoding import (
    create_encoded_embeddings,
    embed_texts,
    load_document_texts,
    parse_encoder_name,
)
from topicsound.io.arrays import read_arrays, write_arrays
from topicsound.io.atomic import read_json, write_json
from topicsound.io.corruption import CORRUPTION_ERRORS, translate_read_errors
from topicsound.models.document_embeddings import EmbeddingSource, load_given_embeddings
from topicsound.storage.records import compute_digest

_BATCH_DOCUMENTS = 256  # an interruption loses at most this many


class _EncoderIndex(NamedTuple):
    digest: str
    name: str
    seconds: float


class DocumentEmbeddingFiles:
    """One file for each set of embeddings, and one that names the set of each sentence-transformer."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._loaded: dict[tuple[str, str], DocumentEmbeddings] = {}

    def save_embeddings(self, embeddings: DocumentEmbeddings) -> None:
        if not (path := self._get_path(embeddings.digest)).exists():
            header = json.dumps({"ids": embeddings.ids, "encoder": embeddings.encoder}).encode()
            write_arrays(path, {"header": np.frombuffer(header, np.uint8), "matrix": embeddings.matrix})

    def load_embeddings(self, digest: str, name: str) -> DocumentEmbeddings:
        if (digest, name) not in self._loaded:
            path = self._get_path(digest)
            with translate_read_errors(
                path, "Delete it if it exists, and repeat the sweep that used these embeddings."
            ):
                arrays = read_arrays(path)
                header = json.loads(arrays["header"].tobytes())
                embeddings = DocumentEmbeddings(header["ids"], arrays["matrix"], name, header["encoder"])
                if embeddings.digest != digest:
                    raise ValueError("its contents do not match its digest")
            self._loaded[digest, name] = embeddings
        return self._loaded[digest, name]

    def load_source(self, corpus: Corpus, source: EmbeddingSource) -> EmbeddingSource:
        """Load a source without computing anything. A sentence-transformer that has not been run yet stays a name."""
        if encoder_name := parse_encoder_name(source):
            return self._find_encoded(encoder_name) or source
        return load_given_embeddings(corpus, source)

    def encode_documents(
        self,
        corpus: Corpus,
        source: EmbeddingSource,
        device: str,
        jobs: int | None,
        on_progress: ProgressCallback | None,
    ) -> None:
        """If `source` is a sentence-transformer whose embeddings are not stored, compute and store them."""
        if not (encoder_name := parse_encoder_name(source)) or self._find_encoded(encoder_name):
            return
        texts = load_document_texts(corpus)
        index_path = self._get_index_path(encoder_name)
        batch_directory = index_path.with_suffix("")
        batches = []
        for index, batch in enumerate(texts.iter_slices(_BATCH_DOCUMENTS)):
            if on_progress:
                on_progress("Embedding the documents", index * _BATCH_DOCUMENTS / texts.height)
            path = batch_directory / f"{index}.npz"
            try:
                batches.append(read_arrays(path))
            except CORRUPTION_ERRORS:
                start = time.process_time()
                matrix = embed_texts(encoder_name, batch, device, jobs)
                batches.append({"matrix": matrix, "seconds": np.array(time.process_time() - start)})
                write_arrays(path, batches[-1])
        embeddings = create_encoded_embeddings(
            encoder_name, texts["id"], np.vstack([arrays["matrix"] for arrays in batches])
        )
        self.save_embeddings(embeddings)
        write_json(
            index_path,
            _EncoderIndex(embeddings.digest, embeddings.name, sum(float(arrays["seconds"]) for arrays in batches)),
        )
        shutil.rmtree(batch_directory)
        if on_progress:
            on_progress("Embedding the documents", 1)

    def load_encoding_seconds(self, embeddings: DocumentEmbeddings | None) -> float:
        """Load the CPU time that this study spent on computing `embeddings`."""
        index = self._load_index(embeddings.encoder) if embeddings and embeddings.encoder else None
        return index.seconds if index else 0.0

    def _find_encoded(self, encoder_name: str) -> DocumentEmbeddings | None:
        index = self._load_index(encoder_name)
        if index and self._get_path(index.digest).exists():
            return self.load_embeddings(index.digest, index.name)
        return None

    def _load_index(self, encoder_name: str) -> _EncoderIndex | None:
        with suppress(*CORRUPTION_ERRORS):
            return _EncoderIndex(*read_json(self._get_index_path(encoder_name)))
        return None

    def _get_path(self, digest: str) -> Path:
        return self._directory / f"documents-{digest}.npz"

    def _get_index_path(self, encoder_name: str) -> Path:
        return self._directory / f"encoder-{compute_digest(encoder_name)}.json"
