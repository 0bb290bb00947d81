"""Dataclass fields as options. One declaration gives the keyword argument, its docstring entry and its flag."""

import dataclasses
import inspect
import re
import textwrap
from annotationlib import Format
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, get_args, get_type_hints

from topicsound.diagnostics import Message

_DOCSTRING_WIDTH = 100
_PARAMETERS_SECTION = re.compile(r"\nParameters\n-+\n(?:.+(?:\n|\Z))*")


@dataclass(frozen=True)
class Option:
    """Marks a field as an option, as in ``min_docs: Annotated[int, Range(1, 10), Option("...", "N")] = 5``.

    Attributes
    ----------
    help
        One or two sentences, as a `Message` template. For a boolean that defaults to True, it describes True.
    metavar
        The placeholder of the value in ``--help``. Boolean options have none.
    default
        The default in words. Without it, a default other than None or a boolean is shown by its value.
    arity
        On the command line: one value, a comma-separated list, or a flag that may be repeated.
    parse, format
        Conversions from and to the command-line text, where the field's type does not determine them.
    """

    help: str
    metavar: str = ""
    default: str | None = None
    arity: Literal["one", "list", "repeated"] = "one"
    parse: Callable[[str], Any] | None = None
    format: Callable[[Any], str] | None = None


@dataclass(frozen=True)
class OptionField:
    """A dataclass field that has an `Option`."""

    name: str
    value_type: type
    """bool, int or float if the field holds such values; otherwise str."""
    default: Any
    option: Option

    @property
    def flag_name(self) -> str:
        """The flag without its dashes, in snake_case. A boolean that defaults to True has a negated flag."""
        return f"no_{self.name}" if self.default is True else self.name

    def describe_default(self) -> str | None:
        if self.option.default:
            return self.option.default
        if self.default in (None, (), dataclasses.MISSING) or isinstance(self.default, bool):
            return None
        return f"{self.default:g}" if isinstance(self.default, float) else str(self.default)

    def format_help(self) -> Message:
        default = self.describe_default()
        return Message(self.option.help + (f" Default: {default}." if default else ""))


@cache
def get_option_fields(cls: type) -> dict[str, OptionField]:
    """Get the fields of a dataclass that are annotated with an `Option`, in order of declaration."""
    annotations = get_type_hints(cls, include_extras=True)
    option_fields = {}
    for field in dataclasses.fields(cls):
        parts = list(_walk_annotation(annotations[field.name]))
        if option := next((part for part in parts if isinstance(part, Option)), None):
            value_type = next((part for part in parts if part in (bool, int, float, str)), str)
            option_fields[field.name] = OptionField(field.name, value_type, field.default, option)
    return option_fields


def _walk_annotation(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _walk_annotation(argument)


def get_option_values(options: Any) -> dict[str, Any]:
    """Get the values of an options object as keyword arguments. Unlike `dataclasses.asdict`, it copies nothing."""
    return {field.name: getattr(options, field.name) for field in dataclasses.fields(options)}


def document_options[Function: Callable[..., Any]](cls: type) -> Callable[[Function], Function]:
    """Add the options of `cls` to the signature and the docstring of a function that takes them as ``**options``.

    The docstring must have a Parameters section, which may be empty. Options that it lists are left as they are.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function, annotation_format=Format.STRING)
        parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        documented = inspect.cleandoc(function.__doc__ or "")
        entries = ""
        for name, field in get_option_fields(cls).items():
            if name not in signature.parameters:
                parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default))
            if not re.search(rf"(?m)^{name}$", documented):
                description = textwrap.indent(textwrap.fill(field.format_help(), _DOCSTRING_WIDTH), "    ")
                entries += f"{name}\n{description}\n"
        parameters += [p for p in signature.parameters.values() if p.kind is p.VAR_KEYWORD and p.name != "options"]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        function.__doc__ = _PARAMETERS_SECTION.sub(lambda section: section[0] + entries, documented + "\n", count=1)
        return function

    return decorate
