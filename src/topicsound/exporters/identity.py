"""The identity of a study in the manifests of its output directories."""

import tempfile
from functools import cache
from pathlib import Path

from topicsound.exporters.external_formats import write_mallet_corpus
from topicsound.io.manifest import StudyIdentity, hash_file
from topicsound.storage.marker import read_study_id
from topicsound.storage.store import Store


def identify_study(store: Store) -> StudyIdentity:
    @cache
    def hash_corpus_file() -> str:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "corpus.tsv")
            write_mallet_corpus(store.corpus, path)
            return hash_file(path)

    return StudyIdentity(
        id=read_study_id(store.path),
        name=store.name,
        metadata_digest=store.corpus.metadata_digest,
        has_run=store.has_run,
        hash_corpus_file=hash_corpus_file,
    )
