"""The adapter for scikit-learn's decompositions, alone or in a pipeline."""

import copy
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
lazy from sklearn.feature_extraction.text import TfidfTransformer

from topicsound.corpus.corpus import Corpus
from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.importers.factors import convert_factor_to_proportions, reject_signed_model
from topicsound.importers.model_vocabulary import (
    build_count_matrix,
    resolve_words,
    validate_token_coverage,
    validate_word_order,
)
from topicsound.importers.records import ExternalRun, clip_alpha

_SOURCE = "the scikit-learn model"
_MAX_RELATIVE_LOSS_ERROR = 0.001
_MIN_LOSS = 1e-12


class _Steps(NamedTuple):
    preprocessors: list[Any]
    decomposition: Any


def convert_sklearn_model(model: Any, corpus: Corpus, documents: Any, vocabulary: Any) -> ExternalRun:
    """Transform `documents`, or the corpus's documents if it is None."""
    preprocessors, decomposition = _split_pipeline(model)
    topic_word = np.asarray(decomposition.components_, np.float64)
    if topic_word.min() < 0:
        reject_signed_model(decomposition, "NMF")
    vocabulary_steps = _list_steps(vocabulary)
    if _is_vectorizer(vocabulary_steps[0]) and not any(map(_is_vectorizer, preprocessors)) and _are_texts(documents):
        preprocessors = vocabulary_steps + preprocessors
    stored_words = _read_stored_words(preprocessors, decomposition)
    words = stored_words or resolve_words(vocabulary, topic_word.shape[1], corpus)

    run = ExternalRun(_SOURCE, "scikit-learn", None, corpus.ids if documents is None else None, topic_word, words)
    if documents is not None:
        weights = _transform_documents([*preprocessors, decomposition], documents)
    elif preprocessors and _is_vectorizer(preprocessors[0]):
        validate_token_coverage(corpus, list(preprocessors[0].vocabulary_))
        vectorizer = copy.copy(preprocessors[0])
        vectorizer.analyzer, vectorizer.input = list, "content"  # the corpus is already tokenised
        weights = _transform_documents([vectorizer, *preprocessors[1:], decomposition], corpus.token_lists())
    elif preprocessors or not hasattr(decomposition, "reconstruction_err_"):
        weights = _transform_documents([*preprocessors, decomposition], build_count_matrix(corpus, words))
    else:
        weights, weighting_warnings = _transform_with_training_weights(decomposition, build_count_matrix(corpus, words))
        run = run._replace(warnings=weighting_warnings)

    if hasattr(decomposition, "doc_topic_prior_"):
        run = run._replace(doc_topic=weights, alpha=clip_alpha([decomposition.doc_topic_prior_] * len(topic_word)))
    else:
        run = run._replace(doc_topic=convert_factor_to_proportions(weights, topic_word), has_unassigned_documents=True)
    if documents is None and stored_words is None:
        validate_word_order(run, corpus)
    return run


def _list_steps(estimator: Any) -> list[Any]:
    """Flatten a hyperparameter search and nested pipelines."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if not hasattr(estimator, "named_steps"):
        return [estimator]
    children = [child for _, child in estimator.steps if child not in (None, "passthrough")]
    return [step for child in children for step in _list_steps(child)]


def _split_pipeline(model: Any) -> _Steps:
    """Find the first decomposition. The steps after it, such as a classifier, do not affect its topics."""
    steps = _list_steps(model)
    for index, step in enumerate(steps):
        if hasattr(step, "components_"):
            return _Steps(steps[:index], step)
    message = Message(
        "{param:model} has type {type_name} and no `components_`; expected a fitted LatentDirichletAllocation, NMF or "
        "MiniBatchNMF, or a pipeline that has one. For other estimators, pass a matrix of shape (documents, topics).",
        type_name=type(model).__name__,
    )
    raise InputError(message, parameter="model")


def _is_vectorizer(step: Any) -> bool:
    return hasattr(step, "build_analyzer") and hasattr(step, "vocabulary_")


def _are_texts(documents: Any) -> bool:
    """Return whether `documents` needs a vectoriser. None stands for the corpus's tokens."""
    if documents is None:
        return True
    if len(getattr(documents, "shape", ())) > 1 or not hasattr(documents, "__len__"):
        return False
    first_document = next(iter(documents), None)
    first_token = next(iter(first_document), None) if isinstance(first_document, list) else first_document
    return isinstance(first_token, str)


def _read_stored_words(preprocessors: list[Any], decomposition: Any) -> list[str] | None:
    """List the words of the decomposition's features, from a vectoriser or from a data frame's column names."""
    names = getattr([*preprocessors, decomposition][0], "feature_names_in_", None)
    for step in preprocessors:
        if hasattr(step, "get_feature_names_out") and (names is not None or hasattr(step, "vocabulary_")):
            names = step.get_feature_names_out(names)
    # polars names the columns of an array in this way.
    if names is None or len(names) != decomposition.components_.shape[1] or names[0] == "column_0":
        return None
    return list(names)


def _transform_documents(steps: list[Any], documents: Any) -> NDArray[np.float64]:
    """Apply each step. The result is an array, whichever container ``set_output`` selected."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            for step in steps:
                if sparse.issparse(documents) and hasattr(step, "components_"):
                    documents = documents.astype(step.components_.dtype)  # NMF requires its training dtype
                documents = step.transform(documents)
    except (AttributeError, TypeError, ValueError) as error:
        message = Message(
            "{step_name} could not transform the documents ({reason}). Pass the model's training data as "
            "{param:documents}, with {param:ids}.",
            step_name=type(step).__name__,
            reason=str(error).partition("\n")[0][:200].rstrip(".:"),
        )
        raise InputError(message, parameter="documents") from error
    return np.asarray(documents, np.float64)


def _transform_with_training_weights(
    model: Any, counts: sparse.csr_array
) -> tuple[NDArray[np.float64], list[Diagnostic]]:
    """Transform `counts` or their TF-IDF weights, whichever is closer to reproducing an NMF's training loss."""
    features_by_weighting = {"word counts": counts, "TF-IDF weights": TfidfTransformer().fit_transform(counts)}
    weights, loss_errors = {}, {}
    for weighting, features in features_by_weighting.items():
        weights[weighting] = _transform_documents([model], features)
        loss = _compute_frobenius_loss(features, weights[weighting], model.components_)
        loss_errors[weighting] = abs(loss - model.reconstruction_err_) / max(loss, model.reconstruction_err_, _MIN_LOSS)
    weighting = min(loss_errors, key=loss_errors.__getitem__)
    if loss_errors[weighting] <= _MAX_RELATIVE_LOSS_ERROR:
        return weights[weighting], []
    warning = Diagnostic(
        "import_weighting_assumed",
        "The term weights that {source} was trained on are unknown, so it was applied to the study's {weighting}. "
        "For its exact proportions, pass its vectoriser as {param:vocabulary}, or pass {param:documents}.",
        source=_SOURCE,
        weighting=weighting,
    )
    return weights[weighting], [warning]


def _compute_frobenius_loss(features: Any, weights: NDArray[np.float64], components: NDArray[np.float64]) -> float:
    """Compute the norm of ``features - weights @ components``, without forming the dense product."""
    squared_loss = (
        np.square(features.data, dtype=np.float64).sum()
        - 2 * np.vdot(weights, features @ components.T)
        + np.vdot(weights.T @ weights, components @ components.T)
    )
    return float(np.sqrt(abs(squared_loss)))
