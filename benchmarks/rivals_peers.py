"""The other libraries' methods in `rivals.py`, whose docstring gives their settings."""

from typing import NamedTuple

import numpy as np
from rivals_inputs import RunInputs
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
lazy import topica
lazy from bertopic import BERTopic
lazy from bertopic.dimensionality import BaseDimensionalityReduction
lazy from gensim.matutils import Sparse2Corpus
lazy from gensim.models import EnsembleLda
lazy from hdbscan import HDBSCAN
lazy from umap import UMAP

MEMBER_COUNT = 8

_GENSIM_PASSES = 10
# From the strictest to the loosest. 4 and 3 are gensim's defaults for 8 members, and 2 and 2 are its tutorial's.
_GENSIM_CLUSTERING_OPTIONS = [
    {"eps": epsilon, "min_samples": min_samples, "min_cores": min_cores}
    for min_samples, min_cores in ((4, 3), (2, 2), (1, 1))
    for epsilon in np.geomspace(0.02, 0.5, 20)
]
_NMF_MAX_ITERATIONS = 1000
_MIN_CLUSTER_SIZES = np.unique(np.geomspace(5, 200, 40).astype(int)).tolist()


class PeerTopics(NamedTuple):
    """A method's non-negative weights, whose rows need not sum to 1."""

    doc_topic: np.ndarray
    topic_word: np.ndarray
    vocabulary: list[str]
    is_core: np.ndarray | None = None
    """The topics that the method marks as reliable, if it marks any."""


def fit_nmf(inputs: RunInputs, *, init: str) -> PeerTopics:
    tf_idf = TfidfTransformer().fit_transform(inputs.corpus.build_count_matrix())
    model = NMF(inputs.topic_count, init=init, max_iter=_NMF_MAX_ITERATIONS, random_state=inputs.random_state)
    weights = model.fit_transform(tf_idf)
    # Each factor's scale is arbitrary, so a topic's weight in a document is its part of the reconstructed row's sum.
    return PeerTopics(weights * model.components_.sum(axis=1), model.components_, inputs.corpus.vocabulary)


def fit_topica_ensemble(inputs: RunInputs) -> PeerTopics:
    documents = topica.Corpus.from_documents(inputs.corpus.token_lists())
    first_seed = inputs.random_state * MEMBER_COUNT  # the members have consecutive seeds
    ensemble = topica.ensemble(topica.select_model(documents, inputs.topic_count, runs=MEMBER_COUNT, seed=first_seed))
    return PeerTopics(ensemble.doc_topic, ensemble.topic_word, ensemble.vocabulary, ensemble.reliable)


def fit_gensim_ensemble(inputs: RunInputs) -> PeerTopics:
    vocabulary = inputs.corpus.vocabulary
    documents = list(Sparse2Corpus(inputs.corpus.build_count_matrix(), documents_columns=False))
    ensemble = EnsembleLda(
        topic_model_class="lda",
        num_models=MEMBER_COUNT,
        random_state=inputs.random_state,
        corpus=documents,
        id2word=dict(enumerate(vocabulary)),
        num_topics=inputs.topic_count,
        passes=_GENSIM_PASSES,
        eval_every=None,
    )

    def compute_count_error(options: dict[str, float]) -> int:
        ensemble.recluster(**options)
        return abs(len(ensemble.get_topics()) - inputs.topic_count)

    ensemble.recluster(**min(_GENSIM_CLUSTERING_OPTIONS, key=compute_count_error))
    doc_topic, _ = ensemble.inference(documents)
    return PeerTopics(doc_topic, ensemble.get_topics(), vocabulary)


def fit_bertopic(inputs: RunInputs, *, uses_probabilities: bool) -> PeerTopics:
    """The topic proportions are HDBSCAN's soft memberships if `uses_probabilities`, or `approximate_distribution`."""
    # These are BERTopic's own settings for UMAP, with a seed.
    reducer = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=inputs.random_state)
    points = reducer.fit_transform(inputs.load_embedding_matrix())

    def compute_count_error(min_cluster_size: int) -> int:
        return abs(HDBSCAN(min_cluster_size).fit_predict(points).max() + 1 - inputs.topic_count)

    model = BERTopic(
        language="multilingual",  # "english" would delete the underscores of phrases
        umap_model=BaseDimensionalityReduction(),
        hdbscan_model=HDBSCAN(min(reversed(_MIN_CLUSTER_SIZES), key=compute_count_error), prediction_data=True),
        vectorizer_model=CountVectorizer(lowercase=False, token_pattern=r"\S+"),
        calculate_probabilities=uses_probabilities,
    )
    documents = [" ".join(words) for words in inputs.corpus.token_lists()]
    labels, doc_topic = model.fit_transform(documents, points)
    if not uses_probabilities:
        doc_topic, _ = model.approximate_distribution(documents)
    outlier_row_count = int(-1 in labels)
    vocabulary = model.vectorizer_model.get_feature_names_out().tolist()
    return PeerTopics(doc_topic, model.c_tf_idf_[outlier_row_count:].toarray(), vocabulary)
