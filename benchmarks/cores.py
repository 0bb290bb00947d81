"""Time one default LDA fit on one core and on all, against the exact sampler, and compare their likelihoods.

The rows alternate within each seed, so that a change in the machine's load affects all alike.
"""

import statistics
import time

from harness import create_parser, load_corpus, print_header, print_row

import topicsound as ts
from topicsound._internal.resources import count_usable_cores
from topicsound.models.gibbs.base import EXACT_ALGORITHM
from topicsound.models.gibbs.partition import count_parts


def measure_fit(model: ts.LDA, corpus: ts.Corpus, seed: int, jobs: int) -> tuple[float, float, float]:
    """Return the wall time, the CPU time and the log-likelihood of a fit that builds its own schedule."""
    corpus = ts.filter_corpus(corpus, generic_words="keep")
    wall_start, cpu_start = time.perf_counter(), time.process_time()
    fit = model.fit(corpus, seed, jobs=jobs)
    return time.perf_counter() - wall_start, time.process_time() - cpu_start, fit.log_likelihood


def main() -> None:
    parser = create_parser(__doc__, ["uspto_cpc", "wos_archaeology"])
    parser.add_argument("--topics", type=int, default=50)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    model = ts.LDA(arguments.topics, alpha_sum=1)
    exact_model = model.replace(algorithm=EXACT_ALGORITHM)
    conditions = [("exact", exact_model, 1), ("partitioned", model, 1), ("partitioned", model, count_usable_cores())]
    print_header(["corpus", "parts", "sampler", "cores", "seconds", "CPU seconds", "speed-up", "log-likelihood"])
    for name in arguments.corpora:
        corpus = model.get_training_corpus(
            ts.filter_corpus(load_corpus(arguments.corpus_directory, name), generic_words="remove")
        )
        for _, condition_model, jobs in conditions:  # excludes JIT compilation from the timings
            measure_fit(condition_model.replace(iterations=50), corpus, 0, jobs)
        by_seed = [
            [measure_fit(condition_model, corpus, seed, jobs) for _, condition_model, jobs in conditions]
            for seed in range(arguments.seeds)
        ]
        medians = [list(map(statistics.median, zip(*runs, strict=True))) for runs in zip(*by_seed, strict=True)]
        for (label, _, jobs), (seconds, cpu_seconds, log_likelihood) in zip(conditions, medians, strict=True):
            times = (f"{value:.2f}" for value in (seconds, cpu_seconds, medians[0][0] / seconds))
            print_row(name, count_parts(corpus), label, jobs, *times, f"{log_likelihood:.4f}")


if __name__ == "__main__":
    main()
