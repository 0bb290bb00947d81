"""Compare the graph variability and the quality of the default, refined LDA with plain LDA of 1,000 iterations.

"generated" is the synthetic corpus of Vázquez et al. (2022), with 10,000 documents.
"""

import numpy as np
import quality
from harness import create_parser, load_corpus, measure_cpu_time, print_header, print_row

import topicsound as ts
from topicsound.corpus.sampling import sample_document_indices
from topicsound.evaluation.references import Reference, ReferenceBuilder
from topicsound.metrics.stability import match_topics

GENERATED = "generated"
TOPIC_COUNTS = {GENERATED: 50, "wos_archaeology": 50, "20newsgroups": 20, "uspto_cpc": 30}
DEFAULT_TOPIC_COUNT = 30
MAX_GRAPH_DOCUMENTS = 6000
SUBSAMPLE_COUNT = 3
REFINED_RECOVERY_SEED_COUNT = 10
MIN_BHATTACHARYYA_COEFFICIENT = 0.9
SEED_COLUMNS = ("V", "scale-free V", "stable topics", "RGS", "c_npmi")
SUBSAMPLE_COLUMNS = ("V, 80% samples", "scale-free V, 80% samples")


def compute_seed_cells(fits: list[ts.Fit], reference: Reference) -> list[str]:
    """Compute and format the values of `SEED_COLUMNS`, which compare runs on the same corpus."""
    corpus = fits[0].corpus
    document_indices = sample_document_indices(corpus, None, MAX_GRAPH_DOCUMENTS)
    graphs = [ts.metrics.semantic_graph(fit.doc_topic[document_indices]) for fit in fits]
    similarities = []
    for fit in fits:
        graph = ts.metrics.semantic_graph(fit.doc_topic[reference.document_indices], reference.edges_per_node)
        similarities.append(ts.metrics.reference_similarity(graph, reference.graph))
    return [
        f"{ts.metrics.variability(graphs):.4f}",
        f"{ts.metrics.scale_free_variability(graphs):.3f}",
        f"{match_topics(fit.topic_word for fit in fits).stable_topic_counts.mean():.1f}",
        f"{np.mean(similarities):.3f}",
        f"{np.mean([quality.compute_c_npmi(corpus, fit.topic_word) for fit in fits]):.3f}",
    ]


def compute_subsample_cells(corpus: ts.Corpus, model: ts.LDA) -> list[str]:
    """Compute and format the values of `SUBSAMPLE_COLUMNS`.

    Each run trains on a different 80% sample. The graphs contain only documents that are in all samples.
    """
    rng = np.random.default_rng(0)
    subsamples = [np.sort(rng.permutation(len(corpus))[: len(corpus) * 4 // 5]) for _ in range(SUBSAMPLE_COUNT)]
    is_in_all_subsamples = np.bincount(np.concatenate(subsamples), minlength=len(corpus)) == SUBSAMPLE_COUNT
    common_indices = sample_document_indices(corpus, is_in_all_subsamples, MAX_GRAPH_DOCUMENTS)
    graphs = []
    for seed, subsample in enumerate(subsamples):
        doc_topic = model.fit(corpus.select(subsample), seed).doc_topic
        graphs.append(ts.metrics.semantic_graph(doc_topic[np.searchsorted(subsample, common_indices)]))
    return [f"{ts.metrics.variability(graphs):.4f}", f"{ts.metrics.scale_free_variability(graphs):.4f}"]


def has_recovered_all_topics(fit: ts.Fit, true_topic_word: np.ndarray) -> bool:
    coefficients = np.sqrt(true_topic_word) @ np.sqrt(fit.topic_word).T
    return coefficients.max(axis=1).min() > MIN_BHATTACHARYYA_COEFFICIENT


def print_topic_recovery(label: str, fits: list[ts.Fit], true_topic_word: np.ndarray) -> None:
    recovered_count = sum(has_recovered_all_topics(fit, true_topic_word) for fit in fits)
    print(
        f"\n{label}: {recovered_count} of {len(fits)} seeds recover every planted topic "
        f"(Bhattacharyya coefficient > {MIN_BHATTACHARYYA_COEFFICIENT})\n"
    )


def main() -> None:
    parser = create_parser(__doc__, list(TOPIC_COUNTS))
    parser.add_argument("--seeds", type=int, default=4, help="the number of runs to compare")
    arguments = parser.parse_args()
    print_header(["corpus", "K", "fit", *SEED_COLUMNS, *SUBSAMPLE_COLUMNS, "s per run"])
    for corpus_name in arguments.corpora:
        synthetic = ts.synthetic_corpus(10_000) if corpus_name == GENERATED else None
        corpus = synthetic.corpus if synthetic else load_corpus(arguments.corpus_directory, corpus_name)
        reference_names = ["true_theta"] if synthetic else None
        references, _ = ReferenceBuilder(corpus).select_references(reference_names, MAX_GRAPH_DOCUMENTS, None)
        for label in ("plain", "refined"):
            model = ts.LDA(TOPIC_COUNTS.get(corpus_name, DEFAULT_TOPIC_COUNT), plain=label == "plain")
            model.replace(iterations=50).fit(corpus.select(range(200)))  # excludes JIT compilation from the timing
            seconds, fits = measure_cpu_time(model.fit_many, corpus, arguments.seeds, jobs=1)
            seed_cells = compute_seed_cells(fits, references[0])
            subsample_cells = ["", ""] if synthetic else compute_subsample_cells(corpus, model)
            seconds_per_run = seconds / arguments.seeds
            print_row(corpus_name, model.n_topics, label, *seed_cells, *subsample_cells, f"{seconds_per_run:.0f}")
            if synthetic:
                if label == "refined":
                    fits += model.fit_many(corpus, range(len(fits), REFINED_RECOVERY_SEED_COUNT))
                print_topic_recovery(label, fits, synthetic.topic_word)


if __name__ == "__main__":
    main()
