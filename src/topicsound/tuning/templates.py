"""Configurations that lack only their number of topics."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from topicsound.models.registry import get_model_class
from topicsound.models.trainable import TrainableModel
from topicsound.storage.state import StoredTemplate
from topicsound.storage.store import Store
from topicsound.tuning.seed_words import SEED_WORDS_PARAMETER

MIN_TOPICS = 2


@dataclass(frozen=True, eq=False)
class ModelTemplate:
    """A model class with fixed hyperparameters."""

    model_class: type[TrainableModel]
    hyperparameters: dict[str, Any]

    def create_model(self, n_topics: int) -> TrainableModel:
        return self.model_class(n_topics, **self.hyperparameters)

    def create_smallest_model(self) -> TrainableModel:
        return self.create_model(max(MIN_TOPICS, len(self.hyperparameters.get(SEED_WORDS_PARAMETER, ()))))

    def update_hyperparameters(self, **values: Any) -> ModelTemplate:
        return replace(self, hyperparameters=self.hyperparameters | values)

    def load_sources(self, store: Store) -> ModelTemplate:
        """Replace the sources of any word vectors and document embeddings by their contents."""
        (model,) = store.load_sources([self.create_smallest_model()])
        return self.update_hyperparameters(**model.get_attachments())


def serialize_template(template: ModelTemplate, store: Store) -> StoredTemplate:
    """Convert a template to JSON values, and save its attachments in the store. The study holds the seed words."""
    model = template.create_smallest_model()
    store.embeddings.save_attachments(model)
    attachments = {name: [attachment.digest, attachment.name] for name, attachment in model.get_attachments().items()}
    values = {
        name: np.asarray(value).item()
        for name, value in template.hyperparameters.items()
        if name not in (*attachments, SEED_WORDS_PARAMETER)
    }
    return StoredTemplate(template.model_class.name, values | attachments)


def deserialize_template(stored: StoredTemplate, store: Store) -> ModelTemplate:
    attachments = {
        name: store.embeddings.load_attachment(name, value[0], value[1], store.corpus)
        for name, value in stored.hyperparameters.items()
        if isinstance(value, list)
    }
    return ModelTemplate(get_model_class(stored.model_name), stored.hyperparameters | attachments)
