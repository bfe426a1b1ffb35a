"""The dual of (7), which bounds the optimum from below whatever solver is used.

With H the loss's dual value (the binary entropy), the dual is

    max  sum_i w_i H(p_i)    over p, q in [0, 1]^N
    s.t. || sum_i w_i (q_i - p_i) y_i x_i || + kappa sum_i w_i q_i <= radius
         sum_i w_i (q_i - p_i) y_i = 0        (only with an intercept)

A candidate (p, q) is never trusted. It is moved to a feasible point here, only that point's value counts, and
every rounding error is charged to it. docs/certificate.md has the argument.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from .arrays import Indices, Matrix, Vector, dense, with_ones
from .equalities import MOST_COLUMNS, Correction, balance, correct
from .problem import Problem
from .results import Certificate, Residuals
from .rounding import UNIT, sum_error, weighted_sum

DEFAULT_TOL = 1e-9  # the gap that a caller who names none is taken to want
ROUNDING_SHARE = 0.1  # of the gap wanted, which rounding may cost before more work is spent on it
PINNING_NOISE = 1e3  # pinning some columns disturbs the sums of the others by up to this many rounding errors


@dataclass(frozen=True, eq=False)
class DualPoint:
    """Per row, the probability ``p`` given to the wrong label, and the share ``q`` whose label is flipped.

    ``sums`` are the values that the vector inside the dual's norm should have, if the solver knows them. On
    huge columns they are more accurate than any sum over p and q.
    """

    p: Vector
    q: Vector
    sums: Vector | None = None

    def terms(self, problem: Problem) -> Vector:
        """w (q - p) y, each row's factor in the dual's sums."""
        return (self.q - self.p) * problem.weights * problem.y


@dataclass(frozen=True, eq=False)
class _Bound:
    """A proved lower bound, the point behind it, and how far the candidate was from the constraints."""

    value: float
    p: Vector
    violation: float
    errors: Vector  # the part of each column's sum that may be rounding


def check(
    problem: Problem, coef: Vector, intercept: float, dual: DualPoint, tol: float = DEFAULT_TOL
) -> Certificate:
    """The objective of the coefficients, rounded up, and the bound that a candidate proves, rounded down.

    ``tol`` decides only how much work is spent on rounding errors. The bound is true whatever it is.
    """
    primal = problem.evaluate(coef, intercept)
    q = _shares(dual.q) if problem.ball.allows_flips else np.zeros(problem.n_rows)
    candidate = DualPoint(_shares(dual.p), q, dual.sums)
    free = np.arange(problem.n_features if problem.radius == 0 else 0)
    bound = _lower_bound(problem, candidate, free, 0.0, ROUNDING_SHARE * tol)
    if primal.objective - bound.value > tol and problem.radius > 0:
        # Giving up a share s of the radius costs the bound about s * (what the adversary adds + s).
        affordable = ROUNDING_SHARE * tol / (primal.added + math.sqrt(tol)) * problem.radius
        if problem.ball.length(bound.errors) > affordable:
            allowance = affordable / PINNING_NOISE / problem.ball.length(np.ones(problem.n_features))
            large = np.argsort(-bound.errors)[
                : min(np.count_nonzero(bound.errors > allowance), MOST_COLUMNS - 1)
            ]
            bound = max(bound, _lower_bound(problem, candidate, large, allowance, 0.0), key=lambda b: b.value)
    stationarity = float(problem.weights @ np.abs(bound.p - problem.loss.multiplier(primal.losses)))
    complementarity = abs(primal.added - float((problem.weights * bound.p) @ primal.margins))
    return Certificate(
        primal.objective, bound.value, Residuals(stationarity, bound.violation, complementarity)
    )


def spending(problem: Problem, dual: DualPoint) -> float:
    """The left side of the dual's inequality: about the radius that this point needs."""
    flipped = float(problem.weights @ dual.q)
    sums = problem.data.transposed_times(dual.terms(problem))
    return problem.ball.length(sums) + (problem.kappa * flipped if flipped else 0.0)


def _shares(values: Vector) -> Vector:
    return np.fmin(np.fmax(values, 0.0), 1.0)  # unlike clip, this also turns NaN into 0


def _lower_bound(
    problem: Problem, dual: DualPoint, pinned: Indices, allowance: float, enough: float
) -> _Bound:
    """The value of a feasible point near the candidate.

    The intercept's sum and those of the ``pinned`` columns are brought to their targets exactly. The other
    sums are charged to the radius as they are, with their rounding errors. The point then shrinks to fit.
    """
    terms = dual.terms(problem)
    targets = _targets(problem, dual, terms, pinned)
    if len(pinned):
        correction = _pin(problem, terms, pinned, targets, allowance, enough)
    else:
        correction = (
            balance(terms) if problem.fit_intercept else Correction(np.ones(len(terms)), 0.0, targets)
        )
    violation = abs(float(terms.sum())) if problem.fit_intercept else 0.0
    if problem.radius == 0:
        violation = max(violation, float(np.abs(terms @ problem.X).max()))
    if correction is None:  # p = q = 0 is always feasible
        return _Bound(0.0, np.zeros(len(terms)), violation, np.zeros(0))
    p, q, terms = dual.p * correction.factors, dual.q * correction.factors, terms * correction.factors
    # The exact point differs from this one by the last correction, and by the rounding of the terms.
    slack = correction.rest + 8 * UNIT
    shrink = 1.0 / max(1.0, float(p.max()), float(q.max()))

    sums, error = weighted_sum(terms, problem.X)
    errors = (error + correction.rest) * math.sqrt(terms @ terms) * problem.data.column_norms
    if problem.radius > 0:
        sizes = np.abs(sums) + errors
        sizes[pinned] = np.abs(targets) + correction.deviations[: len(pinned)]
        flipped, error = weighted_sum(problem.weights, q)
        spent = problem.ball.length(sizes) + (problem.kappa * flipped if flipped else 0.0)
        spent *= 1 + error + sum_error(len(sizes))
        violation = max(violation, spent - problem.radius)
        shrink = min(shrink, problem.radius / spent) if spent else shrink
    p *= shrink * (1 - 4 * UNIT)
    value, error = weighted_sum(problem.weights, problem.loss.dual_value(p))
    # The dual value is concave and 0 at 0, so shrinking each p by at most a share costs at most that share.
    value = value * (1 - 2 * slack - 2 * error) - 64 * UNIT
    return _Bound(float(value) if value > 0 else 0.0, p, violation, errors)


def _targets(problem: Problem, dual: DualPoint, terms: Vector, pinned: Indices) -> Vector:
    if problem.radius == 0 or not len(pinned):
        return np.zeros(len(pinned))
    return (problem.data.transposed_times(terms) if dual.sums is None else dual.sums)[pinned]


def _pin(
    problem: Problem, terms: Vector, pinned: Indices, targets: Vector, allowance: float, enough: float
) -> Correction | None:
    matrix = problem.X if np.array_equal(pinned, np.arange(problem.n_features)) else problem.X[:, pinned]
    allowances = np.full(len(pinned), allowance)
    if not allowance:
        matrix = _as_indicators(matrix, problem.fit_intercept)
    if problem.fit_intercept:
        matrix, targets, allowances = with_ones(matrix), np.append(targets, 0.0), np.append(allowances, 0.0)
    try:
        with np.errstate(all="ignore"):
            return correct(matrix, terms, targets, allowances, enough)
    except (np.linalg.LinAlgError, OverflowError):
        return None


def _as_indicators(matrix: Matrix, intercept: bool) -> Matrix:
    """Columns of two values as 0 and 1, which leaves their equalities as they are.

    A category's columns then add up exactly, even if they were standardised.
    """
    low, high = (np.ravel(dense(end)) for end in (matrix.min(axis=0), matrix.max(axis=0)))
    base = np.where(high == 0, high, low)
    if not intercept or sp.issparse(matrix):
        base = np.zeros_like(base)
    other = np.where(base == high, low, high)
    if sp.issparse(matrix):
        third = (matrix.data != other[matrix.indices]) & (matrix.data != 0)
        two_valued = np.bincount(matrix.indices, third, len(base)) == 0
        values = np.where(two_valued[matrix.indices], matrix.data != 0, matrix.data)
        return sp.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
    two_valued = ((matrix == base) | (matrix == other)).all(axis=0)
    return np.where(two_valued, matrix != base, matrix) if two_valued.any() else matrix
