"""Word vectors from spaCy and sentence-transformers models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from topicsound._internal.dependencies import import_optional_dependency
from topicsound.embeddings.matching import select_vectors
from topicsound.embeddings.word_vectors import WordVectors
from topicsound.errors import InputError

_ENCODING_BATCH_SIZE = 256


def load_spacy_vectors(model_name: str, vocabulary: Sequence[str]) -> WordVectors:
    """Load the vectors of `vocabulary` from an installed spaCy model, or from the directory of one."""
    spacy = import_optional_dependency("spacy", "spacy", "A spaCy model")
    try:
        spacy_vocabulary = spacy.load(model_name, config={"nlp": {"pipeline": []}}).vocab
    except OSError:
        raise InputError(
            f"spaCy has no model {model_name!r}. Install it with: python -m spacy download {model_name}"
        ) from None
    vectors = spacy_vocabulary.vectors
    name = f"spacy:{Path(model_name).name}"
    if not vectors.size:
        raise InputError(f"The spaCy model {model_name!r} has no word vectors. Use a model whose name ends in _lg.")
    if vectors.mode == "floret":
        return WordVectors(vocabulary, vectors.get_batch(vocabulary), name)
    strings = spacy_vocabulary.strings
    entries = ((strings[key], row) for key, row in vectors.key2row.items() if key in strings)
    return select_vectors(entries, vectors.data.__getitem__, vocabulary, name)


def load_sentence_transformer(model_name: str, device: str = "cpu") -> Any:
    """Load a model from Hugging Face or from a directory."""
    library = import_optional_dependency("sentence_transformers", "transformers", "A Hugging Face model")
    try:
        return library.SentenceTransformer(model_name, device=device)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"The model {model_name!r} cannot be loaded ({cause}). Check its name and the network connection."
        ) from None


def load_transformer_vectors(model_name: str, vocabulary: Sequence[str]) -> WordVectors:
    """Encode each term of `vocabulary` with a sentence-transformer."""
    model = load_sentence_transformer(model_name)
    texts = [term.replace("_", " ") for term in vocabulary]
    matrix = model.encode(texts, batch_size=_ENCODING_BATCH_SIZE, show_progress_bar=False)
    return WordVectors(vocabulary, matrix, f"hf:{Path(model_name).name}")
