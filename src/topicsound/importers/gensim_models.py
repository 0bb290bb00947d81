"""The adapter for gensim's models."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from topicsound.corpus.corpus import Corpus
from topicsound.diagnostics import Message
from topicsound.errors import InputError
from topicsound.importers.factors import convert_factor_to_proportions, reject_signed_model
from topicsound.importers.model_vocabulary import build_count_matrix, list_words, resolve_words, validate_word_order
from topicsound.importers.records import ExternalRun, clip_alpha, normalize_nonzero_rows

type _BagOfWords = list[tuple[int, float]]

_SOURCE = "the gensim model"
_TOOL_NAME = "gensim"
_MIN_HDP_PROPORTION = 0.01  # HdpModel omits smaller proportions from a document's topics


class _Parameters(NamedTuple):
    topic_word: NDArray[np.float64]
    alpha: NDArray[np.float64] | None = None
    doc_topic: NDArray[np.float64] | None = None
    """The weights of the training documents, for a model that stores them."""
    infer: Callable[[list[_BagOfWords]], NDArray[np.float64]] | None = None
    """The function that infers documents' weights, for any other model."""


def convert_gensim_model(model: Any, corpus: Corpus, documents: Any, vocabulary: Any) -> ExternalRun:
    """Read the stored proportions, or infer those of `documents`, which default to the corpus's."""
    if _is_instance(model, "EnsembleLda"):
        model = _extract_ensemble_model(model)
    # Inference is randomised. With a fixed seed, a repeated import produces the same run, and `model` is unchanged.
    model = copy.copy(model)
    model.random_state = np.random.RandomState(0)
    parameters = _read_parameters(model)
    term_count = parameters.topic_word.shape[1]
    stored_words = _read_stored_words(model, term_count)
    if stored_words is None and vocabulary is not None:
        vocabulary = list_words(vocabulary)[:term_count]  # without id2word, the last term is the last that occurs
    words = stored_words or resolve_words(vocabulary, term_count, corpus)

    run = ExternalRun(_SOURCE, _TOOL_NAME, parameters.doc_topic, None, parameters.topic_word, words, parameters.alpha)
    if parameters.infer is None:
        return run._replace(doc_topic=normalize_nonzero_rows(run.doc_topic))
    bags = _build_bags(corpus, words) if documents is None else _validate_bags(documents, term_count)
    run = run._replace(doc_topic=normalize_nonzero_rows(parameters.infer(bags)))
    if documents is None:
        run = run._replace(ids=corpus.ids)
        if stored_words is None:
            validate_word_order(run, corpus)
    if _is_instance(model, "HdpModel"):  # it has a fixed number of topics, most of which can be unused
        return run.select_topics(np.flatnonzero(run.doc_topic.max(axis=0) >= _MIN_HDP_PROPORTION))
    return run


def _is_instance(value: object, class_name: str) -> bool:
    return any(base.__name__ == class_name for base in type(value).__mro__)


def _extract_ensemble_model(ensemble: Any) -> Any:
    """Return the LDA model of an ensemble's stable topics."""
    if not len(getattr(ensemble, "stable_topics", ())):
        message = Message("{param:model} has no stable topics. Call its `recluster` method with a larger `eps`.")
        raise InputError(message, parameter="model")
    if ensemble.classic_model_representation is None:
        return copy.copy(ensemble).generate_gensim_representation()
    return ensemble.classic_model_representation


def _read_parameters(model: Any) -> _Parameters:
    if _is_instance(model, "AuthorTopicModel"):  # a subclass of LdaModel
        return _read_author_topic_parameters(model)
    if _is_instance(model, "LdaModel"):
        return _read_lda_parameters(model)
    if _is_instance(model, "HdpModel"):
        if model.lda_beta is None:
            _reject_untrained_model()
        return _Parameters(model.get_topics(), clip_alpha(model.lda_alpha), infer=model.inference)
    if _is_instance(model, "Nmf"):
        return _read_nmf_parameters(model)
    if _is_instance(model, "LdaSeqModel"):
        return _read_dynamic_parameters(model)
    if _is_instance(model, "LsiModel"):
        reject_signed_model(model, "Nmf")
    message = Message(
        "{param:model} has type {type_name}; expected gensim's LdaModel, LdaMulticore, EnsembleLda, HdpModel, "
        "AuthorTopicModel, LdaSeqModel or Nmf.",
        type_name=type(model).__name__,
    )
    raise InputError(message, parameter="model")


def _reject_untrained_model() -> NoReturn:
    raise InputError(Message("{param:model} is not trained. Train it on a corpus first."), parameter="model")


def _read_lda_parameters(model: Any) -> _Parameters:
    # `HdpModel.suggested_lda_model` sets only `expElogbeta`, and `get_topics` then returns the random initial state.
    is_state_current = np.allclose(model.expElogbeta, np.exp(model.state.get_Elogbeta()), rtol=0.01)
    topic_word = model.get_topics() if is_state_current else model.expElogbeta
    # Unlike `get_document_topics`, `inference` does not truncate small proportions.
    return _Parameters(topic_word, clip_alpha(model.alpha), infer=lambda bags: model.inference(bags)[0])


def _read_author_topic_parameters(model: Any) -> _Parameters:
    """Each token's author is drawn uniformly, so a document's proportions are the mean of its authors'."""
    if not model.doc2author:
        _reject_untrained_model()
    author_topic = normalize_nonzero_rows(model.state.gamma)
    doc_topic = np.zeros((len(model.corpus), model.num_topics))
    for document_index, authors in model.doc2author.items():
        doc_topic[document_index] = author_topic[[model.author2id[author] for author in authors]].sum(axis=0)
    return _Parameters(model.get_topics(), doc_topic=doc_topic)


def _read_nmf_parameters(model: Any) -> _Parameters:
    if model.A is None:
        _reject_untrained_model()
    topic_word = model.get_topics(normalize=False)

    def infer_proportions(bags: list[_BagOfWords]) -> NDArray[np.float64]:
        weights = np.zeros((len(bags), model.num_topics))
        for row, bag in zip(weights, bags, strict=True):
            if bag:
                for topic, weight in model.get_document_topics(bag, minimum_probability=0, normalize=False):
                    row[topic] = weight
        return convert_factor_to_proportions(weights, topic_word)

    return _Parameters(topic_word, infer=infer_proportions)


def _read_dynamic_parameters(model: Any) -> _Parameters:
    """Average each topic's word distributions, weighted by its expected number of tokens in each time slice."""
    if not hasattr(model, "gammas"):
        _reject_untrained_model()
    slice_gammas = np.split(model.gammas, np.cumsum(model.time_slice)[:-1])
    topic_slice_sizes = np.column_stack([gammas.sum(axis=0) for gammas in slice_gammas])
    topic_word = [
        normalize_nonzero_rows(np.exp(chain.e_log_prob).T).T @ slice_sizes
        for chain, slice_sizes in zip(model.topic_chains, topic_slice_sizes, strict=True)
    ]
    return _Parameters(np.array(topic_word), clip_alpha(model.alphas), doc_topic=model.gammas)


def _read_stored_words(model: Any, term_count: int) -> list[str] | None:
    """List the words of ``model.id2word``, or return None if it lacks a word for some term."""
    if _is_instance(model.id2word, "FakeDict"):  # gensim's placeholder, whose words are the indices
        return None
    try:
        words = [model.id2word[index] for index in range(term_count)]
    except LookupError:
        return None
    return words if all(isinstance(word, str) for word in words) else None


def _build_bags(corpus: Corpus, words: list[str]) -> list[_BagOfWords]:
    counts = build_count_matrix(corpus, words)
    counts.sort_indices()
    split_indices = counts.indptr[1:-1]
    rows = zip(np.split(counts.indices, split_indices), np.split(counts.data, split_indices), strict=True)
    return [list(zip(indices.tolist(), values.tolist(), strict=True)) for indices, values in rows]


def _validate_bags(documents: Any, term_count: int) -> list[_BagOfWords]:
    try:
        bags = [[(int(index), float(count)) for index, count in document] for document in documents]
    except TypeError, ValueError:
        bags = []
    if not bags or not all(0 <= index < term_count for bag in bags for index, _ in bag):
        message = Message(
            "{param:documents} is not the model's corpus; expected a list of (term index, count) pairs for each "
            "document, with indices below {term_count:,}, as `Dictionary.doc2bow` returns.",
            term_count=term_count,
        )
        raise InputError(message, parameter="documents")
    return bags
