"""Reading a mutated export gives a consistent ingestion report, or an `InputError` that names the file."""

import gzip
import os
import random
import re

import pytest
from exports import WRITERS, write_export

import topicsound as ts
from topicsound.corpus.items import explode_items

ROUND_COUNT = int(os.environ.get("FUZZ_ROUNDS", "10"))
SYNTAX_TOKENS = [
    *(bytes([byte]) for byte in b'{}[]<>",;|\t\n\r\\@&-:=$%\0\xff'),
    b"null",
    b"\nER\n",
    b"[[1]]",
    b"{}",
    b"1e999",
]


def mutate_bytes(data, generator):
    """Replace random ranges between word boundaries with nothing, a syntax token or a copy of another range."""
    for _ in range(generator.choice([1, 1, 2, 6])):
        boundaries = [match.start() + generator.randrange(2) for match in re.finditer(rb"\W", data)] or [0]
        start = generator.choice(boundaries)
        next_boundaries = [boundary for boundary in boundaries if boundary > start][:12]
        end = generator.choice([start, start + 1, *next_boundaries, len(data)])
        copy_start = generator.choice(boundaries)
        replacements = [b"", generator.choice(SYNTAX_TOKENS), data[copy_start : copy_start + generator.randrange(80)]]
        data = data[:start] + generator.choice(replacements) + data[end:]
    return data


@pytest.mark.parametrize("file_name", [*WRITERS, "scopus.csv.gz"])
def test_read_handles_mutated_export(file_name, tmp_path):
    data = WRITERS[file_name.removesuffix(".gz")]().encode()
    if file_name.endswith(".gz"):
        data = gzip.compress(data, mtime=0)
    error_messages = []
    for seed in range(ROUND_COUNT):
        try:
            corpus = ts.read(write_export(tmp_path, file_name, mutate_bytes(data, random.Random(seed))))
        except ts.InputError as error:
            error_messages.append(error.message)
            continue
        assert len(corpus) + len(corpus.account.dropped) == corpus.account.records
        if "references" in corpus.metadata.columns:
            assert explode_items(corpus.metadata["references"])["doc"].is_in(range(len(corpus))).all()
    assert all(file_name in message for message in error_messages)
