"""Batches of documents as sparse tensors."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding, embedding_bag

from topicsound.models.neural.config import InputEncoding
from topicsound.models.neural.word_sampling import WordSample


class ActiveWords(NamedTuple):
    """The part of the vocabulary that a step uses. `WordSample` documents the fields."""

    words: Tensor
    weights: Tensor
    observed_count: int


class Batch(NamedTuple):
    """`words`, `docs`, `counts` and `inputs` have one entry for each distinct word of each document."""

    doc_starts: Tensor
    words: Tensor
    docs: Tensor
    counts: Tensor
    inputs: Tensor
    doc_lengths: Tensor
    active: ActiveWords | None = None
    """None if the step uses all words. Otherwise `words` indexes `active.words`, and not the vocabulary."""

    def select_rows(self, word_table: Tensor, *, only_observed: bool = False) -> Tensor:
        """Select the active words' rows from a table with a row per word. The table then gets a sparse gradient."""
        if self.active is None:
            return word_table
        row_count = self.active.observed_count if only_observed else None
        return embedding(self.active.words[:row_count], word_table, sparse=True)

    def weight_logits(self, word_logits: Tensor) -> Tensor:
        """Shift the active words' logits, so that their softmax normaliser is unbiased for that of all words."""
        return word_logits if self.active is None else word_logits + self.active.weights.log()[:, None]

    def sum_over_words(self, rows: Tensor) -> Tensor:
        """Estimate the sum of a table with a row per word, from the active words' rows."""
        return rows.sum() if self.active is None else self.active.weights @ rows.sum(dim=1)

    def multiply_sparse(self, values: Tensor, word_table: Tensor) -> Tensor:
        """Multiply the sparse (documents, words) matrix whose entries are `values` by a table with a row per word."""
        return embedding_bag(self.words, word_table, self.doc_starts, mode="sum", per_sample_weights=values)


def build_batch(
    word_counts: sparse.csr_array,
    input_encoding: InputEncoding,
    idf: NDArray[np.float32],
    dtype: torch.dtype,
    device: torch.device,
    sample: WordSample | None = None,
) -> Batch:
    """Convert a (documents, words) matrix to a batch. `idf` is each word's inverse document frequency."""
    document_count = word_counts.shape[0]
    docs = np.repeat(np.arange(document_count), np.diff(word_counts.indptr))
    doc_lengths = np.bincount(docs, word_counts.data, document_count)
    inputs = word_counts.data
    if input_encoding == "proportions":
        inputs = inputs / doc_lengths[docs]
    elif input_encoding == "tf-idf":
        inputs = np.log1p(inputs) * idf[word_counts.indices]
        inputs /= np.sqrt(np.bincount(docs, inputs * inputs, document_count))[docs]
    words, active = word_counts.indices, None
    if sample is not None:
        words = sample.entry_indices
        weights = torch.tensor(sample.weights, dtype=dtype, device=device)
        active = ActiveWords(torch.tensor(sample.words, device=device), weights, sample.observed_count)
    return Batch(
        doc_starts=torch.tensor(word_counts.indptr[:-1], dtype=torch.int64, device=device),
        words=torch.tensor(words, dtype=torch.int64, device=device),
        docs=torch.tensor(docs, dtype=torch.int64, device=device),
        counts=torch.tensor(word_counts.data, dtype=dtype, device=device),
        inputs=torch.tensor(inputs, dtype=dtype, device=device),
        doc_lengths=torch.tensor(doc_lengths, dtype=dtype, device=device),
        active=active,
    )
