"""Whether seed words recover a planted topic of 0.5% prevalence, and whether an absent subject is flagged.

python benchmarks/seeding.py [--corpus-seeds 100,101,102,103,104] [--topics 20] [--runs 1]
"""

import argparse
import warnings
from typing import NamedTuple

import numpy as np
import polars as pl
from planted import build_corpus

import topicsound as ts
from topicsound.corpus.synthetic import draw_tokens

DOCUMENT_COUNT = 4000
WORD_COUNT = 2000
COMMON_TOPIC_COUNT = 30
RARE_PREVALENCE = 0.005
SEED_WORD_COUNT = 5
CANDIDATE_WORD_COUNT = 20


class PlantedCorpus(NamedTuple):
    corpus: ts.Corpus
    rare_proportions: np.ndarray
    topic_word: np.ndarray
    """The true distributions over the corpus's vocabulary. The rare topic is the last."""


def generate_corpus(rng: np.random.Generator) -> PlantedCorpus:
    """Draw abstracts of 40 to 100 tokens. Word frequencies follow a Zipf-Mandelbrot law, so topics share words."""
    weights = np.append(np.full(COMMON_TOPIC_COUNT, (1 - RARE_PREVALENCE) / COMMON_TOPIC_COUNT), RARE_PREVALENCE)
    doc_topic = rng.dirichlet(2 * weights, DOCUMENT_COUNT)
    word_weights = 1 / (np.arange(WORD_COUNT) + 20)
    topic_word = rng.dirichlet(0.05 * WORD_COUNT * word_weights / word_weights.sum(), len(weights))
    tokens, offsets = draw_tokens(doc_topic, topic_word, rng.integers(40, 101, DOCUMENT_COUNT), rng)
    corpus = build_corpus(tokens, offsets, pl.DataFrame(), word_digits=4)
    return PlantedCorpus(corpus, doc_topic[:, -1], topic_word[:, np.unique(tokens)])


def choose_seed_words(planted: PlantedCorpus, topics: list[int], rng: np.random.Generator) -> list[str]:
    """Draw each word from the 20 that are most typical of a topic, as a user knows only some of them."""
    words: list[int] = []
    for topic in topics:
        typicality = planted.topic_word[topic] ** 2 / planted.topic_word.sum(axis=0)
        words.append(rng.choice(np.setdiff1d(np.argsort(-typicality)[:CANDIDATE_WORD_COUNT], words)))
    return [planted.corpus.vocabulary[word] for word in words]


def fit_model(model: ts.LDA, corpus: ts.Corpus, run_count: int) -> ts.Fit:
    fits = model.fit_many(corpus, run_count, jobs=1)
    return ts.build_consensus(fits) if run_count > 1 else fits[0]


def measure_recovery(planted: PlantedCorpus, n_topics: int, run_count: int, rng: np.random.Generator) -> dict:
    def correlate(fit: ts.Fit) -> np.ndarray:
        return np.corrcoef(planted.rare_proportions, fit.doc_topic.T)[0, 1:]

    seed_words = {
        "Rare": choose_seed_words(planted, [-1] * SEED_WORD_COUNT, rng),
        # Words of five different topics describe no subject of the corpus.
        "Absent": choose_seed_words(planted, list(range(SEED_WORD_COUNT)), rng),
    }
    unseeded = fit_model(ts.LDA(n_topics, alpha_sum=1), planted.corpus, run_count)
    seeded = fit_model(ts.LDA(n_topics, alpha_sum=1, seed_words=seed_words), planted.corpus, run_count)
    names = seeded.model.get_seeded_topics(seeded.arrays)
    rare_topic, absent_topic = (
        next(topic for topic, name in names.items() if name.startswith(prefix)) for prefix in seed_words
    )
    return {
        "true prevalence": planted.rare_proportions.mean(),
        "unseeded r": correlate(unseeded).max(),
        "seeded r": correlate(seeded)[rare_topic],
        "seeded prevalence": seeded.topic_shares[rare_topic],
        "word overlap": np.sqrt(seeded.topic_word[rare_topic] * planted.topic_word[-1]).sum(),
        "rare topic": names[rare_topic],
        "absent topic": names[absent_topic],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus-seeds", default="100,101,102,103,104")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--runs", type=int, default=1, help="With more than one, their consensus is measured.")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for seed in map(int, arguments.corpus_seeds.split(",")):
        rng = np.random.default_rng(seed)
        rows.append({"corpus": seed, **measure_recovery(generate_corpus(rng), arguments.topics, arguments.runs, rng)})
    with pl.Config(tbl_cols=-1, tbl_rows=-1, float_precision=4, tbl_width_chars=160):
        print(pl.DataFrame(rows))


if __name__ == "__main__":
    main()
