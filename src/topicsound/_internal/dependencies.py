"""Optional dependencies."""

from importlib import import_module
from typing import Any

from topicsound.errors import InputError


def import_optional_dependency(module: str, extra: str, feature: str) -> Any:
    """Import `module`, or raise an `InputError` that names the `feature` and the `extra` that installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{feature} requires {module}, which cannot be imported ({error}). "
            f'In the directory that you installed topicsound from, run: pip install ".[{extra}]"'
        ) from None
