"""Typer parameters, generated from the fields of the option classes and of the registered models."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer

from topicsound.cli.printing import NO_METAVAR
from topicsound.command_syntax import format_flag, render_for_command_line
from topicsound.curation_options import CurationOptions
from topicsound.models.registry import MODELS
from topicsound.option_fields import Option, OptionField, get_option_fields
from topicsound.option_parsers import split_list
from topicsound.options import (
    ExecutionOptions,
    FilterOptions,
    ReadOptions,
    ReportOptions,
    ScoreOptions,
    SourceOptions,
    SweepOptions,
)

_HYPERPARAMETER_PANEL = "Hyperparameters"
# It is accepted only so that the library can explain why it is ambiguous.
_HIDDEN_ALPHA = OptionField("alpha", str, None, Option(""))


@dataclass(frozen=True)
class OptionGroup:
    """Marks a command's parameter as an options object, whose fields become flags in one panel of the help."""

    panel: str | None = None
    only: tuple[str, ...] | None = None


ReadFlags = Annotated[ReadOptions, OptionGroup("Reading")]
SourceFlags = Annotated[SourceOptions, OptionGroup("Reading")]
FilterFlags = Annotated[FilterOptions, OptionGroup("Filtering")]
# For a command whose reading flags include the stop words.
ReadFilterFlags = Annotated[FilterOptions, OptionGroup("Filtering", only=("generic_words", "keep_words", "exclude"))]
SweepFlags = Annotated[SweepOptions, OptionGroup("Training")]
ScoreFlags = Annotated[ScoreOptions, OptionGroup("Scoring")]
ReportFlags = Annotated[ReportOptions, OptionGroup("Reporting")]
CurationFlags = Annotated[CurationOptions, OptionGroup()]
ExecutionFlags = Annotated[ExecutionOptions, OptionGroup()]
JobsFlag = Annotated[ExecutionOptions, OptionGroup(only=("jobs",))]

InputFiles = Annotated[
    list[Path], typer.Argument(metavar="FILE", help="Database exports, tables, archives or directories.")
]
StudyPath = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's directory.")]
NewStudyPath = Annotated[Path, typer.Option("--output", "-o", metavar="STUDY", help="The study's directory.")]
JsonFlag = Annotated[bool, typer.Option("--json", metavar=NO_METAVAR, help="Print the result as one JSON object.")]


def declare_option(help: str, metavar: str, *flags: str) -> Any:
    """Declare an option that belongs to a single command."""
    return typer.Option(*flags, help=help, metavar=metavar, show_default=False)


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command so that Typer sees one parameter for each field of its `OptionGroup` parameters."""
    parameters = []
    builders: dict[str, _OptionsBuilder] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        arguments = get_args(parameter.annotation) if get_origin(parameter.annotation) is Annotated else ()
        if arguments and isinstance(arguments[-1], OptionGroup):
            builders[name] = _OptionsBuilder(*arguments)
            parameters += builders[name].list_parameters()
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @wraps(command)
    def invoke_command(**values: Any) -> None:
        options = {name: builder.build_options(values) for name, builder in builders.items()}
        command(**values, **options)

    invoke_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    invoke_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return invoke_command


class _OptionsBuilder:
    """Converts between one options class and its flags."""

    def __init__(self, options_class: type, group: OptionGroup) -> None:
        self._options_class = options_class
        self._panel = group.panel
        fields = get_option_fields(options_class)
        self._fields = {name: fields[name] for name in group.only or fields}
        self._hyperparameters: dict[str, OptionField] = {}
        if options_class is SweepOptions:
            self._fields["models"] = _extend_help(fields["models"], suffix=f" Choices: {', '.join(MODELS)}.")
            self._hyperparameters = _collect_hyperparameters() | {_HIDDEN_ALPHA.name: _HIDDEN_ALPHA}

    def list_parameters(self) -> list[inspect.Parameter]:
        return [
            *(_create_parameter(field, self._panel) for field in self._fields.values()),
            *(_create_parameter(field, _HYPERPARAMETER_PANEL) for field in self._hyperparameters.values()),
        ]

    def build_options(self, values: dict[str, Any]) -> Any:
        """Remove this group's flags from `values`, and validate them as an options object."""
        arguments = _pop_arguments(self._fields, values)
        if hyperparameters := _pop_arguments(self._hyperparameters, values):
            arguments["hyperparameters"] = hyperparameters
        return self._options_class(**arguments)


def _collect_hyperparameters() -> dict[str, OptionField]:
    """Merge the hyperparameters of all models, with help that names the models and each model's default."""
    fields_by_name: dict[str, dict[str, OptionField]] = {}
    for model_name, model_class in MODELS.items():
        for name, field in model_class.get_hyperparameters().items():
            fields_by_name.setdefault(name, {})[model_name] = field

    merged = {}
    for name, fields in fields_by_name.items():
        models_by_default: dict[str | None, list[str]] = {}
        for model_name, field in fields.items():
            models_by_default.setdefault(field.describe_default(), []).append(model_name)
        first_default, *other_defaults = models_by_default
        exceptions = "".join(f"; {text} for {', '.join(models_by_default[text])}" for text in other_defaults)
        field = next(iter(fields.values()))
        if first_default:
            field = replace(field, option=replace(field.option, default=first_default + exceptions))
        merged[name] = field if len(fields) == len(MODELS) else _extend_help(field, prefix=f"{', '.join(fields)}: ")
    return merged


def _extend_help(field: OptionField, *, prefix: str = "", suffix: str = "") -> OptionField:
    return replace(field, option=replace(field.option, help=prefix + field.option.help + suffix))


def _create_parameter(field: OptionField, panel: str | None) -> inspect.Parameter:
    """Create a parameter that yields the flag's text, or None if the flag is absent."""
    help_text = render_for_command_line(field.format_help())
    if field.default is True:
        help_text = f"Do not {help_text[0].lower()}{help_text[1:]}"
    elif field.option.arity == "repeated":
        help_text += " The flag can be repeated."
    option = typer.Option(
        format_flag(field.flag_name),
        help=help_text,
        metavar=field.option.metavar or NO_METAVAR,
        rich_help_panel=panel,
        show_default=False,
        hidden=not help_text,
    )
    annotation: Any
    if field.value_type is bool:
        annotation = Annotated[bool | None, option]
    elif field.option.arity == "repeated":
        annotation = Annotated[list[str] | None, option]
    else:
        annotation = Annotated[str | None, option]
    return inspect.Parameter(field.flag_name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _pop_arguments(fields: Mapping[str, OptionField], values: dict[str, Any]) -> dict[str, Any]:
    """Convert the flags that are present to keyword arguments."""
    arguments: dict[str, Any] = {}
    for name, field in fields.items():
        value = values.pop(field.flag_name)
        if value is None or value is False or value == []:
            continue
        if value is True:
            arguments[name] = field.default is not True
        elif field.option.arity == "one":
            arguments[name] = _parse_value(field, value)
        else:
            items = split_list(value) if field.option.arity == "list" else value
            arguments[name] = [_parse_value(field, item) for item in items]
    return arguments


def _parse_value(field: OptionField, text: str) -> Any:
    """Convert text to the field's type. Invalid text is passed on, so that validation reports the valid range."""
    if field.option.parse:
        return field.option.parse(text)
    with suppress(ValueError):
        return field.value_type(text)
    return text
