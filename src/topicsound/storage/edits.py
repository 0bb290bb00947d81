"""The edits of a curation. Each is one ``[[edit]]`` table of curation.toml, with its fields as the keys."""

import difflib
from collections.abc import Mapping
from dataclasses import MISSING, fields, replace
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from topicsound.curation_options import Number
from topicsound.errors import InputError
from topicsound.validation import define_validated_dataclass, to_tuple

MAX_NAME_LENGTH = 200
_TOPIC_KEYS = ("merge", "split", "drop", "topic", "move", "exclude_topics")


def _normalize_name(name: str) -> str:
    return " ".join(name.split())


def _remove_repeats(items: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(items))


def _convert_ids(ids: Any) -> Any:
    return [str(item) if type(item) is int else item for item in to_tuple(ids) or ()]


Numbers = Annotated[tuple[Number, ...], BeforeValidator(to_tuple), AfterValidator(_remove_repeats)]
Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(_normalize_name)]


@define_validated_dataclass
class Merge:
    """The merged topic has the first number."""

    merge: Numbers


@define_validated_dataclass
class Split:
    """`into` has the parts' numbers, by default the next two unused ones. `key` names the stored division."""

    split: Number
    into: Numbers | None = None
    key: Annotated[str, Field(pattern="^[0-9a-f]{1,20}$")] | None = None


@define_validated_dataclass
class Drop:
    drop: Numbers


@define_validated_dataclass
class NameTopic:
    """An empty name restores the generated label."""

    topic: Number
    name: Name


@define_validated_dataclass
class NameTheme:
    theme: Number
    name: Name


@define_validated_dataclass
class Move:
    """An unused theme number creates a theme."""

    move: Numbers
    theme: Number


@define_validated_dataclass
class Regroup:
    """Cuts the hierarchy of the current topics into this many themes."""

    themes: Number


@define_validated_dataclass
class ExcludeIds:
    exclude_ids: Annotated[tuple[str, ...], BeforeValidator(_convert_ids)]


@define_validated_dataclass
class ExcludeWhere:
    exclude_where: str


@define_validated_dataclass
class ExcludeTopics:
    """Excludes the records whose largest topic is one of these, and drops those topics."""

    exclude_topics: Numbers


type Exclusion = ExcludeIds | ExcludeWhere | ExcludeTopics
type Edit = Merge | Split | Drop | NameTopic | NameTheme | Move | Regroup | Exclusion

EXCLUSION_CLASSES = (ExcludeIds, ExcludeWhere, ExcludeTopics)
_EDIT_CLASSES = (Merge, Split, Drop, NameTopic, NameTheme, Move, Regroup, *EXCLUSION_CLASSES)


def parse_edit(table: Mapping[str, Any]) -> Edit:
    """Convert a table to the edit that has its keys. Their letter case is ignored, and a hyphen is an underscore."""
    values = {key.casefold().replace("-", "_"): value for key, value in table.items()}
    forms = []
    for edit_class in _EDIT_CLASSES:
        required_keys = [field.name for field in fields(edit_class) if field.default is MISSING]
        if set(required_keys) <= set(values) <= {field.name for field in fields(edit_class)}:
            return edit_class(**values)
        forms.append(" and ".join(required_keys))
    keys = " and ".join(values)[:80] or "no key"
    expected = difflib.get_close_matches(keys, forms, 2, cutoff=0.75) or forms
    raise InputError(f"It has {keys}; expected {', or '.join(expected)}. Begin each edit with its own [[edit]] line.")


def serialize_edit(edit: Edit) -> dict[str, Any]:
    """Invert `parse_edit`."""
    values = {field.name: getattr(edit, field.name) for field in fields(edit)}
    return {key: list(value) if type(value) is tuple else value for key, value in values.items() if value is not None}


def list_edited_topics(edit: Edit) -> tuple[int, ...]:
    """List the existing topics that an edit refers to."""
    key = fields(edit)[0].name
    return to_tuple(getattr(edit, key)) if key in _TOPIC_KEYS else ()


def replace_edited_topics(edit: Edit, topics: tuple[int, ...]) -> Edit:
    """Substitute `topics` for those of `list_edited_topics`."""
    key = fields(edit)[0].name
    values: dict[str, Any] = {key: topics if isinstance(getattr(edit, key), tuple) else next(iter(topics), None)}
    return replace(edit, **values) if key in _TOPIC_KEYS else edit
