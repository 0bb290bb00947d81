"""filters.json: the records and the words of a study's prepared corpus that its models ignore."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from topicsound.corpus.filters import CorpusFilter
from topicsound.corpus.word_filter import WordFilter, WordSpecificity
from topicsound.io.atomic import read_json, write_json
from topicsound.io.corruption import translate_read_errors
from topicsound.storage.marker import read_study_id

FILTER_FILE = "filters.json"


def load_filter(study_path: Path) -> CorpusFilter:
    """Load the filter. Without a file, a study that was created in format 1 models all words, as its runs did."""
    path = study_path / FILTER_FILE
    hint = "Delete it, and repeat the sweep with its stop words and exclusions; the runs are kept."
    with translate_read_errors(path, hint), suppress(FileNotFoundError):
        contents = read_json(path)
        specificity = None
        if contents["specificity"] is not None:
            scores = np.array(contents["specificity"], np.float64)
            is_generic = np.zeros(len(scores), bool)
            is_generic[contents["generic"]] = True
            specificity = WordSpecificity(scores, is_generic)
        words = WordFilter(
            tuple(contents["removed"]), tuple(contents["kept"]), contents["keeps_generic_words"], specificity
        )
        return CorpusFilter(words, tuple(contents["excluded_ids"]))
    return CorpusFilter(WordFilter(keeps_generic_words=read_study_id(study_path) is None))


def save_filter(study_path: Path, corpus_filter: CorpusFilter) -> bool:
    """Save the filter, and return whether it differs from the saved one.

    The generic words are saved too, since another machine's rounding could change them, and with them every run's key.
    """
    words = corpus_filter.words
    contents = {
        "keeps_generic_words": words.keeps_generic_words,
        "kept": list(words.kept),
        "removed": list(words.removed),
        "excluded_ids": list(corpus_filter.excluded_ids),
        "generic": words.specificity and np.flatnonzero(words.specificity.is_generic).tolist(),
        "specificity": words.specificity and words.specificity.scores.tolist(),
    }
    path = study_path / FILTER_FILE
    if has_changed := not path.exists() or read_json(path) != contents:
        write_json(path, contents)
    return has_changed
