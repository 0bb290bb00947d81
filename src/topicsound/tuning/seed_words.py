"""The seed words of a sweep. They apply to later sweeps of the study too, until they are replaced."""

import warnings
from collections.abc import Sequence
from typing import Any

from topicsound.diagnostics import Diagnostic, Message
from topicsound.errors import InputError
from topicsound.models.base import Model
from topicsound.models.seed_words import SeedWords, get_seed_words, validate_seed_words
from topicsound.models.trainable import TrainableModel
from topicsound.storage.seed_words import load_seed_words, save_seed_words
from topicsound.storage.store import Store

SEED_WORDS_PARAMETER = "seed_words"


def accepts_seed_words(model_class: type[TrainableModel]) -> bool:
    return SEED_WORDS_PARAMETER in model_class.get_hyperparameters()


def resolve_seed_words(
    value: Any, classes: Sequence[type[TrainableModel]], instances: Sequence[Model], saved: SeedWords
) -> SeedWords:
    """Get the seed words of the sweep's argument `value`, or else those of its model instances, or else `saved`."""
    requested = set(filter(None, map(get_seed_words, instances)))
    if value is not None:
        requested.add(seed_words := validate_seed_words(value) or ())
        unsupported = [model_class.name for model_class in classes if not accepts_seed_words(model_class)]
        if seed_words and unsupported:
            message = Message(
                "{param:seed_words} applies only to lda, but {param:models} includes {names}. Sweep other models "
                "separately, without {param:seed_words}.",
                names=", ".join(unsupported),
            )
            raise InputError(message, parameter=SEED_WORDS_PARAMETER)
        if seed_words and not classes:
            template = "{param:models} contains only model instances. Pass {param:seed_words} to their constructors."
            raise InputError(Message(template), parameter=SEED_WORDS_PARAMETER)
    if len(requested) > 1:
        template = (
            "The models have different {param:seed_words}, but a study has one set at a time. Sweep them in turn."
        )
        raise InputError(Message(template), parameter=SEED_WORDS_PARAMETER)
    return requested.pop() if requested else saved


def update_seed_words(store: Store, seed_words: SeedWords) -> None:
    """Save new seed words, and return to the recommended model, which has them."""
    if seed_words == load_seed_words(store.path):
        return
    if store.state.load_selection():
        template = "The seed words changed, so the recommended model replaces the one selected with {command:choose}."
        warnings.warn(Diagnostic("choice_reset", template), stacklevel=2)
    store.state.save_selection(None)
    save_seed_words(store.path, seed_words)
