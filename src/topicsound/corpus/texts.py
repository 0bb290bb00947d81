"""The raw texts of a corpus's documents, which only a sentence-transformer needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl


@dataclass(frozen=True, eq=False)
class DocumentTexts:
    """A table of ``id``, ``text`` and ``heading``, or the Parquet file of one, which is read on demand."""

    source: pl.DataFrame | Path | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Omit the texts from pickles, so that a saved model or a cluster's workers do not receive them."""
        return DocumentTexts, ()

    def load_table(self, ids: Sequence[str]) -> pl.DataFrame | None:
        """Load the rows of `ids`, in that order, or return None if any is unavailable."""
        table = self.source
        if isinstance(table, Path):
            table = pl.read_parquet(table, glob=False, hive_partitioning=False) if table.is_file() else None
        if table is None:
            return None
        rows = pl.DataFrame({"id": ids}, {"id": pl.String}).join(table, "id", maintain_order="left")
        return rows if rows.height == len(ids) else None
