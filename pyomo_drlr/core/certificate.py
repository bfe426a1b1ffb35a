"""The dual of (7), which bounds the optimum from below whatever solver is used.

With H the binary entropy, the dual is

    max  sum_i w_i H(p_i)    over p, q in [0, 1]^N
    s.t. || sum_i w_i (q_i - p_i) y_i x_i || + kappa sum_i w_i q_i <= radius
         sum_i w_i (q_i - p_i) y_i = 0        (only with an intercept)

A candidate (p, q) is never trusted. It is moved to a feasible point here, and only that point's value counts.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .arrays import Vector
from .ball import vector_norm
from .gram import cholesky, weighted_gram
from .loss import log_loss
from .problem import Problem
from .results import Certificate, Residuals

# An equality holds if what is left of its sum is this small beside the size of its terms.
ROUNDING = 1e-13
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class DualPoint:
    """Per row, the probability ``p`` given to the wrong label, and the share ``q`` whose label is flipped."""

    p: Vector
    q: Vector


def entropy(p: Vector) -> Vector:
    rest = 1.0 - p
    return -(p * np.log(p + _TINY) + rest * np.log(rest + _TINY))


def check(problem: Problem, coef: Vector, intercept: float, dual: DualPoint) -> Certificate:
    """The exact objective of the coefficients, and the bound that a candidate dual point proves."""
    margins = problem.margins(coef, intercept)
    weights, losses = problem.weights, log_loss(margins)
    premium = problem.flips(margins, problem.ball.dual_norm(coef)).added_loss(problem.radius)
    objective = float(weights @ losses) + premium
    feasible, violation = make_feasible(problem, dual)
    bound = float(weights @ entropy(feasible.p))
    if 0 < bound - objective < ROUNDING:
        bound = objective
    stationarity = float(weights @ np.abs(feasible.p + np.expm1(-losses)))  # p against 1 / (1 + exp(m))
    complementarity = abs(premium - float((weights * feasible.p) @ margins))  # multipliers times slacks
    return Certificate(objective, bound, Residuals(stationarity, violation, complementarity))


def make_feasible(problem: Problem, dual: DualPoint) -> tuple[DualPoint, float]:
    """A feasible point near the candidate, and by how much the candidate broke the constraints."""
    p = _shares(dual.p)
    flips = problem.radius > 0 and problem.kappa < math.inf
    q = _shares(dual.q) if flips else np.zeros_like(p)
    if problem.radius == 0:
        p, violation = _balance_columns(problem, p)
        return DualPoint(p, q), violation
    violation = _balance_classes(problem, p, q) if problem.fit_intercept else 0.0
    spent = spending(problem, DualPoint(p, q))
    if spent > problem.radius:
        p *= problem.radius / spent
        q *= problem.radius / spent
    return DualPoint(p, q), max(violation, spent - problem.radius)


def spending(problem: Problem, dual: DualPoint) -> float:
    """The left side of the dual's inequality: the radius that this point needs."""
    terms, flipped = (dual.q - dual.p) * problem.weights * problem.y, float(problem.weights @ dual.q)
    sums, flips = terms @ problem.X, problem.kappa * flipped if flipped else 0.0
    spent = vector_norm(sums, problem.norm) + flips
    if spent > problem.radius * (1 + 1e-9) and _rounding_rivals(problem, spent - problem.radius):
        # Columns such as timestamps are so large beside the radius that a sum's rounding would use it up.
        noise = ROUNDING * (np.abs(terms) @ abs(problem.X))
        spent = vector_norm(np.maximum(np.abs(sums) - noise, 0.0), problem.norm) + flips
    return spent


def _rounding_rivals(problem: Problem, excess: float) -> bool:
    values = problem.X.data if problem.is_sparse else problem.X[:: 1 + problem.n_rows // 200]
    return bool(ROUNDING * np.abs(values).max(initial=0.0) > excess)


def _shares(values: Vector) -> Vector:
    return np.fmin(np.fmax(values, 0.0), 1.0)  # unlike clip, this also turns NaN into 0


def _balance_classes(problem: Problem, p: Vector, q: Vector) -> float:
    """Restore the intercept's equality in place, by shrinking the terms on its heavier side."""
    signed = problem.weights * problem.y
    excess = float(signed @ (p - q))
    if excess:
        heavy = problem.y * excess > 0
        total = float(problem.weights @ np.where(heavy, p, q))
        cut = min(abs(excess) / total, 1.0) if total else 0.0
        p *= 1.0 - cut * heavy
        q *= 1.0 - cut * ~heavy
    return abs(excess)


def _balance_columns(problem: Problem, p: Vector) -> tuple[Vector, float]:
    """At radius 0 every column is an equality. Restore them, or fall back on p = 0, which is feasible."""
    if not p.any():
        return p, 0.0
    signed = problem.weights * problem.y
    sizes = _with_ones(problem, problem.column_sizes(), 1.0)
    sizes[sizes == 0] = 1.0
    violation = None
    for _ in range(8):
        terms = signed * p
        residual = _with_ones(problem, terms @ problem.X, terms.sum())
        violation = float(np.abs(residual).max()) if violation is None else violation
        if (np.abs(residual) <= ROUNDING * sizes * (problem.weights @ p)).all():
            return p, violation
        spread = p * (1.0 - p)
        move = _least_move(problem, problem.weights * spread, residual / sizes, sizes)
        p = _shares(p - spread * problem.y * move)
    return np.zeros_like(p), violation or 0.0


def _with_ones(problem: Problem, columns: Vector, ones: float) -> Vector:
    return np.append(columns, ones) if problem.fit_intercept else columns


def _least_move(problem: Problem, spread: Vector, residual: Vector, sizes: Vector) -> Vector:
    """A d for the d that solves A' diag(spread) A d = residual, where A is [X, 1] over its column sizes."""
    from scipy.sparse.linalg import LinearOperator, cg

    n = problem.n_features

    def forward(step: Vector) -> Vector:
        step = step / sizes
        return problem.X @ step[:n] + step[n:].sum()

    def normal(step: Vector) -> Vector:
        terms = spread * forward(step)
        return _with_ones(problem, terms @ problem.X, terms.sum()) / sizes

    operator = LinearOperator((len(sizes),) * 2, normal, dtype=np.float64)
    inverse = None
    if n <= min(problem.n_rows, 3000):
        gram = np.empty((len(sizes),) * 2)
        gram[:n, :n] = weighted_gram(problem.X, spread)
        gram[n:] = gram.T[n:] = _with_ones(problem, spread @ problem.X, spread.sum())
        gram /= np.outer(sizes, sizes)
        gram.flat[:: len(sizes) + 1] *= 1.0 + 1e-10  # columns may be collinear
        gram += np.diag(gram.diagonal() == 0)
        inverse = LinearOperator(gram.shape, cholesky(gram), dtype=np.float64)
    steps = 50 if inverse else min(20 * min(problem.X.shape) + 50, 5000)
    with np.errstate(all="ignore"):
        return forward(cg(operator, residual, rtol=1e-6, maxiter=steps, M=inverse)[0])


def _null_shares(problem: Problem) -> tuple[float, float, float]:
    """The larger class's sign and weight, and the weight that the adversary flips out of it at beta = 0."""
    lead = float(problem.weights @ problem.y)
    flipped = min(problem.radius / problem.kappa, abs(lead) / 2)
    return math.copysign(1.0, lead), min((1 + abs(lead)) / 2, 1 - 1e-16), flipped


def null_model(problem: Problem) -> tuple[float, float]:
    """The best intercept for beta = 0, and its objective.

    The adversary spends its budget on turning the larger class into the smaller, until they are equal.
    """
    if not problem.fit_intercept:
        return 0.0, math.log(2)
    sign, larger, flipped = _null_shares(problem)
    share = larger - flipped
    if share <= 0.5 + 1e-15:
        return 0.0, math.log(2)
    return sign * math.log(share / (1 - share)), -share * math.log(share) - (1 - share) * math.log1p(-share)


def null_dual(problem: Problem) -> DualPoint:
    """A dual point with the null model's value. It proves beta = 0 optimal if the radius can pay for it."""
    half = np.full(problem.n_rows, 0.5)
    if problem.radius >= problem.kappa / 2:
        return DualPoint(half, half)
    if not problem.fit_intercept:
        return DualPoint(half, np.zeros(problem.n_rows))
    sign, larger, flipped = _null_shares(problem)
    side = problem.y * sign
    return DualPoint(half - side * (larger - flipped - 0.5), np.where(side > 0, flipped / larger, 0.0))
