"""Word vectors learned from a corpus. Words are similar if they occur in the same documents."""

# The model classes import this module while --help runs.
from topicsound.embeddings.word_vectors import WordVectors
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.corpus.lsa import compute_latent_space

LEARNED_SOURCE = "corpus"
"""The source, and the name, of learned vectors."""

_MAX_DIMENSION = 96


def learn_vectors(corpus: Corpus) -> WordVectors:
    """Learn unit vectors by latent semantic analysis. The result does not depend on the order of the documents."""
    space = compute_latent_space(corpus, _MAX_DIMENSION)
    matrix = space.word_directions * space.squared_singular_values**0.25
    matrix[space.document_frequencies == 0] = 0
    unit_vectors = WordVectors(corpus.vocabulary, matrix).compute_unit_vectors()
    return WordVectors(corpus.vocabulary, unit_vectors, LEARNED_SOURCE)
