"""The base class of the neural models."""

import math
from abc import abstractmethod
from dataclasses import field, replace
from typing import Annotated, ClassVar

from pydantic import BeforeValidator
lazy import numpy as np
lazy import torch
lazy from numpy.typing import NDArray
lazy from scipy.special import softmax

from topicsound._internal.dependencies import import_optional_dependency
from topicsound._internal.devices import check_device, validate_device_name
from topicsound.diagnostics import Diagnostic
from topicsound.errors import InputError
from topicsound.models.base import Arrays, ResourceEstimate, normalize_rows
from topicsound.models.neural.config import MIN_WORD_SAMPLING_DOCUMENTS, TUNED, NetworkConfig
from topicsound.models.trainable import IterationCount, TrainableModel
from topicsound.validation import define_validated_dataclass
lazy from topicsound._internal.parallel import WorkCallback
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.corpus.tokens import count_words
lazy from topicsound.models.fit import Fit
lazy from topicsound.models.neural.inference import infer_proportions
lazy from topicsound.models.neural.network import Network, NetworkContext
lazy from topicsound.models.neural.runtime import describe_environment, use_single_thread
lazy from topicsound.models.neural.trainer import train_network

# A run typically converges after this many epochs or this many steps, whichever is more.
_TYPICAL_EPOCHS = 14
_TYPICAL_STEPS = 900
_PROGRESS_DECAY_STEPS = 50
_MIN_PROPORTION = 1e-30  # positive in float32
_PYTORCH_BYTES = 400_000_000
_FULL_SOFTMAX_ALGORITHM = 1
_SAMPLED_SOFTMAX_KEY = "sampled_softmax"


@define_validated_dataclass
class NeuralModel(TrainableModel):
    """An autoencoder whose latent variables are topic proportions. `topicsound.GSM` documents the fields.

    Attributes
    ----------
    published_config
        The network that `plain` selects.
    """

    current_algorithm: ClassVar[int] = 2
    continued_algorithms: ClassVar[tuple[int, ...]] = (_FULL_SOFTMAX_ALGORITHM,)
    published_config: ClassVar[NetworkConfig]

    iterations: IterationCount = 300
    device: Annotated[str, BeforeValidator(validate_device_name)] = field(default="cpu", compare=False)

    def check_runnable(self) -> None:
        super().check_runnable()
        check_device(self.device, self.label)

    def get_fit_warning(self, fit: Fit) -> Diagnostic | None:
        if not (collapsed_topics := fit.collapsed_topics):
            return None
        return Diagnostic(
            "collapsed_topics",
            "{collapsed_count} of {n_topics} topics are unused or duplicate another (see fit.collapsed_topics). "
            "Use fewer topics, or increase {param:iterations}.",
            collapsed_count=len(collapsed_topics),
            n_topics=self.n_topics,
        )

    def describe_training(self, arrays: Arrays) -> str:
        network = "the published hyperparameters" if self.plain else "topicsound's tuned encoder"
        if _SAMPLED_SOFTMAX_KEY in arrays:
            network += " and an importance-sampled softmax"
        ending = ", until its likelihood converged." if arrays["converged"] else "."
        return (
            f"in PyTorch {arrays['torch']} (device {arrays['device']}, {arrays['threads']} thread) for "
            f"{len(arrays['trace']):,} epochs from a random initialisation, with {network}{ending}"
        )

    def estimate_resources(self, corpus: Corpus) -> ResourceEstimate:
        cell_count = self.n_topics * (len(corpus) + corpus.n_words)
        return ResourceEstimate(
            training_bytes=20 * corpus.n_tokens + 40 * cell_count + 12_000 * corpus.n_words,
            disk_bytes=4 * cell_count + 400 * corpus.n_words,
            library_bytes=_PYTORCH_BYTES,
        )

    def estimate_training_seconds(self, corpus: Corpus) -> float:
        batch_size = min(self._get_batch_size(corpus), len(corpus))
        batch_tokens = batch_size * corpus.n_tokens / len(corpus)
        word_count: float = corpus.n_words
        if self._adapt_config(len(corpus)).samples_words:
            word_count = min(word_count, 1500 + batch_tokens / 5)
        encoder_seconds = self._config.hidden_sizes[0] * (2e-9 * word_count + 1e-9 * batch_tokens)
        step_seconds = 1.5e-3 + encoder_seconds + self._estimate_decoder_seconds(word_count, batch_size, batch_tokens)
        return self._estimate_step_count(corpus) * step_seconds

    def train(self, corpus: Corpus, seed: int, on_work: WorkCallback) -> Arrays:
        # Documents are sorted by content, so that their order in the input does not affect the result.
        doc_order = np.argsort(corpus.content_keys, kind="stable")
        training_docs = doc_order[corpus.lengths[doc_order] > 0]
        if len(training_docs) < 2:
            raise InputError(
                f"{self.label} requires at least 2 documents with tokens, because it compares the documents of a "
                f"batch, and the corpus has {len(training_docs)}. Add documents."
            )
        config = self._adapt_config(len(training_docs))
        word_counts = corpus.build_count_matrix()
        log_frequencies = np.log(word_counts.sum(axis=0) + 0.5)
        remaining_work = self.estimate_training_seconds(corpus)
        step_work = remaining_work / self._estimate_step_count(corpus)

        def report_step() -> None:
            nonlocal remaining_work
            # Near the end, progress decays geometrically, so a run that exceeds its estimate never reports completion.
            work = min(step_work, remaining_work / _PROGRESS_DECAY_STEPS)
            remaining_work -= work
            on_work(work)

        with use_single_thread():
            context = NetworkContext(
                config=config,
                n_topics=self.n_topics,
                n_tokens=corpus.n_tokens,
                log_frequencies=log_frequencies - log_frequencies.mean(),
                generator=np.random.default_rng(seed),
                device=torch.device(self.device),
            )
            arrays = train_network(
                self._create_network(context),
                word_counts[training_docs],
                self.iterations,
                stops_early=not self.plain,
                on_step=report_step,
            )
            doc_topic = infer_proportions(arrays, config, word_counts[doc_order])[np.argsort(doc_order)]
            doc_topic = np.maximum(doc_topic, _MIN_PROPORTION)
        on_work(remaining_work)
        topic_sizes = (doc_topic[training_docs] * corpus.lengths[training_docs, None]).sum(axis=0)
        return {**_pack_run(arrays, config, doc_topic, topic_sizes), **describe_environment(context.device)}

    def compute_doc_topic(self, arrays: Arrays) -> NDArray[np.float64]:
        return normalize_rows(arrays["doc_topic"].astype(np.float64, order="C"))

    def compute_topic_word_counts(self, arrays: Arrays) -> NDArray[np.float64]:
        return softmax(arrays["topic_logits"].astype(np.float64, order="C"), axis=1) * arrays["topic_sizes"][:, None]

    def infer_doc_topic(
        self, arrays: Arrays, tokens: NDArray[np.int32], offsets: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        import_optional_dependency("torch", "neural", self.label)
        return infer_proportions(arrays, self._config, count_words(tokens, offsets, arrays["topic_logits"].shape[1]))

    @abstractmethod
    def _create_network(self, context: NetworkContext) -> Network:
        """Create a randomly initialised network."""

    @abstractmethod
    def _estimate_decoder_seconds(self, word_count: float, batch_size: int, batch_tokens: float) -> float:
        """Estimate the time that the decoder adds to a step that uses `word_count` words."""

    @property
    def _config(self) -> NetworkConfig:
        return self.published_config if self.plain else TUNED

    def _adapt_config(self, document_count: int) -> NetworkConfig:
        """Return the configuration for a corpus of this size. A published configuration is never changed."""
        if self.plain:
            return self._config
        samples_words = self.algorithm != _FULL_SOFTMAX_ALGORITHM and document_count >= MIN_WORD_SAMPLING_DOCUMENTS
        return replace(self._config.limit_batch_size(document_count), samples_words=samples_words)

    def _get_batch_size(self, corpus: Corpus) -> int:
        return self._adapt_config(len(corpus)).batch_size

    def _estimate_step_count(self, corpus: Corpus) -> int:
        steps_per_epoch = math.ceil(len(corpus) / self._get_batch_size(corpus))
        max_steps = self.iterations * steps_per_epoch
        return max_steps if self.plain else min(max_steps, max(_TYPICAL_STEPS, _TYPICAL_EPOCHS * steps_per_epoch))


def _pack_run(
    arrays: Arrays, config: NetworkConfig, doc_topic: NDArray[np.float64], topic_sizes: NDArray[np.float64]
) -> Arrays:
    """Combine a trained network's arrays with its estimates, with the topics in descending order of size."""
    topic_order = np.argsort(-topic_sizes, kind="stable")
    output_layer_keys = (f"layer_{config.encoder_tensor_count - 2}", f"layer_{config.encoder_tensor_count - 1}")
    return {
        **arrays,
        **{key: arrays[key][..., topic_order] for key in output_layer_keys},
        "topic_logits": arrays["topic_logits"][topic_order],
        "doc_topic": doc_topic[:, topic_order].astype(np.float32),
        "topic_sizes": topic_sizes[topic_order],
        "topic_shares": topic_sizes[topic_order] / topic_sizes.sum(),
        "beta": np.array(0.0),
        **({_SAMPLED_SOFTMAX_KEY: np.array(True)} if config.samples_words else {}),
    }
