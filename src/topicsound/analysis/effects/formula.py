"""Parsing of a formula into terms.

formulaic expands the operators. It never sees a column's name or value, and nothing in a formula is executed: each
name is replaced with a placeholder first, and `covariates.py` interprets the syntax tree of each factor.
"""

import re
from dataclasses import dataclass
from typing import Any

lazy import formulaic
lazy from formulaic.errors import FormulaicError

from topicsound.diagnostics import Message
from topicsound.errors import InputError

FUNCTIONS = ("C", "has", "bs", "poly", "log", "log2", "log10", "log1p", "sqrt", "center", "scale", "I")

_MAX_CHARACTERS = 1000
# The number of terms is exponential in the number of interaction operators.
_MAX_NAMES = 24
_MAX_INTERACTION_OPERATORS = 6
_NAME_PATTERN = re.compile(
    r"""(?P<quoted>`[^`]*`|'[^']*'|"[^"]*"|“[^”]*”|‘[^’]*’)"""
    r"|(?<![\w.])(?P<bare>[^\W\d][\w.]*+(?: +\w[\w.]*+)*+)(?P<suffix>\s*(?:\(|=(?!=)))?"
)
_PLACEHOLDER_PATTERN = re.compile(r"\b_(\d+)\b")
_QUOTING_HINT = "Put single quotes around a column's name if it has punctuation."


@dataclass(frozen=True)
class Formula:
    """The terms besides the intercept, each a tuple of factors. A factor is a Python expression of placeholders."""

    terms: list[tuple[str, ...]]
    names: list[str]
    """The column or value for which each placeholder stands."""

    def restore_names(self, expression: str) -> str:
        return _PLACEHOLDER_PATTERN.sub(lambda match: self.names[int(match[1])], expression)


def build_formula_error(template: str, **values: Any) -> InputError:
    return InputError(Message("{param:formula} " + template, **values), parameter="formula")


def parse_formula(text: str) -> Formula:
    """Parse the right-hand side of a formula, which may start with "~"."""
    if len(text) > _MAX_CHARACTERS:
        raise build_formula_error("has over {limit:,} characters. Use fewer terms.", limit=_MAX_CHARACTERS)
    names: list[str] = []

    def replace_name(match: re.Match[str]) -> str:
        if not match["suffix"]:
            name = match["bare"] or match["quoted"][1:-1]
            if name not in names:
                names.append(name)
            return f" _{names.index(name)} "
        if match["suffix"].endswith("(") and match["bare"] not in FUNCTIONS:
            template = "calls {name!r}, but the functions are {functions}. " + _QUOTING_HINT
            raise build_formula_error(template, name=match["bare"], functions=", ".join(FUNCTIONS))
        return match["bare"] + match["suffix"].strip()

    expression = " ".join(_NAME_PATTERN.sub(replace_name, text.strip().removeprefix("~")).split())
    _check_operators(expression)
    try:
        terms = [tuple(factor.expr for factor in term.factors) for term in formulaic.Formula(expression)]
    except FormulaicError, SyntaxError, RecursionError:
        template = "is {text!r}, which is not valid. Join terms with +, : or *, as in 'year + C(country)'."
        raise build_formula_error(template, text=text) from None
    if ("1",) not in terms:
        raise build_formula_error("removes the intercept, which the effects are relative to. Delete the 0 or -1.")
    terms.remove(("1",))
    if not terms:
        raise build_formula_error("has no term. Name at least one column, as in 'year + C(country)'.")
    return Formula(terms, names)


def _check_operators(expression: str) -> None:
    if "~" in expression:
        raise build_formula_error("has a left-hand side, but the outcome is always each topic. Delete it with the ~.")
    if "**" in expression or "^" in expression:
        raise build_formula_error("has a power. Write poly(year, 2) for a parabola, or a * b for an interaction.")
    if match := re.search(r"[^\w +\-*/:(),=<>!.]", expression):
        raise build_formula_error("has the character {character!r}. " + _QUOTING_HINT, character=match[0])
    operator_count = len(re.findall(r"[*/:]", expression))
    if operator_count > _MAX_INTERACTION_OPERATORS or len(_PLACEHOLDER_PATTERN.findall(expression)) > _MAX_NAMES:
        template = "has over {name_limit} names, or over {operator_limit} of the operators *, / and :. Use fewer terms."
        raise build_formula_error(template, name_limit=_MAX_NAMES, operator_limit=_MAX_INTERACTION_OPERATORS)
