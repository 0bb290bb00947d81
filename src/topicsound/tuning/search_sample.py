"""The sample of a large corpus on which a search compares its configurations."""

import math

from topicsound.corpus.corpus import Corpus
from topicsound.evaluation.selection import get_base_topic_count
from topicsound.models.gibbs.base import TRAINING_SAMPLE_PARAMETER
from topicsound.tuning.templates import ModelTemplate

_DOCUMENTS_PER_BASE_TOPIC = 130
_MIN_TOKENS = 1_500_000
_SIZE_STEP = 10_000
_MIN_SIZE = 20_000
_MAX_FRACTION = 1 / 3  # a larger sample saves too little, since the leader is trained again


def choose_sample_size(corpus: Corpus) -> int | None:
    """Choose the number of documents, or None to search on all."""
    min_size = max(
        _MIN_SIZE,
        _DOCUMENTS_PER_BASE_TOPIC * get_base_topic_count(len(corpus)),
        _MIN_TOKENS * len(corpus) / corpus.n_tokens,
    )
    size = _SIZE_STEP * math.ceil(min_size / _SIZE_STEP)
    return size if size <= _MAX_FRACTION * len(corpus) else None


def assign_sample(template: ModelTemplate, corpus: Corpus) -> ModelTemplate:
    """Add the search's sample, unless the model takes none, or the user or the study's earlier runs determine it."""
    values = template.hyperparameters
    if TRAINING_SAMPLE_PARAMETER not in template.model_class.get_hyperparameters() or values.get("plain"):
        return template
    if values.keys() & {TRAINING_SAMPLE_PARAMETER, "algorithm"} or not (size := choose_sample_size(corpus)):
        return template
    return template.update_hyperparameters(**{TRAINING_SAMPLE_PARAMETER: size})
