"""The radius from which the ball leaves nothing of the coefficients that it penalises."""

from __future__ import annotations

import math

import numpy as np

from ..core.certificate import spending
from ..core.dual import DualPoint
from ..core.null_model import null_dual
from ..core.problem import Problem
from ..core.results import Certificate
from .native import driver as native
from .verdict import witness

FINE_TOL = 1e-8  # a coefficient near its vanishing point gains only the square of its size
BISECTED_TO = 1.02
LEAST_P = 1e-3  # keeps the estimate for categories finite where frozen columns all but separate the rows


def vanishing_radius(problem: Problem) -> float:
    """The radius at which the coefficients that the ball penalises first vanish, constraints aside.

    For the log-loss of two classes at kappa = inf it is a closed form. Otherwise it is found by bisection, at
    most 2% too high.
    """
    problem, high = problem.with_constraints(None), radius_ceiling(problem)
    plain = problem.n_classes == 2 and problem.loss.smooth and not problem.ball.categories
    if high == 0 or (plain and min(problem.ball.kappas) == math.inf):
        return high
    null, low, floor = _without_penalised(problem), 0.0, high * 1e-9
    while high > max(BISECTED_TO * low, floor):
        radius = math.sqrt(low * high) if low else high / 2
        if _certificate(problem, radius).objective < _certificate(null, radius).lower_bound:
            low = radius
        else:
            high = radius
    return high


def radius_ceiling(problem: Problem) -> float:
    """A radius at which those coefficients have vanished, constraints aside, from one fit at most."""
    ball, count = problem.ball, problem.n_classes
    unflipped = problem.with_constraints(None).replace(radius=1.0, kappa=math.inf)
    dual = witness(_without_penalised(unflipped), FINE_TOL) if len(ball.frozen) else null_dual(unflipped)
    high = spending(unflipped, DualPoint(dual.p, 0 * dual.p))
    for category, cost in zip(ball.categories, ball.category_costs, strict=True):
        # Changing the level of a weight w moves w p from one column's sum to another's.
        sums = dual.terms(problem) @ problem.X[:, list(category.columns)]
        excess = np.abs(sums).sum() / min(len(sums), 2) / abs(category.on - category.off)
        high += cost * min(excess / max(np.quantile(dual.p, 0.1), LEAST_P), 1.0) if cost < math.inf else 0.0
    # At this radius the adversary can make every label a fair draw from the classes.
    labels = np.fmax(problem.y, 0).astype(np.intp)
    shuffling = float(
        np.bincount(labels, problem.weights, count) @ np.fmin(ball.flip_matrix(count), 1e300).mean(axis=1)
    )
    if count == 2 and shuffling < 1e290 and not (len(ball.frozen) or ball.categories):
        high = max(high, spending(problem, null_dual(problem.replace(radius=shuffling * (1 - 1e-6)))))
    return min(high, shuffling)


def _certificate(problem: Problem, radius: float) -> Certificate:
    certificate = next(native.attempts([problem.replace(radius=radius)], tol=FINE_TOL)).certificate
    assert certificate is not None
    return certificate


def _without_penalised(problem: Problem) -> Problem:
    """The problem on its frozen columns alone."""
    costs = np.zeros(problem.n_features)
    costs[problem.ball.frozen] = math.inf
    return problem.with_constraints(None).replace(costs=costs, categories=())
