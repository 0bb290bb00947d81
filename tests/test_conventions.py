"""Rules that apply to the whole source tree. The layers and import cycles are checked by import-linter."""

import ast
import re
import string
from functools import cache
from pathlib import Path

import pytest
import typer

import topicsound as ts
from topicsound.cli.app import COMMANDS, create_app
from topicsound.command_syntax import format_flag

PACKAGE_DIRECTORY = Path(ts.__file__).parent
SOURCE_PATHS = sorted(PACKAGE_DIRECTORY.rglob("*.py"))
# These modules define or document the command-line syntax.
SYNTAX_MODULES = {"diagnostics.py", "command_syntax.py"}


@cache
def list_nodes(path):
    name = path.relative_to(PACKAGE_DIRECTORY)
    return [(f"{name}:{getattr(node, 'lineno', 0)}", node) for node in ast.walk(ast.parse(path.read_text("utf-8")))]


def walk_sources(paths=SOURCE_PATHS):
    for path in paths:
        yield from list_nodes(path)


def get_called_name(node):
    return getattr(node.func, "id", None) if isinstance(node, ast.Call) else None


def list_library_strings():
    """List the string literals outside the command line's package, except docstrings."""
    paths = [path for path in SOURCE_PATHS if "cli" not in path.relative_to(PACKAGE_DIRECTORY).parts]
    nodes = list(walk_sources([path for path in paths if path.name not in SYNTAX_MODULES]))
    docstrings = {node.value for _, node in nodes if isinstance(node, ast.Expr)}
    return [
        (location, node.value)
        for location, node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings
    ]


def list_template_fields(template):
    for _, name, specification, _ in string.Formatter().parse(template):
        if name is not None:
            yield name
            yield from list_template_fields(specification)


@pytest.fixture(scope="module")
def flags():
    commands = typer.main.get_command(create_app(COMMANDS)).commands.values()
    return {flag for command in commands for parameter in command.params for flag in parameter.opts if "--" in flag}


def test_source_never_calls_locals():
    assert [location for location, node in walk_sources() if get_called_name(node) == "locals"] == []


def test_library_strings_name_no_flag_or_subcommand(flags):
    pattern = re.compile(rf"({'|'.join(flags)})\b|topicsound ({'|'.join(COMMANDS)})\b")
    assert pattern.search("lower --min-docs")
    assert [(location, text) for location, text in list_library_strings() if pattern.search(text)] == []


def test_templates_refer_to_existing_commands_and_flags(flags):
    texts = " ".join(text for _, text in list_library_strings())
    assert set(re.findall(r"\{command:(\w+)", texts)) <= COMMANDS.keys()
    parameters_with_values = set(re.findall(r"\{param:(\w+)=(?!False)", texts))
    assert {"language", "device"} <= parameters_with_values
    assert {name for name in parameters_with_values if format_flag(name) not in flags} == set()


def test_templates_are_not_interpolated_and_have_their_values():
    problems = []
    for location, node in walk_sources():
        template_index = {"Message": 0, "Diagnostic": 1}.get(get_called_name(node))
        if template_index is None:
            continue
        template = node.args[template_index]
        keywords = {keyword.arg for keyword in node.keywords}
        if isinstance(template, ast.JoinedStr):
            problems.append((location, "the template is an f-string"))
        elif isinstance(template, ast.Constant) and None not in keywords:
            missing_fields = set(list_template_fields(template.value)) - keywords - {"param", "command"}
            problems += [(location, name) for name in missing_fields]
    assert problems == []
