"""The input file of pyLDAvis."""

import zipfile
from pathlib import Path

import numpy as np

from topicsound.io.arrays import write_arrays
from topicsound.models.base import Arrays
from topicsound.models.fit import Fit


def write_pyldavis_arguments(fit: Fit, path: Path) -> None:
    """Write the keyword arguments of ``pyLDAvis.prepare`` as a NumPy archive."""
    corpus = fit.training_corpus
    arguments: Arrays = {
        "topic_term_dists": fit.topic_word,
        "doc_topic_dists": fit.doc_topic.astype(np.float32),
        "doc_lengths": corpus.lengths,
        "vocab": np.array(corpus.vocabulary),
        "term_frequency": np.bincount(corpus.tokens, minlength=corpus.n_words),
    }
    write_arrays(path, arguments, zipfile.ZIP_DEFLATED)  # pyLDAvis may run on a Python without Zstandard
