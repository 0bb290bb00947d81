"""Prepare the texts of a Parquet file with gensim and simplemma: `python prepare_peer.py FILE`."""

import sys

import polars as pl
from peer_job import prepare_texts

if __name__ == "__main__":
    prepare_texts(pl.read_parquet(sys.argv[1])["text"])
