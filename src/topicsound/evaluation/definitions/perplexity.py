"""Held-out perplexity, by document completion."""

import numpy as np

from topicsound.corpus.sampling import sample_document_indices
from topicsound.embeddings.learned import LEARNED_SOURCE, learn_vectors
from topicsound.errors import UndefinedScoreError
from topicsound.evaluation.run_set import RunSet
from topicsound.evaluation.score import Score
from topicsound.evaluation.spec import MetricGroup, MetricSpec
from topicsound.metrics import perplexity
from topicsound.models.trainable import TrainableModel

_MAX_TEST_DOCUMENTS = 2000


def _compute_perplexity(runs: RunSet) -> Score:
    """Retrain without a tenth of the documents, observe half of the tokens of each, and predict the other half."""
    model = runs.model
    corpus = model.get_training_corpus(runs.corpus)
    if not isinstance(model, TrainableModel):
        raise UndefinedScoreError(f"Perplexity requires retraining, which only {model.label} can do for these runs.")
    if model.is_outdated:
        raise UndefinedScoreError(
            f"Perplexity requires retraining, but algorithm version {model.algorithm} is outdated."
        )
    model.check_runnable()

    test_indices = sample_document_indices(corpus, None, min(_MAX_TEST_DOCUMENTS, len(corpus) // 10))
    training_corpus = corpus.select(np.setdiff1d(np.arange(len(corpus)), test_indices))
    observed, held_out = corpus.select(test_indices).split_alternating_tokens()
    if (
        model.word_vectors and model.word_vectors.name == LEARNED_SOURCE
    ):  # they were learned from the test documents too
        model = model.replace(vectors=learn_vectors(training_corpus))
    work_per_run = model.estimate_training_seconds(training_corpus)

    perplexities = []
    for fit in runs.fits:
        assert fit.seed is not None
        arrays = model.train(training_corpus, fit.seed, lambda work: runs.on_work(work / work_per_run))
        doc_topic = model.infer_doc_topic(arrays, observed.tokens, observed.offsets)
        perplexities.append(perplexity(doc_topic, model.compute_topic_word(arrays), held_out))
    return Score.from_seed_values(perplexities)


PERPLEXITY = MetricSpec(
    name="perplexity",
    label="Held-out perplexity",
    description="The perplexity of tokens that were held out from training, except ignored words. It tends to "
    "keep falling as topics are added, so it is not used for selection.",
    direction="lower",
    compute=_compute_perplexity,
    group=MetricGroup.RETRAINING,
    short_label="perplexity",
    format=",.0f",
)
