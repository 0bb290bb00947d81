"""Clusters of document embeddings, described by their words."""

import zlib
from typing import Annotated, Any, ClassVar

from pydantic import PlainValidator
lazy import numpy as np
lazy from numpy.typing import NDArray
lazy from scipy import sparse

from topicsound.models.base import COMPUTED_DEFAULT, Arrays, ResourceEstimate
from topicsound.models.document_embeddings import DOCUMENT_EMBEDDINGS_OPTION, LSA_SOURCE, validate_embedding_source
from topicsound.models.tfidf.base import TfidfModel, smooth_doc_weights
from topicsound.models.trainable import simplify_signature
from topicsound.validation import define_validated_dataclass
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.models.tfidf import clustering
lazy from topicsound.models.tfidf.training import TopicWeights, TrainingData, scale_to_unit_norm

# The powers of a document's cosines with the centroids that give its proportions, and its weight in the topics' words.
_PROPORTION_EXPONENT = 2
_WORD_EXPONENT = 4
_EMBEDDED_DOCUMENT_TOKENS = 100  # the weight of a given embedding against the smoothing, whatever the text's length


@simplify_signature
@define_validated_dataclass
class EmbeddingClusters(TfidfModel):
    """Spherical k-means on document embeddings. A topic's words are the mean TF-IDF weights of its documents.

    Parameters
    ----------
    n_topics
        The number of clusters, from 2 to 10,000.
    iterations, plain, algorithm
        As in `NMF`.
    document_embeddings
        "lsa", the default, for latent semantic analysis of the corpus; "hf:NAME" for a sentence-transformer or a
        static embedding model on Hugging Face or in a directory; `DocumentEmbeddings`; an array with a row for each
        document of the corpus; or the path of a table with ids, or of such an array.

    Raises
    ------
    InputError
        If a value is invalid.
    """

    name: ClassVar[str] = "embedding-clusters"
    current_algorithm: ClassVar[int] = 1

    document_embeddings: Annotated[Any, PlainValidator(validate_embedding_source), DOCUMENT_EMBEDDINGS_OPTION] = (
        COMPUTED_DEFAULT
    )

    @property
    def label(self) -> str:
        return "Embedding clusters"

    def describe_training(self, arrays: Arrays) -> str:
        embeddings = self.loaded_embeddings
        source = f"the embeddings {embeddings.name}" if embeddings else "a latent semantic analysis of TF-IDF weights"
        return (
            f"by spherical k-means on {source}, {self._describe_iterations(arrays)}. A document's topic proportions "
            "are its squared positive cosines with the centroids, scaled to sum to 1, and a topic's words are the "
            "mean TF-IDF weights of its documents."
        )

    def estimate_resources(self, corpus: Corpus) -> ResourceEstimate:
        estimate = super().estimate_resources(corpus)
        embedding_bytes = 32 * self._dimension * (len(corpus) + corpus.n_words)
        return ResourceEstimate(estimate.training_bytes + embedding_bytes, estimate.disk_bytes)

    def infer_from_embeddings(self, arrays: Arrays, embeddings: NDArray[np.float32]) -> NDArray[np.float64]:
        scores = scale_to_unit_norm(embeddings.astype(np.float64)) @ arrays["centroids"]
        memberships = clustering.compute_memberships(scores, _PROPORTION_EXPONENT)
        return smooth_doc_weights(memberships, np.full(len(scores), _EMBEDDED_DOCUMENT_TOKENS))

    def _sort_documents(self, corpus: Corpus) -> NDArray[np.int64]:
        if given := self.loaded_embeddings:  # documents with the same tokens may have different embeddings
            row_keys = np.array([zlib.crc32(given.matrix[row].data) for row in given.find_rows(corpus)])
            return np.lexsort((row_keys, corpus.content_keys))
        return super()._sort_documents(corpus)

    def _fit_topics(self, data: TrainingData) -> TopicWeights:
        word_directions = None
        if given := self.loaded_embeddings:
            embeddings = given.matrix[given.find_rows(data.corpus)[data.document_indices]]
        else:
            assert self.document_embeddings == LSA_SOURCE, "the embeddings must be loaded before training"
            word_directions = clustering.get_lsa_word_directions(data.corpus)
            embeddings = data.doc_word.astype(np.float32) @ word_directions
        vectors = clustering.remove_mean_direction(embeddings)
        k_means = clustering.SphericalKMeans(vectors, data.initial_topic_count, data.generator)
        trace = data.optimize(k_means)
        centroids = scale_to_unit_norm(k_means.compute_topic_vectors()).T
        scores = vectors @ centroids
        if word_directions is None:
            arrays = {"word_scores": clustering.regress_on_words(data.doc_word, scores), "centroids": centroids}
        else:
            arrays = {"word_scores": word_directions @ centroids}
        word_weights = data.doc_word.T @ clustering.compute_memberships(scores, _WORD_EXPONENT)
        return TopicWeights(clustering.compute_memberships(scores, _PROPORTION_EXPONENT), word_weights, arrays, trace)

    def _infer_doc_weights(self, arrays: Arrays, doc_word: sparse.csr_array) -> NDArray[np.floating]:
        return clustering.compute_memberships(doc_word @ arrays["word_scores"], _PROPORTION_EXPONENT)

    def _estimate_iteration_seconds(self, corpus: Corpus) -> float:
        return 1e-9 * (self.n_topics + 16) * (0.05 * corpus.n_tokens + 0.06 * len(corpus) * self._dimension)

    @property
    def _dimension(self) -> int:
        return self.loaded_embeddings.matrix.shape[1] if self.loaded_embeddings else clustering.LSA_DIMENSION
