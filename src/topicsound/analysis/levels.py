"""The two levels of a delivered model: its topics, and the themes that group them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from topicsound.analysis.consensus import Consensus
from topicsound.evaluation.support import TopicSupport
from topicsound.models.fit import Fit

type LevelKind = Literal["topic", "theme"]
LEVEL_KINDS = ("topic", "theme")


@dataclass(frozen=True, eq=False)
class TopicLevel:
    """The curated topics or the themes. Every analysis of topics takes either.

    Attributes
    ----------
    fit
        A model with one column for each of `numbers`, on the records that are not excluded.
    names
        The names that the user gave, by number.
    consensus
        The comparison with the configuration's runs, or None if it has only one.
    """

    kind: LevelKind
    fit: Fit
    names: Mapping[int, str]
    consensus: Consensus | None
    load_labels: Callable[[], list[str]]
    load_support: Callable[[], TopicSupport]

    @property
    def numbers(self) -> list[int]:
        return self.fit.topic_numbers

    @cached_property
    def labels(self) -> list[str]:
        """For each column, the name, or else the generated label. No two are the same."""
        return self.load_labels()

    @cached_property
    def support(self) -> TopicSupport:
        return self.load_support()
