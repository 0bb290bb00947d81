"""Resolution of a vector source to word vectors."""

import os
import re
from pathlib import Path

from topicsound.diagnostics import Message
from topicsound.embeddings.learned import LEARNED_SOURCE, learn_vectors
from topicsound.embeddings.word_vectors import WordVectors
from topicsound.errors import InputError

# The model classes import this module while --help runs.
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.embeddings.encoding import parse_encoder_name
lazy from topicsound.embeddings.files import read_vector_file
lazy from topicsound.embeddings.libraries import load_spacy_vectors, load_transformer_vectors

VectorSource = str | os.PathLike[str] | WordVectors

_LEARNED_VECTORS_KEY = "learned_vectors"


def word_vectors(corpus: Corpus, source: VectorSource = LEARNED_SOURCE) -> WordVectors:
    """Load or learn the vectors of a corpus's words.

    Parameters
    ----------
    corpus
        The corpus whose vocabulary is kept.
    source
        "corpus", to learn the vectors from the corpus; the path of a word2vec, GloVe or fastText file (text or
        binary, optionally gzipped) or of a Navec archive; "spacy:NAME" for an installed spaCy model; "hf:NAME" for
        a sentence-transformer on Hugging Face or in a directory; or `WordVectors`.

    Returns
    -------
    WordVectors
        One row for each word of ``corpus.vocabulary``, in its order.

    Raises
    ------
    InputError
        If the source cannot be loaded, or less than 20% of the corpus's tokens have a vector.
    """
    if isinstance(source, WordVectors):
        return source.align_to_corpus(corpus)
    if source == LEARNED_SOURCE:
        return corpus.cache.get_or_compute(_LEARNED_VECTORS_KEY, lambda: learn_vectors(corpus))
    return _load_pretrained_vectors(source, corpus.vocabulary).align_to_corpus(corpus)


def _load_pretrained_vectors(source: str | os.PathLike[str], vocabulary: list[str]) -> WordVectors:
    if os.path.isfile(source):
        return read_vector_file(Path(source), vocabulary)
    if isinstance(source, str):
        if re.match(r"spacy:|[a-z]{2}_core_\w+$", source):
            return load_spacy_vectors(source.removeprefix("spacy:"), vocabulary)
        if (encoder_name := parse_encoder_name(source)) is not None:
            return load_transformer_vectors(encoder_name, vocabulary)
    message = Message(
        "There is no file {path}. For {param:vectors}, pass a file, corpus, spacy:NAME or hf:NAME.",
        path=str(Path(source)),
    )
    raise InputError(message, parameter="vectors")


def validate_vector_source(source: object) -> str | WordVectors:
    """Validate a model's `vectors` without loading them. A path object is converted to an absolute path string."""
    if isinstance(source, str | WordVectors):
        return source
    if isinstance(source, os.PathLike):
        return os.path.abspath(source)
    message = Message(
        "{param:vectors} has type {type_name}; expected a name, a path or WordVectors(words, matrix).",
        type_name=type(source).__name__,
    )
    raise InputError(message, parameter="vectors")
