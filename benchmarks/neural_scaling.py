"""Measure how a neural epoch's CPU time grows with the corpus, and compare the sampled softmax with the full one."""

import tempfile
import time
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import quality
from harness import create_parser, measure_cpu_time, print_header, print_row
from inputs import MAX_WORDS_BY_LENGTH, write_export

import topicsound as ts
from topicsound.models.registry import MODELS

MODEL_NAMES = ("etm", "gsm", "wlda", "wtm-gmm")
TOPIC_COUNT = 50
VECTOR_DIMENSION = 96
ALGORITHM_BY_SOFTMAX = {"full": 1, "sampled": 2}


def read_composed_corpus(corpus_directory, record_count, length):
    with tempfile.TemporaryDirectory() as directory:
        source_path = corpus_directory / "wos_archaeology.parquet"
        path = write_export(source_path, record_count, length, Path(directory, "records.csv"))
        return ts.filter_corpus(ts.read(path, text="text"), generic_words="keep")


def load_random_vectors(model, corpus):
    """Give ETM random word vectors in the shape of learned ones, which take longer to learn than an epoch takes."""
    matrix = np.random.default_rng(0).standard_normal((corpus.n_words, VECTOR_DIMENSION))
    return model.with_vectors(lambda _: ts.WordVectors(corpus.vocabulary, matrix))


def measure_epoch_seconds(model, corpus):
    """Measure the CPU time of an epoch. Its first step includes the initialisation, so the mean step replaces it."""
    times = []
    model.train(corpus, 0, lambda _: times.append(time.thread_time()))
    step_seconds = np.diff(times[:-1])  # the last call follows the inference
    return step_seconds.mean() * (len(step_seconds) + 1)


def measure_epochs(arguments):
    counts = arguments.records
    print_header(["records", "model", "words", *(f"{count:,}, s" for count in counts), "ratio"], packages=["torch"])
    for length in arguments.lengths:
        corpora = [read_composed_corpus(arguments.corpus_directory, count, length) for count in counts]
        word_counts = " and ".join(f"{corpus.n_words:,}" for corpus in corpora)
        for name in arguments.models:
            model = MODELS[name](TOPIC_COUNT, iterations=1)
            small, large = (measure_epoch_seconds(load_random_vectors(model, corpus), corpus) for corpus in corpora)
            print_row(length, model.label, word_counts, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}x")


def measure_run(model, corpus, seed):
    """Return the NMI, the c_npmi coherence and the CPU time of one run."""
    seconds, fit = measure_cpu_time(model.fit, corpus, seed, jobs=1)
    return quality.compute_nmi(corpus, fit.doc_topic), quality.compute_c_npmi(corpus, fit.topic_word), seconds


def measure_quality(arguments):
    """Train pairs of runs, which share their seed and so their initialisation and their batches."""
    columns = [f"{score}, {softmax}" for score, softmax in product(("NMI", "c_npmi", "s"), ALGORITHM_BY_SOFTMAX)]
    print_header(["corpus", "model", "K", "seed", *columns], packages=["torch"])
    differences = []
    for corpus_name in arguments.corpora:
        corpus = ts.read(arguments.corpus_directory / f"{corpus_name}.parquet", text="text")
        n_topics = quality.count_frequent_labels(corpus)
        models = [MODELS[name](n_topics).with_vectors(partial(ts.word_vectors, corpus)) for name in arguments.models]
        for seed, model in product(arguments.seeds, models):
            variants = (model.replace(algorithm=algorithm) for algorithm in ALGORITHM_BY_SOFTMAX.values())
            nmi, coherence, seconds = zip(*(measure_run(variant, corpus, seed) for variant in variants), strict=True)
            differences.append(nmi[1] - nmi[0])
            cells = [*(f"{value:.3f}" for value in (*nmi, *coherence)), *(f"{value:.0f}" for value in seconds)]
            print_row(corpus_name, model.label, n_topics, seed, *cells)
    standard_error = np.std(differences, ddof=1) / len(differences) ** 0.5
    print(f"\nNMI, sampled minus full: mean {np.mean(differences):+.4f}, standard error {standard_error:.4f}")


PARTS = {"epochs": measure_epochs, "quality": measure_quality}


def main():
    parser = create_parser(__doc__, ["20newsgroups", "arxiv_cs"])
    parser.add_argument("--parts", nargs="+", default=list(PARTS), choices=PARTS, help="the parts to run")
    parser.add_argument("--models", nargs="+", default=MODEL_NAMES, choices=MODEL_NAMES, help="the models to train")
    parser.add_argument("--records", nargs=2, type=int, default=[20_000, 200_000], help="the two sizes of `epochs`")
    lengths = list(MAX_WORDS_BY_LENGTH)
    parser.add_argument("--lengths", nargs="+", default=lengths, choices=lengths, help="the records of `epochs`")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2], help="the seeds of `quality`")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in arguments.parts:
        PARTS[part](arguments)


if __name__ == "__main__":
    main()
