"""Validation by pydantic, with its errors converted to `InputError`."""

import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Annotated, Any, dataclass_transform

import pydantic.dataclasses
from pydantic import ConfigDict, GetCoreSchemaHandler, TypeAdapter, ValidationError
from pydantic_core import CoreSchema, core_schema

from topicsound.diagnostics import Message
from topicsound.errors import InputError

_CONFIG = ConfigDict(extra="forbid", arbitrary_types_allowed=True, validate_default=True)
_VALUE_REPR = reprlib.Repr(maxstring=80, maxother=80)
_MESSAGE_PREFIX = "Input should be "


@dataclass(frozen=True)
class Range:
    """Inclusive bounds of a number, as in ``Annotated[int, Range(1, 10)]``. Booleans and NaN are invalid."""

    minimum: float
    maximum: float

    def __get_pydantic_core_schema__(self, source: type, handler: GetCoreSchemaHandler) -> CoreSchema:
        schema: CoreSchema
        if source is int:
            schema = core_schema.int_schema(ge=int(self.minimum), le=int(self.maximum))
            expected = f"an integer from {self.minimum:,} to {self.maximum:,}"
        else:
            schema = core_schema.float_schema(ge=self.minimum, le=self.maximum, allow_inf_nan=False)
            expected = f"a number from {self.minimum:g} to {self.maximum:g}"
        schema = core_schema.no_info_before_validator_function(_discard_boolean, schema)
        return core_schema.custom_error_schema(schema, "range", custom_error_message=_MESSAGE_PREFIX + expected)


@dataclass(frozen=True)
class Choice:
    """The valid values of a string, as in ``Annotated[str, Choice(("csv", "xlsx"))]``. Letter case is ignored."""

    values: tuple[str, ...]

    def __get_pydantic_core_schema__(self, source: type, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(
            lambda value: str(value).strip().lower(), core_schema.literal_schema(list(self.values))
        )


def _discard_boolean(value: object) -> object:
    return None if isinstance(value, bool) else value


def to_tuple(value: Any) -> Any:
    """Accept one value where several are valid. None stays None, and strings and mappings are single values."""
    if value is None:
        return None
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else (value,)


@contextmanager
def translate_validation_errors(parameter: str | None = None) -> Iterator[None]:
    """Raise pydantic's first error as an `InputError`, or as a `TypeError` if the call itself is malformed."""
    try:
        yield
    except ValidationError as error:
        details = error.errors()[0]
        if isinstance(cause := details.get("ctx", {}).get("error"), InputError):
            raise cause from None
        name = parameter or str(next(iter(details["loc"]), ""))
        if details["type"].startswith(("unexpected_", "missing", "multiple_argument")):
            raise TypeError(f"{error.title}: {details['msg'].lower()}: {name}") from None
        message = Message(
            "{param:{name}} is {value}; expected {expected}.",
            name=name,
            value=_VALUE_REPR.repr(details["input"]),
            expected=details["msg"].removeprefix(_MESSAGE_PREFIX).rstrip("."),
        )
        raise InputError(message, parameter=name) from None


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def define_validated_dataclass[Class: type](cls: Class) -> Class:
    """Make `cls` a frozen, keyword-only pydantic dataclass whose constructor raises `InputError`."""
    validated: Any = pydantic.dataclasses.dataclass(cls, frozen=True, kw_only=True, config=_CONFIG)
    initialize: Callable[..., None] = validated.__init__

    @wraps(initialize)
    def initialize_or_raise(self: Any, /, *args: Any, **kwargs: Any) -> None:
        with translate_validation_errors():
            initialize(self, *args, **kwargs)

    validated.__init__ = initialize_or_raise
    return validated


@cache
def _get_adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)


def validate_value(parameter: str, value: object, annotation: Any) -> Any:
    """Convert a function's argument to the type `annotation`, or raise an `InputError` that names `parameter`."""
    with translate_validation_errors(parameter):
        return _get_adapter(annotation).validate_python(value)


def validate_integer(parameter: str, value: object, minimum: int, maximum: int) -> int:
    return validate_value(parameter, value, Annotated[int, Range(minimum, maximum)])


def validate_real(parameter: str, value: object, minimum: float, maximum: float) -> float:
    return validate_value(parameter, value, Annotated[float, Range(minimum, maximum)])


def validate_choice(parameter: str, value: object, choices: Sequence[str]) -> str:
    return validate_value(parameter, value, Annotated[str, Choice(tuple(choices))])
