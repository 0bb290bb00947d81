"""Compare GLDAW's quality across values of `neighbour_weight`.

Each value trains three seeds of 300 iterations, with one topic per frequent label.
"""

import quality
from harness import create_parser, load_corpus, print_header, print_row

import topicsound as ts

SEED_COUNT = 3
ITERATIONS = 300


def main() -> None:
    parser = create_parser(__doc__, ["20newsgroups", "ru_news_rt", "wos46985_sample1k", "lenta_sample"])
    parser.add_argument("--vectors", default="corpus", help="the word vectors, as in topicsound.word_vectors")
    parser.add_argument(
        "--weights", nargs="+", type=float, default=[0, 0.03, 0.1, 0.3, 1], help="the neighbour weights to compare"
    )
    arguments = parser.parse_args()
    print_header(["corpus", "K", "weight", *quality.COLUMNS])
    for corpus_name in arguments.corpora:
        corpus = load_corpus(arguments.corpus_directory, corpus_name, surface_forms=True)
        n_topics = quality.count_frequent_labels(corpus)
        vectors = ts.word_vectors(corpus, arguments.vectors)
        for weight in arguments.weights:
            model = ts.GLDAW(n_topics, vectors=vectors, neighbour_weight=weight, iterations=ITERATIONS)
            print_row(corpus_name, n_topics, f"{weight:g}", *quality.compute_cells(model.fit_many(corpus, SEED_COUNT)))


if __name__ == "__main__":
    main()
