"""Interpretation of a formula's factors, and their encoding as columns of a design matrix."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
lazy from formulaic.transforms import basis_spline, poly

from topicsound.analysis.effects.columns import RecordColumns, parse_dates
from topicsound.analysis.effects.formula import Formula, build_formula_error
from topicsound.analysis.weighted_means import Array
from topicsound.corpus.items import explode_items
from topicsound.diagnostics import Diagnostic
from topicsound.text.words import fold_text

OTHER_LEVEL = "(other)"
MAX_LEVELS = 200

_DEFAULT_OPTIONS: dict[str, dict[str, Any]] = {
    "C": {"reference": None, "levels": 50, "min_records": 10, "missing": None},
    "has": {"levels": 50, "min_records": 10, "missing": None},
    "bs": {"df": 5},
    "poly": {"degree": 2},
}
_INTEGER_BOUNDS = {"levels": (1, MAX_LEVELS), "min_records": (1, 10**9), "df": (3, 30), "degree": (1, 5)}
_TRANSFORMS: dict[str, Callable[[Array], Array]] = {
    **{function.__name__: function for function in (np.log, np.log2, np.log10, np.log1p, np.sqrt)},
    "center": lambda values: values - np.ma.masked_invalid(values).mean(),
    "scale": lambda values: _TRANSFORMS["center"](values) / np.ma.masked_invalid(values).std(ddof=1),
    "I": lambda values: values,
}
_OPERATORS: dict[type[ast.AST], np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_MAX_LISTED_LEVELS = 10


class Encoding(NamedTuple):
    """A factor's columns, with shape (records, levels). With `has_reference`, that is the first level."""

    values: Array
    levels: Sequence[str | None]
    is_categorical: bool = False
    has_reference: bool = False
    notes: Sequence[Diagnostic] = ()


@dataclass(frozen=True)
class NumericCovariate:
    """One number per record, which `function` may expand to a basis of `basis_size` columns."""

    name: str
    values: Array
    function: str | None = None
    basis_size: int = 1

    @property
    def is_defined(self) -> NDArray[np.bool_]:
        return np.isfinite(self.values)

    def encode(self, rows: NDArray[np.int64]) -> Encoding:
        values = self.values[rows]
        if (value_count := len(np.unique(values))) <= self.basis_size:
            template = "has {name}, which needs over {size} distinct values; the records have {count}. Simplify it."
            raise build_formula_error(template, name=self.name, size=self.basis_size, count=value_count)
        if self.function is None:
            return Encoding(values[:, None], [None])
        if self.function == "bs":
            basis = np.column_stack(list(basis_spline(values, df=self.basis_size).values()))
        else:
            basis = np.asarray(poly(values, degree=self.basis_size))
        return Encoding(basis, [str(number) for number in range(1, self.basis_size + 1)])


@dataclass(frozen=True)
class CategoricalCovariate:
    """The levels of each record, in the layout of `explode_items`. A record's weights sum to 1.

    Without the option ``reference``, each level is an indicator of whether the record has it.
    """

    name: str
    items: pl.DataFrame
    record_count: int
    options: Mapping[str, Any]

    @property
    def is_defined(self) -> NDArray[np.bool_]:
        return np.bincount(self.items["doc"].to_numpy(), minlength=self.record_count) > 0

    def encode(self, rows: NDArray[np.int64]) -> Encoding:
        items = self.items.filter(self.items["doc"].is_in(pl.Series(rows, dtype=self.items["doc"].dtype).implode()))
        all_levels = items.group_by("item").agg(label=pl.col("surface_form").mode().min(), count=pl.len())
        levels = self._select_levels(all_levels.sort("count", "item", descending=[True, False]))
        labels = levels["label"].str.strip_chars().to_list()
        notes = []
        if pooled_count := all_levels.height - levels.height:
            labels.append(OTHER_LEVEL)
            template = (
                "In {name}, {count:,} of {total:,} levels are pooled as {other}. A level is separate if it has "
                "{min_records} records and is among the {levels} most frequent; see min_records and levels."
            )
            values = {key: self.options[key] for key in ("levels", "min_records")}
            values |= {"name": self.name, "count": pooled_count, "total": all_levels.height, "other": OTHER_LEVEL}
            notes.append(Diagnostic("levels_pooled", template, severity="info", **values))
        if len(labels) < 2:
            template = "has {name}, in which {cause}. Remove it, or use another column."
            cause = (
                "all records have one level" if levels.height else f"no level has {self.options['min_records']} records"
            )
            raise build_formula_error(template, name=self.name, cause=cause)
        columns = items["item"].replace_strict(levels["item"], range(levels.height), default=levels.height)
        coordinates = (np.searchsorted(rows, items["doc"].to_numpy()), columns.to_numpy())
        matrix = sparse.coo_array((items["weight"].to_numpy(), coordinates), shape=(len(rows), len(labels)))
        weights = matrix.toarray()
        if "reference" not in self.options:
            return Encoding((weights > 0).astype(np.float64), labels, is_categorical=True, notes=notes)
        if items["doc"].is_duplicated().any():
            template = (
                "In {name}, a record with several values is divided between them, and an effect is that of an entire "
                "record. To compare the records that have a value with those that do not, use has() instead of C()."
            )
            notes.append(Diagnostic("records_divided", template, severity="info", name=self.name))
        return Encoding(weights, labels, is_categorical=True, has_reference=True, notes=notes)

    def _select_levels(self, all_levels: pl.DataFrame) -> pl.DataFrame:
        """Select the levels that are not pooled, with the reference first. `all_levels` is sorted by frequency."""
        levels = all_levels.filter(pl.col("count") >= self.options["min_records"]).head(self.options["levels"])
        numbers = levels["item"].replace({"false": "0", "true": "1"}).cast(pl.Float64, strict=False)
        if not numbers.has_nulls():
            levels = levels[numbers.arg_sort()]
        if self.options.get("reference") is None:
            return levels
        reference = all_levels.filter(item=fold_text(pl.Series([self.options["reference"].strip()])).item())
        if reference.is_empty():
            template = "has {name}, but no record has that reference. The most frequent levels are: {levels}."
            listing = "; ".join(all_levels["label"].str.strip_chars().head(_MAX_LISTED_LEVELS))
            raise build_formula_error(template, name=self.name, levels=listing)
        return pl.concat([reference, levels]).unique("item", keep="first", maintain_order=True)


type Covariate = NumericCovariate | CategoricalCovariate


@dataclass(frozen=True)
class FactorInterpreter:
    """Computes the factors of `formula` from `columns`. It rejects every syntax that docs/effects.md does not list."""

    formula: Formula
    columns: RecordColumns

    def interpret_factor(self, factor: str) -> Covariate:
        try:
            node = ast.parse(factor, mode="eval").body
        except SyntaxError:
            raise self._build_syntax_error(factor) from None
        name = self.formula.restore_names(factor)
        match node:
            case ast.Name():
                column = self._get_column(node)
                if (numbers := self.columns.parse_numbers(column)) is not None:
                    return NumericCovariate(name, numbers)
                return _build_categorical(name, column, _DEFAULT_OPTIONS["C"])
            case ast.Call(func=ast.Name("C" | "has" as function), args=[ast.Name() as argument, *_]):
                return _build_categorical(name, self._get_column(argument), self._bind_options(function, node))
            case ast.Call(func=ast.Name("bs" | "poly" as function), args=[argument, *_]):
                (basis_size,) = self._bind_options(function, node).values()
                return NumericCovariate(name, self._evaluate_numbers(argument), function, basis_size)
        return NumericCovariate(name, self._evaluate_numbers(node))

    def _get_column(self, node: ast.Name) -> pl.Series:
        return self.columns.get_column(self.formula.restore_names(node.id), "formula")

    def _bind_options(self, function: str, call: ast.Call) -> dict[str, Any]:
        """Match the arguments after the first to the function's options, by position or by keyword."""
        options = dict(_DEFAULT_OPTIONS[function])
        arguments: list[tuple[str | None, ast.expr]] = [*zip(options, call.args[1:], strict=False)]
        arguments += [(keyword.arg, keyword.value) for keyword in call.keywords]
        if len(call.args) > len(options) + 1 or not all(key in options for key, _ in arguments):
            template = "has an unknown argument of {function}(), which takes a column and {options}."
            raise build_formula_error(template, function=function, options=", ".join(options))
        for key, node in arguments:
            text = self.formula.restore_names(ast.unparse(node))
            if key not in _INTEGER_BOUNDS:
                options[str(key)] = text
                continue
            low, high = _INTEGER_BOUNDS[key]
            if not (text.isdecimal() and low <= int(text) <= high):
                template = "has {key}={text}; expected an integer from {low} to {high:,}."
                raise build_formula_error(template, key=key, text=text, low=low, high=high)
            options[key] = int(text)
        return options

    @np.errstate(all="ignore")  # A record whose result is not finite is dropped and counted.
    def _evaluate_numbers(self, node: ast.expr) -> Array:
        match node:
            case ast.Name():
                column = self._get_column(node)
                if (numbers := self.columns.parse_numbers(column)) is None:
                    template = "computes with the column {name!r}, which does not contain numbers. Put it in C()."
                    raise build_formula_error(template, name=column.name)
                return numbers
            case ast.Constant(int() | float() as number):
                return np.full(self.columns.metadata.height, float(str(number)))
            case ast.UnaryOp(ast.USub(), operand):
                return -self._evaluate_numbers(operand)
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                if function := _OPERATORS.get(type(operator)):
                    operands = self._evaluate_numbers(left), self._evaluate_numbers(right)
                    return np.where(np.isnan(operands).any(axis=0), np.nan, function(*operands))
            case ast.Call(func=ast.Name(function_name), args=[argument], keywords=[]) if function_name in _TRANSFORMS:
                return np.asarray(_TRANSFORMS[function_name](self._evaluate_numbers(argument)))
        raise self._build_syntax_error(ast.unparse(node))

    def _build_syntax_error(self, expression: str) -> Exception:
        template = "has {text!r}, which is not supported. Examples: log1p(amount), I(year >= 2020), C(country)."
        return build_formula_error(template, text=self.formula.restore_names(expression))


def _build_categorical(name: str, column: pl.Series, options: Mapping[str, Any]) -> CategoricalCovariate:
    years = parse_dates(column)
    items = explode_items(column if years is None else years)
    items = items.select("doc", "item", "surface_form", pl.col("weight") / pl.col("weight").sum().over("doc"))
    if (label := options["missing"]) is not None:
        missing_items = pl.DataFrame(height=len(column)).with_row_index("doc").join(items, "doc", how="anti")
        key = fold_text(pl.Series([label])).item()
        items = pl.concat([items, missing_items.with_columns(item=pl.lit(key), surface_form=pl.lit(label), weight=1.0)])
    return CategoricalCovariate(name, items, len(column), options)
