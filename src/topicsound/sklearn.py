"""The topic models as a scikit-learn transformer."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from topicsound import metrics
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.count_matrices import build_encoded_corpus, convert_count_matrix, is_numeric_input
from topicsound.corpus.document_inputs import list_documents
from topicsound.corpus.new_documents import encode_documents
from topicsound.errors import InputError
from topicsound.models.registry import get_model_class
from topicsound.models.trainable import TrainableModel
from topicsound.options import MAX_SEED
from topicsound.readers.filters import filter_corpus
from topicsound.readers.read import read
from topicsound.validation import validate_integer, validate_value

type InputKind = Literal["texts", "token lists", "counts"]


class _Input(NamedTuple):
    kind: InputKind | None
    """None if all documents are missing, so that they match texts as well as token lists."""
    data: Any


class TopicTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Transform documents to topic proportions. Every input document gets an output row.

    Parameters
    ----------
    n_topics
        The number of topics.
    model
        "lda", "glda", "gldaw", "etm", "gsm", "wlda", "wtm-gmm", "nmf" or "embedding-clusters".
    alpha_sum, beta, iterations
        Hyperparameters of the model. None selects the model's default.
    settings
        The model's other hyperparameters, by name.
    reading
        Keyword arguments of `topicsound.read`, which applies if the documents are texts.
    generic_words
        "remove" or "keep", as in `topicsound.filter_corpus`. None removes them, unless `X` is a filtered corpus.
    random_state
        The seed, or a ``RandomState`` from which it is drawn. None is the seed 0.

    Attributes
    ----------
    fit_
        The `topicsound.Fit`.
    components_
        The topics' word distributions, with shape (topics, words). Each row sums to 1.
    input_kind_
        "texts", "token lists" or "counts". `transform` and `score` require the same kind.
    n_features_in_, feature_names_in_
        The number of columns of `X`, which is 1 for a list of documents, and their names if it was a data frame.
    """

    def __init__(
        self,
        n_topics: int = 10,
        *,
        model: str = "lda",
        alpha_sum: float | None = None,
        beta: float | None = None,
        iterations: int | None = None,
        settings: Mapping[str, Any] | None = None,
        reading: Mapping[str, Any] | None = None,
        generic_words: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_topics = n_topics
        self.model = model
        self.alpha_sum = alpha_sum
        self.beta = beta
        self.iterations = iterations
        self.settings = settings
        self.reading = reading
        self.generic_words = generic_words
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        """Train the model.

        Parameters
        ----------
        X
            Texts, lists of words, or a (documents, words) matrix of counts such as ``CountVectorizer`` returns.
            Several columns of texts are joined. A missing value is an empty document.
        y
            Ignored.

        Returns
        -------
        TopicTransformer
            This transformer.

        Raises
        ------
        InputError
            If a hyperparameter or `X` is invalid, or `X` holds counts and the model requires the order of the tokens.
        """
        model = self._create_model()
        kind, data = _parse_input(X)
        if kind is None:
            raise InputError("X has no documents, or only missing values. Pass texts to train on.", parameter="X")
        if kind == "counts" and model.requires_token_order:
            raise InputError(
                f"X is a matrix of counts, but {model.label} requires the order of the tokens. "
                "Pass texts or lists of words.",
                parameter="X",
            )
        if kind == "counts":
            corpus = self._convert_counts(data, reset=True)
        else:
            self._check_document_columns(X, reset=True)
            corpus = data if isinstance(data, Corpus) else self._read_documents(kind, data)
        self.fit_ = model.fit(filter_corpus(corpus, generic_words=self.generic_words), self._resolve_seed())
        self.input_kind_ = kind
        self.components_ = self.fit_.topic_word
        self._n_features_out = model.n_topics
        return self

    def fit_transform(self, X: Any, y: object = None) -> NDArray[np.float64]:
        """Call `fit` and then `transform`. `X` may be an iterator, which is consumed once."""
        documents = list(X) if isinstance(X, Iterator) else X
        return self.fit(documents).transform(documents)

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Infer the topic proportions of documents.

        Parameters
        ----------
        X
            Documents of the same kind, and with the same columns, as in `fit`.

        Returns
        -------
        numpy.ndarray
            Shape (documents, topics). Each row sums to 1.

        Raises
        ------
        InputError
            If `X` is invalid.
        """
        corpus = self._encode_documents(X)
        return self.fit_.transform_tokens(corpus.tokens, corpus.offsets)

    def score(self, X: Any, y: object = None) -> float:
        """Score documents by completion: predict each document's 2nd, 4th, ... modelled tokens from its other ones.

        The score is comparable only within one vocabulary, and tends to favour many topics.

        Parameters
        ----------
        X
            Documents, as in `transform`.
        y
            Ignored.

        Returns
        -------
        float
            The mean log-probability of the held-out tokens. Higher is better.

        Raises
        ------
        InputError
            If `X` is invalid.
        """
        corpus = self._encode_documents(X)
        corpus = corpus.filter_tokens(~np.isin(corpus.tokens, self.fit_.training_corpus.word_filter.removed))
        observed, held_out = corpus.split_alternating_tokens()
        doc_topic = self.fit_.transform_tokens(observed.tokens, observed.offsets)
        return -float(np.log(metrics.perplexity(doc_topic, self.components_, held_out)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.positive_only = True
        tags.input_tags.categorical = True  # scikit-learn's only tag for input that must be integers
        return tags

    def _create_model(self) -> TrainableModel:
        arguments: dict[str, Any] = {"alpha_sum": self.alpha_sum, "beta": self.beta, "iterations": self.iterations}
        hyperparameters = {name: value for name, value in arguments.items() if value is not None}
        settings = validate_value("settings", self.settings, Mapping[str, Any] | None) or {}
        return get_model_class(self.model)(self.n_topics, **hyperparameters, **settings)

    def _resolve_seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(MAX_SEED, dtype=np.int64))
        return 0 if self.random_state is None else validate_integer("random_state", self.random_state, 0, MAX_SEED)

    def _read_documents(self, kind: InputKind, documents: list[Any]) -> Corpus:
        if kind == "token lists":
            return Corpus.from_tokens(words or [] for words in documents)
        options = validate_value("reading", self.reading, Mapping[str, Any] | None) or {}
        return read({"text": [text or "" for text in documents]}, text="text", **options)

    def _encode_documents(self, X: Any) -> Corpus:
        """Convert documents to a corpus with the vocabulary of the fit."""
        check_is_fitted(self, "fit_")
        kind, data = _parse_input(X)
        if kind is None and self.input_kind_ == "counts":
            kind, data = "counts", X
        if kind not in (None, self.input_kind_):
            raise InputError(
                f"X contains {kind}, but the transformer was fitted on {self.input_kind_}. "
                "Apply the same preprocessing as for training.",
                parameter="X",
            )
        if kind == "counts":
            return self._convert_counts(data, reset=False)
        self._check_document_columns(X, reset=False)
        encoded = encode_documents(self.fit_.corpus, data)
        return build_encoded_corpus(encoded.tokens, encoded.offsets, self.fit_.vocabulary)

    def _convert_counts(self, X: Any, *, reset: bool) -> Corpus:
        matrix = self._validate_features(X, reset=reset, accept_sparse="csr", ensure_non_negative=True)
        return convert_count_matrix(matrix, getattr(self, "feature_names_in_", None))

    def _check_document_columns(self, X: Any, *, reset: bool) -> None:
        is_table = len(getattr(X, "shape", ())) == 2
        self._validate_features(X if is_table else np.empty((1, 1)), reset=reset, skip_check_array=True)

    def _validate_features(self, X: Any, **options: Any) -> Any:
        """Record or check the number and the names of the columns."""
        try:
            return validate_data(self, X, **options)
        except (ValueError, TypeError) as error:
            raise InputError(str(error), parameter="X") from None


def _parse_input(X: Any) -> _Input:
    """Detect the kind of `X`, and convert it to a list of documents unless it is a corpus or contains counts."""
    if isinstance(X, Corpus):
        return _Input("texts" if X.pipeline else "token lists", X)
    data = list(X) if isinstance(X, Iterator) else X
    if is_numeric_input(data):
        return _Input("counts", data)
    documents = list_documents(data, "X", join_columns=True)
    has_token_lists = any(isinstance(document, list) for document in documents)
    # An empty string, as from fillna(""), is a missing value among token lists.
    if has_token_lists and any(document and isinstance(document, str) for document in documents):
        raise InputError("X contains both texts and token lists. Pass documents of one kind.", parameter="X")
    if has_token_lists:
        return _Input("token lists", documents)
    return _Input("texts" if any(documents) else None, documents)
