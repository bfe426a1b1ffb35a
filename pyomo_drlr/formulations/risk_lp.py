"""The linear programs (10a) and (10b), which bound a classifier's error rate over the ball."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pyomo.core as pyo
from numpy.typing import ArrayLike

from ..core.arrays import Indices, Matrix, Vector
from ..core.boundary import Boundary, ClassBoundary, boundary_of
from ..core.decision import Decision
from ..core.problem import Problem
from ..support.errors import InputError
from .exclusive import exclusive
from .parameters import add_ball, flip_cost, relabel_cost
from .size import check_memory, risk_bytes
from .training import Model, weighted_rows, weighted_sum

Bound = Literal["worst", "best"]
BOUNDS: tuple[Bound, ...] = ("worst", "best")

# A cost of this many radii buys at most 1e-11 of error, so that capping costs here moves no bound by more.
FARTHEST = 1e11
# Radii that are used as they are. Any other becomes the unit of distance, to suit LP solvers' tolerances.
_PLAIN_RADII = 1e-3, 10.0
# How far, in that unit, the radius of a built model may be moved before those tolerances show in the optimum.
# The lower end matters only for a unit above 1, which has shrunk the distances too.
_SWEEP = 1e-4, 1e3
_TIE = 1e-6  # the relative error in lambda that a starting basis allows for


def build_risk_model(
    problem: Problem,
    coef: ArrayLike,
    intercept: Any = 0.0,
    bound: Bound = "worst",
    *,
    threshold: float = 0.5,
    error_costs: Any = (1, 1),
) -> Model:
    """(10a), whose optimum is the ``worst`` error rate, or (10b), whose optimum is the ``best``.

    In place of the margins it has d, the signed distances to the decision boundary at ``threshold``. They
    hold the costs and the categories, and LP solvers would take a tiny ||beta||* for 0. With ``error_costs``
    the 1 of each row's constraints is the cost of that error, and the optimum is an expected cost.
    """
    return risk_model(boundary_of(problem, coef, intercept, Decision(threshold, error_costs)), bound)


def risk_model(boundary: Boundary, bound: Bound, cost_unit: float = 1.0, start: float | None = None) -> Model:
    """``build_risk_model`` from distances that are at hand, with the costs of errors in this unit.

    With ``start``, a guess at the bound's slope in the radius, it also holds a basis for HiGHS to start at.
    """
    problem = boundary.problem
    if bound not in BOUNDS:
        raise InputError(f"bound must be 'worst' or 'best', not {bound!r}.")
    check_memory(risk_bytes(problem), "the native risk solver ('native')")
    radius = problem.radius
    unit = 1.0 if radius == 0 or _PLAIN_RADII[0] <= radius <= _PLAIN_RADII[1] else radius
    own = boundary.decision.cost_if_wrong(problem.y) / cost_unit
    lam = None if start is None else start * unit / cost_unit

    with exclusive():
        model = pyo.ConcreteModel(f"risk_{bound}")
        model.rows = weighted_rows(problem)
        add_ball(model, problem, (_SWEEP[0] * unit if unit > 1 else 0.0, _SWEEP[1] * unit), FARTHEST * radius)
        model.lam = pyo.Var(bounds=(0, None), doc=f"lambda, the price of a distance of {unit:g}")
        model.s = pyo.Var(model.rows, bounds=(0, None))
        if isinstance(boundary, ClassBoundary):
            _add_classes(model, boundary, bound, unit, lam)
        else:
            _add_two_classes(model, boundary, bound, unit, cost_unit, lam)

        total = model.radius / unit * model.lam + weighted_sum(problem, model.s)
        if bound == "worst":
            model.objective = pyo.Objective(expr=total, doc="(10a): the largest error rate")
        else:
            all_wrong = float(problem.weights @ own if np.ptp(own) else own[0])
            model.objective = pyo.Objective(
                expr=all_wrong - total, sense=pyo.maximize, doc="(10b): the smallest"
            )
    return model


def _add_two_classes(
    model: Model, boundary: Boundary, bound: Bound, unit: float, cost_unit: float, lam: float | None
) -> None:
    problem, farthest = boundary.problem, FARTHEST * boundary.problem.radius
    number, sign = ("(10a)", 1.0) if bound == "worst" else ("(10b)", -1.0)
    # At radius 0 lambda is free, so only the signs matter.
    distances = boundary.distances.clip(max=farthest) / unit if problem.radius else 1.0
    signed = sign * np.sign(boundary.clearances) * distances
    # The best case gains the cost of a row's own error by putting it right, whichever way.
    own, flipped = (boundary.decision.cost_if_wrong(y) / cost_unit for y in (problem.y, -sign * problem.y))
    d, cost, flipped_cost, y = signed.tolist(), own.tolist(), flipped.tolist(), problem.y.tolist()
    flippable = (problem.ball.flip_costs(problem.y) <= farthest) & (problem.weights > 0)

    model.r = pyo.Var(model.rows, bounds=(0, None))

    @model.Constraint(model.rows, doc=f"{number}: 1 - r d <= s")
    def label_kept(model: Model, i: int) -> Any:
        return cost[i] - d[i] * model.r[i] <= model.s[i]

    @model.Constraint(model.rows, doc=f"{number}: r <= lambda")
    def r_bound(model: Model, i: int) -> Any:
        return model.r[i] <= model.lam

    if flippable.any():
        model.flippable = pyo.Set(initialize=np.flatnonzero(flippable).tolist(), doc="rows that can flip")
        model.t = pyo.Var(model.flippable, bounds=(0, None))

        @model.Constraint(model.flippable, doc=f"{number}: 1 + t d - lambda kappa <= s")
        def label_flipped(model: Model, i: int) -> Any:
            price = flip_cost(model, y[i]) / unit * model.lam
            return flipped_cost[i] + d[i] * model.t[i] - price <= model.s[i]

        @model.Constraint(model.flippable, doc=f"{number}: t <= lambda")
        def t_bound(model: Model, i: int) -> Any:
            return model.t[i] <= model.lam

    if lam is not None:
        flips = np.minimum(problem.ball.flip_costs(problem.y), farthest) / unit
        values = np.array([0 * own, own, np.where(flippable, flipped, -np.inf)])
        prices = np.array([0 * own, signed.clip(min=0), flips - signed.clip(max=0)])
        choices = _choices(values, prices, problem.weights, problem.radius / unit, lam)
        held = [(model.r_bound if d[i] > 0 else model.r)[i] for i in model.rows]
        held += [(model.t_bound if d[i] < 0 else model.t)[i] for i in getattr(model, "flippable", ())]
        options = model.s, model.label_kept, model.component("label_flipped")
        _add_basis(model, held, lambda i, choice: options[choice][i], *choices)


def _add_classes(model: Model, boundary: ClassBoundary, bound: Bound, unit: float, lam: float | None) -> None:
    """For K > 2 classes: a row takes any label k, and moves to where k is wrong or, for (10b), right."""
    problem, outcome = boundary.problem, "wrong" if bound == "worst" else "right"
    distances = boundary.label_distances(slice(None), wrong=bound == "worst")
    kappas, y = boundary.kappas[boundary.labels], boundary.labels.tolist()
    within_reach = np.maximum(distances, kappas) <= FARTHEST * problem.radius
    model.classes = pyo.RangeSet(0, problem.n_classes - 1)

    @model.Constraint(
        model.rows, model.classes, doc=f"1 - lambda (kappa + d) <= s, where d makes k {outcome}"
    )
    def labelled(model: Model, i: int, k: int) -> Any:
        if not within_reach[i, k]:
            return pyo.Constraint.Skip
        return 1 - (relabel_cost(model, y[i], k) + float(distances[i, k])) / unit * model.lam <= model.s[i]

    if lam is not None:
        stay = ((1, 0), (0, 0))  # the first option, which is worth nothing and costs nothing
        values = np.pad(np.where(within_reach, 1.0, -np.inf).T, stay)
        prices = np.pad(np.where(within_reach, distances + kappas, 0.0).T / unit, stay)
        choices = _choices(values, prices, problem.weights, problem.radius / unit, lam)
        _add_basis(model, [], lambda i, k: model.labelled[i, k - 1] if k else model.s[i], *choices)


def _choices(values: Matrix, prices: Matrix, weights: Vector, budget: float, lam: float) -> tuple[Any, Any]:
    """Each row's (columns) best option (lines) at this lambda, with ties settled so as to spend the budget.

    There are two answers, which differ in the one row, if any, on which the budget runs out.
    """
    lam, rows = max(lam, _TIE**2 / budget), np.arange(len(weights))
    cheap, dear = ((values - lam * (1 + shift) * prices).argmax(axis=0) for shift in (_TIE, -_TIE))
    extra = weights * (prices[dear, rows] - prices[cheap, rows])
    last = np.searchsorted(np.cumsum(extra), budget - weights @ prices[cheap, rows], side="right")
    return np.where(rows < last, dear, cheap), np.where(rows <= last, dear, cheap)


def _add_basis(model: Model, held: list[Any], option: Any, first: Indices, second: Indices) -> None:
    """List what is at its bound, in the suffix ``nonbasic``: ``held``, and each ``option(row, choice)``."""
    held += [option(i, int(choice)) for i in model.rows for choice in {first[i], second[i]}]
    held += [model.lam] * bool((first == second).all())
    model.nonbasic = pyo.Suffix(datatype=None)
    model.nonbasic.update((part, True) for part in held)
