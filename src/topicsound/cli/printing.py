"""Output to the terminal, as lines, tables or JSON."""

import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import typer
lazy from rich.console import Console
lazy from rich.table import Column, Table
lazy from rich.text import Text

from topicsound.command_syntax import render_for_command_line

NO_METAVAR = ""  # for boolean flags; Typer's help would otherwise show "<bool>", as if they took a value
_UNLIMITED_WIDTH = 1_000_000


def print_lines(lines: Iterable[str], *, to_stderr: bool = False) -> None:
    for line in lines:
        typer.echo(_sanitize_text(line), err=to_stderr)


def print_result(result: Mapping[str, Any], lines: Iterable[str], *, as_json: bool) -> None:
    """Print a command's result, either as one JSON object or as `lines`."""
    if as_json:
        typer.echo(json.dumps(_render_messages(result), allow_nan=False))
    else:
        print_lines(lines)


def format_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, left_aligned: Sequence[str] = ()
) -> list[str]:
    """Format a table with one line per row. Columns are right-aligned unless their header is in `left_aligned`."""
    columns = [Column(Text(name), justify="left" if name in left_aligned else "right", no_wrap=True) for name in header]
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(_sanitize_text(cell)) for cell in row))  # `Text` keeps brackets from being read as markup
    output = io.StringIO()
    Console(file=output, width=_UNLIMITED_WIDTH, color_system=None).print(table)
    return [line.rstrip() for line in output.getvalue().splitlines()]


def _sanitize_text(value: object) -> str:
    """Render a message, and replace control characters, which a terminal would execute."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", render_for_command_line(value))


def _render_messages(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _render_messages(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_render_messages(item) for item in value]
    return render_for_command_line(value) if isinstance(value, str) else value
