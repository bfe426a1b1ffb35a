"""The linear programs (10a) and (10b), which bound a classifier's error rate over the ball."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pyomo.core as pyo
from numpy.typing import ArrayLike

from ..core.problem import Problem
from ..support.errors import InputError
from .exclusive import exclusive
from .parameters import add_ball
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
    unit = (
        1.0 if problem.radius == 0 or _PLAIN_RADII[0] <= problem.radius <= _PLAIN_RADII[1] else problem.radius
    )
    farthest = FARTHEST * problem.radius
    d = (sign * _distances(problem, *problem.classifier(coef, intercept), farthest) / unit).tolist()

    with exclusive():
        model = pyo.ConcreteModel(f"risk_{bound}")
        model.rows = weighted_rows(problem)
        add_ball(model, problem, (_SWEEP[0] * unit if unit > 1 else 0.0, _SWEEP[1] * unit), farthest)
        model.lam = pyo.Var(bounds=(0, None), doc=f"lambda, the price of a distance of {unit:g}")
        model.s = pyo.Var(model.rows, bounds=(0, None))
        model.r = pyo.Var(model.rows, bounds=(0, None))

        @model.Constraint(model.rows, doc=f"{number}: 1 - r d <= s")
        def label_kept(model: Model, i: int) -> Any:
            return 1 - d[i] * model.r[i] <= model.s[i]

        @model.Constraint(model.rows, doc=f"{number}: r <= lambda")
        def r_bound(model: Model, i: int) -> Any:
            return model.r[i] <= model.lam

        if problem.kappa <= farthest:
            model.t = pyo.Var(model.rows, bounds=(0, None))

            @model.Constraint(model.rows, doc=f"{number}: 1 + t d - lambda kappa <= s")
            def label_flipped(model: Model, i: int) -> Any:
                return 1 + d[i] * model.t[i] - model.kappa / unit * model.lam <= model.s[i]

            @model.Constraint(model.rows, doc=f"{number}: t <= lambda")
            def t_bound(model: Model, i: int) -> Any:
                return model.t[i] <= model.lam

        total = model.radius / unit * model.lam + weighted_sum(problem, model.s)
        if bound == "worst":
            model.objective = pyo.Objective(expr=total, doc="(10a): the largest error rate")
        else:
            model.objective = pyo.Objective(expr=1 - total, sense=pyo.maximize, doc="(10b): the smallest")
    return model


def _distances(problem: Problem, coef: Any, intercept: float, farthest: float) -> Any:
    """Each row's signed distance to the decision boundary, capped at ``farthest``."""
    margins = problem.margins(coef, intercept)
    if problem.radius == 0:  # lambda is free, so only the signs matter
        return np.sign(margins)
    with np.errstate(divide="ignore", over="ignore"):
        distances = np.divide(margins, problem.ball.dual_norm(coef), out=margins, where=margins != 0)
    return distances.clip(-farthest, farthest)
