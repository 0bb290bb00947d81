"""The application of a study's curation.toml to its selected model."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from topicsound.analysis.curation.description import describe_edit
from topicsound.analysis.curation.state import CurationState
from topicsound.analysis.curation.stored_values import StoredValues
from topicsound.analysis.curation.transfer import transfer_edits
from topicsound.analysis.topic_names import match_topics
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.storage.curation import Curation, CurationFile
from topicsound.storage.edits import Edit, NameTopic
from topicsound.storage.state import CURATION_FILE, TOPIC_NAMES_FILE
from topicsound.storage.store import Store


def apply_edits(state: CurationState, edits_by_number: Mapping[int, Edit], source_name: str) -> None:
    """Apply edits that were made on the same model. An error names the edit and its `source_name`."""
    for number, edit in edits_by_number.items():
        try:
            state.apply_edit(edit)
        except InputError as error:
            template = "{source}, edit {number} ({edit}): {cause}"
            values = {"source": source_name, "number": number, "edit": describe_edit(edit), "cause": error.message}
            raise InputError(Message(template, **values)) from None


def apply_curation(store: Store, state: CurationState, curation: Curation) -> list[Diagnostic]:
    """Apply the edits to an unedited `state`. If they were made on another model, transfer them to matching topics."""
    path = CurationFile(store.path).path
    if not curation.edits or curation.run_name in (None, state.stored_values.run_name):
        names = dict(state.names)
        apply_edits(state, dict(enumerate(curation.edits, 1)), str(path))
        return _diagnose_overridden_names(names, state)

    run_name = curation.run_name or ""
    try:
        source_fit = store.load_fit(run_name)
    except KeyError:
        message = Message(
            "{path} was made for the run {run!r}, which is not in this study. Delete the file, or its line 'run' if "
            "its topic numbers are this study's. To keep a curation for more records, use {command:update}.",
            path=path,
            run=run_name[:80],
        )
        raise InputError(message) from None
    has_same_documents = store.find_run(run_name)[0] in store.list_configurations()
    source = CurationState(source_fit, StoredValues(store, run_name, can_compute=has_same_documents), {})
    incomplete_edits = transfer_edits(curation.edits, source, state, match_topics(source_fit, state.base_fit))
    template = "The edits of {file} were made on another model, and apply to the matching topics of this one."
    notes = [Diagnostic("curation_transferred", template, severity="info", file=CURATION_FILE)]
    if incomplete_edits:
        template = "These edits of {file} refer to another model's topics that have no match in this one: {edits}."
        listing = "; ".join(map(describe_edit, incomplete_edits))
        notes.append(Diagnostic("unmatched_edits", template, file=CURATION_FILE, edits=listing))
    return notes


def warn_about_removed_edits(notes: Sequence[Diagnostic], backup_path: Path | None) -> None:
    """Warn if a file with edits that could not be transferred has been replaced. `notes` are of `apply_curation`."""
    for note in notes:
        if backup_path and note.code == "unmatched_edits":
            template = (
                "{file} now edits the selected model, and lacks these edits of the earlier one: {edits}. "
                "To return to them, select that model and pass {path} as {param:file} to {command:curate}."
            )
            values: dict[str, Any] = {**note.values, "path": str(backup_path)}
            warnings.warn(Diagnostic("edits_removed", template, **values), stacklevel=2)


def _diagnose_overridden_names(names: Mapping[int, str], state: CurationState) -> list[Diagnostic]:
    named_topics = sorted({edit.topic for edit in state.edits if isinstance(edit, NameTopic)} & state.names.keys())
    if not (topics := [topic for topic in named_topics if names.get(topic, state.names[topic]) != state.names[topic]]):
        return []
    template = "{curation} overrides the names that {names} gives to these topics: {topics}. Delete one of each pair."
    files: dict[str, Any] = {"curation": CURATION_FILE, "names": TOPIC_NAMES_FILE}
    return [Diagnostic("overridden_topic_names", template, topics=", ".join(map(str, topics)), **files)]
