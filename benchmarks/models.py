"""Compare the quality and CPU time of plain LDA and of all models with their defaults.

Each model trains three seeds on one core, with one topic per frequent label.
"""

import quality
from harness import create_parser, load_corpus, measure_cpu_time, pin_to_one_core, print_header, print_row

import topicsound as ts
from topicsound.models.gibbs.base import GibbsModel
from topicsound.models.registry import MODELS

SEED_COUNT = 3


def main() -> None:
    arguments = create_parser(__doc__, ["20newsgroups", "ru_news_rt"]).parse_args()
    pin_to_one_core()
    print_header(["corpus", "K", "model", *quality.COLUMNS, "s per run"], packages=["torch"])
    for corpus_name in arguments.corpora:
        corpus = load_corpus(arguments.corpus_directory, corpus_name)
        n_topics = quality.count_frequent_labels(corpus)
        models_by_label = {
            "LDA, plain": ts.LDA(n_topics, plain=True),
            **{name.upper(): model_class(n_topics) for name, model_class in MODELS.items()},
        }
        for label, model in models_by_label.items():
            # A short run excludes JIT compilation and the learning of the cached word vectors from the timing.
            model.replace(iterations=50 if isinstance(model, GibbsModel) else 1).fit(corpus)
            seconds, fits = measure_cpu_time(model.fit_many, corpus, SEED_COUNT, jobs=1)
            print_row(corpus_name, n_topics, label, *quality.compute_cells(fits), f"{seconds / SEED_COUNT:.3g}")


if __name__ == "__main__":
    main()
