"""The adapter for BERTopic.

Its arrays are indexed by position, with or without the outlier topic, and some of its methods leave them stale. Each is
therefore checked against what the model stores by topic number.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.importers.records import ExternalRun, normalize_nonzero_rows, validate_external_topic_count
from topicsound.metrics.matching import solve_assignment

_SOURCE = "the BERTopic model"
_OUTLIER_TOPIC = -1


def convert_bertopic_model(model: Any, documents: Any) -> ExternalRun:
    """Use the first that is available: the distributions of `documents`, the probabilities, or the assignments."""
    if model.topics_ is None:
        raise InputError(Message("{param:model} is not fitted. Call its `fit` method first."), parameter="model")
    topics = sorted(int(topic) for topic in model.topic_sizes_ if topic != _OUTLIER_TOPIC)
    validate_external_topic_count(len(topics), _SOURCE)
    assignments = np.equal.outer(model.topics_, topics).astype(np.float64)
    run = ExternalRun(_SOURCE, "BERTopic", assignments, topic_numbers=topics, has_unassigned_documents=True)

    doc_topic = None
    if (c_tf_idf := _read_c_tf_idf(model, topics)) is not None:
        words = list(model.vectorizer_model.get_feature_names_out())
        run = run._replace(topic_word=c_tf_idf.maximum(0), vocabulary=words)
        if documents is not None:
            doc_topic = model.approximate_distribution(_validate_texts(documents), min_similarity=0)[0]
    if doc_topic is None:
        doc_topic = _read_probabilities(model, assignments)
    if doc_topic is not None:
        return run._replace(doc_topic=normalize_nonzero_rows(doc_topic))
    warning = Diagnostic(
        "import_hard_assignments",
        "No topic proportions are stored in {source} for its current topics, so each document has only its assigned "
        "topic. For proportions, {remedy}.",
        source=_SOURCE,
        remedy=Message("pass its texts as {param:documents}")
        if c_tf_idf is not None
        else Message("call its `update_topics` method with its texts, and pass them as {param:documents}"),
    )
    return run._replace(warnings=[warning])


def _validate_texts(documents: Any) -> list[str]:
    texts = [] if isinstance(documents, str) or not np.iterable(documents) else list(documents)
    if not texts or not all(isinstance(text, str) for text in texts):
        message = Message("{param:documents} is not a list of strings. Pass the texts that BERTopic was fitted on.")
        raise InputError(message, parameter="documents")
    return texts


def _read_c_tf_idf(model: Any, topics: list[int]) -> sparse.csr_array | None:
    """Read the rows of `topics`, or return None if the model has none that match its topics.

    `merge_models` and the default `save` omit the matrix, and `delete_topics` can remove the wrong rows of it.
    """
    if model.c_tf_idf_ is None or model.c_tf_idf_.shape[0] != len(model.topic_sizes_):
        return None
    c_tf_idf = sparse.csr_array(model.c_tf_idf_)[-len(topics) :]  # any outlier row is the first
    index_by_word = model.vectorizer_model.vocabulary_
    if not _can_weight_documents(model):
        return None
    # A representation model replaces the weights of all topics' top words. Otherwise, they are entries of the matrix.
    weight_matches = set()
    for row, topic in enumerate(topics):
        word, weight = next(iter(model.topic_representations_.get(topic, ())), ("", 0))
        if word in index_by_word:
            weight_matches.add(bool(np.isclose(c_tf_idf[row, index_by_word[word]], weight, rtol=1e-6, atol=0)))
    return None if len(weight_matches) > 1 else c_tf_idf


def _can_weight_documents(model: Any) -> bool:
    """Return whether the IDF weights have one entry per word, which is not so after `delete_topics`."""
    try:
        model.ctfidf_model.transform(model.vectorizer_model.transform([""]))
    except ValueError:
        return False
    return True


def _read_probabilities(model: Any, assignments: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Read one column per topic, or return None if the model has none that match `assignments`."""
    if np.ndim(model.probabilities_) != 2:
        return None
    probabilities = np.asarray(model.probabilities_, np.float64).clip(0)  # a zero-shot model stores cosines
    is_zero_shot = model.zeroshot_topic_list is not None
    if is_zero_shot and probabilities.shape[1] == assignments.shape[1] + 1:
        probabilities = probabilities[:, 1:]  # the outlier column
    elif is_zero_shot and _OUTLIER_TOPIC in model.topic_sizes_:
        return None  # topics were merged, which ignores the outlier column and adds up the wrong ones
    if probabilities.shape != assignments.shape:
        return None
    mean_probabilities = normalize_nonzero_rows(assignments.T @ normalize_nonzero_rows(probabilities))
    topic_indices, column_indices = solve_assignment(mean_probabilities)
    return probabilities if np.array_equal(topic_indices, column_indices) else None
