"""Replicate Vázquez et al. (2022): variability, RGS and coherence by number of topics and alpha."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import polars as pl
from trials import Experiment, Trial, compute_paper_coherence, create_experiment_parser, run_experiment

import topicsound as ts

SMALL_SYNTHETIC = "generated 300"
MEDIUM_SYNTHETIC = "generated 20,000"
LARGE_SYNTHETIC = "generated 100,000"
SYNTHETIC_DOCUMENT_COUNTS = {SMALL_SYNTHETIC: 300, MEDIUM_SYNTHETIC: 20_000, LARGE_SYNTHETIC: 100_000}
REFERENCE_COLUMNS = {"nih_nhlbi": "keywords", "uspto_cpc": "classes", "wos_archaeology": "references"}
REAL_CORPORA = tuple(REFERENCE_COLUMNS)

PAPER_TOPIC_COUNTS = (5, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 150)
COARSE_TOPIC_COUNTS = (5, 10, 20, 30, 50, 100, 150)
PAPER_ALPHA_SUMS = (0.1, 0.5, 1, 5, 10, 20, 50)
MIN_TOPIC_PROPORTION = 0.003
HYPERPARAMETERS_BY_LABEL = {
    "plain": {"plain": True},
    "learned priors": {"plain": True, "learn_priors": True},
    "refined": {},
}


class TrialGrid(NamedTuple):
    corpus_names: Sequence[str]
    label: str
    topic_counts: Sequence[int]
    alpha_sums: Sequence[float]
    seed_count: int


GRIDS_BY_SIZE = {
    "smoke": [TrialGrid([SMALL_SYNTHETIC, "nih_nhlbi"], label, (5, 10), (5,), 2) for label in HYPERPARAMETERS_BY_LABEL],
    "usual": [
        TrialGrid(REAL_CORPORA, "plain", COARSE_TOPIC_COUNTS, (5, 0.1, 1, 50), 4),
        TrialGrid(REAL_CORPORA, "learned priors", (10, 50, 100), (0.1, 5), 4),
        TrialGrid(REAL_CORPORA, "refined", COARSE_TOPIC_COUNTS, (5,), 4),
        TrialGrid([LARGE_SYNTHETIC], "plain", (50, 60), (5,), 2),
        TrialGrid([MEDIUM_SYNTHETIC], "plain", PAPER_TOPIC_COUNTS, (5, 0.1, 50), 8),
        TrialGrid([MEDIUM_SYNTHETIC], "refined", (50, 60), (5,), 8),
    ],
    "full": [
        TrialGrid([LARGE_SYNTHETIC, *REAL_CORPORA], "plain", PAPER_TOPIC_COUNTS, PAPER_ALPHA_SUMS, 25),
        TrialGrid(REAL_CORPORA, "learned priors", PAPER_TOPIC_COUNTS, (0.1, 1, 5), 25),
        TrialGrid([LARGE_SYNTHETIC, *REAL_CORPORA], "refined", PAPER_TOPIC_COUNTS, (5,), 25),
    ],
}


def generate_trials(size: str) -> Iterator[Trial]:
    iterations = 60 if size == "smoke" else 1000
    for grid in GRIDS_BY_SIZE[size]:
        for corpus_name, alpha_sum, n_topics in product(grid.corpus_names, grid.alpha_sums, grid.topic_counts):
            model = ts.LDA(n_topics, alpha_sum=alpha_sum, iterations=iterations, **HYPERPARAMETERS_BY_LABEL[grid.label])
            yield Trial(corpus_name, grid.label, model, grid.seed_count)


def load_corpus(corpus_directory: Path, name: str) -> ts.Corpus:
    """Generate a synthetic corpus, or read a real one.

    The default pipeline is the paper's: lemmas, phrases, and words in at least 10 and at most 60% of the documents.
    """
    if name in SYNTHETIC_DOCUMENT_COUNTS:
        return ts.synthetic_corpus(SYNTHETIC_DOCUMENT_COUNTS[name]).corpus
    records = pl.read_parquet(corpus_directory / f"{name}.parquet")
    if "cpc" in records:
        # A patent's weight in a CPC subclass is the fraction of its codes that belong to that subclass.
        subclass_weights = pl.element().str.head(4).value_counts(sort=True, normalize=True)
        records = records.with_columns(classes=pl.col("cpc").list.eval(subclass_weights))
    return ts.filter_corpus(ts.read(records.select("text", REFERENCE_COLUMNS[name]), text="text"), generic_words="keep")


def get_score_options(corpus_name: str) -> dict[str, object]:
    return {"reference": REFERENCE_COLUMNS.get(corpus_name, "true_theta"), "min_share": MIN_TOPIC_PROPORTION}


def compute_extra_metrics(fits: list[ts.Fit]) -> dict[str, float]:
    return {"paper_coherence": compute_paper_coherence(fits, "c_v")}


def main() -> None:
    arguments = create_experiment_parser(__doc__, Path("vazquez.csv")).parse_args()
    experiment = Experiment(
        trials=generate_trials(arguments.size),
        load_corpus=partial(load_corpus, arguments.corpus_directory),
        get_score_options=get_score_options,
        compute_extra_metrics=compute_extra_metrics,
    )
    run_experiment(experiment, arguments.results, arguments.jobs)


if __name__ == "__main__":
    main()
