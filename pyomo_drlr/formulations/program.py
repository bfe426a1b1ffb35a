"""A smooth Pyomo model as arrays: one sparse matrix for the linear parts, and nonlinear terms by shape.

Solvers are fed from this form, and two models are the same problem if their forms are equal.
"""

from __future__ import annotations

import math
from array import array
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import pyomo.core as pyo
import scipy.sparse as sp
from numpy.typing import NDArray
from pyomo.common.numeric_types import native_numeric_types
from pyomo.contrib.solver.common.util import IncompatibleModelError
from pyomo.core.expr import numeric_expr as nodes
from pyomo.repn.util import categorize_valid_components

from ..core.arrays import Vector
from .training import Model

# An expression with its variables and numbers left open: ("variable", slot), ("number", slot),
# ("literal", value), or an operation followed by the shapes of its arguments.
Shape: TypeAlias = tuple[Any, ...]

_ROUNDING = 1e-8  # how far fixed variables may miss a constraint

_OPERATIONS = {
    nodes.SumExpression: "sum",
    nodes.LinearExpression: "sum",
    nodes.ProductExpression: "times",
    nodes.MonomialTermExpression: "times",
    nodes.DivisionExpression: "rdivide",
    nodes.NegationExpression: "negative",
    nodes.PowExpression: "power",
}
_TRIGONOMETRY = [f"{arc}{name}{h}" for arc in ("", "a") for name in ("sin", "cos", "tan") for h in ("", "h")]
_FUNCTIONS = {"exp", "log", "log10", "sqrt", *_TRIGONOMETRY}


@dataclass(frozen=True, eq=False)
class Group:
    """Nonlinear terms of one shape, a row of ``columns`` and of ``numbers`` each.

    ``uses[r, k]`` is the factor with which term k enters row r of the program.
    """

    shape: Shape
    columns: NDArray[np.int64]
    numbers: NDArray[np.float64]
    uses: sp.csr_array


@dataclass(frozen=True, eq=False)
class Program:
    """Minimise row 0, with the other rows and the variables within their bounds.

    Row r is ``constants[r] + linear[r] @ x`` plus its nonlinear terms. Row 0 is the objective times
    ``sense``, and row r + 1 is ``constraints[r]``. Fixed variables and parameters have become numbers, and a
    constraint that is left without variables has no row. ``violated`` lists the constraints and variables
    that no point can satisfy. ``damping`` has each variable's value in the model's suffix of that name.
    """

    variables: list[Any]
    constraints: list[Any]
    sense: int
    linear: sp.csr_array
    constants: Vector
    groups: list[Group]
    row_bounds: NDArray[np.float64]
    variable_bounds: NDArray[np.float64]
    discrete: NDArray[np.bool_]
    violated: list[Any]
    damping: Vector

    def row_name(self, row: int) -> str:
        return str(self.constraints[row - 1].name) if row else "the objective"


def translate(model: Model) -> Program:
    """Raises ``IncompatibleModelError``, naming the part, unless the model is smooth."""
    _, unknown = categorize_valid_components(
        model,
        active=True,
        valid={pyo.Block, pyo.Var, pyo.Param, pyo.Expression, pyo.Set, pyo.RangeSet, pyo.SetOf, pyo.Suffix},
        targets={pyo.Constraint, pyo.Objective},
    )
    for kind, parts in unknown.items():
        raise IncompatibleModelError(f"{parts[0].name} is a {kind.__name__}")
    objectives = list(model.component_data_objects(pyo.Objective, active=True))
    if len(objectives) > 1:
        raise IncompatibleModelError(f"{objectives[0].name} and {objectives[1].name} are both objectives")
    sense = int(objectives[0].sense) if objectives else 1
    constraints = list(model.component_data_objects(pyo.Constraint, active=True))

    rows = _Rows()
    rows.append(objectives[0] if objectives else None, objectives[0].expr if objectives else 0, sense)
    bounds = []
    for constraint in constraints:
        lower, body, upper = constraint.to_bounded_expression(evaluate_bounds=True)
        bounds.append((lower, upper))
        rows.append(constraint, body, 1.0)
    for variable in rows.variables:
        if not (variable.is_continuous() or variable.is_integer()):
            raise IncompatibleModelError(f"{variable.name} is neither continuous nor integer")

    linear, constants = rows.linear(), np.array(rows.constants)
    groups = [terms.group(shape, len(constants)) for shape, terms in rows.terms.items()]
    row_bounds, variable_bounds = _bounds(bounds), _bounds([variable.bounds for variable in rows.variables])
    # An interior-point method needs room inside each constraint, which one like 0 <= 0 has not.
    varies = np.any(
        [np.diff(matrix.indptr) for matrix in (linear, *(group.uses for group in groups))], axis=0
    )
    missed = np.maximum(row_bounds[0] - constants[1:], constants[1:] - row_bounds[1]) > _ROUNDING
    impossible = (missed & ~varies[1:]) | (row_bounds[0] > row_bounds[1])
    varies[0] = True
    damping = suffix if isinstance(suffix := model.component("damping"), pyo.Suffix) else None
    return Program(
        variables=rows.variables,
        constraints=list(compress(constraints, varies[1:])),
        sense=sense,
        linear=linear[varies],
        constants=constants[varies],
        groups=[replace(group, uses=group.uses[varies]) for group in groups],
        row_bounds=row_bounds[:, varies[1:]],
        variable_bounds=variable_bounds,
        discrete=np.array([variable.is_integer() for variable in rows.variables], dtype=bool),
        violated=[
            *compress(constraints, impossible),
            *compress(rows.variables, np.greater(*variable_bounds)),
        ],
        damping=np.array([damping.get(v, 0.0) for v in rows.variables])
        if damping
        else np.zeros(len(rows.variables)),
    )


def _bounds(pairs: list[tuple[float | None, float | None]]) -> NDArray[np.float64]:
    """Lower bounds in row 0 and upper bounds in row 1."""
    bounds = np.array(pairs, dtype=float).reshape(-1, 2)  # None becomes NaN
    return np.where(np.isnan(bounds), [-math.inf, math.inf], bounds).T


def _is_number(node: Any) -> bool:
    return node.__class__ in native_numeric_types or not node.is_potentially_variable()


def _number(node: Any) -> float:
    if node.__class__ in native_numeric_types:
        return float(node)
    value = pyo.value(node, exception=False)
    if value is None:
        raise IncompatibleModelError(f"{node}, which has no value")
    return float(value)


class _Terms:
    """The terms of one shape, as they are found."""

    def __init__(self) -> None:
        self.columns: list[list[int]] = []
        self.numbers: list[list[float]] = []
        self.uses: list[tuple[float, int, int]] = []

    def group(self, shape: Shape, n_rows: int) -> Group:
        factors, rows, terms = zip(*self.uses, strict=True)
        uses = sp.csr_array((factors, (rows, terms)), shape=(n_rows, len(self.columns)), dtype=float)
        return Group(shape, np.array(self.columns, dtype=np.int64), np.array(self.numbers, dtype=float), uses)


class _Rows:
    """Splits each expression into a constant, linear entries and nonlinear terms."""

    def __init__(self) -> None:
        self.variables: list[Any] = []
        self.constants: list[float] = []
        self.terms: dict[Shape, _Terms] = {}
        self._column_of: dict[int, int] = {}
        self._starts, self._columns, self._values = array("q", [0]), array("q"), array("d")
        # A term that several rows share is found once. Holding the node keeps its id from being reused.
        self._found: dict[int, tuple[_Terms, int, Any]] = {}

    def append(self, part: Any, expression: Any, factor: float) -> None:
        self.constants.append(0.0)
        try:
            self._add(expression, factor)
        except IncompatibleModelError as error:
            raise IncompatibleModelError(f"{part.name} uses {error}") from None
        except RecursionError:
            raise IncompatibleModelError(f"{part.name} is nested too deeply") from None
        except ZeroDivisionError:
            raise IncompatibleModelError(f"{part.name} divides by zero") from None
        self._starts.append(len(self._columns))

    def linear(self) -> sp.csr_array:
        shape = len(self.constants), len(self.variables)
        matrix = sp.csr_array((self._values, self._columns, self._starts), shape=shape)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix

    def _column(self, variable: Any) -> int:
        column = self._column_of.get(id(variable))
        if column is None:
            column = self._column_of[id(variable)] = len(self.variables)
            self.variables.append(variable)
        return column

    def _add(self, node: Any, factor: float) -> None:
        kind = node.__class__
        if kind is nodes.LinearExpression:
            self._add_linear(node.args, factor)
        elif kind is nodes.SumExpression:
            for argument in node.args:
                self._add(argument, factor)
        elif kind is nodes.NegationExpression:
            self._add(node.args[0], -factor)
        elif _is_number(node) or (node.is_variable_type() and node.fixed):
            self.constants[-1] += factor * _number(node)
        elif node.is_variable_type():
            self._columns.append(self._column(node))
            self._values.append(factor)
        elif node.is_named_expression_type():
            self._add(node.expr, factor)
        elif isinstance(node, nodes.ProductExpression) and _is_number(node.args[0]):
            self._add(node.args[1], factor * _number(node.args[0]))
        elif kind is nodes.ProductExpression and _is_number(node.args[1]):
            self._add(node.args[0], factor * _number(node.args[1]))
        elif kind is nodes.DivisionExpression and _is_number(node.args[1]):
            self._add(node.args[0], factor / _number(node.args[1]))
        else:
            self._add_term(node, factor)

    def _add_linear(self, arguments: list[Any], factor: float) -> None:
        """As ``_add`` on each argument. Nearly all of a model is here, so the usual case takes no calls."""
        column_of, columns, values = self._column_of, self._columns, self._values
        for argument in arguments:
            if argument.__class__ is nodes.MonomialTermExpression:
                value, variable = argument.args
                column = column_of.get(id(variable))
                if column is not None and value.__class__ is float:
                    columns.append(column)
                    values.append(factor * value)
                    continue
            self._add(argument, factor)

    def _add_term(self, node: Any, factor: float) -> None:
        if id(node) not in self._found:
            columns: list[int] = []
            numbers: list[float] = []
            shape = self._shape(node, columns, numbers, {})
            if not columns:  # every variable in it is fixed
                self.constants[-1] += factor * _number(node)
                return
            terms = self.terms.get(shape) or self.terms.setdefault(shape, _Terms())
            self._found[id(node)] = terms, len(terms.columns), node
            terms.columns.append(columns)
            terms.numbers.append(numbers)
        terms, index, _ = self._found[id(node)]
        terms.uses.append((factor, len(self.constants) - 1, index))

    def _shape(self, node: Any, columns: list[int], numbers: list[float], seen: dict[int, Shape]) -> Shape:
        """The node's shape. What fills its slots is appended to ``columns`` and ``numbers``."""
        if node.__class__ in native_numeric_types:
            numbers.append(node)
            return "number", len(numbers) - 1
        shape = seen.get(id(node))
        if shape is not None:
            return shape
        operation = _OPERATIONS.get(node.__class__)
        if node.__class__ is nodes.UnaryFunctionExpression and node.getname() in _FUNCTIONS:
            operation = node.getname()
        if operation == "power" and _is_number(node.args[1]):  # x^2 has derivatives at 0 that x^c has not
            base = self._shape(node.args[0], columns, numbers, seen)
            shape = operation, base, ("literal", _number(node.args[1]))
        elif operation is not None:
            shape = operation, *[self._shape(argument, columns, numbers, seen) for argument in node.args]
        elif node.is_named_expression_type():
            shape = self._shape(node.expr, columns, numbers, seen)
        elif node.is_fixed():
            numbers.append(_number(node))
            shape = "number", len(numbers) - 1
        elif node.is_variable_type():
            columns.append(self._column(node))
            shape = "variable", len(columns) - 1
        else:
            raise IncompatibleModelError(f"{node.getname()}(), which is not a smooth function")
        seen[id(node)] = shape
        return shape
