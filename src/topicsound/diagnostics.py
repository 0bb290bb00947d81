"""Messages whose references to parameters and commands are formatted for the interface that shows them.

A template is a `str.format` string with two predefined fields:

=============================  ======================  ==========================
Field                          Python                  Command line and report
=============================  ======================  ==========================
``{param:min_docs}``           ```min_docs```          ``--min-docs``
``{param:language='en,es'}``   ```language='en,es'```  ``--language en,es``
``{command:sweep {path}}``     ```Study.sweep()```     ```topicsound sweep PATH```
=============================  ======================  ==========================

A value after ``=`` is a Python literal. User data is passed as a keyword argument, never inside the template.
"""

import string
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, Self, TypedDict

Severity = Literal["info", "warning"]

_PYTHON_COMMANDS = {
    "prepare": "topicsound.Study(path, topicsound.read(...))",
    "import": "Study.import_files()",
    "intrusion": "Study.score_intrusion()",
}


class Syntax(Protocol):
    """The way in which one interface writes parameters and commands."""

    def format_parameter(self, name: str, literal: str) -> str:
        """Format a parameter, and its value unless `literal` is empty."""

    def format_command(self, name: str, arguments: str) -> str:
        """Format a command. `arguments` are its command-line arguments."""


class PythonSyntax:
    """Keyword arguments and `Study` methods."""

    def format_parameter(self, name: str, literal: str) -> str:
        return f"`{name}={literal}`" if literal else f"`{name}`"

    def format_command(self, name: str, arguments: str) -> str:
        return f"`{_PYTHON_COMMANDS.get(name, f'Study.{name}()')}`"


class _Reference:
    """The value of a ``param`` or ``command`` field. The format specification holds the name."""

    def __init__(self, syntax: Syntax, *, is_command: bool) -> None:
        self._format = syntax.format_command if is_command else syntax.format_parameter
        self._separator = " " if is_command else "="

    def __format__(self, specification: str) -> str:
        name, _, remainder = specification.partition(self._separator)
        return self._format(name, remainder)


class _Formatter(string.Formatter):
    """Resolves plain field names only, because templates are also loaded from a study's files."""

    def get_field(self, field_name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Any, str]:
        return kwargs[field_name], field_name


class Message(str):
    """A template and its values. As a string, it is the text for Python callers.

    Values that are messages themselves are rendered in the same syntax.
    """

    template: str
    values: Mapping[str, Any]

    def __new__(cls, template: str, /, **values: Any) -> Self:
        message = super().__new__(cls, _render_template(template, values, PythonSyntax()))
        message.template = template
        message.values = values
        return message

    def __getnewargs_ex__(self) -> tuple[tuple[str, ...], dict[str, Any]]:
        return (self.template,), dict(self.values)


class Diagnostic(Message):
    """A message about a result. Programs select diagnostics by `code` or `severity`, never by their text.

    Attributes
    ----------
    code
        A stable snake_case identifier of the condition.
    severity
        "info" if it describes what was done; "warning" if the result may be incomplete or misleading.
    values
        The template's values, as JSON values or messages.
    """

    code: str
    severity: Severity

    def __new__(cls, code: str, template: str, /, *, severity: Severity = "warning", **values: Any) -> Self:
        diagnostic = super().__new__(cls, template, **values)
        diagnostic.code = code
        diagnostic.severity = severity
        return diagnostic

    def __getnewargs_ex__(self) -> tuple[tuple[str, ...], dict[str, Any]]:
        return (self.code, self.template), {"severity": self.severity, **self.values}


def render_message(message: object, syntax: Syntax) -> str:
    """Format a message in `syntax`. Any other value is converted with `str`."""
    if isinstance(message, Message):
        return _render_template(message.template, message.values, syntax)
    return str(message)


def _render_template(template: str, values: Mapping[str, Any], syntax: Syntax) -> str:
    fields = {
        name: render_message(value, syntax) if isinstance(value, Message) else value for name, value in values.items()
    }
    fields["param"] = _Reference(syntax, is_command=False)
    fields["command"] = _Reference(syntax, is_command=True)
    return _Formatter().vformat(template, (), fields)


class SerializedMessage(TypedDict, total=False):
    code: str
    severity: Severity
    template: str
    values: dict[str, Any]


def serialize_message(message: str) -> SerializedMessage | str:
    """Convert a message to a JSON value. A plain string is returned as it is."""
    if not isinstance(message, Message):
        return message
    values = {
        name: serialize_message(value) if isinstance(value, str) else value for name, value in message.values.items()
    }
    record: SerializedMessage = {"template": message.template, "values": values}
    if isinstance(message, Diagnostic):
        record["code"] = message.code
        record["severity"] = message.severity
    return record


def deserialize_message(record: SerializedMessage | str) -> str:
    """Invert `serialize_message`."""
    if isinstance(record, str):
        return record
    values = {
        name: deserialize_message(value) if isinstance(value, dict) else value  # type: ignore[arg-type]
        for name, value in record["values"].items()
    }
    if "code" in record:
        return Diagnostic(record["code"], record["template"], severity=record["severity"], **values)
    return Message(record["template"], **values)
