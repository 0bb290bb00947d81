"""Count how often the default search recommends the planted number of topics, against single metrics and topica."""

import argparse
import tempfile
from collections import Counter
from dataclasses import replace

import numpy as np
from harness import measure_cpu_time, print_header, print_row
from planted import create_designs
lazy import topica

import topicsound as ts

DEFAULT_TOPIC_COUNTS = [5, 6, 7, 8, 9, 11, 13, 14, 17, 19, 22, 25, 28, 33, 37, 42, 48, 56, 64, 72, 85, 100, 16, 24]
METRIC_LABELS = {"c_npmi": "coherence", "renyi": "entropy", "perplexity": "perplexity"}
COLUMNS = ("K", "prevalence", "document length", "keywords", "recommended", "runs", "s")


def is_within_tolerance(selected_count: int, true_count: int) -> bool:
    """Return whether `selected_count` is within one topic or 10% of `true_count`."""
    return abs(selected_count - true_count) <= max(1, true_count / 10)


def select_with_baselines(corpus: ts.Corpus, true_count: int) -> dict[str, int]:
    """Select a number of topics with each single metric and with topica.

    These methods cannot search, so they select from a grid that contains `true_count`.
    """
    candidates = sorted({max(2, round(true_count * factor)) for factor in (0.5, 0.75, 1, 1.3, 1.7)})
    with tempfile.TemporaryDirectory() as study_path:
        study = ts.Study(study_path, corpus)
        study.sweep(topics=candidates, alpha_sum=5, seeds=1)
        best_models = study.score("none", perplexity=True).recommended.alone
    selected_counts = {label: best_models[metric].n_topics for metric, label in METRIC_LABELS.items()}
    selected_counts["topica"] = int(topica.search_k(corpus.token_lists(), candidates).best_k())
    return selected_counts


def detect_structure_after_shuffling(corpus: ts.Corpus) -> bool | None:
    """Permute all tokens of `corpus`, as a negative control, and return the search's `clear_structure`."""
    shuffled_corpus = replace(corpus, tokens=np.random.default_rng(0).permutation(corpus.tokens))
    with tempfile.TemporaryDirectory() as study_path:
        study = ts.Study(study_path, shuffled_corpus)
        study.sweep()
        return study.recommend().clear_structure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--topics", nargs="+", type=int, default=DEFAULT_TOPIC_COUNTS, help="the number of topics of each corpus"
    )
    parser.add_argument(
        "--first-seed", type=int, default=0, help="the first corpus's seed; the search was tuned on seeds from 900"
    )
    parser.add_argument("--rivals", action="store_true", help="also evaluate the single metrics and topica")
    arguments = parser.parse_args()
    baselines = [*METRIC_LABELS.values(), "topica"] if arguments.rivals else []
    print_header([*COLUMNS, *baselines], packages=["topica"])
    correct_counts: Counter[str] = Counter()
    for design in create_designs(arguments.topics, arguments.first_seed):
        corpus = design.generate_corpus()
        with tempfile.TemporaryDirectory() as study_path:
            study = ts.Study(study_path, corpus)
            seconds, sweep_result = measure_cpu_time(study.sweep)
            selected_counts = {"search": study.recommend().model.n_topics}
        if arguments.rivals:
            selected_counts |= select_with_baselines(corpus, design.n_topics)
        correct_counts.update(
            method for method, count in selected_counts.items() if is_within_tolerance(count, design.n_topics)
        )
        print_row(
            design.n_topics,
            "skewed" if design.is_skewed else "equal",
            design.mean_document_length,
            "noisy" if design.has_keywords else "none",
            selected_counts["search"],
            sweep_result.trained,
            f"{seconds:.0f}",
            *(selected_counts[method] for method in baselines),
        )
    search_accuracy = f"{correct_counts['search']} of {len(arguments.topics)}"
    print_row("correct", "", "", "", search_accuracy, "", "", *(correct_counts[method] for method in baselines))
    print(f"\nThe last corpus with shuffled tokens: clear_structure is {detect_structure_after_shuffling(corpus)}.")


if __name__ == "__main__":
    main()
