"""Compare the RGS of the hybrid graph with those of the delivered LDA model's semantic graph and of TF-IDF.

A corpus's study is WORK_DIRECTORY/NAME. If it does not exist, it is trained on at most 10,000 records, with
sqrt(documents) / 3 topics and 4 seeds. The graphs are scored against each metadata column that can be a reference. The
formula was chosen on the default references, so only the other references are an independent test.
"""

import math
import statistics
from pathlib import Path

import polars as pl
from harness import create_parser, print_header, print_row

import topicsound as ts
from topicsound.evaluation.reference_columns import find_default_reference_columns
from topicsound.evaluation.references import Reference, ReferenceBuilder

CORPORA = ["wos_archaeology", "vispub", "nih_nhlbi", "20newsgroups", "uspto_cpc", "nber", "arxiv_cs", "ru_news_rt"]
SMALL_CORPORA = ["wos46985_sample1k", "lenta_sample"]
GRAPH_NAMES = ("LDA", "TF-IDF", "hybrid")
GRAPH_DOCUMENTS = 6000
MAX_RECORDS = 10_000


def open_study(records_path: Path, study_path: Path) -> ts.Study:
    if study_path.exists():
        return ts.Study(study_path)
    records = pl.read_parquet(records_path)
    corpus = ts.read(records.sample(MAX_RECORDS, seed=0) if len(records) > MAX_RECORDS else records)
    study = ts.Study(study_path, corpus)
    study.sweep(topics=round(math.sqrt(len(corpus)) / 3), seeds=4)
    return study


def compute_rgs_values(fit: ts.Fit, reference: Reference) -> list[float]:
    """Score the graphs of `GRAPH_NAMES`, on the reference's documents and with its number of edges per node."""
    doc_topic = fit.doc_topic[reference.document_indices]
    counts = fit.corpus.build_count_matrix()[reference.document_indices]
    graphs = (
        ts.metrics.semantic_graph(doc_topic, reference.edges_per_node),
        ts.metrics.tfidf_graph(counts, reference.edges_per_node),
        ts.metrics.hybrid_graph(doc_topic, counts, reference.edges_per_node),
    )
    return [ts.metrics.reference_similarity(graph, reference.graph) for graph in graphs]


def print_scores(labels: list[object], rgs_values: list[float]) -> None:
    *baselines, hybrid = rgs_values
    print_row(*labels, *(f"{value:.3f}" for value in rgs_values), f"{hybrid / max(baselines):.1%}")


def main() -> None:
    parser = create_parser(__doc__, CORPORA + SMALL_CORPORA)
    parser.add_argument("work_directory", type=Path, help="a directory for the studies")
    arguments = parser.parse_args()
    rows: dict[str, list[tuple[list[object], list[float]]]] = {"default reference": [], "other reference": []}
    for name in arguments.corpora:
        fit = open_study(arguments.corpus_directory / f"{name}.parquet", arguments.work_directory / name).fit()
        builder = ReferenceBuilder(fit.corpus)
        for index, column in enumerate(find_default_reference_columns(fit.corpus)):
            rgs_values = compute_rgs_values(fit, builder.build_reference(column, GRAPH_DOCUMENTS, None))
            labels = [name, fit.model.n_topics, column]
            rows["other reference" if index else "default reference"].append((labels, rgs_values))
    for title, results in rows.items():
        if results:
            print_header(["corpus", "K", title, *GRAPH_NAMES, "of the better"])
            for labels, rgs_values in results:
                print_scores(labels, rgs_values)
            columns = zip(*(rgs_values for _, rgs_values in results), strict=True)
            print_scores(["mean", "", ""], list(map(statistics.fmean, columns)))
            print()


if __name__ == "__main__":
    main()
