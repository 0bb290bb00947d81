"""Time the inference of held-out documents' topic proportions against tomotopy, on one core.

Both use the topics that tomotopy trained. The error is the mean total variation distance from the posterior mean,
which is estimated from 2,000 Gibbs iterations.
"""

import numba
import numpy as np
import peer_job
from harness import (
    create_parser,
    format_speed_up,
    load_corpus,
    measure_wall_time,
    pin_to_one_core,
    print_header,
    print_row,
)

import topicsound as ts
from topicsound.corpus.new_documents import encode_documents
from topicsound.models.fold_in import fold_in_documents

BURN_IN_ITERATIONS = 100
SAMPLING_ITERATIONS = 2000
TRAINING_DOCUMENTS_PER_HELD_OUT = 5
UNASSIGNED = -1
COLUMNS = ("corpus", "K", "topicsound, s; error", "tomotopy, 10 iterations, together", "tomotopy's default", "speed-up")


@numba.njit
def estimate_posterior_mean(tokens: np.ndarray, word_topic: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Estimate one document's mean topic proportions by Gibbs sampling under fixed topics."""
    assignments = np.full(len(tokens), UNASSIGNED)
    smoothed_counts = alpha.copy()
    accumulated_counts = np.zeros(len(alpha))
    for iteration in range(BURN_IN_ITERATIONS + SAMPLING_ITERATIONS):
        for position, word in enumerate(tokens):
            if assignments[position] != UNASSIGNED:
                smoothed_counts[assignments[position]] -= 1
            cumulative_weights = np.cumsum(word_topic[word] * smoothed_counts)
            draw = np.random.random() * cumulative_weights[-1]  # noqa: NPY002
            assignments[position] = np.searchsorted(cumulative_weights, draw)
            smoothed_counts[assignments[position]] += 1
        if iteration >= BURN_IN_ITERATIONS:
            accumulated_counts += smoothed_counts
    return accumulated_counts / accumulated_counts.sum()


def compare_inference(documents: list[list[str]], held_out_count: int, n_topics: int) -> list[str]:
    """Hold out the first `held_out_count` documents, and return the cells of `COLUMNS` that follow K."""
    held_out = documents[:held_out_count]
    training_documents = documents[held_out_count : (1 + TRAINING_DOCUMENTS_PER_HELD_OUT) * held_out_count]
    peer = peer_job.train_lda(training_documents, n_topics, seed=1, iterations=100)
    vocabulary_corpus = ts.Corpus.from_tokens([list(peer.used_vocabs)])
    alpha = np.full(n_topics, peer_job.ALPHA_SUM / n_topics)
    topic_word = peer_job.extract_matrices(peer).topic_word.astype(np.float64)

    def infer_with_topicsound() -> np.ndarray:
        encoded = encode_documents(vocabulary_corpus, held_out)
        return fold_in_documents(encoded.tokens, encoded.offsets, topic_word, alpha)

    def infer_with_tomotopy(iterations: int, together: bool) -> np.ndarray:
        peer_documents = [peer.make_doc(words) for words in held_out]
        doc_topic, _ = peer.infer(peer_documents, iterations, workers=1, together=together)
        return np.array(doc_topic)

    encoded = encode_documents(vocabulary_corpus, held_out)
    word_topic = topic_word.T.copy()
    document_tokens = np.split(encoded.tokens, encoded.offsets[1:-1])
    posterior_means = np.array([estimate_posterior_mean(tokens, word_topic, alpha) for tokens in document_tokens])

    infer_with_topicsound()  # excludes JIT compilation from the timing
    timing = measure_wall_time(infer_with_topicsound)
    peer_timings = [
        measure_wall_time(infer_with_tomotopy, iterations=10, together=True),
        measure_wall_time(infer_with_tomotopy, iterations=100, together=False),
    ]
    cells = []
    for seconds, doc_topic in (timing, *peer_timings):
        total_variation = np.abs(doc_topic - posterior_means).sum(axis=1).mean() / 2
        cells.append(f"{seconds:.2f}; {total_variation:.3f}")
    return [*cells, format_speed_up(timing.seconds, min(peer_timing.seconds for peer_timing in peer_timings))]


def main() -> None:
    parser = create_parser(__doc__, ["wos_archaeology", "20newsgroups"])
    parser.add_argument("--topics", nargs="+", type=int, default=[20, 100], help="the numbers of topics")
    parser.add_argument("--documents", type=int, default=1000, help="the number of held-out documents")
    arguments = parser.parse_args()
    pin_to_one_core()
    print_header(COLUMNS, packages=["tomotopy"])
    for corpus_name in arguments.corpora:
        corpus = load_corpus(arguments.corpus_directory, corpus_name)
        # Sorting by content hash shuffles the documents reproducibly.
        documents = corpus.select(np.argsort(corpus.content_keys)).token_lists()
        for n_topics in arguments.topics:
            print_row(corpus_name, n_topics, *compare_inference(documents, arguments.documents, n_topics))


if __name__ == "__main__":
    main()
