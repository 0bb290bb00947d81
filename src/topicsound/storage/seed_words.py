"""seed_words.json: the seed words of a study's last sweep."""

from contextlib import suppress
from pathlib import Path

from topicsound.io.atomic import read_json, write_json
from topicsound.io.corruption import translate_read_errors
from topicsound.models.seed_words import SeedWords, get_seed_words, validate_seed_words
from topicsound.storage.records import ConfigurationRecord

_SEED_WORDS_FILE = "seed_words.json"


def load_seed_words(study_path: Path) -> SeedWords:
    path = study_path / _SEED_WORDS_FILE
    with translate_read_errors(path, "Delete it, and pass the seed words again."), suppress(FileNotFoundError):
        return validate_seed_words(dict(read_json(path))) or ()
    return ()


def save_seed_words(study_path: Path, seed_words: SeedWords) -> None:
    write_json(study_path / _SEED_WORDS_FILE, dict(seed_words))


def drop_other_seedings(records: list[ConfigurationRecord], seed_words: SeedWords) -> list[ConfigurationRecord]:
    """Keep the configurations that have no seed words or have `seed_words`. The runs of the others remain stored."""
    return [record for record in records if get_seed_words(record.model) in ((), seed_words)]
