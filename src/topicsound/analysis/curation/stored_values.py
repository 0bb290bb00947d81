"""The themes and the splits that edits refer to. They are stored, so that an edit means the same in every release."""

from collections.abc import Callable, Mapping

import numpy as np

from topicsound.analysis.themes import build_theme_tree
from topicsound.errors import InputError
from topicsound.models.base import Arrays
from topicsound.models.fit import Fit
from topicsound.storage.records import compute_digest
from topicsound.storage.store import Store


class StoredValues:
    """The entries of one trained model in a study's directory "curation".

    Without `can_compute`, a missing entry is an `InputError`.
    """

    def __init__(self, store: Store, run_name: str, *, can_compute: bool = True) -> None:
        self._can_compute = can_compute
        self._files = store.curation_arrays
        self.run_name = run_name

    def load_themes(self, fit: Fit, topics_key: str | None, count: int | None) -> dict[int, int]:
        """Get the theme of each topic of `fit`, which `topics_key` identifies unless it is the trained model."""

        def cut_tree() -> Arrays:
            tree = build_theme_tree(fit)
            return {"themes": tree.cut(count or tree.default_count)}

        themes = self._load_or_compute(self._format_name("themes", topics_key, count), cut_tree)["themes"]
        return dict(zip(fit.topic_numbers, themes.tolist(), strict=True))

    def save_default_themes(self, themes: list[int]) -> None:
        self._files.save_arrays(self._format_name("themes", None, None), {"themes": np.array(themes)})

    def load_split(
        self, key: str | None, topic_key: str, part_count: int, fit_split: Callable[[], Arrays]
    ) -> tuple[str, Arrays]:
        """Get the split that `key` names if it is stored, or else the one of the topic that `topic_key` identifies."""
        if key and (arrays := self.find_split(key)) and len(arrays["sizes"]) == part_count:
            return key, arrays
        key = compute_digest([self.run_name, topic_key, part_count])[:8]
        return key, self._load_or_compute(f"split-{key}", fit_split)

    def find_split(self, key: str) -> Arrays | None:
        return self._files.load_arrays(f"split-{key}")

    def save_split(self, key: str, arrays: Arrays) -> None:
        self._files.save_arrays(f"split-{key}", arrays)

    def load_inherited_labels(self) -> dict[str, str]:
        """Get the labels that an update has carried over, by the keys of `index_labels_by_content`."""
        arrays = self._files.load_arrays(self._format_name("labels"))
        return dict(arrays["labels"].tolist()) if arrays else {}

    def save_inherited_labels(self, labels: Mapping[str, str]) -> None:
        self._files.save_arrays(self._format_name("labels"), {"labels": np.array(list(labels.items()), str)})

    def _load_or_compute(self, name: str, compute: Callable[[], Arrays]) -> Arrays:
        if not self._can_compute and self._files.load_arrays(name) is None:
            raise InputError(f"The run {self.run_name} has no stored {name}, and was trained on other documents.")
        return self._files.load_or_compute(name, compute)

    def _format_name(self, prefix: str, *key: object) -> str:
        return f"{prefix}-{compute_digest([self.run_name, *key])}"
