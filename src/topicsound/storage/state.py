"""The small files that a study's steps leave for later steps: saved options, the selected run, an unfinished search."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.io.atomic import read_json, write_json
from topicsound.io.corruption import translate_read_errors
from topicsound.option_fields import get_option_values
from topicsound.options import ReportOptions, ScoreOptions

_OPTION_FILES: dict[type, str] = {ScoreOptions: "scoring.json", ReportOptions: "reporting.json"}
_SELECTION_FILE = "choice.json"
_SEARCH_FILE = "search.json"
_FINISHED_SEARCH_FILE = "last_search.json"
_SEEDING_FILE = "seeding.json"
GENERIC_WORDS_FILE = "generic_words.csv"
TOPIC_NAMES_FILE = "names.csv"
CURATION_FILE = "curation.toml"
DROPPED_RECORDS_FILE = "dropped.csv"
REPORT_FILE = "report.html"


class StoredTemplate(NamedTuple):
    """A model's name and its hyperparameters, as JSON values. An attachment is a digest and a name."""

    model_name: str
    hyperparameters: dict[str, Any]


class SearchState(NamedTuple):
    """The inputs of a search. Its progress follows from the stored runs."""

    templates: list[StoredTemplate]
    seeds: tuple[int, ...] | None
    score_options: ScoreOptions


class StateFiles:
    def __init__(self, study_directory: Path) -> None:
        self._directory = study_directory
        self.selection_path = study_directory / _SELECTION_FILE
        self._search_path = study_directory / _SEARCH_FILE
        self._finished_search_path = study_directory / _FINISHED_SEARCH_FILE

    def list_paths(self) -> list[Path]:
        """List the files that the scores, the selected run its topic names and its curation depend on."""
        file_names = [_OPTION_FILES[ScoreOptions], _SELECTION_FILE, _SEARCH_FILE, TOPIC_NAMES_FILE, CURATION_FILE]
        return [self._directory / file_name for file_name in file_names]

    def load_options[Options: (ScoreOptions, ReportOptions)](self, options_class: type[Options]) -> Options:
        """Load the options that were last saved, or the defaults."""
        path = self._directory / _OPTION_FILES[options_class]
        with translate_read_errors(path, "Delete it, and pass the options again."), suppress(FileNotFoundError):
            return options_class(**dict(read_json(path)))
        return options_class()

    def has_options(self, options: ScoreOptions) -> bool:
        """Return whether `load_options` would return `options`."""
        with suppress(InputError):
            return self.load_options(ScoreOptions) == options
        return False

    def save_options(self, options: ScoreOptions | ReportOptions) -> None:
        write_json(self._directory / _OPTION_FILES[type(options)], get_option_values(options))

    def load_selection(self) -> str | None:
        """Load the run name or the configuration key that the user selected, or None to follow the recommendation."""
        with translate_read_errors(self.selection_path, self.selection_hint), suppress(FileNotFoundError):
            run_name = read_json(self.selection_path)["run"]
            return None if run_name is None else str(run_name)
        return None

    def save_selection(self, run_name: str | None) -> None:
        write_json(self.selection_path, {"run": run_name})

    def load_random_state(self) -> int:
        path = self._directory / _SEEDING_FILE
        with translate_read_errors(path, "Delete it, and pass the random state again."), suppress(FileNotFoundError):
            return int(read_json(path)["random_state"])
        return 0

    def save_random_state(self, random_state: int) -> None:
        if random_state != self.load_random_state():
            write_json(self._directory / _SEEDING_FILE, {"random_state": random_state})

    @property
    def selection_hint(self) -> Message:
        return Message("Select a run again with {command:choose {path}}.", path=self._directory)

    def has_unfinished_search(self) -> bool:
        return self._search_path.exists()

    def has_finished_search(self) -> bool:
        return self._finished_search_path.exists()

    def load_search(self) -> SearchState:
        """Load the unfinished search, or else the last finished one."""
        path = self._search_path if self.has_unfinished_search() else self._finished_search_path
        with translate_read_errors(path, "Delete it, and start the search again; its runs are kept."):
            contents = read_json(path)
            templates = [StoredTemplate(entry["model"], entry["values"]) for entry in contents["series"]]
            seeds = None if contents["seeds"] is None else tuple(contents["seeds"])
            return SearchState(templates, seeds, ScoreOptions(**contents["scoring"]))

    def save_search(self, search: SearchState) -> None:
        series = [{"model": template.model_name, "values": template.hyperparameters} for template in search.templates]
        scoring = get_option_values(search.score_options)
        write_json(self._search_path, {"series": series, "seeds": search.seeds, "scoring": scoring})

    def finish_search(self) -> None:
        self._search_path.replace(self._finished_search_path)
