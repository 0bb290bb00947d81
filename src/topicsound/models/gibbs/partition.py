"""A fixed partition of a corpus's tokens into cells, by the part of their document and the part of their word.

With P parts of each, cell (p, s) holds the tokens of document part p and word part (p + s) mod P. Cells with neither
part in common can be sampled at the same time. The partition depends only on the corpus, never on the number of cores.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.cores import get_core_lease
from topicsound.corpus.corpus import Corpus
from topicsound.models.gibbs.blocks import (
    MAX_BLOCK_SIZE,
    BlockSchedule,
    group_by_word,
    order_documents,
    partition_tokens,
)
from topicsound.text.ragged import compute_offsets, concatenate_ranges

MAX_PARTS = 16
_MIN_TOKENS = 100_000
# With fewer, a cell's blocks are rarely full.
_MIN_TOKENS_PER_CELL = 3000
_MIN_DOCUMENTS_PER_PART = 2 * MAX_BLOCK_SIZE
_MIN_SEGMENT_TOKENS = 20
_WORDS_PER_GROUP = 4  # Their rows fill whole pairs of cache lines, so two threads never write to one.


class Partition(NamedTuple):
    schedule: BlockSchedule
    """The cells in row-major order. A frequent word or a long document may repeat within a block."""
    cell_starts: NDArray[np.int64]
    """The first block of each cell, and then the number of blocks."""
    row_starts: NDArray[np.int64]
    """The first row of each document part, and then the number of rows."""

    @property
    def part_count(self) -> int:
        return len(self.row_starts) - 1

    def group_by_word(self) -> Partition:
        """Reorder the tokens within each cell for the sparse kernel."""
        return Partition(*group_by_word(self.schedule, self.cell_starts), self.row_starts)


def count_parts(corpus: Corpus) -> int:
    """Count the parts of the default partition: a power of two, which is 1 if the corpus is too small to divide."""
    document_count = np.count_nonzero(corpus.lengths)
    part_count = MAX_PARTS if corpus.n_tokens >= _MIN_TOKENS else 1
    while part_count > 1 and (
        corpus.n_tokens < _MIN_TOKENS_PER_CELL * part_count**2 or document_count < _MIN_DOCUMENTS_PER_PART * part_count
    ):
        part_count //= 2
    return part_count


def get_default_partition(corpus: Corpus, *, is_sparse: bool = False) -> Partition:
    """Get the read-only partition of all chains on `corpus` with one kernel."""
    if is_sparse:
        return corpus.cache.get_or_compute("sparse_partition", lambda: get_default_partition(corpus).group_by_word())
    return corpus.cache.get_or_compute("partition", lambda: build_partition(corpus, count_parts(corpus)))


def build_partition(corpus: Corpus, part_count: int, max_block_size: int = MAX_BLOCK_SIZE) -> Partition:
    """Divide the documents and the words into `part_count` parts each, with nearly equal numbers of tokens."""
    frequencies = np.bincount(corpus.tokens, minlength=corpus.n_words)
    word_parts = _assign_word_parts(frequencies, part_count)
    # A frequent word has too many of its cells' tokens to occur once per block. It gets several aliases, none of which
    # repeats. A block then removes at most a few thousandths of that word's tokens from the counts.
    alias_counts = np.ceil(frequencies * (2 * max_block_size * part_count / corpus.n_tokens)).astype(np.int32)
    alias_starts = compute_offsets(alias_counts).astype(np.int32)
    alias_words = np.repeat(np.arange(corpus.n_words, dtype=np.uint32), alias_counts)

    sorted_docs = order_documents(corpus)
    part_docs = [sorted_docs[part::part_count] for part in range(part_count)]
    row_starts = compute_offsets(np.array([len(docs) for docs in part_docs]))
    lengths = corpus.lengths
    token_starts = compute_offsets(np.array([lengths[docs].sum() for docs in part_docs]))
    words = np.zeros(corpus.n_tokens + 2 * MAX_BLOCK_SIZE, np.uint32)
    rows = np.zeros(len(words), np.uint32)

    def schedule_part(part: int) -> list[NDArray[np.int64]]:
        """Fill the part's range of `words` and `rows`, and return the ends of each of its cells' blocks."""
        docs = part_docs[part]
        tokens = corpus.tokens[concatenate_ranges(corpus.offsets[docs], lengths[docs])]
        token_docs = np.repeat(np.arange(len(docs), dtype=np.int32), lengths[docs])
        steps = ((word_parts - part) % part_count).astype(np.uint8)[tokens]
        aliases = (alias_starts[tokens] + token_docs % alias_counts[tokens])[np.argsort(steps, kind="stable")]
        cell_lengths = np.bincount(steps.astype(np.int64) * len(docs) + token_docs, minlength=part_count * len(docs))
        block_ends = []
        start = token_starts[part]
        for doc_lengths in cell_lengths.reshape(part_count, len(docs)):
            offsets = compute_offsets(doc_lengths)
            cell = slice(start, start + offsets[-1])
            cell_aliases, aliases = aliases[: offsets[-1]], aliases[offsets[-1] :]
            segment_docs, starts, ends = _split_documents(offsets, max_block_size)
            block_starts = partition_tokens(
                cell_aliases, starts, ends, len(alias_words), max_block_size, words[cell], rows[cell]
            )
            words[cell] = alias_words[words[cell]]
            rows[cell] = row_starts[part] + segment_docs[rows[cell]]
            block_ends.append(start + block_starts[1:])
            start = cell.stop
        return block_ends

    cells = [cell for part_cells in get_core_lease().map_indices(schedule_part, part_count) for cell in part_cells]
    schedule = BlockSchedule(np.concatenate([[0], *cells]), words, rows, np.argsort(np.concatenate(part_docs)))
    return Partition(schedule, compute_offsets(np.array([len(cell) for cell in cells])), row_starts)


def _split_documents(offsets: NDArray[np.int64], max_block_size: int) -> tuple[NDArray[np.int64], ...]:
    """Divide a cell's documents into segments, and return the document, the start and the end of each.

    A block takes one token of a segment, so a document with more tokens than the cell has full blocks needs several.
    """
    max_length = max(_MIN_SEGMENT_TOKENS, offsets[-1] // (2 * max_block_size))
    segment_counts = -(-np.diff(offsets) // max_length)
    docs = np.repeat(np.arange(len(segment_counts)), segment_counts)
    starts = offsets[docs] + max_length * concatenate_ranges(np.zeros_like(segment_counts), segment_counts)
    ends = np.minimum(starts + max_length, offsets[docs + 1])
    order = np.argsort(starts - ends, kind="stable")  # the longest first, so that the last blocks are full too
    return docs[order], starts[order], ends[order]


def _assign_word_parts(frequencies: NDArray[np.int64], part_count: int) -> NDArray[np.int64]:
    """Assign groups of consecutive words, the most frequent first, to the part that has the fewest tokens so far."""
    group_sizes = np.add.reduceat(frequencies, np.arange(0, len(frequencies), _WORDS_PER_GROUP))
    groups = np.argsort(-group_sizes, kind="stable")
    group_parts = np.empty(len(groups), np.int64)
    part_sizes = [(0, part) for part in range(part_count)]
    for group, group_size in zip(groups.tolist(), group_sizes[groups].tolist(), strict=True):
        size, part = part_sizes[0]
        group_parts[group] = part
        heapq.heapreplace(part_sizes, (size + group_size, part))
    return np.repeat(group_parts, _WORDS_PER_GROUP)[: len(frequencies)]
