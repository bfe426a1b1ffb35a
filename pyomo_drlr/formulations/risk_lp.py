"""The linear programs (10a) and (10b), which bound a classifier's error rate over the ball."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np
import pyomo.core as pyo
from numpy.typing import ArrayLike

from ..core.problem import Problem
from ..support.errors import InputError
from .exclusive import exclusive
from .size import check_memory, risk_bytes
from .training import Model, parameter, weighted_rows, weighted_sum

Bound = Literal["worst", "best"]
BOUNDS: tuple[Bound, ...] = ("worst", "best")

# A cost of this many radii buys at most 1e-11 of error, so that capping costs here moves no bound by more.
FARTHEST = 1e11


def build_risk_model(
    problem: Problem, coef: ArrayLike, intercept: float = 0.0, bound: Bound = "worst"
) -> Model:
    """(10a), whose optimum is the ``worst`` error rate, or (10b), whose optimum is the ``best``.

    The margins are divided by ||beta||*, which makes them distances to the decision boundary. LP solvers
    would take a tiny ||beta||* for 0.
    """
    if bound not in BOUNDS:
        raise InputError(f"bound must be 'worst' or 'best', not {bound!r}.")
    check_memory(risk_bytes(problem), "the native risk solver ('native')")
    number, sign = ("(10a)", 1.0) if bound == "worst" else ("(10b)", -1.0)
    distances, radius, kappa = _costs(problem, *problem.classifier(coef, intercept))
    d = (sign * distances).tolist()

    with exclusive():
        model = pyo.ConcreteModel(f"risk_{bound}")
        model.rows = weighted_rows(problem)
        model.radius = parameter(radius, "epsilon")
        model.lam = pyo.Var(bounds=(0, None), doc="lambda, the price of transport")
        model.s = pyo.Var(model.rows, bounds=(0, None))
        model.r = pyo.Var(model.rows, bounds=(0, None))

        @model.Constraint(model.rows, doc=f"{number}: 1 - r d <= s")
        def label_kept(model: Model, i: int) -> Any:
            return 1 - d[i] * model.r[i] <= model.s[i]

        @model.Constraint(model.rows, doc=f"{number}: r <= lambda")
        def r_bound(model: Model, i: int) -> Any:
            return model.r[i] <= model.lam

        if kappa < math.inf:
            model.kappa = parameter(kappa, "cost of flipping a label")
            model.t = pyo.Var(model.rows, bounds=(0, None))

            @model.Constraint(model.rows, doc=f"{number}: 1 + t d - lambda kappa <= s")
            def label_flipped(model: Model, i: int) -> Any:
                return 1 + d[i] * model.t[i] - model.kappa * model.lam <= model.s[i]

            @model.Constraint(model.rows, doc=f"{number}: t <= lambda")
            def t_bound(model: Model, i: int) -> Any:
                return model.t[i] <= model.lam

        total = model.radius * model.lam + weighted_sum(problem, model.s)
        if bound == "worst":
            model.objective = pyo.Objective(expr=total, doc="(10a): the largest error rate")
        else:
            model.objective = pyo.Objective(expr=1 - total, sense=pyo.maximize, doc="(10b): the smallest")
    return model


def _costs(problem: Problem, coef: Any, intercept: float) -> tuple[Any, float, float]:
    """Signed distances to the boundary, the radius and kappa, in a unit and a range that LP solvers keep."""
    margins = problem.margins(coef, intercept)
    if problem.radius == 0:  # lambda is free, so only the signs matter
        return np.sign(margins), 0.0, math.inf
    unit = 1.0 if 1e-3 <= problem.radius <= 10 else problem.radius
    radius, kappa = problem.radius / unit, problem.kappa / unit
    farthest = FARTHEST * radius
    with np.errstate(divide="ignore", over="ignore"):
        distances = np.divide(margins, problem.ball.dual_norm(coef), out=margins, where=margins != 0) / unit
    return distances.clip(-farthest, farthest), radius, kappa if kappa < farthest else math.inf
