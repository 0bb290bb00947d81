"""Compare the default fits of GLDA and GLDAW, which defer some counts, with version 2, which defers none.

Each row trains its seeds on one core, with one topic per frequent label. The time per iteration is CPU time, relative
to that of LDA's default fit with the same beta.
"""

import numpy as np
import quality
from harness import create_parser, load_corpus, measure_cpu_time, print_header, print_row

import topicsound as ts


def main() -> None:
    parser = create_parser(__doc__, ["20newsgroups", "ru_news_rt"])
    parser.add_argument("--seeds", type=int, default=3, help="the number of seeds, at least 3")
    parser.add_argument("--iterations", type=int, default=300, help="the maximum number of iterations")
    parser.add_argument("--documents", type=int, default=4000, help="the maximum number of documents of a corpus")
    arguments = parser.parse_args()
    print_header(["corpus", "K", "model", "version", "time per iteration", "log-likelihood", *quality.COLUMNS])
    for corpus_name in arguments.corpora:
        corpus = load_corpus(arguments.corpus_directory, corpus_name)
        corpus = corpus.select(np.argsort(corpus.content_keys)[: arguments.documents])  # a reproducible sample
        n_topics = quality.count_frequent_labels(corpus)
        vectors = ts.word_vectors(corpus)
        options = {"iterations": arguments.iterations, "beta": 0.1}
        models = [ts.LDA(n_topics, **options)]
        models += [ts.GLDA(n_topics, algorithm=version, **options) for version in (2, 3)]
        models += [ts.GLDAW(n_topics, vectors=vectors, algorithm=version, **options) for version in (2, 3)]
        iteration_seconds = []
        for model in models:
            model.replace(iterations=2).fit_many(corpus, 1, jobs=1)  # excludes JIT compilation from the timing
            seconds, fits = measure_cpu_time(model.fit_many, corpus, arguments.seeds, jobs=1)
            final_iterations, log_likelihoods = np.array([fit.arrays["trace"][-1, :2] for fit in fits]).T
            iteration_seconds.append(seconds / final_iterations.sum())
            print_row(
                corpus_name,
                n_topics,
                model.name.upper(),
                model.algorithm,
                f"{iteration_seconds[-1] / iteration_seconds[0]:.2f}x",
                f"{log_likelihoods.mean():.3f} ± {log_likelihoods.std(ddof=1):.3f}",
                *quality.compute_cells(fits),
            )


if __name__ == "__main__":
    main()
