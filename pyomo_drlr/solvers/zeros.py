"""An interior-point method only nears a coefficient of 0. Here it becomes exactly 0, whatever the solver."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..core.null_model import null_model
from ..core.problem import Problem
from .attempt import Attempt

IDLE = 0.1  # a coefficient is idle if it changes the margins by less than this share of tol
TIE = 1e-12  # objectives this close are equal, as far as their rounding can tell


def with_exact_zeros(problem: Problem, attempt: Attempt, tol: float) -> Attempt | None:
    """A proved attempt with its zeros set, under the same bound. None if the gap then exceeds tol."""
    certificate, coef, intercept = attempt.certificate, attempt.coef, attempt.intercept
    assert certificate is not None
    if problem.radius == 0 or not coef.any():
        return attempt
    null_intercept, null_objective = null_model(problem)
    if null_objective <= certificate.objective + TIE:
        coef, intercept = np.zeros_like(coef), null_intercept
    else:
        sizes = problem.data.column_norms / math.sqrt(problem.n_rows)
        zero = np.abs(coef) * sizes < IDLE * tol / math.sqrt(len(coef))
        if problem.ball.dual_order == 1 and attempt.dual is not None:
            # Complementarity: of a coefficient and the slack of its dual sum, one is 0. The smaller is, once
            # the loss's curvature has given them one unit.
            dual = attempt.dual
            sums = np.abs(
                problem.data.transposed_times(dual.terms(problem)) if dual.sums is None else dual.sums
            )
            curvature = float(problem.weights @ problem.loss.curvature(np.clip(dual.p, 0.0, 1.0)))
            zero |= np.abs(coef) * sizes**2 * curvature < sums.max() - sums
        if not coef[zero].any():
            return attempt
        coef = np.where(zero, 0.0, coef)
    certificate = replace(certificate, objective=problem.evaluate(coef, intercept).objective)
    if certificate.gap > tol:
        return None
    return replace(attempt, coef=coef, intercept=intercept, certificate=certificate)
