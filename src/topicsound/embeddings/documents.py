"""The embeddings of documents."""

import hashlib
import json
from collections.abc import Iterable
from functools import cached_property

# The model classes import this module while --help runs.
lazy import numpy as np
lazy from numpy.typing import ArrayLike, NDArray

from topicsound.embeddings.word_vectors import MAX_DIMENSION
from topicsound.errors import InputError
lazy from topicsound.corpus.arguments import convert_ids
lazy from topicsound.corpus.corpus import Corpus

_PARAMETER = "document_embeddings"


class DocumentEmbeddings:
    """A vector for each of some records. Two instances are equal if their ids and values are.

    Parameters
    ----------
    ids
        A distinct id for each row. They must include the ids of the corpus, in any order.
    matrix
        Shape (records, dimensions), with at most 10,000 dimensions. It is copied to a read-only float32 array.
    name
        The label of the embeddings in messages and reports.
    encoder
        The name or the directory of the sentence-transformer that computed them, which then embeds new texts too.

    Raises
    ------
    InputError
        If `matrix` has the wrong shape or a value that is not finite, or an id is repeated.
    """

    def __init__(
        self, ids: Iterable[object], matrix: ArrayLike, name: str = "given", encoder: str | None = None
    ) -> None:
        record_ids = convert_ids(ids)
        vectors = validate_embedding_matrix(matrix, _PARAMETER)
        if len(vectors) != len(record_ids):
            message = f"The embeddings {name!r} have {len(vectors):,} rows, but {len(record_ids):,} ids."
            raise InputError(f"{message} Pass one id for each row.", parameter=_PARAMETER)
        order = sorted(range(len(record_ids)), key=record_ids.__getitem__)  # so that the digest ignores the order
        self.ids = [record_ids[index] for index in order]
        self.matrix = vectors[order]
        self.matrix.flags.writeable = False
        self.name = name
        self.encoder = encoder
        self._row_by_id = {record_id: row for row, record_id in enumerate(self.ids)}
        for row, record_id in enumerate(self.ids):
            if self._row_by_id[record_id] != row:
                message = f"The embeddings {name!r} repeat the id {record_id!r}. Keep one row for each record."
                raise InputError(message, parameter=_PARAMETER)

    def __repr__(self) -> str:
        return f"DocumentEmbeddings({self.name!r}, {len(self.ids):,} records, {self.matrix.shape[1]} dimensions)"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DocumentEmbeddings) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @cached_property
    def digest(self) -> str:
        """A hash of the ids and the matrix."""
        digest = hashlib.sha256(json.dumps(self.ids).encode())
        digest.update(self.matrix.data)
        return digest.hexdigest()[:16]

    def find_rows(self, corpus: Corpus) -> NDArray[np.int64]:
        """Find the row of `matrix` for each document of a corpus.

        Parameters
        ----------
        corpus
            The corpus to model.

        Returns
        -------
        numpy.ndarray
            Shape (documents,).

        Raises
        ------
        InputError
            If a document has no embedding.
        """
        rows = np.array([self._row_by_id.get(record_id, -1) for record_id in corpus.ids], np.int64)
        if missing_count := np.count_nonzero(rows < 0):
            raise InputError(
                f"The embeddings {self.name!r} lack {missing_count:,} of the {len(corpus):,} documents, such as "
                f"{corpus.ids[rows.argmin()]!r}. Their ids are like {self.ids[0]!r}. Give every document a row with "
                "the id that it has in the corpus, or exclude those records.",
                parameter=_PARAMETER,
            )
        return rows


def validate_embedding_matrix(matrix: ArrayLike, parameter: str) -> NDArray[np.float32]:
    """Convert embeddings to a float32 array of shape (documents, dimensions), or raise an `InputError`."""
    try:
        with np.errstate(over="ignore"):
            vectors = np.asarray(matrix, np.float32)
    except (TypeError, ValueError) as error:
        message = f"The embeddings are not a matrix of numbers ({error}). Pass vectors of equal length."
        raise InputError(message, parameter=parameter) from None
    if vectors.ndim != 2 or not len(vectors) or not 2 <= vectors.shape[1] <= MAX_DIMENSION:
        raise InputError(
            f"The embeddings have shape {vectors.shape}; expected one row for each document, and from 2 to "
            f"{MAX_DIMENSION:,} columns.",
            parameter=parameter,
        )
    if not (is_finite := np.isfinite(vectors).all(axis=1)).all():
        message = f"Row {is_finite.argmin() + 1:,} of the embeddings has a missing or infinite value. Compute it again."
        raise InputError(message, parameter=parameter)
    return vectors
