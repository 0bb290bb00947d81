"""Generated records of research fields that share their phrasing, and differ in their subject words."""

from itertools import product

import numpy as np
import polars as pl

WORDS = ["".join(letters) + "x" for letters in product("bdgkmz", "aou", "lnrv", "aou", "bdgk")]
PHRASING_WORD_COUNT = 300
SUBJECT_WORD_COUNT = 120


def generate_field_records(record_count, *, field, seed):
    """A record repeats a few subject words of its field, starting in its title, and mentions some of other fields."""
    generator = np.random.default_rng(seed)
    records = []
    for index in range(record_count):
        subjects = PHRASING_WORD_COUNT + field * SUBJECT_WORD_COUNT + generator.integers(SUBJECT_WORD_COUNT, size=8)
        texts = []
        for length, subject_fraction in ((6, 0.6), (generator.integers(30, 80), 0.25)):
            phrasing = generator.zipf(1.2, length) % PHRASING_WORD_COUNT
            others = np.where(generator.random(length) < 0.05, generator.integers(len(WORDS), size=length), phrasing)
            words = np.where(generator.random(length) < subject_fraction, generator.choice(subjects, length), others)
            texts.append(" of the ".join(WORDS[word] for word in words))
        records.append((f"{field}-{index}", *texts, 2000 + index % 10))
    return pl.DataFrame(records, ["id", "title", "abstract", "year"], orient="row")
