"""Changes to the filter of a study's corpus."""

from dataclasses import replace

from topicsound._internal.parallel import resolve_job_count
from topicsound._internal.task_pool import use_cores
from topicsound.corpus.generic_words import get_word_specificity
from topicsound.options import FilterOptions
from topicsound.readers.filters import update_filter
from topicsound.storage.store import Store
from topicsound.tuning.corpus_size import check_corpus_size


def apply_filter_options(store: Store, options: FilterOptions, jobs: int | None) -> Store:
    """Open the study with its filter updated by `options`, and with its generic words fixed. Nothing is saved."""
    store = store.refresh()
    if options != FilterOptions():
        store = store.with_filter(update_filter(store.prepared_corpus, store.corpus_filter, options))
    check_corpus_size(store.corpus)
    words = store.corpus_filter.words
    if words.specificity is None:
        with use_cores(resolve_job_count(jobs)):
            words = replace(words, specificity=get_word_specificity(store.corpus))
        store = store.with_filter(replace(store.corpus_filter, words=words))
    return store
