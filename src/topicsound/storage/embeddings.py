"""The word vectors of a study's runs. They are stored so that the study resumes without their source."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

from topicsound.corpus.corpus import Corpus
from topicsound.embeddings.documents import DocumentEmbeddings
from topicsound.embeddings.learned import LEARNED_SOURCE
from topicsound.embeddings.sources import word_vectors
from topicsound.embeddings.word_vectors import WordVectors
from topicsound.errors import InputError
from topicsound.io.arrays import read_arrays, write_arrays
from topicsound.io.corruption import translate_read_errors
from topicsound.models.base import Model
from topicsound.storage.document_embeddings import DocumentEmbeddingFiles


class EmbeddingFiles:
    """One file for each set of word vectors, with a row for each word of the corpus, and the files of `documents`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._loaded: dict[Path, WordVectors] = {}
        self.documents = DocumentEmbeddingFiles(directory)

    def save_attachments(self, model: Model) -> None:
        if (vectors := model.word_vectors) and not (path := self._get_path(vectors.digest, vectors.name)).exists():
            write_arrays(path, {"vectors": vectors.matrix})
        if embeddings := model.loaded_embeddings:
            self.documents.save_embeddings(embeddings)

    def load_attachment(self, field: str, digest: str, name: str, corpus: Corpus) -> WordVectors | DocumentEmbeddings:
        """Load the value of a field that `Model.get_attachments` lists."""
        if field == "vectors":
            return self._load_vectors(digest, name, corpus)
        return self.documents.load_embeddings(digest, name)

    def _load_vectors(self, digest: str, name: str, corpus: Corpus) -> WordVectors:
        path = self._get_path(digest, name)
        if path not in self._loaded or self._loaded[path].name != name:
            with translate_read_errors(path, "Delete it if it exists, and repeat the sweep that used these vectors."):
                vectors = WordVectors(corpus.vocabulary, read_arrays(path)["vectors"], name)
                if vectors.digest != digest:
                    raise ValueError("its contents do not match its digest")
            self._loaded[path] = vectors
        return self._loaded[path]

    def load_sources[AnyModel: Model](
        self, models: Iterable[AnyModel], prepared_corpus: Corpus, corpus: Corpus
    ) -> list[AnyModel]:
        """Load the models' vectors and embeddings, reading each source once, and drop repeated models."""

        @cache
        def load_vectors(source: Any) -> WordVectors:
            if source == LEARNED_SOURCE and (vectors := self._find_learned_vectors(prepared_corpus)):
                return vectors
            return word_vectors(prepared_corpus, source)

        load_embeddings = cache(partial(self.documents.load_source, corpus))
        loaded = (
            model.with_vectors(lambda source: load_vectors(cast(Hashable, source))).with_document_embeddings(
                load_embeddings
            )
            for model in models
        )
        return list(dict.fromkeys(loaded))

    def _find_learned_vectors(self, corpus: Corpus) -> WordVectors | None:
        """Learning them again on another machine could change their last bits, and so the key of every run."""
        for path in sorted(self._directory.glob("learned-*.npz")):
            with suppress(InputError):
                return self._load_vectors(path.stem.removeprefix("learned-"), LEARNED_SOURCE, corpus)
        return None

    def _get_path(self, digest: str, name: str) -> Path:
        return self._directory / f"{'learned' if name == LEARNED_SOURCE else 'given'}-{digest}.npz"
