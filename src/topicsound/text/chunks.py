"""Dictionary encoding of whitespace-delimited chunks, so that later steps analyse each unique chunk once."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint64
from numpy.typing import NDArray

from topicsound._internal.jit import compile_inline, compile_kernel
from topicsound.text.ragged import compute_offsets, count_codes

_SPACE = ord(" ")  # this byte and the control characters below it are delimiters

# The kernel reads blocks of eight bytes, as little-endian integers.
_BLOCK_BYTES = 8
_LOW_BITS = np.uint64(0x0101010101010101)
_HIGH_BITS = np.uint64(0x8080808080808080)
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

# The columns of the hash table. The key of a chunk that is shorter than a block is its bytes, and that of any other is
# its hash with `_HASHED_KEY_FLAG`. A key of 0 marks an empty slot. The value has the code in its low 32 bits, and the
# offset in the dictionary in its high 32 bits.
_KEY, _VALUE = range(2)
_SLOT_WIDTH = 2
_HASHED_KEY_FLAG = np.uint64(1 << 63)
_INITIAL_SLOT_COUNT = 1 << 12
_TEXTS_PER_BATCH = 256  # small batches reuse their memory


class ChunkSequences(NamedTuple):
    """Texts as chunks: text ``d`` is ``unique_chunks[codes[offsets[d]:offsets[d + 1]]]``."""

    codes: NDArray[np.int32]
    offsets: NDArray[np.int64]
    unique_chunks: pl.Series

    def count_occurrences(self) -> NDArray[np.int64]:
        """Count the occurrences of each unique chunk."""
        return count_codes(self.codes, self.offsets, len(self.unique_chunks))[0]

    def match_pattern(self, pattern: str) -> NDArray[np.bool_]:
        """Return whether each unique chunk contains a match of the regular expression."""
        return self.unique_chunks.str.contains(pattern).to_numpy()


def split_chunks(texts: pl.Series) -> ChunkSequences:
    """Split texts at ASCII whitespace. `texts` must not contain nulls."""
    text_offsets = compute_offsets(texts.str.len_bytes().to_numpy().astype(np.int64) + 1)
    text_bytes = np.zeros(text_offsets[-1] + _BLOCK_BYTES, np.uint8)
    for start in range(0, len(texts), _TEXTS_PER_BATCH):
        batch_bytes = b" ".join([*texts.slice(start, _TEXTS_PER_BATCH).cast(pl.Binary).to_list(), b""])
        text_bytes[text_offsets[start] :][: len(batch_bytes)] = np.frombuffer(batch_bytes, np.uint8)
    # Both buffers have worst-case sizes. Only the pages that the kernel writes use physical memory.
    codes = np.empty(len(text_bytes) // 2 + 1, np.int32)
    dictionary = np.empty(len(text_bytes), np.uint8)
    offsets = np.zeros(len(texts) + 1, np.int64)
    dictionary_length = _encode_chunks(
        text_bytes, _view_blocks(text_bytes), text_offsets[1:], codes, offsets, dictionary, _view_blocks(dictionary)
    )
    unique_chunks = pl.Series([dictionary[:dictionary_length].tobytes().decode()]).str.split(" ")[0].head(-1)
    return ChunkSequences(codes[: offsets[-1]], offsets, unique_chunks)


def _view_blocks(buffer: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Create a view whose element ``i`` is the block that starts at byte ``i`` of `buffer`."""
    return np.ndarray(len(buffer) - _BLOCK_BYTES + 1, np.uint64, buffer.data, strides=(1,))


@compile_inline
def _cut_block(block: Any) -> Any:
    """Return the bytes of `block` before its first delimiter, and their number."""
    # The lowest bit of this mask is the high bit of the first byte that is at most `_SPACE`.
    delimiter_mask = (block - _LOW_BITS * uint64(_SPACE + 1)) & ~block & _HIGH_BITS
    if not delimiter_mask:
        return block, _BLOCK_BYTES
    byte_count = np.int64(trailing_zeros(delimiter_mask)) >> 3
    return block & ((uint64(1) << uint64(8 * byte_count)) - uint64(1)), byte_count


@compile_inline
def _read_chunk(text_blocks: Any, start: int) -> Any:
    """Return the key and the end of the chunk at `start`."""
    key, byte_count = _cut_block(text_blocks[uint64(start)])
    end = start + byte_count
    while byte_count == _BLOCK_BYTES:
        block, byte_count = _cut_block(text_blocks[uint64(end)])
        key = ((key ^ (key >> uint64(32))) * _HASH_MULTIPLIER + block) | _HASHED_KEY_FLAG
        end += byte_count
    return key, end


@compile_inline
def _is_same_chunk(text_blocks: Any, start: int, end: int, dictionary_blocks: Any, dictionary_offset: Any) -> bool:
    """Return whether the chunk from `start` to `end` equals the dictionary entry at `dictionary_offset`."""
    for index in range(0, end - start + 1, _BLOCK_BYTES):
        dictionary_block = dictionary_blocks[dictionary_offset + uint64(index)]
        if _cut_block(text_blocks[uint64(start + index)])[0] != _cut_block(dictionary_block)[0]:
            return False
    return True


@compile_inline
def _compute_slot(key: Any, slot_count: int) -> Any:
    return (((key ^ (key >> uint64(32))) * _HASH_MULTIPLIER) >> uint64(33)) & uint64(slot_count - 1)


@compile_kernel
def _encode_chunks(
    text_bytes: Any, text_blocks: Any, text_ends: Any, codes: Any, offsets: Any, dictionary: Any, dictionary_blocks: Any
) -> int:
    """Fill `codes`, `offsets` and `dictionary`, and return the number of bytes written to `dictionary`.

    The dictionary lists the unique chunks in code order, each followed by a space. The hash table uses linear probing.
    """
    table = np.zeros((_INITIAL_SLOT_COUNT, _SLOT_WIDTH), np.uint64)
    chunk_count = unique_count = dictionary_length = position = 0
    text_index = 0
    while text_index < len(text_ends):
        # Resizing outside the inner loop keeps the table's reference counting out of it.
        if 2 * unique_count > len(table):
            table = _resize_table(table)
        while position < text_ends[text_index] and 2 * unique_count <= len(table):
            key, end = _read_chunk(text_blocks, position)
            if end > position:
                slot = _find_slot(table, key, text_blocks, position, end, dictionary_blocks)
                if not table[slot, _KEY]:
                    table[slot, _KEY] = key
                    table[slot, _VALUE] = uint64(unique_count) | uint64(dictionary_length) << uint64(32)
                    for index in range(position, end):
                        dictionary[uint64(dictionary_length + index - position)] = text_bytes[uint64(index)]
                    dictionary_length += end - position + 1
                    dictionary[dictionary_length - 1] = _SPACE
                    unique_count += 1
                codes[uint64(chunk_count)] = np.int32(table[slot, _VALUE])
                chunk_count += 1
            position = end + 1
        if position == text_ends[text_index]:
            text_index += 1
            offsets[text_index] = chunk_count
    return dictionary_length


@compile_inline
def _find_slot(table: Any, key: Any, text_blocks: Any, start: int, end: int, dictionary_blocks: Any) -> Any:
    """Find the slot of the chunk from `start` to `end`, or else the empty slot for it."""
    slot = _compute_slot(key, len(table))
    while table[slot, _KEY]:
        if table[slot, _KEY] == key and (
            key < _HASHED_KEY_FLAG
            or _is_same_chunk(text_blocks, start, end, dictionary_blocks, table[slot, _VALUE] >> uint64(32))
        ):
            break
        slot = (slot + uint64(1)) & uint64(len(table) - 1)
    return slot


@compile_kernel
def _resize_table(table: Any) -> Any:
    """Rehash the entries into a table with twice as many slots."""
    new_table = np.zeros((2 * len(table), _SLOT_WIDTH), np.uint64)
    for old_slot in range(len(table)):
        if table[old_slot, _KEY]:
            slot = np.int64(_compute_slot(table[old_slot, _KEY], len(new_table)))
            while new_table[slot, _KEY]:
                slot = (slot + 1) & (len(new_table) - 1)
            for column in range(_SLOT_WIDTH):
                new_table[slot, column] = table[old_slot, column]
    return new_table
