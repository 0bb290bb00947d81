"""Compare topicsound's default model with BERTopic, topica's ensemble, gensim's EnsembleLda and scikit-learn's NMF.

Every method, topicsound included, models the same fixed random sample of at most 4,000 documents of a corpus, twice,
with disjoint seeds, on one thread. It is given the number of topics of topicsound's first default study, and K is the
number that it delivered. Ensembles have 8 members. The bag-of-words rivals get topicsound's tokens, generic words
included. Models are cached in the work directory, so the benchmark can be resumed.

- topicsound: the default study, which searches for K. topicsound-nmf is its NMF, and topicsound-lsa and
  topicsound-minilm are its clusters of the default embeddings and of BERTopic's.
- bertopic: all-MiniLM-L6-v2 on the raw titles and texts, BERTopic's UMAP settings, and the HDBSCAN min_cluster_size
  that gives the nearest K. Its c-TF-IDF uses topicsound's tokens. The two rows have the same topics, with BERTopic's
  two kinds of topic proportions: HDBSCAN's soft memberships, and approximate_distribution.
- topica-ensemble: ensemble(select_model(...)) with their defaults. Its core topics are those that it marks as reliable.
- gensim-ensemble: EnsembleLda with 10 passes, reclustered with the strictest options that give the nearest K.
- sklearn-nmf: NMF on TF-IDF from the default NNDSVDa start, which depends little on the seed. sklearn-nmf-random has a
  random start.

Recurrence is the mean score, from 0 to 1, of each topic's one-to-one match in the other run. A duplicate or background
topic scores 0, except by words. RGS and scale-free V use the corpus's default reference, and NMI its labels.
topicsound selects its K and alpha partly by RGS on that reference, which the rivals never see.
topicsound's CPU time is that of the whole command, from the file to the report. A rival's excludes reading and
tokenising; both BERTopic runs include the encoding, and the first in a process also the compilation of UMAP.

A method with a nearly deterministic start agrees with itself whether or not its topics are stable. With --subsamples,
each run models a different 80% of the sample, which removes that advantage.
"""

from pathlib import Path

import numpy as np
import polars as pl
from delivered_models import DeliveredModel, compute_recurrences
from harness import create_parser, print_header, print_row
from quality import compute_c_npmi, compute_nmi
from replication import CorpusScorer
from rivals_inputs import RunInputs, write_sample
from rivals_methods import DEFAULT_METHOD, METHODS, deliver_method_model
from threadpoolctl import threadpool_limits

CORPORA = ["vispub", "nber", "20newsgroups"]
PACKAGES = ["bertopic", "sentence-transformers", "umap-learn", "hdbscan", "topica", "gensim", "scikit-learn"]
RECURRENCE_COLUMNS = ("recurrence", "non-recurring", "by words", "core topics", "their recurrence")
COLUMNS = ("corpus", "method", "K", *RECURRENCE_COLUMNS, "scale-free V", "RGS", "NMI", "c_npmi", "CPU s")
RANDOM_STATES = (1, 2)

_SAMPLE_SEED = 0
_SUBSAMPLE_FRACTION = 0.8


def prepare_runs(sample_path: Path, *, uses_subsamples: bool) -> list[RunInputs]:
    """Create the inputs of both runs, with the number of topics of topicsound's first default study of the sample."""
    default_inputs = RunInputs(sample_path, sample_path, RANDOM_STATES[0], topic_count=None)
    topic_count = len(deliver_method_model(DEFAULT_METHOD, default_inputs).topics)
    subsample_size = round(_SUBSAMPLE_FRACTION * len(pl.read_parquet(sample_path)))
    runs = []
    for random_state in RANDOM_STATES:
        records_path = sample_path
        if uses_subsamples:
            directory = sample_path.with_name(f"subsample-{random_state}")
            records_path = write_sample(sample_path, directory, subsample_size, random_state)
        runs.append(RunInputs(sample_path, records_path, random_state, topic_count))
    return runs


def compute_recurrence_cells(models: list[DeliveredModel]) -> list[str]:
    """Compute and format the values of `RECURRENCE_COLUMNS`, as means over the topics of both models."""
    recurrences = np.concatenate(compute_recurrences(*models))
    word_recurrences = np.concatenate(compute_recurrences(*models, by_words=True))
    cells = [f"{recurrences.mean():.3f}", f"{1 - recurrences.mean():.1%}", f"{word_recurrences.mean():.3f}"]
    if "status" not in models[0].topics.columns:
        return [*cells, "", ""]
    is_core = np.concatenate([model.is_core for model in models])
    core_recurrence = f"{recurrences[is_core].mean():.3f}" if is_core.any() else ""
    return [*cells, ", ".join(str(model.is_core.sum()) for model in models), core_recurrence]


def compute_quality_scores(model: DeliveredModel, inputs: RunInputs, scorer: CorpusScorer) -> list[float]:
    """Compute RGS, NMI and c_npmi on the documents that the run modelled."""
    corpus = inputs.corpus
    words = pl.DataFrame({"word": corpus.vocabulary}).join(model.topic_word, "word", "left", maintain_order="left")
    topic_word = words.drop("word").fill_null(0).to_numpy().T
    nmi = compute_nmi(corpus, model.get_proportions(corpus.ids))
    return [scorer.compute_rgs(model), nmi, compute_c_npmi(corpus, topic_word)]


def print_methods(corpus_name: str, method_names: list[str], runs: list[RunInputs]) -> None:
    scorers = [CorpusScorer(inputs.records_path) for inputs in runs]
    for method_name in method_names:
        models = [deliver_method_model(method_name, inputs) for inputs in runs]
        quality_scores = np.mean(list(map(compute_quality_scores, models, runs, scorers, strict=True)), axis=0)
        print_row(
            corpus_name,
            method_name,
            ", ".join(str(len(model.topics)) for model in models),
            *compute_recurrence_cells(models),
            *(f"{score:.3f}" for score in (scorers[0].compute_variability(models), *quality_scores)),
            f"{np.mean([model.cpu_seconds for model in models]):.0f}",
        )


def main() -> None:
    parser = create_parser(__doc__, CORPORA)
    parser.add_argument("work_directory", type=Path, help="a directory for the samples, embeddings and models")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS), help="the rows of the table")
    parser.add_argument("--max-documents", type=int, default=4000, help="the size of each corpus's sample")
    parser.add_argument("--subsamples", action="store_true", help="give each run its own 80%% of the sample")
    arguments = parser.parse_args()
    print_header(COLUMNS, packages=PACKAGES)
    for name in arguments.corpora:
        records_path = arguments.corpus_directory / f"{name}.parquet"
        directory = arguments.work_directory / f"{name}-{arguments.max_documents}"
        sample_path = write_sample(records_path, directory, arguments.max_documents, _SAMPLE_SEED)
        with threadpool_limits(1):
            print_methods(name, arguments.methods, prepare_runs(sample_path, uses_subsamples=arguments.subsamples))


if __name__ == "__main__":
    main()
