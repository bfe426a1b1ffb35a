"""Whether the values in a model satisfy it. Some solvers ignore integers and special ordered sets."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import pyomo.core as pyo
from pyomo.core.expr.numeric_expr import SumExpression

from .training import Model

# Ten times the default feasibility tolerance of SCIP, Gurobi and CPLEX. It is relative for terms above 1.
TOLERANCE = 1e-5


def evaluate(expression: Any) -> float:
    """The value of an expression, or NaN where it is not defined."""
    try:
        return float(expression(exception=False) if callable(expression) else expression)
    except (TypeError, ValueError, ArithmeticError):
        return math.nan


def first_violation(model: Model) -> str | None:
    """A domain, bound or active constraint that the model's values break, in words, or None.

    Integer variables that are within the tolerance of a whole number are first set to it. Otherwise a binary
    of 1e-6 times a large constant could switch on what it is meant to forbid.
    """
    checks = _variables(model), _constraints(model), _ordered_sets(model), _logic(model)
    return next((violation for check in checks for violation in check), None)


def _excess(value: float, lower: float | None, upper: float | None) -> float:
    """How far a value lies outside its bounds. It is inf for NaN."""
    if not math.isfinite(value):
        return math.inf
    return max(0.0 if lower is None else lower - value, 0.0 if upper is None else value - upper)


def _variables(model: Model) -> Iterator[str]:
    for variable in model.component_data_objects(pyo.Var):
        value = variable.value
        if value is None:  # if a constraint uses it, that constraint is reported
            continue
        if not math.isfinite(value) or _excess(value, *variable.bounds) > TOLERANCE * max(1.0, abs(value)):
            yield f"{variable.name} = {value:.6g} is outside its bounds {variable.bounds}"
        elif not variable.is_continuous() and value not in variable.domain:
            if abs(value - round(value)) > TOLERANCE or round(value) not in variable.domain:
                yield f"{variable.name} = {value:.6g} is outside its domain, {variable.domain}"
            variable.set_value(round(value), skip_validation=True)


def _constraints(model: Model) -> Iterator[str]:
    for constraint in model.component_data_objects(pyo.Constraint, active=True):
        lower, body, upper = constraint.to_bounded_expression(evaluate_bounds=True)
        excess = _excess(evaluate(body), lower, upper)
        if excess == math.inf:
            yield f"{constraint.name} has no finite value"
        elif excess > TOLERANCE and excess > TOLERANCE * _largest_term(body):
            yield f"{constraint.name} is violated by {excess:.3g}"


def _largest_term(body: Any) -> float:
    if isinstance(body, SumExpression):
        return max(map(_largest_term, body.args))
    return abs(evaluate(body))


def _ordered_sets(model: Model) -> Iterator[str]:
    """In a set of type k, the nonzero variables lie within k neighbours in the order of their weights."""
    for ordered in model.component_data_objects(pyo.SOSConstraint, active=True):
        members = sorted(ordered.get_items(), key=lambda member: member[1])
        nonzero = [k for k, (variable, _) in enumerate(members) if abs(variable.value or 0.0) > TOLERANCE]
        if nonzero and nonzero[-1] - nonzero[0] >= ordered.level:
            first, last = (members[k][0].name for k in (nonzero[0], nonzero[-1]))
            yield f"the special ordered set {ordered.name} has both {first} and {last} nonzero"


def _logic(model: Model) -> Iterator[str]:
    for statement in model.component_data_objects(pyo.LogicalConstraint, active=True):
        if evaluate(statement.expr) == 0:
            yield f"{statement.name} is false"
