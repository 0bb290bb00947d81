"""The options of `Study.curate`, which are declared as in `topicsound.options`."""

import re
from collections.abc import Mapping
from dataclasses import field
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, PlainValidator

from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.option_fields import Option
from topicsound.options import Names, validate_list_source
from topicsound.validation import Range, define_validated_dataclass, to_tuple

MAX_TOPIC_NUMBER = 10**6
MAX_SPLIT_PARTS = 20

Number = Annotated[int, Range(0, MAX_TOPIC_NUMBER)]


def _split_numbers(value: Any) -> Any:
    """Accept a number, a text such as "3,7", or a list of either."""
    if value is None:
        return None
    items = (re.findall(r"[^\s,;+]+", item) if isinstance(item, str) else [item] for item in to_tuple(value))
    return [number for numbers in items for number in numbers]


def _split_groups(value: Any) -> Any:
    """Accept one list of numbers, or several."""
    if (groups := to_tuple(value)) is None:
        return None
    return [groups] if all(isinstance(item, Integral) for item in groups) else list(map(_split_numbers, groups))


def parse_assignments(parameter: str, example: str, value: Any) -> Any:
    """Accept a mapping, or texts such as "3,7=VALUE", which assign one value to each of the numbers."""
    if value is None or isinstance(value, Mapping):
        return value or {}
    assignments: dict[str, str] = {}
    for text in to_tuple(value):
        if not (match := re.fullmatch(r"([0-9,\s]*[0-9]\s*)=(.*)", str(text), re.DOTALL)):
            template = "{param:{name}} is {text!r}; expected the form {example}."
            message = Message(template, name=parameter, text=str(text)[:60], example=example)
            raise InputError(message, parameter=parameter)
        assignments |= dict.fromkeys(_split_numbers(match[1]), match[2].strip())
    return assignments


Numbers = Annotated[tuple[Number, ...] | None, BeforeValidator(_split_numbers)]


@define_validated_dataclass
class CurationOptions:
    """Changes to a curation. They apply in the order of the fields."""

    reset: Annotated[bool, Option("Discard all edits. The file is kept as curation.previous.toml.")] = False
    file: Annotated[
        Path | None, Option("Replace the edits by those of a file, such as one from the report.", "FILE")
    ] = None
    undo: Annotated[
        tuple[Literal["last"] | Number, ...] | None,
        BeforeValidator(lambda value: ["last"] if value is True else _split_numbers(value or None)),
        Option("The edits to undo, by their numbers from 1, or last.", "LIST", parse=str),
    ] = None
    merge: Annotated[
        tuple[tuple[Number, ...], ...] | None,
        BeforeValidator(_split_groups),
        Option("Topics to merge into the first of them, as in 3,7.", "LIST", arity="repeated", parse=str),
    ] = None
    split: Annotated[
        Numbers, Option("Topics to split. Their parts get new numbers.", "LIST", arity="repeated", parse=str)
    ] = None
    parts: Annotated[int, Range(2, MAX_SPLIT_PARTS), Option("The number of parts of each split.", "N")] = 2
    exclude: Annotated[
        PathLike[str] | tuple[str, ...] | None,
        PlainValidator(partial(validate_list_source, "exclude")),
        Option("A file of the ids of records to exclude.", "FILE"),
    ] = None
    exclude_where: Annotated[
        Names,
        Option("Exclude the records that satisfy a condition, as in 'year < 2000'.", "CONDITION", arity="repeated"),
    ] = None
    exclude_topics: Annotated[
        Numbers,
        Option("Drop topics, with the records in which they are the largest.", "LIST", arity="repeated", parse=str),
    ] = None
    drop: Annotated[Numbers, Option("Topics to drop. Their records are kept.", "LIST", arity="repeated", parse=str)] = (
        None
    )
    themes: Annotated[Number | None, Option("Group the topics into this many themes.", "N")] = None
    move: Annotated[
        dict[Number, Number],
        BeforeValidator(partial(parse_assignments, "move", "5,9=2")),
        Option("Move topics to a theme. An unused number creates one.", "TOPICS=THEME", arity="repeated", parse=str),
    ] = field(default_factory=dict)
    name: Annotated[
        dict[Number, str | None],
        BeforeValidator(partial(parse_assignments, "name", "7=Pottery")),
        Option("Name a topic. An empty name restores its label.", "N=NAME", arity="repeated", parse=str),
    ] = field(default_factory=dict)
    theme_name: Annotated[
        dict[Number, str | None],
        BeforeValidator(partial(parse_assignments, "theme_name", "2=Ceramics")),
        Option("Name a theme.", "N=NAME", arity="repeated", parse=str),
    ] = field(default_factory=dict)
