"""Replicate Koltcov et al. (2024): coherence, stable topics and entropy by number of topics, and training times."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import quality
from trials import Experiment, Trial, compute_paper_coherence, create_experiment_parser, run_experiment

import topicsound as ts

NEWSGROUPS = "20newsgroups"
RUSSIAN_NEWS = "ru_news_rt"
ABSTRACTS = "wos46985_sample1k"
PAPER_TOPIC_COUNTS = range(2, 51)
DEFAULT_PRUNING_LEVEL = 2
NEURAL_MODELS_WITHOUT_VECTORS = {"GSM": ts.GSM, "W-LDA": ts.WLDA, "WTM-GMM": ts.WTMGMM}


@dataclass(frozen=True)
class Design:
    """The grid of one value of ``--size``. The defaults are those of the paper's grid."""

    corpus_names: Sequence[str] = (ABSTRACTS, NEWSGROUPS, RUSSIAN_NEWS)
    iterations: int = 300
    refined_iterations: int = 1000
    plain_neural_training: bool = True
    comparison_topic_counts: Sequence[int] = PAPER_TOPIC_COUNTS
    """For the comparison of all models."""
    refined_topic_counts: Sequence[int] = PAPER_TOPIC_COUNTS
    timed_topic_counts: Sequence[int] = (10, 20, 30)
    sensitivity_corpus_name: str = NEWSGROUPS
    """The corpus on which the pruning level, the vectors and the neighbour count vary."""
    sensitivity_topic_counts: Sequence[int] = PAPER_TOPIC_COUNTS
    curve_topic_counts: Sequence[int] = PAPER_TOPIC_COUNTS
    """For GLDAW on all corpora, and for LDA on `lda_curve_corpus_names`."""
    lda_curve_corpus_names: Sequence[str] = (ABSTRACTS, NEWSGROUPS, RUSSIAN_NEWS)


DESIGNS_BY_SIZE = {
    "smoke": Design(
        corpus_names=(ABSTRACTS,),
        iterations=2,
        refined_iterations=60,
        plain_neural_training=False,
        comparison_topic_counts=(3, 6),
        refined_topic_counts=(3, 6),
        timed_topic_counts=(3,),
        sensitivity_corpus_name=ABSTRACTS,
        sensitivity_topic_counts=(3, 6),
        curve_topic_counts=(3, 6),
        lda_curve_corpus_names=(ABSTRACTS,),
    ),
    "usual": Design(
        plain_neural_training=False,
        comparison_topic_counts=(5, 10, 15, 20, 30, 50),
        refined_topic_counts=(10, 20, 30),
        sensitivity_topic_counts=(20,),
        lda_curve_corpus_names=(ABSTRACTS,),
    ),
    "full": Design(),
}


def generate_trials(arguments: Namespace) -> Iterator[Trial]:
    """Yield the trials, starting with the most informative."""
    design = DESIGNS_BY_SIZE[arguments.size]
    priors = {"alpha_per_topic": 0.1, "beta": 0.1}
    plain_gibbs = {**priors, "iterations": design.iterations, "plain": True}
    refined_gibbs = {**priors, "iterations": design.refined_iterations}
    neural = {"iterations": design.iterations, "plain": design.plain_neural_training}

    def create_trial(corpus_name: str, label: str, n_topics: int, seed_count: int = 3, **overrides: object) -> Trial:
        """Create a trial of the model that the part of `label` before the first comma names."""
        vectors = arguments.russian if corpus_name == RUSSIAN_NEWS else arguments.english
        model_factories = {
            "LDA": partial(ts.LDA, **plain_gibbs),
            "GLDAW": partial(ts.GLDAW, vectors=vectors, **plain_gibbs),
            "refined LDA": partial(ts.LDA, **refined_gibbs),
            "refined GLDAW": partial(ts.GLDAW, vectors=vectors, **refined_gibbs),
            "ETM": partial(ts.ETM, vectors=vectors, **neural),
            "frozen ETM": partial(ts.ETM, vectors=vectors, embeddings="frozen", **neural),
            **{name: partial(model_class, **neural) for name, model_class in NEURAL_MODELS_WITHOUT_VECTORS.items()},
        }
        model_name, _, _ = label.partition(", ")
        return Trial(corpus_name, label, model_factories[model_name](n_topics, **overrides), seed_count)

    # The comparison of all models.
    for corpus_name, n_topics in product(design.corpus_names, design.comparison_topic_counts):
        for label in ("ETM", *NEURAL_MODELS_WITHOUT_VECTORS, "LDA", "GLDAW"):
            yield create_trial(corpus_name, label, n_topics)
    for corpus_name, n_topics in product(design.corpus_names, design.refined_topic_counts):
        for label in ("refined LDA", "refined GLDAW"):
            yield create_trial(corpus_name, label, n_topics)

    # The training times of the paper's Table 2.
    for n_topics in design.timed_topic_counts:
        yield create_trial(ABSTRACTS, "GLDAW, timed", n_topics, seed_count=1, neighbours=50)
        for label in ("ETM", "frozen ETM", *NEURAL_MODELS_WITHOUT_VECTORS):
            yield create_trial(ABSTRACTS, f"{label}, timed", n_topics, seed_count=1, plain=True)

    # The sensitivity to frozen embeddings, the pruning level, the vectors and the neighbour count.
    corpus_name = design.sensitivity_corpus_name
    for n_topics in design.comparison_topic_counts:
        yield create_trial(corpus_name, "frozen ETM", n_topics)
    for n_topics in design.sensitivity_topic_counts:
        for label in ("GLDAW", "ETM"):
            yield create_trial(f"{corpus_name}, level 1", label, n_topics)
        for label, vectors in product(("GLDAW", "ETM", "frozen ETM"), arguments.others):
            yield create_trial(corpus_name, f"{label}, {vectors}", n_topics, vectors=vectors)
        for neighbours in (50, 100):
            yield create_trial(corpus_name, f"GLDAW, {neighbours} neighbours", n_topics, neighbours=neighbours)

    # The Gibbs models at every number of topics.
    for corpus_name, n_topics in product(design.corpus_names, design.curve_topic_counts):
        yield create_trial(corpus_name, "GLDAW", n_topics)
        if corpus_name in design.lda_curve_corpus_names:
            yield create_trial(corpus_name, "LDA", n_topics)


def load_corpus(corpus_directory: Path, name: str) -> ts.Corpus:
    """Read a corpus whose `name` may end in a pruning level, as in "20newsgroups, level 1".

    Level 1 keeps the lemmas of at least four letters. Level 2 also requires at least five occurrences.
    """
    file_stem, _, level = name.partition(", level ")
    records = pl.read_parquet(corpus_directory / f"{file_stem}.parquet", columns=["text", "label"])
    corpus = ts.read(records, text="text", phrases=False, pruning=int(level or DEFAULT_PRUNING_LEVEL))
    return ts.filter_corpus(corpus, generic_words="keep")


def compute_within_run_distance(fits: list[ts.Fit]) -> float:
    """Compute the mean Hellinger distance between distinct topics of one run, the baseline for matched topics."""
    topic_pairs = np.triu_indices(fits[0].model.n_topics, 1)
    coefficients = np.array([(np.sqrt(fit.topic_word) @ np.sqrt(fit.topic_word).T)[topic_pairs] for fit in fits])
    return float(np.sqrt((1 - coefficients).clip(0)).mean())


def compute_extra_metrics(fits: list[ts.Fit]) -> dict[str, float]:
    return {
        "paper_coherence": compute_paper_coherence(fits, "u_mass"),
        "hellinger_apart": compute_within_run_distance(fits),
        "distinct_top_words": float(np.mean([quality.compute_topic_diversity(fit) for fit in fits])),
        "nmi": float(np.mean([quality.compute_nmi(fit.corpus, fit.doc_topic) for fit in fits])),
    }


def main() -> None:
    parser = create_experiment_parser(__doc__, Path("koltcov.csv"))
    parser.add_argument("--english", default="spacy:en_core_web_lg", help="the English word vectors")
    parser.add_argument("--russian", default="navec_news_v1_1B_250K_300d_100q.tar", help="the Russian word vectors")
    parser.add_argument(
        "--others",
        nargs="*",
        default=["corpus", "hf:sentence-transformers/all-MiniLM-L6-v2"],
        help="further English word vectors to compare",
    )
    arguments = parser.parse_args()
    experiment = Experiment(
        trials=generate_trials(arguments),
        load_corpus=partial(load_corpus, arguments.corpus_directory),
        get_score_options=lambda _: {"reference": "label"},
        compute_extra_metrics=compute_extra_metrics,
    )
    run_experiment(experiment, arguments.results, arguments.jobs)


if __name__ == "__main__":
    main()
