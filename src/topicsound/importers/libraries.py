"""Selection of the adapter for another library's model. A model's package identifies it, without an import."""

from typing import Any

from topicsound.corpus.arguments import convert_ids
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.frames import is_frame
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.importers.bertopic_models import convert_bertopic_model
from topicsound.importers.gensim_models import convert_gensim_model
from topicsound.importers.model_vocabulary import list_words
from topicsound.importers.records import MATRIX_TOOL_NAME, ExternalRun
from topicsound.importers.sklearn_models import convert_sklearn_model
from topicsound.importers.tomotopy_models import convert_tomotopy_model


def convert_library_model(
    model: Any, corpus: Corpus, ids: Any, documents: Any, topic_word: Any, vocabulary: Any
) -> ExternalRun:
    """Extract the run from a trained model or a matrix. `Study.import_run` documents the parameters."""
    if ids is not None:
        ids = convert_ids(ids)
    if hasattr(model, "shape") or isinstance(model, list | tuple):
        run = _convert_matrices(model, corpus, topic_word, vocabulary)
    else:
        run = _convert_model(model, corpus, documents, vocabulary)
        if topic_word is not None:
            message = Message(
                "{param:topic_word} applies only to a matrix of topic proportions. Omit it for {source}.",
                source=run.source,
            )
            raise InputError(message, parameter="topic_word")
    # A run that has ids was inferred from the corpus, so the order of the training documents does not apply.
    if run.ids is not None:
        return run
    if ids is None:
        message = Message(
            "{param:ids} is required for {source}. Pass the document ids in the order of its documents. "
            "If it was trained on `corpus.token_lists()`, pass `corpus.ids`.",
            source=run.source,
        )
        raise InputError(message, parameter="ids")
    return run._replace(ids=ids)


def _convert_model(model: Any, corpus: Corpus, documents: Any, vocabulary: Any) -> ExternalRun:
    packages = {base.__module__.partition(".")[0] for base in type(model).__mro__}
    if "gensim" in packages:
        return convert_gensim_model(model, corpus, documents, vocabulary)
    if "tomotopy" in packages and hasattr(model, "used_vocabs"):
        return convert_tomotopy_model(model)
    if "bertopic" in packages and hasattr(model, "topics_"):
        return convert_bertopic_model(model, documents)
    if "sklearn" in packages or hasattr(model, "components_"):
        return convert_sklearn_model(model, corpus, documents, vocabulary)
    message = Message(
        "{param:model} has type {type_name}; expected a trained model of gensim, tomotopy, scikit-learn or "
        "BERTopic, or a matrix of shape (documents, topics).",
        type_name=type(model).__name__,
    )
    raise InputError(message, parameter="model")


def _convert_matrices(doc_topic: Any, corpus: Corpus, topic_word: Any, vocabulary: Any) -> ExternalRun:
    if vocabulary is not None:
        words = list_words(vocabulary)
    elif _has_word_columns(topic_word, corpus):
        words = list(topic_word.columns)
    else:
        words = corpus.vocabulary
    return ExternalRun("the matrix", MATRIX_TOOL_NAME, doc_topic, topic_word=topic_word, vocabulary=words)


def _has_word_columns(topic_word: Any, corpus: Corpus) -> bool:
    """Return whether `topic_word` is a data frame whose column names are words, and not generated labels."""
    return is_frame(topic_word) and not set(corpus.vocabulary).isdisjoint(getattr(topic_word, "columns", ()))
