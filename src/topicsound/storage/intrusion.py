"""The answer keys of the word-intrusion sheets that a study has exported, one file per run."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from topicsound.io.atomic import read_json, write_json
from topicsound.io.corruption import translate_read_errors
from topicsound.storage.records import compute_digest

_DIRECTORY_NAME = "intrusion"


class IntrusionQuestion(NamedTuple):
    """One row of a sheet, with its answer: ``words[intruder_index]`` is not a top word of `topic`."""

    code: str
    run_name: str
    topic: int
    words: list[str]
    intruder_index: int


def save_answer_key(study_directory: Path, run_name: str, questions: Iterable[IntrusionQuestion]) -> None:
    entries = {
        question.code: {"topic": question.topic, "words": question.words, "intruder": question.intruder_index}
        for question in questions
    }
    path = study_directory / _DIRECTORY_NAME / f"{compute_digest(run_name)}.json"
    write_json(path, {"run": run_name, "questions": entries})


def load_answer_keys(study_directory: Path) -> list[IntrusionQuestion]:
    """Load the questions of all runs."""
    questions = []
    for path in sorted((study_directory / _DIRECTORY_NAME).glob("*.json")):
        with translate_read_errors(path, "Export the sheet again."):
            contents = read_json(path)
            questions += [
                IntrusionQuestion(code, contents["run"], entry["topic"], entry["words"], entry["intruder"])
                for code, entry in contents["questions"].items()
            ]
    return questions
