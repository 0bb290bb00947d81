"""The methods of `Study` that list, edit, update and compare topics."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import polars as pl

from topicsound.curation_options import CurationOptions
from topicsound.io.atomic import protect_directory
from topicsound.option_fields import document_options, get_option_values
from topicsound.options import SourceOptions
from topicsound.storage.store import check_study_writable
from topicsound.study.base import FilePath, StudyBase
from topicsound.validation import validate_value
lazy from topicsound.analysis.alignment import align_topics
lazy from topicsound.analysis.curation.editing import edit_curation
lazy from topicsound.analysis.curation.summary import CurationSummary, summarize_curation
lazy from topicsound.analysis.updating.update import check_update_directory, update_study


class CurationMethods(StudyBase):
    def topics(self, names: Mapping[int, str | None] | Sequence[str | None] | None = None) -> pl.DataFrame:
        """List the topics of the selected model, and optionally name them.

        Parameters
        ----------
        names
            Names by topic number, or a list that starts at topic 0. They are saved in the study's ``names.csv``.
            None removes a name.

        Returns
        -------
        polars.DataFrame
            One row per topic, with its name, label, theme, prevalence, top words, coherence, support and status. After
            `validate`, it also has the column "replicated".

        Raises
        ------
        InputError
            If a topic number is out of range, or ``names.csv`` is invalid.
        """
        self._load_selected_run().save_topic_names(_validate_topic_names(names))
        return self._load_curated_run().build_topic_table()

    def themes(self) -> pl.DataFrame:
        """List the themes, which group the topics of the selected model. `curate` changes their number.

        Returns
        -------
        polars.DataFrame
            One row per theme, with the columns of `topics` and the numbers of its "topics".
        """
        return self._load_curated_run().build_theme_table()

    @document_options(CurationOptions)
    def curate(self, **options: Any) -> CurationSummary:
        """Edit the selected model, and save the edits in ``curation.toml``. All later steps use the result.

        The edits apply in the order of the parameters. Nothing is saved unless all are valid.

        Parameters
        ----------
        undo
            The numbers of the edits to undo, from 1, or True for the last one.
        merge
            Topics to merge into the first of them, as in ``[3, 7]``, or several such lists.
        exclude
            The ids of the records to exclude, or the path of a file that lists them.
        move
            The new theme of some topics, as in ``{5: 2, 9: 2}``. An unused number creates a theme.
        name, theme_name
            Names by topic number and by theme number. None restores the generated label.

        Returns
        -------
        dict
            All "edits" so far, the labels of the "topics" and "themes" by number, the numbers of "records" and of
            "excluded_records", and "notes".

        Raises
        ------
        InputError
            If an edit is invalid, or depends on one that is undone.
        """
        if (changes := CurationOptions(**options)) != CurationOptions():
            check_study_writable(self.path, "Curating a model")
            with self._store.lock_runs(self.progress):
                edit_curation(self._store, changes, self._load_selected_run().apply_curation)
        return summarize_curation(self._load_curated_run().curated)

    @document_options(SourceOptions)
    def update(self, source: Any, output: FilePath, **options: Any) -> Self:
        """Add records, in a new study whose model continues the selected one. This study is not changed.

        The topics keep their numbers, names, labels, themes and curation. A subject that the model lacks becomes a
        topic that `topics` marks as "new". The columns default to those that this study was read with.

        Parameters
        ----------
        source
            Anything that `topicsound.read` accepts, or a corpus. It may repeat the study's records.
        output
            The new study's directory. It must be absent or empty, or hold an interrupted call's result.

        Returns
        -------
        Study
            The new study.

        Raises
        ------
        InputError
            If the records cannot be read, this study has no trained run or no texts, or `output` is in use.
        """
        output = validate_value("output", output, Path)
        source_options = SourceOptions(**options)
        check_update_directory(self.path, output)
        with protect_directory(self.path):
            selected_run = self._load_curated_run()
            update_study(self._store, selected_run, source, source_options, output, self._execution.jobs, self.progress)
        return type(self)(output, progress=self.progress, **get_option_values(self._execution))

    def compare(self, other: StudyBase | FilePath, *, level: str = "topic") -> pl.DataFrame:
        """Align the topics of two studies by their words. The studies may have different documents and options.

        Parameters
        ----------
        other
            A study, or its directory.
        level
            "topic" or "theme".

        Returns
        -------
        polars.DataFrame
            One row per pair, with the number, label and share on each side, the "similarity", and the "relation":
            "same" or "similar" for a one-to-one match; "merged" or "split" if a topic's closest one has another match;
            "absent" or "new" if only this study or only `other` has the topic.

        Raises
        ------
        InputError
            If either study has no trained run.
        """
        other = other if isinstance(other, StudyBase) else type(self)(validate_value("other", other, Path))
        return align_topics(self._load_curated_run().get_level(level), other._load_curated_run().get_level(level))


def _validate_topic_names(names: Any) -> dict[int, str | None]:
    """Convert a mapping, a pandas Series or a sequence of names to a dict by topic number."""
    if names is None:
        return {}
    pairs = names.items() if hasattr(names, "items") else enumerate(validate_value("names", names, list[Any]))
    return validate_value("names", dict(pairs), dict[int, str | None])
