"""Labels of configurations, which name only the hyperparameters that distinguish them."""

from collections.abc import Iterable, Mapping
from typing import Any

from topicsound.models.alpha import ALPHA_PARAMETERS
from topicsound.models.base import DIGEST_SUFFIX, Model
from topicsound.models.document_embeddings import LSA_SOURCE
from topicsound.models.imported import ImportedModel
from topicsound.models.trainable import TrainableModel

_OMITTED_SOURCE_PREFIX = "hf:sentence-transformers/"
_OMITTED_FROM_FULL_LABEL = frozenset(
    ("model", "n_topics", *ALPHA_PARAMETERS, "beta", "iterations", "plain", "learn_priors", "seed_words", "tool")
)


def format_series_label(model: Model, models: Iterable[Model]) -> str:
    """Name everything but the number of topics that distinguishes `model` from `models`. Alpha is always named."""
    all_models = list(models)
    description = model.describe()
    same_class = [other.describe() for other in all_models if (other.name, other.label) == (model.name, model.label)]
    names = _find_distinguishing_names(description, same_class)
    parts = [
        _format_hyperparameter(name, value)
        for name, value in description.items()
        if name in names and value is not None and value is not False
    ]
    if len(same_class) < len(all_models) or not parts or not isinstance(model, TrainableModel):
        parts.insert(0, model.label)
    return ", ".join(parts)


def _find_distinguishing_names(description: Mapping[str, Any], others: list[dict[str, Any]]) -> set[str]:
    names = {name for name, value in description.items() if any(other.get(name) != value for other in others)}
    names -= {"n_topics", *ALPHA_PARAMETERS}
    names.add("algorithm")  # a description has it only if the version is outdated
    if description["alpha_sum"] is not None:
        # Name the form of alpha that has fewer distinct values: a grid fixes one, and the other varies with n_topics.
        names.add(min(ALPHA_PARAMETERS, key=lambda name: len({f"{other[name] or 0:.9g}" for other in others})))
    for digest_key in [name for name in names if name.endswith(DIGEST_SUFFIX)]:
        name_key = digest_key.removesuffix(DIGEST_SUFFIX)
        homonyms = [other for other in others if other.get(name_key) == description[name_key]]
        if all(other.get(digest_key) == description[digest_key] for other in homonyms):
            names.remove(digest_key)
    return names


def format_configuration_label(model: Model, models: Iterable[Model]) -> str:
    return f"{model.n_topics} topics ({format_series_label(model, models)})"


def format_family_label(model: Model) -> str:
    """Name the method. Clusters of different embeddings are different methods, and so are differently named imports."""
    if embeddings := model.loaded_embeddings:
        return f"{model.label} ({embeddings.name.removeprefix(_OMITTED_SOURCE_PREFIX)})"
    return f"{model.label} (imported)" if isinstance(model, ImportedModel) else model.label


def is_same_family(first: Model, second: Model) -> bool:
    return (first.name, format_family_label(first)) == (second.name, format_family_label(second))


def format_origin(seed: int | None, run_count: int) -> str:
    """Name a run by its seed, or the consensus of `run_count` runs if `seed` is None."""
    return f"consensus of {run_count} runs" if seed is None else f"seed {seed}"


def format_full_label(model: Model) -> str:
    """Name the model, its number of topics, both forms of alpha, and the hyperparameters specific to its class."""
    description = model.describe()
    parts = [f"{model.label} with {model.n_topics} topics"]
    if description["alpha_sum"] is not None:
        alpha = f"alpha sum {description['alpha_sum']:g} ({description['alpha_per_topic']:.3g} per topic)"
        parts.append(f"priors learned from an initial {alpha}" if description.get("learn_priors") else alpha)
    parts += [
        _format_hyperparameter(name, value)
        for name, value in description.items()
        if name not in _OMITTED_FROM_FULL_LABEL and not name.endswith(DIGEST_SUFFIX) and value is not None
    ]
    return ", ".join(parts)


def _format_hyperparameter(name: str, value: Any) -> str:
    if name == "algorithm":
        return f"outdated algorithm version {value}"
    if name == "document_embeddings":
        return "from LSA" if value == LSA_SOURCE else f"from {value.removeprefix(_OMITTED_SOURCE_PREFIX)}"
    words = name.replace("_", " ")
    if value is True:
        return words
    return f"{words} {value:g}" if isinstance(value, float) else f"{words} {value}"
