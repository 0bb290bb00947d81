"""Plain LDA in other packages, on `jobs` threads and with fixed priors.

All training functions have the same signature. They write their temporary files to `work_directory`.
"""

import gzip
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import measure_wall_time
from scipy import sparse
lazy import tomotopy
lazy import topica

import topicsound as ts
from topicsound.models.gibbs.chain import Counts, compute_log_likelihood

_STATE_FILE = "state.gz"


class PeerRun(NamedTuple):
    seconds: float
    """The training time, excluding loading and saving."""
    log_likelihood: float
    """The log-likelihood of the last sample, by topicsound's formula."""


class _Assignments(NamedTuple):
    """The document, word and topic index of every token."""

    documents: np.ndarray
    words: np.ndarray
    topics: np.ndarray


def train_tomotopy(corpus: ts.Corpus, model: ts.LDA, seed: int, work_directory: Path, jobs: int = 1) -> PeerRun:
    peer = tomotopy.LDAModel(k=model.n_topics, alpha=model.alpha_per_topic, eta=model.beta, seed=seed)
    peer.optim_interval = 0
    for words in corpus.token_lists():
        peer.add_doc(words)
    seconds = measure_wall_time(peer.train, model.iterations, workers=jobs).seconds
    assignments = _Assignments(
        documents=np.repeat(np.arange(len(corpus)), corpus.lengths),
        words=np.concatenate([document.words for document in peer.docs]),
        topics=np.concatenate([document.topics for document in peer.docs]),
    )
    return PeerRun(seconds, _score_assignments(corpus, model, assignments))


def train_topica(corpus: ts.Corpus, model: ts.LDA, seed: int, work_directory: Path, jobs: int = 1) -> PeerRun:
    documents = topica.Corpus.from_documents(corpus.token_lists())
    peer = topica.LDA(
        model.n_topics,
        alpha_sum=model.alpha_sum,
        beta=model.beta,
        optimize_interval=0,
        seed=seed,
        num_threads=jobs,
        sampler="sparse",
    )
    # Drawing the single sample takes one further iteration.
    seconds = measure_wall_time(
        peer.fit, documents, iters=model.iterations - 1, num_samples=1, sample_interval=1, keep_theta_draws=False
    ).seconds
    state_path = work_directory / _STATE_FILE
    peer.save_state(str(state_path))
    return PeerRun(seconds, _score_assignments(corpus, model, _read_mallet_state(state_path)))


def train_mallet(corpus: ts.Corpus, model: ts.LDA, seed: int, work_directory: Path, jobs: int = 1) -> PeerRun:
    """Train with MALLET, and subtract the time of a run of zero iterations to exclude the JVM's start-up."""
    instances_path = _import_mallet_instances(corpus, work_directory)
    state_path = work_directory / _STATE_FILE

    def train_topics(iterations: int) -> None:
        _run_mallet(
            "train-topics",
            "--input", instances_path,
            "--num-topics", model.n_topics,
            "--alpha", model.alpha_sum,
            "--beta", model.beta,
            "--num-iterations", iterations,
            "--random-seed", seed + 1,
            "--num-threads", jobs,
            "--show-topics-interval", 0,
            "--output-state", state_path,
        )  # fmt: skip

    overhead_seconds = measure_wall_time(train_topics, 0).seconds
    total_seconds = measure_wall_time(train_topics, model.iterations).seconds
    return PeerRun(total_seconds - overhead_seconds, _score_assignments(corpus, model, _read_mallet_state(state_path)))


def _run_mallet(*arguments: object) -> None:
    subprocess.run(["mallet", *map(str, arguments)], check=True, capture_output=True)


def _import_mallet_instances(corpus: ts.Corpus, work_directory: Path) -> Path:
    """Convert `corpus` to a MALLET instance file unless that file exists, and return its path."""
    instances_path = work_directory / f"{corpus.fingerprint}.mallet"
    if not instances_path.exists():
        text_path = work_directory / "texts"
        documents = np.split(corpus.tokens, corpus.offsets[1:-1])
        # Each line is an instance name, a label and the word indices.
        text_path.write_text("".join(f"d x {' '.join(map(str, tokens))}\n" for tokens in documents))
        _run_mallet(
            "import-file", "--input", text_path, "--output", instances_path, "--keep-sequence", "--token-regex", r"\d+"
        )
    return instances_path


def _read_mallet_state(path: Path) -> _Assignments:
    with gzip.open(path, "rt") as state_file:
        return _Assignments(*np.loadtxt(state_file, int, usecols=(0, 3, 5), unpack=True))


def _score_assignments(corpus: ts.Corpus, model: ts.LDA, assignments: _Assignments) -> float:
    """Compute the log-likelihood of a peer's sample under the priors of `model`."""
    token_count = len(assignments.topics)
    if token_count != corpus.n_tokens:
        raise RuntimeError(f"The peer sampled {token_count:,} tokens; expected {corpus.n_tokens:,}.")

    def count_topics(row_indices: np.ndarray, row_count: int) -> sparse.csr_array:
        coordinates = (row_indices, assignments.topics)
        return sparse.csr_array((np.ones(token_count, int), coordinates), shape=(row_count, model.n_topics))

    counts = Counts(
        word_topic=count_topics(assignments.words, corpus.n_words),
        doc_topic=count_topics(assignments.documents, len(corpus)),
    )
    return compute_log_likelihood(counts, np.full(model.n_topics, model.alpha_per_topic), model.beta)
