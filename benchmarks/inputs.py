"""Export files of any size, generated from real abstracts and their references."""

from pathlib import Path

import numpy as np
import polars as pl

MAX_WORDS_BY_LENGTH = {"short": 30, "long": 250}

_REFERENCES_PER_ABSTRACT = 10
_MAX_PAIR_DISTANCE = 500


def write_export(source_path: Path, record_count: int, length: str, output_path: Path) -> Path:
    """Write `record_count` records as CSV, and return `output_path`.

    Each record joins the start of one abstract to the end of another with similar references, and has ten references
    from each. `length` is a key of `MAX_WORDS_BY_LENGTH`.
    """
    abstracts = pl.read_parquet(source_path, columns=["text", "year", "references"]).drop_nulls()
    # Sorting by the last reference puts abstracts with similar references in nearby rows.
    abstracts = abstracts.sort(pl.col("references").list.last()).with_columns(pl.col("text").str.split(" "))
    rng = np.random.default_rng(record_count)
    first_indices = rng.integers(abstracts.height, size=record_count)
    second_indices = (first_indices + rng.integers(1, _MAX_PAIR_DISTANCE, record_count)) % abstracts.height
    first_abstracts = abstracts[first_indices]
    second_abstracts = abstracts[second_indices]

    words_per_abstract = MAX_WORDS_BY_LENGTH[length] // 2
    text_starts = first_abstracts["text"].list.head(words_per_abstract).list.join(" ")
    text_ends = second_abstracts["text"].list.tail(words_per_abstract).list.join(" ")
    first_references = first_abstracts["references"].list.head(_REFERENCES_PER_ABSTRACT)
    second_references = second_abstracts["references"].list.tail(_REFERENCES_PER_ABSTRACT)
    pl.DataFrame(
        {
            "id": np.arange(record_count),
            "text": text_starts + " " + text_ends,
            "year": first_abstracts["year"],
            "references": first_references.list.concat(second_references).list.join("; "),
        }
    ).write_csv(output_path)
    return output_path
