"""Conversions between option values and their text."""

import math
import re
from collections.abc import Sequence

from topicsound.diagnostics import Message
from topicsound.errors import InputError

_MAX_RANGE_LENGTH = 10_000
_SECONDS_PER_UNIT = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def split_list(text: str) -> list[str]:
    """Split at commas, semicolons and white space."""
    return re.findall(r"[^,;\s]+", text)


def parse_topic_counts(text: str) -> list[int]:
    """Parse numbers and inclusive ranges, such as "5,10..50:10"."""
    topic_counts: list[int] = []
    for item in split_list(text):
        match = re.fullmatch(r"(-?[0-9]{1,9})(?:\.\.([0-9]{1,9})(?::([1-9][0-9]{0,8}))?)?", item)
        values = range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1)) if match else ()
        if not 0 < len(values) <= _MAX_RANGE_LENGTH:
            message = Message(
                "{param:topics} contains {item!r}; expected integers from 2 to 10,000, "
                "as in 10,20,50 or 2..50 or 10..100:10.",
                item=item,
            )
            raise InputError(message, parameter="topics")
        topic_counts += values
    return topic_counts


def parse_seeds(text: str) -> int | str | list[int | str]:
    """Parse a count of seeds, or a list of them if there is a comma. Other text is left for validation to reject."""
    items = [int(item) if re.fullmatch(r"-?[0-9]{1,20}", item) else item for item in split_list(text)]
    return items[0] if len(items) == 1 and "," not in text else items


def format_seeds(seeds: Sequence[int]) -> str:
    """Invert `parse_seeds`."""
    if list(seeds) == list(range(len(seeds))):
        return str(len(seeds))
    return "".join(f"{seed}," for seed in seeds)


def parse_duration(value: object) -> float:
    """Convert seconds, or a text such as "90s", "10m" or "1h30m", to seconds."""
    text = (f"{value:.9f}" if isinstance(value, float) else str(value)).lower().replace(" ", "")
    parts = re.findall(r"([0-9]+(?:\.[0-9]+)?)([a-z]*)", text)
    seconds = sum(float(number) * _SECONDS_PER_UNIT.get(unit, math.nan) for number, unit in parts)
    if "".join(map("".join, parts)) != text or not seconds > 0:
        message = Message("{param:budget} is {value!r}; expected a duration such as 90s, 10m or 1h30m.", value=value)
        raise InputError(message, parameter="budget")
    return seconds
