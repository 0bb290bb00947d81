"""The model classes by name."""

import re

from topicsound.errors import InputError
from topicsound.models.base import Model
from topicsound.models.embedding_clusters import EmbeddingClusters
from topicsound.models.glda import GLDA
from topicsound.models.gldaw import GLDAW
from topicsound.models.imported import ImportedModel
from topicsound.models.lda import LDA
from topicsound.models.neural.models import ETM, GSM, WLDA, WTMGMM
from topicsound.models.nmf import NMF
from topicsound.models.trainable import TrainableModel
from topicsound.models.updating.model import UpdatedModel

MODELS: dict[str, type[TrainableModel]] = {
    LDA.name: LDA,
    GLDA.name: GLDA,
    GLDAW.name: GLDAW,
    ETM.name: ETM,
    GSM.name: GSM,
    WLDA.name: WLDA,
    WTMGMM.name: WTMGMM,
    NMF.name: NMF,
    EmbeddingClusters.name: EmbeddingClusters,
}
"""The trainable models. Model selection breaks ties in this order."""
_UNTRAINABLE_MODELS: dict[str, type[Model]] = {UpdatedModel.name: UpdatedModel, ImportedModel.name: ImportedModel}


def get_model_class(name: str) -> type[TrainableModel]:
    """Get a trainable model class by a user's name for it. Case and separators are ignored, so "W-LDA" is "wlda"."""
    for registered_name, model_class in MODELS.items():
        if _normalize_name(registered_name) == _normalize_name(name):
            return model_class
    raise InputError(f"There is no model called {name!r}. The models are: {', '.join(MODELS)}.")


def get_stored_model_class(name: str) -> type[Model]:
    """Get the class of a stored configuration by its exact name, which may be "updated" or "imported"."""
    if name in _UNTRAINABLE_MODELS:
        return _UNTRAINABLE_MODELS[name]
    if name not in MODELS:
        raise InputError(f"The study contains a model named {name!r}, which this release lacks. Upgrade topicsound.")
    return MODELS[name]


def get_model_rank(model: Model) -> int:
    """Get the index of a model's class in `MODELS`. Imported models rank last."""
    return [*MODELS, *_UNTRAINABLE_MODELS].index(model.name)


def _normalize_name(name: str) -> str:
    return re.sub(r"[-_\s]", "", str(name)).lower()
