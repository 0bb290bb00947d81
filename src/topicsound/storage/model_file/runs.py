"""The arrays from which a run infers topic proportions. Only the listed arrays are written to a model file."""

from itertools import pairwise
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import DTypeLike

from topicsound.embeddings.documents import DocumentEmbeddings
from topicsound.models.base import Arrays, Model, normalize_rows
from topicsound.models.embedding_clusters import EmbeddingClusters
from topicsound.models.fit import Fit
from topicsound.models.neural.base import NeuralModel
from topicsound.models.nmf import NMF
from topicsound.models.registry import MODELS
from topicsound.models.saved_fit import SavedModel, pack_word_weights
from topicsound.models.trainable import TrainableModel
from topicsound.storage.model_file.archive import ArrayReader
from topicsound.storage.model_file.header import InferenceMethod, InferenceRecord

_FOLD_IN: InferenceMethod = "fold-in"
_LOCAL_ENCODER = "hf:DIRECTORY"
_PRIOR_RANGE = (1e-30, 1e15)

type _Layout = dict[str, tuple[list[DTypeLike], tuple[int, ...]]]


def describe_inference(model: Model) -> InferenceRecord | None:
    """Return None for a model of an extension that has its own method of inference."""
    if type(model).infer_doc_topic is Model.infer_doc_topic:
        return InferenceRecord(method=_FOLD_IN)
    if model.name not in get_args(InferenceMethod) or not isinstance(model, TrainableModel):
        return None
    values = {"method": model.name, "algorithm": model.algorithm, "plain": model.plain}
    if embeddings := model.loaded_embeddings:
        values["embedding_dimension"] = embeddings.matrix.shape[1]
        if encoder := embeddings.encoder:
            values["encoder"] = _LOCAL_ENCODER if Path(encoder).anchor or Path(encoder).is_dir() else f"hf:{encoder}"
    return InferenceRecord.model_validate(values)


def create_run_model(record: InferenceRecord, saved_model: SavedModel, encoder: str | None) -> Model:
    """Create the model that interprets the runs' arrays. No text of the file reaches its constructor."""
    if record.method == _FOLD_IN:
        return saved_model
    model = MODELS[record.method](saved_model.n_topics, algorithm=record.algorithm, plain=record.plain)
    if record.embedding_dimension and isinstance(model, EmbeddingClusters):
        # Inference uses only the dimension and the encoder of the training embeddings.
        placeholder = DocumentEmbeddings(["0"], np.zeros((1, record.embedding_dimension)), encoder=encoder)
        return model.replace(document_embeddings=placeholder)
    return model


def pack_run(run: Fit) -> Arrays:
    model = run.model
    if layout := _get_layout(model, run.corpus.n_words):
        return {name: run.arrays[name] for name in layout}
    alpha = run.arrays.get("alpha", np.full(model.n_topics, 1 / model.n_topics))
    arrays = {"alpha": np.asarray(alpha, np.float64)}
    topic_word, counts = model.compute_topic_word(run.arrays), model.compute_topic_word_counts(run.arrays)
    beta = np.asarray(run.arrays["beta"], np.float64)
    if beta > 0 and np.array_equal(normalize_rows(counts.copy(), beta), topic_word):  # counts compress far better
        return {**arrays, **pack_word_weights(counts), "beta": beta}
    return {**arrays, **pack_word_weights(topic_word)}


def read_run(reader: ArrayReader, prefix: str, model: Model, n_words: int) -> Arrays:
    """Invert `pack_run`."""
    if not (layout := _get_layout(model, n_words)):
        priors = {"alpha": reader.read_array(f"{prefix}alpha", np.float64, [model.n_topics], *_PRIOR_RANGE)}
        if f"{prefix}beta" in reader:
            priors["beta"] = reader.read_array(f"{prefix}beta", np.float64, [], *_PRIOR_RANGE)
        return {**priors, **read_word_weights(reader, prefix, np.float64, model.n_topics, n_words)}
    arrays = {name: reader.read_array(f"{prefix}{name}", *layout[name]) for name in layout}
    if isinstance(model, NeuralModel):
        arrays["topic_logits"] = np.empty((0, n_words))  # inference uses only its number of columns
    return arrays


def read_word_weights(reader: ArrayReader, prefix: str, dtype: DTypeLike, n_topics: int, n_words: int) -> Arrays:
    """Read the arrays of `pack_word_weights`."""
    mask = reader.read_array(f"{prefix}mask", np.uint8, [n_topics, -(-n_words // 8)])
    if (mask[:, -1] & ((1 << -n_words % 8) - 1)).any():
        raise ValueError(f"the array '{prefix}mask' has more bits than there are words")
    count = int(np.bitwise_count(mask).sum())
    has_codes = f"{prefix}codes" in reader
    values = reader.read_array(f"{prefix}values", dtype, [range(count) if has_codes else count], minimum=0)
    arrays = {"minima": reader.read_array(f"{prefix}minima", dtype, [n_topics], 0), "mask": mask, "values": values}
    if has_codes:
        code_types: list[DTypeLike] = [np.uint8, np.uint16, np.uint32]
        arrays["codes"] = reader.read_array(f"{prefix}codes", code_types, [count], 0, len(values) - 1)
    return arrays


def _get_layout(model: Model, n_words: int) -> _Layout:
    """Get the valid types and the shape of each array of a model's own method. It is empty for fold-in."""
    float_types: list[DTypeLike] = [np.float32, np.float64]
    if isinstance(model, NeuralModel):
        layout: _Layout = {"rarity": (float_types, (n_words,))}
        for index, shape in enumerate(pairwise([n_words, *model._config.hidden_sizes, model.n_topics])):
            layout[f"layer_{2 * index}"] = ([*float_types, np.float16], shape)
            layout[f"layer_{2 * index + 1}"] = (float_types, shape[1:])
        return layout
    if not isinstance(model, NMF | EmbeddingClusters):
        return {}
    table_name = "word_factor" if isinstance(model, NMF) else "word_scores"
    layout = {"idf": (float_types, (n_words,)), table_name: (float_types, (n_words, model.n_topics))}
    if embeddings := model.loaded_embeddings:
        layout["centroids"] = (float_types, (embeddings.matrix.shape[1], model.n_topics))
    return layout
