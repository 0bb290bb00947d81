"""The transfer of a study's filter, options, names and curation to its update."""

import numpy as np

from topicsound.analysis.curation.labelling import Labels, index_labels_by_content, load_labels
from topicsound.analysis.curation.model import CuratedModel
from topicsound.analysis.curation.state import CurationState
from topicsound.analysis.curation.stored_values import StoredValues
from topicsound.analysis.curation.transfer import assign_themes, transfer_edits
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.filters import CorpusFilter, find_words
from topicsound.corpus.tokens import find_word_indices
from topicsound.corpus.word_filter import WordFilter
from topicsound.evaluation.delivery import DeliveredModel
from topicsound.options import ReportOptions, ScoreOptions
from topicsound.storage import edits
from topicsound.storage.curation import Curation, CurationFile
from topicsound.storage.seed_words import load_seed_words, save_seed_words
from topicsound.storage.store import Store
from topicsound.storage.topic_names import TopicNameFiles


def convert_filter(earlier: Store, corpus: Corpus) -> CorpusFilter:
    """Express the earlier study's filter in the vocabulary of `corpus`. Its generic words are determined again."""
    words = earlier.corpus_filter.words

    def convert_words(indices: tuple[int, ...], *, include_phrases: bool) -> tuple[int, ...]:
        entries = [earlier.prepared_corpus.vocabulary[index] for index in indices]
        return tuple(sorted(set().union(*find_words(corpus, entries, include_phrases=include_phrases).values())))

    converted = WordFilter(
        convert_words(words.removed, include_phrases=True),
        convert_words(words.kept, include_phrases=False),
        words.keeps_generic_words,
    )
    return CorpusFilter(converted, earlier.corpus_filter.excluded_ids)


def copy_options(earlier: Store, store: Store) -> None:
    store.state.save_options(earlier.state.load_options(ScoreOptions))
    store.state.save_options(earlier.state.load_options(ReportOptions))
    if seed_words := load_seed_words(earlier.path):
        save_seed_words(store.path, seed_words)
    store.state.save_random_state(earlier.state.load_random_state())


def copy_curation(earlier: Store, curated: CuratedModel, store: Store, delivered: DeliveredModel) -> None:
    """Give the updated model the earlier one's names, themes, edits and labels."""
    fit, run_name = delivered.fit, delivered.run_name
    earlier_state = curated.state
    earlier_original = earlier_state.create_unedited_state()
    if names := curated.table_names.names_by_topic:
        table = curated.table_names.table.rename_run(earlier_state.stored_values.run_name, run_name)
        top_words = dict(zip(fit.topic_numbers, fit.top_words(), strict=True))
        TopicNameFiles(store.path).save_table(table.replace_run(run_name, names, top_words))

    values = StoredValues(store, run_name)
    original = CurationState(fit, values, {})
    values.save_default_themes(list(assign_themes(original, earlier_original.themes).values()))
    _copy_splits(earlier_state, original)
    state = original.create_unedited_state()
    topics = {topic: topic for topic in earlier_original.topic_numbers}
    transfer_edits(earlier_state.edits, earlier_state.create_unedited_state(), state, topics, keeps_themes=True)
    # A record's largest topic can change in the update, but its exclusion must not.
    if excluded_ids := earlier_state.list_ids_excluded_by_topic():
        kept_ids = set(state.topic_fit.corpus.with_copies()[0])
        if readmitted_ids := tuple(record_id for record_id in excluded_ids if record_id in kept_ids):
            state.apply_edit(edits.ExcludeIds(exclude_ids=readmitted_ids))
    if state.edits:
        CurationFile(store.path).save_curation(Curation(run_name, state.edits))

    labels: dict[str, str] = {}
    for source, target in ((earlier_original, original), (earlier_state, state)):
        labels |= index_labels_by_content(target, load_labels(source, earlier.score_cache, with_names=False))
    # A name frees its topic's generated label, which a theme may then have taken.
    shown_theme_labels = {
        theme: label for theme, label in curated.labels.themes.items() if theme not in earlier_state.theme_names
    }
    shown_topic_labels = {
        topic: label for topic, label in curated.labels.topics.items() if topic not in earlier_state.names
    }
    labels |= index_labels_by_content(state, Labels(shown_topic_labels, shown_theme_labels))
    values.save_inherited_labels(labels)


def _copy_splits(source: CurationState, target: CurationState) -> None:
    """Store each split in the new vocabulary. A new word has no effect on a document's division."""
    indices = find_word_indices(source.base_fit.vocabulary, target.base_fit.vocabulary)
    is_known = indices >= 0
    for key in (edit.key for edit in source.edits if isinstance(edit, edits.Split)):
        if key and (arrays := source.stored_values.find_split(key)):
            topic_word = arrays["topic_word"]
            converted = {
                "word_odds": np.where(is_known, arrays["word_odds"][indices], 0),
                "topic_word": np.where(is_known, topic_word[:, indices], topic_word.min()),
            }
            target.stored_values.save_split(key, {**arrays, **converted})
