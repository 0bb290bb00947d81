"""Splitting texts into chunks and words."""

from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicsound as ts
from topicsound.text.chunks import split_chunks


@given(st.lists(st.text("ab é\n\t語", max_size=30), max_size=6))
def test_split_chunks_matches_str_split(texts):
    texts = [*texts, " ".join(map(str, range(5000)))]  # enough unique chunks to resize the hash table
    codes, offsets, unique_chunks = split_chunks(pl.Series(texts))
    assert unique_chunks.is_unique().all()
    decoded_texts = [unique_chunks[codes[start:end]].to_list() for start, end in pairwise(offsets)]
    assert decoded_texts == [text.split() for text in texts]


def test_split_chunks_distinguishes_chunks_at_block_boundaries():
    chunks = [f"{'a' * length}{suffix}" for length in range(1, 26) for suffix in ("", "!", "é")]
    codes, _, unique_chunks = split_chunks(pl.Series([" ".join(chunks), "\t".join(chunks)]))
    assert unique_chunks.to_list() == chunks
    assert codes.tolist() == 2 * list(range(len(chunks)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The AI of COVID-19's spread, in 2020: a long-term view", "ai covid-19 spread long term view"),
        ("ﬁre Cafe\u0301 hy\u00adphen ＡＢＣ", "fire café hyphen abc"),
        ("Москва и NATO; العربية हिन्दी", "москва nato العربية हिन्दी"),
        ("l’histoire d'Europe CO2 3D 42", "histoire europe co2 3d"),
    ],
)
def test_read_splits_and_normalizes_words(text, expected):
    assert ts.read({"text": [text]}, language="en").token_lists() == [expected.split()]
