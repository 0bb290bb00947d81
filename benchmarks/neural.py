"""Measure the time that each neural model takes to reach a peer's final c_npmi and NMI, on one core.

No package on PyPI runs GSM, W-LDA or WTM-GMM (neural-topic-models 0.1.0 ships without its models), so those are
compared with ProdLDA, the most similar model that is available.
"""

import warnings
from typing import NamedTuple

import neural_peers
import polars as pl
import quality
import torch
from harness import create_parser, format_speed_up, measure_wall_time, pin_to_one_core, print_header, print_row

import topicsound as ts
from topicsound.models.trainable import TrainableModel

PEERS = {
    "embedded-topic-model ETM": neural_peers.train_embedded_topic_model,
    "topica ETM": neural_peers.train_topica,
    "topmost ETM": neural_peers.train_topmost,
    "topica ProdLDA": neural_peers.train_topica,
    "topmost ProdLDA": neural_peers.train_topmost,
}
EPOCH_LIMITS = (1, 2, 4, 8, 16, 32, 300)
COLUMNS = ("peer", "peer, s", "peer c_npmi", "peer NMI", "model", "epochs", "s", "c_npmi", "NMI", "speed-up")


class RunQuality(NamedTuple):
    seconds: float
    c_npmi: float
    nmi: float


class CurvePoint(NamedTuple):
    epoch_count: int
    run: RunQuality


def score_run(corpus: ts.Corpus, seconds: float, run: ts.Fit | neural_peers.PeerRun) -> RunQuality:
    c_npmi = quality.compute_c_npmi(corpus, run.topic_word)
    return RunQuality(seconds, c_npmi, quality.compute_nmi(corpus, run.doc_topic))


def measure_learning_curve(corpus: ts.Corpus, model: TrainableModel) -> list[CurvePoint]:
    """Train and score a separate run for each of `EPOCH_LIMITS`."""
    model.replace(iterations=1).fit(corpus)  # excludes the import of PyTorch's optimiser from the timings
    curve = []
    for epoch_limit in EPOCH_LIMITS:
        seconds, fit = measure_wall_time(model.replace(iterations=epoch_limit).fit, corpus)
        curve.append(CurvePoint(len(fit.trace), score_run(corpus, seconds, fit)))
    return curve


def print_comparison(peer: str, target: RunQuality, label: str, curve: list[CurvePoint]) -> None:
    """Print the first point of `curve` that reaches both scores of `target`, or else its last point."""
    reaching_points = [point for point in curve if point.run.c_npmi >= target.c_npmi and point.run.nmi >= target.nmi]
    epoch_count, run = reaching_points[0] if reaching_points else curve[-1]
    print_row(
        peer,
        f"{target.seconds:.0f}",
        f"{target.c_npmi:.3f}",
        f"{target.nmi:.3f}",
        label,
        epoch_count,
        f"{run.seconds:.1f}",
        f"{run.c_npmi:.3f}",
        f"{run.nmi:.3f}",
        format_speed_up(run.seconds, target.seconds) if reaching_points else "not reached",
    )


def main() -> None:
    parser = create_parser(__doc__, ["20newsgroups"])
    parser.add_argument("--documents", type=int, default=5000, help="the size of the random sample of documents")
    parser.add_argument("--vectors", default="spacy:en_core_web_lg", help="the word vectors of every ETM")
    parser.add_argument("--peers", nargs="+", default=list(PEERS), choices=PEERS, help="the peers to compare with")
    arguments = parser.parse_args()
    pin_to_one_core()
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    print_header(COLUMNS, packages=["torch", "embedded-topic-model", "topica", "topmost"])
    for corpus_name in arguments.corpora:
        records = pl.read_parquet(arguments.corpus_directory / f"{corpus_name}.parquet")
        corpus = ts.filter_corpus(
            ts.read(records.sample(arguments.documents, seed=0), text="text"), generic_words="keep"
        )
        n_topics = quality.count_frequent_labels(corpus)
        vectors = ts.word_vectors(corpus, arguments.vectors)
        models = (ts.ETM(n_topics, vectors=vectors), ts.GSM(n_topics), ts.WLDA(n_topics), ts.WTMGMM(n_topics))
        curves_by_label = {model.name.upper(): measure_learning_curve(corpus, model) for model in models}
        for peer in arguments.peers:
            is_etm_peer = peer.endswith("ETM")
            peer_run = PEERS[peer](corpus, n_topics, vectors if is_etm_peer else None)
            target = score_run(corpus, peer_run.seconds, peer_run)
            for label, curve in curves_by_label.items():
                if (label == "ETM") == is_etm_peer:
                    print_comparison(peer, target, label, curve)


if __name__ == "__main__":
    main()
