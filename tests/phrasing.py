"""A corpus with planted subjects, and with words of phrasing that occur in all of them."""

import numpy as np

import topicsound as ts

SUBJECT_COUNT = 6
PHRASING_WORDS = [f"phrasing{index}" for index in range(40)]


def generate_phrasing_corpus(n_documents=400, seed=0):
    """Each document has one subject, and a third of its words are phrasing."""
    rng = np.random.default_rng(seed)
    documents = []
    for index in range(n_documents):
        words = [f"s{index % SUBJECT_COUNT}w{word}" for word in rng.integers(60, size=24)]
        documents.append(rng.permutation([*words, *rng.choice(PHRASING_WORDS, 12)]).tolist())
    labels = [f"subject {index % SUBJECT_COUNT}" for index in range(n_documents)]
    return ts.Corpus.from_tokens(
        documents, ids=[f"d{index}" for index in range(n_documents)], metadata={"label": labels}
    )
