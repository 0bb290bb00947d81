"""Options and messages in command-line syntax, for the terminal and for the report."""

import ast
import shlex
from collections.abc import Mapping
from typing import Any

from topicsound.diagnostics import render_message
from topicsound.option_fields import get_option_fields

# Python parameters whose command-line counterpart has another name.
_FLAG_NAMES = {"n_topics": "topics", "n": "count", "output_directory": "output", "names": "name"}


def format_flag(name: str) -> str:
    return f"--{_FLAG_NAMES.get(name, name).replace('_', '-')}"


def get_flag_values(options: object) -> dict[str, Any]:
    """Get the options that differ from their defaults, by flag name, as `format_flags` takes them."""
    flag_values: dict[str, Any] = {}
    options_class: type = type(options)
    for name, field in get_option_fields(options_class).items():
        value = getattr(options, name)
        if value is field.default or (field.default is not None and value == field.default):
            continue
        if isinstance(value, bool):
            flag_values[field.flag_name] = True
        elif field.option.format:
            flag_values[name] = field.option.format(value)
        elif field.option.arity == "list":
            flag_values[name] = ",".join(map(format_value, value))
        else:
            flag_values[name] = list(value) if isinstance(value, tuple) else value
    return flag_values


def format_flags(flag_values: Mapping[str, Any]) -> list[str]:
    """Format command-line arguments. A list repeats its flag, True is a bare flag, and None and False are omitted."""
    arguments = []
    for name, values in flag_values.items():
        for value in values if isinstance(values, list | tuple) else [values]:
            if value is True:
                arguments.append(format_flag(name))
            elif value is not None and value is not False:
                arguments += [format_flag(name), format_value(value)]
    return arguments


def format_value(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


class CommandLineSyntax:
    """Flags and subcommands."""

    def format_parameter(self, name: str, literal: str) -> str:
        if not literal:
            return format_flag(name)
        value = ast.literal_eval(literal)
        return shlex.join(format_flags({f"no_{name}": True} if value is False else {name: value}))

    def format_command(self, name: str, arguments: str) -> str:
        return f"`topicsound {name} {arguments}`" if arguments else f"`topicsound {name}`"


def render_for_command_line(message: object) -> str:
    """Format a message with flags and subcommands in place of parameters and methods."""
    return render_message(message, CommandLineSyntax())
