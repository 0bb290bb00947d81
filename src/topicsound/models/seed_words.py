"""Seed words as a hyperparameter: the names of topics, and the words that steer each of them."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, NamedTuple

from topicsound._internal.formatting import format_count
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.option_fields import Option
lazy from topicsound.readers.seed_words import clean_cell, read_seed_words, split_entries

MAX_SEED_WORDS = 10_000
SEEDED_TOPICS_KEY = "seeded_topics"
"""The array of a run or a consensus that has the column of each seeded topic, in the order of `SeedWords`."""
FOUND_KEY = "seeded_topics_found"
"""The array that says, in the same order, whether the corpus has the topic's subject."""
NOT_FOUND_SUFFIX = " (not found)"
SEED_WORDS_OPTION = Option(
    "A file with a topic's name and its seed words on each line, as in 'Pottery: sherd, kiln', or none.",
    "FILE",
    "the study's last value",
    format=lambda _: "seed-words.txt",
)


class SeededTopic(NamedTuple):
    name: str
    entries: tuple[str, ...]
    """Words and phrases, in lower case and sorted."""


type SeedWords = tuple[SeededTopic, ...]
"""Sorted by name, so that the order of the input changes neither a configuration's key nor its runs."""


def validate_seed_words(value: Any) -> SeedWords | None:
    """Convert a file, a dict from names to words, or a list of such pairs. None, "none" and no topics give None."""
    if value is None or (isinstance(value, str) and value.casefold() == "none"):
        return None
    if isinstance(value, str | PathLike):
        value = read_seed_words(value)
    pairs = list(value.items() if isinstance(value, Mapping) else value) if _is_collection(value) else [None]
    names: dict[str, str] = {}
    entries: dict[str, set[str]] = {}
    for pair in pairs:
        match pair:
            case str(name), words if clean_cell(name) and (texts := _list_strings(words)) is not None:
                name = names.setdefault(clean_cell(name).casefold(), clean_cell(name))
                entries.setdefault(name, set()).update(entry.lower() for text in texts for entry in split_entries(text))
            case _:
                template = "{param:seed_words} is {value}; expected a file, or a dict from names to lists of words."
                raise InputError(Message(template, value=f"{value!r:.80}"), parameter="seed_words")
    if empty_names := [name for name, words in entries.items() if not words]:
        template = "The topic {name!r} in {param:seed_words} has no words. List some, or remove the topic."
        raise InputError(Message(template, name=empty_names[0][:80]), parameter="seed_words")
    if (count := sum(map(len, entries.values()))) > MAX_SEED_WORDS:
        template = "{param:seed_words} has {count:,} words, but the limit is {limit:,}. Five to ten per topic suffice."
        raise InputError(Message(template, count=count, limit=MAX_SEED_WORDS), parameter="seed_words")
    return tuple(SeededTopic(name, tuple(sorted(entries[name]))) for name in sorted(entries, key=str.casefold)) or None


def format_seed_words(seed_words: SeedWords) -> list[str]:
    """Format the lines of a file of seed words."""
    return [f"{name}: {', '.join(entries)}" for name, entries in seed_words]


def summarize_seed_words(seed_words: SeedWords) -> str:
    """Identify seed words briefly enough for a table's cell."""
    digest = hashlib.sha256(json.dumps(seed_words).encode()).hexdigest()[:6]
    return f"{format_count(len(seed_words), 'topic')} ({digest})"


def get_seed_words(model: object) -> SeedWords:
    """Get the seed words of any model. They are empty if it has none."""
    return getattr(model, "seed_words", None) or ()


def name_seeded_topics(model: object, arrays: Mapping[str, Any]) -> dict[int, str]:
    """Name the seeded columns of a run or a consensus. `NOT_FOUND_SUFFIX` marks a subject that the corpus lacks."""
    if SEEDED_TOPICS_KEY not in arrays:
        return {}
    topics = zip(arrays[SEEDED_TOPICS_KEY].tolist(), get_seed_words(model), arrays[FOUND_KEY], strict=True)
    return {column: name if is_found else name + NOT_FOUND_SUFFIX for column, (name, _), is_found in topics}


def diagnose_missing_subjects(names: Iterable[str]) -> Diagnostic | None:
    """Warn about those of the names from `name_seeded_topics` that are marked as not found."""
    missing = [name.removesuffix(NOT_FOUND_SUFFIX) for name in names if name.endswith(NOT_FOUND_SUFFIX)]
    template = (
        "These seeded subjects were not found: {names}. Their words rarely occur in the same documents, or their "
        "topics lie mostly in other documents. Do not report them; revise {param:seed_words}, or add topics."
    )
    return Diagnostic("seeded_topics_not_found", template, names=", ".join(map(repr, missing))) if missing else None


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _list_strings(words: Any) -> list[str] | None:
    texts = list(words) if _is_collection(words) else [words]
    return texts if all(isinstance(text, str) for text in texts) else None
