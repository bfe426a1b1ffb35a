"""Constraints on a model's coefficients: the ball's dual norm, and the user's own."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyomo.core as pyo
from pyomo.core.expr import LinearExpression

from ..core.arrays import Indices, Vector
from ..core.ball import Ball
from ..core.constraints import Constraints


def linear(factors: Vector, indices: Indices, variables: Any) -> Any:
    """The sum of each factor times the variable at its index."""
    return LinearExpression(
        linear_coefs=factors.tolist(), linear_vars=[variables[j] for j in indices.tolist()]
    )


def add_constraints(model: Any, constraints: Constraints) -> None:
    """The bounds are constraints too, as every solver returns the multipliers of those."""

    def line(k: int) -> Any:
        lines, low, high = constraints.lines, float(constraints.low[k]), float(constraints.high[k])
        entries = slice(lines.indptr[k], lines.indptr[k + 1])
        if entries.start == entries.stop or (low, high) == (-np.inf, np.inf):
            return pyo.Constraint.Skip
        body = linear(lines.data[entries], lines.indices[entries], model.beta)
        return body == low if low == high else (low, body, high)

    place = {j: k for k, j in enumerate(constraints.bounded.tolist())}
    if place:
        model.coefficient_bounds = pyo.Constraint(
            list(place), rule=lambda _, j: line(place[j]), doc="lower <= beta <= upper"
        )
    if len(constraints.A):
        model.linear_constraints = pyo.Constraint(
            range(len(constraints.A)), rule=lambda _, k: line(len(place) + k), doc="lb <= A beta <= ub"
        )


def bound_dual_norm(block: Any, ball: Ball, beta: Any, name: str = "beta") -> None:
    """||C^-T beta||* <= lambda, for variables or expressions ``beta`` by feature, on a model or its block."""
    lam, order, terms = block.model().lam, ball.dual_order, _per_cost(block, ball, beta)
    if not terms:
        return
    name = name if ball.costs is None else f"C^-T {name}"
    if order == 2:
        # sum(beta^2) <= lambda^2 has no gradient at beta = 0, where IPOPT then stops at false optima.
        squares = pyo.quicksum(term**2 / lam for term in terms.values())
        block.dual_norm = pyo.Constraint(expr=squares <= lam, doc=f"||{name}||_2 <= lambda")
        # With a cone for each pair of classes, IPOPT's steps leave the cones as lambda falls, and never
        # return. The bounds below follow from the cone, but are linear, so every step keeps within them.
        if block is block.model():
            return

    if order == 1:
        block.size = pyo.Var(list(terms), doc=f"at least |{name}|")
        total = pyo.quicksum(block.size.values())
        block.dual_norm = pyo.Constraint(expr=total <= lam, doc=f"||{name}||_1 <= lambda")

    @block.Constraint(list(terms), [-1, 1], doc=f"|{name}| <= {'size' if order == 1 else 'lambda'}")
    def magnitude(block: Any, j: int, sign: int) -> Any:
        return sign * terms[j] <= (block.size[j] if order == 1 else lam)


def _per_cost(block: Any, ball: Ball, beta: Any) -> dict[int, Any]:
    """C^-T beta, by the features that move."""
    C, moving = ball.metric.C, np.arange(len(beta))[ball.metric.moving]
    features = moving.tolist()
    if C is None:
        return {j: beta[j] for j in features}
    if C.ndim == 1:
        return {j: beta[j] / cost for j, cost in zip(features, C.tolist(), strict=True)}
    columns = dict(zip(features, C.T, strict=True))
    block.per_cost = pyo.Var(features, doc="C^-T beta")

    @block.Constraint(features, doc="C' per_cost = beta")
    def per_cost_definition(block: Any, j: int) -> Any:
        used = columns[j] != 0
        return linear(columns[j][used], moving[used], block.per_cost) == beta[j]

    return dict(block.per_cost.items())
