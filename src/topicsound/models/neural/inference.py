"""The stored form of a trained encoder, and inference with it."""

from collections.abc import Iterator, Sequence
from itertools import batched, chain

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import softmax

from topicsound.models.base import Arrays
from topicsound.models.neural.batches import build_batch
from topicsound.models.neural.config import NetworkConfig
from topicsound.models.neural.network import LinearLayer, compute_hidden_features

_CHUNK_DOCUMENTS = 4096
_IDF_KEY = "rarity"


def pack_encoder(layers: Sequence[LinearLayer], idf: NDArray[np.float32]) -> Arrays:
    """Convert an encoder to arrays. "layer_0", "layer_1", ... are the weight and the bias of each layer in turn."""
    tensors = chain.from_iterable(layers)
    return {**{f"layer_{index}": tensor.numpy() for index, tensor in enumerate(tensors)}, _IDF_KEY: idf}


def infer_proportions(arrays: Arrays, config: NetworkConfig, word_counts: sparse.csr_array) -> NDArray[np.float64]:
    """Apply a stored encoder, and return topic proportions with shape (documents, topics).

    An empty document gets uniform proportions, because the encoder's output for it reflects only the biases.
    """
    tensors = (torch.tensor(arrays[f"layer_{index}"]) for index in range(config.encoder_tensor_count))
    layers = [LinearLayer(*pair) for pair in batched(tensors, 2, strict=True)]
    n_topics = len(layers[-1].bias)
    chunks = [logits.numpy() for logits in iterate_logits(layers, config, arrays[_IDF_KEY], word_counts)]
    proportions = softmax(np.concatenate([np.zeros((0, n_topics)), *chunks]), axis=1)
    proportions[np.diff(word_counts.indptr) == 0] = 1 / n_topics
    return proportions


def iterate_logits(
    layers: Sequence[LinearLayer], config: NetworkConfig, idf: NDArray[np.float32], word_counts: sparse.csr_array
) -> Iterator[torch.Tensor]:
    """Yield the topic logits of chunks of documents, in float64 so that the chunking has no noticeable effect."""
    double_layers = [LinearLayer(layer.weight.double(), layer.bias.double()) for layer in layers]
    for start in range(0, word_counts.shape[0], _CHUNK_DOCUMENTS):
        chunk = word_counts[start : start + _CHUNK_DOCUMENTS]
        batch = build_batch(chunk, config.input_encoding, idf, torch.float64, torch.device("cpu"))
        yield double_layers[-1].transform_inputs(compute_hidden_features(double_layers, config.activation, batch))
