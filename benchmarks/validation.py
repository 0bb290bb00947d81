"""Count the topics that split-half validation replicates: planted ones, real ones, and those of shuffled words.

Each row is the consensus of eight runs of LDA, with the alpha that a search would use.
"""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import create_parser, print_header, print_row
from planted import CorpusDesign

import topicsound as ts

COLUMNS = ("corpus", "documents", "K", "replicated", "their proportions", "core", "unstable", "generic")
TIME_COLUMNS = ("training CPU s", "validation CPU s")
STATUSES = ("core", "unstable", "generic")
REAL_TOPIC_COUNTS = (15, 50)


def shuffle_tokens(corpus: ts.Corpus) -> ts.Corpus:
    """Permute the tokens over all documents, which keeps the word frequencies and the document lengths."""
    return replace(corpus, tokens=np.random.default_rng(0).permutation(corpus.tokens))


def iterate_cases(corpus_directory: Path, names: list[str]) -> Iterator[tuple[str, ts.Corpus, int]]:
    """Yield a label, a corpus and a number of topics."""
    yield "30 planted topics", ts.synthetic_corpus(3000, n_topics=30).corpus, 30
    for n_topics, length in ((50, 150), (20, 30)):
        design = CorpusDesign(n_topics, is_skewed=True, mean_document_length=length, has_keywords=False, seed=0)
        yield f"{n_topics} planted topics of unequal size, {length} tokens", design.generate_corpus(), n_topics
    for name in names:
        corpus = ts.read(corpus_directory / f"{name}.parquet")
        for n_topics in REAL_TOPIC_COUNTS:
            yield name, corpus, n_topics
            yield f"{name}, shuffled", shuffle_tokens(corpus), n_topics


def print_validation(label: str, corpus: ts.Corpus, n_topics: int, directory: Path) -> None:
    study = ts.Study(directory, corpus, jobs=1)
    start_time = time.process_time()
    study.sweep(topics=n_topics, **ts.LDA.search_grid)
    training_seconds = time.process_time() - start_time
    study.score("none")
    start_time = time.process_time()
    validation = study.validate()
    validation_seconds = time.process_time() - start_time
    results_by_status = (validation.table().filter(status=status)["replicated"] for status in STATUSES)
    print_row(
        label,
        f"{len(corpus):,}",
        n_topics,
        len(validation.replicated_topics),
        f"{validation.replicated_prevalence:.0%}",
        *(f"{results.sum()} of {len(results)}" for results in results_by_status),
        f"{training_seconds:.0f}",
        f"{validation_seconds:.0f}",
    )


def main() -> None:
    arguments = create_parser(__doc__, ["vispub"]).parse_args()
    print_header([*COLUMNS, *TIME_COLUMNS])
    for case in iterate_cases(arguments.corpus_directory, arguments.corpora):
        with tempfile.TemporaryDirectory() as directory:
            print_validation(*case, Path(directory))


if __name__ == "__main__":
    main()
