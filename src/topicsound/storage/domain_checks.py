"""The cache of a study's domain checks, whose calibration tokenises up to 2,000 raw texts."""

from pathlib import Path

import numpy as np

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.domain import DomainCheck, get_domain_check, set_domain_check
from topicsound.models.base import Arrays
from topicsound.storage.array_files import ArrayFiles
from topicsound.storage.records import compute_digest

DOMAIN_CHECK_VERSION = 1
"""A change to the calibration must increment this, which invalidates the cached checks."""


def load_cached_domain_check(study_path: Path, corpus: Corpus) -> DomainCheck | None:
    """Load the check of a study's `corpus`, or calibrate and save it. `get_domain_check` then returns it too."""

    def calibrate() -> Arrays:
        check = get_domain_check(corpus)
        return {name: np.asarray(value) for name, value in vars(check).items()} if check else {}

    # Preparing a study again can add or replace the raw texts without changing the fingerprint.
    text_sizes = [path.stat().st_size for path in study_path.glob("corpus/texts.*")]
    name = f"domain-{compute_digest([DOMAIN_CHECK_VERSION, corpus.fingerprint, text_sizes])}"
    check = None
    if arrays := ArrayFiles(study_path / "scores").load_or_compute(name, calibrate):
        counts_unknown_terms = bool(arrays["counts_unknown_terms"])
        check = DomainCheck(arrays["word_weights"], arrays["lengths"], arrays["thresholds"], counts_unknown_terms)
    set_domain_check(corpus, check)
    return check
