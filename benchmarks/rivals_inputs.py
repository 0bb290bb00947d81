"""The inputs that the methods of `rivals.py` share: a sample of a corpus, its tokens and its document embeddings."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from harness import measure_cpu_time
lazy from sentence_transformers import SentenceTransformer

import topicsound as ts

ENCODER_NAME = "sentence-transformers/all-MiniLM-L6-v2"


class DocumentEmbeddings(NamedTuple):
    path: Path
    """A Parquet file with the columns id and embedding."""
    cpu_seconds: float


@dataclass
class RunInputs:
    """The inputs of one run of every method."""

    sample_path: Path
    """The sample of the corpus, which is encoded once."""
    records_path: Path
    """The records to model: `sample_path`, or a subsample of it."""
    random_state: int
    topic_count: int | None
    """None until topicsound's default study has chosen it."""

    @cached_property
    def corpus(self) -> ts.Corpus:
        """The tokens of the records, with their generic words."""
        return ts.read(self.records_path)

    @cached_property
    def embeddings(self) -> DocumentEmbeddings:
        return encode_documents(self.sample_path)

    def load_embedding_matrix(self) -> np.ndarray:
        """Load the embeddings of the documents of `corpus`, in its order."""
        ids = pl.DataFrame({"id": self.corpus.ids})
        table = ids.join(pl.read_parquet(self.embeddings.path), "id", maintain_order="left")
        return np.stack(table["embedding"].to_numpy())


def write_sample(records_path: Path, directory: Path, max_records: int, seed: int) -> Path:
    """Write a random sample of at most `max_records` records, unless `directory` has one, and return its path."""
    sample_path = directory / "sample.parquet"
    if not sample_path.exists():
        directory.mkdir(parents=True, exist_ok=True)
        records = pl.read_parquet(records_path)
        records.sample(min(max_records, len(records)), seed=seed).write_parquet(sample_path)
    return sample_path


def encode_documents(sample_path: Path) -> DocumentEmbeddings:
    """Encode each record's title and text, which topicsound models too, unless the sample's directory has them."""
    embeddings_path = sample_path.with_name("embeddings.parquet")
    result_path = embeddings_path.with_suffix(".json")
    if not result_path.exists():
        records = pl.read_parquet(sample_path)
        texts = records.select(pl.concat_str("title", "text", separator="\n", ignore_nulls=True)).to_series()
        encoder = SentenceTransformer(ENCODER_NAME, device="cpu")
        cpu_seconds, embeddings = measure_cpu_time(encoder.encode, texts.to_list())
        column = pl.Series("embedding", embeddings).cast(pl.List(pl.Float32))
        records.select("id", column).write_parquet(embeddings_path)
        result_path.write_text(json.dumps({"cpu_seconds": cpu_seconds}))
    return DocumentEmbeddings(embeddings_path, json.loads(result_path.read_text())["cpu_seconds"])
