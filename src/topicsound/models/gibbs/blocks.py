"""The order in which an iteration visits the tokens.

For the dense kernel, no document and no word repeats within a block. For the sparse one, a block has only one word.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicsound._internal.cores import get_core_lease
from topicsound._internal.jit import compile_kernel
from topicsound.corpus.corpus import Corpus

MAX_BLOCK_SIZE = 64
_MAX_PROBES = 4  # the number of a document's next tokens that are tried before the document skips a block
_OPEN_ROWS_PER_SLOT = 4  # extra open documents keep blocks full while others have only a frequent word to offer


class BlockSchedule(NamedTuple):
    """The tokens in sampling order. `words` and `rows` end with padding, which the kernels may read."""

    block_starts: NDArray[np.int64]
    words: NDArray[np.uint32]
    rows: NDArray[np.uint32]
    """Each token's row in the document-topic counts. Rows are numbered in order of first use."""
    doc_rows: NDArray[np.int64]
    """The row of each of the corpus's documents."""


def get_default_schedule(corpus: Corpus, *, is_sparse: bool = False) -> BlockSchedule:
    """Get the read-only schedule of all chains on `corpus` with one kernel."""
    if is_sparse:
        return corpus.cache.get_or_compute("sparse_schedule", lambda: group_by_word(get_default_schedule(corpus))[0])
    return corpus.cache.get_or_compute("block_schedule", lambda: build_schedule(corpus, _choose_block_size(corpus)))


def group_by_word(
    schedule: BlockSchedule, cell_starts: NDArray[np.int64] | None = None
) -> tuple[BlockSchedule, NDArray[np.int64]]:
    """Sort each cell's tokens by word and row, into one block per word. Also return the new `cell_starts`.

    `cell_starts` holds the first block of each cell, and then the number of blocks. By default there is one cell.
    """
    token_starts = schedule.block_starts[[0, -1] if cell_starts is None else cell_starts]
    keys = schedule.words.astype(np.uint64) << np.uint64(32) | schedule.rows
    get_core_lease().map_indices(
        lambda cell: keys[token_starts[cell] : token_starts[cell + 1]].sort(), len(token_starts) - 1
    )
    words = (keys >> np.uint64(32)).astype(np.uint32)
    block_starts = np.union1d(np.flatnonzero(np.diff(words[: token_starts[-1]])) + 1, token_starts)
    sorted_schedule = BlockSchedule(block_starts, words, keys.astype(np.uint32), schedule.doc_rows)
    return sorted_schedule, np.searchsorted(block_starts, token_starts)


def _choose_block_size(corpus: Corpus) -> int:
    """Keep the probability of rejecting a block, about size^2 / (2 * tokens), below 1/8."""
    return min(MAX_BLOCK_SIZE, max(1, math.isqrt(corpus.n_tokens) // 2))


def order_documents(corpus: Corpus) -> NDArray[np.int64]:
    """Return the indices of the documents in the order in which they are visited."""
    # Long documents come first, so that an iteration does not end with one-token blocks from a single document.
    # Content hashes break ties, so that the order of the documents in the input does not affect the result.
    return np.lexsort((corpus.content_keys, -corpus.lengths))


def build_schedule(corpus: Corpus, max_block_size: int) -> BlockSchedule:
    """Partition a corpus's tokens into blocks of at most `max_block_size`."""
    row_docs = order_documents(corpus)
    words = np.zeros(corpus.n_tokens + 2 * MAX_BLOCK_SIZE, np.uint32)
    rows = np.zeros(len(words), np.uint32)
    row_starts = corpus.offsets[:-1][row_docs]
    row_ends = corpus.offsets[1:][row_docs]
    block_starts = partition_tokens(
        corpus.tokens.copy(), row_starts, row_ends, corpus.n_words, max_block_size, words, rows
    )
    return BlockSchedule(block_starts, words, rows, np.argsort(row_docs))


@compile_kernel
def partition_tokens(
    tokens: NDArray[np.int32],
    cursors: NDArray[np.int64],
    row_ends: NDArray[np.int64],
    n_words: int,
    max_block_size: int,
    words: NDArray[np.uint32],
    rows: NDArray[np.uint32],
) -> NDArray[np.int64]:
    """Fill `words` and `rows`, and return the block boundaries. `tokens` and `cursors` are overwritten.

    Each block takes at most one token from each open document, and opens further documents while it has room.
    """
    block_starts = [0]
    word_last_blocks = np.zeros(n_words, np.int64)
    open_rows = np.empty(_OPEN_ROWS_PER_SLOT * max_block_size, np.int64)
    open_count = 0
    next_row = 0
    scheduled_count = 0
    while scheduled_count < len(tokens):
        block = len(block_starts)
        block_limit = scheduled_count + max_block_size
        visited_count = 0
        retained_count = 0
        while visited_count < open_count or (
            scheduled_count < block_limit and open_count < len(open_rows) and next_row < len(row_ends)
        ):
            if visited_count == open_count:
                open_rows[open_count] = next_row
                open_count += 1
                next_row += 1
            row = open_rows[visited_count]
            visited_count += 1
            cursor = cursors[row]
            probe_end = min(cursor + _MAX_PROBES, row_ends[row]) if scheduled_count < block_limit else cursor
            for probe in range(cursor, probe_end):
                word = tokens[probe]
                if word_last_blocks[word] != block:
                    word_last_blocks[word] = block
                    tokens[probe] = tokens[cursor]
                    words[scheduled_count] = word
                    rows[scheduled_count] = row
                    scheduled_count += 1
                    cursors[row] += 1
                    break
            if cursors[row] < row_ends[row]:
                open_rows[retained_count] = row
                retained_count += 1
        open_count = retained_count
        block_starts.append(scheduled_count)
    return np.array(block_starts)
