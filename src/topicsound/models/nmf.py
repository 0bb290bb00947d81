"""Non-negative matrix factorisation of TF-IDF weights."""

from typing import ClassVar

lazy import numpy as np
lazy from numpy.typing import NDArray
lazy from scipy import sparse

from topicsound.models.base import Arrays
from topicsound.models.tfidf.base import TfidfModel
from topicsound.models.trainable import simplify_signature
from topicsound.validation import define_validated_dataclass
lazy from topicsound.corpus.corpus import Corpus
lazy from topicsound.models.tfidf.factorization import Factorization, solve_doc_factor
lazy from topicsound.models.tfidf.training import TopicWeights, TrainingData


@simplify_signature
@define_validated_dataclass
class NMF(TfidfModel):
    """Non-negative matrix factorisation of the documents' TF-IDF weights, with a squared error.

    Parameters
    ----------
    n_topics
        The number of topics, from 2 to 10,000.
    iterations
        The maximum number of updates of both factors. Unless `plain`, a run stops earlier if it converges.
    plain
        Start with `n_topics` topics, and keep the generic words. Otherwise a run starts with extra topics and merges
        them, so that its result depends less on the seed.
    algorithm
        The version of the training algorithm. A study sets it when it loads stored runs.

    Raises
    ------
    InputError
        If a value is out of range.
    """

    name: ClassVar[str] = "nmf"
    current_algorithm: ClassVar[int] = 1
    reproduces_noise: ClassVar[bool] = True

    def describe_training(self, arrays: Arrays) -> str:
        return (
            f"by coordinate descent on the squared error of the documents' TF-IDF weights, "
            f"{self._describe_iterations(arrays)}. A document's proportion of a topic is the fraction of its "
            "reconstructed weight that the topic contributes."
        )

    def _fit_topics(self, data: TrainingData) -> TopicWeights:
        factorization = Factorization(data.doc_word, data.initial_topic_count, data.generator)
        trace = data.optimize(factorization)
        word_factor = factorization.word_factor
        # With these sums, a document's weight of a topic is that topic's part of its reconstructed weights.
        word_factor = word_factor / word_factor.sum(axis=0).clip(np.finfo(np.float32).tiny)
        doc_factor = solve_doc_factor(data.doc_word, word_factor)
        return TopicWeights(doc_factor, word_factor, {"word_factor": word_factor}, trace)

    def _infer_doc_weights(self, arrays: Arrays, doc_word: sparse.csr_array) -> NDArray[np.floating]:
        return solve_doc_factor(doc_word, arrays["word_factor"])

    def _estimate_iteration_seconds(self, corpus: Corpus) -> float:
        row_count = len(corpus) + corpus.n_words
        return 1e-9 * (self.n_topics + 16) * (0.2 * corpus.n_tokens + row_count * (3 + 0.06 * self.n_topics))
