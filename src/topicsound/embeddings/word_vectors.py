"""The word vectors of a vocabulary."""

import hashlib
import json
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self, TypedDict

# The model classes import this module while --help runs.
lazy import numpy as np
lazy from numpy.typing import ArrayLike, NDArray

from topicsound.diagnostics import Message
from topicsound.errors import InputError
lazy from topicsound.corpus.corpus import Corpus

MAX_DIMENSION = 10_000
_MIN_TOKEN_COVERAGE = 0.2


class VectorCoverage(TypedDict):
    """The name of a set of vectors, and the fractions of a corpus's distinct words and tokens that have a vector."""

    name: str
    words: float
    tokens: float


class NeighbourCache:
    """The widest result of `find_nearest_words` for one set of vectors, and the lock that guards it."""

    def __init__(self) -> None:
        self.indices: NDArray[np.int64] | None = None
        self.excluded: tuple[int, ...] = ()
        self.lock = threading.Lock()


class WordVectors:
    """A vector for each word of a vocabulary. Two instances are equal if their words and values are.

    Parameters
    ----------
    words
        The vocabulary.
    matrix
        Shape (words, dimensions), with at most 10,000 dimensions. It is copied to a read-only float32 array. A
        row of zeros represents a word without a vector.
    name
        The label of the vectors in messages and reports.

    Raises
    ------
    InputError
        If `matrix` has the wrong shape or contains a value that is not finite.
    """

    def __init__(self, words: Sequence[str], matrix: ArrayLike, name: str = "given") -> None:
        self.words = list(words)
        self.name = name
        with np.errstate(over="ignore"):
            self.matrix = np.array(matrix, np.float32, order="C")
        self._check_matrix()
        self.matrix.flags.writeable = False
        self.neighbour_cache = NeighbourCache()
        self._last_aligned: WordVectors | None = None

    def _check_matrix(self) -> None:
        if self.matrix.ndim != 2 or len(self.matrix) != len(self.words):
            raise InputError(
                f"matrix has shape {self.matrix.shape}; expected one row for each of the {len(self.words):,} words.",
                parameter="matrix",
            )
        if not 0 < (dimension := self.matrix.shape[1]) <= MAX_DIMENSION:
            raise InputError(
                f"The vectors {self.name!r} have {dimension:,} dimensions; expected from 1 to {MAX_DIMENSION:,}."
            )
        is_finite = np.isfinite(self.matrix).all(axis=1)
        if not is_finite.all():
            word = self.words[is_finite.argmin()]
            raise InputError(
                f"In the vectors {self.name!r}, the vector of {word!r} has a NaN or infinite value. Remove that word."
            )

    def __repr__(self) -> str:
        return f"WordVectors({self.name!r}, {len(self.words):,} words, {self.matrix.shape[1]} dimensions)"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WordVectors) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        """Pickle and copy the vectors without their caches, which hold a lock."""
        return type(self), (self.words, self.matrix, self.name)

    @cached_property
    def digest(self) -> str:
        """A hash of the words and the matrix."""
        return hashlib.sha256(json.dumps(self.words).encode() + self.matrix.tobytes()).hexdigest()[:16]

    def align_to_corpus(self, corpus: Corpus) -> WordVectors:
        """Align the vectors to a corpus's vocabulary.

        Parameters
        ----------
        corpus
            The corpus to model.

        Returns
        -------
        WordVectors
            One row for each word of the corpus, in its order. A phrase without a vector has the mean of its
            words' vectors if all of them have one. Any other missing word has a row of zeros.

        Raises
        ------
        InputError
            If less than 20% of the corpus's tokens have a vector.
        """
        aligned = self if self.words == corpus.vocabulary else self._last_aligned
        if aligned is None or aligned.words != corpus.vocabulary:
            # Retaining the result lets repeated fits use the same nearest-word search.
            aligned = self._last_aligned = self._align_to_vocabulary(corpus.vocabulary)
        token_coverage = aligned.coverage(corpus)["tokens"]
        if token_coverage < _MIN_TOKEN_COVERAGE:
            message = Message(
                "The vectors {name!r} cover only {coverage:.0%} of the corpus's tokens; expected at least "
                "{minimum:.0%}. Pass vectors for the corpus's language, or {param:vectors='corpus'} to learn them.",
                name=self.name,
                coverage=token_coverage,
                minimum=_MIN_TOKEN_COVERAGE,
            )
            raise InputError(message, parameter="vectors")
        return aligned

    def _align_to_vocabulary(self, vocabulary: list[str]) -> WordVectors:
        row_by_word = {word: row for row, word in enumerate(self.words)}
        source_rows = np.array([row_by_word.get(word, -1) for word in vocabulary])
        has_row = source_rows >= 0
        matrix = np.zeros((len(vocabulary), self.matrix.shape[1]), np.float32)
        matrix[has_row] = self.matrix[source_rows[has_row]]
        for row in np.flatnonzero(~matrix.any(axis=1)):
            component_rows = [row_by_word.get(word, -1) for word in split_phrase(vocabulary[row])]
            if component_rows and min(component_rows) >= 0 and self.matrix[component_rows].any(axis=1).all():
                matrix[row] = self.matrix[component_rows].mean(axis=0)
        return WordVectors(vocabulary, matrix, self.name)

    def coverage(self, corpus: Corpus) -> VectorCoverage:
        """Compute the fraction of a corpus that has vectors.

        Parameters
        ----------
        corpus
            The corpus whose words are looked up, by exact spelling.

        Returns
        -------
        dict
            "name" is the name of the vectors. "words" and "tokens" are the fractions of the corpus's distinct
            words and of its tokens that have a non-zero vector.
        """
        covered_words = {self.words[row] for row in np.flatnonzero(self.matrix.any(axis=1))}
        is_covered = np.array([word in covered_words for word in corpus.vocabulary])
        return VectorCoverage(
            name=self.name, words=float(is_covered.mean()), tokens=float(is_covered[corpus.tokens].mean())
        )

    def compute_unit_vectors(self) -> NDArray[np.float64]:
        """Scale the vectors to a Euclidean norm of 1.

        Returns
        -------
        numpy.ndarray
            Shape (words, dimensions), in float64. Rows of zeros are unchanged.
        """
        matrix = self.matrix.astype(np.float64)
        norms = np.sqrt(np.square(matrix).sum(axis=1, keepdims=True))
        return matrix / np.where(norms > 0, norms, 1)


def split_phrase(term: str) -> list[str]:
    """Split a phrase such as "bronze_age" into its words. Return an empty list if `term` is not a phrase."""
    return [word for word in term.split("_") if word] if "_" in term else []
