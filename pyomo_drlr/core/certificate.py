"""The dual of (7), which bounds the optimum from below whatever solver is used.

With H the loss's dual value (the binary entropy), the dual is

    max  sum_i w_i H(p_i)    over p, q in [0, 1]^N
    s.t. || sum_i w_i (q_i - p_i) y_i x_i || + kappa sum_i w_i q_i <= radius
         sum_i w_i (q_i - p_i) y_i = 0        (only with an intercept)

A candidate is never trusted. It is moved to a feasible point here, only that point's value counts, and every
rounding error is charged to it. docs/certificate.md has the argument, and the dual's other forms.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arrays import Indices, Matrix, Vector
from .dual import DualPoint, DualTerms
from .equalities import MOST_COLUMNS, Correction, balance
from .multinomial import ClassTerms
from .problem import Evaluation, Problem
from .results import Certificate, Residuals
from .rounding import UNIT

DEFAULT_TOL = 1e-9  # the gap that a caller who names none is taken to want
ROUNDING_SHARE = 0.1  # of the gap wanted, which rounding may cost before more work is spent on it
PINNING_NOISE = 1e3  # pinning some columns disturbs the sums of the others by up to this many rounding errors
MOST_PINNED_CELLS = (
    20_000_000  # of the columns that are pinned, whose exact products take seconds at this size
)


@dataclass(frozen=True, eq=False)
class _Bound:
    """A proved lower bound, the point behind it, and how far the candidate was from the constraints."""

    value: float
    masses: Matrix
    violation: float
    errors: Vector  # the part of each column's sum that may be rounding


def check(
    problem: Problem, coef: Vector, intercept: Any, dual: DualPoint, tol: float = DEFAULT_TOL
) -> Certificate:
    """The objective of the coefficients, rounded up, and the bound that a candidate proves, rounded down.

    ``tol`` decides only how much work is spent on rounding errors. The bound is true whatever it is.
    """
    primal, terms = problem.evaluate(coef, intercept), terms_of(problem, dual)
    bound = _lower_bound(terms, terms.free, 0.0, ROUNDING_SHARE * tol)
    if primal.objective - bound.value > tol and len(bound.errors):
        # Giving up a share s of the radius costs the bound about s * (what the adversary adds + s). Without a
        # smooth loss the dual's value is linear, and loses that share of the whole.
        zeros, ones = np.zeros(terms.n_columns), np.ones(terms.n_columns)
        share = terms.length(zeros, bound.errors) / problem.radius
        slope = (primal.added if problem.loss.smooth else primal.objective) + math.sqrt(tol)
        if share * (slope + share) > ROUNDING_SHARE * (primal.objective - bound.value):
            allowance = (
                ROUNDING_SHARE * tol / slope * problem.radius / PINNING_NOISE / terms.length(zeros, ones)
            )
            bound.errors[terms.free] = math.inf
            most = min(MOST_COLUMNS - 1, MOST_PINNED_CELLS // terms.count)
            count = min(np.count_nonzero(bound.errors > allowance), most)
            large = np.union1d(terms.free, np.argsort(-bound.errors)[:count])
            bound = max(bound, _lower_bound(terms, large, allowance, 0.0), key=lambda bound: bound.value)
    certificate = Certificate(math.inf, bound.value, _residuals(terms, primal, bound), 0.0)
    return for_coefficients(certificate, problem, primal, dual)


def terms_of(problem: Problem, dual: DualPoint) -> DualTerms:
    return (DualTerms if problem.n_classes == 2 else ClassTerms)(problem, dual)


def for_coefficients(
    certificate: Certificate, problem: Problem, primal: Evaluation, dual: DualPoint | None
) -> Certificate:
    """The same lower bound, beside the objective of these coefficients.

    That is inf if they break a constraint. What they gain from missing one by rounding is added to it.
    """
    objective = primal.objective
    if problem.constraints and len(problem.constraints.broken(primal.coef)):
        objective = math.inf
    elif problem.constraints and dual is not None and dual.multipliers is not None:
        missed = problem.constraints.violations(primal.coef)
        general = len(problem.constraints.A)  # the last lines, since bounds are met exactly
        objective += float(missed[::-1][:general] @ np.abs(dual.multipliers[::-1][:general]))
    return replace(certificate, objective=objective, lam=primal.lam)


def spending(problem: Problem, dual: DualPoint) -> float:
    """The left side of the dual's inequality: about the radius that this point needs."""
    terms = terms_of(problem, dual)
    return terms.length(*terms.sums(terms.masses, 0.0)) + terms.label_spending(terms.masses)


def _lower_bound(terms: DualTerms, pinned: Indices, allowance: float, enough: float) -> _Bound:
    """The value of a feasible point near the candidate.

    The intercept's sum and those of the ``pinned`` columns are brought to their targets exactly. The other
    sums are charged to the radius as they are, with their rounding errors. The point then shrinks to fit.
    """
    problem, masses, count = terms.problem, terms.masses, terms.count
    violation = abs(float(terms.terms(masses)[:count].sum())) if terms.intercept else 0.0
    correction: Correction | None = Correction(masses, 0.0, np.zeros(0))
    if len(pinned):
        exact, sums = np.isin(pinned, terms.free), terms.sums(masses, 0.0)[0]
        violation = max(violation, float(np.abs(sums[terms.free]).max(initial=0.0)))
        targets = np.where(exact, 0.0, terms.targets(sums)[pinned])
        wanted = np.zeros((2, len(pinned) + terms.intercept))  # the intercept's sum must be exactly 0
        wanted[:, : len(pinned)] = targets, np.where(exact, 0.0, max(allowance, 1e-300))
        correction = terms.corrected(pinned, wanted[0], wanted[1], enough)
    elif terms.intercept:
        correction = balance(terms.signs, masses, count)
    if correction is None:  # no mass at all is always feasible
        return _Bound(0.0, 0 * masses, violation, np.zeros(0))
    masses, shrink, errors = correction.masses, 1.0, np.zeros(0)
    if problem.radius > 0:
        sums, errors = terms.sums(masses, correction.rest)
        charged = errors
        if len(pinned):
            charged = errors.copy()
            sums[pinned], charged[pinned] = targets, correction.deviations[: len(pinned)]
        spent = (terms.length(sums, charged) + terms.label_spending(masses)) * (1 + 4 * UNIT)
        violation = max(violation, spent - problem.radius)
        shrink = problem.radius / spent if spent > problem.radius else 1.0
    # The exact point is the last correction, scaled down so that no mass rises. Shares are rounded too.
    value = (
        terms.value(masses, shrink, 2 * correction.rest + 16 * UNIT)
        if math.isfinite(shrink * errors.sum())
        else 0.0
    )
    return _Bound(value if value > 0 else 0.0, masses, violation, errors)


def _residuals(terms: DualTerms, primal: Evaluation, bound: _Bound) -> Residuals:
    p, q = terms.shares(bound.masses)
    margins = terms.margins(primal)
    loss = terms.problem.loss
    losses = primal.losses if margins is primal.margins else loss(margins)
    stationarity = float(terms.weights @ loss.stationarity(p, q, margins, losses))
    others = terms.other_value(bound.masses)
    # Where p is stationary, this is the dual's value, and the rest of the objective is multipliers times
    # slacks.
    own = float(terms.weights @ (losses + (p * margins).reshape(len(losses), -1).sum(axis=1)))
    return Residuals(stationarity, bound.violation, abs(primal.objective - own - others))
