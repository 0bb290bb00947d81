"""Time NMF over 8 seeds against scikit-learn's, on one core and on the same TF-IDF matrix with all words.

scikit-learn gets the matrix ready-made and in single precision, and uses its default solver and tolerance, with the
random initialisation that seeds require. topicsound's time includes the weighting and the final topic proportions.
The loss is the mean over the seeds of the squared error per document.
"""

import time
import warnings

import numpy as np
from harness import create_parser, format_speed_up, load_corpus, print_header, print_row
from scipy import sparse
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import topicsound as ts
from topicsound.corpus.tfidf import compute_idf, compute_tfidf
from topicsound.evaluation.selection import get_base_topic_count
from topicsound.models.tfidf.factorization import solve_doc_factor

SEED_COUNT = 8
COLUMNS = ("corpus", "K", "loss", "scikit-learn's loss", "CPU s", "scikit-learn, CPU s", "speed-up")


def compute_loss(matrix: sparse.csr_array, doc_factor: np.ndarray, word_factor: np.ndarray) -> float:
    doc_factor, word_factor = doc_factor.astype(float), word_factor.astype(float)
    squared_norm = ((doc_factor.T @ doc_factor) * (word_factor.T @ word_factor)).sum()
    return (matrix.power(2).sum() - 2 * (matrix @ word_factor * doc_factor).sum() + squared_norm) / matrix.shape[0]


def main() -> None:
    arguments = create_parser(__doc__, ["vispub", "uspto_cpc", "wos_archaeology", "20newsgroups"]).parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    threadpool_limits(1)
    print_header(COLUMNS, packages=["scikit-learn"])
    for name in arguments.corpora:
        corpus = ts.filter_corpus(load_corpus(arguments.corpus_directory, name), generic_words="keep")
        n_topics = get_base_topic_count(len(corpus))
        counts = corpus.build_count_matrix()
        matrix = compute_tfidf(counts, compute_idf(counts))
        ts.NMF(2, iterations=1).fit(corpus)  # excludes JIT compilation from the timing

        start = time.process_time()
        fits = ts.NMF(n_topics).fit_many(corpus, SEED_COUNT, jobs=1)
        seconds = time.process_time() - start
        word_factors = [fit.arrays["word_factor"] for fit in fits]
        losses = [compute_loss(matrix, solve_doc_factor(matrix, factor), factor) for factor in word_factors]

        single_matrix = matrix.astype(np.float32)
        peers = [NMF(n_topics, init="random", random_state=seed) for seed in range(SEED_COUNT)]
        start = time.process_time()
        doc_factors = [peer.fit_transform(single_matrix) for peer in peers]
        peer_seconds = time.process_time() - start
        peer_losses = [
            compute_loss(matrix, factor, peer.components_.T) for factor, peer in zip(doc_factors, peers, strict=True)
        ]
        cells = f"{np.mean(losses):.5f}", f"{np.mean(peer_losses):.5f}", f"{seconds:.1f}", f"{peer_seconds:.1f}"
        print_row(name, n_topics, *cells, format_speed_up(seconds, peer_seconds))


if __name__ == "__main__":
    main()
