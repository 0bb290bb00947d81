"""The adapter for tomotopy's models.

An accessor of another model class can crash the interpreter, so each is selected by the model's class.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.importers.records import ExternalRun, clip_alpha, normalize_nonzero_rows

_NONPARAMETRIC_CLASSES = {"HDPModel", "HLDAModel"}
_HIERARCHICAL_CLASSES = {"PAModel", "HLDAModel", "MGLDAModel"}  # their alpha is not a prior on the imported topics


def convert_tomotopy_model(model: Any) -> ExternalRun:
    """Read the proportions of the training documents, and the topics that generate words."""
    _validate_model(model)
    class_names = {base.__name__ for base in type(model).__mro__}
    doc_topic = np.array([_read_topic_weights(model, document, class_names) for document in model.docs], np.float64)
    topics = list(range(doc_topic.shape[1]))
    if class_names & _NONPARAMETRIC_CLASSES:
        topics = [topic for topic in topics if model.is_live_topic(topic)]
    if "DTModel" in class_names:
        topic_word = [_average_over_timepoints(model, topic) for topic in topics]
    else:
        topic_word = [model.get_topic_word_dist(topic) for topic in topics]
    alpha = np.asarray(() if class_names & _HIERARCHICAL_CLASSES else getattr(model, "alpha", ()))
    return ExternalRun(
        "the tomotopy model",
        "tomotopy",
        doc_topic=normalize_nonzero_rows(doc_topic[:, topics]),
        topic_word=topic_word,
        vocabulary=list(model.used_vocabs),
        alpha=clip_alpha(alpha) if alpha.shape == (len(topics),) else None,
        topic_numbers=topics,
    )


def _validate_model(model: Any) -> None:
    if not len(model.used_vocabs):
        message = Message("{param:model} is not trained. Call its `train` method first.")
        raise InputError(message, parameter="model")
    if not len(model.docs):
        message = Message(
            "{param:model} has no documents, because it was saved with `full=False`. Save it with `full=True`, or "
            "pass the proportions that its `infer` method returns as a matrix."
        )
        raise InputError(message, parameter="model")


def _read_topic_weights(model: Any, document: Any, class_names: set[str]) -> NDArray[np.floating]:
    """Read a document's unnormalised weight for each topic number that ``get_topic_word_dist`` accepts."""
    if "PAModel" in class_names and "HPAModel" not in class_names:
        return document.get_sub_topic_dist(normalize=False)  # super-topics have no words
    weights = document.get_topic_dist(normalize=False)
    if "HLDAModel" not in class_names:
        return weights
    # HLDA's weights are per level. The document's path has one topic per level, which its tokens identify.
    topic_weights = np.zeros(model.k)
    for topic in np.unique(document.topics).tolist():
        if 0 <= topic < model.k:  # a removed word has no topic
            topic_weights[topic] = weights[model.level(topic)]
    return topic_weights


def _average_over_timepoints(model: Any, topic: int) -> NDArray[np.float64]:
    """Average a dynamic topic's word distributions, weighted by its number of tokens at each timepoint."""
    distributions = [model.get_topic_word_dist(topic, timepoint) for timepoint in range(model.num_timepoints)]
    token_counts = np.asarray(model.get_count_by_topics(), np.float64)[:, topic]
    return np.average(distributions, axis=0, weights=token_counts if token_counts.any() else None)
