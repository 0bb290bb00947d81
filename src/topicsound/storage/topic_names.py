"""The files of topic names: names.csv, which users edit, and shown.json, which records the run last shown to them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import polars as pl

from topicsound.corpus.frames import find_column, require_column
from topicsound.errors import InputError
from topicsound.io.atomic import read_json, write_json
from topicsound.io.tables import write_table
from topicsound.readers.edited_tables import read_edited_table
from topicsound.storage.state import TOPIC_NAMES_FILE

_SHOWN_RUN_FILE = "shown.json"
_SCHEMA = {"topic": pl.Int64, "name": pl.String, "top_words": pl.String, "run": pl.String}
_REQUIRED_COLUMNS = ("topic", "name")
_ALTERNATIVE_NAME_COLUMN = "label"
_TOPIC_NUMBER_PATTERN = r"(?i)^(?:topic[ _]?)?([0-9]{1,9})(?:[.,]0+)?$"


class TopicNameRow(NamedTuple):
    """A row of names.csv. Blank cells are None."""

    topic: int
    name: str | None
    top_words: str | None
    run_name: str | None

    @property
    def key(self) -> str:
        """The identifier of this row in `ShownRun.run_names_by_row`."""
        return f"{self.topic} {self.name}"


class ShownRun(NamedTuple):
    """The run whose topics were last listed, reported or exported."""

    run_name: str
    run_names_by_row: dict[str, str]
    """The run to which each row without a run name was assigned, by `TopicNameRow.key`."""


@dataclass(frozen=True, eq=False)
class TopicNameTable:
    """The contents of names.csv, including the columns that the user added."""

    frame: pl.DataFrame

    def list_rows(self) -> list[TopicNameRow]:
        return [TopicNameRow(*cells) for cells in self.frame.select(*_SCHEMA).iter_rows()]

    def fill_run_name(self, run_name: str) -> TopicNameTable:
        """Assign the rows without a run to `run_name`."""
        return TopicNameTable(self.frame.with_columns(pl.col("run").fill_null(run_name)))

    def rename_run(self, run_name: str, new_run_name: str) -> TopicNameTable:
        """Keep only the rows of one run, and assign them to another."""
        return TopicNameTable(self.frame.filter(pl.col("run") == run_name).with_columns(run=pl.lit(new_run_name)))

    def replace_run(
        self, run_name: str, names: Mapping[int, str], top_words: Mapping[int, Sequence[str]]
    ) -> TopicNameTable:
        """List every topic of one run first. Keep the user's columns, and the other runs' rows that the user edited."""
        topics = list(top_words)
        columns = {
            "topic": topics,
            "name": [names.get(topic) or None for topic in topics],
            "top_words": [", ".join(words) for words in top_words.values()],
            "run": [run_name] * len(topics),
        }
        is_same_run = pl.col("run") == run_name
        user_columns = self.frame.filter(is_same_run).drop("name", "top_words", "run").unique("topic", keep="last")
        run_rows = pl.DataFrame(columns, _SCHEMA).join(user_columns, "topic", how="left", maintain_order="left")
        is_edited = pl.any_horizontal(pl.exclude("topic", "top_words", "run").is_not_null())
        return TopicNameTable(pl.concat([run_rows, self.frame.filter(~is_same_run, is_edited)], how="diagonal"))


class TopicNameFiles:
    """Loads and saves the two files of one study."""

    def __init__(self, study_directory: Path) -> None:
        self.table_path = study_directory / TOPIC_NAMES_FILE
        self._shown_run_path = study_directory / _SHOWN_RUN_FILE

    def load_table(self) -> TopicNameTable:
        """Load names.csv in any encoding and dialect that a spreadsheet saves. A missing or blank file has no rows."""
        path = self.table_path
        if not path.exists() or not path.read_bytes().strip():
            return TopicNameTable(pl.DataFrame(schema=_SCHEMA))
        frame = self._standardize_columns(read_edited_table(path, [*_SCHEMA, _ALTERNATIVE_NAME_COLUMN]))
        frame = frame.select(pl.all().cast(pl.String).str.strip_chars().replace("", None))
        topic_numbers = frame["topic"].str.extract(_TOPIC_NUMBER_PATTERN).cast(pl.Int64)
        if topic_numbers.has_nulls():
            invalid_cell = frame["topic"].filter(topic_numbers.is_null())[0] or ""
            raise InputError(f"{path} has a row whose topic is {invalid_cell!r}; expected a topic number, from 0.")
        return TopicNameTable(frame.with_columns(topic=topic_numbers))

    def save_table(self, table: TopicNameTable) -> None:
        write_table(table.frame, self.table_path)

    def load_shown_run(self) -> ShownRun | None:
        """Load shown.json, or return None if it is missing or corrupt."""
        with suppress(OSError, ValueError, KeyError):
            contents = read_json(self._shown_run_path)
            return ShownRun(contents["run"], contents["typed"])
        return None

    def save_shown_run(self, shown_run: ShownRun) -> None:
        write_json(self._shown_run_path, {"run": shown_run.run_name, "typed": shown_run.run_names_by_row})

    def _standardize_columns(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Give the columns of `_SCHEMA` their standard spelling, and add the optional ones that are missing."""
        alternative_column = find_column(frame.columns, [_ALTERNATIVE_NAME_COLUMN])
        if alternative_column and not find_column(frame.columns, ["name"]):
            frame = frame.rename({alternative_column: "name"})
        for name in _SCHEMA:
            if name in _REQUIRED_COLUMNS or find_column(frame.columns, [name]):
                frame = frame.rename({require_column(frame.columns, name, None, str(self.table_path)): name})
            else:
                frame = frame.with_columns(pl.lit(None).alias(name))
        return frame
