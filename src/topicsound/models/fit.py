"""A trained model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topicsound._internal.html import render_html_table
from topicsound._internal.parallel import WorkCallback, map_threads, resolve_job_count
from topicsound._internal.task_pool import iterate_tasks
from topicsound.corpus.corpus import Corpus
from topicsound.corpus.new_documents import Documents, EncodedDocuments, encode_documents, validate_encoded_documents
from topicsound.embeddings.documents import validate_embedding_matrix
from topicsound.embeddings.encoding import embed_texts
from topicsound.errors import InputError
from topicsound.models.base import Arrays, Model, normalize_rows
from topicsound.text.ragged import filter_offsets
from topicsound.validation import validate_integer
lazy from topicsound.models.topic_mapping import TopicMapping

REQUIRED_ARRAY_KEYS = ("topic_shares", "beta", "trace")
"""The arrays that every run has. `Fit` documents them under the same names. All other keys belong to the model."""

_MIN_RELATIVE_PREVALENCE = 0.02  # relative to 1 / n_topics
_MAX_BHATTACHARYYA_COEFFICIENT = 0.98
_TOKENS_PER_THREAD = 100_000
_TOP_K_BLOCK_SIZE = 64


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """One run of a model on a corpus, or the consensus of several.

    Topics are numbered from 0, in descending order of prevalence. After curation or an update, `topic_numbers` has
    the number of each column.

    Attributes
    ----------
    model
        The configuration, with its word vectors loaded.
    seed
        The seed of the run, or None for a consensus.
    corpus
        The training documents.
    arrays
        The stored form of the run. For the Gibbs models, "alpha" is each topic's prior at the end of training. For the
        neural models, "device", "threads" and "torch" record the environment of training.
    names
        The names that the topics have in a study, by topic number.
    labels, theme_labels
        For a study's selected model: the name, or else the generated label, of each topic and theme, by number.
    themes
        For a study's selected model: the number of each topic's theme, by topic number.
    rows
        If curation excludes records: the indices of the documents in the corpus of `base_fit`.
    mapping
        After curation: the conversion from the topics of `base_fit`.
    """

    model: Model
    seed: int | None
    corpus: Corpus
    arrays: Arrays
    names: Mapping[int, str] = field(default_factory=dict)
    labels: Mapping[int, str] = field(default_factory=dict)
    themes: Mapping[int, int] = field(default_factory=dict)
    theme_labels: Mapping[int, str] = field(default_factory=dict)
    rows: NDArray[np.int64] | None = field(kw_only=True, default=None)
    mapping: TopicMapping | None = field(kw_only=True, default=None)

    def __repr__(self) -> str:
        return f"Fit({self.model!r}, seed={self.seed})"

    def _repr_html_(self) -> str:
        rows = (
            (topic, self.labels.get(topic, ""), f"{prevalence:.1%}", ", ".join(words))
            for topic, prevalence, words in zip(self.topic_numbers, self.topic_shares, self.top_words(), strict=True)
        )
        caption = f"{self.model.label} with {self.n_topics} topics, {self.origin}"
        return render_html_table(caption, ("topic", "name", "prevalence", "top words"), rows)

    @property
    def origin(self) -> str:
        """What distinguishes this fit from the others of its configuration, in words."""
        return f"seed {self.seed}"

    @property
    def topic_numbers(self) -> list[int]:
        """The number by which tables refer to each column of `doc_topic` and each row of `topic_word`."""
        return self.model.list_topic_numbers()

    @property
    def n_topics(self) -> int:
        """The number of topics. After curation, it may differ from that of `model`."""
        return len(self.topic_numbers)

    @property
    def base_fit(self) -> Fit:
        """The model before any curation."""
        return self

    @property
    def training_corpus(self) -> Corpus:
        """`corpus` without the tokens of `ignored_words`."""
        return self.model.get_training_corpus(self.corpus)

    @property
    def ignored_words(self) -> list[str]:
        """The generic words and later stop words. They have each topic's lowest probability, and no effect."""
        return [self.vocabulary[word] for word in self.training_corpus.word_filter.removed]

    @cached_property
    def doc_topic(self) -> NDArray[np.float64]:
        """The topic proportions, with shape (documents, topics). Each row sums to 1."""
        return self.compute_doc_topic()

    @cached_property
    def topic_word(self) -> NDArray[np.float64]:
        """The topics' word distributions, with shape (topics, words). Each row sums to 1."""
        return self.compute_topic_word()

    @property
    def topic_word_counts(self) -> NDArray[np.float64]:
        """The expected token counts, with shape (topics, words). Adding `beta` and normalising gives `topic_word`."""
        counts = self.model.compute_topic_word_counts(self.arrays)
        self._suppress_ignored_words(counts)
        return counts

    def compute_doc_topic(self) -> NDArray[np.float64]:
        """Compute `doc_topic` without caching it."""
        return self.model.compute_doc_topic(self.arrays)

    def compute_doc_topic_rows(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        """Compute the rows of `doc_topic` with these indices, without caching them."""
        return self.model.compute_doc_topic_rows(self.arrays, rows)

    def compute_topic_word(self) -> NDArray[np.float64]:
        """Compute `topic_word` without caching it."""
        topic_word = self.model.compute_topic_word(self.arrays)
        return normalize_rows(topic_word) if self._suppress_ignored_words(topic_word) else topic_word

    def convert_doc_topic(self, doc_topic: NDArray[np.float64]) -> NDArray[np.float64]:
        """Convert proportions from the documents and topics of `base_fit` to those of this model."""
        return doc_topic

    def create_converter(
        self, doc_topic: NDArray[np.float64], tokens: NDArray[np.int32], offsets: NDArray[np.int64]
    ) -> Callable[[NDArray[np.float64]], NDArray[np.float64]]:
        """Create the equivalent of `convert_doc_topic` for new documents, to which `base_fit` gives `doc_topic`."""
        return lambda proportions: proportions

    def _apply_inference(self, infer: Callable[[Arrays], NDArray[np.float64]]) -> NDArray[np.float64]:
        """Get the topic proportions that follow from applying `infer` to the arrays of this fit's runs."""
        return infer(self.arrays)

    def _suppress_ignored_words(self, weights: NDArray[np.float64]) -> bool:
        """A model with word vectors gives weight even to unseen words. Return whether any word is ignored."""
        if removed := list(self.training_corpus.word_filter.removed):
            weights[:, removed] = weights.min(axis=1, keepdims=True)
        return bool(removed)

    @property
    def beta(self) -> float:
        """The prior on the word distributions at the end of training. It is 0 for a neural model."""
        return float(self.arrays["beta"])

    @property
    def collapsed_topics(self) -> list[int]:
        """The topics that are unused, or that duplicate a more prevalent topic.

        A topic is unused if its prevalence is below 2% of 1 / n_topics. It is a duplicate if the Bhattacharyya
        coefficient of the two word distributions exceeds 0.98.
        """
        square_roots = np.sqrt(self.topic_word)
        is_duplicate = (np.tril(square_roots @ square_roots.T, -1) > _MAX_BHATTACHARYYA_COEFFICIENT).any(axis=1)
        is_unused = self.topic_shares * len(square_roots) < _MIN_RELATIVE_PREVALENCE
        return np.flatnonzero(is_duplicate | is_unused).tolist()

    @property
    def topic_shares(self) -> NDArray[np.float64]:
        """The prevalence of each topic, as its fraction of the modelled tokens, with shape (topics,)."""
        return self.arrays["topic_shares"]

    @property
    def vocabulary(self) -> list[str]:
        """The words, in the order of the columns of `topic_word`."""
        return self.corpus.vocabulary

    @property
    def trace(self) -> NDArray[np.float64]:
        """The iteration and `log_likelihood` at points during training, with shape (points, 2)."""
        return self.arrays["trace"]

    @property
    def log_likelihood(self) -> float:
        """The final log-likelihood per token.

        It is ln p(words, topic assignments) for a Gibbs model, and ln p(words | topic proportions) for a neural model.
        NMF and embedding clusters have no likelihood, and give their objective instead.
        """
        return float(self.trace[-1, 1])

    @property
    def converged(self) -> bool:
        """Whether training stopped because the log-likelihood converged. It is always False for a plain run."""
        return bool(self.arrays.get("converged", False))

    def top_words(self, n: int = 10) -> list[list[str]]:
        """List the most probable words of each topic.

        Parameters
        ----------
        n
            The number of words per topic.

        Returns
        -------
        list of list of str
            For each topic, its words in descending order of probability. Ties are in the order of the vocabulary.

        Raises
        ------
        InputError
            If `n` is not a positive integer.
        """
        n = validate_integer("n", n, 1, 10**9)
        return [[self.vocabulary[word] for word in top_k_indices(weights, n)] for weights in self.topic_word]

    def transform(self, documents: Documents, *, jobs: int | None = None) -> NDArray[np.float64]:
        """Infer the topic proportions of new documents.

        Parameters
        ----------
        documents
            A corpus, or texts or lists of words in an iterable or a one-column table, or a dict of texts by id. Texts
            pass through the training corpus's pipeline, or are split at whitespace if that corpus was built from
            tokens. Unknown words and `ignored_words` are skipped, and a missing value is an empty document.
        jobs
            The number of cores to use; all by default. It changes no result.

        Returns
        -------
        numpy.ndarray
            Shape (documents, topics). Each row sums to 1. A document without a known word gets the prior's mean.

        Raises
        ------
        InputError
            If an argument is invalid, or the model requires PyTorch and it is not installed.
        """
        return self.transform_encoded(encode_documents(self.corpus, documents), jobs)

    def transform_encoded(self, documents: EncodedDocuments, jobs: int | None) -> NDArray[np.float64]:
        """Infer topic proportions from the raw texts if the model has a sentence-transformer, and else from tokens."""
        embeddings = self.model.loaded_embeddings
        if embeddings and embeddings.encoder and documents.texts is not None and documents.texts.height:
            return self.transform_embeddings(embed_texts(embeddings.encoder, documents.texts, jobs=jobs))
        return self.transform_tokens(documents.tokens, documents.offsets, jobs=jobs)

    def transform_embeddings(self, embeddings: ArrayLike) -> NDArray[np.float64]:
        """Infer the topic proportions of new documents from their embeddings, for a model that was given embeddings.

        Parameters
        ----------
        embeddings
            Shape (documents, dimensions), from the same encoder as the model's `document_embeddings`.

        Returns
        -------
        numpy.ndarray
            Shape (documents, topics). Each row sums to 1.

        Raises
        ------
        InputError
            If the model was not given embeddings, or those had another number of dimensions.
        """
        if not (training_embeddings := self.model.loaded_embeddings):
            raise InputError("This model was not given document embeddings. Pass the texts to transform instead.")
        matrix = validate_embedding_matrix(embeddings, "embeddings")
        if matrix.shape[1] != (dimension := training_embeddings.matrix.shape[1]):
            message = f"embeddings has {matrix.shape[1]:,} columns; expected {dimension:,}, as in training."
            raise InputError(message, parameter="embeddings")
        return self._apply_inference(lambda arrays: self.model.infer_from_embeddings(arrays, matrix))

    def transform_tokens(
        self, tokens: NDArray[np.int32], offsets: NDArray[np.int64], *, jobs: int | None = None
    ) -> NDArray[np.float64]:
        """Infer the topic proportions of documents that are already encoded.

        Parameters
        ----------
        tokens, offsets
            Document ``d`` is ``tokens[offsets[d]:offsets[d + 1]]``, as indices into `vocabulary`.
        jobs
            The number of cores to use; all by default. It changes no result.

        Returns
        -------
        numpy.ndarray
            Shape (documents, topics). Each row sums to 1.

        Raises
        ------
        InputError
            If a token or an offset is not an integer or is out of range, or `offsets` decreases.
        """
        tokens, offsets = validate_encoded_documents(tokens, offsets, self.corpus.n_words)
        is_modelled = ~np.isin(tokens, self.training_corpus.word_filter.removed)
        tokens, offsets = tokens[is_modelled], filter_offsets(is_modelled, offsets)
        chunk_count = min(resolve_job_count(jobs), 1 + len(tokens) // _TOKENS_PER_THREAD)
        token_boundaries = np.arange(1, chunk_count) * len(tokens) // chunk_count
        document_boundaries = [0, *np.searchsorted(offsets, token_boundaries), len(offsets) - 1]

        def infer_chunk(document_range: tuple[int, int], _: WorkCallback) -> NDArray[np.float64]:
            start, end = document_range
            chunk_tokens = tokens[offsets[start] : offsets[end]]
            chunk_offsets = offsets[start : end + 1] - offsets[start]
            return self._apply_inference(lambda arrays: self.model.infer_doc_topic(arrays, chunk_tokens, chunk_offsets))

        return np.concatenate(map_threads(infer_chunk, pairwise(document_boundaries), chunk_count))


def map_fits[Result](function: Callable[[Fit], Result], fits: Sequence[Fit]) -> Iterator[Result]:
    """Yield the result of `function` for each of `fits`, as many at once as their dense matrices permit."""
    cell_count = max((fit.n_topics * (len(fit.corpus) + 3 * fit.corpus.n_words) for fit in fits), default=0)
    return iterate_tasks(function, fits, 8 * cell_count)


def top_k_indices(values: NDArray[np.float64], k: int) -> NDArray[np.int64]:
    """Return the indices of the `k` largest values, in descending order of value. Ties are in order of index."""
    k = min(k, len(values))
    # The maxima of blocks give a lower bound. np.partition is slow on the many ties of a topic's unused words.
    bounds = values
    if len(values) > _TOP_K_BLOCK_SIZE * 4 * k:
        bounds = np.maximum.reduceat(values, np.arange(0, len(values), _TOP_K_BLOCK_SIZE))
    candidates = np.flatnonzero(values >= np.sort(bounds)[-k])
    return candidates[np.argsort(-values[candidates], kind="stable")[:k]]
