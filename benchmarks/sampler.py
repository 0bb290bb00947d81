"""Time LDA against plain LDA in tomotopy, topica and MALLET (`mallet` must be on PATH).

The default fit is compared per iteration, including its extra topics, merging and averaging.
"""

import math
import statistics
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import gibbs_peers
import numpy as np
from harness import (
    create_parser,
    limit_to_one_core,
    load_corpus,
    measure_wall_time,
    print_header,
    print_row,
)

import topicsound as ts
from topicsound._internal.resources import count_usable_cores

DEFAULT_CORPORA = ("20newsgroups", "wos_archaeology", "uspto_cpc")
PEERS = {"tomotopy": gibbs_peers.train_tomotopy, "topica": gibbs_peers.train_topica, "MALLET": gibbs_peers.train_mallet}
PEER_PACKAGES = ["tomotopy", "topica"]
ITERATIONS = 100
ROUND_COUNT = 3


def create_plain_lda(n_topics: int, iterations: int = ITERATIONS) -> ts.LDA:
    return ts.LDA(n_topics, alpha_sum=5, beta=0.01, iterations=iterations, plain=True)


def measure_fit(corpus: ts.Corpus, model: ts.LDA, jobs: int = 1) -> tuple[float, ts.Fit]:
    """Time a fit with its schedule and both of its matrices, but without compilation."""

    def fit_model(corpus: ts.Corpus, model: ts.LDA) -> tuple[ts.Fit, np.ndarray, np.ndarray]:
        fit = model.fit(corpus, jobs=jobs)
        return fit, fit.doc_topic, fit.topic_word

    fit_model(corpus, model.replace(iterations=1 if model.plain else 50))
    # The copy has no cached arrays.
    seconds, (fit, *_) = measure_wall_time(fit_model, corpus.select(range(len(corpus))), model)
    return seconds, fit


def measure_default_fit(corpus: ts.Corpus, n_topics: int, jobs: int = 1) -> float:
    """Time a default fit, in seconds per `ITERATIONS` iterations."""
    seconds, fit = measure_fit(corpus, ts.LDA(n_topics), jobs)
    return seconds * ITERATIONS / fit.trace[-1, 0]


def train_peers(corpus: ts.Corpus, n_topics: int, peers: Sequence[str], jobs: int = 1) -> list[gibbs_peers.PeerRun]:
    with tempfile.TemporaryDirectory() as directory:
        return [PEERS[peer](corpus, create_plain_lda(n_topics), 0, Path(directory), jobs) for peer in peers]


def format_likelihoods(log_likelihood: float, peer_runs: list[gibbs_peers.PeerRun]) -> str:
    values = [run.log_likelihood for run in peer_runs]
    return f"{log_likelihood:.3f} ({min(values):.3f} to {max(values):.3f})"


def measure_rounds(*measurements: Callable[[], float]) -> np.ndarray:
    """Take the measurements in turn, `ROUND_COUNT` times, so that a change in the machine's speed affects them all."""
    return np.array([[measure() for measure in measurements] for _ in range(ROUND_COUNT)]).T


def format_ratios(ratios: np.ndarray, digits: int = 1) -> str:
    return f"{np.median(ratios):.{digits}f}x ({ratios.min():.{digits}f} to {ratios.max():.{digits}f})"


def measure_peer(corpus: ts.Corpus, n_topics: int, peer: str, jobs: int) -> float:
    return train_peers(corpus, n_topics, [peer], jobs)[0].seconds


def compare_on_one_core(
    directory: Path, names: Sequence[str], topic_counts: Sequence[int], peers: Sequence[str]
) -> None:
    """Print the seconds of 100 iterations, and the speed-ups over the fastest peer."""
    columns = ["corpus", "K", "plain", "default", *peers, "speed-up, plain", "speed-up, default", "log-likelihood"]
    print_header(columns, packages=PEER_PACKAGES)
    speed_ups = []
    for name in names:
        corpus = load_corpus(directory, name, surface_forms=True)
        for n_topics in topic_counts:
            with limit_to_one_core():
                plain_seconds, fit = measure_fit(corpus, create_plain_lda(n_topics))
                own_seconds = plain_seconds, measure_default_fit(corpus, n_topics)
                runs = train_peers(corpus, n_topics, peers)
            speed_ups.append([min(run.seconds for run in runs) / seconds for seconds in own_seconds])
            times = (f"{seconds:.2f}" for seconds in (*own_seconds, *(run.seconds for run in runs)))
            ratios = (f"{speed_up:.1f}x" for speed_up in speed_ups[-1])
            print_row(name, n_topics, *times, *ratios, format_likelihoods(fit.log_likelihood, runs))
    means = (f"{statistics.geometric_mean(column):.1f}x" for column in zip(*speed_ups, strict=True))
    print_row("geometric mean", *[""] * (3 + len(peers)), *means, "")


def compare_on_all_cores(directory: Path, names: Sequence[str], n_topics: int, peers: Sequence[str]) -> None:
    """Print the seconds of 100 iterations of a default fit on one core and on all, and those of the peers on all."""
    core_count = count_usable_cores()
    columns = ["corpus", "one core", f"{core_count} cores", "speed-up", *peers, "speed-up over the fastest"]
    print_header(columns, packages=PEER_PACKAGES)
    for name in names:
        corpus = load_corpus(directory, name, surface_forms=True)
        seconds = measure_rounds(
            *(partial(measure_default_fit, corpus, n_topics, jobs) for jobs in (1, core_count)),
            *(partial(measure_peer, corpus, n_topics, peer, core_count) for peer in peers),
        )
        medians = [f"{value:.2f}" for value in np.median(seconds, axis=1)]
        speed_up, peer_speed_up = seconds[0] / seconds[1], seconds[2:].min(axis=0) / seconds[1]
        print_row(name, *medians[:2], format_ratios(speed_up, 2), *medians[2:], format_ratios(peer_speed_up))


def measure_time_to_likelihood(corpus: ts.Corpus, n_topics: int, peer: str) -> tuple[float, int, np.ndarray]:
    """Return the peer's log-likelihood, the iterations that reach it, and the seconds of both in each round."""
    # The chain of a shorter run is a prefix of this one, whose trace has a point every ten iterations.
    iterations, likelihoods = create_plain_lda(n_topics, 120).fit(corpus).trace.T
    seconds = []
    for _ in range(ROUND_COUNT):
        (run,) = train_peers(corpus, n_topics, [peer])
        required = math.ceil(np.interp(run.log_likelihood, likelihoods, iterations, right=np.inf))
        while True:
            own_seconds, fit = measure_fit(corpus, create_plain_lda(n_topics, required))
            if fit.log_likelihood >= run.log_likelihood:
                break
            required += 2
        seconds.append((run.seconds, own_seconds))
    return run.log_likelihood, required, np.array(seconds).T


def compare_time_to_likelihood(
    directory: Path, names: Sequence[str], topic_counts: Sequence[int], peers: Sequence[str]
) -> None:
    """Print the time that plain LDA takes on one core to reach the log-likelihood of a peer's 100 iterations."""
    columns = ("corpus", "K", "peer", "log-likelihood", "peer, s", "iterations", "topicsound, s", "speed-up")
    print_header(columns, packages=PEER_PACKAGES)
    for name in names:
        corpus = load_corpus(directory, name, surface_forms=True)
        for n_topics, peer in product(topic_counts, peers):
            with limit_to_one_core():
                likelihood, required, (peer_seconds, seconds) = measure_time_to_likelihood(corpus, n_topics, peer)
            times = f"{np.median(peer_seconds):.1f}", required, f"{np.median(seconds):.1f}"
            print_row(name, n_topics, peer, f"{likelihood:.3f}", *times, format_ratios(peer_seconds / seconds))


def main() -> None:
    parser = create_parser(__doc__, DEFAULT_CORPORA)
    parser.add_argument("--topics", nargs="+", type=int, default=[20, 100], help="the numbers of topics")
    parser.add_argument("--peers", nargs="+", default=list(PEERS), choices=PEERS, help="the peers to compare with")
    arguments = parser.parse_args()
    compare_on_one_core(arguments.corpus_directory, arguments.corpora, arguments.topics, arguments.peers)


if __name__ == "__main__":
    main()
