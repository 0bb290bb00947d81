"""Changes to a study's curation."""

from collections.abc import Callable, Iterator, Sequence
from os import PathLike

from topicsound.analysis.curation.loading import apply_edits, warn_about_removed_edits
from topicsound.analysis.curation.model import CuratedModel
from topicsound.analysis.curation.state import CurationState
from topicsound.curation_options import CurationOptions
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.readers.filters import find_excluded_ids
from topicsound.storage import edits
from topicsound.storage.curation import Curation, CurationFile, read_curation
from topicsound.storage.edits import Edit
from topicsound.storage.store import Store


def edit_curation(store: Store, options: CurationOptions, load_model: Callable[[Curation], CuratedModel]) -> None:
    """Apply `options` to the stored curation, and save the result unless any of them is invalid."""
    file = CurationFile(store.path)
    curation = Curation() if options.reset or options.file else file.load_curation()
    if options.file:
        curation = read_curation(options.file)
    model = load_model(Curation())
    transfer_notes = []
    if curation.run_name not in (None, model.curation.run_name):
        transferred = load_model(curation)
        curation, transfer_notes = transferred.curation, transferred.notes
    remaining_edits = _remove_edits(curation.edits, options.undo or ())
    try:
        apply_edits(model.state, remaining_edits, str(options.file or file.path))
    except InputError as error:
        if not options.undo:
            raise
        template = "A remaining edit would be invalid, so list it in {param:undo} too. {cause}"
        raise InputError(Message(template, cause=error.message), parameter="undo") from None
    for edit in _iterate_new_edits(options, model.state):
        _apply_new_edit(model.state, edit)

    backup_path = file.discard_curation() if options.reset or options.file or not model.state.edits else None
    if model.state.edits:
        backup_path = file.save_curation(model.curation) or backup_path
        if store.state.load_selection() is None:  # so that the curated model stays selected
            store.state.selection_path.unlink(missing_ok=True)
    model.save_dropped_records()
    warn_about_removed_edits(transfer_notes, options.file or backup_path)


def _remove_edits(stored_edits: Sequence[Edit], numbers: Sequence[int | str]) -> dict[int, Edit]:
    """Return the remaining edits by their numbers, from 1."""
    remaining = dict(enumerate(stored_edits, 1))
    for number in {len(stored_edits) if number == "last" else int(number) for number in numbers}:
        if remaining.pop(number, None) is None:
            expected = f"expected 1 to {len(stored_edits)}" if stored_edits else "but the study has no edits"
            template = "{param:undo} is {number}, {expected}. {command:curate} without options lists the edits."
            raise InputError(Message(template, number=number or "last", expected=expected), parameter="undo")
    return remaining


def _iterate_new_edits(options: CurationOptions, state: CurationState) -> Iterator[Edit]:
    """Yield each edit after the one before it has been applied to `state`."""
    for topics in options.merge or ():
        yield edits.Merge(merge=topics)
    for topic in options.split or ():
        first_part = state.next_topic_number
        yield edits.Split(split=topic, into=tuple(range(first_part, first_part + options.parts)))
    if isinstance(options.exclude, PathLike) or options.exclude:
        yield edits.ExcludeIds(exclude_ids=find_excluded_ids(state.base_fit.corpus, options.exclude))
    for condition in options.exclude_where or ():
        yield edits.ExcludeWhere(exclude_where=condition)
    if options.exclude_topics:
        yield edits.ExcludeTopics(exclude_topics=options.exclude_topics)
    if options.drop:
        yield edits.Drop(drop=options.drop)
    if options.themes is not None:
        yield edits.Regroup(themes=options.themes)
    for theme in dict.fromkeys(options.move.values()):
        yield edits.Move(move=tuple(topic for topic in options.move if options.move[topic] == theme), theme=theme)
    for topic, name in options.name.items():
        yield edits.NameTopic(topic=topic, name=name or "")
    for theme, name in options.theme_name.items():
        yield edits.NameTheme(theme=theme, name=name or "")


def _apply_new_edit(state: CurationState, edit: Edit) -> None:
    state.apply_edit(edit)
    if isinstance(edit, edits.ExcludeWhere) and not state.exclusion_counts[len(state.edits) - 1]:
        message = f"No remaining record has {edit.exclude_where[:80]}. Check the spelling of the value, or use ~."
        raise InputError(message, parameter="exclude_where")
