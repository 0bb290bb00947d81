"""Measure how well the themes recover planted two-level corpora, and how well they agree with nber's fields.

Every model is a default study's, fitted end to end. Finished studies are kept in the work directory. The
hierarchy was tuned on seed 0 and random state 0, so the defaults are other values.
"""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from harness import create_parser, print_header, print_row
from planted import build_corpus
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

import topicsound as ts
from topicsound.analysis.themes import build_theme_tree
from topicsound.corpus.synthetic import draw_tokens

_DOCUMENTS_PER_TOPIC = 70
_NBER_THEME_COUNT = 15
# The fraction of a topic's tokens that come from its theme's words, and of a document's prior that is in its theme.
_SIGNALS = {"words and documents": (0.15, 0.5), "words only": (0.25, 0.0), "documents only": (0.0, 0.7)}


@dataclass(frozen=True)
class TwoLevelDesign:
    """A corpus whose themes have 2 to 6 topics, and whose topics differ up to fourfold in prevalence."""

    theme_count: int
    signal: str
    seed: int

    def generate_corpus(self) -> tuple[ts.Corpus, np.ndarray, np.ndarray]:
        """Return the corpus, its true topic proportions, and the true theme of each topic."""
        rng = np.random.default_rng([self.seed, self.theme_count, list(_SIGNALS).index(self.signal)])
        shared_word_fraction, theme_prior_fraction = _SIGNALS[self.signal]
        themes = np.repeat(np.arange(self.theme_count), rng.integers(2, 7, self.theme_count))
        n_words, n_documents = 500 + 40 * len(themes), _DOCUMENTS_PER_TOPIC * len(themes)
        word_weights = 1 / (np.arange(n_words) + 20)
        word_prior = 0.05 * n_words * word_weights / word_weights.sum()
        topic_word = (1 - shared_word_fraction) * rng.dirichlet(word_prior, len(themes))
        topic_word += shared_word_fraction * rng.dirichlet(word_prior, self.theme_count)[themes]

        weights = rng.uniform(1, 4, len(themes))
        weights /= weights.sum()
        theme_priors = weights * (themes == rng.choice(themes, n_documents, p=weights)[:, None])
        theme_priors /= theme_priors.sum(axis=1, keepdims=True)
        priors = 1.5 * (theme_prior_fraction * theme_priors + (1 - theme_prior_fraction) * weights)
        doc_topic = np.array([rng.dirichlet(prior) for prior in priors])
        tokens, offsets = draw_tokens(doc_topic, topic_word, rng.integers(50, 151, n_documents), rng)
        return build_corpus(tokens, offsets, pl.DataFrame(), word_digits=5), doc_topic, themes


def fit_default_model(corpus: ts.Corpus, directory: Path, n_topics: int, random_state: int = 0) -> ts.Fit:
    study = ts.Study(directory, corpus, jobs=1)
    study.sweep(topics=n_topics, alpha_sum=1, random_state=random_state)
    return study.fit(ts.LDA(n_topics, alpha_sum=1))


def find_true_themes(fit: ts.Fit, true_doc_topic: np.ndarray, true_themes: np.ndarray) -> np.ndarray:
    """Give each fitted topic the theme of the planted topic whose proportions have the highest correlation with it."""
    correlations = np.corrcoef(fit.doc_topic.T, true_doc_topic.T)[: len(true_themes), len(true_themes) :]
    return true_themes[correlations.argmax(axis=1)]


def print_planted_results(work_directory: Path, theme_counts: list[int], seeds: list[int]) -> None:
    print_header(["themes share", "seed", "topics", "true themes", "default themes", "ARI", "ARI at the true count"])
    scores = []
    for signal, theme_count, seed in product(_SIGNALS, theme_counts, seeds):
        corpus, doc_topic, themes = TwoLevelDesign(theme_count, signal, seed).generate_corpus()
        fit = fit_default_model(corpus, work_directory / f"{signal}-{theme_count}-{seed}", len(themes))
        tree, expected = build_theme_tree(fit), find_true_themes(fit, doc_topic, themes)
        scores.append([adjusted_rand_score(expected, tree.cut(count)) for count in (tree.default_count, theme_count)])
        print_row(signal, seed, len(themes), theme_count, tree.default_count, *(f"{ari:.2f}" for ari in scores[-1]))
    print_row("mean", "", "", "", "", *(f"{ari:.3f}" for ari in np.mean(scores, axis=0)))


def print_nber_results(
    corpus_directory: Path, work_directory: Path, topic_counts: list[int], random_states: list[int]
) -> None:
    corpus = ts.read(corpus_directory / "nber.parquet")
    has_field = corpus.metadata["label"].is_not_null()
    fields = corpus.metadata["label"].filter(has_field).to_list()
    print_header(["random state", "topics", "themes", "NMI with the fields"])
    for random_state, n_topics in product(random_states, [_NBER_THEME_COUNT, *topic_counts]):
        fit = fit_default_model(corpus, work_directory / f"nber-{random_state}", n_topics, random_state)
        doc_theme = fit.doc_topic @ np.eye(_NBER_THEME_COUNT)[build_theme_tree(fit).cut(_NBER_THEME_COUNT)]
        nmi = normalized_mutual_info_score(fields, doc_theme[has_field.to_numpy()].argmax(axis=1))
        print_row(random_state, n_topics, "flat" if n_topics == _NBER_THEME_COUNT else _NBER_THEME_COUNT, f"{nmi:.3f}")


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("work_directory", type=Path, help="a directory for the studies")
    parser.add_argument("--themes", type=int, nargs="+", default=[3, 6, 12], help="the planted numbers of themes")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2], help="the seeds of the planted corpora")
    parser.add_argument("--nber-topics", type=int, nargs="+", default=[50], help="the numbers of nber's topics")
    parser.add_argument("--random-states", type=int, nargs="+", default=[1, 2], help="those of nber's studies")
    arguments = parser.parse_args()
    print_planted_results(arguments.work_directory, arguments.themes, arguments.seeds)
    print()
    print_nber_results(
        arguments.corpus_directory, arguments.work_directory, arguments.nber_topics, arguments.random_states
    )


if __name__ == "__main__":
    main()
