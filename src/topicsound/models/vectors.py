"""The `vectors` field of the models that use word vectors."""

from typing import Any

from topicsound.option_fields import Option
lazy from topicsound.embeddings.learned import LEARNED_SOURCE
lazy from topicsound.embeddings.sources import validate_vector_source

VECTORS_OPTION = Option(
    "The source of word vectors: a file, spacy:NAME or hf:NAME.", "SOURCE", "learned from the corpus", "repeated"
)


def resolve_vector_source(source: object) -> Any:
    """Validate a source, and return it as a string or as `WordVectors`. None stands for learning from the corpus."""
    return validate_vector_source(LEARNED_SOURCE if source is None else source)
