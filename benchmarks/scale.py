"""Measure the commands at the papers' scale on synthetic corpora, each in a separate process."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import measure_cli_command, print_header, print_row
from planted import build_corpus, draw_keywords

import topicsound as ts
from topicsound.corpus.synthetic import draw_tokens

RUN_FILE_PATTERN = "runs/*/*.npz"


def generate_corpus(n_documents: int, n_words: int, n_topics: int) -> ts.Corpus:
    """Generate documents of about 100 tokens, each with a year and six keywords.

    Word frequencies follow a Zipf-Mandelbrot law, as in real text.
    """
    rng = np.random.default_rng(0)
    word_weights = 1 / (np.arange(n_words) + 200)
    doc_topic = rng.dirichlet(np.full(n_topics, 3 / n_topics), n_documents)
    topic_word = rng.dirichlet(0.1 * n_words * word_weights / word_weights.sum(), n_topics)
    tokens, offsets = draw_tokens(doc_topic, topic_word, rng.integers(50, 151, n_documents), rng)
    keywords = draw_keywords(doc_topic, keywords_per_topic=40, keywords_per_document=6, rng=rng) + 1
    metadata = pl.DataFrame({"keywords": keywords, "year": rng.integers(2000, 2026, n_documents)})
    return build_corpus(tokens, offsets, metadata, word_digits=6)


def print_command_usage(*arguments: object) -> None:
    """Run a topicsound command, and print its time and peak memory."""
    usage = measure_cli_command(*arguments)
    label = " ".join(str(argument) for argument in arguments if not isinstance(argument, Path))
    print_row(label, f"{usage.seconds:.1f}", f"{usage.peak_gigabytes:.1f}")


def print_note(text: str) -> None:
    print_row(text, "", "")


def measure_large_corpus(study_path: Path, iterations: int) -> None:
    print_note(str(ts.Study(study_path, generate_corpus(200_000, n_words=151_000, n_topics=100)).corpus))
    print_command_usage(
        "sweep", study_path, "--topics", "50,150", "--alpha-sum", 5, "--seeds", 4, "--iterations", iterations
    )
    print_command_usage("score", study_path)
    print_command_usage("report", study_path)


def measure_run_file_sizes(study_path: Path, iterations: int) -> None:
    study = ts.Study(study_path, generate_corpus(100_000, n_words=20_000, n_topics=50))
    for label in ("plain", "refined"):
        existing_paths = set(study_path.glob(RUN_FILE_PATTERN))
        study.sweep([ts.LDA(50, plain=label == "plain", iterations=iterations)], seeds=1)
        (run_path,) = set(study_path.glob(RUN_FILE_PATTERN)) - existing_paths
        print_note(f"a {label} run of 100,000 documents: {run_path.stat().st_size / 1e6:.1f} MB")


def measure_many_runs(study_path: Path, _iterations: int) -> None:
    study = ts.Study(study_path, generate_corpus(300, n_words=500, n_topics=5))
    study.sweep(topics=range(2, 16), alpha_sum=[0.1, 1, 5], seeds=50, iterations=5, plain=True)
    print_note("2,100 runs")
    for subcommand in ("score", "score", "status"):  # the second `score` reads the score cache
        print_command_usage(subcommand, study_path)


PARTS = {"large": measure_large_corpus, "disk": measure_run_file_sizes, "many": measure_many_runs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=PARTS, help="the parts to run")
    parser.add_argument("--iterations", type=int, default=1000, help="the maximum iterations of a large run")
    arguments = parser.parse_args()
    print_header(["step", "s", "peak GB"])
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as study_path:
            PARTS[part](Path(study_path), arguments.iterations)


if __name__ == "__main__":
    main()
