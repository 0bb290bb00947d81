"""Time the semantic graph against a blocked NumPy product and sparse_dot_topn, on all cores.

Each peer estimates a weight threshold from sampled pairs, collects the pairs above it in float32, and keeps the top
edges. The "generated" topic proportions are drawn from Dirichlet(0.1). Those of a corpus are LDA's, extended with the
proportions of half-documents to reach the requested document count.
"""

import resource
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from harness import (
    create_parser,
    format_speed_up,
    get_peak_gigabytes,
    load_corpus,
    measure_wall_time,
    print_header,
    print_row,
)
from scipy import sparse
from threadpoolctl import threadpool_limits
lazy import peer_job
lazy from sparse_dot_topn import sp_matmul_topn

import topicsound as ts
from topicsound._internal.parallel import resolve_job_count

N_TOPICS = 50
EDGES_PER_NODE = 100
GENERATED = "generated"


def build_numpy_graph(doc_topic: np.ndarray) -> sparse.csr_array:
    with threadpool_limits(1), ThreadPoolExecutor(resolve_job_count(None)) as pool:
        return peer_job.build_semantic_graph(doc_topic, EDGES_PER_NODE, pool.map)


def build_topn_graph(doc_topic: np.ndarray) -> sparse.csr_array:
    root_proportions = np.sqrt(doc_topic).astype(np.float32)
    matrix = sparse.csr_matrix(root_proportions)
    threshold = peer_job.estimate_weight_threshold(root_proportions, EDGES_PER_NODE)
    product = sp_matmul_topn(
        matrix, matrix.T.tocsr(), top_n=5000, threshold=threshold, n_threads=resolve_job_count(None)
    )
    pairs = sparse.triu(product, 1)
    return peer_job.select_top_edges(pairs.row, pairs.col, pairs.data, len(doc_topic), EDGES_PER_NODE)


PEERS = {"numpy": build_numpy_graph, "topn": build_topn_graph}


def estimate_doc_topic(corpus: ts.Corpus, max_documents: int) -> np.ndarray:
    """Stack the topic proportions of the documents and of their two halves, up to `max_documents` rows."""
    fit = ts.LDA(N_TOPICS, iterations=100).fit(corpus)
    return np.vstack([fit.doc_topic, *map(fit.transform, corpus.split_alternating_tokens())])[:max_documents]


def main() -> None:
    parser = create_parser(__doc__, ["arxiv_cs"])
    parser.add_argument("--documents", type=int, default=100_000, help="the number of documents in the graph")
    parser.add_argument(
        "--peers", nargs="*", default=["numpy"], choices=PEERS, help="the peers to compare with; topn takes minutes"
    )
    parser.add_argument("--generated", action="store_true", help="use only the generated topic proportions")
    parser.add_argument("--device", default="cpu", help="the device on which topicsound builds the graph")
    arguments = parser.parse_args()
    for peer in arguments.peers:
        PEERS[peer](np.random.default_rng(0).dirichlet(np.ones(N_TOPICS), 1000))  # imports it before the timer starts
    peer_columns = [f"{peer}, s; common edges" for peer in arguments.peers]
    print_header(["topic proportions", "topicsound, s", "peak GB", *peer_columns], packages=["numpy"])
    sources = [GENERATED] if arguments.generated else [GENERATED, *arguments.corpora]
    for source in sources:
        if source == GENERATED:
            doc_topic = np.random.default_rng(0).dirichlet(np.full(N_TOPICS, 0.1), arguments.documents)
        else:
            doc_topic = estimate_doc_topic(load_corpus(arguments.corpus_directory, source), arguments.documents)
        # The first call excludes JIT compilation from the timing.
        ts.metrics.semantic_graph(doc_topic[:3000], 10, device=arguments.device)
        seconds, graph = measure_wall_time(
            ts.metrics.semantic_graph, doc_topic, EDGES_PER_NODE, device=arguments.device
        )
        cells = [f"{seconds:.2f}", f"{get_peak_gigabytes(resource.getrusage(resource.RUSAGE_SELF)):.1f}"]
        for peer in arguments.peers:
            peer_seconds, peer_graph = measure_wall_time(PEERS[peer], doc_topic)
            common_fraction = graph.multiply(peer_graph).nnz / graph.nnz
            cells.append(f"{peer_seconds:.1f} ({format_speed_up(seconds, peer_seconds)}); {common_fraction:.4%}")
        print_row(source, *cells)


if __name__ == "__main__":
    main()
