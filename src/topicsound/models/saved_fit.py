"""A model from a model file, which has topics and infers topic proportions, but has no documents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topicsound.corpus.corpus import Corpus
from topicsound.corpus.new_documents import EncodedDocuments
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.models.base import Arrays, Model, ResourceEstimate, normalize_rows
from topicsound.models.curated_fit import CuratedFit
from topicsound.models.fit import Fit
from topicsound.validation import define_validated_dataclass

_MIN_VALUE_REPETITIONS = 4


def pack_word_weights(weights: NDArray[np.floating]) -> Arrays:
    """Keep each topic's lowest weight, which most words have, and the higher ones with a bit mask of them.

    If few values are distinct, as with counts, they are stored once, with each element's index in "codes".
    """
    minima = weights.min(axis=1)
    mask = weights > minima[:, None]
    arrays = {"minima": minima, "mask": np.packbits(mask, axis=1), "values": weights[mask]}
    values, codes = np.unique(arrays["values"], return_inverse=True)
    if _MIN_VALUE_REPETITIONS * len(values) < len(codes):
        arrays |= {"values": values, "codes": codes.astype(np.min_scalar_type(len(values)))}
    return arrays


def unpack_word_weights(arrays: Arrays, n_words: int) -> NDArray[np.float64]:
    """Invert `pack_word_weights`."""
    weights = np.repeat(arrays["minima"].astype(np.float64)[:, None], n_words, axis=1)
    mask = np.unpackbits(arrays["mask"], axis=1, count=n_words).view(bool)
    weights[mask] = arrays["values"][arrays["codes"]] if "codes" in arrays else arrays["values"]
    return weights


def _raise_missing_attribute(name: str) -> NoReturn:
    raise InputError(
        f"A model file has no documents and no record of training, so this model has no {name}. "
        "Pass documents to transform, or open the study that the file was exported from."
    )


@define_validated_dataclass
class SavedModel(Model):
    """The description of the trained model. It interprets the runs that infer by fold-in.

    Such a run has "alpha" and the arrays of `pack_word_weights`. With "beta", those are counts, and else probabilities.

    Attributes
    ----------
    source_name, source_label, parameters
        The trained model's `name` and `label`, and its numeric and boolean hyperparameters.
    n_words
        The size of the vocabulary.
    """

    name: ClassVar[str] = "saved"
    current_algorithm: ClassVar[int] = 1

    source_name: str
    source_label: str
    parameters: Mapping[str, Any] = field(hash=False)
    n_words: int

    @property
    def label(self) -> str:
        return self.source_label

    def get_parameters(self) -> dict[str, Any]:
        return {**self.parameters, "n_topics": self.n_topics}

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), "model": self.source_name}

    def describe_training(self, arrays: Arrays) -> str:
        _raise_missing_attribute("description of its training")

    def estimate_resources(self, corpus: Corpus) -> ResourceEstimate:
        return ResourceEstimate(training_bytes=0, disk_bytes=0)

    def compute_doc_topic(self, arrays: Arrays) -> NDArray[np.float64]:
        _raise_missing_attribute("doc_topic")

    def compute_topic_word_counts(self, arrays: Arrays) -> NDArray[np.float64]:
        _raise_missing_attribute("topic_word_counts")

    def compute_topic_word(self, arrays: Arrays) -> NDArray[np.float64]:
        weights = unpack_word_weights(arrays, self.n_words)
        return normalize_rows(weights, arrays["beta"]) if "beta" in arrays else weights


@dataclass(frozen=True, eq=False, repr=False)
class SavedCuratedFit(CuratedFit):
    """The curation of runs that have only the arrays of inference."""

    sizes: NDArray[np.float64] = field(kw_only=True)

    @property
    def _joint_probabilities(self) -> NDArray[np.float64]:
        return self.sizes[:, None]  # inference uses only the sum of each row


@dataclass(frozen=True, eq=False, repr=False)
class SavedFit(Fit):
    """The result of `topicsound.load_model`. Its `corpus` has the vocabulary and the pipeline, and no documents.

    Attributes
    ----------
    inference_fit
        The runs, their consensus and its curation. Only its methods of inference are usable.
    required_encoder
        The sentence-transformer that the file names, if the caller has not passed one.
    """

    numbers: Sequence[int] = field(kw_only=True)
    inference_fit: Fit = field(kw_only=True)
    required_encoder: str | None = field(kw_only=True, default=None)

    def __repr__(self) -> str:
        return f"Fit({self.model.label} with {self.n_topics} topics, {self.origin}, from a model file)"

    @property
    def origin(self) -> str:
        return self.inference_fit.origin

    @property
    def topic_numbers(self) -> list[int]:
        return list(self.numbers)

    @property
    def trace(self) -> NDArray[np.float64]:
        _raise_missing_attribute("trace or log_likelihood")

    @property
    def beta(self) -> float:
        _raise_missing_attribute("beta")

    def compute_topic_word(self) -> NDArray[np.float64]:
        return normalize_rows(self.model.compute_topic_word(self.arrays))

    def transform_encoded(self, documents: EncodedDocuments, jobs: int | None) -> NDArray[np.float64]:
        if self.required_encoder and documents.texts is not None:
            message = Message(
                "This model embeds texts with a sentence-transformer, which a model file never loads by itself. "
                "If you trust that model, pass {param:encoder={name!r}}.",
                name=self.required_encoder,
            )
            raise InputError(message, parameter="encoder")
        return self.inference_fit.transform_encoded(documents, jobs)

    def transform_tokens(
        self, tokens: NDArray[np.int32], offsets: NDArray[np.int64], *, jobs: int | None = None
    ) -> NDArray[np.float64]:
        return self.inference_fit.transform_tokens(tokens, offsets, jobs=jobs)

    def transform_embeddings(self, embeddings: ArrayLike) -> NDArray[np.float64]:
        return self.inference_fit.transform_embeddings(embeddings)
