"""Neural topic models in other packages, with those packages' default hyperparameters."""

import sys
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import MagicMock

import numpy as np
import torch
from harness import measure_wall_time
from numpy.typing import ArrayLike

import topicsound as ts

# topmost imports these for downloads and for models that are not used here.
_UNUSED_TOPMOST_DEPENDENCIES = (
    "torchvision",
    "torchvision.datasets",
    "torchvision.datasets.utils",
    "fastopic",
    "sentence_transformers",
)


class PeerRun(NamedTuple):
    """A peer's training time, and its matrices with the documents and words in the corpus's order."""

    seconds: float
    doc_topic: ArrayLike
    topic_word: ArrayLike


def train_embedded_topic_model(corpus: ts.Corpus, n_topics: int, vectors: ts.WordVectors) -> PeerRun:
    from embedded_topic_model.models.etm import ETM
    from gensim.models import KeyedVectors

    dimension = vectors.matrix.shape[1]
    keyed_vectors = KeyedVectors(dimension)
    covered_indices = np.flatnonzero(vectors.matrix.any(axis=1))
    keyed_vectors.add_vectors([vectors.words[index] for index in covered_indices], vectors.matrix[covered_indices])
    counts = corpus.build_count_matrix()
    training_data = {
        "tokens": np.array(np.split(counts.indices, counts.indptr[1:-1]), object),
        "counts": np.array(np.split(counts.data, counts.indptr[1:-1]), object),
    }
    peer = ETM(corpus.vocabulary, keyed_vectors, num_topics=n_topics, rho_size=dimension, emb_size=dimension)
    seconds = measure_wall_time(peer.fit, training_data).seconds
    # The package returns its topic proportions in shuffled order, so they are recomputed with its encoder.
    with torch.no_grad():
        word_frequencies = torch.tensor(counts.toarray() / corpus.lengths[:, None], dtype=torch.float32)
        doc_topic = peer.model.eval().get_theta(word_frequencies)[0].numpy()
        return PeerRun(seconds, doc_topic, peer.get_topic_word_dist().numpy())


def train_topmost(corpus: ts.Corpus, n_topics: int, vectors: ts.WordVectors | None) -> PeerRun:
    """Train topmost's ETM, or its ProdLDA if `vectors` is None."""
    for module_name in _UNUSED_TOPMOST_DEPENDENCIES:
        sys.modules.setdefault(module_name, MagicMock())
    from topmost import ETM, BasicTrainer, ProdLDA

    torch.manual_seed(0)
    counts = torch.tensor(corpus.build_count_matrix().toarray(), dtype=torch.float32)
    loader = torch.utils.data.DataLoader(counts, batch_size=200, shuffle=True)
    if vectors is None:
        peer = ProdLDA(corpus.n_words, num_topics=n_topics)
    else:
        peer = ETM(corpus.n_words, num_topics=n_topics, pretrained_WE=vectors.matrix.copy())
    trainer = BasicTrainer(peer, SimpleNamespace(train_dataloader=loader, train_data=counts, vocab=corpus.vocabulary))
    seconds, (_, doc_topic) = measure_wall_time(trainer.train)
    return PeerRun(seconds, doc_topic, trainer.get_beta())


def train_topica(corpus: ts.Corpus, n_topics: int, vectors: ts.WordVectors | None) -> PeerRun:
    """Train topica's ETM, or its ProdLDA if `vectors` is None."""
    from topica import ETM, ProdLDA

    if vectors is None:
        peer = ProdLDA(n_topics)
        timing = measure_wall_time(peer.fit, corpus.token_lists())
    else:
        peer = ETM(n_topics)
        timing = measure_wall_time(peer.fit, corpus.token_lists(), vectors.matrix.astype(np.float64), corpus.vocabulary)
    alphabetical_order = np.argsort(list(peer.vocabulary))
    return PeerRun(timing.seconds, peer.doc_topic, np.asarray(peer.topic_word)[:, alphabetical_order])
