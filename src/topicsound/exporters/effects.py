"""The output file of `Study.effects`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from topicsound.exporters.identity import identify_study
from topicsound.exporters.output_paths import check_table_path
from topicsound.io.manifest import OutputManifest
from topicsound.io.tables import write_table
from topicsound.storage.store import Store


def prepare_effects_writer(path: Path, store: Store, run_name: str) -> Callable[[pl.DataFrame], None]:
    """Check that `path` may be written, before any regression runs, and return the function that writes it."""
    check_table_path(path, store.path)
    manifest = OutputManifest(path.parent, [path.name], "effects", identify_study(store))
    return lambda table: manifest.write(path.name, partial(write_table, table), run_name)
