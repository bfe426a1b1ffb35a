"""An interior-point method only nears a coefficient of 0. Here it becomes exactly 0.

That is the same for every solver, and for a coefficient that nears one of its bounds.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..core.arrays import Vector
from ..core.certificate import for_coefficients
from ..core.dual import DualPoint, DualTerms
from ..core.null_model import may_vanish, null_model
from ..core.problem import Problem
from .attempt import Attempt

IDLE = 0.1  # a coefficient is idle if it changes the margins by less than this share of tol
CURVATURE = 0.1  # of a typical row's loss, which turns a coefficient into the unit of a gradient
TIE = 1e-12  # objectives this close are equal, as far as their rounding can tell


def with_exact_zeros(problem: Problem, attempt: Attempt, tol: float) -> Attempt | None:
    """A proved attempt with its zeros set, under the same bound. None if the gap then exceeds tol."""
    certificate, coef, intercept = attempt.certificate, attempt.coef, attempt.intercept
    assert certificate is not None
    if not coef.any() or not (problem.radius or problem.constraints):
        return attempt
    if problem.n_classes == 2:
        null_intercept, null_objective = null_model(problem)
    else:  # flips move the best intercept, for which there is then no closed form
        null_intercept, null_objective = intercept, problem.evaluate(0 * coef, intercept).objective
    if problem.radius and null_objective <= certificate.objective + TIE and may_vanish(problem):
        coef, intercept = np.zeros_like(coef), null_intercept
    else:
        coef = _snapped(problem, coef, attempt.dual, tol)
        if (coef == attempt.coef).all():
            return attempt
    certificate = for_coefficients(certificate, problem, problem.evaluate(coef, intercept), attempt.dual)
    if certificate.gap > tol:
        return None
    return replace(attempt, coef=coef, intercept=intercept, certificate=certificate)


def _snapped(problem: Problem, coef: Vector, dual: DualPoint | None, tol: float) -> Vector:
    """By complementarity, of a slack and its multiplier one is 0: the smaller, once both have one unit."""
    sizes, metric = problem.data.column_norms / math.sqrt(problem.n_rows), problem.ball.metric
    zero = np.abs(coef) * sizes < IDLE * tol / math.sqrt(len(coef))
    if coef.ndim == 2:  # a feature is idle only if it is so for every class
        return np.where((np.abs(coef) * sizes < IDLE * tol).all(axis=0), 0.0, coef)
    if dual is None:
        return np.where(zero, 0.0, coef) if not problem.constraints else coef
    curvature = CURVATURE * sizes**2
    if (
        problem.radius
        and problem.ball.dual_order == 1
        and metric.inverse is None
        and np.size(coef[metric.moving])
    ):
        sums = dual.sums
        if sums is None:
            terms = DualTerms(problem, dual)
            sums = terms.sums(terms.masses, 0.0)[0]
        priced = np.abs(metric.priced(sums))
        slack = (priced.max() - priced) / (1.0 if metric.C is None else metric.C)
        zero[metric.moving] |= (np.abs(coef) * curvature)[metric.moving] < slack
    coef = np.where(zero, 0.0, coef)
    if not (constraints := problem.constraints):
        return coef
    if dual.multipliers is not None:
        bounded = constraints.bounded
        multipliers = dual.multipliers[: len(bounded)]
        ends = np.where(multipliers > 0, constraints.upper[bounded], constraints.lower[bounded])
        active = np.abs(coef[bounded] - ends) * curvature[bounded] < np.abs(multipliers)
        coef[bounded[active]] = ends[active]
    return constraints.restored(coef)
